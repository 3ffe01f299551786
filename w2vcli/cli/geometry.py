"""The commands that study words: `plot`, `align`, `axis` and `cooccur`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Typer

from w2vcli import api
from w2vcli.cli.options import TEXTS, CorpusPaths, option, output_path, takes, top_count, under
from w2vcli.cli.output import show
from w2vcli.geometry.alignment import DEFAULT_MOVED
from w2vcli.plots.word_map import (
    DEFAULT_COMMONEST,
    DEFAULT_NEIGHBOURS,
    FEW_WORDS,
    TSNE_FROM,
    Projection,
)
from w2vcli.report import note
from w2vcli.text.tokenizer import TokenizerKind
from w2vcli.train.settings import GloveSettings, Sides
from w2vcli.vectors.query import DEFAULT_COUNT

app = Typer()
_kind, _counting = under("Instead of a plain map"), under("Counting")
Words = Annotated[list[str] | None, Argument(metavar="[WORD]...", help="If none, the commonest.")]
Word = Annotated[str, Argument(metavar="WORD")]
Kept = Annotated[Path, Argument(metavar="A", help="The vectors whose space is kept.")]
Turned = Annotated[Path, Argument(metavar="B", help="The vectors that are turned.")]
Pairs = Annotated[list[str], Argument(metavar="FROM:TO...")]


@app.command(epilog="Example: w2v plot paris guitar tiger -o map.png")
@takes(
    "vectors limit seed",
    output=output_path("A .png, .svg or .pdf.", ...),
    n=top_count(
        f"Neighbours of each word ({DEFAULT_NEIGHBOURS} for up to {FEW_WORDS} words, else 0), or "
        f"how many of the commonest ({DEFAULT_COMMONEST}).",
        least=0,
    ),
    method=option(Projection, "The projection.", show_default=f"tsne from {TSNE_FROM} words"),
    analogy=_kind(bool, "Arrows for A − B + C and its answer."),
    arrows=_kind(bool, "An arrow for each pair of words."),
    loss=_kind(bool, "Loss curves; arguments name .w2v files."),
)
def plot(words: Words = None, *, vectors: Path, **options: Any) -> None:
    """Draw a map of words, an analogy as arrows, or loss curves."""
    arguments: Any = words if words and options["loss"] else [vectors, *(words or [])]
    api.plot(*arguments, **options)


@app.command(epilog="Example: w2v align news.w2v reviews.w2v -o reviews-aligned.w2v")
@takes(
    "limit encoding force json",
    pairs=option(Path, "For two languages: a word of A and its translation in B on each line."),
    output=output_path("Save B in the space of A."),
    n=top_count("Words to show.", DEFAULT_MOVED),
)
def align(first: Kept, second: Turned, **options: Any) -> None:
    """Turn B into the space of A, and list the words that the two use most differently."""
    found, rows = api.align(first, second, **options), []
    note(
        f"{found.shared_words:,} shared words. The common ones keep "
        f"{found.neighbour_overlap:.1%} of their nearest neighbours."
    )
    for moved in found.moved:
        word = f"{moved.word}:{moved.counterpart}" if options["pairs"] else moved.word
        near = ", ".join(moved.neighbours_a), ", ".join(moved.neighbours_b)
        rows.append((word, moved.distance, *near, moved.count_a, moved.count_b))
    near = f"Near it in {first.name}", f"In {second.name}"
    show(found, ["Word", "Distance", *near, "Count A", "Count B"], rows)


@app.command(epilog="Example: w2v axis he:she man:woman --words jobs.txt -o jobs.png")
@takes(
    "vectors limit encoding json",
    words=option(Path, "The words to rank, one a line.", show_default="common words"),
    composed=option(bool, "Place words that the corpus lacks by their spelling."),
    output=output_path("Also draw them, as .png, .svg or .pdf."),
    n=top_count(f"Words to show at each end: {DEFAULT_COUNT}, or all of --words."),
)
def axis(pairs: Pairs, vectors: Path, **options: Any) -> None:
    """Rank words along the direction that pairs of words define. Those near TO score above 0."""
    found = api.axis(vectors, *pairs, **options)
    show(found, ["Word", "Score", "Count"], found.rows())


@app.command(epilog="Example: w2v cooccur wiki.txt ice steam --probe solid,gas,water,fashion")
@takes(
    *TEXTS,
    "label_column json",
    probe=option(list[str], "Context words; by default, the most telling.", metavar="WORD,..."),
    window=_counting(int, "Farthest context word.", GloveSettings.window),
    context=_counting(Sides, "Both sides of a word, or its left.", GloveSettings.context),
    min_count=_counting(int, "Leave out rarer words.", 1),
    tokenizer=_counting(TokenizerKind, "whitespace takes prepared text as it is.", "words"),
    keep_case=_counting(bool, "Do not lower-case."),
    n=top_count("Without --probe: words to show for each side.", 5),
)
def cooccur(corpus: CorpusPaths, first: Word, second: Word, probe: Any, **options: Any) -> None:
    """Show how likely other words are near each of two words, and the ratio.

    A word at distance d counts 1/d. A ratio far from 1 tells the two words apart. Without --probe,
    the last two rows are a word that goes with both, and one that goes with neither.
    """
    probes = [word.strip() for words in probe or [] for word in words.split(",") if word.strip()]
    table = api.cooccur(corpus, first, second, probe=probes, **options)
    headers = ["k", f"P(k|{first})", f"P(k|{second})", "ratio", f"near {first}", f"near {second}"]
    formats = "s", ".3e", ".3e", ".4g", ".1f", ".1f"
    show(table, headers, [list(map(format, row, formats)) for row in table.probes])
