"""Sentences with named entities, from CoNLL files and their kin, and their split."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from w2vcli.classify.data.names import entries, split_paths
from w2vcli.classify.data.splitting import draw_parts
from w2vcli.classify.data.tag_columns import TAG, Tagged
from w2vcli.classify.data.tag_files import tagged_in
from w2vcli.classify.data.tag_lists import NAME_FILES
from w2vcli.classify.ner.entities import Entity, entities_in
from w2vcli.errors import W2vError
from w2vcli.io.files.unpacking import as_folders
from w2vcli.io.opening import Source, name_of
from w2vcli.io.options import ReadOptions
from w2vcli.io.records import open_sources
from w2vcli.report import listing, note
from w2vcli.text.copies import copy_groups, fingerprints

_LANGUAGE = re.compile(r"[a-z-]{2,12}:(?=.)")  # WikiANN writes en:Paris
MOST_KINDS = 200
FEWEST_DOCUMENTS = 20  # with fewer, a tenth of them is no sample


@dataclass(frozen=True)
class Sentence:
    words: list[str]
    entities: list[Entity]
    document: int = 0


@dataclass(frozen=True)
class TaggedSplit:
    train: list[Sentence]
    dev: list[Sentence]
    test: list[Sentence]


def read_tagged(
    train: Source,
    dev: Source | None,
    test: Source | None,
    seed: int,
    encoding: str | None = None,
    tag_column: str | None = None,
) -> TaggedSplit:
    """Read the given parts, and take the missing ones out of the training file."""
    with as_folders([train, *filter(None, (dev, test))]) as (first, *given):
        paths = split_paths([first])
        for name in [name for name, path in (("dev", dev), ("test", test)) if path]:
            paths[name] = split_paths(given[:1]).get(name, given[:1])
            del given[0]
        parts = {name: read_sentences(own, encoding, tag_column) for name, own in paths.items()}
    how = ""
    if missing := [name for name in ("test", "dev") if name not in parts]:
        groups, unit = _groups(parts["train"])
        drawn = draw_parts(len(groups), len(missing), np.random.default_rng(seed))
        for at, name in enumerate([*missing, "train"]):
            parts[name] = [s for n in np.flatnonzero(drawn == at) for s in groups[n]]
        if empty := [name for name, part in parts.items() if not any(s.entities for s in part)]:
            raise W2vError(
                f"{name_of(train)} is too small to split: no entity is left for {listing(empty)}. "
                "Add sentences, or give the split with `dev` and `test`."
            )
        how = f" ({' and '.join(missing)} drawn as whole {unit}, seed {seed})"
    split = TaggedSplit(**parts)
    note(
        f"{len(split.train)} train, {len(split.dev)} dev and {len(split.test)} test sentences{how}."
    )
    return split


def _groups(sentences: list[Sentence]) -> tuple[list[list[Sentence]], str]:
    """A document repeats its names, so it must not lie on both sides of the split."""
    documents: dict[int, list[Sentence]] = {}
    for sentence in sentences:
        documents.setdefault(sentence.document, []).append(sentence)
    if len(documents) >= FEWEST_DOCUMENTS:
        return list(documents.values()), "documents"
    copies: dict[int, list[Sentence]] = {}
    groups = copy_groups(fingerprints([" ".join(sentence.words) for sentence in sentences]))
    for group, sentence in zip(groups.tolist(), sentences, strict=True):
        copies.setdefault(group, []).append(sentence)
    if len(copies) < 3:  # too few different sentences to keep apart
        return [[sentence] for sentence in sentences], "sentences"
    return list(copies.values()), "sentences"


def read_sentences(
    paths: list[Path], encoding: str | None = None, tag_column: str | None = None
) -> list[Sentence]:
    """Each file starts a document."""
    files = [file for path in paths for file in (entries(path) if path.is_dir() else [path])]
    files = [file for file in files if file.name not in NAME_FILES]
    sentences, spellings = list[Sentence](), dict[str, str]()
    for source in open_sources(files, ReadOptions(encoding=encoding, format="text")):
        before = sentences[-1].document + 1 if sentences else 0
        found = list(tagged_in(source, tag_column))
        names = {tag: _with_prefix(tag, spellings) for s in found for tag in s.tags}
        for words, tags, document in _without_language(found):
            entities = entities_in([names[tag] for tag in tags])
            sentences.append(Sentence(words, entities, before + document))
    name = listing(list(map(name_of, paths)))
    if not spellings:
        raise W2vError(f"{name} has no entities: no word has a tag other than O.")
    if len(spellings) > MOST_KINDS:
        raise W2vError(
            f"{name} has {len(spellings)} types of entity, and the limit is {MOST_KINDS}. Name "
            "the column of tags with `tag_column`, or group the types."
        )
    return sentences


def _with_prefix(tag: str, spellings: dict[str, str]) -> str:
    """As `entities_in` reads it: PER is I-PER, and PER-B is B-PER. Types go in `spellings`."""
    if tag in ("O", "o"):
        return "O"
    if not TAG.fullmatch(tag):
        place, kind = "I", tag
    elif tag[1:2] in ("-", "_", "") and tag[0].upper() in "BIESLUM":
        place, kind = tag[0].upper().replace("M", "I"), tag[2:] or "ENTITY"
    else:
        place, kind = tag[-1].upper(), tag[:-2]
    return f"{place}-{spellings.setdefault(kind.lower(), kind)}"


def _without_language(sentences: list[Tagged]) -> list[Tagged]:
    if not all(_LANGUAGE.match(word) for sentence in sentences for word in sentence.words):
        return sentences
    return [s._replace(words=[word.partition(":")[2] for word in s.words]) for s in sentences]
