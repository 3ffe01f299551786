"""What commands show. Results go to standard output: a table on a terminal, TSV in a pipe, or JSON.

Notes, warnings, errors and progress bars go to standard error.
"""

import io
import json
import logging
import os
import re
import stat
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any

import typer

from w2vcli import api
from w2vcli.errors import UsageError, W2vWarning
from w2vcli.io.opening import Source, is_standard_stream, is_typed
from w2vcli.report import answering, logger, printable, progress_bars

Cell = str | int | float | None
Rows = Iterable[Sequence[Cell]]

_WRITTEN_FILES = ("output", "plot", "errors")  # the options that name one
_BREAKS = {ord(mark): printable(mark) for mark in "\t\n\r"}  # these would break a row of TSV
_SETTING = re.compile(r"`(\w+)(?:='?([^`']*)'?)?`")


@dataclass
class _Running:
    """What the options of the running command mean for all that it shows."""

    flags: dict[str, str] = field(default_factory=dict)  # by the name of each one's setting
    as_json: bool = False
    is_piped: bool = False  # `-o -` has taken standard output
    is_watched: bool = False  # progress bars are shown


_running = _Running()


def say(message: str) -> None:
    print(printable(_SETTING.sub(_as_flag, message)), file=sys.stderr, flush=True)


def _as_flag(setting: re.Match[str]) -> str:
    """`min_count` is --min-count, `loss='softmax'` is --loss softmax, `force=True` is --force."""
    name, value = setting.groups()
    if not (flag := _running.flags.get(name)):
        return setting[0]
    if value == "False":
        return f"--no-{flag[2:]}"
    return flag if value in (None, "True") else f"{flag} {value}"


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def reporting(
    parameters: Iterable[Any], quiet: bool, as_json: bool, given: Mapping[str, Any]
) -> Iterator[None]:
    """Around each command, which has these Typer parameters and was given these values."""
    global _running
    is_piped = any(is_standard_stream(given.get(name) or "") for name in _WRITTEN_FILES)
    flags = {p.name: min(p.opts, key=len) for p in parameters if p.param_type_name == "option"}
    if is_piped and as_json:
        raise UsageError("-o - needs standard output to itself. Leave out --json.")
    is_watched = sys.stderr.isatty() and not quiet
    # The kernels say when they compile, which only explains a wait.
    loggers = {logger: not quiet, logging.getLogger("w2v_kernels"): is_watched}
    for source, is_heard in loggers.items():
        source.handlers, source.propagate = [_NoteHandler()], False
        source.setLevel(logging.INFO if is_heard else logging.ERROR)
    _running = _Running(flags, as_json, is_piped, is_watched)
    with warnings.catch_warnings(action="always", category=W2vWarning), progress_bars(is_watched):
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        try:
            yield
        finally:
            _running = _Running(flags)  # an error's message still needs them
            for source in loggers:
                source.handlers, source.propagate = [], True


def wants_json() -> bool:
    return _running.as_json


def on_terminal() -> bool:
    return sys.stdout.isatty()


def check_printed_or_saved(output: Source | None) -> None:
    if output and wants_json():
        raise UsageError("--json prints the result and -o saves it. Give one of the two.")


def streams_to_file(source: Source) -> bool:
    """Whether answers leave room for a bar. Any others may reach the screen, and mix with it."""
    return _running.is_watched and stat.S_ISREG(os.fstat(1).st_mode) and not is_typed(source)


def show(result: Any, headers: Sequence[str], rows: Rows, title: str = "") -> None:
    """A result as JSON if that was asked for, or else as these rows."""
    if not printed_json(result):
        print_rows(headers, rows, title)


def printed_json(result: Any) -> bool:
    """With --json, print a result or its `to_json()`. Otherwise the caller shows it."""
    if wants_json():
        document = result.to_json() if hasattr(result, "to_json") else result
        print(json.dumps(document, ensure_ascii=on_terminal(), allow_nan=False, indent=2))
    return wants_json()


def print_json_array(items: Iterable[Any]) -> None:
    """One document, written item by item so that it is never held whole."""
    encode = json.JSONEncoder(ensure_ascii=on_terminal(), allow_nan=False).encode
    lead = "[\n"
    for item in items:
        sys.stdout.write(lead + encode(item))
        lead = ",\n"
    print("[]" if lead == "[\n" else "\n]")


def print_rows(headers: Sequence[str], rows: Rows, title: str = "") -> None:
    if _running.is_piped:
        return
    if on_terminal():
        _print_table(headers, list(rows), title)
    else:
        print_lines(rows)


def print_figures(figures: Mapping[str, Cell]) -> None:
    """A row for each name; truth values as JSON spells them."""
    cells = (json.dumps(cell) if isinstance(cell, bool) else cell for cell in figures.values())
    print_rows(["figure", "value"], zip(figures, cells, strict=True))


def print_lines(rows: Rows) -> None:
    """TSV even on a terminal, flushed: for answers that stream."""
    sys.stdout.write("".join(map(_line, rows)))
    sys.stdout.flush()


def _line(row: Sequence[Cell]) -> str:
    if not "".join(cells := _texts(row)).isprintable():
        cells = [*map(printable, cells)] if on_terminal() else [c.translate(_BREAKS) for c in cells]
    return "\t".join(cells) + "\n"


def byte_output() -> IO[bytes]:
    """For a table that is written as a file is. A terminal gets control characters spelt out."""
    return _Terminal() if on_terminal() else sys.stdout.buffer


class _Terminal(io.BytesIO):
    def write(self, data: Any) -> int:
        pieces = re.split("(\t|\r?\n)", data.decode().removeprefix("\ufeff"))
        pieces[::2] = map(printable, pieces[::2])
        return sys.stdout.write("".join(pieces))


def _texts(row: Sequence[Cell]) -> list[str]:
    return [f"{c:.4f}" if isinstance(c, float) else "" if c is None else str(c) for c in row]


def _print_table(headers: Sequence[str], rows: list[Sequence[Cell]], title: str) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text  # users' words must never be read as markup or emoji codes

    lines = [list(map(printable, _texts(row))) for row in (headers, *rows)]
    console = Console()
    for indent in 1, 0:  # the columns move closer before the table outgrows the screen
        gaps = (2 + indent) * len(headers) - 1
        widths = _widths(list(zip(*lines, strict=True)), console.width - gaps)
        if sum(widths) + gaps <= console.width:
            break
    padding = 0, 1, 0, indent
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, width=sum(widths) + gaps, padding=padding)
    for column, (header, width) in enumerate(zip(lines[0], widths, strict=True)):
        side: Any = "left" if any(isinstance(row[column], str) for row in rows) else "right"
        table.add_column(Text(header), justify=side, overflow="fold", width=width)
    for line in lines[1:]:
        table.add_row(*map(Text, line))
    if title:
        console.print(Text(printable(title), style="bold"), soft_wrap=True)
    console.print(table, crop=False)


def _widths(columns: Sequence[Sequence[str]], room: int) -> list[int]:
    """Columns shrink, but not below their longest word, even if the table is then too wide."""
    from rich.cells import cell_len

    longest = max(room, 40)  # only a word that is longer than a line is broken
    widths = [min(longest, max(map(cell_len, cells))) for cells in columns]
    least = [min(longest, max(map(cell_len, " ".join(cells).split(" ")))) for cells in columns]
    for _ in range(sum(widths) - max(room, sum(least))):
        widths[max(range(len(widths)), key=lambda at: widths[at] - least[at])] -= 1
    return widths


def print_answers(answers: Iterable[Any], rows_of: Callable[[Any], Rows]) -> None:
    """The answers to piped queries, as they come. One that failed makes the exit code 1."""
    documents, failed = [], False
    for answer in answering(answers, streams_to_file("-")):
        if isinstance(answer, api.Unanswered):
            failed = True
            say(f"error: standard input, line {answer.number}: {answer.error}")
        elif wants_json():
            documents.append(answer.to_json())
        else:
            print_lines(rows_of(answer))
    printed_json(documents)
    if failed:
        raise typer.Exit(1)
