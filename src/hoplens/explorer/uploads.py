"""Files that the page has sent: their first rows, the role that each seems to have, and reading them."""

from __future__ import annotations

import io
import re
from dataclasses import fields
from typing import NamedTuple

from hoplens.data.dataset import Dataset
from hoplens.data.labels import Task
from hoplens.data.matrix import as_array, is_sparse
from hoplens.errors import InputError, shown
from hoplens.explorer.packing import Json
from hoplens.graph.points import Metric
from hoplens.io.formats import format_of
from hoplens.io.options import SHAPES, ReadOptions
from hoplens.io.read import read_dataset
from hoplens.io.source import Source
from hoplens.io.tables.header import Expectation
from hoplens.io.tables.layout import find_layout
from hoplens.io.tables.sheet import is_workbook
from hoplens.io.tables.table import Table

MOST_UPLOAD_BYTES = 200 << 20
_ROWS, _COLUMNS, _SHEETS = 4, 7, 12
# Ranks for the role "edges", which goes to the highest above 0. Two columns that share ids rank between 0 and 1.
_GRAPH_FILE = 4  # its format holds nothing else
_PLAINLY_EDGES = 3  # ends with their usual names, a matrix, or lists
_NO_NODE_TABLE = 2  # its first column repeats. From here up, files.js gives a part no other role
_PAIRS_OR_SQUARE = 1.5  # an array that may also be features
_UNREAD = 0.01  # if there is nothing better, reading it shows its error
_YES_NO = {"yes": True, "no": False}
_CHOICES: dict[str, tuple[str, ...]] = {
    "shape": SHAPES,
    "metric": Metric.__args__,  # type: ignore[attr-defined]
    "task": Task.__args__,  # type: ignore[attr-defined]
    "decimal": (".", ","),
    **{option.name: tuple(_YES_NO) for option in fields(ReadOptions) if str(option.type).startswith("bool")},
}
_NUMBERS = {"knn": int, "radius": float}
# Each option of reading, with its choices if it has any. Sheets are chosen by their roles.
OPTIONS = {
    option.name: _CHOICES.get(option.name)
    for option in fields(ReadOptions)
    if option.name not in ("keep_text", "sheet", "nodes_sheet")
}


class Upload(NamedTuple):
    name: str  # only a label: no path is opened
    data: bytes

    def source(self, encoding: str = "utf-8") -> Source:
        return Source(self.name, self.data, encoding, most_bytes=5 * MOST_UPLOAD_BYTES)


def as_options(message: str) -> str:
    """A message with its arguments named as the page's form names them.

    >>> as_options('try `nodes_header=False` or `id=`')
    'try “nodes header: no” or “id”'
    """

    def option(match: re.Match[str]) -> str:
        name, value = match[1].replace("_", " "), match[2].strip('"')
        value = {"True": "yes", "False": "no"}.get(value, value)
        return f"“{name}: {value}”" if value else f"“{name}”"

    return re.sub(r"`([a-z_]+)=([^`]*)`", option, message)


def _likeness_to_edges(table: Table) -> float:
    """How far the layout that the reader finds speaks for a graph, and against a row for each node."""
    firsts = [line.cells[0] for line in table.head.lines[1:]]
    least = _NO_NODE_TABLE if len(set(firsts)) < len(firsts) else 0.0
    try:
        ends = find_layout(table, ReadOptions()).ends
    except InputError:
        return least
    return _PLAINLY_EDGES if ends is None or ends.is_named else max(least, ends.sharing)


def _preview(source: Source, sheet: str | None) -> Json:
    kind = format_of(source)
    part: Json = {"sheet": sheet, "kind": kind.name, "rows": [], "role": "nodes", "likeness": _GRAPH_FILE}
    if kind.table is not None:
        table = kind.table(source, Expectation(2, sheet=sheet))
        part["rows"] = [line.cells[:_COLUMNS] for line in table.head.lines[:_ROWS]]
        part["likeness"] = _likeness_to_edges(table)
    elif kind.name.startswith("a NumPy") and kind.matrix is not None:
        matrix = kind.matrix(source, ReadOptions())
        matrix = matrix.tocsr() if is_sparse(matrix) else matrix.reshape(*matrix.shape[:1], -1)
        are_pairs = 2 in matrix.shape and matrix.dtype.kind in "iu"
        part["rows"] = [[f"{cell:g}" for cell in row] for row in as_array(matrix[:_ROWS, :_COLUMNS]).tolist()]
        part["kind"] += f" of {' x '.join(f'{size:,}' for size in matrix.shape)}"
        part |= {"role": "features", "likeness": _PAIRS_OR_SQUARE if are_pairs or len(set(matrix.shape)) == 1 else 0}
    else:
        part["role"] = ""
    return part


def previews(upload: Upload, encoding: str) -> list[Json]:
    """The file, or each sheet of a workbook: its first rows, how like edges it is, and its role if it is not them."""

    def guarded(sheet: str | None) -> Json:
        try:
            return _preview(upload.source(encoding), sheet)
        except InputError as error:
            return {"sheet": sheet, "kind": as_options(str(error)), "rows": [], "role": "", "likeness": _UNREAD}

    source = upload.source()
    if not is_workbook(source):
        return [guarded(None)]
    from python_calamine import CalamineWorkbook

    with source.reading("xlsx"), source.open() as stream:
        sheets = CalamineWorkbook.from_filelike(io.BytesIO(stream.read())).sheet_names
    return [guarded(sheet) for sheet in sheets[:_SHEETS]]


def _keywords(form: object) -> Json:
    if not isinstance(form, dict) or not all(name in OPTIONS and isinstance(form[name], str) for name in form):
        raise InputError(f"these are no options of reading: {shown(form)}")
    keywords: Json = {}
    for name, text in form.items():
        try:
            keywords[name] = _YES_NO[text] if OPTIONS[name] == tuple(_YES_NO) else _NUMBERS.get(name, str)(text)
        except (KeyError, ValueError):
            raise InputError(f"`{name}=` cannot be {shown(text)}") from None
    return keywords


def read_uploads(files: dict[str, tuple[Upload, str | None]], form: object) -> Dataset:
    """Read the files, each with its sheet, by their roles."""
    if "edges" not in files:
        raise InputError("Give one file the role “edges”. For a table of points, also set “shape: points”")
    options = _keywords(form)
    sources = {role: upload.source(options.get("encoding", "utf-8")) for role, (upload, _) in files.items()}
    sheets: Json = {"sheet": files["edges"][1], "nodes_sheet": files["nodes"][1] if "nodes" in files else None}
    return read_dataset(
        sources["edges"],
        nodes=sources.get("nodes"),
        features=sources.get("features"),
        keep_text=True,
        **sheets,
        **options,
    )
