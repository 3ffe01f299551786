"""The entry point: gathers the commands, and turns each way of ending into its exit code."""

import atexit
import gc
import importlib
import io
import os
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Timer
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from w2vcli.cli.output import say
from w2vcli.errors import UsageError, W2vError

# Under each heading of --help: the modules, each with a Typer `app`, and their commands.
JOBS = {
    "Make vectors": {"train": ["train"], "files": ["info", "export", "download"]},
    "Ask and search": {
        "query": ["analogy", "similar", "similarity"],
        "search": ["search", "topics", "embed"],
    },
    "Classify and tag": {
        "classify": ["sentiment", "classify", "audit", "ner"],
        "predict": ["predict", "confusion-matrix"],
    },
    "Study words": {
        "geometry": ["plot", "align", "axis", "cooccur"],
        "senses": ["train-senses", "senses", "disambiguate"],
    },
    "Score and check": {
        "evaluate": [
            "evaluate-analogy",
            "evaluate-similarity",
            "evaluate-next",
            "compare",
            "gradcheck",
        ],
    },
}
COMMANDS = [name for modules in JOBS.values() for names in modules.values() for name in names]
_NO_MEMORY = "Out of memory. Use fewer words (--max-vocab, --limit) or a smaller --dim."


class _Commands(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _refuse_repeats(ctx, command, rest)
        return name, command, rest

    def invoke(self, ctx: Any) -> None:
        try:
            try:
                super().invoke(ctx)
            finally:
                sys.stdout.flush()  # a closed pipe must fail here, not as Python exits
        except BrokenPipeError:  # as after `| head`. A command prints only once its files are saved
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (W2vError, OSError, MemoryError) as error:
            say(f"error: {_NO_MEMORY if isinstance(error, MemoryError) else error}")
            raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None


def _refuse_repeats(ctx: Any, command: Any, arguments: list[str]) -> None:
    """Of an option that takes one value, the parser would silently keep the last."""
    lenient = command.context_class(command, parent=ctx, resilient_parsing=True)
    _, _, given = command.make_parser(lenient).parse_args(list(arguments))
    for option, times in Counter(given).items():
        if times > 1 and not (option.multiple or option.is_flag):
            flag = max(option.opts, key=len)
            raise UsageError(f"{flag} takes one value, but was given {times} times.")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"w2v {version('w2v')}")
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_print_version, help="Show the version.")


def _root(version: Annotated[bool, _VERSION] = False) -> None:
    """Turn raw text into word vectors, and see how good they are."""


def build_app(command: str | None = None) -> typer.Typer:
    app = typer.Typer(
        cls=_Commands,
        callback=_root,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        epilog="Example: w2v train corpus.txt && w2v analogy king man woman",
    )
    is_known = command in COMMANDS  # then only that one is imported and built, to start sooner
    for job, modules in JOBS.items():
        for module, names in modules.items():
            if command in names or not is_known:
                for own in importlib.import_module(f"w2vcli.cli.{module}").app.registered_commands:
                    own.rich_help_panel = job
                    name = own.name or own.callback.__name__.replace("_", "-")
                    app.registered_commands += [own] if command == name or not is_known else []
    return app


@contextmanager
def ending_on_interrupt() -> Iterator[None]:
    """Ctrl-C and SIGTERM end a command with exit code 130, wherever they land.

    Python prints and drops one that lands in a finaliser or a callback, so that is raised again.
    """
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
        if timers:  # the command may have ended first, or failed for want of the callback
            timers[-1].cancel()
            sys.exit(130)


def _is_interrupt(error: BaseException | None) -> bool:
    """A compiled module that is being imported turns a Ctrl-C into an ImportError."""
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


class _UnfailingFile(io.FileIO):
    """Standard error. A job goes on when nobody reads its notes any more, or their disk is full."""

    def write(self, data: Any) -> int:
        with suppress(OSError):
            super().write(data)
        return len(data)


def _prepare_streams() -> None:
    # After `2>&-`, the next file to be opened would become standard error, and receive the notes.
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode, closefd=False))
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    if not (os.name == "nt" and sys.stderr.isatty()):  # that console needs Python's own stream
        raw = _UnfailingFile(2, "w", closefd=False)
        sys.stderr = io.TextIOWrapper(
            io.BufferedWriter(raw), sys.stderr.encoding, "backslashreplace", line_buffering=True
        )


def main() -> None:
    gc.set_threshold(50_000)  # or Numba's many objects are searched for cycles as they load
    # Once NumPy is imported, idle BLAS threads would spin for 2^28 cycles, a tenth of a second.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    _prepare_streams()
    code = 0
    try:
        with ending_on_interrupt():
            __import__("numpy")  # from deep in other imports, it can take 15 ms more
            build_app(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="w2v")
    except SystemExit as ending:  # leaving this block closes the generators in its traceback
        code = int(ending.code or 0)
    if code and "rich.progress" in sys.modules:  # a bar that Ctrl-C hits as it starts never ends
        sys.modules["rich.console"].Console(stderr=True).show_cursor()
    # Python would go on to take its modules apart, which is a twentieth of a quick command.
    atexit._run_exitfuncs()
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(code)
