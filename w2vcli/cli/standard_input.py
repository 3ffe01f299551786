"""Queries that arrive on standard input, one a line."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import typer

from w2vcli.cli.console import say
from w2vcli.cli.output import Cell, counted_if_saved, print_json, print_lines
from w2vcli.errors import W2vError
from w2vcli.io.lines import arriving_lines
from w2vcli.queries.results import Unanswered


class Answer(NamedTuple):
    query: str
    rows: Sequence[Sequence[Cell]]
    document: dict[str, Any]


def answer_lines(
    ask: Callable[[str], Answer], example: str, encoding: str | None
) -> Iterator[Answer | Unanswered]:
    """For queries that gain nothing from being answered together."""
    batches = arriving_lines("-", encoding, f"one query a line, such as `{example}`")
    for number, line in enumerate(chain.from_iterable(batches), 1):
        try:
            if text := line.strip(" \t"):
                yield ask(text)
        except W2vError as error:
            yield Unanswered(number, error)


def print_answers(answers: Iterable[Answer | Unanswered], as_json: bool) -> None:
    """Each as it comes, with its query first. A failure is reported, and makes the exit code 1."""
    documents, failed = [], False
    for [answer] in counted_if_saved(([one] for one in answers), "-", "Answering", "queries"):
        if isinstance(answer, Unanswered):
            failed = True
            say(f"error: standard input, line {answer.number}: {answer.error}")
        elif as_json:
            documents.append(answer.document)
        else:
            print_lines((answer.query, *row) for row in answer.rows)
    if as_json:
        print_json(documents)
    if failed:
        raise typer.Exit(1)
