"""What a column holds, judged by its name and its cells."""

import re
from collections.abc import Sequence

from w2vcli.errors import W2vError
from w2vcli.report import listing

# fmt: off
TEXT_NAMES = {
    "text", "texts", "review", "reviews", "reviewtext", "sentence", "sentences", "tweet", "comment",
    "commenttext", "content", "body", "message", "document", "phrase",
}
LABEL_NAMES = {"label", "labels", "class", "sentiment", "polarity", "target"}
OTHER_NAMES = {"category", "rating", "stars", "score"}  # may be the label, but have no precedence
# fmt: on
_NUMBER = re.compile(r"[-+]?\d{1,30}(?:[.,]\d{0,30})?", re.ASCII)
_SPACED = re.compile(r"[^\W\d]\W*? |[\u0e00-\u0eff\u3040-\u9fff]")  # or a script without spaces


def name_key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


def is_known_name(name: str) -> bool:
    return name_key(name) in TEXT_NAMES | LABEL_NAMES | OTHER_NAMES


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def spaced_share(cells: Sequence[str]) -> float:
    """The share of the first cells that have several words."""
    sample = cells[:1000]
    return sum(bool(_SPACED.search(cell[:200])) for cell in sample) / max(len(sample), 1)


def find_column(names: list[str], wanted: str, setting: str, source: str) -> list[int]:
    """The columns of that name, or else of that name in any spelling, or of that number from 1."""
    found = [at for at, name in enumerate(names) if name == wanted]
    found = found or [at for at, name in enumerate(names) if name_key(name) == name_key(wanted)]
    found = found or [at for at in range(len(names)) if str(at + 1) == wanted]
    if not found:
        raise W2vError(f"{source} has no column {wanted}. `{setting}` takes {listing(names, 12)}.")
    return found
