"""`evaluate-analogy` and `evaluate-similarity`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from w2vcli import api
from w2vcli.cli.options import (
    DEFAULT_VECTORS,
    AnalogyMethod,
    Encoding,
    Json,
    Limit,
    Quiet,
    VectorsFile,
)
from w2vcli.cli.output import print_json, print_rows
from w2vcli.evaluate.analogy import DEFAULT_RESTRICT, AnalogyResult
from w2vcli.evaluate.contextual import MEASURES
from w2vcli.evaluate.similarity import SimilarityResult
from w2vcli.report import note
from w2vcli.vectors.query import DEFAULT_METHOD

app = typer.Typer()


@app.command(epilog="Example: w2v evaluate-analogy questions-words.txt --restrict 30000")
def evaluate_analogy(
    files: Annotated[
        list[Path], Argument(metavar="QUESTIONS...", help="Lines such as `man king woman queen`.")
    ],
    vectors: VectorsFile = DEFAULT_VECTORS,
    limit: Limit = None,
    method: AnalogyMethod = DEFAULT_METHOD,
    restrict: Annotated[
        int, Option(min=1, metavar="N", help="Ask and answer among the N commonest words.")
    ] = DEFAULT_RESTRICT,
    encoding: Encoding = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Score vectors on analogy questions, section by section."""
    result = api.evaluate_analogies(
        vectors, files, method, restrict, limit=limit, encoding=encoding
    )
    if as_json:
        print_json(result.to_json())
    else:
        _print_analogies(result)
        note(result.rules)


def _print_analogies(result: AnalogyResult) -> None:
    kinds = [(kind, tally) for kind, tally in result.kinds().items() if tally.total]
    tallies = [*result.sections().items(), *kinds, ("total", result.tally())]
    print_rows(
        ["Section", "Accuracy", "Correct", "Answered", "Questions", "Of all"],
        [(name, tally.accuracy, *tally, tally.accuracy_all) for name, tally in tallies],
    )
    if (composed := result.composed_tally()).answered:
        note(
            f"Not counted above: with words composed from subwords, {composed.answered:,} more "
            f"questions can be tried, and {composed.correct:,} come out right."
        )


@app.command(epilog="Example: w2v evaluate-similarity wordsim353.tsv SimLex-999.txt")
def evaluate_similarity(
    files: Annotated[
        list[Path], Argument(metavar="PAIRS...", help="Lines such as `tiger cat 7.35`.")
    ],
    vectors: VectorsFile = DEFAULT_VECTORS,
    limit: Limit = None,
    encoding: Encoding = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Score vectors on word pairs that people rated."""
    result = api.evaluate_pairs(vectors, files, limit=limit, encoding=encoding)
    if as_json:
        print_json(result.to_json())
    else:
        _print_pairs(result)
        note(result.rules)


def _print_pairs(result: SimilarityResult) -> None:
    columns = {"file": "File", "spearman": "Spearman", "answered": "Answered", "total": "Pairs"}
    columns |= MEASURES if any(part.in_context for part in result.files) else {}
    rows = (part.figures() for part in [*result.parts, result])
    print_rows(list(columns.values()), [[row.get(key) for key in columns] for row in rows])
    for part in result.files:
        if part.composed.any() and (score := part.spearman_with_composed) is not None:
            note(
                f"Not counted above: with {part.composed.sum():,} more pairs composed from "
                f"subwords, {part.file} scores {score:.4f}."
            )
