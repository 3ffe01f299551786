"""The `.w2v` file: how vectors, their senses and their training lie in the container."""

import re
from dataclasses import replace
from itertools import chain
from typing import Annotated, Any, get_args

import numpy as np

from w2vcli.arrays import Floats
from w2vcli.errors import W2vError
from w2vcli.formats.container import (
    Container,
    NewerFileError,
    Precision,
    reading_container,
    write_container,
)
from w2vcli.io.opening import Source
from w2vcli.report import note
from w2vcli.settings import Count, Range, check
from w2vcli.text.pieces import PieceTokenizer
from w2vcli.text.subwords import MAX_NGRAM, HashedSubwords, Subwords, WordPieces
from w2vcli.text.tokenizer import FIRST_RULES, RULES, Tokenizer, TokenizerKind
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.vectors.inventory import ContextSpace, Inventory, sense_label, split_label
from w2vcli.vectors.pooling import FittedRows, Mean
from w2vcli.vectors.vectors import Model, Vectors, check_values

TRAINING_ARRAYS = ("training.", "checkpoint.")
_PAIR = r"(?a)[^\s\ud800-\udfff]+ [^\s\ud800-\udfff]+"
_NgramLength = Annotated[int, Range(1, MAX_NGRAM)]
_AnySubwords = Subwords | HashedSubwords | WordPieces


def save_model(model: Model, path: Source, precision: Precision = "float32") -> None:
    check_values(model.vectors.matrix, model.vectors.vocabulary, f"Not saving {path}")
    write_container(pack_model(model), path, precision)


def read_model(path: Source, unread: tuple[str, ...] = ()) -> Model:
    with reading_container(path, unread) as container:
        if "checkpoint" in container.record:
            note(f"{path} is an unfinished run. `w2v train CORPUS --resume {path}` finishes it.")
        if {"classifier", "tagger"} & container.record.keys() and "words" not in container.arrays:
            raise W2vError(f"{path} is a classifier, which holds no vectors. Use `w2v predict`.")
        # `load_model` and the queries check the vectors, and name the word at fault.
        return unpack_model(replace(container, unread=("vectors", *unread)))


def pack_vectors(vectors: Vectors) -> Container:
    container = Container({"tokenizer": None})
    container.arrays["words"] = vectors.vocabulary.to_bytes()
    container.arrays["vectors"] = vectors.matrix.astype("<f4", copy=False)
    if tokenizer := vectors.tokenizer:
        container.record["tokenizer"] = tokenizer.record() | {"phrases": len(tokenizer.phrases)}
        if isinstance(tokenizer, PieceTokenizer):
            container.arrays["tokenizer"] = np.frombuffer(tokenizer.definition.encode(), np.uint8)
        for number, pairs in enumerate(tokenizer.phrases):
            container.arrays[f"phrases.{number}"] = Vocabulary(sorted(pairs)).to_bytes()
    if vectors.vocabulary.counts is not None:
        container.arrays["counts"] = vectors.vocabulary.counts
    if subwords := vectors.subwords:
        if isinstance(subwords, HashedSubwords):
            container.record["hashed_subwords"] = {"lengths": subwords.lengths}
        elif isinstance(subwords, WordPieces):
            container.arrays["subwords.pieces"] = subwords.pieces.to_bytes()
        else:
            container.record["subwords"] = {"lengths": subwords.lengths}
            container.arrays["subwords.ngrams"] = subwords.ngrams.to_bytes()
        container.arrays["subwords.vectors"] = subwords.matrix.astype("<f4", copy=False)
    if isinstance(vectors.pooling, FittedRows):
        container.record["pooling"] = {"rule": "fitted"}
        container.arrays["pooling.vectors"] = vectors.pooling.matrix
    elif vectors.pooling:
        container.record["pooling"] = {"rule": "mean", "normalize": vectors.pooling.normalize}
    return container


def unpack_vectors(container: Container) -> Vectors:
    vocabulary = container.words("words")
    matrix = container.array("vectors", len(vocabulary), None)
    if not matrix.size:
        raise ValueError("it has no words, or no numbers for them")
    if "counts" in container.arrays:
        vocabulary.counts = container.array("counts", len(vocabulary), dtype="int64")
        if vocabulary.counts.min() < 0:
            raise ValueError("a count is negative")
    subwords, pooling = _unpack_subwords(container, matrix), _unpack_pooling(container, matrix)
    return Vectors(vocabulary, matrix, _unpack_tokenizer(container), subwords, pooling=pooling)


def _unpack_subwords(container: Container, matrix: Floats) -> _AnySubwords | None:
    def rows(size: int | None) -> Floats:
        return container.array("subwords.vectors", size, matrix.shape[1])

    if "subwords" in container.record:
        ngrams = container.words("subwords.ngrams")
        return Subwords(_lengths(container.record["subwords"]), ngrams, rows(len(ngrams)))
    if "subwords.pieces" in container.arrays:
        return WordPieces(pieces := container.words("subwords.pieces"), rows(len(pieces)))
    if "hashed_subwords" in container.record:
        if not len(buckets := rows(None)):
            raise ValueError("its n-grams have no buckets")
        return HashedSubwords(_lengths(container.record["hashed_subwords"]), buckets)
    return None


def _unpack_pooling(container: Container, matrix: Floats) -> Mean | FittedRows | None:
    if not (stored := container.record.get("pooling")):
        return None
    if stored["rule"] == "fitted":
        return FittedRows(container.array("pooling.vectors", *matrix.shape))
    if stored["rule"] == "mean":
        return Mean(check("normalize", stored["normalize"], bool))
    raise NewerFileError(f"its pooling is {stored['rule']}")


def _lengths(record: dict[str, Any]) -> tuple[int, ...]:
    lengths = tuple(check("lengths", n, _NgramLength) for n in record["lengths"])
    if not 0 < len(lengths) == len(set(lengths)):
        raise ValueError("its n-grams have no length, or one twice")
    return lengths


def _unpack_tokenizer(container: Container) -> Tokenizer | None:
    if not (stored := container.record["tokenizer"]):
        return None
    if stored["kind"] == "pieces":
        definition = container.array("tokenizer", None, dtype="uint8").tobytes().decode()
        max_length = check("max_length", stored["max_length"], Count | None)
        return PieceTokenizer(definition=definition, max_length=max_length)
    if unknown := sorted(stored.keys() - Tokenizer().record().keys()):
        raise NewerFileError(f"its tokenizer has the setting {unknown[0]}")
    if stored["kind"] not in get_args(TokenizerKind):
        raise NewerFileError(f"its tokenizer is {stored['kind']}")
    if stored["rules"] not in range(FIRST_RULES, RULES + 1):
        raise NewerFileError(f"its tokenizer has the rules {stored['rules']}")
    for name in stored.keys() - {"kind", "rules", "phrases"}:
        check(name, stored[name], bool)
    phrases = tuple(frozenset(container.words(f"phrases.{n}")) for n in range(stored["phrases"]))
    if phrases and not all(map(re.compile(_PAIR).fullmatch, chain.from_iterable(phrases))):
        raise ValueError("a phrase is not two words")
    return Tokenizer(**stored | {"phrases": phrases})


def pack_model(model: Model) -> Container:
    container = pack_vectors(model.vectors)
    training = {"settings": model.settings, "corpus": model.corpus, "losses": model.losses}
    container.record["training"] = training
    if senses := model.vectors.senses:
        container.record["senses"] = {"window": senses.space.window}
        for name in "owners", "vectors", "centres", "shares":
            container.arrays[f"senses.{name}"] = getattr(senses, name)
        container.arrays["senses.examples"] = senses.examples.to_bytes()
        for name in "idf", "mean", "whitening":
            container.arrays[f"senses.{name}"] = getattr(senses.space, name)
    learned = {
        "training.outputs": model.outputs,
        "training.ngrams": model.ngram_inputs,
        "training.adjacent": model.adjacent_inputs,
        "training.inputs": None if model.inputs is model.vectors.matrix else model.inputs,
    }
    container.arrays |= {name: array for name, array in learned.items() if array is not None}
    return container


def unpack_model(container: Container) -> Model:
    vectors = unpack_vectors(container)
    vectors = replace(vectors, senses=_unpack_senses(container, vectors))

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


def _unpack_senses(container: Container, vectors: Vectors) -> Inventory | None:
    if "senses" not in container.record:
        return None
    examples = container.words("senses.examples")
    size, dim = len(examples), vectors.dim
    owners = container.array("senses.owners", size, dtype="int32")
    if np.diff(owners.astype(int), prepend=0, append=len(vectors) - 1).min() < 0:
        raise ValueError("the words of its senses are out of order or of range")
    space = ContextSpace(
        check("window", container.record["senses"]["window"], Annotated[int, Range(1, 1_000)]),
        container.array("senses.idf", len(vectors)),
        container.array("senses.mean", dim),
        container.array("senses.whitening", dim, dim),
    )
    rows, centres = (container.array(f"senses.{n}", size, dim) for n in ("vectors", "centres"))
    return Inventory(owners, rows, centres, container.array("senses.shares", size), examples, space)


def with_sense_rows(vectors: Vectors) -> Vectors:
    """The words, and then their senses. A real word that is spelt like a sense keeps its row."""
    senses, words = vectors.senses, vectors.vocabulary
    if senses is None or not len(senses.owners):
        return vectors
    indices = np.arange(len(senses.owners)) - np.searchsorted(senses.owners, senses.owners)
    labels = [sense_label(words[row], k) for row, k in zip(senses.owners, indices, strict=True)]
    free = [at for at, label in enumerate(labels) if label not in words]
    note(f"After the words come {len(free):,} senses, as rows such as {labels[0]}.")
    vocabulary = Vocabulary([*words, *(labels[at] for at in free)])
    matrix = np.concatenate([vectors.matrix, senses.vectors[free]])
    return Vectors(vocabulary, matrix)


def without_sense_rows(vectors: Vectors) -> Vectors:
    """The reverse, for an exported file that is to get new senses."""
    words = vectors.vocabulary

    def is_sense(word: str) -> bool:
        if not (label := "#" in word and split_label(word)):
            return False
        return label[0] in words and all(sense_label(label[0], k) in words for k in (0, 1))

    kept = [row for row, word in enumerate(words) if not is_sense(word)]
    if len(kept) == len(words):
        return vectors
    note(f"Leaving out the {len(words) - len(kept):,} rows of the vectors' earlier senses.")
    return Vectors(Vocabulary(words[row] for row in kept), vectors.matrix[kept])
