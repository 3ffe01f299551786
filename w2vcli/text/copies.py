"""Near-copies of a text, in a strict sense and a loose one.

`wording` is strict, as people delete the rows that it matches. `fingerprints` are loose, as a split
only keeps what they match on one side: they ignore case, accents, spacing, punctuation, emoji,
links, @mentions, closing hashtags and a leading `RT`, `Re:` or `Fwd:`. A retweet that was cut short
is a loose copy of what starts as it does.
"""

import re
import string
import unicodedata
from collections.abc import Sequence
from typing import Literal

import numpy as np
from xxhash import xxh3_64_intdigest

from w2vcli.arrays import Ids, Longs

FINGERPRINT = np.dtype(
    [("whole", np.int64), ("pattern", np.int64), ("start", np.int64), ("is_cut", bool)]
)
_START_BYTES = 60  # of letters; a retweet that is cut at 140 characters keeps more
_LOWER_CASE = bytes(range(256)).lower()
_SIGNS = (string.punctuation + string.whitespace).encode()
_ACCENTS_AND_SIGNS = re.compile(r"[^\w\x00-\x7f\u0900-\u109f\u1780-\u17ff\u3099\u309a]+")
_LEAD = re.compile(r"(?:\W*(?:(?:rt|mt)\b|(?:re|fwd?|aw) ?:))+", re.IGNORECASE)
_MENTION = re.compile(r"@(?<!\w@)\w+")
_VIA = re.compile(r"\b(?:via|rt) (?=@)", re.IGNORECASE)
_LINK = re.compile(r"https?://\S*")
_CLOSING_TAGS = re.compile(r"(?>#\w++[^\w#]*+){1,30}+$")
_REPOSTED = re.compile(r"^\s*(?:rt @\w+:|(?:re|fwd?): )+")
# Marks that end a clause or quote it, and a hyphen or comma between letters. Those of `-5`, `1.25`,
# `5"`, `.NET`, `a != b` and `:)` are none of these. The first line only speeds up the search.
_PROSE_MARKS = re.compile(
    r"""(?=[^\w ])(?:"""
    r"""(?<![.,;:!?…])[.,;:!?…]++(?=["'”»]*(?:\s|$))|[。，、；：！？“”„«»¿¡]"""
    r"""|(?<!\S)["']|(?<!\d)["'](?![^\s.,;:!?])|(?<=[^\W\d]{2})[-,](?=[^\W\d]{2}))"""
)


def wording(text: str) -> str:
    """The text without case, spacing, prose punctuation, or a leading `RT @ann:` or `Re:`."""
    plain = unicodedata.normalize("NFC", text).lower().replace("’", "'").replace("‘", "'")
    return " ".join(_PROSE_MARKS.sub(" ", _REPOSTED.sub("", plain)).split()) or text.strip()


def fingerprints(texts: Sequence[str]) -> np.ndarray:
    """A FINGERPRINT for each text: hashes of its letters and digits, of its letters alone, and of
    the first few. Saved classifiers hold `whole`, so it must not change.
    """
    letters = [_letters(text) or text.encode(errors="replace").strip() for text in texts]
    found = np.empty(len(texts), FINGERPRINT)
    found["whole"] = _hashes(letters)
    found["pattern"] = _hashes([text.translate(None, b"0123456789") or text for text in letters])
    found["start"] = _hashes([text[:_START_BYTES] for text in letters])
    found["is_cut"] = [text[:3] == "RT " and text.endswith(("…", "...")) for text in texts]
    return found


def copy_groups(prints: np.ndarray, key: Literal["whole", "pattern"] = "whole") -> Longs:
    """For each of these fingerprints, the place of the first that is a near-copy of it."""
    is_repeated_cut = is_among(prints["start"], prints["start"][prints["is_cut"]])
    keys = np.where(is_repeated_cut, prints["start"], prints[key])
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[places]


def is_among(hashes: Longs | Ids, others: Longs | Ids) -> np.ndarray:
    """`np.isin`, several times faster for hashes."""
    if not len(others):
        return np.zeros(len(hashes), bool)
    rising = np.sort(others)
    return rising[np.searchsorted(rising, hashes) % len(rising)] == hashes


def _letters(text: str) -> bytes:
    """Each pattern runs only where its mark is, as most texts have none."""
    core = text
    if ":" in core:
        core = _LINK.sub("", core)
    if ("@" in core or ":" in core[:5] or core[:3] in ("RT ", "rt ")) and (
        lead := _LEAD.match(core)
    ):
        core = core[lead.end() :]
    if "@" in core:
        core = _MENTION.sub("", _VIA.sub("", core))
    if "#" in core:
        core = _CLOSING_TAGS.sub("", core)
    if "&" in core:
        core = core.replace("&amp;", "&")
    if not core.isascii():
        core = _ACCENTS_AND_SIGNS.sub("", unicodedata.normalize("NFKD", core).casefold())
    return core.encode().translate(_LOWER_CASE, _SIGNS)


def _hashes(items: list[bytes]) -> Longs:
    return np.fromiter(map(xxh3_64_intdigest, items), np.uint64, len(items)).view(np.int64)
