"""Opening vectors of any format. The content tells which it is, never the name."""

import os
from dataclasses import replace
from pathlib import Path

from w2vcli.errors import W2vError
from w2vcli.formats.container import verify_arrays
from w2vcli.formats.native import TRAINING_ARRAYS, read_model
from w2vcli.formats.signatures import mapped_format
from w2vcli.io.opening import Source, is_standard_stream, name_of
from w2vcli.settings import Count, entry_point
from w2vcli.vectors.vectors import Model, Vectors, check_values

VectorsSource = Vectors | Model | Source


@entry_point
def load(
    path: Source, limit: Count | None = None, encoding: str | None = None, *, progress: bool = False
) -> Model:
    """Open a .w2v, word2vec text or binary, GloVe or fastText file, or its first words."""
    return load_model(path, limit, encoding)


def as_vectors(vectors: VectorsSource, limit: int | None = None) -> Vectors:
    """What a public function does with its `vectors` argument."""
    return as_model(vectors, limit).vectors


def as_model(source: VectorsSource, limit: int | None = None, encoding: str | None = None) -> Model:
    if isinstance(source, Vectors | Model):
        return _first_words(Model(source) if isinstance(source, Vectors) else source, limit)
    return load_model(source, limit, encoding)


def paths_among(*arguments: object) -> list[Source]:
    """The arguments that name files, which an output must not replace."""
    return [argument for argument in arguments if isinstance(argument, str | os.PathLike)]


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
    training arrays of a .w2v file unverified, as it does any that `unread` names.
    """
    if not is_standard_stream(path) and not Path(path).exists():
        raise W2vError(
            f"Cannot read {path}: no such file. Name your vectors with `vectors`, or make "
            "some with `w2v train CORPUS`."
        )
    kind = mapped_format(path)
    # The readers of other tools' files would add a twentieth to the time of every query.
    if kind == "fasttext":
        from w2vcli.formats.fasttext_vectors import read_fasttext_model

        return _first_words(read_fasttext_model(path, encoding), limit)
    if kind is None:
        from w2vcli.formats.foreign import read_foreign

        return Model(read_foreign(path, limit, encoding))
    model = _first_words(read_model(path, () if scan else TRAINING_ARRAYS + unread), limit)
    if scan:
        check_values(model.vectors.matrix, model.vectors.vocabulary, name_of(path))
    return model


def verify_subwords(source: VectorsSource) -> None:
    """For a query that left them unread, and then has to compose a word."""
    if isinstance(source, str | os.PathLike) and mapped_format(source) == "w2v":
        verify_arrays(source, "subwords.")


def _first_words(model: Model, limit: int | None) -> Model:
    vectors = model.vectors
    if limit is None or limit >= len(vectors.vocabulary):
        return model
    return replace(
        model,
        vectors=replace(
            vectors,
            vocabulary=vectors.vocabulary.first(limit),
            matrix=vectors.matrix[:limit],
            senses=vectors.senses and vectors.senses.first(limit),
        ),
        inputs=None if model.inputs is None else model.inputs[:limit],
        outputs=None if model.outputs is None else model.outputs[:limit],
    )
