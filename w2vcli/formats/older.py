"""What is needed only to open the files and pickles of earlier releases."""

import hashlib
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from w2vcli.arrays import Floats, Ids, Longs
from w2vcli.errors import W2vError
from w2vcli.report import warn
from w2vcli.text import subwords, tokenizer, vocabulary
from w2vcli.text.patterns import share
from w2vcli.text.terms import term_hashes, term_rows
from w2vcli.vectors import inventory, pooling
from w2vcli.vectors.vectors import Vectors

# What the first rules cannot cut: runs far longer than any word. Hiragana tells Japanese.
_CLAUSE = (
    r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{16,}"
    r"|(?=[\p{Han}\p{Katakana}ー]{0,20}\p{Hiragana})[\p{Han}\p{Hiragana}\p{Katakana}ー]{9,}"
)
_NOTICEABLE, _DOMINANT = 0.02, 0.2  # shares of the characters


def upgrade_first_format(record: dict[str, Any], arrays: dict[str, Any]) -> None:
    """Format 1 does not name its tokenizer's rules, and lists the phrases in the record."""
    rules = tokenizer.FIRST_RULES
    if not record.get("tokenizer") and "classifier" in record:  # `e-mail` was always two words
        record["tokenizer"] = tokenizer.Tokenizer(keep_case=True, rules=rules).record()
    if stored := record.get("tokenizer"):
        for number, pairs in enumerate(stored["phrases"]):
            arrays[f"phrases.{number}"] = vocabulary.Vocabulary(pairs).to_bytes()
        record["tokenizer"] = {"rules": rules} | stored | {"phrases": len(stored["phrases"])}


def refusing_clauses(cutter: tokenizer.Tokenizer, blocks: Iterator[str]) -> Iterator[str]:
    """The same blocks, unless a model of 0.1.0 is to learn a script that it cannot segment."""
    is_first = cutter.rules == tokenizer.FIRST_RULES and cutter.kind == "words"
    size, in_clauses = 0, 0.0
    for text in blocks:
        size += len(text)
        in_clauses += share(_CLAUSE, text) * len(text) if is_first and not text.isascii() else 0
        yield text
    finding = (
        f"{in_clauses / size:.0%} of the text is Japanese, Thai, Lao, Khmer or Burmese, which a "
        "model of w2v 0.1.0 does not segment, so whole clauses become words. Train a new model, "
        "or put spaces between the words."
    )
    if in_clauses > _DOMINANT * size:
        raise W2vError(finding)
    if in_clauses > _NOTICEABLE * size:
        warn(finding)


def upgraded_checkpoint_options(recorded: dict[str, Any]) -> dict[str, Any]:
    """The options in a checkpoint of 0.1.0, as `train` takes them today."""
    options = {name: value for name, value in recorded.items() if name != "noise_reuse"}
    if (lengths := options.pop("ngram_lengths", None)) and options["subwords"]:
        options["ngram_sizes"] = f"{min(lengths)}-{max(lengths)}"
    return options


def unpadded_matrix(stored: Floats, shape: tuple[int, ...]) -> Floats:
    """A checkpoint of 0.1.0 holds matrices padded for its processor, and stacks of them as one."""
    if stored.ndim < len(shape):
        stored = stored.reshape(shape[0], -1, stored.shape[-1])
    return stored[tuple(map(slice, shape))].reshape(shape)


def ids_fingerprint(words: vocabulary.Vocabulary, ids: Ids) -> int:
    """A checkpoint of 0.1.0 knows its corpus by the ids, where later ones use the counts."""
    return zlib.crc32(ids.data, zlib.crc32(words.to_bytes().data))


def alias_moved_classes() -> None:
    """A pickle names each class by the module that held it then."""
    for module in (inventory, subwords, tokenizer, vocabulary):
        sys.modules[f"w2vcli.{module.__name__.rpartition('.')[2]}"] = module
    vars(sys.modules["w2vcli.vectors"])["Vectors"] = Vectors
    vars(sys.modules[Vectors.__module__])["_ForeignTokenizer"] = tokenizer.ForeignTokenizer
    vars(vocabulary)["_StoredVocabulary"] = vocabulary.Vocabulary
    sys.modules["w2vcli.text.hashed"] = subwords
    sys.modules["w2vcli.vectors.whitening"] = pooling
    sys.modules["w2vcli.classify.text.terms"] = SimpleNamespace(Terms=_ListedTerms)  # type: ignore[assignment]


class _ListedTerms(dict[int, int]):
    """A pickle of the second release holds a deep classifier's terms as text."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.update(term_rows(term_hashes(state["rows"])))


def hash_listed_terms(arrays: dict[str, Any]) -> None:
    """Up to format 2, classifiers and taggers hold their terms as text."""
    for name, array in arrays.items():
        if name.endswith((".terms", "tagger.features")) and array.dtype == np.uint8:
            arrays[name] = term_hashes(vocabulary.Vocabulary.from_bytes(array))


def first_text_hashes(texts: Iterable[str]) -> Longs:
    """How a classifier of 0.1.0 remembers its training texts."""
    digests = (hashlib.sha256(" ".join(text.lower().split()).encode()).digest() for text in texts)
    return np.frombuffer(b"".join(digest[:8] for digest in digests), "<i8")


def upgraded_embedder(state: dict[str, Any]) -> dict[str, Any]:
    """It goes on taking plain means, of words that are cut by the first rules."""
    for name, value in () if "pooling" in state else state.items():
        if isinstance(value, Vectors) and value.tokenizer:
            first = replace(value.tokenizer, rules=tokenizer.FIRST_RULES)
            state[name] = replace(value, tokenizer=first)
    return {"pooling": "mean"} | state
