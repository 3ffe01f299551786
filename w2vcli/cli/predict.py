"""`predict`: a row of output for each line of input."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from w2vcli.cli.options import (
    STANDARD_INPUT,
    Encoding,
    Json,
    Quiet,
)
from w2vcli.cli.output import on_terminal, print_json_array, print_lines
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
    encoding: Encoding = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Give each line of text its likeliest label, and that label's probability."""
    from w2vcli.classify.text.storage import load_classifier
    from w2vcli.classify.text.streaming import predict_lines

    classifier, _ = load_classifier(model)
    batches = predict_lines(classifier, file, encoding)
    if as_json:
        print_json_array(item for _, found in batches for item in found.to_json())
        return
    names = {label: printable(label) for label in classifier.labels}
    for lines, found in batches:
        if on_terminal() and not is_typed(file):
            print_lines(zip(found.labels, found.confidences, lines, strict=True))
        else:  # escaping each label once, not on every row, keeps this fast
            rows = zip(found.labels, found.confidences, strict=True)
            print("".join(f"{names[label]}\t{p:.4f}\n" for label, p in rows), end="", flush=True)
