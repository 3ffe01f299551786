"""A window classifier for named entities (Collobert et al. 2011), and its file.

Raw text is first cut as CoNLL files have it: case stays, and punctuation marks are words too. Each
word's tag is scored from the words around it, and Viterbi decoding picks the best valid sequence.
Each of those words brings its pretrained vector, and a learned one for its spelling, shape and
affixes.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Annotated, Any, NamedTuple

import numpy as np

from w2v_kernels.classify.network import best_paths
from w2vcli.arrays import Floats, Longs, unit_rows
from w2vcli.classify.network.layers import Layer, class_scores, pack_layers, unpack_layers
from w2vcli.classify.settings import TaggerSettings
from w2vcli.classify.text.classifier import Predictor, check_model_output
from w2vcli.formats.container import Container, check_names, write_container
from w2vcli.formats.native import pack_vectors, unpack_vectors
from w2vcli.io.opening import Source
from w2vcli.io.texts import checked_texts
from w2vcli.report import listing
from w2vcli.settings import Range, check, entry_point
from w2vcli.text.entities import Mention, TaggedTexts
from w2vcli.text.terms import TermRows, term_hash, term_rows
from w2vcli.text.tokenizer import Token, unicode_pattern
from w2vcli.vectors.embedding import Bags, Lookup, Words
from w2vcli.vectors.vectors import Vectors

_CHUNK = re.compile(r" *[^ ]+ ?")  # the space after it tells `Dr. No` from a last full stop
_LETTERS = r"[[\p{L}\p{M}\p{N}_]--\p{Han}]"
_TOKEN = (
    r"(?V1)(?P<han>\p{Han}+)"
    r"|(?:https?://|www\.)\S*[^\s.,;:!?)\]\"'’”]"
    r"|(?:\p{L}\.){2,}"  # U.S.
    rf"|[@#]?{_LETTERS}++(?:(?:[-'’.&@\u200c\u200d]|(?<=\d)[,:/](?=\d)){_LETTERS}++)*+"
    rf"|(?<!\S)['’](?i:s|re|ve|ll|d|m)\b"  # in text that was cut before
    r"|\.{2,}|-{2,}|(?!\s)\X"
)
_CLITIC = r"(?i)(?<=.)(?:n['’]t|['’](?:s|re|ve|ll|d|m))$"
_LONGEST_CHINESE_WORD = 8
EDGE = term_hash("edge")  # the one feature of the padding beyond a sentence's ends
VECTOR_SCALE = 0.25  # the root mean square of a pretrained vector's numbers
SCORING_WORDS = 1024
_LAYER_ARRAYS = "tagger.{depth}.{part}"


def cut_texts(texts: Iterable[str], is_known: Callable[[str], bool]) -> tuple[Words, Longs]:
    """The words of `tokens_of`, and the start and stop (words, 2) of each in its own text.

    Each distinct chunk is cut only once.
    """
    chunks = Words.of(map(_CHUNK.findall, texts))
    cut = [list(tokens_of(chunk, is_known)) for chunk in chunks.distinct]
    words = Words.of([token.word for token in own] for own in cut)
    in_chunks = np.array([token[1:] for own in cut for token in own], np.int64).reshape(-1, 2)
    running = chunks.bags.rows
    tokens = Bags(words.bags.starts, np.arange(len(in_chunks), dtype=np.int32)).take(running)
    before = np.append(0, np.fromiter(map(len, chunks.distinct), np.int64)[running].cumsum())
    offsets = before[:-1] - before[chunks.bags.starts[chunks.bags.owners]]  # of chunks in texts
    bags = Bags(tokens.starts[chunks.bags.starts], words.bags.rows[tokens.rows])
    return Words(words.distinct, bags), in_chunks[tokens.rows] + offsets[tokens.owners, None]


def tokens_of(text: str, is_known: Callable[[str], bool]) -> Iterator[Token]:
    """Corpora differ over `don't`, `Dr.` and Chinese, so the tagger's own words settle those."""
    done = 0
    for found in unicode_pattern(_TOKEN).finditer(text):
        (start, stop), word = found.span(), found[0]
        if start < done:
            continue
        if found.lastgroup:
            pieces = list(_longest_known(word, is_known))
        elif word.isalpha() and text.startswith(". ", stop) and is_known(f"{word}."):
            pieces = [f"{word}."]
        elif word.isalnum() or not (clitic := unicode_pattern(_CLITIC).search(word)):
            pieces = [word]
        else:
            # A name must end before its `'s`, even if some sentence of the corpus had both as one.
            whole = is_known(word) and word.islower()
            pieces = [word] if whole else [word[: clitic.start()], clitic[0]]
        for piece in pieces:
            done = start + len(piece)
            yield Token(piece.replace("’", "'"), start, done)
            start = done


def _longest_known(run: str, is_known: Callable[[str], bool]) -> Iterator[str]:
    at = 0
    while at < len(run):
        choices = (run[at : at + size] for size in range(_LONGEST_CHINESE_WORD, 1, -1))
        word = next(filter(is_known, choices), run[at])
        yield word
        at += len(word)


def features_of(word: str) -> list[int]:
    """The hashes of `=lima`, `#Xx`, `#X…`, `<lim` and `>ima`, for `Lima`."""
    shape, lower = "".join(mark for mark, _ in groupby(word, _mark)), word.lower()
    terms = f"={lower}", f"#{shape}", f"#{shape[0]}…", f"<{lower[:3]}", f">{lower[-3:]}"
    return list(map(term_hash, terms))


@cache
def _mark(c: str) -> str:
    return "X" if c.isupper() else "x" if c.isalpha() else "0" if c.isdigit() else c


def spelling_bags(words: Sequence[str], index: TermRows) -> Bags:
    """The known features of each word, and last of the padding."""
    rows = {word: [index[f] for f in features_of(word) if f in index] for word in set(words)}
    return Bags.of([*map(rows.__getitem__, words), [index[EDGE]]])


def look_up(words: Sequence[str], vectors: Vectors) -> Lookup:
    """A bag for each word, and an empty one for the padding.

    A word without a row of its own, such as `U.S.`, gets the mean of its pieces.
    """
    pieces = {w: vectors.tokenize(w) if vectors.find(w) is None else [w] for w in set(words)}
    return Lookup.of(Words.of([*map(pieces.__getitem__, words), []]), vectors)


def standardised(table: Floats, centre: Floats) -> Floats:
    """Centred and of one length, so that the vectors of any tool suit the same learning rate."""
    return np.asarray(unit_rows(table - centre) * (VECTOR_SCALE * table.shape[1] ** 0.5))


def windows_of(starts: Longs, radius: int) -> Longs:
    """The indices of each word's neighbours. One past the last word stands for padding."""
    first, end = (np.repeat(bound, np.diff(starts))[:, None] for bound in (starts[:-1], starts[1:]))
    places = np.arange(starts[-1])[:, None] + np.arange(-radius, radius + 1)
    return np.where((first <= places) & (places < end), places, starts[-1])


def best_tags(scores: Floats, starts: Longs, tags: Sequence[str], outside_penalty: float) -> Longs:
    """Sentence s has the rows starts[s] to starts[s + 1] of `scores`. Tag 0 is `O`."""
    may_follow = np.array([[tag[0] != "I" or tag[2:] == last[2:] for tag in tags] for last in tags])
    totals, path = scores.copy(), np.zeros(len(scores), np.int64)
    totals[:, 0] -= outside_penalty
    best_paths(totals, starts, may_follow, path)
    return path


def spans_of(path: Longs, tags: Sequence[str]) -> tuple[Longs, Longs, list[str]]:
    """Of each entity in `best_tags`: its first row, the row after its last, and its type."""
    places, kinds = np.array([tag[0] for tag in tags])[path], [tag[2:] for tag in tags]
    firsts, breaks = np.flatnonzero(places == "B"), np.flatnonzero(np.append(places != "I", True))
    ends = breaks[breaks.searchsorted(firsts, "right")]
    return firsts, ends, [kinds[tag] for tag in path[firsts].tolist()]


class EntityScores(NamedTuple):
    precision: float
    recall: float
    f1: float
    baseline_f1: float  # of the tagger without vectors
    entities: int


@dataclass(frozen=True, repr=False)
class TaggerReport:
    test: EntityScores
    per_type: dict[str, EntityScores]
    dev_f1: float
    baseline_dev_f1: float
    unknown_rate: float

    @property
    def figures(self) -> dict[str, Any]:
        test = self.test._asdict()
        dev = {name: getattr(self, name) for name in ("dev_f1", "baseline_dev_f1", "unknown_rate")}
        return {"test_f1": test.pop("f1"), "baseline_f1": test.pop("baseline_f1")} | test | dev

    def to_json(self) -> dict[str, Any]:
        return self.figures | {"per_type": {x: own._asdict() for x, own in self.per_type.items()}}

    def __repr__(self) -> str:
        test = self.test
        return f"<TaggerReport: test F1 {test.f1:.1%}, and {test.baseline_f1:.1%} without vectors>"


@dataclass(frozen=True, repr=False, eq=False)
class Tagger(Predictor):
    tags: list[str]  # BIO, with `O` first
    window: int
    outside_penalty: float
    features: TermRows  # of `spellings`
    spellings: Floats
    layers: list[Layer]
    vectors: Vectors
    centre: Floats  # is subtracted from each word's vector
    report: TaggerReport | None = None  # a saved file does not keep it
    finds_entities = True

    @property
    def labels(self) -> list[str]:  # type: ignore[override]
        """The types of entity."""
        return sorted({tag[2:] for tag in self.tags[1:]})

    @entry_point
    def predict(self, texts: Iterable[str]) -> TaggedTexts:
        """The entities of each raw text."""
        texts = list(checked_texts(texts))
        words, places = cut_texts(texts, self._knows)
        path = best_tags(self._scores(words), words.bags.starts, self.tags, self.outside_penalty)
        firsts, ends, kinds = spans_of(path, self.tags)
        mentions: list[list[Mention]] = [[] for _ in texts]
        spans = np.stack([words.bags.owners[firsts], places[firsts, 0], places[ends - 1, 1]])
        for at, start, end, kind in zip(*spans.tolist(), kinds, strict=True):
            mentions[at].append(Mention(start, end, kind, texts[at][start:end]))
        return TaggedTexts(texts, mentions)

    def _scores(self, words: Words) -> Floats:
        lookup = look_up(words.distinct, self.vectors)
        tables = [
            spelling_bags(words.distinct, self.features).pooled(self.spellings, power=0),
            lookup.bags.pooled(standardised(lookup.table, self.centre), power=1),
        ]
        padded = np.append(words.bags.rows, len(words.distinct))
        windows = padded[windows_of(words.bags.starts, self.window)]
        scores = np.empty((len(windows), len(self.tags)), np.float32)
        for start in range(0, len(windows), SCORING_WORDS):
            part = windows[start : start + SCORING_WORDS]
            inputs = np.hstack([table.take(part, 0).reshape(len(part), -1) for table in tables])
            scores[start : start + SCORING_WORDS] = class_scores(self.layers, inputs)
        return scores

    def _knows(self, word: str) -> bool:
        return term_hash("=" + word.lower().replace("’", "'")) in self.features

    @entry_point
    def save(self, path: Source) -> None:
        """Write one file, vectors included, for `load_classifier` and `w2v predict`."""
        check_model_output(path)
        container = pack_vectors(self.vectors)
        container.arrays.pop("counts", None)
        container.arrays["tagger.centre"] = self.centre
        record = {name: getattr(self, name) for name in ("tags", "window", "outside_penalty")}
        container.record["tagger"] = record | {"layers": len(self.layers)}
        container.arrays["tagger.features"] = np.fromiter(self.features, np.uint64)
        container.arrays["tagger.spellings"] = self.spellings
        pack_layers(container, _LAYER_ARRAYS, self.layers)
        write_container(container, path, "float16")  # of the vectors, which are most of the file

    def __repr__(self) -> str:
        score = f"; test F1 {self.report.test.f1:.1%}" if self.report else ""
        return f"<Tagger of {len(self.labels):,} types ({listing(self.labels)}){score}>"


def unpack_tagger(container: Container) -> Tagger:
    record = container.record["tagger"]
    features = term_rows(container.array("tagger.features", None, dtype="uint64"))
    tags = check_names(record["tags"])
    if tags[0] != "O" or not tags[1:] or not all(tag[:2] in ("B-", "I-") for tag in tags[1:]):
        raise ValueError("its tags are not BIO")
    layers = unpack_layers(container, _LAYER_ARRAYS, record["layers"])
    if len(layers[-1].bias) != len(tags):
        raise ValueError("it has not one score for each tag")
    tagger = Tagger(
        tags,
        TaggerSettings(window=record["window"]).window,
        check("outside_penalty", record["outside_penalty"], Annotated[float, Range(-1e3, 1e3)]),
        features,
        container.array("tagger.spellings", len(features), None),
        layers,
        vectors := unpack_vectors(container),
        container.array("tagger.centre", vectors.dim),
    )
    tagger.predict(["a"])  # arrays that do not fit must fail here, not amid a stream
    return tagger
