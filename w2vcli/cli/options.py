"""How commands declare their options, and the options that several of them have."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Argument, Context, Option

from w2vcli.cli.output import reporting
from w2vcli.io.options import FileFormat, NaMeaning
from w2vcli.settings import DEFAULT_VECTORS
from w2vcli.vectors.query import DEFAULT_METHOD, Method, Ranking

Command = Callable[..., None]
Declaration = Callable[[str], inspect.Parameter]  # an option that still lacks its name

STANDARD_INPUT = Path("-")
TEXTS = ("text_column", "format", "encoding")
LABELLED = (*TEXTS, "label_column", "na")
EVENTS = ("item_column", "group_column", "order_column", "format", "encoding")

_CORPUS_HELP = "Files, folders, archives or -: text, tables or web pages."
_TEXTS_HELP = "A text on each line, or a table."
_VECTORS_HELP = "Vectors: .w2v, word2vec, GloVe, fastText, or a model2vec folder or hf:OWNER/NAME."
_FORMAT_HELP = f"What the files are, one of {', '.join(get_args(FileFormat))}. text is all prose."
_METAVARS = {int: "N", float: "X", Path: "FILE", str: "NAME", list[Path]: "FILE", list[str]: "NAME"}

CorpusPaths = Annotated[list[Path], Argument(help=_CORPUS_HELP)]
TextsFile = Annotated[
    Path, Argument(metavar="[FILE]", help=_TEXTS_HELP, show_default="standard input")
]


def option(kind: Any, help: str, default: Any = None, *flags: str, **details: Any) -> Declaration:
    """An option for `takes`. With the default `...` it is required. `details` are Typer's."""
    details.setdefault("metavar", _METAVARS.get(kind))

    def declare(name: str) -> inspect.Parameter:
        is_switch = kind is bool and default is None and not flags  # it needs no --no-NAME
        spelt = [f"--{name.replace('_', '-')}"] if is_switch else flags
        return inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if default is ... else False if is_switch else default,
            annotation=Annotated[kind | None, Option(*spelt, help=help, **details)],
        )

    return declare


def under(title: str) -> Callable[..., Declaration]:
    """`option`, for those that --help groups under this title."""
    return partial(option, rich_help_panel=title)


of_output, of_data, of_model = under("Output"), under("Data"), under("Model")


def output_path(help: str, default: Any = None, **details: Any) -> Declaration:
    return of_output(Path, help, default, "--output", "-o", **details)


def top_count(help: str, default: int | None = None, least: int = 1) -> Declaration:
    return of_output(int, help, default, "-n", "--top", min=least)


def text_encoding(what: str) -> Declaration:
    return of_data(str, f"The encoding of {what}.", show_default="detected")


def optional_vectors(help: str, default: str = f"{DEFAULT_VECTORS} if it exists") -> dict[str, Any]:
    return {
        "vectors": option(Path, help, envvar="W2V_VECTORS", show_default=default),
        "no_vectors": option(bool, "Use no pretrained vectors."),
    }


def _column(what: str, kind: Any = str) -> Declaration:
    help = f"The column of {what}: its name, or its number from 1."
    return of_data(kind, help, show_default="detected")


_SHARED = {
    "vectors": option(Path, _VECTORS_HELP, Path(DEFAULT_VECTORS), envvar="W2V_VECTORS"),
    "limit": option(int, "Read only the first N words of the vectors.", min=1),
    "method": option(Method, "3CosAdd or 3CosMul.", DEFAULT_METHOD),
    "ranking": option(Ranking, "For items, next also weighs how popular each one is.", "cosine"),
    "seed": option(int, "Seed of every random choice.", 1, min=0),
    "threads": option(int, "Cores to use.", min=1, show_default="all"),
    "format": of_data(FileFormat, _FORMAT_HELP, "auto", metavar="NAME"),
    "encoding": text_encoding("the text"),
    "text_column": _column("texts (repeat it to join several)", list[str]),
    "label_column": _column("labels"),
    "tag_column": _column("tags"),
    "item_column": _column("items, in a table of events"),
    "group_column": _column("groups, such as users, baskets or documents"),
    "order_column": _column("times or places (none keeps the rows' order)"),
    "na": of_data(NaMeaning, "Whether a label such as NA or null is a class.", "auto"),
    "binary": of_data(bool, "Leave out neutral rows, and merge the labels on each side."),
    "force": of_output(bool, "Replace the other files of the folder."),
    "json": of_output(bool, "Print one JSON document."),
    "quiet": of_output(bool, "No notes or progress bars.", False, "--quiet", "-q"),
}


def takes(*shared: str, **own: Declaration) -> Callable[[Command], Command]:
    """Give a command options: those of `_SHARED`, as in "vectors limit", its own, and --quiet.

    The command declares only its arguments. It names the options that it looks at, and hands the
    rest to `api` as `**options`. --json and --quiet do not reach it: `output.py` obeys them.
    """
    names = " ".join([*shared, "quiet"]).split()
    last = {name: _SHARED[name] for name in ("force", "json", "quiet") if name in names}
    options = {name: _SHARED[name] for name in names if name not in last} | own | last

    def declare(command: Command) -> Command:
        @wraps(command, assigned=["__name__", "__doc__"])
        def run(_context: Context, quiet: bool, json: bool = False, **given: Any) -> None:
            with reporting(_context.command.params, quiet, json, given):
                command(**given)

        context, *_ = inspect.signature(run, follow_wrapped=False).parameters.values()
        named = inspect.signature(command).parameters.values()
        arguments = [p for p in named if p.name not in options and p.kind is not p.VAR_KEYWORD]
        declared = [declaration(name) for name, declaration in options.items()]
        vars(run)["__signature__"] = inspect.Signature([context, *arguments, *declared])
        return run

    return declare
