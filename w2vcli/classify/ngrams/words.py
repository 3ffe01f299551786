"""Texts as word ids, and words as hashed features. Each distinct string is worked on once.

Saved classifiers depend on this rule for cutting text, so it must never change. It differs from
the corpus's tokenizer because punctuation and symbols tell classes apart.
"""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from w2v_kernels.classify import features
from w2v_kernels.text.intern import LINE_END, expand, expanded_size
from w2vcli.arrays import Ids, Longs
from w2vcli.corpus.strings import Strings, appended, with_room
from w2vcli.vectors.bags import Bags

_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
_QUOTATION_MARK = re.compile(r"'(?:(?<!\w')|(?!\w))")  # an apostrophe inside a word stays there
_VARIANT_SELECTORS = range(0xFE00, 0xFE10)


class _Spellings(dict[int, str]):
    """For `str.translate`: what is not part of a word gets a space on each side."""

    def __missing__(self, code: int) -> str:
        character, category = chr(code), unicodedata.category(chr(code))
        if category == "Cf" or code in _VARIANT_SELECTORS:
            self[code] = ""
        elif category[0] == "Z" or category == "Cc":
            self[code] = " "
        elif category[0] in "LMN" and not _UNSPACED.match(character):
            self[code] = character
        else:
            self[code] = f" {character} "
        return self[code]


_SPELLINGS = _Spellings({ord("\n"): "\n", ord("'"): "'", ord("’"): "'"})


def separate(text: str) -> str:
    """In lower case, with spaces around each mark, symbol, Chinese character and kana."""
    text = unicodedata.normalize("NFKC", text).lower().translate(_SPELLINGS)
    return _QUOTATION_MARK.sub(" ' ", text)


class WordTable:
    """Numbers words as they come. Runs between white space are interned, and cut only once."""

    def __init__(self) -> None:
        self._chunks, self.words = Strings(), Strings()
        # Chunk c is the words from `_chunk_words[_starts[c]]` up to a LINE_END.
        self._starts: Longs = np.zeros(1, np.int64)
        self._chunk_words: Ids = np.zeros(0, np.int32)
        self._counts: Longs = np.zeros(0, np.int64)

    def __len__(self) -> int:
        return len(self.words)

    @property
    def counts(self) -> Longs:
        return self._counts[: len(self)]

    @property
    def cached_bytes(self) -> int:
        return self._chunks.total_bytes

    def encode(self, texts: Sequence[str]) -> Ids:
        """The texts' word ids, with a negative number after each text."""
        text = "\n".join([*texts, ""])
        if text.count("\n") > len(texts):
            text = "".join(f"{text.replace(chr(10), ' ')}\n" for text in texts)
        if not text.isascii():
            text = text.encode(errors="replace").decode()  # lone surrogates
        known = len(self._chunks)
        chunks = self._chunks.add(text)
        self._cut_chunks_from(known)
        ids = np.empty(expanded_size(chunks, self._starts), np.int32)
        expand(chunks, self._starts, self._chunk_words, LINE_END, self._counts, ids)
        return ids

    def _cut_chunks_from(self, first: int) -> None:
        words = self.words.add(separate(self._chunks.lines_from(first)))
        used = self._starts[first]
        self._chunk_words = appended(self._chunk_words, used, words)
        self._starts = with_room(self._starts, len(self._chunks) + 1)
        self._starts[first + 1 : len(self._chunks) + 1] = used + 1 + np.flatnonzero(words < 0)
        self._counts = with_room(self._counts, len(self))

    def features(self, first: int = 0) -> tuple[Longs, Bags]:
        """From that word on: each word's hash, and its own bucket followed by its n-grams'."""
        text = np.frombuffer(f"\n{self.words.lines_from(first)}".encode(), np.uint8)
        hashes, starts = np.empty(len(self) - first, np.int64), np.zeros(len(self) - first + 1, int)
        lengths = features.LONGEST - features.SHORTEST + 1
        buckets = np.empty(lengths * len(text), np.int32)
        features.word_features(text, hashes, starts, buckets)
        return hashes, Bags(starts, buckets[: starts[-1]])


def word_bags(ids: Ids, words: int) -> Bags:
    """Each text's distinct words."""
    starts, rows = np.zeros(np.count_nonzero(ids < 0) + 1, np.int64), np.empty_like(ids)
    features.distinct_words(ids, np.zeros(words, np.int32), starts, rows)
    return Bags(starts, rows[: starts[-1]])


def ngram_bags(ids: Ids, hashes: Longs, longest: int) -> Bags:
    """Each text's distinct runs of up to `longest` words, and near pairs, as buckets."""
    lengths = np.diff(np.flatnonzero(ids < 0), prepend=-1)
    each = longest - 1 + features.PAIR_DISTANCE
    slots = min(2 * each * int(lengths.max(initial=0)), features.BUCKETS)
    seen = np.zeros(max(1 << slots.bit_length(), 1 << 12), np.int64)
    starts, buckets = np.zeros(len(lengths) + 1, np.int64), np.empty(each * len(ids), np.int32)
    features.ngram_features(ids, hashes, longest, seen, starts, buckets)
    return Bags(starts, buckets[: starts[-1]])


def row_index(buckets: Ids) -> Longs:
    """For `known_rows`: these rising buckets have the rows from 1 on."""
    index = np.zeros(features.BUCKETS // 32, np.int64)
    features.index_buckets(buckets, index)
    return index


def known_rows(buckets: Bags, index: Longs) -> Bags:
    """The rows of those buckets that have one. It uses up the bags that it is given."""
    features.keep_known(buckets.starts, buckets.rows, index)
    return Bags(buckets.starts, buckets.rows[: buckets.starts[-1]])
