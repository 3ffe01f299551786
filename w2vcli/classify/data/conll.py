"""CoNLL files: a word and its tag on each line, and an empty line after each sentence."""

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from w2vcli.classify.data.names import split_paths
from w2vcli.classify.data.splitting import draw_parts
from w2vcli.classify.ner.entities import Entity, entities_in
from w2vcli.errors import W2vError
from w2vcli.io.opening import Source, name_of, open_text
from w2vcli.report import listing, note

_FIELD = re.compile(r"[^ \t]+")
_TAG = re.compile(r"O|[BIESLU][-_]\S+", re.IGNORECASE)
_COMMENT = re.compile(r"#[^\t]*")
_METADATA = re.compile(r"# ?[\w.]+( \w+)? = ")  # `# text = An e-mail` would pass for a tagged word
_DOCUMENT_START = "-DOCSTART-"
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


def read_conll(path: Source, encoding: str | None = None) -> list[Sentence]:
    with open_text(path, encoding) as file:
        return parse_conll(file.read(), name_of(path))


def parse_conll(content: str, name: str) -> list[Sentence]:
    """The word is the first field, or follows its number; the tag is the last."""
    sentences: list[Sentence] = []
    words: list[str] = []
    tags: list[str] = []
    document, spellings = 0, dict[str, str]()
    lines = [*content.split("\n"), ""]
    word_field = int(_numbers_its_words(lines))
    for number, line in enumerate(lines, 1):
        fields = _FIELD.findall(line)
        if not line.strip() or fields[0] == _DOCUMENT_START:
            if words:
                sentences.append(Sentence(words, entities_in(tags), document))
            words, tags = [], []
            document += _DOCUMENT_START in line
        elif _is_tagged(line, fields):
            words.append(fields[word_field])
            kind = spellings.setdefault(fields[-1][2:].lower(), fields[-1][2:])
            tags.append(fields[-1][:2].upper() + kind)
        elif words or not _COMMENT.fullmatch(line):
            raise W2vError(
                f"{name}, line {number}: expected a word and then a tag such as O, B-PER or "
                f"I-PER, with a space or tab between, but found: {listing([line.strip()])}"
            )
    kinds = {entity.kind for sentence in sentences for entity in sentence.entities}
    if not kinds:
        raise W2vError(f"{name} has no entities: no word has a tag other than O.")
    if len(kinds) > MOST_KINDS:
        raise W2vError(
            f"{name} has {len(kinds)} types of entity, and the limit is {MOST_KINDS}. Check that "
            "the tag is the last field, or group the types."
        )
    return sentences


def _is_tagged(line: str, fields: list[str]) -> bool:
    return len(fields) > 1 and bool(_TAG.fullmatch(fields[-1])) and not _METADATA.match(line)


def _numbers_its_words(lines: list[str]) -> bool:
    rows = ((line, _FIELD.findall(line)) for line in lines if _DOCUMENT_START not in line)
    tagged = (fields for line, fields in rows if _is_tagged(line, fields))
    return all(len(fields) > 2 and fields[0].isdigit() for fields in islice(tagged, 200))


def read_tagged(
    train: Source, dev: Source | None, test: Source | None, seed: int, encoding: str | None = None
) -> TaggedSplit:
    """Read the given parts, and take the missing ones out of the training file."""
    paths = split_paths([Path(train)])
    paths |= {name: [Path(path)] for name, path in (("dev", dev), ("test", test)) if path}
    parts = {
        name: [sentence for path in found for sentence in read_conll(path, encoding)]
        for name, found in paths.items()
    }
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
    return [[sentence] for sentence in sentences], "sentences"
