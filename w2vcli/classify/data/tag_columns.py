"""A word on each row: which column is the word, which the tag, and where sentences end."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from w2vcli.errors import W2vError
from w2vcli.io.tables.columns import find_column, name_key
from w2vcli.report import listing, note

TAG = re.compile(r"O|[BIESLUM][-_]\S+|\S+[-_][BI]|[BI]", re.IGNORECASE)
WORD_NAMES = ("tokens", "token", "words", "word", "form", "text", "sentence")
TAG_NAMES = ("nertags", "nertag", "ner", "tags", "tag", "labels", "label", "entity", "ne")
DOCUMENT_START = "-DOCSTART-"
_BARE_TAG = re.compile(r"[^\W\d][\w.:/-]*")
_BRACKETS = re.compile(r"(?:\(([\w-]+))?\*?(\))?")  # OntoNotes: (PERSON*, *, *) and (GPE)
_IN_FIELD = re.compile(r"(?:^|\|)(?:name|ner?)=([^|]+)", re.IGNORECASE)  # CoNLL-U's last column
_NOUN_CHUNK = re.compile(r"[BI]-N[PCX]")
_METADATA = re.compile(r"# ?[\w.:]+( \w+)? = ")  # `# text = An e-mail` would pass for a word
_SENTENCE_NAME = re.compile(r"sent(ence)?(#|id|idx|no|number)?")
_SAMPLE_ROWS = 20_000
_MOST_TITLES = 5


class Row(NamedTuple):
    line: int
    fields: list[str]  # none in the blank line that ends a sentence


class Tagged(NamedTuple):
    words: list[str]
    tags: list[str]
    document: int = 0


class _Layout(NamedTuple):
    word: int
    tag: int
    width: int
    notation: str
    sentence: int | None  # the column that names the sentence
    counter: int | None  # the column that counts its words

    def tag_in(self, fields: list[str]) -> str | None:
        """A tag in the last column is the last field, even of a row that has one more or less."""
        at = len(fields) - 1 if self.tag == self.width - 1 else self.tag
        if at == self.word or max(at, self.word) >= len(fields) or not fields[self.word]:
            return None
        if self.notation == "field":
            return found[1] if (found := _IN_FIELD.search(fields[at])) else "O"
        pattern = {"prefix": TAG, "bare": _BARE_TAG, "brackets": _BRACKETS}[self.notation]
        return fields[at] if fields[at] and pattern.fullmatch(fields[at]) else None


def tagged_sentences(rows: list[Row], name: str, tag_column: str | None) -> Iterator[Tagged]:
    header, rows = _without_header(rows, tag_column)
    if not any(fields for _, fields in rows):
        return
    layout = _find_layout(rows, header, name, tag_column)
    words, tags, document, sentence, titles = list[str](), list[str](), 0, "", _MOST_TITLES
    first_count = ""
    for line, fields in [*rows, Row(0, [])]:
        is_break = not fields or DOCUMENT_START in fields
        own = "" if is_break or layout.sentence is None else fields[: layout.sentence + 1][-1]
        count = "" if is_break or layout.counter is None else fields[: layout.counter + 1][-1]
        first_count = first_count or (count if count.isdecimal() else "")
        if words and (is_break or own not in ("", sentence) or count == first_count != ""):
            yield Tagged(words, _closed(tags) if layout.notation == "brackets" else tags, document)
            words, tags = [], []
        sentence = own or sentence
        if is_break or " ".join(fields).startswith(("#begin document", "# newdoc")):
            document += bool(fields)
        elif (tag := layout.tag_in(fields)) and not _METADATA.match(" ".join(fields)):
            words.append(fields[layout.word])
            tags.append(tag)
            titles = 0
        elif not words and fields[0].startswith("#"):
            continue
        elif titles:
            note(f"{name}: took line {line} for a title, not for data.")
            titles -= 1
        else:
            raise _bad_row(name, Row(line, fields))


def _without_header(rows: list[Row], asked: str | None) -> tuple[list[str], list[Row]]:
    for at, (_, fields) in enumerate(rows[:_MOST_TITLES]):
        keys = set(map(name_key, fields))
        names_tags = keys & {*TAG_NAMES, name_key(asked or "O")} - {"o", "1", "2"}
        if keys & set(WORD_NAMES) and (names_tags or not any(map(TAG.fullmatch, fields))):
            return fields, rows[at + 1 :]
    return [], rows


def _find_layout(rows: list[Row], header: list[str], name: str, asked: str | None) -> _Layout:
    content = (row for row in rows if row.fields and DOCUMENT_START not in row.fields)
    sample = list(islice((r for r in content if not r.fields[0].startswith("#")), _SAMPLE_ROWS))
    sample = sample or [row for row in rows if row.fields]
    width = Counter(len(row.fields) for row in sample).most_common(1)[0][0]
    is_ragged = sum(len(row.fields) >= width for row in sample) < 0.9 * len(sample)
    width = min(len(row.fields) for row in sample) if is_ragged and width > 10 else width
    columns = list(zip(*(row.fields for row in sample if len(row.fields) >= width), strict=False))
    keys = [name_key(title) for title in header[:width]]
    notations = {at: found for at, cells in enumerate(columns) if (found := _notation(cells))}
    if asked:
        names = header if len(header) == width else [str(at + 1) for at in range(width)]
        tag = find_column(names, asked, "tag_column", name)[0]
    elif notations and width > 1:
        tag = _entity_column(columns, notations, name)
    else:
        raise _bad_row(
            name, next((r for r in sample if not TAG.fullmatch(r.fields[-1])), sample[0])
        )
    named = [keys.index(key) for key in WORD_NAMES[:5] if key in keys]
    word = named[0] if named else _word_column(columns, tag)
    if notations.get(word) == "prefix" and any(cell[1:2] == "-" for cell in columns[word]):
        raise _bad_row(name, sample[0])
    sentence = next((at for at, key in enumerate(keys) if _SENTENCE_NAME.fullmatch(key)), None)
    counter = None
    if sentence is None and all(
        r.fields for r in rows if sample[0].line < r.line < sample[-1].line
    ):
        sentence, counter = _numbering(columns[:word])
    return _Layout(word, tag, width, notations.get(tag, "bare"), sentence, counter)


def _numbering(columns: list[tuple[str, ...]]) -> tuple[int | None, int | None]:
    """Where no blank line ends a sentence: the column that numbers sentences, or else words."""
    numbered = [at for at, cells in enumerate(columns) if all(map(str.isdecimal, cells))]
    changes = {at: sum(a != b for a, b in pairwise(columns[at])) for at in numbered}
    steady = [at for at in numbered if 0 < 2 * changes[at] < len(columns[at])]
    if steady:
        return max(steady, key=changes.__getitem__), None
    return None, next((at for at in numbered if changes[at]), None)


def _notation(cells: Sequence[str]) -> str | None:
    """How a column writes entity tags, if it does."""
    counts = Counter(cells)

    def share(pattern: re.Pattern[str]) -> float:
        return sum(n for cell, n in counts.items() if cell and pattern.fullmatch(cell)) / len(cells)

    is_bare = counts["O"] > len(cells) / 10 and share(_BARE_TAG) > 0.9
    has_prefixes = any(TAG.fullmatch(cell) and len(cell) > 1 for cell in counts)
    if share(TAG) > 0.9 and (has_prefixes or not is_bare or share(TAG) == 1):
        return "prefix"
    if is_bare:
        return "prefix" if has_prefixes else "bare"
    if counts["*"] and share(_BRACKETS) == 1:
        return "brackets"
    return "field" if any(map(_IN_FIELD.search, counts)) else None


def _entity_column(columns: list[tuple[str, ...]], notations: dict[int, str], name: str) -> int:
    """Not chunks such as B-NP. Of layers of entities the outer one, which covers most words."""
    found = [at for at in notations if not any(map(_NOUN_CHUNK.fullmatch, set(columns[at])))]
    found = found or list(notations)
    if notations[found[0]] == "brackets":  # the later ones hold the arguments of verbs
        return found[0]
    found = [at for at in found if at] or found  # the first holds words, if another holds tags
    best = min(found, key=lambda at: columns[at].count("O"))
    if len(found) > 1:
        note(
            f"{name} has tags in columns {listing([at + 1 for at in found])}. Column {best + 1} "
            "tags most words and is read; `tag_column` chooses another."
        )
    return best


def _word_column(columns: list[tuple[str, ...]], tag: int) -> int:
    """The first that varies as words do, unlike a document's name or a word's number."""
    others = [at for at in range(len(columns)) if at != tag] or [0]
    numbering = re.compile(r"[\d.-]+")
    worded = [at for at in others if not all(map(numbering.fullmatch, columns[at]))]
    variety = {at: len(set(columns[at])) for at in worded or others[-1:]}
    return next(at for at in variety if 2 * variety[at] >= max(variety.values()))


def _closed(brackets: list[str]) -> list[str]:
    tags, kind = [], ""
    for cell in brackets:
        opened = cell.strip("(*)")
        tags.append(f"B-{opened}" if opened else f"I-{kind}" if kind else "O")
        kind = "" if cell.endswith(")") else opened or kind
    return tags


def _bad_row(name: str, row: Row) -> W2vError:
    return W2vError(
        f"{name}, line {row.line}: expected a word and a tag such as O, B-PER or I-PER, with a "
        f"space or tab between, but found: {listing([' '.join(row.fields)])}"
    )
