"""`disambiguate`: texts with a label on each ambiguous word."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from typing import Any

from w2vcli.formats.loading import VectorsSource, as_vectors, paths_among
from w2vcli.io.lines import arriving_lines
from w2vcli.io.opening import Source, check_one_stream
from w2vcli.report import counted, note
from w2vcli.senses.labelling import Labeller, Use, labelled
from w2vcli.settings import check, entry_point

_BATCH = 1_000  # texts


@dataclass(frozen=True)
class LabelledText:
    original: str
    uses: list[Use]  # each ambiguous word, with its place in the original

    @property
    def text(self) -> str:
        return labelled(self.original, self.uses)

    def __repr__(self) -> str:
        return f"LabelledText({self.text!r})"

    def to_json(self) -> dict[str, Any]:
        words = [t._asdict() | {"sense": None if k is None else k + 1} for t, k in self.uses]
        return {"text": self.text, "words": words}


@entry_point
def disambiguate(
    vectors: VectorsSource,
    texts: Iterable[str] | Source,
    *,
    encoding: str | None = None,
    progress: bool = False,
) -> list[LabelledText]:
    """`texts` is a list, or a file of lines. A context never crosses a line end."""
    batches = disambiguate_batches(vectors, texts, encoding=encoding)
    return [text for batch in counted(batches, "Labelling", "texts") for text in batch]


@entry_point
def disambiguate_batches(
    vectors: VectorsSource, texts: Iterable[str] | Source, *, encoding: str | None = None
) -> Iterator[list[LabelledText]]:
    """As `disambiguate`, as the texts arrive and in constant memory."""
    check_one_stream(*paths_among(vectors, texts))
    labeller, undecided = Labeller(as_vectors(vectors)), 0
    for batch in _batches(texts, encoding):
        uses = labeller.uses(batch)
        undecided += sum(use.sense is None for found in uses for use in found)
        yield list(map(LabelledText, batch, uses))
    if undecided:
        note(f"Ambiguous words left bare, as their lines have no known context: {undecided:,}.")


def _batches(texts: Iterable[str] | Source, encoding: str | None) -> Iterator[list[str]]:
    if isinstance(texts, str | PathLike):
        return arriving_lines(texts, encoding)
    checked = (check("texts", text, str) for text in texts)
    return iter(lambda: list(islice(checked, _BATCH)), [])
