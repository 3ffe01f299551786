"""Standard output: a table on a terminal, TSV in a pipe, or one JSON document."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from w2vcli.report import printable

Cell = str | int | float | None
_BREAKS_TSV = re.compile("[\t\n\r]")


def on_terminal() -> bool:
    return sys.stdout.isatty()


def print_json(document: Any) -> None:
    print(json.dumps(document, ensure_ascii=on_terminal(), allow_nan=False, indent=2))


def print_json_array(items: Iterable[Any]) -> None:
    """One document, written item by item so that it is never held whole."""
    encode = json.JSONEncoder(ensure_ascii=on_terminal(), allow_nan=False).encode
    lead = "[\n"
    for item in items:
        sys.stdout.write(lead + encode(item))
        lead = ",\n"
    print("[]" if lead == "[\n" else "\n]")


def print_rows(headers: Sequence[str], rows: Iterable[Sequence[Cell]], title: str = "") -> None:
    if on_terminal():
        _print_table(headers, list(rows), title)
    else:
        print_lines(rows)


def print_figures(figures: Mapping[str, Cell]) -> None:
    """A row for each name; truth values as JSON spells them."""
    cells = (json.dumps(cell) if isinstance(cell, bool) else cell for cell in figures.values())
    print_rows(["figure", "value"], zip(figures, cells, strict=True))


def print_lines(rows: Iterable[Sequence[Cell]]) -> None:
    """TSV even on a terminal, flushed: for answers that stream."""
    escape = printable if on_terminal() else _escape_breaks
    sys.stdout.writelines("\t".join(escape(_text(cell)) for cell in row) + "\n" for row in rows)
    sys.stdout.flush()


def _escape_breaks(text: str) -> str:
    return _BREAKS_TSV.sub(lambda found: printable(found[0]), text)


def _text(cell: Cell) -> str:
    if cell is None:
        return ""
    return f"{cell:.4f}" if isinstance(cell, float) else str(cell)


def _print_table(headers: Sequence[str], rows: list[Sequence[Cell]], title: str) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text  # users' words must never be read as markup or emoji codes

    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for column, header in enumerate(headers):
        numeric = not any(isinstance(row[column], str) for row in rows)
        table.add_column(
            Text(printable(header)), justify="right" if numeric else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(printable(_text(cell))) for cell in row))
    console = Console()
    if title:
        console.print(Text(printable(title), style="bold"))
    console.print(table)
