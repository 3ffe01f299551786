"""The answers to queries that arrive on standard input, one a line."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import typer

from w2vcli.cli.console import say
from w2vcli.cli.output import Cell, counted_if_saved, print_json, print_lines
from w2vcli.queries.results import Unanswered


def print_answers(
    answers: Iterable[Any], rows_of: Callable[[Any], Iterable[Sequence[Cell]]], as_json: bool
) -> None:
    """Each as it comes. An `Unanswered` is reported, and makes the exit code 1."""
    documents, failed = [], False
    for [answer] in counted_if_saved(([one] for one in answers), "-", "Answering", "queries"):
        if isinstance(answer, Unanswered):
            failed = True
            say(f"error: standard input, line {answer.number}: {answer.error}")
        elif as_json:
            documents.append(answer.to_json())
        else:
            print_lines(rows_of(answer))
    if as_json:
        print_json(documents)
    if failed:
        raise typer.Exit(1)
