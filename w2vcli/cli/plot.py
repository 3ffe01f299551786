"""`plot`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from w2vcli import api
from w2vcli.cli.options import (
    DEFAULT_VECTORS,
    Limit,
    Quiet,
    Seed,
    VectorsFile,
    output_file,
    panel,
)
from w2vcli.io.opening import Source
from w2vcli.plots.projection import Projection
from w2vcli.plots.selection import DEFAULT_COMMONEST, DEFAULT_NEIGHBOURS, FEW_WORDS
from w2vcli.plots.word_map import DEFAULT_SEED, TSNE_FROM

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
    arguments: Sequence[Source] = words if loss and words else [vectors, *(words or [])]
    api.plot(
        *arguments,
        output=output,
        n=n,
        method=method,
        seed=seed,
        limit=limit,
        analogy=analogy,
        arrows=arrows,
        loss=loss,
    )
