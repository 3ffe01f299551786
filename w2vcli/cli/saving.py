"""The output of the commands that train vectors: checked before the work, and saved after it."""

from collections.abc import Sequence
from pathlib import Path

from w2vcli import api
from w2vcli.errors import UsageError
from w2vcli.formats.export import Format, check_export, choose_format
from w2vcli.io.opening import Source, is_standard_stream
from w2vcli.report import note
from w2vcli.vectors.vectors import Model


def check_destination(path: Path, inputs: Sequence[Source], force: bool, as_json: bool) -> Format:
    """Returns the format to save in: .w2v, unless the name stands for another."""
    if is_standard_stream(path) and as_json:
        raise UsageError("-o - needs standard output to itself. Leave out --json.")
    kind = choose_format(path, otherwise="w2v")
    check_export(path, kind, inputs, force)
    return kind


def save(model: Model, path: Path, kind: Format) -> None:
    api.save(model, path, kind)
    if not is_standard_stream(path):
        note(f"Saved {path}.")
