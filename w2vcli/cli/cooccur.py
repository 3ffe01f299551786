"""`w2v cooccur`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from w2vcli.cli.options import OUTPUT_PANEL, Encoding, Json, Quiet
from w2vcli.cli.output import print_json, print_rows

app = typer.Typer()


def _counting(*flags: str, help: str) -> Any:
    return Option(*flags, help=help, rich_help_panel="Counting")


@app.command(epilog="Example: w2v cooccur wiki.txt ice steam --probe solid,gas,water,fashion")
def cooccur(
    corpus: Annotated[list[Path], Argument(help="Files, folders or -; plain or compressed.")],
    first: Annotated[str, Argument(metavar="WORD")],
    second: Annotated[str, Argument(metavar="WORD")],
    probe: Annotated[
        list[str] | None,
        Option(metavar="WORD,...", help="Context words; by default, the most telling ones."),
    ] = None,
    window: Annotated[int | None, _counting(help="Farthest context word; as in GloVe.")] = None,
    context: Annotated[
        Literal["symmetric", "left"], _counting(help="Both sides of a word, or its left.")
    ] = "symmetric",
    min_count: Annotated[int, _counting(help="Leave out rarer words.")] = 1,
    tokenizer: Annotated[
        Literal["words", "whitespace"], _counting(help="whitespace takes prepared text as it is.")
    ] = "words",
    keep_case: Annotated[bool, _counting("--keep-case", help="Do not lower-case.")] = False,
    encoding: Encoding = None,
    n: Annotated[
        int,
        Option(
            "-n",
            "--top",
            min=1,
            help="Without --probe: words to show for each side.",
            rich_help_panel=OUTPUT_PANEL,
        ),
    ] = 5,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Show how likely other words are near each of two words, and the ratio.

    A word at distance d counts 1/d. A ratio far from 1 tells the two words apart.
    """
    from w2vcli.cooccur import compare_contexts
    from w2vcli.corpus import CorpusConfig, corpus_files, read_corpus
    from w2vcli.train.glove import GloveConfig

    config = GloveConfig(window=GloveConfig.window if window is None else window, context=context)
    reading = CorpusConfig(tokenizer, keep_case, encoding, min_count=min_count)
    probes = [word.strip() for words in probe or [] for word in words.split(",") if word.strip()]
    text = read_corpus(corpus_files(corpus), reading)
    table = compare_contexts(text, (first, second), probes, config, n)
    if as_json:
        print_json({"words": [first, second], "probes": [row._asdict() for row in table]})
    else:
        print_rows(
            ["k", f"P(k|{first})", f"P(k|{second})", "ratio"],
            [(k, f"{p:.3e}", f"{q:.3e}", _ratio(p, ratio)) for k, p, q, ratio in table],
        )


def _ratio(first: float, ratio: float | None) -> str:
    if ratio is None:
        return "inf" if first else ""
    return f"{ratio:.4g}"
