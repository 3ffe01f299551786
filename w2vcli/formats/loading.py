"""Opening and describing vectors of any format. The content tells which, never the name."""

import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from w2vcli.errors import W2vError
from w2vcli.formats.container import Container, mapped_format, reading_container
from w2vcli.formats.native import TRAINING_ARRAYS, read_model
from w2vcli.io.opening import Source, is_standard_stream, name_of
from w2vcli.report import note
from w2vcli.settings import DEFAULT_VECTORS, Count, entry_point
from w2vcli.text.subwords import WordPieces
from w2vcli.vectors.pooling import FittedRows
from w2vcli.vectors.vectors import Model, Vectors, check_values

VectorsSource = Vectors | Model | Source


@entry_point
def load(
    path: Source, limit: Count | None = None, encoding: str | None = None, *, progress: bool = False
) -> Model:
    """Open a .w2v, word2vec text or binary, GloVe or fastText file, or a static model."""
    return load_model(path, limit, encoding)


def as_vectors(vectors: VectorsSource, limit: int | None = None) -> Vectors:
    """What a public function does with its `vectors` argument."""
    return as_model(vectors, limit, unread=TRAINING_ARRAYS).vectors


def as_model(source: VectorsSource, limit: int | None = None, **reading: Any) -> Model:
    if isinstance(source, Vectors | Model):
        return _first_words(Model(source) if isinstance(source, Vectors) else source, limit)
    return load_model(source, limit, **reading)


def load_model(
    path: Source,
    limit: int | None = None,
    encoding: str | None = None,
    *,
    scan: bool = True,
    unread: tuple[str, ...] = (),
) -> Model:
    """Vectors with their training record, if any. `limit` keeps the first words only.

    `scan=False` is for queries, which look for NaN in the rows that they use. It leaves the
    training and pooling arrays of a .w2v file unverified, as it does any that `unread` names.
    """
    if Path(path).is_dir() or str(path).startswith("hf:"):
        from w2vcli.formats.model2vec import read_static

        static = read_static(path)
        check_values(static.matrix, static.vocabulary, str(path))
        return _first_words(Model(static), limit)
    if not is_standard_stream(path) and not Path(path).exists():
        advice = "Name your vectors with `vectors`, or make some with `w2v train CORPUS`."
        advice = advice if str(path) == DEFAULT_VECTORS else "Check its name."
        raise W2vError(f"Cannot read {path}: no such file. {advice}")
    kind = mapped_format(path)
    # The readers of other tools' files would add a twentieth to the time of every query.
    if kind == "fasttext":
        from w2vcli.formats.fasttext import read_fasttext_model

        return _first_words(read_fasttext_model(path, encoding), limit)
    if kind is None:
        from w2vcli.formats.foreign import read_foreign

        return Model(read_foreign(path, limit, encoding))
    unread += () if scan else (*TRAINING_ARRAYS, "pooling.")
    model = _first_words(read_model(path, unread), limit)
    if scan:
        check_values(model.vectors.matrix, model.vectors.vocabulary, name_of(path))
    return model


def _first_words(model: Model, limit: int | None) -> Model:
    vectors, rule = model.vectors, model.vectors.pooling
    if limit is None or limit >= len(vectors.vocabulary):
        return model
    kept = replace(
        vectors,
        vocabulary=vectors.vocabulary.first(limit),
        matrix=vectors.matrix[:limit],
        senses=vectors.senses and vectors.senses.first(limit),
        pooling=FittedRows(rule.matrix[:limit]) if isinstance(rule, FittedRows) else rule,
    )
    inputs, outputs = (None if m is None else m[:limit] for m in (model.inputs, model.outputs))
    return replace(model, vectors=kept, inputs=inputs, outputs=outputs)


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
    done: float | None = None  # the share of an unfinished run

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class ClassifierInfo:
    kind: str  # classifier or tagger
    labels: list[str]  # or types of entity
    facts: dict[str, Any] = field(repr=False)

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "labels": self.labels} | self.facts


@entry_point
def info(vectors: VectorsSource, *, limit: Count | None = None) -> Info | ClassifierInfo:
    """What any file of ours holds, and how it was trained. All its checksums are verified."""
    done = None
    if isinstance(vectors, str | os.PathLike) and mapped_format(vectors) == "w2v":
        with reading_container(vectors, unread=("",)) as container:
            record = container.record
            if "checkpoint" in record:
                tally = record["checkpoint"]["tally"]
                done = round(tally["jobs"] / tally["total_jobs"], 4)
        if record.keys() & {"classifier", "tagger"}:
            with reading_container(vectors) as container:
                return _classifier_info(container)
    model = as_model(vectors, limit)
    held, rules, parts = model.vectors, None, None
    if isinstance(subwords := held.subwords, WordPieces):
        parts = dict[str, Any](pieces=len(subwords.matrix))
    elif subwords:
        parts = {"ngrams": len(subwords.matrix), "lengths": list(subwords.lengths)}
    if tokenizer := held.tokenizer:
        rules = tokenizer.record() | {"phrases": sum(map(len, tokenizer.phrases))}
    senses = held.senses.figures() if held.senses else None
    training = model.settings, model.corpus, model.losses
    return Info(len(held), held.dim, rules, parts, senses, *training, done)


def _classifier_info(container: Container) -> ClassifierInfo:
    arrays = container.arrays
    shape = arrays["vectors"].shape if "vectors" in arrays else ()
    sizes = dict(zip(("vocabulary", "dim"), shape, strict=False))
    if tagger := container.record.get("tagger"):
        facts = {"window": tagger["window"], "features": len(arrays["tagger.spellings"])}
        types = sorted({tag[2:] for tag in tagger["tags"][1:]})
        return ClassifierInfo("tagger", types, facts | sizes)
    record = container.record["classifier"]
    shares = container.array("classifier.shares", None).astype(float).round(4).tolist()
    tables = [array for name, array in arrays.items() if name.endswith((".levels", ".term_rows"))]
    facts = {
        "multi_label": "classifier.thresholds" in arrays,
        "remembered_rows": len(arrays["classifier.trained"]),
        "features": sum(map(len, tables)),
    }
    facts |= sizes | record["origin"] | {"shares": dict(zip(record["labels"], shares, strict=True))}
    return ClassifierInfo("classifier", record["labels"], facts)


@entry_point
def word_counts(vectors: VectorsSource, *, limit: Count | None = None) -> dict[str, int | None]:
    """How often the corpus had each word, in the order of the rows. None if the file lacks that."""
    vocabulary = as_vectors(vectors, limit).vocabulary
    if vocabulary.counts is None:
        note("These vectors hold no counts, so only their words are listed.")
        return dict.fromkeys(vocabulary)
    return dict(zip(vocabulary, vocabulary.counts.tolist(), strict=True))
