"""Word vectors, and the model that they came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from w2vcli.arrays import Floats
from w2vcli.errors import W2vError
from w2vcli.text.subwords import Subwords
from w2vcli.text.tokenizer import PHRASE_JOINER, Tokenizer
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.vectors.inventory import Inventory

_FOREIGN_TOKENIZER = Tokenizer(keep_case=True)
MAX_VALUE = 1e15  # beyond it, a squared length can overflow float32


@dataclass(frozen=True)
class Vectors:
    """A row of `matrix` for each word. A foreign file has no tokenizer."""

    vocabulary: Vocabulary
    matrix: Floats
    tokenizer: Tokenizer | None = None
    subwords: Subwords | None = None
    senses: Inventory | None = None

    @property
    def dim(self) -> int:
        return int(self.matrix.shape[1])

    def tokenize(self, text: str) -> list[str]:
        """Cut running text as the corpus was cut. Look the tokens up with `find`."""
        return (self.tokenizer or _FOREIGN_TOKENIZER).tokenize(text)

    def find(self, word: str) -> int | None:
        """The row of a word as a user types it, if it has one."""
        return find_word(word, self.vocabulary, self.tokenizer)

    def compose(self, word: str) -> Floats | None:
        """A vector from character n-grams, for a word that `find` does not find."""
        tokens = self.tokenize(word)
        return self.subwords.compose(tokens[0]) if self.subwords and len(tokens) == 1 else None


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


def find_word(word: str, vocabulary: Vocabulary, tokenizer: Tokenizer | None) -> int | None:
    """Its exact spelling, else as the corpus would have had it, else in any letter case."""
    if (row := vocabulary.row(word)) is not None:
        return row
    tokens = tokenizer.tokenize(word) if tokenizer else [word.replace(" ", PHRASE_JOINER)]
    if len(tokens) != 1:
        return None
    row = vocabulary.row(tokens[0])
    return vocabulary.folded_row(tokens[0]) if row is None else row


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
