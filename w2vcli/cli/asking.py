"""What the query commands share: from words, in the arguments or on a line, to their answer."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from w2vcli.cli.output import Cell, print_json, print_lines, print_rows
from w2vcli.cli.standard_input import Answer, answer_lines
from w2vcli.errors import UsageError
from w2vcli.formats.loading import load_model
from w2vcli.io.opening import check_one_stream
from w2vcli.vectors.inventory import split_label
from w2vcli.vectors.query import Query
from w2vcli.vectors.vectors import Vectors

Rows = Sequence[Sequence[Cell]]
_Asked = tuple[list[str], Query]
_SPACES = re.compile("[ \u3000]+")  # Chinese keyboards type the wide one


@dataclass(frozen=True)
class Asking:
    example: str
    word_count: int | None  # None: any number
    columns: tuple[str, ...]  # with only one, the answer is a lone figure and not a table
    prepare: Callable[[Vectors, Sequence[str]], Query]
    search: Callable[[Vectors, Sequence[Query]], Iterator[Rows]]

    def run(
        self,
        words: list[str] | None,
        path: Path,
        limit: int | None,
        encoding: str | None,
        as_json: bool,
    ) -> None:
        if words and words != ["-"]:
            self._check_count(words)
            self._answer_words(load_model(path, limit, scan=False).vectors, words, as_json)
        else:
            check_one_stream(path, "-")
            vectors = load_model(path, limit, scan=False).vectors
            read, answer = partial(self._read, vectors), partial(self._answers, vectors)
            answer_lines(read, answer, self.example, encoding, as_json)

    def _answer_words(self, vectors: Vectors, words: list[str], as_json: bool) -> None:
        [answer] = self._answers(vectors, [(words, self.prepare(vectors, words))])
        if as_json:
            print_json(answer.document)
        elif len(self.columns) == 1:
            print_lines(answer.rows)
        else:
            print_rows([column.title() for column in self.columns], answer.rows)

    def _read(self, vectors: Vectors, line: str) -> _Asked | None:
        if not (words := self._words_of(line, vectors)):
            return None  # a spreadsheet's empty row
        self._check_count(words)
        return words, self.prepare(vectors, words)

    def _answers(self, vectors: Vectors, batch: list[_Asked]) -> Iterator[Answer]:
        found = self.search(vectors, [query for _, query in batch])
        for (words, query), rows in zip(batch, found, strict=True):
            yield Answer(" ".join(words), rows, self._document(words, query, rows))

    def _words_of(self, line: str, vectors: Vectors) -> list[str]:
        """Tabs, if there are any, part words that may have spaces; `new york` may be one word."""
        words = line.split("\t") if "\t" in line else _SPACES.split(line)
        if len(words) > 1 and not self.word_count and vectors.find(line) is not None:
            return [line]
        if len(words) != (self.word_count or len(words)) and "\t" not in line:
            words = max(line.split(","), line.split(";"), words, key=len)  # from a spreadsheet
        return [word.strip(" ") for word in words if word.strip(" ")]

    def _check_count(self, words: list[str]) -> None:
        if self.word_count not in (None, len(words)):
            raise UsageError(
                f"Give {self.word_count} words, such as `{self.example}`, not {len(words)}."
            )

    def _document(self, words: list[str], query: Query, rows: Rows) -> dict[str, Any]:
        results = [dict(zip(self.columns, row, strict=True)) for row in rows]
        senses = [term.word for term in query.terms if split_label(term.word)]
        return {
            "query": words,
            **({"senses": senses} if senses else {}),
            "composed": [term.word for term in query.terms if term.row is None],
        } | (results[0] if len(self.columns) == 1 else {"results": results})
