"""`evaluate-analogy` and `evaluate-similarity`."""

from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import typer
from typer import Argument, Option

from w2vcli.cli.options import DEFAULT_VECTORS, Encoding, Json, Limit, Quiet, VectorsFile
from w2vcli.cli.output import print_json, print_rows
from w2vcli.cli.query import AnalogyMethod
from w2vcli.errors import W2vError
from w2vcli.evaluate.analogy import DEFAULT_RESTRICT, AnalogyResult, evaluate_analogies
from w2vcli.evaluate.contextual import MEASURES, contextual_scores
from w2vcli.evaluate.pairs import Pair, read_pairs
from w2vcli.evaluate.questions import read_questions
from w2vcli.evaluate.similarity import evaluate_pairs
from w2vcli.formats.loading import load_vectors
from w2vcli.io.opening import name_of
from w2vcli.report import note
from w2vcli.vectors.query import DEFAULT_METHOD
from w2vcli.vectors.vectors import Vectors

app = typer.Typer()

_PAIR_RULES = "Spearman's correlation of ratings and cosines; pairs with an unknown word skipped."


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
    questions = [question for file in files for question in read_questions(file, encoding)]
    loaded = load_vectors(vectors, limit)
    result = evaluate_analogies(loaded, questions, method, restrict)
    candidates = min(restrict, len(loaded.vocabulary))
    if not result.answered.any():
        raise W2vError(
            f"None of the {len(questions):,} questions has all its words among the first "
            f"{candidates:,} of {vectors}. Check the language, or raise --restrict or --limit."
        )
    rules = (
        f"3Cos{method.title()} among the first {candidates:,} words, case folded, the question's "
        "words excluded. Accuracy skips questions with an unknown word; 'of all' counts them wrong."
    )
    if as_json:
        settings = {"method": method, "candidates": candidates, "rules": rules}
        print_json(_analogy_document(result) | settings)
    else:
        _print_analogies(result)
        note(rules)


def _analogy_document(result: AnalogyResult) -> dict[str, Any]:
    kinds = result.kinds()
    return result.tally().to_json() | {
        **{kind: tally.accuracy for kind, tally in kinds.items()},
        "kinds": {kind: tally.to_json() for kind, tally in kinds.items()},
        "sections": [{"name": name} | tally.to_json() for name, tally in result.sections().items()],
        "composed": result.composed_tally().to_json() if result.composed.any() else None,
    }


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
    benchmarks = [(name_of(file), read_pairs(file, encoding)) for file in files]
    loaded = load_vectors(vectors, limit)
    scores = [_pair_scores(name, loaded, pairs) for name, pairs in benchmarks]
    _report_unscored(scores)
    overall = scores[0] if len(scores) == 1 else _mean_of_files(scores)
    if as_json:
        print_json(overall | {"files": scores, "rules": _PAIR_RULES})
    else:
        _print_pairs(scores if len(scores) == 1 else [*scores, overall])
        note(_PAIR_RULES)


def _pair_scores(name: str, vectors: Vectors, pairs: list[Pair]) -> dict[str, Any]:
    result = evaluate_pairs(vectors, pairs)
    composed = {"pairs": int(result.composed.sum()), "spearman": result.spearman_with_composed}
    return {
        "file": name,
        "spearman": result.spearman,
        "answered": int(result.answered.sum()),
        "total": len(result.pairs),
        "composed": composed if result.composed.any() else None,
    } | contextual_scores(vectors, result)


def _report_unscored(scores: list[dict[str, Any]]) -> None:
    problems = [
        f"{score['file']} has no score: the vectors know both words of {score['answered']:,} of "
        f"its {score['total']:,} pairs, and ranking needs two that differ. Check the language."
        for score in scores
        if score["spearman"] is None
    ]
    if len(problems) == len(scores):
        raise W2vError(problems[0])
    for problem in problems:
        note(problem)


def _mean_of_files(scores: list[dict[str, Any]]) -> dict[str, Any]:
    """Files rate on scales of their own, so their pairs cannot be pooled."""
    return {
        "file": "mean",
        "spearman": fmean(score["spearman"] for score in scores if score["spearman"] is not None),
        "answered": sum(score["answered"] for score in scores),
        "total": sum(score["total"] for score in scores),
    }


def _print_pairs(scores: list[dict[str, Any]]) -> None:
    columns = {"file": "File", "spearman": "Spearman", "answered": "Answered", "total": "Pairs"}
    columns |= MEASURES if any(MEASURES.keys() <= score.keys() for score in scores) else {}
    print_rows(list(columns.values()), [[score.get(key) for key in columns] for score in scores])
    for score in scores:
        if (composed := score.get("composed")) and composed["spearman"] is not None:
            note(
                f"Not counted above: with {composed['pairs']:,} more pairs composed from "
                f"subwords, {score['file']} scores {composed['spearman']:.4f}."
            )
