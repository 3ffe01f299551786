"""The ways in which files write the tags of entities."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

# B-PER or PER-B; PER; OntoNotes' (PERSON*, * and *); CoNLL-U's SpaceAfter=No|name=B-PER
Notation = Literal["prefix", "bare", "brackets", "field"]

TAG = re.compile(r"O|[BIESLUM][-_]\S+|\S+[-_][BI]|[BI]", re.IGNORECASE)
_BARE_TAG = re.compile(r"[^\W\d][\w.:/-]*")
_BRACKETS = re.compile(r"(?:\([\w-]+)?\*?\)?")
_IN_FIELD = re.compile(r"(?:^|\|)(?:name|ner?)=([^|]+)", re.IGNORECASE)


def notation_of(cells: Sequence[str]) -> Notation | None:
    """How a column writes entity tags, if it does."""
    counts = Counter(cells)

    def share(pattern: re.Pattern[str]) -> float:
        return sum(n for cell, n in counts.items() if cell and pattern.fullmatch(cell)) / len(cells)

    is_bare = counts["O"] > len(cells) / 10 and share(_BARE_TAG) > 0.9
    has_prefixes = any(TAG.fullmatch(cell) and len(cell) > 1 for cell in counts)
    if share(TAG) > 0.9 and (has_prefixes or not is_bare or share(TAG) == 1):
        return "prefix"
    if is_bare:
        return "prefix" if has_prefixes else "bare"
    if counts["*"] and share(_BRACKETS) == 1:
        return "brackets"
    return "field" if any(map(_IN_FIELD.search, counts)) else None


def tag_in(cell: str, notation: Notation) -> str | None:
    if notation == "field":
        return found[1] if (found := _IN_FIELD.search(cell)) else "O"
    pattern = {"prefix": TAG, "bare": _BARE_TAG, "brackets": _BRACKETS}[notation]
    return cell if cell and pattern.fullmatch(cell) else None


def brackets_as_bio(cells: list[str]) -> list[str]:
    tags, open_kind = [], ""
    for cell in cells:
        kind = cell.strip("(*)")
        tags.append(f"B-{kind}" if kind else f"I-{open_kind}" if open_kind else "O")
        open_kind = "" if cell.endswith(")") else kind or open_kind
    return tags


def with_prefix(tag: str, spellings: dict[str, str]) -> str:
    """As `entities_in` reads it: PER is I-PER, and PER-B is B-PER.

    `spellings` collects the first spelling of each type, which stands for its other letter cases.
    """
    if tag in ("O", "o"):
        return "O"
    if not TAG.fullmatch(tag):
        place, kind = "I", tag
    elif tag[1:2] in ("-", "_", "") and tag[0].upper() in "BIESLUM":
        place, kind = tag[0].upper().replace("M", "I"), tag[2:] or "ENTITY"
    else:
        place, kind = tag[-1].upper(), tag[:-2]
    return f"{place}-{spellings.setdefault(kind.lower(), kind)}"
