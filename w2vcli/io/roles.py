"""Which columns of a table have which role: text, label, part of a split, item, time and so on.

There is one rule of evidence. A role goes to the columns that its option names; else to those that
have one of its usual names; else to the one column whose cells suit it. If several are left, the
user is asked.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import TypeVar

from w2vcli.errors import W2vError
from w2vcli.io.decoding import NotTextError
from w2vcli.io.options import NO_COLUMN, ReadOptions
from w2vcli.io.tables import cells
from w2vcli.io.tables.cells import LABEL_NAMES, OTHER_NAMES, TEXT_NAMES, name_words, spaced_share
from w2vcli.io.tables.labelled_lines import LINE_FORMATS
from w2vcli.io.tables.table import SAMPLE_ROWS, Batch, Table, name_key, text_of
from w2vcli.report import listing

_TITLE_NAMES = {"title", "headline", "subject", "summary", "abstract"}  # these go with a text
_ANY_TEXT_NAMES = TEXT_NAMES | _TITLE_NAMES | {
    "answer", "article", "caption", "completion", "context", "description", "hypothesis", "input",
    "instruction", "lyrics", "output", "paragraph", "passage", "premise", "prompt", "question",
    "response", "selftext", "tokens", "transcript", "words",
}  # fmt: skip
_SURE_LABEL_NAMES = {"label", "labels", "class", "goldlabel", "classindex"}
_LABEL_WORDS = LABEL_NAMES | {"stance", "emotion", "intent", "category", "topic", "tag", "tags"}
_SPLIT_NAMES = {"split", "set", "subset", "dataset", "partition", "part", "fold"}
_PARTS = {
    "train": "train", "training": "train", "test": "test", "testing": "test", "testb": "test",
    "dev": "dev", "devel": "dev", "development": "dev", "val": "dev", "valid": "dev",
    "validation": "dev", "eval": "dev", "testa": "dev",
}  # fmt: skip
FLAGS = {"0": False, "0.0": False, "false": False, "": False, "1": True, "1.0": True, "true": True}
_DATE = r"\d{4}-\d\d-\d\d|\d/\d\d?/\d\d|\d:\d\d:\d\d"
_ASKED_ROLES = "text", "label", "group", "item", "order", "tag"  # each has an option
_LONGEST_CLASS = 60  # characters
_FAR_LONGER = 3
_FEWEST_FLAGS = 3  # two columns of 0 and 1 are more often two tasks than two labels
_FEWEST_LABELLED = 20  # rows, in a column that is mostly empty
Options = TypeVar("Options", bound=ReadOptions)


class NoLabelsError(W2vError):
    """Text without labels, which among other such files stands for one class."""


class Column:
    """A column's name and what its first cells are like."""

    def __init__(self, at: int, name: str, batches: list[Batch], is_whole: bool) -> None:
        self.at, self.name, self._batches = at, name, batches
        self.is_whole = is_whole  # the table has no further rows
        self.key, self.depth = name_key(name), name.count(".")  # 1 for the field `user.name`
        self.last_word = "".join(name_words(name)[-1:])
        # The texts are those of one batch, as that is all that a pipe may have.
        values = (text_of(value).strip() for batch in batches[:1] for value in batch.values(at))
        self.texts = texts = list(islice(filter(None, values), SAMPLE_ROWS))
        self.length = sum(map(len, texts)) / max(len(texts), 1)
        self.is_prose, self.is_spaced = cells.is_prose(texts), spaced_share(texts) > 0.5
        self.is_numeric = bool(texts) and all(map(cells.is_number, texts))
        # Unlike the names of classes, varied texts seldom repeat or are long.
        is_long = any(len(text) > _LONGEST_CLASS for text in texts)
        self.is_varied = is_long or 2 * len(set(texts)) > len(texts)

    @cached_property
    def cells(self) -> list[str]:
        return [cell.strip() for batch in self._batches for cell in batch.cells(self.at)]

    @cached_property
    def distinct(self) -> set[str]:
        return set(map(str.lower, set(self.cells))) - {""}

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


# Patterns for the name of one column, or a function that chooses among those without a role.
Guess = Sequence[str] | Callable[[Table, list[Column]], list[Column]]


def find_roles(table: Table, options: object, rows: int = 1, **guesses: Guess) -> list[list[int]]:
    """The columns of each role: those that an option such as `text_column` names, or else a guess.

    The roles are filled in their order, judging by the batches that hold the first `rows`.
    """
    found = [_asked(table, options, f"{role}_column") for role in guesses]
    taken = [at for own in found for at in set(own or ())]
    if twice := [table.names[at] for at in taken if taken.count(at) > 1]:
        raise W2vError(f"{table.name}: column {twice[0]} already has another job.")
    free, roles = _columns(table, taken, rows), list[list[int]]()
    for own, (role, guess) in zip(found, guesses.items(), strict=True):
        choose = guess if callable(guess) else partial(by_name, role, guess)
        roles.append([column.at for column in choose(table, free)] if own is None else own)
        free = [column for column in free if column.at not in roles[-1]]
    return roles


def _columns(table: Table, taken: Sequence[int], rows: int = 1) -> list[Column]:
    batches, names = table.peek(rows), enumerate(table.names)
    is_whole = rows > 1 and sum(map(len, batches)) < rows and len(batches) < table.MOST_PEEKED
    return [Column(at, name, batches, is_whole) for at, name in names if at not in taken]


def _asked(table: Table, options: object, setting: str) -> list[int] | None:
    """An option has one name, several in a list or between commas, or `none`."""
    if not (wanted := getattr(options, setting, None)):
        return None
    if isinstance(wanted, str) and wanted not in table.names:
        wanted = [] if wanted == NO_COLUMN else [name.strip() for name in wanted.split(",")]
    return [table.column(name, setting) for name in ([wanted] if type(wanted) is str else wanted)]


def by_name(role: str, patterns: Sequence[str], table: Table, free: list[Column]) -> list[Column]:
    """The one column, if any, that the earliest pattern names."""
    matches = ([c for c in free if re.fullmatch(pattern, c.key)] for pattern in patterns)
    if len(found := next(filter(None, matches), [])) > 1:
        raise which(table, role, found)
    return found


def which(table: Table, role: str, found: Iterable[Column], more: str = "") -> W2vError:
    names, has_option = listing([column.name for column in found], 12), role in _ASKED_ROLES
    advice = f"choose with `{role}_column`{more}" if has_option else "rename or remove the others"
    return W2vError(f"{table.name}: the {role} could be column {names}; {advice}.")


def _texts(table: Table, free: list[Column]) -> list[Column]:
    """The columns named like `text`, or else those of sentences, together with their titles."""
    if table.format == "mail":  # by their names, so that one message is read as many are
        return [column for column in free if column.name in ("subject", "text")] or free[-1:]
    has_class = len(free) == 2 or (len(free) == 3 and _repeats(free[0]))
    if not table.header and has_class and [c.at for c in free if c.is_spaced] == [1, 2]:
        return free[-2:]  # a class, a title and a text, as in AG News and DBpedia
    prose = [column for column in free if column.is_prose]
    varied = [column for column in prose if column.is_varied]
    found = [c for c in free if name_key(c.name.rpartition(".")[2]) in TEXT_NAMES]
    found = [column for column in found if not column.is_numeric]
    short = [column for column in found if column.is_spaced and column.is_varied]
    found = _outermost([c for c in found if c.is_prose] or short or ([] if prose else found))
    length = _FAR_LONGER * max((column.length for column in found), default=0)
    # `answers.text` loses to a far longer `context`.
    if not found or any(c.depth < found[0].depth and c.length > length for c in varied):
        spaced = [column for column in free if column.is_spaced]
        if table.width > 1:  # a log's user agents have spaces too
            spaced = [column for column in spaced if not column.texts[0].startswith("Mozilla/")]
        if not (found := varied or prose or (spaced if len(spaced) == 1 else [])):
            advice = f"Choose among {listing(table.names, 12)} with `text_column`"
            kind = "a table with no text column"
            raise NotTextError(table.name, kind, f"{advice}, or give `format='text'`.")
        found = _among_prose(table, found) if table.header else found
    return [c for c in free if c in found or (_is_title(c) and c.depth <= found[0].depth)]


def _outermost(columns: list[Column]) -> list[Column]:
    """Of nested fields, a tweet's `text` and not its `quoted.text`."""
    return [column for column in columns if column.depth == min(c.depth for c in columns)]


def _is_title(column: Column) -> bool:
    """Such as `title` and `review_title`; not `product_title`, nor a `subject` that is a class."""
    words = name_words(column.name.rpartition(".")[2])
    if column.last_word not in _TITLE_NAMES or not TEXT_NAMES.issuperset(words[:-1]):
        return False
    if column.is_varied:
        return column.is_prose or column.is_spaced  # a headline may be in capitals
    return column.is_prose and column.last_word != "subject"


def _among_prose(table: Table, found: list[Column]) -> list[Column]:
    """Of several columns of sentences: those named like `question`, and one that is far longer."""
    fullest = max(len(column.texts) for column in found)
    # Stray separators spill a few texts into columns that have no name.
    found = [c for c in found if not (c.name.isdigit() and 5 * len(c.texts) < fullest)]
    longest = max(found, key=lambda column: column.length)
    known = [column for column in found if column.last_word in _ANY_TEXT_NAMES]
    chosen = {column for column in known if column in _outermost(known) or column is longest}
    rivals = (chosen or set(found)) - {longest}
    has_only_titles = bool(chosen) and all(column.last_word in _TITLE_NAMES for column in chosen)
    if has_only_titles or all(longest.length > _FAR_LONGER * column.length for column in rivals):
        chosen.add(longest)
    if not chosen:
        raise which(table, "text", found, ", which may be repeated")
    return [column for column in found if column in chosen]


def _labelled_texts(table: Table, free: list[Column]) -> list[Column]:
    """Beside labels, texts may be of one word, such as names. Dates are no texts."""
    is_date = re.compile(rf"\d*({_DATE})[-+.:\dTZ ]*([AP]M|UTC)?").fullmatch
    worded = [c for c in free if not (c.is_numeric or all(map(is_date, c.texts)))]
    return worded if len(worded) == 1 else _texts(table, free)


def _labels(table: Table, columns: list[Column]) -> list[Column]:
    """One column of classes, or a column of 0 and 1 for each label."""
    text = next((column for column in columns if column.key in TEXT_NAMES), None)
    # The labelled rows of a long table may all lie below those that are seen.
    free = [c for c in columns if c.filled or (c.key in _SURE_LABEL_NAMES and not c.is_whole)]
    free = [column for column in free if column is not text]
    found = _named_labels(free)
    if not found and table.format in ("mail", "chat"):  # a sender or a subject only repeats
        raise which(table, "label", free)
    if not found:  # scores seldom repeat, but may be what is to be learned
        alike = _like_classes(table, free)
        found = [column for column in free if column in alike or column.key == "score"]
    if not found and len(free) == 1:  # cells with several labels seldom repeat either
        found = [c for c in free if c.key in OTHER_NAMES | _LABEL_WORDS and not c.is_prose]
    if not found:
        raise NoLabelsError(f"{table.name} has no label column among {listing(table.names, 12)}")
    if len(found) == 1 or _are_equivalent(found):
        return found[:1]
    if table.header and set(found) <= set(flags := flag_columns(free)):
        return flags
    several = ", or join those of 0 and 1 with commas" if flag_columns(free, fewest=2) else ""
    raise which(table, "label", found, several)


def _named_labels(free: list[Column]) -> list[Column]:
    """Columns with a label's name, and their rivals if that name leaves doubt.

    `target` may hold the topic of a stance, and `sentiment` may be one task of several.
    """
    found = [column for column in free if column.key in LABEL_NAMES | _SURE_LABEL_NAMES]
    found = found or [c for c in free if c.last_word in ("label", "sentiment") and _repeats(c)]
    topics = [column for column in found if column.key == "target" and not column.is_numeric]
    if not found or any(column.key in _SURE_LABEL_NAMES for column in found):
        return [column for column in found if column not in topics]
    rivals = [c for c in free if (topics or c.last_word in _LABEL_WORDS) and _repeats(c)]
    rivals = [column for column in rivals if len(column.distinct) > 1 or not column.is_whole]
    return [column for column in free if column in found + rivals]


def names_its_labels(table: Table) -> bool:
    return any(name_key(name) in LABEL_NAMES | _SURE_LABEL_NAMES for name in table.names)


def _like_classes(table: Table, free: list[Column]) -> list[Column]:
    """Those whose cells repeat. Columns of one value, or nearly empty ones, are a last resort."""
    found = list(filter(_repeats, free))
    # A longer file may be sorted by its label.
    found = [c for c in found if len(c.distinct) > 1 or not c.is_whole] or found
    found = [c for c in found if c.filled > min(len(c.cells) / 2, _FEWEST_LABELLED)] or found
    if table.width == 2 == len(found):  # short texts that repeat
        return [min(found, key=lambda column: (len(column.distinct), spaced_share(column.cells)))]
    return found


def _repeats(column: Column) -> bool:
    """Whether it has a few short values that come again and again, and are no dates or parts."""
    distinct = column.distinct
    if len(distinct) > max(2, column.filled / 2) or all(map(re.compile(_DATE).search, distinct)):
        return False
    is_short = sum(map(len, distinct)) <= _LONGEST_CLASS * len(distinct)
    return is_short and not ("train" in distinct and _PARTS.keys() >= distinct)


def flag_columns(free: list[Column], fewest: int = _FEWEST_FLAGS) -> list[Column]:
    """Those of 0 and 1, one for each label. A stray cell is an error later, with its line."""
    counts = {column: Counter(map(str.lower, column.cells)) for column in free if column.filled}
    flags = [c for c, n in counts.items() if sum(n[flag] for flag in FLAGS) > 0.95 * n.total()]
    return flags if len(flags) >= fewest else []


def _are_equivalent(columns: list[Column]) -> bool:
    """Whether they spell the same classes, as `1` and `positive` do."""
    joint = set(zip(*(column.cells for column in columns), strict=True))
    alike = all(len(set(column.cells)) == len(joint) for column in columns)
    return alike and (len(joint) > 1 or columns[0].is_whole)


def part_named(name: str) -> str | None:
    """`train`, `dev` or `test`, for a name such as `TrainSet` or `eng.testa`."""
    words = (re.sub("(set|data)$", "", word) for word in name_words(name))
    parts = {_PARTS[word] for word in words if word in _PARTS}
    return parts.pop() if len(parts) == 1 else None


def _split(table: Table, free: list[Column]) -> list[Column]:
    """A column of train, dev and test. Unless named like `split`, it must show two of them."""
    for column in free:
        if _SPLIT_NAMES.intersection(name_words(column.name)):
            if any(map(part_named, column.distinct)):
                return [column]
        elif not column.is_prose and {"train"} < column.distinct <= _PARTS.keys():
            return [column]
    return []


def _groups(table: Table, free: list[Column]) -> list[Column]:
    """Those that may be ids of groups, unlike `subcategory`. Only later rows may repeat an id."""
    ids = [column for column in free if not column.key.endswith((*_LABEL_WORDS, *OTHER_NAMES))]
    return [c for c in ids if c.filled and (not c.is_prose or len(c.distinct) < c.filled)]


def other_prose(table: Table, taken: Sequence[int] = ()) -> list[str]:
    """The names of the columns of sentences that do not repeat as classes do."""
    return [c.name for c in _columns(table, taken) if c.is_prose and c.is_varied]


def with_likely(options: Options, likely: ReadOptions | None, table: Table) -> Options:
    """The `likely` text and label columns are taken if the table has them, and none are asked."""
    keys = set(map(name_key, table.names))
    if likely and not options.text_column and keys.issuperset(map(name_key, likely.text_names)):
        options = replace(options, text_column=likely.text_column)
    if likely and (label := likely.label_column) and not options.label_column:
        is_there = name_key(label) in keys or keys.issuperset(map(name_key, label.split(",")))
        options = replace(options, label_column=label if is_there else None)
    return options


def text_columns(table: Table, options: ReadOptions) -> list[int]:
    if table.prose is not None:
        if options.text_names and table.is_alone:
            raise W2vError(f"{table.name} is not a table, so it has no `text_column`.")
        return [0]
    if not table.first and not table.is_alone:
        raise NotTextError(table.name, "a table without rows")
    if not table.first or table.format in LINE_FORMATS:
        return [0]
    return find_roles(table, options, label=(), text=_texts)[1]


def group_columns(table: Table, options: ReadOptions) -> list[int]:
    return find_roles(table, options, text=_texts, group=_groups)[1]


LABELLED = {"label": _labels, "text": _labelled_texts, "split": _split, "group": _groups}
