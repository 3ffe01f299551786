"""The models that classify the mean of a text's word vectors: the frozen kind and the deep one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Annotated, Any, Self

import numpy as np

from w2vcli.arrays import Floats, Longs, unit_rows
from w2vcli.classify.network.layers import Layer, class_scores, pack_layers, unpack_layers
from w2vcli.classify.ngrams.features import products
from w2vcli.classify.predictions import Contributions, Flags
from w2vcli.formats.container import Container
from w2vcli.formats.native import pack_vectors, unpack_vectors
from w2vcli.settings import Range, check
from w2vcli.text.terms import FACTOR, Hashes, TermRows, common_terms, term_hashes, term_rows
from w2vcli.vectors.embedding import ABSENT, Bags, Coverage, Lookup, Words
from w2vcli.vectors.vectors import Vectors

# What tokenizers drop although it carries sentiment: ! and ?, smileys and emoji.
# Opening with one set, not with alternatives, lets the search skip ahead.
_MARK = re.compile(r"[!?！？\u2600-\u27bf\U0001f300-\U0001faff:;](?:(?<![:;])|-?[()])")


class TextTerms:
    """The words and marks of some texts. A run of words is its hash, and the place of its end."""

    def __init__(self, texts: Sequence[str], words: Words) -> None:
        marks, owners = Words.of(map(_MARK.findall, texts)), words.bags.owners
        self._texts, self._owners = len(texts), np.append(owners, marks.bags.owners)
        self._distinct = term_hashes([*map(str.lower, words.distinct), *marks.distinct])
        self._numbers = np.append(words.bags.rows, marks.bags.rows + len(words.distinct))
        self._hashes = self._distinct[self._numbers]
        self._goes_on = np.zeros(len(self._hashes), bool)
        self._goes_on[: max(len(owners) - 1, 0)] = owners[1:] == owners[:-1]

    def common(self, texts: int, longest: int, min_count: int, most: int) -> TermRows:
        """The terms of up to `longest` words that enough of the first so many texts have."""
        ends = np.flatnonzero(self._owners < texts)
        runs, uses = self._hashes[ends], []
        for _ in range(longest):
            in_text = runs * np.uint64(FACTOR) + self._owners[ends].view(np.uint64)
            uses.append(runs[np.unique(in_text, return_index=True)[1]])
            ends, runs = self._extended(ends, runs)
        return common_terms(np.concatenate(uses), min_count, most)

    def bags(self, terms: TermRows) -> Bags:
        """The rows of each text's known terms, each once. A run is known only if its start is."""

        def rows_of(runs: Hashes) -> Longs:
            return np.fromiter(map(terms.get, runs.tolist(), repeat(ABSENT)), np.int64)

        ends, runs = np.arange(len(self._hashes)), self._hashes
        rows, found = rows_of(self._distinct)[self._numbers], [ends[:0]]
        while (known := rows != ABSENT).any():
            found.append(self._owners[ends[known]] * len(terms) + rows[known])
            ends, runs = self._extended(ends[known], runs[known])
            rows = rows_of(runs)
        entries = np.sort(np.concatenate(found))  # each is its text * len(terms) + its row
        owners, rows = np.divmod(entries[np.diff(entries, prepend=-1) != 0], len(terms))
        return Bags.owned_by(owners, rows, self._texts)

    def _extended(self, ends: Longs, runs: Hashes) -> tuple[Longs, Hashes]:
        goes_on = self._goes_on[ends]
        ends = ends[goes_on] + 1
        return ends, runs[goes_on] * np.uint64(FACTOR) + self._hashes[ends]


@dataclass(frozen=True)
class TermEmbedding:
    """What fine-tuning learned: a row for each common term of the training texts."""

    terms: TermRows
    table: Floats
    power: float  # a text's rows are summed and divided by their number to this power


@dataclass(frozen=True)
class Head:
    """Scores a text's classes as layers([mean of the word vectors; pooled rows of the terms])."""

    unit_length: bool  # whether the mean is scaled to length 1
    layers: list[Layer]
    tuning: TermEmbedding | None = None

    def scaled(self, factor: float) -> Self:
        *inner, last = self.layers
        return replace(self, layers=[*inner, Layer(last.weights * factor, last.bias * factor)])


@dataclass(frozen=True, eq=False)
class PooledModel:
    """The mean of its heads' scores."""

    vectors: Vectors
    centre: Floats  # is subtracted from each word's vector
    heads: list[Head]

    def scores(self, texts: Sequence[str]) -> tuple[Floats, Flags, Coverage]:
        """The scores (texts, classes), and which texts have no known word or term."""
        words = Words.cut(texts, self.vectors.text_tokenizer)
        lookup = Lookup.of(words, self.vectors)
        means, blank = lookup.means(self.centre), lookup.bags.sizes == 0
        scores = []
        for head in self.heads:
            inputs = unit_rows(means) if head.unit_length else means
            if tuning := head.tuning:
                bags = TextTerms(texts, words).bags(tuning.terms)
                inputs = np.hstack([inputs, bags.pooled(tuning.table, tuning.power)])
                blank &= bags.sizes == 0
            scores.append(class_scores(head.layers, inputs))
        return np.mean(scores, axis=0), blank, lookup.coverage

    @property
    def is_frozen(self) -> bool:
        return len(self.heads) == len(self.heads[0].layers) == 1 and not self.heads[0].tuning

    def contributions(self, texts: Sequence[str], contrasts: Floats) -> Contributions:
        """As `NgramModel.contributions`, if it `is_frozen`."""
        words, [head] = Words.cut(texts, self.vectors.text_tokenizer), self.heads
        lookup, [layer] = Lookup.of(words, self.vectors), head.layers
        table, bags = lookup.centred(self.centre), lookup.bags
        sums = bags.pooled(table, power=0)
        lengths = np.linalg.norm(sums, axis=1) if head.unit_length else bags.sizes
        directions = contrasts @ layer.weights.T / np.where(lengths, lengths, 1)[:, None]
        weights = products(table, bags, directions)
        return Contributions(contrasts @ layer.bias, Words(words.distinct, bags), weights)

    def pack(self) -> tuple[Container, list[dict[str, Any]]]:
        """A container with the vectors and the arrays, and the heads' records."""
        container, records = pack_vectors(self.vectors), list[dict[str, Any]]()
        container.arrays["classifier.centre"] = self.centre
        for at, head in enumerate(self.heads):
            records.append({"unit_length": head.unit_length, "layers": len(head.layers)})
            pack_layers(container, f"classifier.{at}.{{part}}.{{depth}}", head.layers)
            if tuning := head.tuning:
                records[-1]["tuning"] = {"power": tuning.power}
                container.arrays[f"classifier.{at}.terms"] = np.fromiter(tuning.terms, np.uint64)
                container.arrays[f"classifier.{at}.term_rows"] = tuning.table
        return container, records

    @classmethod
    def unpack(cls, container: Container, records: list[dict[str, Any]]) -> Self:
        vectors, heads = unpack_vectors(container), []
        for at, record in enumerate(records):
            prefix, tuning = f"classifier.{at}", None
            layers = unpack_layers(container, prefix + ".{part}.{depth}", record["layers"])
            if "tuning" in record:
                terms = term_rows(container.array(f"{prefix}.terms", None, dtype="uint64"))
                table = container.array(f"{prefix}.term_rows", len(terms), None)
                power = check("power", record["tuning"]["power"], Annotated[float, Range(0, 1)])
                tuning = TermEmbedding(terms, table, power)
            heads.append(Head(record["unit_length"], layers, tuning))
        return cls(vectors, container.array("classifier.centre", vectors.dim), heads)
