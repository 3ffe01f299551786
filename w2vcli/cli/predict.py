"""`predict` and `confusion-matrix`: a saved classifier's answers, and how good they are."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument

from w2vcli import api
from w2vcli.classify.settings import DEFAULT_MISTAKES
from w2vcli.cli.options import (
    STANDARD_INPUT,
    TEXTS,
    TextsFile,
    of_data,
    of_output,
    output_path,
    takes,
)
from w2vcli.cli.output import (
    Cell,
    byte_output,
    check_printed_or_saved,
    on_terminal,
    print_json_array,
    print_lines,
    print_rows,
    printed_json,
    streams_to_file,
    wants_json,
)
from w2vcli.errors import UsageError
from w2vcli.formats.container import mapping_files
from w2vcli.io.opening import is_typed
from w2vcli.report import note, printable

app = typer.Typer()
QUICK_BYTES = 1 << 20  # so little text is answered sooner than a large model is copied
LONGEST_TEXT = 200  # of a mistake that is listed
NARROWEST_CELL = 7
FEW_CLASSES = 8  # with more, the eye does not find the worst cells
NOTED_PAIRS = 5
_MODEL_HELP = "What `w2v classify -o` or `w2v ner -o` saved, or fastText's .bin or .ftz."
_SCORED_HELP = "A saved classifier. Without one, truth<TAB>prediction lines are read from a pipe."


@app.command(epilog="Example: echo 'a warm, lovely film' | w2v predict model.w2v")
@takes(
    "json",
    *TEXTS,
    k=of_output(
        int, "Labels for each line.", None, "-k", min=1, show_default="1, or all that apply"
    ),
    threshold=of_output(float, "Leave out labels that are less likely.", min=0, max=1, metavar="P"),
    explain=of_output(bool, "Add the words that carried each answer."),
    output=output_path("Save a table with its answers."),
)
def predict(
    model: Annotated[Path, Argument(help=_MODEL_HELP)],
    file: TextsFile = STANDARD_INPUT,
    *,
    output: Path | None,
    **options: Any,
) -> None:
    """Give each line or row its likeliest label with its probability, or its entities."""
    check_printed_or_saved(output)
    is_quick = file.is_file() and file.stat().st_size < QUICK_BYTES
    with_bar = None if output or streams_to_file(file) else False
    with mapping_files() if is_quick else nullcontext():
        stream = api.predict(model, file, output=output, progress=with_bar, **options)
    if wants_json():
        print_json_array(stream.to_json())
    elif stream.texts.table and not output:
        stream.write_table(byte_output())
    echo = on_terminal() and not is_typed(file)
    is_plain = not (echo or options["explain"])
    for batch in stream.batches:
        if isinstance(batch, api.Predictions) and is_plain and batch.best.shape[1] == 1:
            print(_label_lines(batch), end="", flush=True)
        else:
            rows: Any = zip(batch, batch.texts, strict=True)
            print_lines([*_cells(row), *([text] if echo else [])] for row, text in rows)


def _cells(row: "api.Prediction | list[api.Mention]") -> list[Cell]:
    if isinstance(row, list):
        return [cell for mention in row for cell in (mention.type, mention.text)]
    pairs = zip(row.labels, row.probabilities, strict=True)
    cells: list[Cell] = [cell for pair in pairs for cell in pair]
    return [*cells, row.explanation.because] if row.explanation else cells


def _label_lines(batch: "api.Predictions") -> str:
    """The TSV of `_cells`, more quickly, where each text has one label or none."""
    names = {label: printable(label) for label in set(batch.labels)}
    best = zip(batch.labels, batch.confidences, strict=True)
    return "".join([f"{names[label]}\t{p:.4f}\n" if label else "\n" for label, p in best])


@app.command("confusion-matrix", epilog="Example: w2v confusion-matrix model.w2v reviews.csv")
@takes(
    "label_column json",
    *TEXTS,
    all_rows=of_data(bool, "Score training and dev rows too."),
    threshold=of_output(float, "Leave less likely rows unanswered.", min=0, max=1, metavar="P"),
    normalize=of_output(bool, "Shares of each row, not counts."),
    mistakes=of_output(int, "How many confident mistakes to list.", DEFAULT_MISTAKES, min=0),
    output=output_path("Also draw the matrix: .png, .svg or .pdf."),
    errors=of_output(Path, "Write the misjudged rows: .csv, .xlsx or .jsonl."),
)
def confusion_matrix(
    model: Annotated[Path | None, Argument(help=_SCORED_HELP)] = None,
    data: Annotated[list[Path] | None, Argument(help="Labelled data to score.")] = None,
    **options: Any,
) -> None:
    """Show which classes are taken for which. Rows are the truth, columns the prediction."""
    if not data and str(model or "-") == "-" and not is_typed("-"):
        confusion = api.confusion_matrix(pairs="-", **options)
    elif model and data:
        confusion = api.confusion_matrix(model, *data, **options)
    else:
        raise UsageError(
            "Give both MODEL and DATA, or neither and pipe truth<TAB>prediction lines."
        )
    if "-" in (str(options["output"]), str(options["errors"])) or printed_json(confusion):
        return
    pairs = confusion.most_confused if len(confusion.labels) > FEW_CLASSES else []
    if not on_terminal():
        for pair in pairs[:NOTED_PAIRS]:
            note(f"{pair.truth} is taken for {pair.prediction} in {pair.rows:,} of its rows.")
        rows = zip(confusion.labels, confusion.matrix, strict=True)
        print_rows([], ([label, *cells] for label, cells in rows))
        note(confusion.summary)
        return
    if pairs:
        headers = ["truth", "predicted", "rows", "share of the class"]
        print_rows(headers, pairs, "Most confused pairs")
        print()
    _print_shaded(confusion)
    print()
    classes = ((label, *scores) for label, scores in confusion.per_class.items())
    print_rows(["class", "precision", "recall", "F1", "rows"], classes)
    print(f"\n{confusion.summary}")
    if wrong := [mistake._replace(text=_excerpt(mistake.text)) for mistake in confusion.mistakes]:
        print()
        print_rows(["truth", "predicted", "probability", "text"], wrong, "Most confident mistakes")


def _print_shaded(confusion: "api.ConfusionMatrix") -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console()
    names = [Text(printable(label)) for label in confusion.labels]
    if NARROWEST_CELL * (len(names) + 2) > console.width:
        note(f"{len(names)} classes do not fit this terminal: draw them with -o FILE.png, or pipe.")
        return
    table = Table(box=None)
    table.add_column("truth \\ predicted", style="bold", overflow="fold")
    for name in names:
        table.add_column(name, justify="right", overflow="fold", min_width=NARROWEST_CELL - 2)
    rows = zip(names, confusion.matrix, confusion.row_shares, strict=True)
    for name, cells, shares in rows:
        texts = (f"{cell:.1%}" if confusion.normalize else str(cell) for cell in cells)
        table.add_row(name, *map(Text, texts, map(_shade, shares)))
    console.print(table)


def _shade(share: float) -> str:
    """From near white to dark blue as the share of the row grows."""
    red, green, blue = (round(a + share * (b - a)) for a, b in ((247, 8), (251, 48), (255, 107)))
    return f"{'white' if share > 0.5 else 'black'} on rgb({red},{green},{blue})"


def _excerpt(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= LONGEST_TEXT else line[:LONGEST_TEXT] + "…"
