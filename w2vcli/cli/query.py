"""`analogy`, `similar` and `similarity`."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated

import typer
from typer import Argument, Option

from w2vcli.cli.asking import Asking, Rows
from w2vcli.cli.options import (
    DEFAULT_VECTORS,
    Json,
    Limit,
    Quiet,
    VectorsFile,
    encoding_of,
    top,
)
from w2vcli.senses.choosing import query_in_context
from w2vcli.vectors import query
from w2vcli.vectors.query import DEFAULT_COUNT, DEFAULT_METHOD, Method, Query
from w2vcli.vectors.vectors import Vectors

app = typer.Typer()

_FROM_INPUT = "Without words, each line of standard input is a query."
Count = Annotated[int, top("Words to show.")]
AnalogyMethod = Annotated[Method, Option("--method", help="3CosAdd or 3CosMul.")]
InputEncoding = Annotated[str | None, encoding_of("standard input")]


@app.command(epilog="Example: w2v analogy king man woman")
def analogy(
    words: Annotated[list[str] | None, Argument(metavar="[A B C]", help=_FROM_INPUT)] = None,
    vectors: VectorsFile = DEFAULT_VECTORS,
    limit: Limit = None,
    method: AnalogyMethod = DEFAULT_METHOD,
    encoding: InputEncoding = None,
    n: Count = DEFAULT_COUNT,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Find the words nearest to A − B + C: king − man + woman is queen."""
    prepare = partial(query.analogy_query, method=method)
    asking = Asking("king man woman", 3, ("word", "score"), prepare, partial(query.search, n=n))
    asking.run(words, vectors, limit, encoding, as_json)


@app.command(epilog="Example: w2v similar paris -n 5")
def similar(
    words: Annotated[list[str] | None, Argument(metavar="[WORD]...", help=_FROM_INPUT)] = None,
    vectors: VectorsFile = DEFAULT_VECTORS,
    limit: Limit = None,
    context: Annotated[
        str | None, Option(metavar="TEXT", help="Take the sense that the word has in this text.")
    ] = None,
    encoding: InputEncoding = None,
    n: Count = DEFAULT_COUNT,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Find the words nearest to a word, a sense such as bank#2, or the mean of several."""
    prepare = query.similar_query if context is None else partial(query_in_context, text=context)
    asking = Asking("paris", None, ("word", "cosine"), prepare, partial(query.search, n=n))
    asking.run(words, vectors, limit, encoding, as_json)


@app.command(epilog="Example: w2v similarity cat dog")
def similarity(
    words: Annotated[list[str] | None, Argument(metavar="[WORD WORD]", help=_FROM_INPUT)] = None,
    vectors: VectorsFile = DEFAULT_VECTORS,
    limit: Limit = None,
    encoding: InputEncoding = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Show the cosine of two words, from −1 to 1."""
    asking = Asking("cat dog", 2, ("cosine",), query.pair_query, _cosines)
    asking.run(words, vectors, limit, encoding, as_json)


def _cosines(vectors: Vectors, queries: Sequence[Query]) -> Iterator[Rows]:
    return ([(query.cosine(*pair.terms),)] for pair in queries)
