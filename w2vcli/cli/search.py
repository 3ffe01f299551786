"""The commands that work on a file of texts: `search`, `topics` and `embed`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Typer

from w2vcli import api
from w2vcli.cli.options import (
    TEXTS,
    TextsFile,
    of_output,
    option,
    optional_vectors,
    output_path,
    takes,
    top_count,
)
from w2vcli.cli.output import (
    check_printed_or_saved,
    on_terminal,
    print_answers,
    print_json_array,
    print_rows,
    printed_json,
    show,
    streams_to_file,
    wants_json,
)
from w2vcli.errors import UsageError
from w2vcli.queries.texts import as_tsv
from w2vcli.report import counted
from w2vcli.vectors.embedding import DEFAULT_POOLING, Pooling
from w2vcli.vectors.query import DEFAULT_COUNT

app = Typer()

_POOLING_HELP = "best: rare words count more, and what all words share is taken out."
_QUERY_HELP = "Without it, each line of standard input is a query."
Query = Annotated[list[str] | None, Argument(metavar="[QUERY]", help=_QUERY_HELP)]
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
    query: Query = None,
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


@app.command(epilog="Example: w2v embed sentences.txt -o sentences.npy")
@takes(
    *TEXTS,
    "vectors json",
    pooling=option(Pooling, _POOLING_HELP, DEFAULT_POOLING),
    normalize=option(bool, "Scale each vector to length 1."),
    output=output_path("Save as .npy or .tsv instead of printing."),
)
def embed(file: TextsFile = Path("-"), *, output: Path | None, **options: Any) -> None:
    """Give each line or row of text a vector, pooled from its words' vectors."""
    check_printed_or_saved(output)
    if output:
        api.embed(texts=file, output=output, **options)
        return
    embedded = api.embed_batches(texts=file, **options)
    batches = counted(embedded, "Embedding", "texts", streams_to_file(file))
    if wants_json():
        print_json_array(row for rows in batches for row in rows.tolist())
    else:
        for rows in batches:
            print(as_tsv(rows), end="", flush=True)
