"""`analogy`, `similar` and `similarity`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Typer

from w2vcli import api
from w2vcli.cli.options import option, takes, text_encoding, top_count
from w2vcli.cli.output import Cell, on_terminal, print_answers, print_lines, printed_json, show
from w2vcli.queries.words import Kind, Neighbours, Similarity, check_count
from w2vcli.vectors.query import DEFAULT_COUNT

app = Typer()

_FROM_INPUT = "Without words, each line of standard input is a query."
_COUNT = top_count("Words to show.", DEFAULT_COUNT)
_ENCODING = text_encoding("standard input")
Triple = Annotated[list[str] | None, Argument(metavar="[A B C]", help=_FROM_INPUT)]
Words = Annotated[list[str] | None, Argument(metavar="[WORD]...", help=_FROM_INPUT)]
Pair = Annotated[list[str] | None, Argument(metavar="[WORD WORD]", help=_FROM_INPUT)]


@app.command(epilog="Example: w2v analogy king man woman")
@takes("vectors limit method json", n=_COUNT, encoding=_ENCODING)
def analogy(words: Triple = None, **options: Any) -> None:
    """Find the words nearest to A − B + C: king − man + woman is queen."""
    _ask("analogy", words, **options)


@app.command(epilog="Example: w2v similar paris -n 5")
@takes(
    "vectors limit ranking json",
    minus=option(list[str], "Subtract this word. Repeat it for more.", metavar="WORD"),
    context=option(str, "Take the sense that the word has in this text.", metavar="TEXT"),
    n=_COUNT,
    encoding=_ENCODING,
)
def similar(words: Words = None, *, minus: list[str] | None, **options: Any) -> None:
    """Find the words nearest to a word, a sense such as bank#2, or the sum of several."""
    _ask("similar", words, minus=minus or [], **options)


@app.command(epilog="Example: w2v similarity cat dog")
@takes("vectors limit json", encoding=_ENCODING)
def similarity(words: Pair = None, **options: Any) -> None:
    """Show the cosine of two words, from −1 to 1."""
    _ask("similarity", words, **options)


def _ask(kind: Kind, words: list[str] | None, vectors: Path, encoding: str, **options: Any) -> None:
    if not words or words == ["-"]:
        print_answers(api.answer_queries(vectors, kind, "-", encoding=encoding, **options), _rows)
        return
    check_count(kind, words)
    answer = getattr(api, kind)(vectors, *words, **options)
    score = "Cosine" if options.get("ranking") == "cosine" else "Score"
    if isinstance(answer, Similarity):
        if not printed_json(answer):
            print_lines([[answer]])
    elif answer.counts and on_terminal():  # a neighbour that was seen six times means little
        rows = [(*match, count) for match, count in zip(answer, answer.counts, strict=True)]
        show(answer, ["Word", score, "Count"], rows)
    else:
        show(answer, ["Word", score], answer)


def _rows(answer: Neighbours | Similarity) -> list[tuple[Cell, ...]]:
    query = " ".join(answer.asked.query)
    return [(query, answer)] if isinstance(answer, Similarity) else [(query, *m) for m in answer]
