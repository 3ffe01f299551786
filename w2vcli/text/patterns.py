"""The characters that words are made of, and when `'`, `#`, `@` or `_` is part of one."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

# Marks belong to their letter, which `\w` denies; Persian and Hindi have joiners inside words.
WORD = r"[\p{L}\p{N}_](?:[\p{L}\p{M}\p{N}_]|[\u200c\u200d](?=[\p{L}\p{M}]))*"
SIGNED_RUN = (  # as WORD, with the signs that may belong to a word
    r"[\p{L}\p{N}_'#@][\p{L}\p{M}\p{N}_'#@]*+"
    r"(?:[\u200c\u200d][\p{L}\p{M}][\p{L}\p{M}\p{N}_'#@]*+)*+"
)
_PICTURE = (  # with its skin tone, or the tags that make it a region's flag
    r"[\p{Extended_Pictographic}\p{Emoji_Modifier}](?<![©®™])"
    r"[\p{Emoji_Modifier}\U000e0020-\U000e007f]*"
)
EMOJI = rf"\p{{Regional_Indicator}}{{2}}|[0-9]\u20e3|{_PICTURE}(?:\u200d{_PICTURE})*"
HAN = r"\p{Han}+"
_SPACELESS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
SPACELESS = f"[{_SPACELESS}]"  # a character of a script that puts no spaces between words
SPACELESS_RUN = rf"{SPACELESS}[{_SPACELESS}\p{{M}}\u200c\u200d]*"

_TAG = re.compile(r"(?<![^'])_*([#@](?![\d_]*(?![^'#@]))[^'#@]+)")  # not #1, nor name@host
_BETWEEN_TAG_SIGNS = re.compile(r"[^#@]+")
_CONTRACTED_IS = re.compile(r"it|s?he|that|t?here|what|who|where|when|why|how|let", re.I)
_CONTRACTED = re.compile(r"t|d|m|ll|re|ve|hui", re.I)  # the last for aujourd'hui
# French, Italian and Catalan. Longer ones, such as dell' and jusqu', are parted by their length.
_ELIDED = re.compile(r"(?:[cdjlmnstv]|qu|un|all|com|cos|dov)'[aeiouhyà-æè-ïò-öù-üœ]", re.I)
_LONGEST_PREFIX = 3  # o'clock, ma'am and qur'an are words; Ankara'da is a name and its ending
_CYRILLIC = re.compile(r"[\u0400-\u04ff]")  # Ukrainian spells with the apostrophe


@cache
def unicode_pattern(pattern: str) -> Any:
    """Compile a pattern with Unicode properties; a query in ASCII never pays for the import."""
    import regex

    return regex.compile(pattern)


def share(pattern: str, text: str) -> float:
    """Of the text's characters, those that the pattern matches."""
    return sum(map(len, unicode_pattern(pattern).findall(text))) / len(text)


def rewritten(pattern: str, rewrite: Callable[[list[str]], Iterable[str]], text: str) -> str:
    """As `re.sub`, but for all matches at once, each taken from the start of its word.

    A pattern that opens with a set is searched several times as fast as one that looks behind.
    """
    parts = re.split(f"({pattern})", text)
    for at in range(1, len(parts), 2):
        before = parts[at - 1]
        start = before.rfind("\n") + 1
        start = before.rfind(" ", start) + 1 or start
        parts[at - 1], parts[at] = before[:start], before[start:] + parts[at]
    parts[1::2] = rewrite(parts[1::2]) if len(parts) > 1 else []
    return "".join(parts)


def split_at_signs(run: str, is_known: Callable[[str], bool] | None = None) -> list[str]:
    """The words in a run of letters and these signs.

    A word that `is_known` denies loses its signs if that helps: `#sunny` is then `sunny`.
    """
    if is_known and "_" in run and is_known(run):  # another tool's `__init__`
        return [run]
    if run[0] in "#@" and run[1:].isalpha():  # most runs in tweets
        return [run[1:] if is_known and not is_known(run) else run]
    words = []
    for number, part in enumerate(_TAG.split(run)):
        if number % 2:
            words.append(part)
        else:
            for name in _BETWEEN_TAG_SIGNS.findall(part):
                words += _split_at_apostrophes(name)
    if is_known is None:
        return words
    return [part for word in words for part in _known_parts(word, is_known)]


def _split_at_apostrophes(text: str) -> list[str]:
    words: list[str] = []
    parts = [part.strip("_") for part in text.split("'")]
    for before, part in zip([None, *parts], parts, strict=False):
        if before and part and _is_one_word(before, part):
            words[-1] += f"'{part}"
        elif before is not None and part in ("s", "S"):  # a possessive: king 's
            words.append(f"'{part}")
        elif part:
            words.append(part)
    return words


def _is_one_word(before: str, after: str) -> bool:
    if after in ("s", "S"):
        return bool(_CONTRACTED_IS.fullmatch(before))
    if not (before[-1].isalpha() and after[0].isalpha()) or max(before + after) >= "\u0800":
        return False  # 5'10, or a quotation mark in a script that sets no space beside it
    if _CONTRACTED.fullmatch(after) or _CYRILLIC.match(after):
        return True
    return len(before) <= _LONGEST_PREFIX and not _ELIDED.match(f"{before}'{after}")


def _known_parts(word: str, is_known: Callable[[str], bool]) -> list[str]:
    if word[0] in "#@":
        return [word] if is_known(word) else _split_at_apostrophes(word[1:])
    if "'" not in word or is_known(word):
        return [word]
    stem, _, ending = word.rpartition("'")
    spellings = [[stem[:-1], word[-3:]]] if word.lower().endswith("n't") else []  # GloVe's do n't
    spellings += [[stem, f"'{ending}"], word.split("'")]
    choices = (list(filter(None, parts)) for parts in spellings)
    return next((parts for parts in choices if all(map(is_known, parts))), [word])
