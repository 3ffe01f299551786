"""Sentences with named entities, from any number of files."""

import re
from dataclasses import dataclass
from pathlib import Path

from w2vcli.classify.data.names import entries
from w2vcli.classify.data.tagged.files import tagged_in
from w2vcli.classify.data.tagged.lists import NAME_FILES
from w2vcli.classify.data.tagged.notations import with_prefix
from w2vcli.classify.data.tagged.word_rows import Tagged
from w2vcli.classify.ner.entities import Entity, entities_in
from w2vcli.errors import W2vError
from w2vcli.io.opening import name_of
from w2vcli.io.options import ReadOptions
from w2vcli.io.records import open_sources
from w2vcli.report import listing

_LANGUAGE = re.compile(r"[a-z-]{2,12}:(?=.)")  # WikiANN writes en:Paris
MOST_KINDS = 200


@dataclass(frozen=True)
class Sentence:
    words: list[str]
    entities: list[Entity]
    document: int = 0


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
        names = {tag: with_prefix(tag, spellings) for s in found for tag in s.tags}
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


def _without_language(sentences: list[Tagged]) -> list[Tagged]:
    if not all(_LANGUAGE.match(word) for sentence in sentences for word in sentence.words):
        return sentences
    return [s._replace(words=[word.partition(":")[2] for word in s.words]) for s in sentences]
