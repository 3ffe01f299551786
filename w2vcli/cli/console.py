"""Standard error: notes, errors and progress bars."""

import logging
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from w2vcli import report

# Control characters, and those that reverse the direction of what follows them.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def show_notes_and_progress() -> None:
    report.logger.handlers = [_NoteHandler()]
    report.logger.propagate = False
    report.logger.setLevel(logging.INFO)
    if sys.stderr.isatty():
        report.display.set(_progress_bar)


def silence(quiet: bool) -> bool:
    if quiet:
        report.logger.setLevel(logging.ERROR)
    return quiet


@contextmanager
def _progress_bar(title: str, total: float | None, unit: str) -> Iterator[report.Advance]:
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        Progress,
        TaskProgressColumn,
        TextColumn,
        TimeRemainingColumn,
    )

    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=None),
        TaskProgressColumn(),
        TextColumn("{task.fields[status]}", markup=False),
        TimeRemainingColumn(compact=True),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=not report.logger.isEnabledFor(logging.INFO),
    )
    task = bar.add_task(printable(title), total=total, status="")
    start = time.perf_counter()

    def advance(amount: float, status: str = "") -> None:
        rate = (bar.tasks[0].completed + amount) / (time.perf_counter() - start)
        bar.update(task, advance=amount, status=f"{_abbreviate(rate)} {unit}/s  {status}")

    with bar:
        yield advance


def _abbreviate(number: float) -> str:
    if number >= 1e6:
        return f"{number / 1e6:.1f}M"
    return f"{number / 1e3:.0f}k" if number >= 1e4 else f"{number:.0f}"
