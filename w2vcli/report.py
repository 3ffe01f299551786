"""How work reports on itself: logged notes, warnings, and progress bars on request."""

import logging
import re
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Protocol, TypeVar

from w2vcli.errors import W2vWarning

Answer = TypeVar("Answer")
Batch = TypeVar("Batch", bound=Sized)

logger = logging.getLogger("w2vcli")
_bars_wanted = ContextVar("bars_wanted", default=False)
_is_quiet = ContextVar("is_quiet", default=False)
# Control characters, and those that reverse the direction of what follows them.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


class Advance(Protocol):
    def __call__(self, amount: float, status: str = "") -> None: ...


def note(message: str) -> None:
    """Tell the user something that is neither a result nor an error."""
    if not _is_quiet.get():
        logger.info(message)


def warn(message: str) -> None:
    """Tell the user of what removes data or undermines a score. `--quiet` does not stop it."""
    warnings.warn(message, W2vWarning, stacklevel=2)


def listing(items: Sequence[object], most: int = 6) -> str:
    """The first few items, each cut short, for a message."""
    shown = ", ".join(text[:50] + "…" * (len(text) > 50) for text in map(str, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


@contextmanager
def holding(flag: ContextVar[bool], value: bool) -> Iterator[None]:
    token = flag.set(value)
    try:
        yield
    finally:
        flag.reset(token)


def progress_bars(wanted: bool) -> AbstractContextManager[None]:
    """Within the block, long steps show bars on standard error if this or an outer one wants."""
    return holding(_bars_wanted, wanted or _bars_wanted.get())


def quietly() -> AbstractContextManager[None]:
    """For a job inside another: the block gives warnings, but no notes and no bars."""
    return holding(_is_quiet, True)


@contextmanager
def progress(
    title: str, total: float | None, unit: str, wanted: bool | None = None
) -> Iterator[Advance]:
    """Report on a long step: `with progress("Training", n, "words") as advance: advance(k)`.

    A stream does its work after its call has returned, and so says itself if a bar is `wanted`.
    """
    if _is_quiet.get() or not (_bars_wanted.get() if wanted is None else wanted):
        yield lambda amount, status="": None
        return
    from rich import progress as bars
    from rich.console import Console

    bar = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(bar_width=None),
        bars.TaskProgressColumn(),
        bars.TextColumn("{task.fields[status]}", markup=False),
        bars.TimeRemainingColumn(compact=True),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    )
    task = bar.add_task(printable(title), total=total, status="")
    start = time.perf_counter()

    def advance(amount: float, status: str = "") -> None:
        rate = (bar.tasks[0].completed + amount) / (time.perf_counter() - start)
        bar.update(task, advance=amount, status=f"{_abbreviate(rate)} {unit}/s  {status}")

    with bar:
        yield advance


def busy(title: str) -> AbstractContextManager[Advance]:
    """A pulsing bar, for a step that has nothing to count and no bar inside it."""
    return progress(title, None, "")


def counted(
    batches: Iterable[Batch], title: str, unit: str, wanted: bool | None = None
) -> Iterator[Batch]:
    """The same batches, with a bar that counts their items as they are dealt with."""
    with progress(title, None, unit, wanted) as advance:
        for batch in batches:
            yield batch
            advance(len(batch))


def answering(answers: Iterable[Answer], wanted: bool | None) -> Iterator[Answer]:
    """The same answers, with a bar that counts them."""
    return (one for [one] in counted(([one] for one in answers), "Answering", "queries", wanted))


def _abbreviate(number: float) -> str:
    if number >= 1e6:
        return f"{number / 1e6:.1f}M"
    return f"{number / 1e3:.0f}k" if number >= 1e4 else f"{number:.0f}"
