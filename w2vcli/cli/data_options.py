"""Options of the commands that read labelled data."""

from typing import Annotated

from typer import Option

DATA_PANEL = "Data"

TextColumn = Annotated[
    str | None,
    Option(
        "--text-column",
        metavar="NAME",
        help="The column of texts: its name, or its number from 1.",
        show_default="detected",
        rich_help_panel=DATA_PANEL,
    ),
]
LabelColumn = Annotated[
    str | None,
    Option(
        "--label-column",
        metavar="NAME",
        help="The column of labels: its name, or its number from 1.",
        show_default="detected",
        rich_help_panel=DATA_PANEL,
    ),
]
Binary = Annotated[
    bool,
    Option(
        "--binary",
        help="Leave out neutral rows, and merge the labels on each side.",
        rich_help_panel=DATA_PANEL,
    ),
]
