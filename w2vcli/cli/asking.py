"""What the query commands share: one query from the arguments, or many from standard input."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from w2vcli.cli.console import say
from w2vcli.cli.output import Cell, print_json, print_lines, print_rows
from w2vcli.errors import UsageError, W2vError
from w2vcli.formats.lines import arriving_lines
from w2vcli.formats.loading import load_model
from w2vcli.formats.opening import is_standard_stream
from w2vcli.inventory import split_label
from w2vcli.query import Query
from w2vcli.report import note
from w2vcli.vectors import Vectors

Answer = Sequence[Sequence[Cell]]
_Asked = tuple[list[str], Query]
_SPACES = re.compile("[ \u3000]+")  # Chinese keyboards type the wide one


@dataclass
class Asking:
    example: str
    word_count: int | None  # None: any number
    columns: tuple[str, ...]
    prepare: Callable[[Vectors, Sequence[str]], Query]
    answer: Callable[[Vectors, Sequence[Query]], Iterator[Answer]]
    failures: int = 0

    def run(
        self,
        words: list[str] | None,
        path: Path,
        limit: int | None,
        encoding: str | None,
        as_json: bool,
    ) -> None:
        words = [] if words == ["-"] else words
        if words:
            self._check_count(words)
        elif is_standard_stream(path):
            raise UsageError("Standard input cannot hold both the vectors and the queries.")
        vectors = load_model(path, limit, scan=False).vectors
        if words:
            self._answer_one(vectors, words, as_json)
        else:
            self._answer_input(vectors, encoding, as_json)

    def _answer_one(self, vectors: Vectors, words: list[str], as_json: bool) -> None:
        query = self.prepare(vectors, words)
        rows = next(self.answer(vectors, [query]))
        if as_json:
            print_json(self._document(words, query, rows))
        elif len(self.columns) == 1:
            print_lines(rows)
        else:
            print_rows([column.title() for column in self.columns], rows)

    def _answer_input(self, vectors: Vectors, encoding: str | None, as_json: bool) -> None:
        documents = []
        for batch in self._batches(vectors, encoding):
            answers = self.answer(vectors, [query for _, query in batch])
            for (words, query), rows in zip(batch, answers, strict=True):
                if as_json:
                    documents.append(self._document(words, query, rows))
                else:
                    print_lines((" ".join(words), *row) for row in rows)
        if as_json:
            print_json(documents)
        if self.failures:
            raise typer.Exit(1)

    def _batches(self, vectors: Vectors, encoding: str | None) -> Iterator[list[_Asked]]:
        number = 0
        for arrived in self._typed_lines() if sys.stdin.isatty() else arriving_lines("-", encoding):
            batch = []
            for line in arrived:
                number += 1
                try:
                    if words := self._words_of(line, vectors):
                        self._check_count(words)
                        batch.append((words, self.prepare(vectors, words)))
                except W2vError as error:
                    self.failures += 1
                    say(f"error: standard input, line {number}: {error}")
            yield batch

    def _typed_lines(self) -> Iterator[list[str]]:
        note(f"Type one query a line, such as `{self.example}`. Ctrl-D ends.")
        # Backspace can leave half a character behind.
        sys.stdin.reconfigure(errors="replace")  # type: ignore[union-attr]
        return ([line.rstrip("\n")] for line in sys.stdin)

    def _words_of(self, line: str, vectors: Vectors) -> list[str]:
        """Tabs, if there are any, part words that may have spaces; `new york` may be one word."""
        line = line.strip(" \t")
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

    def _document(self, words: list[str], query: Query, rows: Answer) -> dict[str, Any]:
        results = [dict(zip(self.columns, row, strict=True)) for row in rows]
        senses = [term.word for term in query.terms if split_label(term.word)]
        return {
            "query": words,
            **({"senses": senses} if senses else {}),
            "composed": [term.word for term in query.terms if term.row is None],
        } | (results[0] if len(self.columns) == 1 else {"results": results})
