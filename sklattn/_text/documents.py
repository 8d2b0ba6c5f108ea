"""Rows of text or of token ids, and the words that a model reads of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from sklattn._text.characters import NEXT_COLUMN, CharacterRules
from sklattn._text.words import MAX_WORD, NEWEST_RULES, RULES, WordRules

Kind = Literal["text", "ids"]
T = TypeVar("T")


@dataclass(frozen=True)
class Tokenization:
    """How rows become words. A model keeps the way that it was fitted with."""

    word_rules: int = NEWEST_RULES
    #: Whether the id 0 is a category like any other, rather than padding.
    keeps_zeros: bool = False
    #: Whether the columns of a long row share ``max_length``. Before format 3 the first columns
    #: took all of it, and only ``MAX_WORD`` characters were looked at for each word.
    shares_length: bool = True
    #: With "char", each character is what the code calls a word.
    analyzer: str = "word"

    @property
    def rules(self) -> WordRules | CharacterRules:
        return CharacterRules() if self.analyzer == "char" else RULES[self.word_rules]


@dataclass(frozen=True)
class Documents:
    """Rows of X: an object table of strings, or an integer table of ids.

    An id is treated as the word that spells it, so later code has one path.
    """

    cells: np.ndarray
    kind: Kind
    names: list[Any]
    tokenization: Tokenization = field(default_factory=Tokenization)
    #: The columns of numbers and categories, if there are any.
    side: pd.DataFrame | None = None

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: Any) -> "Documents":
        side = None if self.side is None else self.side.iloc[rows]
        return replace(self, cells=self.cells[rows], side=side)

    @property
    def are_characters(self) -> bool:
        return self.tokenization.analyzer == "char"

    def words(self, limit: int | None = None) -> Iterator[list[str]]:
        """Yield up to `limit` words of each row, the columns one after another."""
        return (words for words, _ in self.cut_words(limit))

    def cut_words(self, limit: int | None) -> Iterator[tuple[list[str], bool]]:
        """Yield the same, and whether the row has more."""
        split = self.tokenization.rules.split
        for row in self.cells:
            if self.kind == "ids":
                ids = row[self._indices(row)]
                yield list(map(str, ids[:limit].tolist())), len(ids[:limit]) < len(ids)
            else:
                columns, is_cut = self._by_column(row, limit, split, lambda _: NEXT_COLUMN)
                yield [word for column in columns for word in column], is_cut

    def _by_column(
        self,
        row: Sequence[str],
        limit: int | None,
        find: Callable[[str, int | None], list[T]],
        end: Callable[[str], Any] = lambda cell: (len(cell), len(cell)),
    ) -> tuple[list[list[T]], bool]:
        """Return what `find` gives for the words that are read of each cell, and if any is cut.

        Of characters, each cell but the last gets a token for its `end`.
        """
        is_cut = False
        if limit and not self.tokenization.shares_length:
            n_characters = (limit + 1) * MAX_WORD
            is_cut = any(len(cell) > n_characters for cell in row)
            row = [cell[:n_characters] for cell in row]
        columns = [find(cell, limit and limit + 1) for cell in row]
        if self.are_characters and any(columns):
            for found, cell in zip(columns[:-1], row, strict=False):
                found.append(end(cell))
        if limit is None or sum(map(len, columns)) <= limit:
            return columns, is_cut
        order = list(range(len(columns)))
        if self.tokenization.shares_length:  # the shortest first: the others get what it leaves
            order.sort(key=lambda column: len(columns[column]))
        for done, column in enumerate(order):
            share = limit // (len(order) - done) if self.tokenization.shares_length else limit
            columns[column] = columns[column][:share]
            limit -= len(columns[column])
        return columns, True

    def _indices(self, ids: np.ndarray) -> np.ndarray:
        return np.arange(len(ids)) if self.tokenization.keeps_zeros else np.flatnonzero(ids)

    def locate(self, row: int, limit: int | None) -> list[tuple[int, int, int, str]]:
        """Return ``(column, start, end, spelling)`` for each of a row's words."""
        cells = self.cells[row]
        if self.kind == "ids":
            return [(0, i, i + 1, str(cells[i])) for i in self._indices(cells)[:limit]]
        columns, _ = self._by_column(cells, limit, self.tokenization.rules.spans)
        return [
            (column, start, end, cells[column][start:end])
            for column, spans in enumerate(columns)
            for start, end in spans
        ]

    def read_parts(self, row: int, limit: int) -> list[tuple[str, list[tuple[int, int]]]]:
        """Return the part of each of a row's cells that is read, and the offsets of its words."""
        cells, find = self.cells[row], self.tokenization.rules.spans
        columns, is_cut = self._by_column(cells, limit, find)
        parts = []
        for cell, spans in zip(cells, columns, strict=True):
            if is_cut and len(find(cell, len(spans) + 1)) > len(spans):
                cell = cell[: spans[-1][1]] if spans else ""
            parts.append((cell, spans))
        return parts

    def as_written(self, row: int, limit: int) -> tuple[str, list[tuple[int, int]]]:
        """Return what is read of a row as one string, and the offsets of its words."""
        text, spans = "", []
        for part, own in self.read_parts(row, limit):
            if text and part:
                text += " "
            spans += [(len(text) + start, len(text) + end) for start, end in own]
            text += part
        return text, spans

    def tokens(self, limit: int, with_column: bool = False) -> pd.DataFrame:
        """Return where each row's words stand. An empty row has one empty token."""
        names = self.names if self.names and self.kind == "text" else [None]
        records = [
            (row, names[column], spelling, start, end)
            for row in range(len(self))
            for column, start, end, spelling in self.locate(row, limit) or [(0, 0, 0, "")]
        ]
        tokens = pd.DataFrame(records, None, ["row", "column", "token", "start", "end"], object)
        tokens = tokens.astype({"row": int, "start": int, "end": int})
        return tokens if with_column or len(names) > 1 else tokens.drop(columns="column")

    def with_tokenization(self, tokenization: Tokenization) -> "Documents":
        return Documents(self.cells, self.kind, self.names, tokenization, self.side)

    def analyzed(self, analyzer: str) -> "Documents":
        """Return these rows, to be read by that analyzer. Token ids have no characters."""
        own = replace(self.tokenization, analyzer=analyzer)
        return self.with_tokenization(own) if self.kind == "text" else self

    def joined(self) -> list[str]:
        """Return one string per row."""
        if self.kind == "ids":
            return [" ".join(words) for words in self.words()]
        return [" ".join(filter(None, row)) for row in self.cells]
