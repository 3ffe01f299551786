"""A classifier that fastText trained, giving the answers that `fasttext predict-prob` gives.

Its hidden layer is the mean of the input rows of a text's words, their character n-grams and its
word n-grams. The output layer is a softmax, a Huffman tree, or a sigmoid for each label.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from heapq import heappop, heappush

import numpy as np

from w2v_kernels.classify import fasttext as kernels
from w2vcli.arrays import Floats, Ids, Longs
from w2vcli.classify.predictions import Flags, Predictions, activate, by_class, in_batches
from w2vcli.classify.settings import Threshold
from w2vcli.classify.text.classifier import Origin, Predictor
from w2vcli.corpus.encoder import WordCache, WordTable, one_a_line
from w2vcli.errors import W2vError
from w2vcli.formats.fasttext import LABEL_PREFIX, Quantised, check_numbers, read_fasttext
from w2vcli.io.opening import Source
from w2vcli.io.texts import checked_texts
from w2vcli.settings import Count, entry_point
from w2vcli.text.subwords import END_OF_LINE, ngram_buckets
from w2vcli.vectors.embedding import ABSENT, BATCH_TEXTS, Bags

_NGRAM_FACTOR = np.uint64(116049371)
_LABEL = -2  # in place of a word's row
_SIGMOID_EDGE, _SIGMOID_STEPS = 8, 32  # the table's reach on each side, and its steps to a unit
_SIGMOID = 1 / (1 + np.exp(-np.linspace(-_SIGMOID_EDGE, _SIGMOID_EDGE, 513)))


class FastTextClassifier(Predictor):
    """A supervised `.bin` or `.ftz` file. Texts are taken as they are, as fastText takes them."""

    def __init__(self, path: Source) -> None:
        if not (file := read_fasttext(path)).supervised:
            raise W2vError(
                f"{file.name} holds fastText's word vectors but no classifier. Train one with "
                f"`w2v classify DATA --vectors {file.name} -o MODEL`."
            )
        self.labels = file.labels.lines.decode(errors="backslashreplace").split("\n")[:-1]
        # Labelled data is read without the prefix that these labels have.
        self.origin = Origin(relabelling={x.removeprefix(LABEL_PREFIX): x for x in self.labels})
        words, labels = (
            entries.lines.decode(errors="surrogateescape").split("\n")[:-1]
            for entries in (file.words, file.labels)
        )
        self._own_rows = {x: row for row, x in enumerate(words)} | dict.fromkeys(labels, _LABEL)
        self._file, weights = file, file.outputs
        self._cache = WordCache(partial(WordTable, str), self._describe)
        if isinstance(weights, Quantised):
            with np.errstate(all="ignore"):
                weights = weights.directions()[:, : file.dim] * weights.norms[:, None]
        check_numbers(weights, file.name)
        self._weights = np.array(weights if file.loss == "hs" else weights.T, order="C")
        self._children = huffman_tree(file.labels.counts) if file.loss == "hs" else None

    @entry_point
    def predict(
        self, texts: Iterable[str], k: Count | None = None, threshold: Threshold = None
    ) -> Predictions:
        """The `k` likeliest labels of each text, less those below `threshold`."""
        answer = partial(self._answer, k or 1, np.float32(threshold or 0))
        most = self.batch_size if self._children is None else BATCH_TEXTS
        return in_batches(answer, list(checked_texts(texts)), most)

    def _answer(self, k: int, floor: np.float32, texts: list[str]) -> Predictions:
        labels, (hidden, blank) = len(self.labels), self._hidden(texts)
        best = np.full((len(texts), min(k, labels) + 1), ABSENT, np.int32)
        scores = np.full(best.shape, -np.inf, np.float32)
        if self._children is None:
            outputs = np.einsum("nd,dl->nl", hidden, self._weights)
            found = activate(outputs) if self._file.loss == "softmax" else _table_sigmoid(outputs)
            kernels.best_of_all(found, floor, best, scores)
        else:
            tree = self._weights, self._children
            stacks = np.empty(labels, np.int32), np.empty(labels, np.float32)
            kernels.best_in_tree(hidden, *tree, floor, *stacks, best, scores)
        best[blank], scores[blank] = ABSENT, -np.inf

        def everything() -> Floats:
            found = self._answer(labels, np.float32(0), texts)
            return by_class(found.best, found.best_probabilities, labels)

        chances = np.exp(scores[:, :-1])
        return Predictions(self.labels, best[:, :-1], chances, everything, texts, blank)

    def _hidden(self, texts: list[str]) -> tuple[Floats, Flags]:
        """The hidden layer of each text, and whether it has no row. A line's end is a word too."""
        spaced = one_a_line(texts).replace("\0", " ")  # fastText parts words at NUL too
        ids, known = self._cache.encode(spaced.replace("\n", f" {END_OF_LINE}\n"))
        file, lines, (hashes, is_label, sizes, by_word) = self._file, Bags.marked(ids), known
        counts = np.add.reduceat(sizes.take(lines.rows), lines.starts[:-1])
        sums = lines.pooled(by_word, power=0)
        for ngrams in self._word_ngrams(lines.without(is_label.take(lines.rows)), hashes):
            sums += self._sums(ngrams)
            counts += ngrams.sizes
        check_numbers(sums, file.name)
        sums *= (1 / np.maximum(counts, 1)).astype(np.float32)[:, None]
        return sums, counts == 0

    def _word_ngrams(self, lines: Bags, of_words: Ids) -> Iterator[Bags]:
        """The rows of each line's n-grams, for each length from 2 on. Hashes are sign-extended:

        hash(a b c) = hash(a b) * _NGRAM_FACTOR + hash(c)  mod 2^64
        """
        file, owners = self._file, lines.owners
        runs = hashes = of_words.take(lines.rows).astype(np.uint64)
        for more in range(1, file.word_ngrams):
            runs = runs[:-1] * _NGRAM_FACTOR + hashes[more:]
            rows = file.rows_of((runs % np.uint64(file.buckets)).astype(np.int32))
            kept = (owners[more:] == owners[:-more]) & (rows >= 0)
            yield Bags.owned_by(owners[more:][kept], rows[kept], len(lines))

    def _describe(self, lines: str) -> tuple[Ids, Flags, Longs, Floats]:
        """Each word's hash, whether it is a label, and the size and the sum of its bag.

        A bag has the word's own row if it has one, then its n-grams'. A label is no part of a text.
        """
        file, words, data = self._file, lines.split("\n")[:-1], lines.encode()
        hashes = np.empty(len(words), np.int32)
        kernels.hash_words(np.frombuffer(data, np.int8), hashes)
        own = np.array([self._own_rows.get(word, ABSENT) for word in words], np.int32)
        if LABEL_PREFIX in lines:
            own[(own == ABSENT) & [word.startswith(LABEL_PREFIX) for word in words]] = _LABEL
        sizes, buckets = ngram_buckets(data, file.lengths, file.buckets)
        rows = np.insert(file.rows_of(buckets), sizes.cumsum() - sizes, own)
        unused = (rows < 0) | np.repeat(own == _LABEL, sizes + 1)
        bags = Bags(np.append(0, np.cumsum(sizes + 1)), rows).without(unused)
        return hashes, own == _LABEL, bags.sizes, self._sums(bags)

    def _sums(self, bags: Bags) -> Floats:
        if not isinstance(matrix := self._file.inputs, Quantised):
            return bags.pooled(matrix, power=0)
        parts = matrix.codes, matrix.centroids, matrix.norms
        sums = np.zeros((len(bags), self._file.dim), np.float32)
        kernels.add_quantised_rows(*parts, bags.starts, bags.rows, sums)
        return sums


def _table_sigmoid(x: Floats) -> Floats:
    places = (x.clip(-_SIGMOID_EDGE, _SIGMOID_EDGE) + _SIGMOID_EDGE) * _SIGMOID_STEPS
    return np.where(abs(x) <= _SIGMOID_EDGE, _SIGMOID[places.astype(int)], x > 0).astype(np.float32)


def huffman_tree(counts: Longs) -> Ids:
    """The two children of each inner node, the rarer first.

    Inner node i has the number len(counts) + i. On a tie it is taken first, then the later label.
    """
    heap = sorted((count, 1, -label) for label, count in enumerate(counts.tolist()))
    children: list[int] = []
    for node in range(len(counts), 2 * len(counts) - 1):
        weights, _, pair = zip(heappop(heap), heappop(heap), strict=True)
        heappush(heap, (sum(weights), 0, node))
        children += map(abs, pair)
    return np.array(children, np.int32).reshape(-1, 2)
