"""The train, dev and test sentences: as given, or drawn from the training file."""

from dataclasses import dataclass

import numpy as np

from w2vcli.classify.data.names import split_paths
from w2vcli.classify.data.splitting import draw_parts
from w2vcli.classify.data.tagged.sentences import Sentence, read_sentences
from w2vcli.errors import W2vError
from w2vcli.io.files.unpacking import as_folders
from w2vcli.io.opening import Source, name_of
from w2vcli.report import listing, note
from w2vcli.text.copies import copy_groups, fingerprints

FEWEST_DOCUMENTS = 20  # with fewer, a tenth of them is no sample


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
        names = [name for name, path in (("dev", dev), ("test", test)) if path]
        for name, path in zip(names, given, strict=True):
            paths[name] = split_paths([path]).get(name, [path])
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
