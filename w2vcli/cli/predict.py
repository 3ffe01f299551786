"""`predict` and `embed`: a row of output for each line of input."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from w2vcli.cli.options import (
    DEFAULT_VECTORS,
    STANDARD_INPUT,
    Encoding,
    Json,
    Quiet,
    VectorsFile,
    output_file,
)
from w2vcli.cli.output import on_terminal, print_json_array, print_lines
from w2vcli.errors import UsageError
from w2vcli.io.opening import check_one_stream, is_typed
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


@app.command(epilog="Example: w2v embed sentences.txt -o sentences.npy")
def embed(
    file: Lines = STANDARD_INPUT,
    vectors: VectorsFile = DEFAULT_VECTORS,
    normalize: Annotated[
        bool, Option("--normalize", help="Scale each vector to length 1.")
    ] = False,
    encoding: Encoding = None,
    output: Annotated[Path | None, output_file("Save as .npy or .tsv instead of printing.")] = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Give each line of text a vector: the mean of its words' vectors."""
    from w2vcli.classify.text.streaming import as_tsv, embed_lines, save_rows
    from w2vcli.formats.loading import load_vectors
    from w2vcli.io.atomic import check_output

    if output and as_json:
        raise UsageError("--json prints the vectors and -o saves them. Give one of the two.")
    if output:
        check_output(output, [file, vectors])
    check_one_stream(file, vectors)
    loaded = load_vectors(vectors)
    batches = embed_lines(loaded, file, normalize, encoding)
    if output:
        save_rows(batches, loaded.dim, output)
    elif as_json:
        print_json_array(row for rows in batches for row in rows.tolist())
    else:
        for rows in batches:
            print(as_tsv(rows), end="", flush=True)
