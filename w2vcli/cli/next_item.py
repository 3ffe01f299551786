"""`evaluate-next`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from w2vcli import api
from w2vcli.cli.options import (
    DEFAULT_VECTORS,
    Encoding,
    GroupColumn,
    InputFormat,
    ItemColumn,
    ItemRanking,
    Json,
    Limit,
    OrderColumn,
    Quiet,
    VectorsFile,
)
from w2vcli.cli.output import print_figures, print_json
from w2vcli.vectors.query import DEFAULT_COUNT

app = typer.Typer()


@app.command(epilog="Example: w2v evaluate-next later-baskets.txt --ranking next")
def evaluate_next(
    sequences: Annotated[Path, Argument(help="Lines of ids, or a table of events.")],
    vectors: VectorsFile = DEFAULT_VECTORS,
    limit: Limit = None,
    k: Annotated[
        int, Option("-k", min=1, metavar="N", help="Items offered for each one.")
    ] = DEFAULT_COUNT,
    ranking: ItemRanking = "cosine",
    item_column: ItemColumn = None,
    group_column: GroupColumn = None,
    order_column: OrderColumn = None,
    format: InputFormat = "auto",
    encoding: Encoding = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Score vectors of items by how often the next item is among the nearest."""
    result = api.evaluate_next(
        vectors,
        sequences,
        k,
        ranking=ranking,
        item_column=item_column,
        group_column=group_column,
        order_column=order_column,
        format=format,
        encoding=encoding,
        limit=limit,
    )
    (print_json if as_json else print_figures)(result.to_json())
