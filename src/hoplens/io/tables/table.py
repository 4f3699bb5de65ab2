"""Tables in any format, as named columns that arrive in batches of Arrow arrays."""

from __future__ import annotations

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar

from numpy.typing import NDArray

from hoplens.data.join import find_column
from hoplens.errors import InputError, counted, examples, shown
from hoplens.io.source import Source
from hoplens.io.tables import text
from hoplens.io.tables.dialect import settle, without_networkx_data
from hoplens.io.tables.header import Expectation, find_start
from hoplens.io.tables.spreadsheet import unguarded_name
from hoplens.runtime.threads import stream_map

T = TypeVar("T")
TABLE_FORMATS = ("text", "xlsx", "parquet", "folder")
_SAMPLE_LINES, _SAMPLE_CHARS = 200, 100_000


class Batch(NamedTuple):
    columns: Sequence[Any]
    where: str  # such as "edges.csv, line"
    lines: int | NDArray[Any]  # of each row, or of the first if the rest follow

    def place(self, row: int) -> str:
        return f"{self.where} {self.lines + row if isinstance(self.lines, int) else self.lines[row]}"


@dataclass
class Table:
    name: str
    names: list[str]
    # Given the columns that will be used (None: all), yields calls that each make a batch.
    batches: Callable[[Sequence[int] | None], Iterable[Callable[[], Batch]]]
    has_header: bool = True
    doubtful: bool = False  # the first row may be a header
    decimal: str | None = None
    usual_decimal: str | None = None  # what "1,234" and "1.234" hold where nothing else shows it
    notes: list[str] = field(default_factory=list)

    def column(self, name: str, flag: str) -> int:
        """The place of a column that the user has named, by its name or its number."""
        name = str(name)
        found = find_column(self.names, name)
        if found is None and name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        if found is None:
            raise InputError(f"{flag}: {self.name} has no column {shown(name)}; it has {examples(self.names, 12)}")
        if self.names.count(self.names[found]) > 1:
            raise InputError(f"{self.name} has two columns named {shown(name)}; rename one")
        return found

    def optional_column(self, name: str | None, default: str) -> int | None:
        """The column that `name` gives, else the one called `default`, if there is one."""
        if name is None and find_column(self.names, default) is None:
            return None
        return self.column(default if name is None else name, f"--{default}")

    def map(self, work: Callable[[Batch], T], used: Sequence[int] | None = None) -> Iterator[T]:
        """The result of `work` on each batch, in order, computed on several threads."""
        return stream_map(lambda make: work(make()), self.batches(used))


def _text_table(name: str, stream: Any, expect: Expectation, separator: str | None = None) -> Table:
    head = text.next_lines(stream, name)
    lines = head.split("\n", _SAMPLE_LINES * 50)[:-1]
    comments = next((i for i, line in enumerate(lines) if line.strip()[:1] not in ("#", "%", "")), 0)
    rows = max(min(_SAMPLE_LINES, _SAMPLE_CHARS * len(lines) // max(sum(map(len, lines)), 1)), 25)
    lines = lines[: comments + rows]
    dialect = settle(lines, expect.is_header, separator)
    if dialect.networkx:
        lines = [without_networkx_data(line) for line in lines]
    start = find_start(lines, dialect, expect)
    width = len(start.names) if start.names else dialect.width
    names = [unguarded_name(name) for name in start.names] if start.names else [str(i + 1) for i in range(width)]
    narrowest = min((len(dialect.split(line)) for line in lines[start.line :] if line), default=width)
    while width > max(narrowest, 1) and not names[-1]:  # a separator ends the header, but not every row
        width, names = width - 1, names[:-1]
    konect = bool(lines) and re.match(r"%\s*(sym|asym|bip)\s+(\w+)", lines[0])
    notes = list(start.notes)
    if konect and konect[1] == "bip":
        notes.append("declared bipartite: both sides count from 1, and equal ids were read as one node")
    if konect and konect[1] == "asym":
        notes.append("declared directed; directions are kept only with --directed")
    if not start.names and width > 2 and (dialect.networkx or (konect and konect[2] != "unweighted")):
        names[2] = "weight"

    def make(block: text.Block) -> Batch:
        columns, numbers = text.parse(block, dialect, width, name)
        return Batch(columns, f"{name}, line", numbers)

    def batches(used: Sequence[int] | None) -> Iterator[Callable[[], Batch]]:
        for block in text.blocks(head.split("\n", start.line)[-1], start.line + 1, stream, dialect, name, notes):
            yield partial(make, block)

    if not start.names and start.line >= len(lines):
        raise InputError(f"{name} is empty: it has no header and no rows")
    usual = "," if dialect.separator == ";" else None
    return Table(name, names, batches, bool(start.names), start.doubtful, dialect.decimal, usual, notes)


def _sheet_table(source: Source, expect: Expectation, wanted: str | None) -> Table:
    """A spreadsheet has titles and empty rows as a text table does, so it is read as one."""
    from python_calamine import CalamineWorkbook

    with source.blamed("xlsx"), source.open() as stream, warnings.catch_warnings(action="ignore"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        names = book.sheet_names
        if wanted is not None and wanted not in names:
            raise InputError(f"{source.name} has no sheet {shown(wanted)}; it has {examples(names, 12)}")
        usual = find_column(names, "edges" if expect.id_columns == 2 else "nodes")
        candidates = [wanted] if wanted is not None else names if usual is None else [names[usual]]
        sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in candidates}
    headed = (n for n, rows in sheets.items() if any(expect.is_header(list(map(str, r))) for r in rows[:20]))
    chosen = next(headed, None) or next((name for name, rows in sheets.items() if rows), candidates[0])
    rows = [
        [int(c) if isinstance(c, float) and c.is_integer() and abs(c) < 1e15 else c for c in row]
        for row in sheets[chosen]
    ]
    used = [i for i, column in enumerate(zip(*rows, strict=True)) if any(cell != "" for cell in column)]
    as_text = io.StringIO()
    csv.writer(as_text, lineterminator="\n").writerows([row[i] for i in used] for row in rows)
    as_text.seek(0)
    table = _text_table(source.name, as_text, expect, ",")
    if len(names) > 1 and wanted is None:
        flag = "--sheet" if expect.id_columns == 2 else "--nodes-sheet"
        table.notes.append(f"read the sheet {shown(chosen)} of {counted(len(names), 'sheet')} ({flag} picks another)")
    return table


def _parquet_table(source: Source) -> Table:
    from pyarrow import parquet

    paths = [source.seekable()]
    if source.format == "folder":
        paths = sorted(p for p in source.path.rglob("*") if p.is_file() and p.name[0] not in "._")
        if not paths:
            raise InputError(f"{source.name} is a folder with no Parquet parts in it")
    with source.blamed("Parquet"):
        names = parquet.read_schema(paths[0]).names

    def batches(used: Sequence[int] | None) -> Iterator[Callable[[], Batch]]:
        wanted = names if used is None else [names[i] for i in used]
        for path in paths:
            where, row = f"{path if len(paths) > 1 else source.name}, row", 1
            with (
                source.blamed("Parquet"),
                parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file,
            ):
                for batch in file.iter_batches(max((1 << 19) // len(wanted), 4096), columns=wanted):
                    yield partial(Batch, [batch[name] if name in wanted else None for name in names], where, row)
                    row += len(batch)

    return Table(source.name, ["" if name == "__index_level_0__" else name for name in names], batches)


@contextmanager
def open_table(source: Source, expect: Expectation, decimal: str | None, sheet: str | None) -> Iterator[Table]:
    """The table in a file of one of the TABLE_FORMATS."""
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be '.' or ','; received {shown(decimal)}")
    with source.blamed(), ExitStack() as stack:
        if source.format == "text":
            table = _text_table(source.name, stack.enter_context(source.text()), expect)
        elif source.format == "xlsx":
            table = _sheet_table(source, expect, sheet)
        elif source.format in TABLE_FORMATS:
            table = _parquet_table(source)
        else:
            raise InputError(f"{source.name} is in the {source.format} format, which is not a table")
        table.decimal = decimal or table.decimal
        yield table
