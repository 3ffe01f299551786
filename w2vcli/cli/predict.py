"""`predict`: a row of output for each line of input."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from w2vcli import api
from w2vcli.classify.settings import DEFAULT_K
from w2vcli.cli.options import STANDARD_INPUT, Encoding, Json, Quiet, output_option
from w2vcli.cli.output import Cell, on_terminal, print_json_array, print_lines
from w2vcli.io.opening import is_typed
from w2vcli.report import printable

app = typer.Typer()

Lines = Annotated[
    Path, Argument(metavar="[FILE]", help="A text on each line.", show_default="standard input")
]


@app.command(epilog="Example: echo 'a warm, lovely film' | w2v predict model.w2v")
def predict(
    model: Annotated[Path, Argument(help="A classifier that `w2v sentiment -o` saved.")],
    file: Lines = STANDARD_INPUT,
    k: Annotated[
        int, output_option("-k", min=1, metavar="N", help="Labels for each line.")
    ] = DEFAULT_K,
    encoding: Encoding = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Give each line of text its likeliest label, and that label's probability."""
    stream = api.predict(model, file, k=k, encoding=encoding)
    if as_json:
        print_json_array(stream.to_json())
        return
    echo = on_terminal() and not is_typed(file)
    for batch in stream.batches:
        if echo or k > 1:
            rows = zip(batch, batch.texts, strict=True)
            print_lines([*_cells(row), *[text] * echo] for row, text in rows)
        else:  # escaping each label once, not on every row, keeps this fast
            names = {label: printable(label) for label in set(batch.labels)}
            best = zip(batch.labels, batch.confidences, strict=True)
            print("".join(f"{names[label]}\t{p:.4f}\n" for label, p in best), end="", flush=True)


def _cells(row: "api.Prediction") -> list[Cell]:
    return [cell for pair in zip(row.labels, row.probabilities, strict=True) for cell in pair]
