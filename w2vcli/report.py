"""How work reports on itself without printing: notes are logged, progress goes to a display."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Protocol

logger = logging.getLogger("w2vcli")


class Advance(Protocol):
    def __call__(self, amount: float, status: str = "") -> None: ...


Display = Callable[[str, float | None, str], AbstractContextManager[Advance]]


@contextmanager
def _no_display(title: str, total: float | None, unit: str) -> Iterator[Advance]:
    yield lambda amount, status="": None


display: ContextVar[Display] = ContextVar("display", default=_no_display)


def note(message: str) -> None:
    """Tell the user something that is neither a result nor an error."""
    logger.info(message)


def progress(title: str, total: float | None, unit: str) -> AbstractContextManager[Advance]:
    """Report on a long step: `with progress("Training", n, "words") as advance: advance(k)`."""
    return display.get()(title, total, unit)
