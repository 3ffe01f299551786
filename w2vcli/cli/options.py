"""Options that mean the same in every command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from w2vcli.cli.console import silence

DEFAULT_VECTORS = Path("vectors.w2v")
OUTPUT_PANEL = "Output"

VectorsFile = Annotated[
    Path,
    Option(
        "--vectors",
        envvar="W2V_VECTORS",
        metavar="FILE",
        help="Vectors: .w2v, word2vec text or binary, GloVe or fastText .vec.",
    ),
]
Limit = Annotated[
    int | None,
    Option("--limit", min=1, metavar="N", help="Read only the first N words of the vectors."),
]
Encoding = Annotated[
    str | None,
    Option("--encoding", metavar="NAME", help="The text's encoding.", show_default="detected"),
]
Seed = Annotated[int, Option("--seed", min=0, help="Seed of every random choice.")]
Json = Annotated[
    bool, Option("--json", help="Print one JSON document.", rich_help_panel=OUTPUT_PANEL)
]
Quiet = Annotated[
    bool,
    Option(
        "--quiet",
        "-q",
        callback=silence,
        help="No notes or progress bars.",
        rich_help_panel=OUTPUT_PANEL,
    ),
]
