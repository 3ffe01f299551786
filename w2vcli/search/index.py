"""A file's rows: read as often as needed, searched or compared, and saved with what was found."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from w2vcli.errors import W2vError
from w2vcli.formats.loading import VectorsSource, as_vectors
from w2vcli.io.atomic import check_output, note_saved, replacing
from w2vcli.io.containers import files_of
from w2vcli.io.decoding import arriving_lines
from w2vcli.io.opening import Source, check_one_stream, is_standard_stream, paths_among
from w2vcli.io.options import ReadOptions
from w2vcli.io.tables.table import Table, batches_of
from w2vcli.io.tables.writing import check_table_name, save_columns
from w2vcli.io.texts import OpenedTexts, open_texts
from w2vcli.queries.words import Unanswered
from w2vcli.report import busy, counted, listing, note, quietly
from w2vcli.settings import DEFAULT_VECTORS, Count, check, entry_point
from w2vcli.text.copies import wording
from w2vcli.vectors.embedding import BATCH_TEXTS
from w2vcli.vectors.query import DEFAULT_COUNT

Texts = Iterable[str] | Source


def check_files(output: Source | None, *inputs: object) -> None:
    """Refuse before the work two inputs on one stream, or an output that cannot be saved."""
    check_one_stream(*paths_among(*inputs))
    if output:
        check_table_name(output)
        check_output(output, files_of([p for p in paths_among(*inputs) if Path(p).exists()]))


class Rows:
    """Texts that can be read many times. A file is opened again, and a pipe or a list is held.

    Blank rows stay, so that a row's number is its place in the file.
    """

    def __init__(self, given: Texts, options: ReadOptions) -> None:
        self._given, self._options = given, options
        self._first = opened = open_texts(given, options, many=True)
        paths = [Path(path) for path in paths_among(given) if not is_standard_stream(path)]
        self._is_file = any(path.is_file() or path.is_dir() for path in paths)
        self._is_read, self._named = False, set[int]()
        if not self._is_file:
            if opened.table:
                opened.table.batches = list(opened.table.batches)
            opened.arrivals = list(map(list, opened.arrivals))

    def open(self) -> OpenedTexts:
        if self._is_read and self._is_file:
            with quietly():
                return open_texts(self._given, self._options, many=True)
        self._is_read = True
        return self._first

    def batches(self, title: str) -> Iterator[list[str]]:
        return counted(self.open().batches(BATCH_TEXTS), title, "rows")

    def texts(self) -> list[str]:
        return list(chain.from_iterable(self.batches("Reading")))

    def name_files(self, rows: Iterable[int]) -> None:
        """Note the files that hold these rows, if there were several, each file only once."""
        files = self._first.files
        for row in rows if files else ():
            start, name = files[bisect_right(files, row, key=lambda file: file[0]) - 1]
            if start not in self._named:
                self._named.add(start)
                note(f"Row {row + 1} is in {name}, whose rows start at {start + 1}.")

    def save(
        self, path: Source, columns: Mapping[str, Iterable], rows: Sequence[int] | None = None
    ) -> None:
        """Save all rows, or `rows` from 0, with more columns. Lines become a column `text`."""
        with quietly():
            opened = self.open()
            texts = ([text] for text in chain.from_iterable(opened.arrivals))
            table = opened.table or Table(str(path), "new", ["text"], 1, batches_of(texts))
            save_columns(table, path, columns, rows)
        note_saved(path)

    def save_as_they_are(self, path: Source, rows: Sequence[int]) -> None:
        """Lines stay lines, with any labels that the reader took off, unless `path` is a table."""
        if self._first.table or Path(path).suffix.lower() not in ("", ".txt"):
            self.save(path, {}, rows)
            return
        with quietly():
            texts = self.texts()
            if self._is_file:
                lines = Rows(self._given, replace(self._options, format="text")).texts()
                texts = lines if len(lines) == len(texts) else texts
        with replacing(path) as scratch:
            scratch.write_bytes("".join(f"{texts[row]}\n" for row in rows).encode(errors="replace"))
        note_saved(path)


class Hit(NamedTuple):
    row: int  # from 1; a table's header is no row
    score: float  # 1 for the same words
    text: str


class Hits(list[Hit]):
    """The rows nearest to `query`, the best first."""

    def __init__(self, query: str, hits: Iterable[Hit]) -> None:
        super().__init__(hits)
        self.query = query

    def __repr__(self) -> str:
        return f"Hits({listing([f'{row} {score:.4f} {text!r}' for row, score, text in self])})"

    def to_json(self) -> dict[str, Any]:
        return {"query": self.query, "results": [hit._asdict() for hit in self]}


Answers = Iterator[Hits | Unanswered]


class SearchIndex:
    """Texts made ready for any number of queries. `texts` is a list, or a file of lines or rows.

    With `vectors=None`, rows are found by spelling alone. "auto" takes vectors.w2v if it exists.
    """

    @entry_point
    def __init__(
        self,
        vectors: VectorsSource | None,
        texts: Texts,
        *,
        limit: Count | None = None,
        progress: bool = False,
        **reading: Any,
    ) -> None:
        from w2vcli.search.ranking import Ranker  # `duplicates` needs no kernel

        check_files(None, vectors, texts)
        if vectors == "auto":
            vectors = DEFAULT_VECTORS if Path(DEFAULT_VECTORS).exists() else None
            note(f"Using the vectors in {vectors}." if vectors else "Searching without vectors.")
        loaded = None if vectors is None else as_vectors(vectors, limit)
        self._rows = Rows(texts, ReadOptions.of(reading))
        self.texts = self._rows.texts()
        with busy("Indexing"):
            self._ranker = Ranker(self.texts, loaded)

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"SearchIndex({len(self):,} rows)"

    @entry_point
    def search(self, query: str, n: Count = DEFAULT_COUNT) -> Hits:
        """The `n` best rows, or fewer if no more are like the query in any way."""
        (answer,) = self._answer([(1, query)], n)
        if isinstance(answer, Unanswered):
            raise answer.error
        return answer

    @entry_point
    def search_many(self, queries: Texts, n: Count = DEFAULT_COUNT) -> Answers:
        """An answer for each query of a list, or for each line of a file that is not blank."""
        if not isinstance(queries, str | PathLike):
            return self._answer(list(enumerate(check("queries", list(queries), list[str]), 1)), n)
        numbers, arrivals = count(1), arriving_lines(queries, None, "one query a line")
        numbered = ([(next(numbers), line) for line in lines] for lines in arrivals)
        asked = ([(at, line) for at, line in lines if line.strip()] for lines in numbered)
        return chain.from_iterable(self._answer(queries, n) for queries in asked)

    def _saving(self, answers: Answers, path: Source) -> Answers:
        """The same answers. After the last, their rows are saved with their queries."""
        found: list[Hits] = []
        for answer in answers:
            found += [answer] if isinstance(answer, Hits) else []
            yield answer
        self._save(path, [*chain(*found)], query=[hits.query for hits in found for _ in hits])

    def _save(self, path: Source, hits: list[Hit], **columns: list[str]) -> None:
        scores = [round(hit.score, 4) for hit in hits]
        self._rows.save(path, {**columns, "score": scores}, [hit.row - 1 for hit in hits])

    def _answer(self, numbered: list[tuple[int, str]], n: int) -> Answers:
        for start in range(0, len(numbered), BATCH_TEXTS):
            numbers, queries = zip(*numbered[start : start + BATCH_TEXTS], strict=True)
            ranked = self._ranker.rank(queries, n)
            for number, query, (rows, scores) in zip(numbers, queries, ranked, strict=True):
                self._rows.name_files(rows.tolist())
                found = zip(rows.tolist(), scores.tolist(), strict=True)
                hits = Hits(query, (Hit(row + 1, score, self.texts[row]) for row, score in found))
                unlike = "is like a word of the texts, in meaning or in spelling"
                yield hits or Unanswered(number, W2vError(f"No word of {query[:60]!r} {unlike}."))


@entry_point
def search(
    vectors: VectorsSource | None,
    texts: Texts,
    query: str,
    n: Count = DEFAULT_COUNT,
    *,
    output: Source | None = None,
    **options: Any,
) -> Hits:
    """The `n` texts that best match `query`. `options` are those of `SearchIndex`.

    `output` gets their whole rows, with a column `score`.
    """
    check_files(output, vectors, texts)
    index = SearchIndex(vectors, texts, **options)
    hits = index.search(query, n)
    if output:
        index._save(output, hits)
    return hits


@entry_point
def search_many(
    vectors: VectorsSource | None,
    texts: Texts,
    queries: Texts,
    n: Count = DEFAULT_COUNT,
    *,
    output: Source | None = None,
    **options: Any,
) -> Answers:
    """As `search`, for a list of queries or a file with one on each line."""
    check_files(output, vectors, texts, queries)
    index = SearchIndex(vectors, texts, **options)
    answers = index.search_many(queries, n)
    return index._saving(answers, output) if output else answers


class Copies(NamedTuple):
    rows: list[int]  # from 1, rising
    texts: list[str]


@entry_point
def duplicates(
    texts: Texts, *, output: Source | None = None, progress: bool = False, **reading: Any
) -> list[Copies]:
    """The groups of rows that differ only in case, spacing and the punctuation of prose.

    `output` gets all the rows but the later ones of each group.
    """
    check_files(output, texts)
    rows = Rows(texts, ReadOptions.of(reading))
    every, places = rows.texts(), dict[str, list[int]]()
    with busy("Comparing"):
        for row, text in enumerate(every, 1):
            places.setdefault(wording(text), []).append(row)
    repeated = (found for words, found in places.items() if words and len(found) > 1)
    groups = [Copies(found, [every[row - 1] for row in found]) for found in repeated]
    rows.name_files(row - 1 for group in groups for row in group.rows)
    copies = {row - 1 for group in groups for row in group.rows[1:]}
    note(f"{len(copies):,} of {len(every):,} rows are near-copies of an earlier row.")
    if output:
        rows.save_as_they_are(output, [row for row in range(len(every)) if row not in copies])
    return groups
