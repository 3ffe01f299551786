"""Whether text is a delimited table, or prose with commas and tabs in it. In doubt it is prose."""

from collections.abc import Collection

from w2vcli.io.tables.columns import is_known_name, is_number, is_prose, share, spaced_share
from w2vcli.io.tables.delimited import Layout, find_layout
from w2vcli.io.tables.header import regularity

_REGULAR = 0.9  # the share of rows with the usual number of cells


def table_layout(
    sample: str, asked: Collection[str], is_named_so: bool, has_labels: bool = False
) -> Layout | None:
    """None for prose. A name such as x.csv, or `asked` column names, settle a doubt.

    In a text that `has_labels`, a comma separates cells even with a space after it, as in prose.
    """
    is_expected = is_named_so or bool(asked)
    if not is_expected and ", " in sample and len(sample[: 1 << 16].strip().splitlines()) == 1:
        return None  # saves the search in a folder of many one-line texts
    layout = find_layout(sample, asked)
    if layout.width < 2:
        return layout if _is_one_column(layout, is_expected, is_named_so) else None
    if _has_clear_header(layout, is_expected):
        return layout
    has_numbers = any(cells and all(map(is_number, cells)) for cells in layout.columns)
    if layout.is_punctuation and not (has_labels or has_numbers):
        return None
    regular = regularity(layout.rows[layout.head.titles :])
    if regular > 0.5 and (is_expected or layout.head.named):
        return layout
    return layout if _has_text_and_more(layout, regular >= _REGULAR, is_expected) else None


def is_clearly_a_table(layout: Layout) -> bool:
    """A few lines with a comma each, or a list of words that starts with `text`, are not."""
    has_evidence = layout.head.named or layout.dialect.separator == "\t" or len(layout.body) >= 20
    return (layout.width > 1 and has_evidence) or layout.has_quoted_lines


def _is_one_column(layout: Layout, is_expected: bool, is_named_so: bool) -> bool:
    """A first line `review` is a header, but `Review` may be the title of prose."""
    if layout.head.named:
        return is_expected or layout.heading.islower()
    return is_named_so + bool(layout.head.header) + layout.has_quoted_lines >= 2


def _has_clear_header(layout: Layout, is_expected: bool) -> bool:
    """Wrapped prose may start a line with `text, ` too, but never leaves out that space."""
    head = layout.head
    if not (head.named and head.header):
        return False
    has_no_spaces = not head.titles and " " not in layout.heading.strip()
    return is_expected or has_no_spaces or all(map(is_known_name, head.header))


def _has_text_and_more(layout: Layout, is_regular: bool, is_expected: bool) -> bool:
    """Whether there is prose, and a header or another column to leave out of it."""
    is_keyed = _starts_with_keys(layout.body)
    if not (is_regular or is_keyed) or len(layout.body) < 2:
        return False
    columns = [cells for cells in layout.columns if cells]
    allows_short = is_keyed and is_regular  # then even two words make a text
    texts = sum(is_prose(c) or (allows_short and spaced_share(c) > 0.5) for c in columns)
    if layout.head.header:
        return texts > 0
    if not is_expected and layout.dialect.separator != "\t":
        columns = [cells for cells in columns if is_prose(cells) or not _are_clauses(cells)]
    return 0 < texts < len(columns)


def _starts_with_keys(rows: list[list[str]]) -> bool:
    """Ids or labels, which show a table even where unquoted commas make its rows ragged."""
    starts = [row[0] for row in rows if len(row) > 1]
    are_labels = all(starts) and len(set(starts)) < len(starts) / 10
    return len(starts) > 0.9 * len(rows) and (are_labels or all(map(is_number, starts)))


def _are_clauses(cells: list[str]) -> bool:
    """Words that do not repeat as labels do: prose typed with no space after its commas."""
    is_wordy = share(cells, lambda cell: cell.replace(" ", "").isalpha()) > 0.9
    return is_wordy and 2 * len(set(cells)) > len(cells) and share(cells, str.istitle) < 0.9
