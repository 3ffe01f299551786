"""`download`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from w2vcli import api
from w2vcli.cli.options import Json, Quiet
from w2vcli.cli.output import print_json, print_lines, print_rows
from w2vcli.io.download import DATASETS

app = typer.Typer()


@app.command(epilog='Example: w2v train "$(w2v download text8)"')
def download(
    name: Annotated[
        str | None,
        Argument(metavar="[NAME]", help=f"{', '.join(DATASETS)}. Without one, they are listed."),
    ] = None,
    cache: Annotated[
        Path | None,
        Option(
            envvar="W2V_CACHE",
            metavar="FOLDER",
            help="Where downloads are kept.",
            show_default="your cache folder",
        ),
    ] = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Fetch a public corpus, benchmark or set of vectors, and print its path."""
    if name is None:
        _list_datasets(as_json)
        return
    fetched = api.download(name, cache=cache)
    if as_json:
        print_json(fetched.to_json())
    else:
        print_lines([[str(fetched)]])


def _list_datasets(as_json: bool) -> None:
    if as_json:
        print_json([{"name": name} | vars(dataset) for name, dataset in DATASETS.items()])
    else:
        rows = [(name, d.description, d.credit, d.licence) for name, d in DATASETS.items()]
        print_rows(["Name", "What", "Credit", "Licence"], rows)
