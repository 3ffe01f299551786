"""`search` and `topics`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument

from w2vcli import api
from w2vcli.cli.options import (
    TEXTS,
    of_output,
    option,
    optional_vectors,
    output_path,
    takes,
    top_count,
)
from w2vcli.cli.output import on_terminal, print_answers, print_rows, printed_json, show
from w2vcli.errors import UsageError
from w2vcli.vectors.query import DEFAULT_COUNT

app = typer.Typer()

File = Annotated[Path, Argument(metavar="FILE", help="A text on each line, a table or a folder.")]


@app.command(epilog='Example: w2v search tickets.csv "my card has not come"')
@takes(
    "limit json",
    *TEXTS,
    **optional_vectors("Vectors add meaning to spelling."),
    duplicates=option(bool, "List the near-copies within FILE."),
    n=top_count("Rows to show.", DEFAULT_COUNT),
    output=output_path("Save the rows found, whole, or FILE without its copies."),
)
def search(
    file: File,
    query: Annotated[
        list[str] | None,
        Argument(metavar="[QUERY]", help="Without it, each line of standard input is a query."),
    ] = None,
    *,
    vectors: Path | None,
    no_vectors: bool,
    duplicates: bool,
    n: int,
    limit: int | None,
    **options: Any,
) -> None:
    """Find the rows of a file that best match a query, in spelling and meaning."""
    chosen, is_shown = None if no_vectors else vectors or "auto", not options["output"]
    if duplicates and query:
        raise UsageError("--duplicates compares the rows with each other, and takes no query.")
    if duplicates:
        groups = api.duplicates(file, **options)
        if not printed_json([group._asdict() for group in groups]) and is_shown:
            rows = ((group.rows[0], *row) for group in groups for row in zip(*group, strict=True))
            print_rows(["First", "Row", "Text"], rows)
    elif query and query != ["-"]:
        hits = api.search(chosen, file, " ".join(query), n, limit=limit, **options)
        if not printed_json(hits) and is_shown:
            print_rows(["Row", "Score", "Text"], hits)
    else:
        answers = api.search_many(chosen, file, "-", n, limit=limit, **options)
        print_answers(answers, lambda hits: [(hits.query, *hit) for hit in hits if is_shown])


@app.command(epilog="Example: w2v topics tickets.csv -o with-topics.csv")
@takes(
    "seed json",
    *TEXTS,
    k=option(int, "How many topics.", None, "-k", min=1, show_default="by FILE's size"),
    by=option(str, "Describe this column's classes, not clusters.", metavar="COLUMN"),
    **optional_vectors("Vectors of the words.", "learned from FILE"),
    output=output_path("Save FILE with each row's topic."),
    plot=of_output(Path, "Draw the topics."),
)
def topics(file: File, vectors: Path | None, no_vectors: bool, **options: Any) -> None:
    """Show what a file's texts are about: each topic's size, telling words and a typical row."""
    found = api.topics(file, vectors=None if no_vectors else vectors, **options)
    cut = 200 if on_terminal() else None
    rows = ((t.topic, t.size, ", ".join(t.words), t.example[:cut]) for t in found.topics)
    show(found, ["Topic", "Rows", "Words", "Typical row"], rows)
