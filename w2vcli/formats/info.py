"""What a file of vectors holds, and how it was trained."""

from dataclasses import asdict, dataclass, field
from typing import Any

from w2vcli.formats.loading import VectorsSource, as_model, as_vectors
from w2vcli.report import note
from w2vcli.settings import Count, entry_point


@dataclass(frozen=True)
class Info:
    vocabulary: int
    dim: int
    tokenizer: dict[str, Any] | None = field(repr=False)
    subwords: dict[str, Any] | None
    senses: dict[str, int] | None
    settings: dict[str, Any] = field(repr=False)
    corpus: dict[str, int] = field(repr=False)
    loss: list[float] = field(repr=False)  # of each epoch

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@entry_point
def info(vectors: VectorsSource, *, limit: Count | None = None) -> Info:
    """Sizes, settings, corpus figures and losses. Every checksum of a .w2v file is verified."""
    model = as_model(vectors, limit)
    held = model.vectors
    tokenizer, subwords = held.tokenizer, held.subwords
    return Info(
        len(held),
        held.dim,
        tokenizer.record() | {"phrases": sum(map(len, tokenizer.phrases))} if tokenizer else None,
        {"ngrams": len(subwords.matrix), "lengths": list(subwords.lengths)} if subwords else None,
        held.senses.figures() if held.senses else None,
        model.settings,
        model.corpus,
        model.losses,
    )


@entry_point
def word_counts(vectors: VectorsSource, *, limit: Count | None = None) -> dict[str, int | None]:
    """How often the corpus had each word, in the order of the rows. None if the file lacks that."""
    vocabulary = as_vectors(vectors, limit).vocabulary
    if vocabulary.counts is None:
        note("These vectors hold no counts, so only their words are listed.")
        return dict.fromkeys(vocabulary)
    return dict(zip(vocabulary, vocabulary.counts.tolist(), strict=True))
