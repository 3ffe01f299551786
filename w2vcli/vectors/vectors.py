"""Word vectors, the model that they came from, and how a word as it was typed finds its vector."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from w2vcli.arrays import MAX_VALUE, Floats, Ids, unit_rows
from w2vcli.errors import UnknownWordError, UsageError, W2vError
from w2vcli.report import note
from w2vcli.settings import check
from w2vcli.text.subwords import HashedSubwords, Subwords, WordPieces
from w2vcli.text.tokenizer import ForeignTokenizer, Token, Tokenizer
from w2vcli.text.vocabulary import Vocabulary, decorated, fold, suggest
from w2vcli.vectors.inventory import Inventory, sense_label, split_label
from w2vcli.vectors.pooling import FittedRows, Mean, Whitening, bag_sums

RAW = "<vector>"  # stands for a vector that was given in place of a word


@dataclass(frozen=True, eq=False)
class Vectors(Mapping[str, Floats]):
    """A row of `matrix` for each word: `vectors["King"]`. A foreign file has no tokenizer."""

    vocabulary: Vocabulary
    matrix: Floats
    tokenizer: Tokenizer | None = None
    subwords: Subwords | HashedSubwords | WordPieces | None = None
    senses: Inventory | None = None
    pooling: Mean | FittedRows | None = None  # without a rule of its own, it is `whitening`

    __eq__, __hash__ = object.__eq__, object.__hash__  # Mapping's would compare every row

    def __post_init__(self) -> None:
        if self.tokenizer:
            bound = replace(self.tokenizer, vocabulary=self.vocabulary)
            object.__setattr__(self, "tokenizer", bound)

    @cached_property
    def text_tokenizer(self) -> Tokenizer:
        """The model's own, or for a foreign file one that prefers the file's words."""
        return self.tokenizer or ForeignTokenizer(
            keep_case=True, segment_chinese=True, presegmented=True, vocabulary=self.vocabulary
        )

    @property
    def dim(self) -> int:
        return int(self.matrix.shape[1])

    @cached_property
    def whitening(self) -> Whitening:
        return Whitening.of(self.matrix)

    def __repr__(self) -> str:
        parts = "".join(f", {name}" for name in ("subwords", "senses") if getattr(self, name))
        return f"Vectors({len(self):,} words, {self.dim} dimensions{parts})"

    def __len__(self) -> int:
        return len(self.vocabulary)

    def __iter__(self) -> Iterator[str]:
        return iter(self.vocabulary)

    def __contains__(self, word: object) -> bool:
        return isinstance(word := self.spelt(word), str) and self.get(word) is not None

    def __getitem__(self, word: str | int) -> Floats:
        spelling = check("word", self.spelt(word), str)
        if (vector := self.get(spelling)) is None:
            raise UnknownWordError(self.explain_unknown(spelling))
        return vector

    def spelt(self, word: Any) -> Any:
        """In a model of items, the integer 101 is the id `101`."""
        is_id = self.tokenizer and self.tokenizer.items and isinstance(word, Integral)
        return str(word) if is_id else word

    def get(self, word: Any, default: Any = None) -> Any:
        """The stored vector of a word, or of a sense such as `bank#2`. It is never composed."""
        if (row := self.find(word := self.spelt(word))) is not None:
            return self.matrix[row]
        if self.senses and (label := self.find_label(word)):
            row, index = label
            senses = self.senses.vectors[self.senses.of(row)]
            choices = senses if len(senses) else self.matrix[row : row + 1]
            return choices[index] if 0 <= index < len(choices) else default
        return default

    def tokenize(self, text: str) -> list[str]:
        """Cut running text as the corpus was cut. Look the words up with `find`."""
        return self.text_tokenizer.tokenize(text)

    def tokens(self, text: str) -> Iterator[Token]:
        """The words of `tokenize` with their places in the text."""
        return self.text_tokenizer.tokens(text)

    def find_label(self, text: str) -> tuple[int, int] | None:
        """For `bank#2`, the row of `bank` and the index 1."""
        label = split_label(text)
        row = self.find(label[0]) if label else None
        return (row, label[1]) if label and row is not None else None

    def find(self, word: str) -> int | None:
        """The row of a word as a user types it, if it has one."""
        return find_word(word, self.vocabulary, self.text_tokenizer)

    def find_all(self, words: list[str]) -> Ids:
        """`find` for each word, or -1."""
        tokenizer, vocabulary = self.text_tokenizer, self.vocabulary
        absent = np.flatnonzero((rows := vocabulary.rows(words)) < 0)
        odd = tokenizer.tokenize_odd(others := [words[at] for at in absent.tolist()])
        # Only the rule of letter case can find a plain word, and most unknown words are plain.
        for at in range(len(others)) if others and vocabulary.has_other_cases else odd:
            row = tokenizer.find(others[at], vocabulary, odd.get(at))
            rows[absent[at]] = -1 if row is None else row
        return rows

    def explain_unknown(self, word: str, outcome: str = "") -> str:
        """Say that the word has no row, with what `outcome`, and what may have been meant."""
        message = f"{word[:60]!r} is not in the vocabulary{outcome}."
        if label := self.find_label(word):
            return f"{message} {self._explain_senses(label[0])}"
        if self.tokenizer and 1 < len(tokens := self.tokenize(word)) < 10:
            message += f" The model reads it as {len(tokens)} words: {' '.join(tokens)}."
        if close := decorated(self.vocabulary, word) or suggest(self.vocabulary, word):
            message += f" Did you mean {', '.join(close)}?"
        return message

    def _explain_senses(self, row: int) -> str:
        first = sense_label(word := self.vocabulary[row], 0)
        if self.senses and (count := len(self.senses.owners[self.senses.of(row)])):
            return f"{word!r} has {count} senses, {first} to {sense_label(word, count - 1)}."
        if self.senses:
            return f"{word!r} has only one sense."
        if first in self.vocabulary:
            return f"The senses of {word!r} start at {first}, and end before this one."
        return "These vectors have no senses; `w2v train-senses` adds them."

    def compose(self, word: str) -> Floats | None:
        """A vector from a word's parts, if `find` does not find it."""
        (vector,), (found,) = self.compose_all([word])
        return vector if found else None

    def compose_all(self, words: Sequence[str]) -> tuple[Floats, NDArray[np.bool_]]:
        """`compose` for each word, and whether it gave a vector. If not, the row is zeros."""
        as_spelt = isinstance(self.subwords, HashedSubwords)
        odd, whole = {} if as_spelt else self.text_tokenizer.tokenize_odd(words), list(words)
        for at, tokens in odd.items():
            whole[at] = tokens[0] if len(tokens) == 1 else ""
        if subwords := self.subwords:
            sizes, rows = subwords.rows_of(whole)
            starts, parts, found = np.append(0, sizes.cumsum()), subwords.matrix, sizes > 0
            if isinstance(subwords, WordPieces):
                parts = parts[rows] * subwords.weights(sizes, rows)[:, None]
                table = bag_sums(parts, starts, np.arange(len(rows), dtype=np.int32))
            else:
                table = bag_sums(parts, starts, rows)
                table /= np.maximum(sizes, 1, dtype="f4")[:, None]
            check_values(table, words, "The vector file")  # opening it skips fastText's buckets
        else:
            table, found = np.zeros((len(words), self.dim), np.float32), np.zeros(len(words), bool)
        for at, tokens in odd.items():
            if len(tokens) > 1 and self.tokenizer and self.tokenizer.are_parts(tokens, words[at]):
                known = [row for row in map(self.find, tokens) if row is not None]
                if len(known) == len(tokens):
                    table[at], found[at] = self.matrix[known].mean(axis=0), True
        return table, found


@dataclass(frozen=True)
class Model:
    """Vectors with the record of their training. A foreign file has the vectors alone."""

    vectors: Vectors
    inputs: Floats | None = None  # the two learned matrices, before they were combined
    outputs: Floats | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    corpus: dict[str, int] = field(default_factory=dict)  # tokens, documents and the like
    losses: list[float] = field(default_factory=list)  # the mean per example, for each epoch
    ngram_inputs: Floats | None = None  # the learned rows of `vectors.subwords.ngrams`
    adjacent_inputs: Floats | None = None  # the recipe's rows for a word's place beside another
    train_seconds: float | None = None  # not saved, so that a seed gives the same file

    def __repr__(self) -> str:
        training = f", final loss {self.losses[-1]:.4f}" if self.losses else ""
        return f"Model({self.vectors!r}{training})"


def find_word(word: str, vocabulary: Vocabulary, tokenizer: Tokenizer) -> int | None:
    """The one rule: its exact spelling, or else what the tokenizer makes of it."""
    return tokenizer.find(word, vocabulary) if (row := vocabulary.row(word)) is None else row


class Term(NamedTuple):
    word: str  # as the vocabulary spells it
    row: int | None  # None if it was composed from character n-grams, or is RAW
    unit: Floats


def find_term(vectors: Vectors, word: str) -> Term | None:
    """A word's unit vector, stored or else composed, without a remark."""
    if (row := vectors.find(word)) is not None:
        return term_at(vectors, row)
    if vectors.senses and (label := vectors.find_label(word)):
        owner, index = label
        senses = senses_of(vectors, owner) or [term_at(vectors, owner)]
        return senses[index] if 0 <= index < len(senses) else None
    composed = vectors.compose(word)
    return None if composed is None else _checked_term(word, None, composed)


def term_at(vectors: Vectors, row: int) -> Term:
    return _checked_term(vectors.vocabulary[row], row, vectors.matrix[row])


def raw_term(vectors: Vectors, values: ArrayLike) -> Term:
    vector = np.asarray(values)
    if vector.shape != (vectors.dim,) or vector.dtype.kind not in "fiu":
        raise UsageError(
            f"A raw vector must be {vectors.dim} numbers, not {vector.dtype} of the shape "
            f"{vector.shape}."
        )
    if not (np.abs(vector.astype(float)) <= MAX_VALUE).all():
        raise UsageError(f"A raw vector holds NaN, infinity or a number beyond {MAX_VALUE:g}.")
    return Term(RAW, None, unit_rows(vector.astype(np.float32)))


def _checked_term(word: str, row: int | None, vector: Floats) -> Term:
    """A query opens a file without scanning it, so each vector is checked as it is used."""
    length = float(np.einsum("i,i", vector, vector)) ** 0.5
    if not length <= MAX_VALUE:
        check_values(vector[None], [word], "The vector file", first_row=row or 0)
    return Term(word, row, vector / (length or 1))


def senses_of(vectors: Vectors, row: int) -> list[Term]:
    """`bank#1`, `bank#2` and so on, each with the row of `bank`. A word with one sense has none."""
    if vectors.senses is None:
        return []
    word, units = vectors.vocabulary[row], unit_rows(vectors.senses.vectors[vectors.senses.of(row)])
    return [Term(sense_label(word, index), row, unit) for index, unit in enumerate(units)]


def look_up(vectors: Vectors, word: str) -> Term:
    """As `find_term`, but it says when the vector is not simply the word's own, or is missing."""
    if (term := find_term(vectors, word)) is None:
        raise UnknownWordError(vectors.explain_unknown(word))
    if term.row is None:
        note(vectors.explain_unknown(word, ", so its vector was composed from subwords"))
    elif term.word != word and fold(term.word) != fold(word):
        note(f"Reading {word[:60]!r} as {term.word!r}.")
    if not term.unit.any():
        note(f"The vector of {term.word!r} is zero, so its cosines count as 0.")
    return term


def check_values(
    matrix: Floats, words: Vocabulary | Sequence[str], name: str, first_row: int = 0
) -> None:
    """Refuse NaN, infinity and numbers that would become them. `name` is the file's."""
    if not matrix.size or (matrix.min() >= -MAX_VALUE and matrix.max() <= MAX_VALUE):
        return
    sound = (matrix.min(axis=1) >= -MAX_VALUE) & (matrix.max(axis=1) <= MAX_VALUE)
    row = int(sound.argmin())
    raise W2vError(
        f"{name}, row {first_row + row + 1:,}: the vector of {words[row][:40]!r} holds NaN, "
        f"infinity or a number beyond {MAX_VALUE:g}. Fetch or train the vectors again."
    )
