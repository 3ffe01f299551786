"""`info` and `export`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument

from w2vcli.cli.options import (
    DEFAULT_VECTORS,
    Json,
    Limit,
    Quiet,
    VectorsFile,
    encoding_of,
    output_file,
    output_option,
)
from w2vcli.cli.output import print_json, print_rows
from w2vcli.errors import W2vError
from w2vcli.formats.atomic import check_output
from w2vcli.formats.export import Format, choose_format
from w2vcli.formats.export import export as export_model
from w2vcli.formats.loading import load_model
from w2vcli.formats.projector import projector_files
from w2vcli.report import note
from w2vcli.vectors import Model

app = typer.Typer()

File = Annotated[Path | None, Argument(metavar="[FILE]", help="The same as --vectors FILE.")]


@app.command(epilog="Example: w2v info --vectors wiki.w2v")
def info(
    file: File = None,
    vectors: VectorsFile = DEFAULT_VECTORS,
    limit: Limit = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Show sizes, settings, corpus figures and the loss of each epoch."""
    facts = _facts(load_model(file or vectors, limit))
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
    force: Annotated[
        bool, output_option("--force", help="Replace the projector's other files.")
    ] = False,
    quiet: Quiet = False,
) -> None:
    """Save vectors for another tool, or turn another tool's file into .w2v."""
    source, kind = file or vectors, choose_format(output, format)
    targets = projector_files(output) if kind == "projector" else [output]
    _check_targets(targets, output, source, force)
    model = load_model(source, limit, encoding)
    export_model(model, output, kind)
    if str(output) != "-":
        size, names = len(model.vectors.vocabulary), ", ".join(map(str, targets))
        note(f"Saved {size:,} words of {model.vectors.dim} dimensions to {names} ({kind}).")


def _check_targets(targets: list[Path], output: Path, source: Path, force: bool) -> None:
    if output not in targets and not output.is_dir():
        if output.exists():
            raise W2vError(f"{output} is a file. Give -o a folder, or a name that ends in .tsv.")
        targets = [output]  # a folder that is still to be made
    for target in targets:
        check_output(target, [source])
        if target != output and target.exists() and not force:
            raise W2vError(f"{target} exists. Replace it with --force, or change -o.")


def _facts(model: Model) -> dict[str, Any]:
    vectors = model.vectors
    tokenizer, subwords = vectors.tokenizer, vectors.subwords
    return {
        "vocabulary": len(vectors.vocabulary),
        "dim": vectors.dim,
        "tokenizer": tokenizer and vars(tokenizer) | {"phrases": sum(map(len, tokenizer.phrases))},
        "subwords": subwords and {"ngrams": len(subwords.ngrams), "lengths": subwords.lengths},
        "senses": vectors.senses and vectors.senses.figures(),
        "settings": model.settings,
        "corpus": model.corpus,
        "loss": model.losses,
    }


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
