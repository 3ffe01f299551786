"""`w2v cooccur`."""

from typing import Annotated

import typer
from typer import Argument, Option

from w2vcli import api
from w2vcli.cli.options import (
    CorpusPaths,
    Encoding,
    InputFormat,
    Json,
    LabelColumn,
    Quiet,
    TextColumns,
    panel,
    top,
)
from w2vcli.cli.output import print_json, print_rows
from w2vcli.text.tokenizer import TokenizerKind
from w2vcli.train.counts.settings import GloveSettings
from w2vcli.train.settings import Sides

app = typer.Typer()
_OWN_OPTIONS = {"corpus", "probe", "as_json", "quiet"}
_counting = panel("Counting")


@app.command(epilog="Example: w2v cooccur wiki.txt ice steam --probe solid,gas,water,fashion")
def cooccur(
    context_: typer.Context,
    corpus: CorpusPaths,
    first: Annotated[str, Argument(metavar="WORD")],
    second: Annotated[str, Argument(metavar="WORD")],
    probe: Annotated[
        list[str] | None,
        Option(metavar="WORD,...", help="Context words; by default, the most telling ones."),
    ] = None,
    window: Annotated[int, _counting(help="Farthest context word.")] = GloveSettings.window,
    context: Annotated[Sides, _counting(help="Both sides of a word, or its left.")] = "symmetric",
    min_count: Annotated[int, _counting(help="Leave out rarer words.")] = 1,
    tokenizer: Annotated[
        TokenizerKind, _counting(help="whitespace takes prepared text as it is.")
    ] = "words",
    keep_case: Annotated[bool, _counting("--keep-case", help="Do not lower-case.")] = False,
    encoding: Encoding = None,
    text_column: TextColumns = None,
    label_column: LabelColumn = None,
    format: InputFormat = "auto",
    n: Annotated[int, top("Without --probe: words to show for each side.")] = 5,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Show how likely other words are near each of two words, and the ratio.

    A word at distance d counts 1/d. A ratio far from 1 tells the two words apart.
    """
    probes = [word.strip() for words in probe or [] for word in words.split(",") if word.strip()]
    options = {name: value for name, value in context_.params.items() if name not in _OWN_OPTIONS}
    table = api.cooccur(corpus, probe=probes, **options)
    if as_json:
        print_json(table.to_json())
    else:
        print_rows(
            ["k", f"P(k|{first})", f"P(k|{second})", "ratio"],
            [(k, f"{p:.3e}", f"{q:.3e}", _ratio(p, ratio)) for k, p, q, ratio in table.probes],
        )


def _ratio(first: float, ratio: float | None) -> str:
    if ratio is None:
        return "inf" if first else ""
    return f"{ratio:.4g}"
