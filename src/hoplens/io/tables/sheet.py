"""Tables in spreadsheets. Titles and headers are found as in a text table, and the cells keep their types."""

from __future__ import annotations

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa

from hoplens.data.arrow import from_numpy, from_texts
from hoplens.data.numbers import AMBIGUOUS_NUMBER, Notation, decimal_mark
from hoplens.errors import InputError, counted, examples, shown
from hoplens.io.limits import check_extent, unpacked_zip_size
from hoplens.io.source import Source
from hoplens.io.tables.dialect import SAMPLE_ROWS, TITLE_ROWS
from hoplens.io.tables.header import Expectation, find_start
from hoplens.io.tables.table import Batch, Line, Table
from hoplens.names import find_column
from hoplens.runtime.resources import require_memory

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

Cells = list[list[Any]]
_MEMORY_PER_XML_BYTE = 8
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)(\d+)["'][^>]*(?<!/)>""")
_BLOCK_BYTES = 1 << 22


class _Uncomputed(str):
    """A formula whose value the file does not hold."""


def is_workbook(source: Source) -> bool:
    if not source.start.startswith(b"PK\x03\x04"):
        return source.start.startswith(b"\xd0\xcf\x11\xe0")
    if re.match(rb"(?s).{30}(xl/|mimetypeapplication/vnd.oasis.opendocument.spreadsheet)", source.start):
        return True
    with source.reading("zip or xlsx"), zipfile.ZipFile(source.seekable()) as archive:
        return any(name.startswith("xl/workbook") for name in archive.namelist())


def sheet_xml(archive: zipfile.ZipFile, sheet: str) -> Iterator[bytes]:
    """A sheet's XML, some rows at a time. Nothing if the workbook is no xlsx file."""
    if "xl/workbook.xml" not in archive.namelist():
        return
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    keys = [value for each in sheets if each.get("name") == sheet for name, value in each.items() if "}id" in name]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") in keys)
    with archive.open(target[1:] if target.startswith("/") else f"xl/{target}") as member:
        left = b""
        while block := member.read(_BLOCK_BYTES):
            rows, end, left = (left + block).rpartition(b"row>")
            yield rows + end


def check_sheet(name: str, archive: zipfile.ZipFile, sheet: str) -> None:
    """Refuse a sheet that is nearly all empty."""
    rows = columns = filled = 0
    for xml in sheet_xml(archive, sheet):
        cells = _FILLED_CELL.findall(xml)
        rows = max([rows, *map(int, {row for _, row in cells})])
        columns = max([columns, *map(_column_number, {letters for letters, _ in cells})])
        filled += len(cells)
    check_extent(name, shown(sheet), rows, columns, filled)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _chosen_sheet(source: Source, expect: Expectation) -> tuple[str, Cells, list[str]]:
    """The name and the cells of the sheet to read, and the names of all."""
    from python_calamine import CalamineWorkbook

    with source.reading("xlsx"), source.open() as stream:
        if source.start.startswith(b"PK"):
            with zipfile.ZipFile(source.seekable()) as archive:
                require_memory(_MEMORY_PER_XML_BYTE * unpacked_zip_size(source.name, archive), f"reading {source.name}")
        book = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        names, wanted = book.sheet_names, expect.sheet
        if wanted is not None and wanted not in names:
            raise InputError(f"{source.name} has no sheet {shown(wanted)}; it has {examples(names, 12)}")
        usual = find_column(names, "edges" if expect.id_columns == 2 else "nodes")
        candidates = [wanted] if wanted is not None else names if usual is None else [names[usual]]
        sheets = {name: _cells(source, book, name) for name in candidates}
        headed = (
            n for n, rows in sheets.items() if any(expect.is_header(list(map(str, r))) for r in rows[:TITLE_ROWS])
        )
        chosen = next(headed, None) or next((name for name, rows in sheets.items() if rows), candidates[0])
        _add_faulty_cells(source, chosen, sheets[chosen])
    return chosen, sheets[chosen], names


def _cells(source: Source, book: CalamineWorkbook, sheet: str) -> Cells:
    if source.start.startswith(b"PK"):
        with zipfile.ZipFile(source.seekable()) as archive:
            check_sheet(source.name, archive, sheet)
    loaded = book.get_sheet_by_name(sheet)
    last_row, last_column = loaded.end or (0, 0)
    check_extent(source.name, shown(sheet), last_row + 1, last_column + 1, loaded.height * loaded.width)
    return loaded.to_python(skip_empty_area=False)


def _add_faulty_cells(source: Source, sheet: str, rows: Cells) -> None:
    """Calamine gives an error such as #DIV/0!, and a formula without a value, as an empty cell. Openpyxl tells."""
    if not source.start.startswith(b"PK"):
        return
    faulty = re.compile(rb"""t=["']e["']|<f\b[^>]*(/>|>[^<]*</f>)(?!\s*<v>[^<])""")
    with zipfile.ZipFile(source.seekable()) as archive:
        if not any(map(faulty.search, sheet_xml(archive, sheet))):
            return
    from openpyxl import load_workbook

    with source.open() as stream:
        data = stream.read()
    formulas, values = (load_workbook(io.BytesIO(data), True, data_only=only)[sheet] for only in (False, True))
    formulas.reset_dimensions()  # the declared extent may reach far beyond the cells
    values.reset_dimensions()
    for formula_row, value_row in zip(formulas.iter_rows(), values.iter_rows(), strict=True):
        for formula, value in zip(formula_row, value_row, strict=True):
            is_uncomputed = formula.data_type == "f" and value.value is None and value.data_type != "str"
            if is_uncomputed or value.data_type == "e":
                rows += [[] for _ in range(formula.row - len(rows))]
                row = rows[formula.row - 1]
                row += [""] * (formula.column - len(row))
                row[formula.column - 1] = _Uncomputed(formula.value) if is_uncomputed else value.value


def _text(cell: object) -> str:
    if not isinstance(cell, float):
        return cell if isinstance(cell, _Uncomputed) else str(cell).strip()
    if cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    return repr(cell) + "0" if re.fullmatch(AMBIGUOUS_NUMBER, repr(cell)) else repr(cell)  # 1.234 is no thousand


def _column(cells: Sequence[object]) -> pa.Array:
    if all(type(cell) in (int, float) or cell == "" for cell in cells):
        return from_numpy(np.array([np.nan if cell == "" else cell for cell in cells], np.float64))
    return from_texts([_text(cell) for cell in cells])


def _as_line(row: Sequence[object]) -> str:
    csv.writer(line := io.StringIO()).writerow(_text(cell).replace("\n", " ") for cell in row)
    return line.getvalue().rstrip("\r\n")


def read(source: Source, expect: Expectation) -> Table:
    sheet, rows, sheets = _chosen_sheet(source, expect)
    used = sorted({i for row in rows for i, cell in enumerate(row) if cell != ""})
    rows = [[row[i] if i < len(row) else "" for i in used] for row in rows]
    blank = next((i for i, row in enumerate(rows) if any(cell != "" for cell in row)), 0)
    sample = [_as_line(row) for row in rows[: blank + SAMPLE_ROWS]]
    start = find_start(sample, expect, ",")
    if not start.names and start.line >= len(sample):
        raise InputError(f"{source.name} is empty: it has no header and no rows")

    def is_data(row: list[object]) -> bool:
        may_be_comment = isinstance(row[0], str) and row[0].lstrip()[:1] in ("#", "%")
        return any(_text(cell) for cell in row) and not (may_be_comment and start.dialect.is_comment(_as_line(row)))

    kept = [i for i, row in enumerate(rows) if is_data(row)]
    body = [i for i in kept if i >= start.line]
    columns = list(zip(*(rows[i] for i in body), strict=True))

    def batches(wanted: Sequence[int] | None) -> Iterator[Callable[[], Batch]]:
        for i in range(len(columns)) if wanted is None or not body else wanted:
            for row, cell in zip(body, columns[i], strict=True):
                if type(cell) is _Uncomputed:
                    raise InputError(
                        f"{source.name}, line {row + 1}: the formula {shown(str(cell))} has no stored value; "
                        "open the file in a spreadsheet program and save it"
                    )
        if body:
            yield partial(Batch, [_column(cells) for cells in columns], f"{source.name}, line", np.array(body) + 1)

    notes = []
    if len(sheets) > 1 and expect.sheet is None:
        argument = "`sheet=`" if expect.id_columns == 2 else "`nodes_sheet=`"
        notes.append(f"read the sheet {shown(sheet)} of {counted(len(sheets), 'sheet')} ({argument} picks another)")
    written = (cell.strip() for i in body[:SAMPLE_ROWS] for cell in rows[i][1:] if isinstance(cell, str))
    return Table(
        source.name,
        start.names or [str(i + 1) for i in range(len(used))],
        batches,
        lines=lambda: (Line(i + 1, [_text(cell) for cell in rows[i]]) for i in kept),
        has_header=bool(start.names),
        may_have_header=start.may_have_header,
        notation=Notation(decimal_mark(written)),
        notes=notes,
        titles=start.titles,
    )
