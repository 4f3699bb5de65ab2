"""A table in any format: named columns that arrive in batches of Arrow arrays, or else rows of text."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hoplens.data.arrow import is_list, plain
from hoplens.data.numbers import Notation
from hoplens.errors import InputError, examples, shown
from hoplens.io.tables.dialect import LEAST_SAMPLE_ROWS, SAMPLE_ROWS, Dialect
from hoplens.names import find_column
from hoplens.runtime.lazy import cached_property
from hoplens.runtime.resources import is_capped, require_memory
from hoplens.runtime.threads import stream_map

T = TypeVar("T")
_HEAD_CELLS = 20_000  # wide rows make the head shorter, as its cells are Python strings
_BYTES_PER_CELL = 100


class Batch(NamedTuple):
    columns: Sequence[pa.Array]
    where: str  # such as "edges.csv, line"
    lines: int | NDArray[np.intp]  # of each row, or of the first if the rest follow

    def place(self, row: int) -> str:
        return f"{self.where} {self.lines + row if isinstance(self.lines, int) else self.lines[row]}"


class Line(NamedTuple):
    number: int
    cells: list[str]


class Head(NamedTuple):
    lines: list[Line]
    is_whole: bool  # there are no more


@dataclass
class Table:
    name: str
    names: list[str]
    # Given the columns that will be used (None: all), yields calls that each make a batch. It may be called again.
    batches: Callable[[Sequence[int] | None], Iterable[Callable[[], Batch]]]
    # Every row that is no comment and not empty, with any title and header, for a table that may be no list of records.
    lines: Callable[[], Iterator[Line]] | None = None
    has_header: bool = True
    may_have_header: bool = False  # the first row may be a header
    index: int | None = None  # the column that pandas has marked as its index
    has_row_numbers: bool = False  # pandas has marked the rows' numbers as its index
    bipartite: bool = False  # as the file declares
    notation: Notation = field(default_factory=Notation)
    notes: list[str] = field(default_factory=list)
    dialect: Dialect | None = None  # of a text file
    # Of text that quotes its names: the first line with NA, unquoted, in one of some columns. R writes a gap so.
    find_bare_na: Callable[[Sequence[int]], int | None] = lambda columns: None
    titles: tuple[int, ...] = ()  # the lines above the header that were skipped

    @staticmethod
    def of(name: str, names: list[str], columns: Sequence[pa.Array], unit: str) -> Table:
        """A table of Arrow arrays that are at hand. Messages call a row a `unit`."""
        return Table(name, names, lambda used: [partial(Batch, columns, f"{name}, {unit}", 1)])

    def column(self, name: str, argument: str) -> int:
        """The place of a column that the user has named, by its name or its number."""
        name = str(name)
        found = find_column(self.names, name)
        if found is None and name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        if found is None:
            raise InputError(
                f"`{argument}=`: {self.name} has no column {shown(name)}; it has {examples(self.names, 12)}"
            )
        if self.names.count(self.names[found]) > 1:
            raise InputError(f"{self.name} has two columns named {shown(name)}; rename one, or give its number")
        return found

    def optional_column(self, name: str | None, default: str) -> int | None:
        """The column that `name` gives, else the one called `default`, if there is one."""
        if name is None and find_column(self.names, default) is None:
            return None
        return self.column(default if name is None else name, default)

    def map(self, work: Callable[[Batch], T], used: Sequence[int] | None = None) -> Iterator[T]:
        """The result of `work` on each batch, in order, computed on several threads."""
        return stream_map(lambda make: work(make()), self.batches(used))

    def all_lines(self) -> Iterator[Line]:
        lines = self.lines() if self.lines else self._typed_lines()
        return self._within_cap(lines) if is_capped() else lines

    def _within_cap(self, lines: Iterator[Line]) -> Iterator[Line]:
        """Whoever takes all the lines makes edges of their cells, so room is asked for as they come."""
        cells = granted = 0
        for line in lines:
            cells += len(line.cells) - line.cells.count("0")
            if cells > granted:
                granted = cells + _HEAD_CELLS
                require_memory(_BYTES_PER_CELL * granted, f"reading {self.name}")
            yield line

    def _typed_lines(self) -> Iterator[Line]:
        """The rows of typed columns as text, with the index first and each list spread out."""
        order = sorted(range(len(self.names)), key=lambda i: i != self.index)
        yield Line(0, [self.names[i] for i in order])
        number = 0
        for make in self.batches(None):
            batch = make()
            for start in range(0, len(batch.columns[0]), SAMPLE_ROWS + 1):
                columns = [plain(batch.columns[i][start : start + SAMPLE_ROWS + 1]) for i in order]
                cells = [
                    column.to_pylist() if is_list(column) else [[c] for c in cell_texts(column)] for column in columns
                ]
                for row in zip(*cells, strict=True):
                    number += 1
                    yield Line(number, [str(item) for items in row for item in items or ()])

    @cached_property
    def head(self) -> Head:
        lines, rest = [], self.all_lines()
        for line in islice(rest, SAMPLE_ROWS):
            lines.append(line)
            if len(lines) >= LEAST_SAMPLE_ROWS and len(lines) * len(line.cells) > _HEAD_CELLS:
                break
        return Head(lines, next(rest, None) is None)

    def unclear(self, question: str, remedy: str) -> InputError:
        """The error for content that leaves two readings. It shows the first rows as they were understood."""
        rows = "; ".join(f"[{examples(line.cells, 6)}]" for line in self.head.lines[:3])
        return InputError(f"{self.name}: {question} Its first rows are {rows}. {remedy}")

    def all_notes(self) -> list[str]:
        return [*title_notes(self.titles), *self.notes, *self.notation.notes.values()]


def title_notes(lines: Iterable[int]) -> list[str]:
    return [f"line {line} was taken for a title" for line in lines]


def cell_texts(column: pa.Array) -> list[str]:
    """The cells of an Arrow array as text; an empty one is ""."""
    try:
        cells = plain(column).cast(pa.large_string()).to_pylist()
    except pa.ArrowException:
        cells = column.to_pylist()
    return ["" if cell is None else str(cell) for cell in cells]
