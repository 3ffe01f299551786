"""`predict`: a row of output for each line of input."""

import sys
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from typer import Argument

from w2vcli import api
from w2vcli.cli.options import (
    STANDARD_INPUT,
    Encoding,
    InputFormat,
    Json,
    Quiet,
    TextColumns,
    TextsFile,
    output_file,
    output_option,
)
from w2vcli.cli.output import (
    Cell,
    byte_output,
    check_printed_or_saved,
    on_terminal,
    print_json_array,
    print_lines,
    streams_to_file,
)
from w2vcli.io.opening import is_typed
from w2vcli.report import printable

app = typer.Typer()
_STEPS = 10_000  # from 0 to 1, at four decimals


@app.command(epilog="Example: echo 'a warm, lovely film' | w2v predict model.w2v")
def predict(
    model: Annotated[
        Path,
        Argument(help="What `w2v classify -o` or `w2v ner -o` saved, or fastText's .bin or .ftz."),
    ],
    file: TextsFile = STANDARD_INPUT,
    k: Annotated[
        int | None,
        output_option(
            "-k",
            min=1,
            metavar="N",
            help="Labels for each line.",
            show_default="1, or all that apply",
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        output_option(min=0, max=1, metavar="P", help="Leave out labels that are less likely."),
    ] = None,
    text_column: TextColumns = None,
    format: InputFormat = "auto",
    encoding: Encoding = None,
    output: Annotated[Path | None, output_file("Save a table with its answers.")] = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Give each line or row its likeliest label with its probability, or its entities."""
    check_printed_or_saved(output, as_json)
    stream = api.predict(
        model,
        file,
        k=k,
        threshold=threshold,
        text_column=text_column,
        format=format,
        encoding=encoding,
        output=output,
        progress=not quiet and (sys.stderr.isatty() if output else streams_to_file(file)),
    )
    if as_json:
        print_json_array(stream.to_json())
        return
    if stream.table:
        stream.table.write(byte_output())
        return
    echo = on_terminal() and not is_typed(file)
    for batch in stream.batches:
        if isinstance(batch, api.Predictions) and not echo:
            print(_label_lines(batch), end="", flush=True)
        else:
            rows: Any = zip(batch, batch.texts, strict=True)
            print_lines([*_cells(row), *([text] if echo else [])] for row, text in rows)


def _cells(row: "api.Prediction | list[api.Mention]") -> list[Cell]:
    if isinstance(row, list):
        return [cell for mention in row for cell in (mention.type, mention.text)]
    return [cell for pair in zip(row.labels, row.probabilities, strict=True) for cell in pair]


def _label_lines(batch: "api.Predictions") -> str:
    """The TSV of `_cells` for a batch, from tables of the labels and probabilities as text."""
    labels, places = np.unique(batch.best, return_inverse=True)
    names = np.array([printable(batch.classes[label]) for label in labels.tolist()], object)
    cells = np.empty((len(batch), 3 * batch.best.shape[1]), object)
    cells[:, 0::3] = names[places]
    steps = np.rint(batch.best_probabilities.astype(float) * _STEPS).astype(int)
    cells[:, 1::3] = _probability_cells()[steps]
    cells[:, 2::3] = "\t"
    absent = np.repeat(batch.best < 0, 3, axis=1)
    cells[absent] = ""
    cells[:, :-1][absent[:, 1:]] = ""  # the tab before them
    cells[:, -1] = "\n"
    return "".join(cells.ravel().tolist())


@cache
def _probability_cells() -> Any:
    """fastText's probabilities go a little beyond 1."""
    return np.array([f"\t{step / _STEPS:.4f}" for step in range(_STEPS + 100)], object)
