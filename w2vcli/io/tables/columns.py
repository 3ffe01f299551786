"""What a column holds, judged by its name and its cells."""

import re
from collections.abc import Callable, Sequence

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
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SPACED = re.compile(r"[^\W\d]\W*? |[\u0e00-\u0eff\u3040-\u9fff]")  # or a script without spaces
_WORD = re.compile(r"\W*[^\W\d_][^\d/_@=]*")
_UNSPACED_CLAUSE = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u9fff，]{5}")


class NoColumnError(W2vError):
    """A table lacks a column that was asked for."""


def name_key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


def name_words(name: str) -> list[str]:
    return [word.lower() for word in _NAME_WORD.findall(name)]


def is_known_name(name: str) -> bool:
    return name_key(name) in TEXT_NAMES | LABEL_NAMES | OTHER_NAMES | {"id"}


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def share(cells: Sequence[str], matches: Callable[[str], object]) -> float:
    return sum(bool(matches(cell)) for cell in cells) / max(len(cells), 1)


def spaced_share(cells: Sequence[str]) -> float:
    """The share of the first cells that have several words."""
    return share(cells[:1000], lambda cell: _SPACED.search(cell[:200]))


def is_prose(cells: Sequence[str]) -> bool:
    """Whether many cells are sentences, as ids, dates, names and addresses of pages are not."""
    return share(cells[:200], _is_sentence) > 0.4


def _is_sentence(cell: str) -> bool:
    tokens = [token for token in cell[:300].split() if any(map(str.isalnum, token))]
    words = list(filter(_WORD.fullmatch, tokens))
    if cell.startswith(("{", "[{")):
        return False
    if len(words) < 3 or 2 * len(words) <= len(tokens):
        return bool(_UNSPACED_CLAUSE.search(cell[:300]))
    return len(words) >= 8 or not all(word.istitle() or word.isupper() for word in words[1:])


def find_column(names: list[str], wanted: str, setting: str, source: str) -> list[int]:
    """The columns of that name, or else of that name in any spelling, or of that number from 1."""
    found = [at for at, name in enumerate(names) if name == wanted]
    found = found or [at for at, name in enumerate(names) if name_key(name) == name_key(wanted)]
    found = found or [at for at in range(len(names)) if str(at + 1) == wanted]
    if not found:
        raise NoColumnError(
            f"{source} has no column {wanted}. `{setting}` takes {listing(names, 12)}."
        )
    return found
