"""The fields of nested records, as JSON and Parquet have them."""

from itertools import chain
from typing import Any

Keys = tuple[str, ...]  # ("user", "name") is the column user.name
_MAX_DEPTH = 6
_MAX_INNER_KEYS = 100  # an object with more is a mapping, not a record


def paths_in(values: list[Any], path: Keys = ()) -> list[Keys]:
    """The keys that lead to each field of these values, through any lists."""
    objects = [item for item in _flatten(values) if isinstance(item, dict)]
    keys = dict.fromkeys(key for item in objects for key in item)
    if not keys or (path and len(keys) > _MAX_INNER_KEYS) or len(path) == _MAX_DEPTH:
        return [path]
    inner = (paths_in([item.get(key) for item in objects], (*path, key)) for key in keys)
    return list(chain.from_iterable(inner))


def follow(values: list[Any], path: Keys) -> list[Any]:
    for key in path:
        values = [v.get(key) if type(v) is dict else _follow_list(v, key) for v in values]
    return values


def _follow_list(value: Any, key: str) -> list[Any] | None:
    if not isinstance(value, list):
        return None
    return _flatten([v.get(key) if isinstance(v, dict) else None for v in _flatten(value)])


def _flatten(values: list[Any]) -> list[Any]:
    for _ in range(_MAX_DEPTH):
        if any(isinstance(value, list) for value in values):
            values = [item for v in values for item in (v if isinstance(v, list) else [v])]
    return values
