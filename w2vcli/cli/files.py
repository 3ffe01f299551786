"""`info` and `export`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument

from w2vcli import api
from w2vcli.cli.options import (
    DEFAULT_VECTORS,
    Force,
    Json,
    Limit,
    Quiet,
    VectorsFile,
    encoding_of,
    output_file,
    output_option,
)
from w2vcli.cli.output import print_json, print_lines, print_rows
from w2vcli.formats.export import Format
from w2vcli.formats.precision import Precision
from w2vcli.io.opening import is_standard_stream
from w2vcli.report import note

app = typer.Typer()

File = Annotated[Path | None, Argument(metavar="[FILE]", help="The same as --vectors FILE.")]


@app.command(epilog="Example: w2v info --vectors wiki.w2v")
def info(
    file: File = None,
    vectors: VectorsFile = DEFAULT_VECTORS,
    limit: Limit = None,
    words: Annotated[
        bool, output_option("--words", help="List each word and its count instead.")
    ] = False,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Show sizes, settings, corpus figures and the loss of each epoch."""
    if words:
        counts = api.word_counts(file or vectors, limit=limit)
        if as_json:
            print_json(counts)
        else:
            print_lines(counts.items())
        return
    facts = api.info(file or vectors, limit=limit).to_json()
    if as_json:
        print_json(facts)
    else:
        print_rows(["Property", "Value"], _flatten(facts), title=str(file or vectors))


@app.command(epilog="Example: w2v export --vectors GoogleNews.bin.gz -o news.w2v")
def export(
    output: Annotated[
        Path,
        output_file("Ends in .txt or .vec (text), .bin, .tsv (projector) or .w2v; .gz compresses."),
    ],
    file: File = None,
    vectors: VectorsFile = DEFAULT_VECTORS,
    limit: Limit = None,
    encoding: Annotated[str | None, encoding_of("a foreign file")] = None,
    format: Annotated[
        Format | None,
        output_option(
            metavar="NAME",
            help="word2vec-text, word2vec-binary, glove, w2v, or projector (-o may be a folder).",
            show_default="from the name",
        ),
    ] = None,
    precision: Annotated[
        Precision | None,
        output_option(help="Save a small .w2v: these numbers, and no training matrices."),
    ] = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Save vectors for another tool, or turn another tool's file into .w2v."""
    saved = api.export(
        file or vectors,
        output,
        format,
        limit=limit,
        precision=precision,
        encoding=encoding,
        force=force,
    )
    if not is_standard_stream(output):
        size = f"{saved.words:,} words of {saved.dim} dimensions"
        note(f"Saved {size} to {', '.join(map(str, saved.files))} ({saved.format}).")


def _flatten(facts: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in facts.items():
        if key == "loss" and isinstance(value, list):
            value = {str(epoch): f"{loss:.4f}" for epoch, loss in enumerate(value, 1)}
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        elif isinstance(value, list | tuple):
            yield prefix + key, ", ".join(map(str, value))
        elif value is not None:
            yield prefix + key, str(value)
