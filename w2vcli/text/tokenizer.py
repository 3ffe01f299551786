"""Cutting text into words, the same way for a corpus and for every later query."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple

TokenizerKind = Literal["words", "whitespace"]
PHRASE_JOINER = "_"
HAN = r"\p{Han}+"

# Not str.split: that also cuts at U+0085 and U+00A0, which prepared text has inside words.
_CHUNK = re.compile(r"[^ \t\n\r\f\v]+")
_ASCII_GAPS = re.sub(rb"[^A-Za-z0-9_\n\x80-\xff]", b" ", bytes(range(256)))  # for `translate`
# Marks belong to their letter, which `\w` denies; Persian and Hindi have joiners inside words.
_WORD = r"[\p{L}\p{N}_](?:[\p{L}\p{M}\p{N}_]|[\u200c\u200d](?=[\p{L}\p{M}]))*"
_BEYOND_ASCII = re.compile(r"(?<![^ \n])[!-~]*+[^\x00-\x7f][^\n]*")  # up to the line's end
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")  # in text saved from a terminal
_INVISIBLE = re.compile("[\u00ad\u2060\ufe00-\ufe0f]")  # soft hyphen, word joiner, glyph variants
_STRETCH = r"[\p{L}\p{M}\p{N}_\u200c\u200d\u00ad\u2060]+"  # no word reaches out of one
# e-mail, don't, u.s., AT&T and c++. A failed try skips its word, which keeps the search linear.
_COMPOUND = f"(?>{_WORD})(*SKIP)(?:(?:[-'’.&/](?>{_WORD}))+[+#]*\\.?|[+#]+)"


class Token(NamedTuple):
    word: str
    start: int  # in the text as it was written
    stop: int


@cache
def unicode_pattern(pattern: str) -> Any:
    """Compile a pattern with Unicode properties; a query in ASCII never pays for the import."""
    import regex

    return regex.compile(pattern)


@dataclass(frozen=True)
class Tokenizer:
    """`words` takes runs of letters and digits; `whitespace` takes prepared text as it is."""

    kind: TokenizerKind = "words"
    keep_case: bool = False
    segment_chinese: bool = False
    # For each round of phrase learning, the pairs that it joined, such as "new york".
    phrases: tuple[frozenset[str], ...] = ()

    def tokenize(self, text: str) -> list[str]:
        words = _CHUNK.findall(text) if self.kind == "whitespace" else self.separate(text).split()
        for pairs in self.phrases:
            words = _join_pairs(words, pairs)
        return words

    def tokens(self, text: str) -> Iterator[Token]:
        """The words of `tokenize` with their places. A phrase covers all its parts."""
        parts, at = list(self._parts(text)), 0
        words = [part.word for part in parts]
        for pairs in self.phrases:
            words = _join_pairs(words, pairs)
        for word in words:
            start, length = parts[at].start, -len(PHRASE_JOINER)
            while length < len(word):
                length += len(PHRASE_JOINER) + len(parts[at].word)
                at += 1
            yield Token(word, start, parts[at - 1].stop)

    def _parts(self, text: str) -> Iterator[Token]:
        """A stretch of letters is one word, or in Chinese several."""
        cut = _remembering(replace(self, phrases=()))
        pattern = _CHUNK if self.kind == "whitespace" else unicode_pattern(_STRETCH)
        for stretch in pattern.finditer(text):
            (start, end), words = stretch.span(), cut(stretch[0])
            for number, word in enumerate(words, 1):
                stop = end if number == len(words) else min(end, start + len(word))
                yield Token(word, start, stop)
                start = stop

    def separate(self, text: str) -> str:
        """The text's words with ASCII white space between them. Every line end stays."""
        if self.kind == "whitespace":
            return text
        text = _COLOUR_CODE.sub("", text)
        text = text.encode(errors="replace").translate(_ASCII_GAPS).decode()
        if not text.isascii():  # most of it usually still is, and is done with
            text = _BEYOND_ASCII.sub(lambda found: self._separate_unicode(found[0]), text)
        return text if self.keep_case else text.lower()

    def _separate_unicode(self, text: str) -> str:
        find_words = unicode_pattern(_WORD).findall
        text = " ".join(find_words(_INVISIBLE.sub("", text)))
        # Normalising only now keeps ™ from becoming letters; it can bring new gaps, as in 1⁄2.
        if not unicodedata.is_normalized("NFKC", text):
            text = " ".join(find_words(unicodedata.normalize("NFKC", text)))
        return _segment_chinese(text) if self.segment_chinese else text


# For vectors from another tool, whose own rules are unknown.
FOREIGN = Tokenizer(keep_case=True)


@cache
def _remembering(tokenizer: Tokenizer) -> Callable[[str], list[str]]:
    return lru_cache(200_000)(tokenizer.tokenize)


def known_compounds(text: str, is_known: Callable[[str], bool]) -> Iterator[Token]:
    """The words with punctuation, such as `e-mail`, that a vocabulary has whole."""
    for found in unicode_pattern(_COMPOUND).finditer(text):
        bare = found[0].removesuffix(".")
        # A full stop belongs to `u.s.`, but after `e-mail` it ends the sentence.
        spellings = [found[0]] if "." in bare else []
        spellings += [bare, bare.removesuffix("'s").removesuffix("’s")]
        if word := next((s for s in spellings if not s.isalnum() and is_known(s)), None):
            yield Token(word, found.start(), found.start() + len(word))


def _segment_chinese(text: str) -> str:
    def cut(run: Any) -> str:
        import rjieba  # its dictionary loads only when there is Chinese

        return f" {' '.join(rjieba.cut(run[0]))} "

    return unicode_pattern(HAN).sub(cut, text)


def _join_pairs(words: list[str], pairs: frozenset[str]) -> list[str]:
    joined: list[str] = []
    free = False  # whether the last word can still start a pair
    for word in words:
        if free and f"{joined[-1]} {word}" in pairs:
            joined[-1] += PHRASE_JOINER + word
            free = False
        else:
            joined.append(word)
            free = True
    return joined
