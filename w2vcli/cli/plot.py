"""`plot`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from w2vcli.cli.options import (
    DEFAULT_VECTORS,
    Limit,
    Quiet,
    Seed,
    VectorsFile,
    output_file,
    panel,
)
from w2vcli.errors import UsageError
from w2vcli.formats.loading import load_model, load_vectors
from w2vcli.io.opening import is_standard_stream
from w2vcli.plots import selection
from w2vcli.plots.figure import check_picture
from w2vcli.plots.losses import draw_losses
from w2vcli.plots.projection import Projection
from w2vcli.plots.selection import DEFAULT_COMMONEST, DEFAULT_NEIGHBOURS, FEW_WORDS, Selection
from w2vcli.plots.word_map import DEFAULT_SEED, TSNE_FROM, draw_word_map
from w2vcli.report import note
from w2vcli.vectors.vectors import Vectors

app = typer.Typer()
_kind = panel("Instead of a plain map")


@app.command(epilog="Example: w2v plot paris guitar tiger -o map.png")
def plot(
    output: Annotated[Path, output_file("A .png or .svg.")],
    words: Annotated[
        list[str] | None, Argument(metavar="[WORD]...", help="Without words: the commonest.")
    ] = None,
    vectors: VectorsFile = DEFAULT_VECTORS,
    limit: Limit = None,
    n: Annotated[
        int | None,
        Option(
            "-n",
            "--top",
            min=0,
            metavar="N",
            help=f"Neighbours of each word ({DEFAULT_NEIGHBOURS} for up to {FEW_WORDS} words, else "
            f"0), or how many of the commonest ({DEFAULT_COMMONEST}).",
        ),
    ] = None,
    method: Annotated[
        Projection | None,
        Option(help="The projection.", show_default=f"tsne from {TSNE_FROM} words"),
    ] = None,
    seed: Seed = DEFAULT_SEED,
    analogy: Annotated[
        bool, _kind("--analogy", help="Arrows for A − B + C and its answer.")
    ] = False,
    arrows: Annotated[bool, _kind("--arrows", help="An arrow for each pair of words.")] = False,
    loss: Annotated[bool, _kind("--loss", help="Loss curves; arguments name .w2v files.")] = False,
    quiet: Quiet = False,
) -> None:
    """Draw a map of words, an analogy as arrows, or loss curves."""
    if analogy + arrows + loss + (n is not None) > 1 or (loss and method):
        raise UsageError(
            "Give only one of --analogy, --arrows, --loss, -n; --loss has no --method."
        )
    if loss:
        files = words or [str(vectors)]
        check_picture(output, files)
        draw_losses({file: load_model(file, scan=False).losses for file in files}, output)
    else:
        check_picture(output, [vectors])
        chosen = _select(load_vectors(vectors, limit), words or [], n, analogy, arrows)
        draw_word_map(chosen, output, method, seed)
    if not is_standard_stream(output):
        note(f"Saved {output}.")


def _select(
    vectors: Vectors, words: list[str], n: int | None, analogy: bool, arrows: bool
) -> Selection:
    if analogy:
        return selection.analogy_words(vectors, words)
    if arrows:
        return selection.word_pairs(vectors, words)
    if words:
        return selection.words_and_neighbours(vectors, words, n)
    return selection.commonest_words(vectors, n)
