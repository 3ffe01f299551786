"""`compare`: several sets of vectors on the same tasks."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument

from w2vcli import api
from w2vcli.classify.settings import ClassifierSettings
from w2vcli.cli.options import (
    Binary,
    Encoding,
    InputFormat,
    Json,
    LabelColumn,
    Limit,
    Na,
    Quiet,
    Seed,
    TextColumns,
    panel,
)
from w2vcli.cli.output import on_terminal, print_json, print_rows
from w2vcli.report import note

if TYPE_CHECKING:
    from w2vcli.evaluate.bootstrap import Estimate
    from w2vcli.evaluate.compare import Comparison

app = typer.Typer()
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
    binary: Binary = ClassifierSettings.binary,
    text_column: TextColumns = None,
    label_column: LabelColumn = None,
    na: Na = "auto",
    format: InputFormat = "auto",
    encoding: Encoding = None,
    limit: Limit = None,
    seed: Seed = ClassifierSettings.seed,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Score several sets of vectors on the same tasks, with all else held fixed."""
    result = api.compare(
        *files,
        analogy=analogy or (),
        similarity=similarity or (),
        sentiment=sentiment or (),
        ner=ner or (),
        binary=binary,
        text_column=text_column,
        label_column=label_column,
        na=na,
        format=format,
        encoding=encoding,
        limit=limit,
        seed=seed,
    )
    if as_json:
        print_json(result.to_json())
    else:
        _print_table(result)


def _print_table(result: "Comparison") -> None:
    files, tasks = result.names, result.tasks
    rows = [(file, [task.scores[at] for task in tasks.values()]) for at, file in enumerate(files)]
    if on_terminal():
        headers = ["vectors", *tasks]
        print_rows(headers, ([file, *map(_cell, scores)] for file, scores in rows))
        note(f"▲ ▼: better or worse than {files[0]} with 95% confidence.")
    else:  # all the scores first, so that column n + 1 is task n; then the ends of each interval
        ends = ([end for score in scores for end in score.interval] for _, scores in rows)
        print_rows([], ([file, *(s.score for s in scores), *next(ends)] for file, scores in rows))
    for name, task in tasks.items():
        note(f"{name}: {task.metric} on {task.shared:,} of {task.total:,} items.")
    note(result.rules)


def _cell(score: "Estimate") -> str:
    mark = " " if not score.differs else "▲" if score.difference > 0 else "▼"
    return f"{score.score:.3f}{mark} ({score.interval[0]:.3f}–{score.interval[1]:.3f})"
