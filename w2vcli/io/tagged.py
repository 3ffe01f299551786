"""Sentences with named entities, from a word on each row or a list of words on each row."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from w2vcli.errors import W2vError
from w2vcli.io.labelled.files import entries
from w2vcli.io.opening import check_limit, name_of
from w2vcli.io.options import TagOptions
from w2vcli.io.records import open_tables
from w2vcli.io.roles import find_roles
from w2vcli.io.tables.cells import is_list, list_items, share
from w2vcli.io.tables.header import Expected, note_titles, usual_width
from w2vcli.io.tables.json_records import stored_classes
from w2vcli.io.tables.table import Row, Table, cell_text
from w2vcli.report import listing, note
from w2vcli.text.entities import Entity, entities_in

MOST_KINDS = 200
# The notations of tags: B-PER or PER-B; PER; OntoNotes' (PERSON*, * and *); CoNLL-U's name=B-PER.
_PREFIXED = re.compile(r"O|[BIESLUM][-_]\S+|\S+[-_][BI]|[BI]", re.IGNORECASE)
_BARE = re.compile(r"[^\W\d][\w.:/-]*")
_BRACKETED = re.compile(r"(?:\([\w-]+)?\*?\)?")
_IN_FIELD = re.compile(r"(?:^|\|)(?:name|ner?)=([^|]+)", re.IGNORECASE)
_NOUN_CHUNK = re.compile(r"[BI]-N[PCX]")
# WikiNER has a sentence on each line, of words such as Paris|NNP|I-LOC.
_INLINE = re.compile(r"([^ |]+\|(?:[^ |]+\|)?(?:O|[BI]-[\w-]+)(?: +|$))+")
_METADATA = re.compile(r"# ?[\w.:]+( \w+)? = ")  # `# text = An e-mail` would pass for a word
_DOCUMENT_COMMENTS = ("#begin document", "# newdoc")
_LANGUAGE = re.compile(r"[a-z-]{2,12}:(?=.)")  # WikiANN writes en:Paris
_NAME_FILES = ("dataset_info.json", "label.json")
_MOST_TITLES = 5
_SAMPLE_ROWS = 20_000
_A_WORD = "a word and a tag such as O, B-PER or I-PER, with a space or tab between"
_WORDS = "tokens", "token", "words", "word", "form"
_TAGS = "nertags", "nertag", "ner", "tags", "tag", "labels", "label", "entity", "ne"
_SENTENCES = "sent(ence)?(#|id|idx|no|number)?"
_Tagged = tuple[list[str], list[str], int]  # a sentence's words, their tags, and its document
_Columns = list[tuple[str, ...]]
_NAMES = "|".join([*_WORDS, *_TAGS, _SENTENCES, "text"])


class Sentence(NamedTuple):
    words: list[str]
    entities: list[Entity]
    document: int = 0


def read_sentences(paths: list[Path], options: TagOptions) -> list[Sentence]:
    """The sentences of files and folders. Each file starts a new document."""
    files = [file for path in paths for file in (entries(path) if path.is_dir() else [path])]
    files = [file for file in files if file.name not in _NAME_FILES]
    sentences, spellings = list[Sentence](), dict[str, str]()
    for table in open_tables(files, options, Expected(_NAMES, cells=2, has_bare_quotes=True)):
        before = sentences[-1].document + 1 if sentences else 0
        found = _listed_sentences(table, options) or list(_word_rows(table, options))
        names = {tag: _with_prefix(tag, spellings) for _, tags, _ in found for tag in tags}
        has_languages = all(_LANGUAGE.match(word) for words, _, _ in found for word in words)
        for words, tags, document in found:
            words = [word.partition(":")[2] for word in words] if has_languages else words
            entities = entities_in([names[tag] for tag in tags])
            sentences.append(Sentence(words, entities, before + document))
    name = listing(list(map(name_of, paths)))
    if not spellings:
        raise W2vError(f"{name} has no entities: no word has a tag other than O.")
    advice = "Name the column of tags with `tag_column`, or group the types."
    check_limit(len(spellings), MOST_KINDS, f"{name} has", f"types of entity. {advice}")
    return sentences


def _listed_sentences(table: Table, options: TagOptions) -> list[_Tagged]:
    """Empty, unless each row has a list of words and a list of tags."""
    roles = {"words": (*_WORDS, "text", "sentence"), "tag": _TAGS}
    words, tags = find_roles(table, options, 1, **roles) if table.header else ([], [])
    cells = table.first.values(words[0])[:100] if words else []
    if table.format not in ("json", "jsonl") and share(cells, lambda c: _items(c)[1:]) <= 0.5:
        return []
    if not (words and tags):
        raise W2vError(
            f"{table.name} needs a list of words named tokens, and a list of tags named ner_tags "
            f"or by `tag_column`, but has {listing(table.names, 12)}."
        )
    rows = []
    for batch in table.batches:
        lists = (map(_items, batch.values(columns[0])) for columns in (words, tags))
        for line, tokens, own in zip(batch.lines, *lists, strict=True):
            if len(tokens) != len(own) or any(tag[:1] in "[{" for tag in own):
                raise Row(line, own).unlike(f"a tag for each of {len(tokens)} words", table.name)
            rows += [(tokens, own)] if tokens else []
    if not rows or not all(re.fullmatch("[0-9]{1,4}", tag) for _, own in rows for tag in own):
        return [(tokens, own, 0) for tokens, own in rows]
    numbers = [list(map(int, own)) for _, own in rows]
    names = _stored_names(table, table.names[tags[0]]) or _usual_names(numbers, table.name)
    if max(map(max, numbers)) >= len(names):
        raise W2vError(f"{table.name} has more tags than names for them ({listing(names)}).")
    return [(tokens, [names[int(tag)] for tag in own], 0) for tokens, own in rows]


def _items(value: Any) -> list[str]:
    if isinstance(value, list):
        return list(map(cell_text, value))
    text = cell_text(value).strip()
    return list_items(text) if is_list(text) else text.split()


def _stored_names(table: Table, column: str) -> list[str]:
    """Hugging Face has them in dataset_info.json, and T-NER in label.json."""
    for name in _NAME_FILES:
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            found = json.loads(Path(table.path).with_name(name).read_bytes())
            return sorted(found, key=found.get) if "O" in found else stored_classes(found)[column]
    return []


def _usual_names(numbers: list[list[int]], name: str) -> list[str]:
    """Most exports number O, B-x, I-x, B-y, I-y and so on. If so, each I follows its own type."""
    steps = {step for row in numbers for step in zip([0, *row], row, strict=False)}
    inside = [(before, tag) for before, tag in steps if tag and tag % 2 == 0]
    if not inside or any(before not in (tag - 1, tag) for before, tag in inside):
        raise W2vError(
            f"{name} has numbers for tags, and no names for them. Write the tags as O, B-PER and "
            'so on, or put a label.json such as {"O": 0, "B-PER": 1} beside it.'
        )
    note(f"{name} has numbers for tags: took 0 for O, 1 and 2 for B and I of type 1, and so on.")
    return ["O", *(f"{'BI'[n % 2]}-{n // 2 + 1}" for n in range(max(map(max, numbers))))]


def _word_rows(table: Table, options: TagOptions) -> Iterator[_Tagged]:
    rows = list(_rows(table))
    content = (row for row in rows if not _is_break(row) and not row.cells[0].startswith("#"))
    if not (sample := list(islice(content, _SAMPLE_ROWS)) or [row for row in rows if row.cells]):
        return
    word, tag, notation, counter = _find_columns(table, sample, options)
    starts = _sentence_starts(rows, counter)
    words, tags, document, titles = list[str](), list[str](), 0, list[int]()
    is_above = True  # the first word
    for row in [*rows, Row(0, [])]:
        cells, text = row.cells, " ".join(row.cells)
        if words and (_is_break(row) or row.line in starts):
            yield words, _brackets_as_bio(tags) if notation is _BRACKETED else tags, document
            words, tags = [], []
        if _is_break(row) or text.startswith(_DOCUMENT_COMMENTS):
            document += bool(cells)
        elif (own := _tag_in(cells, word, tag, notation)) and not _METADATA.match(text):
            words.append(cells[word])
            tags.append(own)
            is_above = False
        elif words or not text.startswith("#"):
            if not is_above or len(titles) == _MOST_TITLES:
                raise row.unlike(_A_WORD, table.name)
            titles.append(row.line)
    note_titles(table.name, titles)


def _rows(table: Table) -> Iterator[Row]:
    """A row for each word. A blank row, which ends a sentence, has no cells."""
    separator, start = table.dialect.separator, table.start.splitlines()[:50]
    is_inline = share(list(filter(None, start)), _INLINE.fullmatch) > 0.5
    for line, cells in table.rows():
        if is_inline:
            words = filter(None, separator.join(cells).split(" "))
            yield from (Row(line, word.split("|")) for word in words)
        if is_inline or not "".join(cells).strip():
            cells = []
        elif separator == "\t":  # some lines of such a file have spaces in place of tabs
            cells = "\t".join(cells).rstrip("\t").split("\t")
            cells = cells if cells[1:] else cells[0].split(" ")
        yield Row(line, cells)


def _is_break(row: Row) -> bool:
    return not row.cells or "-DOCSTART-" in row.cells


def _find_columns(
    table: Table, sample: list[Row], options: TagOptions
) -> tuple[int, int, re.Pattern[str], int | None]:
    """The columns of words and of tags, the tags' notation, and any column of sentences' ids."""
    width = usual_width([row.cells for row in sample])
    if width > 10:  # OntoNotes adds a column for each verb
        width = min(len(row.cells) for row in sample if len(row.cells) > 10)
    columns = list(zip(*(row.cells for row in sample if len(row.cells) >= width), strict=False))
    notations = {at: found for at, cells in enumerate(columns) if (found := _notation_of(cells))}
    layout = replace(table, header=table.header if table.width == width else None, width=width)
    asked, words, sentences = find_roles(layout, options, tag=(), word=_WORDS, id=[_SENTENCES])
    if not (asked or (notations and width > 1)):
        untagged = (row for row in sample if not _PREFIXED.fullmatch(row.cells[-1]))
        raise next(untagged, sample[0]).unlike(_A_WORD, table.name)
    tag = asked[0] if asked else _entity_column(columns, notations, table.name)
    word = words[0] if words else _word_column(columns, tag)
    if notations.get(word) is _PREFIXED and any(cell[1:2] == "-" for cell in columns[word]):
        raise sample[0].unlike(_A_WORD, table.name)  # the file has tags and no words
    numbered = [at for at in range(word) if all(map(str.isdecimal, columns[at]))]
    counter = next(iter(sentences or numbered[-1:]), None)
    # A tag in the last column is the last cell, even of a row that has one more or less.
    return word, -1 if tag == width - 1 else tag, notations.get(tag, _BARE), counter


def _entity_column(columns: _Columns, notations: dict[int, re.Pattern[str]], name: str) -> int:
    """The column that tags most words, and so has the outer entities. B-NP is no entity."""
    found = [at for at in notations if not any(map(_NOUN_CHUNK.fullmatch, set(columns[at])))]
    found = found or list(notations)
    if notations[found[0]] is _BRACKETED:  # the later ones hold the arguments of verbs
        return found[0]
    found = [at for at in found if at] or found  # the first holds words, if another holds tags
    best = min(found, key=lambda at: columns[at].count("O"))
    if len(found) > 1:
        note(
            f"{name} has tags in columns {listing([at + 1 for at in found])}. Column {best + 1} "
            "tags most words and is read; `tag_column` chooses another."
        )
    return best


def _word_column(columns: _Columns, tag: int) -> int:
    """The first that varies as words do, unlike a document's name or a word's number."""
    others = [at for at in range(len(columns)) if at != tag] or [0]
    worded = [at for at in others if any(cell.strip("0123456789.-") for cell in columns[at])]
    variety = {at: len(set(columns[at])) for at in worded or others[-1:]}
    return next(at for at in variety if 2 * variety[at] >= max(variety.values()))


def _sentence_starts(rows: list[Row], column: int | None) -> set[int]:
    """If no blank line ends a sentence: the lines where its id changes, or the words count anew."""
    if column is None or any(b.cells and not a.cells for a, b in pairwise(rows[_MOST_TITLES:])):
        return set()
    rows = [row for row in rows if row.cells[column:] and row.cells[0][:1] != "#"]
    ids = [(line, cells[column]) for line, cells in rows if cells[column]]  # a blank one goes on
    changes = {line for (_, last), (line, own) in pairwise(ids) if own != last}
    is_a_count = 2 * len(changes) >= len(rows)
    return {line for line, own in ids if own == ids[0][1]} if is_a_count else changes


def _notation_of(cells: Sequence[str]) -> re.Pattern[str] | None:
    """How a column writes entity tags, if it does."""
    counts = Counter(cells)

    def matching(pattern: re.Pattern[str]) -> float:
        return sum(n for cell, n in counts.items() if cell and pattern.fullmatch(cell)) / len(cells)

    has_prefixes = any(_PREFIXED.fullmatch(cell) and len(cell) > 1 for cell in counts)
    if counts["O"] > len(cells) / 10 and matching(_BARE) > 0.9:
        return _PREFIXED if has_prefixes else _BARE
    if matching(_PREFIXED) > 0.9:
        return _PREFIXED
    if counts["*"] and matching(_BRACKETED) == 1:
        return _BRACKETED
    return _IN_FIELD if any(map(_IN_FIELD.search, counts)) else None


def _tag_in(cells: list[str], word: int, tag: int, notation: re.Pattern[str]) -> str:
    """The row's tag, or an empty string if the row is no word with its tag."""
    if max(word, tag) >= len(cells) or word == tag % len(cells) or not cells[word]:
        return ""
    if notation is _IN_FIELD:
        return found[1] if (found := _IN_FIELD.search(cells[tag])) else "O"
    return cells[tag] if notation.fullmatch(cells[tag]) else ""


def _brackets_as_bio(cells: list[str]) -> list[str]:
    tags, open_kind = [], ""
    for cell in cells:
        kind = cell.strip("(*)")
        tags.append(f"B-{kind}" if kind else f"I-{open_kind}" if open_kind else "O")
        open_kind = "" if cell.endswith(")") else kind or open_kind
    return tags


def _with_prefix(tag: str, spellings: dict[str, str]) -> str:
    """As `entities_in` reads it: PER is I-PER, and PER-B is B-PER.

    `spellings` collects the first spelling of each type, which stands for its other letter cases.
    """
    if tag in ("O", "o"):
        return "O"
    if not _PREFIXED.fullmatch(tag):
        place, kind = "I", tag
    elif tag[1:2] in ("-", "_", "") and tag[0].upper() in "BIESLUM":
        place, kind = tag[0].upper().replace("M", "I"), tag[2:] or "ENTITY"
    else:
        place, kind = tag[-1].upper(), tag[:-2]
    return f"{place}-{spellings.setdefault(kind.lower(), kind)}"
