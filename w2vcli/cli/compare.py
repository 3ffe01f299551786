"""`compare`: several sets of vectors on the same tasks."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument

from w2vcli.classify.config import SentimentConfig
from w2vcli.cli.options import (
    Binary,
    Encoding,
    Json,
    LabelColumn,
    Limit,
    Quiet,
    Seed,
    TextColumn,
    panel,
)
from w2vcli.cli.output import on_terminal, print_json, print_rows
from w2vcli.errors import UsageError, W2vError
from w2vcli.report import note

if TYPE_CHECKING:
    from w2vcli.evaluate.bootstrap import Estimate
    from w2vcli.evaluate.compare import Column

app = typer.Typer()
_RULES = (
    "Scores are on the items that all files cover, with 95% bootstrap intervals. Sentiment is the "
    "linear classifier on frozen vectors."
)
_task = partial(panel("Tasks (each may be repeated)"), metavar="FILE")


@app.command(epilog="Example: w2v compare a.w2v b.txt --similarity men.txt --sentiment sst/")
def compare(
    files: Annotated[
        list[Path],
        Argument(metavar="VECTORS...", help="Vector files; the rest are held against the first."),
    ],
    analogy: Annotated[list[Path] | None, _task(help="Analogy questions.")] = None,
    similarity: Annotated[list[Path] | None, _task(help="Rated word pairs.")] = None,
    sentiment: Annotated[list[Path] | None, _task(help="Labelled texts.", metavar="DATA")] = None,
    ner: Annotated[
        list[Path] | None, _task(help="A CoNLL file, or a folder with train, dev and test.")
    ] = None,
    binary: Binary = SentimentConfig.binary,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    encoding: Encoding = None,
    limit: Limit = None,
    seed: Seed = SentimentConfig.seed,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Score several sets of vectors on the same tasks, with all else held fixed."""
    from w2vcli.classify.data.examples import ReadOptions
    from w2vcli.evaluate.compare import (
        analogy_task,
        compare_vectors,
        ner_task,
        sentiment_task,
        similarity_task,
    )
    from w2vcli.formats.loading import load_vectors

    if not (analogy or similarity or sentiment or ner):
        raise UsageError("Name a task: --analogy, --similarity, --sentiment or --ner.")
    if (binary or text_column or label_column) and not sentiment:
        raise UsageError("--binary, --text-column and --label-column need --sentiment.")
    if missing := [file for file in files if not file.exists()]:
        raise W2vError(f"Cannot read {missing[0]}: No such file or directory.")
    options = ReadOptions(text_column, label_column, encoding)
    tasks = [
        *(analogy_task(*task, encoding) for task in _named("analogy", analogy)),
        *(similarity_task(*task, encoding) for task in _named("similarity", similarity)),
        *(sentiment_task(*task, options, binary, seed) for task in _named("sentiment", sentiment)),
        *(ner_task(*task, encoding, seed) for task in _named("ner", ner)),
    ]
    loaders = [(str(file), partial(load_vectors, file, limit)) for file in files]
    columns = compare_vectors(loaders, tasks, seed)
    (_print_document if as_json else _print_table)([str(file) for file in files], columns)


def _named(kind: str, paths: list[Path] | None) -> list[tuple[str, Path]]:
    """A task is called by its kind, and by its file too if there are several."""
    paths = paths or []
    return [(kind if len(paths) == 1 else f"{kind} {path}", path) for path in dict.fromkeys(paths)]


def _print_document(files: list[str], columns: list["Column"]) -> None:
    tasks = {
        c.task.name: {"metric": c.task.metric, "shared": c.shared, "total": c.total}
        for c in columns
    }
    rows = [
        {"file": file}
        | {c.task.name: asdict(c.scores[at]) | {"covered": c.covered[at]} for c in columns}
        for at, file in enumerate(files)
    ]
    print_json({"rows": rows, "tasks": tasks, "rules": _RULES})


def _print_table(files: list[str], columns: list["Column"]) -> None:
    rows = [(file, [column.scores[at] for column in columns]) for at, file in enumerate(files)]
    if on_terminal():
        headers = ["vectors", *(column.task.name for column in columns)]
        print_rows(headers, ([file, *map(_cell, scores)] for file, scores in rows))
        note(f"▲ ▼: better or worse than {files[0]} by more than the sample's luck.")
    else:  # all the scores first, so that column n + 1 is task n; then the ends of each interval
        ends = ([end for score in scores for end in score.interval] for _, scores in rows)
        print_rows([], ([file, *(s.score for s in scores), *next(ends)] for file, scores in rows))
    for c in columns:
        note(f"{c.task.name}: {c.task.metric} on {c.shared:,} of {c.total:,} items.")
    note(_RULES)


def _cell(score: "Estimate") -> str:
    mark = " " if not score.differs else "▲" if score.difference > 0 else "▼"
    return f"{score.score:.3f}{mark} ({score.interval[0]:.3f}–{score.interval[1]:.3f})"
