"""Ctrl-C and SIGTERM end a command with exit code 130, wherever they land."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer
from typing import Any


@contextmanager
def ending_on_interrupt() -> Iterator[None]:
    """Python prints and drops a Ctrl-C that lands in a finaliser or a callback. Raise it again."""
    # SIGTERM unwinds like Ctrl-C, so that scratch files go and checkpoints are written.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    timers: list[Timer] = []

    def raise_again(dropped: Any) -> None:
        if issubclass(dropped.exc_type, KeyboardInterrupt):
            # Later, when the finaliser has returned.
            timers.append(Timer(0.05, signal.raise_signal, [signal.SIGTERM]))
            timers[-1].start()
        else:
            sys.__unraisablehook__(dropped)

    sys.unraisablehook = raise_again
    try:
        yield
    except BaseException as error:
        if not _is_interrupt(error):
            raise
        sys.exit(130)
    finally:
        # After a Ctrl-C inside an `exec`, Python ends by the signal, unless another `exec` follows.
        exec("")
        if timers:  # the command may have ended first, or failed for want of the callback
            timers[-1].cancel()
            sys.exit(130)


def _is_interrupt(error: BaseException | None) -> bool:
    """A compiled module that is being imported turns a Ctrl-C into an ImportError."""
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None
