"""Cutting text into words, the same way for a corpus and for every later query.

Phrases aside, no rule looks across ASCII white space, so each distinct chunk needs cutting once.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial, reduce
from typing import Any, Literal, NamedTuple

from w2vcli.text import segmenting
from w2vcli.text.patterns import EMOJI, SIGNED_RUN, WORD, rewritten, split_at_signs, unicode_pattern
from w2vcli.text.vocabulary import Vocabulary, fold, lower

TokenizerKind = Literal["words", "whitespace"]
Tokens = list[str] | None  # those of a word, if the caller has them already
PHRASE_JOINER = "_"
# A model keeps the rules that it was trained by. The first knew only runs of letters, and Chinese.
# The second left simplified Chinese to ICU.
FIRST_RULES, SECOND_RULES, RULES = 1, 2, 3

# Not str.split: that also cuts at U+0085 and U+00A0, which prepared text has inside words.
_CHUNK = re.compile(r"[^ \t\n\r\f\v]+")
_ASCII_GAPS = {  # for `translate`
    FIRST_RULES: re.sub(rb"[^A-Za-z0-9_\n\x80-\xff]", b" ", bytes(range(256))),
    SECOND_RULES: re.sub(rb"[^A-Za-z0-9_'#@\n\x80-\xff]", b" ", bytes(range(256))),
}
_RUN = {FIRST_RULES: WORD, SECOND_RULES: f"{EMOJI}|{SIGNED_RUN}"}
_BEYOND_ASCII = r"[^\x00-\x7f][^\n]*"  # up to the line's end
_SIGN_AND_REST = r"['#@_](?<![^ \n]_(?=[^ \n]))[^ \n]*"  # any sign but the `_` inside a word
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")  # in text saved from a terminal
_INVISIBLE = re.compile("[\u00ad\u2060\ufe00-\ufe0f]")  # soft hyphen, word joiner, glyph variants
_SIGN_VARIANTS = {"’": "'", "ʼ": "'", "´": "'", "＇": "'", "＃": "#", "＠": "@"}
# NFKC takes these Thai and Lao letters apart, which no writer or dictionary does.
_RECOMPOSED = {unicodedata.normalize("NFKC", letter): letter for letter in "ำຳໜໝ"}
# e-mail, don't, u.s., AT&T and c++. A failed try skips its word, which keeps the search linear.
_COMPOUND = f"(?>{WORD})(*SKIP)(?:(?:[-'’.&/](?>{WORD}))+[+#]*\\.?|[+#]+)"
_FOREIGN_SPELLING = str.maketrans({" ": PHRASE_JOINER, "’": "'"})
_LONGEST_REMEMBERED = 50  # characters; a longer chunk seldom comes again


class Token(NamedTuple):
    word: str
    start: int  # in the text as it was written
    stop: int


@dataclass(frozen=True)
class Tokenizer:
    """`words` follows the rules of docs/words.md; `whitespace` takes prepared text as it is."""

    kind: TokenizerKind = "words"
    keep_case: bool = False
    segment_chinese: bool = False  # and, after the first rules, every script without spaces
    # For each round of phrase learning, the pairs that it joined, such as "new york".
    phrases: tuple[frozenset[str], ...] = ()
    rules: int = RULES
    presegmented: bool = False  # whether the corpus came with spaces in such a script
    items: bool = False  # whether the words are ids, which only their exact spelling finds
    # A finished model's words, into which text is cut where the rules leave a choice.
    vocabulary: Vocabulary | None = field(default=None, compare=False, repr=False)

    def record(self) -> dict[str, Any]:
        """The settings that a file stores."""
        return {name: value for name, value in vars(self).items() if name != "vocabulary"}

    def find(self, word: str, vocabulary: Vocabulary, tokens: Tokens = None) -> int | None:
        """The row of a word as the corpus would have had it, else in any letter case."""
        tokens = tokens or self.tokenize(word)
        if self.items:  # another letter case is another item
            return vocabulary.row(PHRASE_JOINER.join(tokens))
        row = vocabulary.row_in_any_case(tokens[0]) if len(tokens) == 1 else None
        if row is not None and self.rules == FIRST_RULES:  # which fold only the case
            return row if vocabulary[row].lower() == tokens[0].lower() else None
        return row

    def are_parts(self, tokens: list[str], word: str) -> bool:
        """Whether a word is the mean of its tokens, as are compounds that the segmenter cuts."""
        return not word.isascii() and self.rules != FIRST_RULES and "".join(tokens) == word

    @property
    def cuts_chunks_alone(self) -> bool:
        """Whether no rule looks across white space."""
        return not self.phrases

    def chunk_lines(self, texts: Sequence[str]) -> str:
        """A line for each text, whose chunks `cut_chunks` turns into the text's words."""
        if not self.cuts_chunks_alone:
            texts = list(map(" ".join, self.tokenize_all(texts)))
        return one_a_line(texts)

    def cut_chunks(self, chunks: str) -> str:
        return self.separate(chunks) if self.cuts_chunks_alone else chunks

    def is_plain(self, text: str) -> bool:
        """No rule changes such a word."""
        return text.isalnum() and text.isascii() and text == text.lower()

    def tokenize(self, text: str) -> list[str]:
        return [text] if self.is_plain(text) else next(iter(self.tokenize_all([text])))

    def tokenize_odd(self, words: Sequence[str]) -> dict[int, list[str]]:
        """The tokens of the words that are not plain, by their places."""
        odd = [at for at, word in enumerate(words) if not self.is_plain(word)]
        return dict(zip(odd, self.tokenize_all([words[at] for at in odd]), strict=True))

    def tokenize_all(self, texts: Sequence[str]) -> Iterable[list[str]]:
        lines = self.separate(one_a_line(texts)).split("\n")[:-1]
        cut = map(_CHUNK.findall if self.kind == "whitespace" else str.split, lines)
        return (reduce(_join_pairs, self.phrases, words) for words in cut) if self.phrases else cut

    def tokens(self, text: str) -> Iterator[Token]:
        """The words of `tokenize` with their places. A phrase covers all its parts."""
        return self._phrases(list(self._parts(text))) if self.phrases else self._parts(text)

    def _phrases(self, parts: list[Token]) -> Iterator[Token]:
        at = 0
        for word in reduce(_join_pairs, self.phrases, [part.word for part in parts]):
            start, length = parts[at].start, -len(PHRASE_JOINER)
            while length < len(word):
                length += len(PHRASE_JOINER) + len(parts[at].word)
                at += 1
            yield Token(word, start, parts[at - 1].stop)

    def _parts(self, text: str) -> Iterator[Token]:
        remembered = _remembering(self, self.vocabulary)
        for chunk in _CHUNK.finditer(text):
            at, end = chunk.span()
            place = remembered if end - at <= _LONGEST_REMEMBERED else partial(_place, self)
            for word, start, stop in place(chunk[0]):
                yield Token(word, at + start, at + stop)

    def separate(self, text: str) -> str:
        """The text's words with ASCII white space between them. Every line end stays."""
        if self.kind == "whitespace":
            return text
        text = _COLOUR_CODE.sub("", text)
        gaps = _ASCII_GAPS[min(self.rules, SECOND_RULES)]
        text = text.encode(errors="replace").translate(gaps).decode()
        if self.rules == FIRST_RULES:
            text = rewritten(_BEYOND_ASCII, partial(map, self._separate_unicode), text)
            if self.segment_chinese and not text.isascii():
                text = segmenting.segment_with_jieba(text)
            return text if self.keep_case else text.lower()
        if not text.isascii():  # most of it usually still is, and is done with
            text = _replace_all(text, _SIGN_VARIANTS)
            text = rewritten(_BEYOND_ASCII, partial(map, self._separate_unicode), text)
            text = _replace_all(text, _RECOMPOSED)
        text = text if self.keep_case else lower(text)
        text = rewritten(_SIGN_AND_REST, self._part_at_signs, text)
        is_done = text.isascii() or not self.segment_chinese
        return text if is_done else rewritten(_BEYOND_ASCII, self._segment, text)

    def _separate_unicode(self, line: str) -> str:
        find_runs = unicode_pattern(_RUN[min(self.rules, SECOND_RULES)]).findall
        line = " ".join(find_runs(_INVISIBLE.sub("", line)))
        # Normalising only now keeps ™ from becoming letters; it can bring gaps, as in 1⁄2.
        if unicodedata.is_normalized("NFKC", line):
            return line
        return " ".join(find_runs(unicodedata.normalize("NFKC", line)))

    def _part_at_signs(self, runs: list[str]) -> Iterable[str]:
        is_known = None if self.vocabulary is None else self.vocabulary.has_in_any_case
        return map(cache(lambda run: " ".join(split_at_signs(run, is_known))), runs)

    def _segment(self, lines: list[str]) -> list[str]:
        text = "\n".join(lines)
        if not self.presegmented:
            return segmenting.segment(text, with_jieba=self.rules > SECOND_RULES).split("\n")
        if self.vocabulary is None:
            return segmenting.segment_clauses(text).split("\n")
        return segmenting.segment_into(self.vocabulary, text).split("\n")


class ForeignTokenizer(Tokenizer):
    """Another tool's rules are unknown, so a word such as `e-mail` stays whole if it has a row."""

    def find(self, word: str, vocabulary: Vocabulary, tokens: Tokens = None) -> int | None:
        return vocabulary.row_in_any_case(word.translate(_FOREIGN_SPELLING))

    def separate(self, text: str) -> str:
        pieces, done = list[str](), 0
        for found in unicode_pattern(_COMPOUND).finditer(text):
            bare = found[0].removesuffix(".")
            # A full stop belongs to `u.s.`, but after `e-mail` it ends the sentence.
            spellings = [found[0]] if "." in bare else []
            spellings += [bare, bare.removesuffix("'s").removesuffix("’s")]
            if word := next(filter(self._is_known_compound, spellings), None):
                pieces += super().separate(text[done : found.start()]), word
                done = found.start() + len(word)
        return " ".join([*pieces, super().separate(text[done:])])

    def _is_known_compound(self, word: str) -> bool:
        if word.isalnum() or self.vocabulary is None:
            return False
        return word in self.vocabulary or self.find(word, self.vocabulary) is not None


ITEMS = Tokenizer("whitespace", keep_case=True, items=True)


def one_a_line(texts: Sequence[str]) -> str:
    """A line feed after each text, and none inside it."""
    if "\n" in "".join(texts):
        texts = [text.replace("\n", " ") for text in texts]
    return "\n".join([*texts, ""])


def without_surrogates(text: str) -> str:
    """Python lets a string hold half of a UTF-16 pair, which UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _replace_all(text: str, replacements: dict[str, str]) -> str:
    for old, new in replacements.items():
        text = text.replace(old, new)
    return text


@lru_cache(1)  # tokenizers compare equal whatever their vocabulary, so it is part of the key
def _remembering(tokenizer: Tokenizer, _: Vocabulary | None) -> Callable[[str], list[Token]]:
    return lru_cache(200_000)(partial(_place, tokenizer))


def _place(tokenizer: Tokenizer, chunk: str) -> list[Token]:
    """A chunk's words, each found again among its normalised characters."""
    if tokenizer.kind == "whitespace":
        return [Token(chunk, 0, len(chunk))]
    words = tokenizer.separate(chunk).split()
    if chunk.isascii() and [chunk.lower()] == [word.lower() for word in words]:  # as most are
        return [Token(words[0], 0, len(chunk))]
    blanked = _COLOUR_CODE.sub(lambda code: "\u2060" * len(code[0]), chunk)
    letters, spans = [], []
    for found in unicode_pattern(r".\p{M}*").finditer(blanked):
        letters.append(_comparable(found[0]))
        spans += [found.span()] * len(letters[-1])
    text, tokens, at = "".join(letters), [], 0
    for word in words:
        wanted = _comparable(word)
        start = min(max(at, text.find(wanted, at)), len(text) - 1)
        at = min(start + len(wanted), len(text))
        tokens.append(Token(word, spans[start][0], spans[at - 1][1]))
    return tokens


@lru_cache(20_000)
def _comparable(text: str) -> str:
    text = _INVISIBLE.sub("", _replace_all(text, _SIGN_VARIANTS))
    return unicodedata.normalize("NFKD", fold(unicodedata.normalize("NFKC", text)).casefold())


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
