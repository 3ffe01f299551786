"""The next-item hit rate, beside that of always offering the most popular items."""

from dataclasses import asdict, dataclass
from functools import cache
from itertools import chain
from os import PathLike
from typing import Any

import numpy as np

from w2vcli.arrays import unit_rows
from w2vcli.errors import W2vError
from w2vcli.formats.loading import VectorsSource, as_model
from w2vcli.io.items import ItemLists, given_sequences, read_sequences
from w2vcli.io.opening import Source, check_one_stream, paths_among
from w2vcli.io.options import ItemOptions
from w2vcli.report import busy
from w2vcli.settings import Count, entry_point
from w2vcli.text.tokenizer import ITEMS
from w2vcli.vectors.query import DEFAULT_COUNT, NextItems, Ranking, hits

_UNKNOWN, _END = -1, -2


@dataclass(frozen=True)
class NextItemResult:
    """Both rates are shares of `total`, so a pair with an unknown item is a miss."""

    hit_rate: float
    popularity_baseline: float
    answered: int  # pairs of two known items
    total: int
    k: int
    ranking: Ranking

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@entry_point
def evaluate_next(
    vectors: VectorsSource,
    sequences: Source | ItemLists,
    k: Count = DEFAULT_COUNT,
    *,
    ranking: Ranking = "cosine",
    limit: Count | None = None,
    progress: bool = False,
    **reading: Any,
) -> NextItemResult:
    """For every two neighbours in a sequence: is the second among the k best for the first?

    `sequences` is a file as `train` reads it with `items=True`, or lists of ids.
    """
    options = ItemOptions.of(reading)
    check_one_stream(*paths_among(vectors, sequences))
    model = as_model(vectors, limit)
    likely = NextItems.of(model) if ranking == "next" else None
    if isinstance(sequences, str | PathLike):
        lines = read_sequences([sequences], options)
    else:
        lines = given_sequences(sequences, options, "sequences")
    find = cache(lambda item: _UNKNOWN if (row := model.vectors.find(item)) is None else row)
    with busy("Reading"):
        ended = ([*map(find, ITEMS.tokenize(line)), _END] for line in lines)
        rows = np.fromiter(chain.from_iterable(ended), np.int64)
    pairs = np.c_[rows[:-1], rows[1:]][(rows[:-1] != _END) & (rows[1:] != _END)]
    if not len(pairs):
        raise W2vError("No sequence has two items, so there is nothing to score.")
    if not len(known := pairs[(pairs >= 0).all(axis=1)]):
        raise W2vError(
            f"None of the {len(pairs):,} pairs has both its items in the vectors, whose ids look "
            f"like {model.vectors.vocabulary[0][:40]!r}. `w2v train --items` keeps ids whole."
        )
    found = hits(unit_rows(np.asarray(model.vectors.matrix)), known, k, likely)
    counts = model.vectors.vocabulary.counts  # a file without them lists the commonest first
    popular = np.arange(len(model.vectors)) if counts is None else np.argsort(-counts, stable=True)
    rates = (int(hit.sum()) / len(pairs) for hit in (found, np.isin(known[:, 1], popular[:k])))
    return NextItemResult(next(rates), next(rates), len(known), len(pairs), k, ranking)
