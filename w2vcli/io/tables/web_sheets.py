"""The tables of a web page that is named as a workbook, as many sites export them."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from w2vcli.errors import W2vError
from w2vcli.io.files.decoding import NotTextError
from w2vcli.io.tables.sheets import MAX_SHEET_CELLS, sheet_table
from w2vcli.io.tables.table import Table

_BEFORE_BREAK = re.compile(r"<(?=/?(?:br|p|div|li)\b)", re.IGNORECASE)
_ADVICE = "Open it in a spreadsheet program, and save it as .xlsx or CSV."


def web_sheet_tables(
    blocks: Iterable[str], name: str, asked: Collection[str]
) -> Iterator[tuple[str, Table]]:
    """Each table that holds text, with its number if there are several."""
    from lxml.etree import HTML, HTMLParser

    spaced = _BEFORE_BREAK.sub(" <", "".join(blocks))
    page = HTML(spaced.encode(), HTMLParser(encoding="utf-8", huge_tree=True))
    # A table around another only lays out the page.
    tables = [] if page is None else page.xpath("//table[not(.//table)][.//td[normalize-space()]]")
    if not tables:
        raise NotTextError(name, "HTML or XML under the name of a workbook", _ADVICE)
    for number, table in enumerate(tables, 1):
        title = str(number) if len(tables) > 1 else ""
        yield title, sheet_table(_rows(table, name), name, title, asked)


def _rows(table: Any, name: str) -> Iterator[list[str]]:
    # The cells below or beside a merged one would move to other columns. A title spans its row.
    if table.xpath(".//*[@rowspan > 1 or (@colspan > 1 and following-sibling::*)]"):
        raise W2vError(f"{name} is an HTML table with merged cells. {_ADVICE}")
    rows = [
        [" ".join("".join(cell.itertext()).split()) for cell in row.iter("td", "th")]
        for row in table.iter("tr")
    ]
    width = max(map(len, rows), default=0)
    if not 0 < width * len(rows) <= MAX_SHEET_CELLS:
        raise W2vError(f"{name} has an HTML table without rows, or with too many cells. {_ADVICE}")
    return (row + [""] * (width - len(row)) for row in rows)
