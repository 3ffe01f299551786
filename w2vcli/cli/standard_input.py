"""Queries that arrive on standard input, one a line."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import typer

from w2vcli.cli.console import say
from w2vcli.cli.output import Cell, print_json, print_lines
from w2vcli.errors import W2vError
from w2vcli.io.lines import arriving_lines
from w2vcli.queries.results import Unanswered

Asked = TypeVar("Asked")


class Answer(NamedTuple):
    query: str
    rows: Sequence[Sequence[Cell]]
    document: dict[str, Any]


def answer_lines(
    read: Callable[[str], Asked | None],
    answer: Callable[[list[Asked]], Iterable[Answer]],
    example: str,
    encoding: str | None,
    as_json: bool,
) -> None:
    """Lines that arrive together are answered together. One that `read` refuses is reported."""
    documents, number, failed = [], 0, False
    for lines in arriving_lines("-", encoding, f"one query a line, such as `{example}`"):
        batch = []
        for line in lines:
            number += 1
            try:
                if (text := line.strip(" \t")) and (asked := read(text)):
                    batch.append(asked)
            except W2vError as error:
                failed = True
                say(f"error: standard input, line {number}: {error}")
        for query, rows, document in answer(batch):
            if as_json:
                documents.append(document)
            else:
                print_lines((query, *row) for row in rows)
    if as_json:
        print_json(documents)
    if failed:
        raise typer.Exit(1)


def print_answers(answers: Iterable[Answer | Unanswered], as_json: bool) -> None:
    """Each as it comes, with its query first. A failure is reported, and makes the exit code 1."""
    documents, failed = [], False
    for answer in answers:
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
