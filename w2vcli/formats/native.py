"""The `.w2v` file: how vectors and the record of their training lie in the container."""

from collections.abc import Sized
from dataclasses import replace
from typing import get_args

from w2vcli.arrays import Floats
from w2vcli.errors import W2vError
from w2vcli.formats.container import Container, NewerFileError, reading_container, write_container
from w2vcli.formats.precision import Precision
from w2vcli.formats.senses import pack_senses, unpack_senses
from w2vcli.io.opening import Source
from w2vcli.report import note
from w2vcli.text.hashed import HashedSubwords
from w2vcli.text.subwords import Subwords
from w2vcli.text.tokenizer import FIRST_RULES, RULES, Tokenizer, TokenizerKind
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.vectors.vectors import Model, Vectors, check_values

TRAINING_ARRAYS = ("training.", "checkpoint.")


def save_model(model: Model, path: Source, precision: Precision = "float32") -> None:
    check_values(model.vectors.matrix, model.vectors.vocabulary, f"Not saving {path}")
    write_container(pack_model(model), path, precision)


def read_model(path: Source, unread: tuple[str, ...] = ()) -> Model:
    with reading_container(path, unread) as container:
        if "checkpoint" in container.record:
            note(f"{path} is an unfinished run. `w2v train CORPUS --resume {path}` finishes it.")
        if "classifier" in container.record and "words" not in container.arrays:
            raise W2vError(
                f"{path} is a classifier, which holds no vectors. `w2v predict` runs it."
            )
        return unpack_model(container)


def pack_vectors(vectors: Vectors) -> Container:
    container = Container({"tokenizer": None})
    container.arrays["words"] = vectors.vocabulary.to_bytes()
    container.arrays["vectors"] = vectors.matrix.astype("<f4", copy=False)
    if tokenizer := vectors.tokenizer:
        container.record["tokenizer"] = tokenizer.record() | {"phrases": len(tokenizer.phrases)}
        for number, pairs in enumerate(tokenizer.phrases):
            container.arrays[f"phrases.{number}"] = Vocabulary(sorted(pairs)).to_bytes()
    if vectors.vocabulary.counts is not None:
        container.arrays["counts"] = vectors.vocabulary.counts
    if subwords := vectors.subwords:
        if isinstance(subwords, HashedSubwords):
            container.record["hashed_subwords"] = {"lengths": subwords.lengths}
        else:
            container.record["subwords"] = {"lengths": subwords.lengths}
            container.arrays["subwords.ngrams"] = subwords.ngrams.to_bytes()
        container.arrays["subwords.vectors"] = subwords.matrix.astype("<f4", copy=False)
    return container


def unpack_vectors(container: Container) -> Vectors:
    record, arrays = container.record, container.arrays
    vocabulary = Vocabulary.from_bytes(arrays["words"], arrays.get("counts"))
    if not vocabulary or (
        vocabulary.counts is not None and len(vocabulary.counts) != len(vocabulary)
    ):
        raise ValueError("no words, or not a count for each")
    tokenizer = _unpack_tokenizer(container)
    subwords: Subwords | HashedSubwords | None = None
    if "subwords" in record:
        ngrams = Vocabulary.from_bytes(arrays["subwords.ngrams"])
        matrix = _rows_for(ngrams, arrays["subwords.vectors"])
        subwords = Subwords(tuple(record["subwords"]["lengths"]), ngrams, matrix)
    elif "hashed_subwords" in record:
        matrix = _rows_for(arrays["subwords.vectors"], arrays["subwords.vectors"])
        subwords = HashedSubwords(tuple(record["hashed_subwords"]["lengths"]), matrix)
    return Vectors(vocabulary, _rows_for(vocabulary, arrays["vectors"]), tokenizer, subwords)


def _unpack_tokenizer(container: Container) -> Tokenizer | None:
    if not (stored := container.record["tokenizer"]):
        # A classifier of version 1 learned from text in which `e-mail` was always two words.
        released = container.record.get("version") == 1 and "classifier" in container.record
        return Tokenizer(keep_case=True, rules=FIRST_RULES) if released else None
    if unknown := sorted(stored.keys() - Tokenizer().record().keys()):
        raise NewerFileError(f"its tokenizer has the setting {unknown[0]}")
    if stored["kind"] not in get_args(TokenizerKind):
        raise NewerFileError(f"its tokenizer is {stored['kind']}")
    stored = {"rules": FIRST_RULES} | stored  # version 1 does not name them
    if stored["rules"] not in (FIRST_RULES, RULES):
        raise NewerFileError(f"its tokenizer has the rules {stored['rules']}")
    rounds = stored["phrases"]  # version 1 lists the pairs here
    if isinstance(rounds, int):
        rounds = [Vocabulary.from_bytes(container.arrays[f"phrases.{n}"]) for n in range(rounds)]
    return Tokenizer(**stored | {"phrases": tuple(map(frozenset, rounds))})


def pack_model(model: Model) -> Container:
    container = pack_vectors(model.vectors)
    container.record["training"] = {
        "settings": model.settings,
        "corpus": model.corpus,
        "losses": model.losses,
    }
    if model.vectors.senses:
        pack_senses(model.vectors.senses, container)
    if model.outputs is not None:
        container.arrays["training.outputs"] = model.outputs
    if model.ngram_inputs is not None:
        container.arrays["training.ngrams"] = model.ngram_inputs
    if model.adjacent_inputs is not None:
        container.arrays["training.adjacent"] = model.adjacent_inputs
    if model.inputs is not None and model.inputs is not model.vectors.matrix:
        container.arrays["training.inputs"] = model.inputs
    return container


def unpack_model(container: Container) -> Model:
    vectors = unpack_vectors(container)
    vectors = replace(vectors, senses=unpack_senses(container, vectors))
    outputs = container.arrays.get("training.outputs")
    inputs = container.arrays.get("training.inputs", None if outputs is None else vectors.matrix)
    training = container.record.get("training", {})  # a later release may add keys
    if any(m is not None and len(m) != len(vectors.matrix) for m in (inputs, outputs)):
        raise ValueError("a training matrix has not a row for each word")
    settings, corpus = (dict(training.get(key, {})) for key in ("settings", "corpus"))
    losses = [float(loss) for loss in training.get("losses", [])]
    ngrams, adjacent = (container.arrays.get(f"training.{name}") for name in ("ngrams", "adjacent"))
    return Model(vectors, inputs, outputs, settings, corpus, losses, ngrams, adjacent)


def _rows_for(vocabulary: Sized, matrix: Floats) -> Floats:
    if matrix.ndim != 2 or len(matrix) != len(vocabulary) or not matrix.shape[1]:
        raise ValueError(f"{len(vocabulary)} words but a matrix of shape {matrix.shape}")
    if matrix.dtype != "float32":
        raise ValueError(f"a matrix of {matrix.dtype}")
    return matrix
