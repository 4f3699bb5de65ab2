"""How far a sheet of an xlsx file reaches. Calamine lays out every cell up to there, so we look first."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from hoplens.errors import shown
from hoplens.io.limits import check_extent

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)(\d+)["'][^>]*(?<!/)>""")
_BLOCK_BYTES = 1 << 22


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
