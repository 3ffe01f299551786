"""A window classifier for named entities (Collobert et al. 2011), and its file.

Each word's tag is predicted from the words around it. Each of those brings its pretrained vector,
and a learned one for its spelling, shape and affixes. The baseline has the learned one alone.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated

import numpy as np

from w2vcli.arrays import Floats
from w2vcli.classify.ner.decoding import Spans, best_spans, by_sentence
from w2vcli.classify.ner.entities import Entity
from w2vcli.classify.ner.features import (
    look_up,
    spelling_bags,
    standardised,
    whole_word,
    windows_of,
)
from w2vcli.classify.ner.mentions import Mention, TaggedTexts
from w2vcli.classify.ner.report import TaggerReport
from w2vcli.classify.ner.splitting import cut_texts
from w2vcli.classify.network.layers import Layer, class_scores
from w2vcli.classify.settings import TaggerSettings
from w2vcli.formats.container import Container, check_names, write_container
from w2vcli.formats.native import pack_vectors, unpack_vectors
from w2vcli.io.atomic import check_output
from w2vcli.io.opening import Source
from w2vcli.io.texts import checked_texts
from w2vcli.report import listing
from w2vcli.settings import Range, check, entry_point
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.vectors.bags import Words
from w2vcli.vectors.vectors import Vectors

SCORING_WORDS = 1024


@dataclass(frozen=True, repr=False, eq=False)
class Tagger:
    tags: list[str]  # BIO, with `O` first
    window: int
    outside_penalty: float
    features: dict[str, int]  # the row of each in `spellings`
    spellings: Floats
    layers: list[Layer]
    vectors: Vectors | None = None
    centre: Floats | None = None  # is subtracted from each word's vector
    report: TaggerReport | None = None  # a saved file does not keep it

    @property
    def labels(self) -> list[str]:
        """The types of entity."""
        return sorted({tag[2:] for tag in self.tags[1:]})

    @entry_point
    def predict(self, texts: Iterable[str]) -> TaggedTexts:
        """The entities of each raw text."""
        texts = list(checked_texts(texts))
        words, places = cut_texts(texts, self._knows)
        firsts, ends, kinds = self._spans(words)
        bounds = firsts.searchsorted(words.bags.starts).tolist()
        found = list(
            zip(places[firsts, 0].tolist(), places[ends - 1, 1].tolist(), kinds, strict=True)
        )
        mentions = [
            [Mention(start, end, kind, text[start:end]) for start, end, kind in found[first:stop]]
            for text, (first, stop) in zip(texts, pairwise(bounds), strict=True)
        ]
        return TaggedTexts(texts, mentions)

    def tag(self, sentences: Sequence[Sequence[str]]) -> list[list[Entity]]:
        """The entities of sentences that are already cut into words."""
        words = Words.of(sentences)
        return by_sentence(self._spans(words), words.bags.starts)

    def _spans(self, words: Words) -> Spans:
        tables = [spelling_bags(words.distinct, self.features).pooled(self.spellings, power=0)]
        if self.vectors is not None and self.centre is not None:
            lookup = look_up(words.distinct, self.vectors)
            tables.append(lookup.bags.pooled(standardised(lookup.table, self.centre), power=1))
        padded = np.append(words.bags.rows, len(words.distinct))
        windows = padded[windows_of(words.bags.starts, self.window)]
        scores = np.empty((len(windows), len(self.tags)), np.float32)
        for start in range(0, len(windows), SCORING_WORDS):
            part = windows[start : start + SCORING_WORDS]
            inputs = np.hstack([table.take(part, 0).reshape(len(part), -1) for table in tables])
            scores[start : start + SCORING_WORDS] = class_scores(self.layers, inputs)
        return best_spans(scores, words.bags.starts, self.tags, self.outside_penalty)

    def _knows(self, word: str) -> bool:
        return whole_word(word.replace("’", "'")) in self.features

    @entry_point
    def save(self, path: Source) -> None:
        """Write one file, vectors included, for `load_classifier` and `w2v predict`."""
        check_output(path)
        container = Container()
        if self.vectors is not None and self.centre is not None:
            container = pack_vectors(self.vectors)
            container.arrays.pop("counts", None)
            container.arrays["tagger.centre"] = self.centre
        container.record["tagger"] = {
            "tags": self.tags,
            "window": self.window,
            "outside_penalty": self.outside_penalty,
            "layers": len(self.layers),
        }
        container.arrays["tagger.features"] = Vocabulary(self.features).to_bytes()
        container.arrays["tagger.spellings"] = self.spellings
        for depth, layer in enumerate(self.layers):
            container.arrays |= {f"tagger.{depth}.{name}": a for name, a in layer._asdict().items()}
        write_container(container, path, "float16")  # of the vectors, which are most of the file

    def __repr__(self) -> str:
        score = f"; test F1 {self.report.test.f1:.1%}" if self.report else ""
        return f"<Tagger of {len(self.labels):,} types ({listing(self.labels)}){score}>"


def unpack_tagger(container: Container) -> Tagger:
    record, features = container.record["tagger"], container.index("tagger.features")
    tags = check_names(record["tags"])
    if tags[0] != "O" or not all(tag.startswith(("B-", "I-")) for tag in tags[1:]):
        raise ValueError("its tags are not BIO")
    layers = [
        Layer.unpack(container, f"tagger.{depth}.weights", f"tagger.{depth}.bias")
        for depth in range(record["layers"])
    ]
    if len(layers[-1].bias) != len(tags):
        raise ValueError("it has not one score for each tag")
    tagger = Tagger(
        tags,
        TaggerSettings(window=record["window"]).window,
        check("outside_penalty", record["outside_penalty"], Annotated[float, Range(-1e3, 1e3)]),
        features,
        container.array("tagger.spellings", len(features), None),
        layers,
    )
    if "tagger.centre" in container.arrays:
        vectors = unpack_vectors(container)
        centre = container.array("tagger.centre", vectors.dim)
        tagger = replace(tagger, vectors=vectors, centre=centre)
    tagger.predict(["a"])  # arrays that do not fit must fail here, not amid a stream
    return tagger
