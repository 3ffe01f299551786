"""Standard error: notes, errors and progress bars."""

import logging
import re
import sys

import typer

from w2vcli.report import logger, printable, progress_bars

_SETTING = re.compile(r"`(\w+)(?:='?([^`']*)'?)?`")
_flags: dict[str, str] = {}  # of the running command, by the name of each one's setting


def say(message: str) -> None:
    print(printable(_SETTING.sub(_as_flag, message)), file=sys.stderr, flush=True)


def _as_flag(setting: re.Match[str]) -> str:
    """`min_count` is --min-count, `loss='softmax'` is --loss softmax, `force=True` is --force."""
    name, value = setting.groups()
    if name not in _flags:
        return setting[0]
    if value == "False":
        return f"--no-{_flags[name][2:]}"
    return _flags[name] if value in (None, "True") else f"{_flags[name]} {value}"


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def start_reporting(context: typer.Context, quiet: bool) -> bool:
    """The callback of --quiet, which every command has."""
    _flags.clear()
    for option in context.command.params:
        if option.name and option.param_type_name == "option":
            _flags[option.name] = min(option.opts, key=len)
    is_watched = sys.stderr.isatty() and not quiet
    # The kernels say when they compile, which only explains a wait.
    for source, is_heard in (logger, not quiet), (logging.getLogger("w2v_kernels"), is_watched):
        source.handlers, source.propagate = [_NoteHandler()], False
        source.setLevel(logging.INFO if is_heard else logging.ERROR)
    context.with_resource(progress_bars(is_watched))
    return quiet
