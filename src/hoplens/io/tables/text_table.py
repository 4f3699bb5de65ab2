"""Tables in text files."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from hoplens.data.numbers import Notation
from hoplens.errors import InputError
from hoplens.io.limits import bounded_lines
from hoplens.io.source import Source
from hoplens.io.tables import text
from hoplens.io.tables.dialect import Dialect, settle, without_networkx_data
from hoplens.io.tables.header import Expectation, find_start
from hoplens.io.tables.spreadsheet import unguarded_name
from hoplens.io.tables.table import Batch, Line, Table

_SAMPLE_LINES, _SAMPLE_CHARS = 200, 100_000


def _first_lines(source: Source) -> list[str]:
    with source.reading(), source.text() as stream:
        lines = text.next_lines(stream, source.name).split("\n", _SAMPLE_LINES * 50)[:-1]
    comments = next((i for i, line in enumerate(lines) if line.strip()[:1] not in ("#", "%", "")), 0)
    rows = max(min(_SAMPLE_LINES, _SAMPLE_CHARS * len(lines) // max(sum(map(len, lines)), 1)), 25)
    return lines[: comments + rows]


def _lines(source: Source, dialect: Dialect) -> Iterator[Line]:
    with source.reading(), source.text() as stream:
        for number, line in enumerate(bounded_lines(stream, source.name), 1):
            line = without_networkx_data(line) if dialect.networkx else line
            if not dialect.is_comment(line) and any(cells := dialect.split(line.rstrip("\n"))):
                yield Line(number, [unguarded_name(cell) for cell in cells] if "'" in line else cells)


def read(source: Source, expect: Expectation) -> Table:
    name, lines = source.name, _first_lines(source)
    dialect = settle(lines, expect.is_header)
    if dialect.networkx:
        lines = [without_networkx_data(line) for line in lines]
    start = find_start(lines, dialect, expect)
    if not start.names and start.line >= len(lines):
        raise InputError(f"{name} is empty: it has no header and no rows")
    names = [unguarded_name(name) for name in start.names or map(str, range(1, dialect.width + 1))]
    narrowest = min((len(dialect.split(line)) for line in lines[start.line :] if line), default=len(names))
    while len(names) > max(narrowest, 1) and not names[-1]:  # a separator ends the header, but not every row
        names.pop()
    konect = re.match(r"%\s*(sym|asym|bip)\s+(\w+)", lines[0])
    notes = list(start.notes)
    if konect and konect[1] == "asym":
        notes.append("declared directed; directions are kept only with `directed=True`")
    if not start.names and len(names) > 2 and (dialect.networkx or (konect and konect[2] != "unweighted")):
        names[2] = "weight"
    width = len(names)

    def make(block: text.Block) -> Batch:
        columns, numbers = text.parse(block, dialect, width, name)
        return Batch(columns, f"{name}, line", numbers)

    def batches(used: Sequence[int] | None) -> Iterator[Callable[[], Batch]]:
        with source.reading(), source.text() as stream:
            for _ in range(start.line):
                stream.readline()
            for block in text.blocks(start.line + 1, stream, dialect, name, notes):
                yield partial(make, block)

    return Table(
        name,
        names,
        batches,
        lines=partial(_lines, source, dialect),
        has_header=bool(start.names),
        may_have_header=start.may_have_header,
        bipartite=bool(konect and konect[1] == "bip"),
        notation=Notation(dialect.decimal, semicolons=dialect.separator == ";"),
        notes=notes,
    )
