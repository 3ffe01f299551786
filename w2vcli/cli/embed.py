"""`embed`: a vector for each line of input."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from w2vcli import api
from w2vcli.cli.options import (
    DEFAULT_VECTORS,
    STANDARD_INPUT,
    Encoding,
    Json,
    Quiet,
    VectorsFile,
    output_file,
)
from w2vcli.cli.output import print_json_array
from w2vcli.errors import UsageError
from w2vcli.queries.texts import as_tsv
from w2vcli.vectors.embedding import DEFAULT_POOLING, Pooling

app = typer.Typer()


@app.command(epilog="Example: w2v embed sentences.txt -o sentences.npy")
def embed(
    file: Annotated[
        Path, Argument(metavar="[FILE]", help="A text on each line.", show_default="standard input")
    ] = STANDARD_INPUT,
    vectors: VectorsFile = DEFAULT_VECTORS,
    pooling: Annotated[
        Pooling, Option(help="best: rare words count more, and what all words share is taken out.")
    ] = DEFAULT_POOLING,
    normalize: Annotated[
        bool, Option("--normalize", help="Scale each vector to length 1.")
    ] = False,
    encoding: Encoding = None,
    output: Annotated[Path | None, output_file("Save as .npy or .tsv instead of printing.")] = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Give each line of text a vector, pooled from its words' vectors."""
    if output and as_json:
        raise UsageError("--json prints the vectors and -o saves them. Give one of the two.")
    if output:
        api.embed(
            vectors, file, pooling=pooling, normalize=normalize, encoding=encoding, output=output
        )
        return
    batches = api.embed_batches(
        vectors, file, pooling=pooling, normalize=normalize, encoding=encoding
    )
    if as_json:
        print_json_array(row for rows in batches for row in rows.tolist())
    else:
        for rows in batches:
            print(as_tsv(rows), end="", flush=True)
