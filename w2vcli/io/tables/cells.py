"""What cells hold: the name of a column, a number, a list or a sentence."""

import ast
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

TEXT_NAMES = {
    "text", "texts", "review", "reviews", "reviewtext", "sentence", "sentences", "tweet", "comment",
    "commenttext", "content", "body", "message", "document", "phrase",
}  # fmt: skip
LABEL_NAMES = {"label", "labels", "class", "sentiment", "polarity", "target"}
OTHER_NAMES = {"category", "rating", "stars", "score"}  # may be the label, but have no precedence
KNOWN_NAMES = "|".join([*TEXT_NAMES, *LABEL_NAMES, *OTHER_NAMES, "id"])
COMMENT = re.compile(r"#+(\s|$)|//|sep=.?$|```")  # as a row's first cell, but `#tag` is a word
_NUMBER = re.compile(r"[-+]?(\d{1,30}([.,]\d{0,30})?|\.\d{1,30})([eE][-+]\d\d?)?", re.ASCII)
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_LIST_ITEM = r"""'([^']*)'|"([^"]*)"|([^\s,]+)"""
_SPACED = re.compile(r"[^\W\d]\W*? ")
_WORD = re.compile(r"\W*[^\W\d_][^\d/_@=]*")
# Compiling takes up to 2 ms a pattern, so those in io/ that few runs need are left as strings.
_UNSPACED = r"[\u0e00-\u0eff\u3040-\u9fff]"  # Thai, Lao, Japanese and Chinese
_UNSPACED_CLAUSE = r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u9fff，]{5}"


def name_words(name: str) -> list[str]:
    """`review`, `title` for `ReviewTitle` and for `review_title`."""
    return [word.lower() for word in _NAME_WORD.findall(name)]


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_list(cell: str, brackets: Sequence[str] = ("[]",)) -> bool:
    return cell[:1] + cell[-1:] in brackets


def list_items(cell: str) -> list[str]:
    """The items of a list as JSON, Python or NumPy writes it."""
    items = ["".join(found) for found in re.findall(_LIST_ITEM, cell[1:-1])]
    if "\\" in cell:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            items = list(map(str, ast.literal_eval(cell)))
    elif "'" not in cell and '"' not in cell and not all(map(is_number, items)):
        items = cell[1:-1].split(",")
    return list(filter(None, map(str.strip, items)))


def share(cells: Sequence[str], matches: Callable[[str], object]) -> float:
    return sum(map(bool, map(matches, cells))) / max(len(cells), 1)


def spaced_share(cells: Sequence[str]) -> float:
    """The share of the first cells that have several words."""
    return share(cells[:1000], lambda c: _SPACED.search(c, 0, 200) or _has(_UNSPACED, c[:200]))


def _has(pattern: str, cell: str) -> bool:
    return not cell.isascii() and bool(re.search(pattern, cell))


def is_prose(cells: Sequence[str]) -> bool:
    """Whether many cells are sentences, as ids, dates, names and addresses of pages are not."""
    return share(cells[:200], _is_sentence) > 0.4


def _is_sentence(cell: str) -> bool:
    tokens = [t for t in cell[:300].split() if t.isalnum() or any(map(str.isalnum, t))]
    words = [token for token in tokens if token.isalpha() or _WORD.fullmatch(token)]
    if cell.startswith(("{", "[{")):
        return False
    if len(words) < 3 or 2 * len(words) <= len(tokens):
        return _has(_UNSPACED_CLAUSE, cell[:300])
    return len(words) >= 8 or not all(word.istitle() or word.isupper() for word in words[1:])
