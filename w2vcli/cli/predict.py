"""`predict`: a row of output for each line of input."""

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
    output_file,
    output_option,
)
from w2vcli.cli.output import Cell, byte_output, on_terminal, print_json_array, print_lines
from w2vcli.errors import UsageError
from w2vcli.io.opening import is_typed
from w2vcli.report import printable

app = typer.Typer()
_STEPS = 10_000  # from 0 to 1, at four decimals

Lines = Annotated[
    Path,
    Argument(
        metavar="[FILE]", help="A text on each line, or a table.", show_default="standard input"
    ),
]


@app.command(epilog="Example: echo 'a warm, lovely film' | w2v predict model.w2v")
def predict(
    model: Annotated[
        Path,
        Argument(help="What `w2v sentiment -o` or `w2v ner -o` saved, or fastText's .bin or .ftz."),
    ],
    file: Lines = STANDARD_INPUT,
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
    if output and as_json:
        raise UsageError("--json prints the answers and -o saves them. Give one of the two.")
    stream = api.predict(
        model,
        file,
        k=k,
        threshold=threshold,
        text_column=text_column,
        format=format,
        encoding=encoding,
        output=output,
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
            print_lines([*_cells(row), *[text] * echo] for row, text in rows)


def _cells(row: "api.Prediction | list[api.Mention]") -> list[Cell]:
    if isinstance(row, list):
        return [cell for mention in row for cell in (mention.type, mention.text)]
    return [cell for pair in zip(row.labels, row.probabilities, strict=True) for cell in pair]


def _label_lines(batch: "api.Predictions") -> str:
    """What `_cells` would give, put together from pieces that are each spelt only once."""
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
