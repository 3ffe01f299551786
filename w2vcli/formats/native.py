"""The `.w2v` file: how vectors and the record of their training lie in the container."""

import re
from dataclasses import replace
from itertools import chain
from typing import Annotated, Any, get_args

from w2vcli.arrays import Floats
from w2vcli.errors import W2vError
from w2vcli.formats.container import Container, NewerFileError, reading_container, write_container
from w2vcli.formats.precision import Precision
from w2vcli.formats.senses import pack_senses, unpack_senses
from w2vcli.io.opening import Source
from w2vcli.report import note
from w2vcli.settings import Range, check
from w2vcli.text.hashed import MAX_NGRAM, HashedSubwords
from w2vcli.text.subwords import Subwords
from w2vcli.text.tokenizer import FIRST_RULES, RULES, Tokenizer, TokenizerKind
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.vectors.vectors import Model, Vectors, check_values

TRAINING_ARRAYS = ("training.", "checkpoint.")
_PAIR = r"(?a)[^\s\ud800-\udfff]+ [^\s\ud800-\udfff]+"
_NgramLength = Annotated[int, Range(1, MAX_NGRAM)]


def save_model(model: Model, path: Source, precision: Precision = "float32") -> None:
    check_values(model.vectors.matrix, model.vectors.vocabulary, f"Not saving {path}")
    write_container(pack_model(model), path, precision)


def read_model(path: Source, unread: tuple[str, ...] = ()) -> Model:
    with reading_container(path, unread) as container:
        if "checkpoint" in container.record:
            note(f"{path} is an unfinished run. `w2v train CORPUS --resume {path}` finishes it.")
        if {"classifier", "tagger"} & container.record.keys() and "words" not in container.arrays:
            raise W2vError(
                f"{path} is a classifier, which holds no vectors. `w2v predict` runs it."
            )
        # `load_model` and the queries check the vectors, and name the word at fault.
        return unpack_model(replace(container, unread=("vectors", *unread)))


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
    record, vocabulary = container.record, container.words("words")
    matrix = container.array("vectors", len(vocabulary), None)
    if not matrix.size:
        raise ValueError("it has no words, or no numbers for them")
    if "counts" in container.arrays:
        vocabulary.counts = container.array("counts", len(vocabulary), dtype="int64")
        if vocabulary.counts.min() < 0:
            raise ValueError("a count is negative")
    subwords: Subwords | HashedSubwords | None = None
    if "subwords" in record:
        ngrams = container.words("subwords.ngrams")
        rows = container.array("subwords.vectors", len(ngrams), matrix.shape[1])
        subwords = Subwords(_lengths(record["subwords"]), ngrams, rows)
    elif "hashed_subwords" in record:
        if not len(rows := container.array("subwords.vectors", None, matrix.shape[1])):
            raise ValueError("its n-grams have no buckets")
        subwords = HashedSubwords(_lengths(record["hashed_subwords"]), rows)
    return Vectors(vocabulary, matrix, _unpack_tokenizer(container), subwords)


def _lengths(record: dict[str, Any]) -> tuple[int, ...]:
    lengths = tuple(check("lengths", n, _NgramLength) for n in record["lengths"])
    if not 0 < len(lengths) == len(set(lengths)):
        raise ValueError("its n-grams have no length, or one twice")
    return lengths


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
        rounds = [container.words(f"phrases.{n}") for n in range(rounds)]
    for name in stored.keys() - {"kind", "rules", "phrases"}:
        check(name, stored[name], bool)
    phrases = tuple(map(frozenset, rounds))
    if phrases and not all(map(re.compile(_PAIR).fullmatch, chain.from_iterable(phrases))):
        raise ValueError("a phrase is not two words")
    return Tokenizer(**stored | {"phrases": phrases})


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

    def matrix(name: str, rows: int | None, dim: int | None) -> Floats | None:
        name = f"training.{name}"
        return container.array(name, rows, dim) if name in container.arrays else None

    outputs = matrix("outputs", len(vectors), None)
    dim = None if outputs is None else outputs.shape[1]  # joined vectors are twice as wide
    inputs = matrix("inputs", len(vectors), dim)
    if inputs is None and outputs is not None:
        inputs = container.array("vectors", len(vectors), dim)
    ngrams = matrix("ngrams", len(vectors.subwords.matrix) if vectors.subwords else None, dim)
    training = container.record.get("training", {})  # a later release may add keys
    settings, corpus = (dict(training.get(key, {})) for key in ("settings", "corpus"))
    losses = [float(loss) for loss in training.get("losses", [])]
    adjacent = matrix("adjacent", None, dim)
    return Model(vectors, inputs, outputs, settings, corpus, losses, ngrams, adjacent)
