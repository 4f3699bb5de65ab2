"""Tables in text files, read block by block. One PyArrow call parses each block, into text cells."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from hoplens.data.arrow import from_numpy, from_texts, text_buffers, to_numpy
from hoplens.data.numbers import Notation
from hoplens.errors import InputError, counted, shown
from hoplens.io.limits import bounded_line, bounded_lines
from hoplens.io.source import Source
from hoplens.io.tables.dialect import LEAST_SAMPLE_ROWS, QUOTED, SAMPLE_ROWS, Dialect, without_networkx_data
from hoplens.io.tables.header import Expectation, find_start
from hoplens.io.tables.spreadsheet import unguarded, unguarded_name
from hoplens.io.tables.table import Batch, Line, Table

BLOCK_CHARS = 1 << 20
_SAMPLE_CHARS = 100_000  # wide rows make the sample shorter, as each is split once for every separator
_MOST_PREAMBLE_LINES = 10_000  # of comments, above the sample
_BARE_NA = re.compile(r'(?<![\w"])NA(?![\w"])')


class Block(NamedTuple):
    data: bytes  # whole rows, as UTF-8; comments are left as empty lines
    line: int  # the number of its first line


def next_lines(stream: IO[str], name: str) -> str:
    """A block's worth of whole lines."""
    text = stream.read(BLOCK_CHARS) + bounded_line(stream, name)
    if "\0" in text:
        raise InputError(f"{name} holds NUL bytes: it is not a text table, or it needs `encoding=` (utf-16?)")
    return text if text.endswith("\n") or not text else text + "\n"


def _tidy(text: str, dialect: Dialect, notes: list[str]) -> str:
    """Blank the comments, and drop the spaces that pad cells. Every line stays where it is."""
    separator = re.escape(dialect.separator)
    has_quotes = '"' in text
    # A quoted cell is matched first and kept as it is, whatever it holds.
    quoted = rf"((?:^|(?<=[{separator} \t])){QUOTED})|" if has_quotes else "()"

    def blanked(match: re.Match[str]) -> str:
        if match[1]:
            return match[0]
        is_comment, line = dialect.is_comment(match[0]), match[0].strip()
        if not is_comment or replace(dialect, marked_ids=True).is_comment(line) != is_comment:  # it could be either
            verdict = "skipped as comments" if is_comment else "read as data, not as comments"
            if not any(note.endswith(verdict) for note in notes):
                notes.append(f"full rows such as {shown(line)} were {verdict}")
        return "" if is_comment else match[0]

    if "#" in text or "%" in text:
        text = re.sub(rf"(?m){quoted}^ *[#%].*", blanked, text)
    if dialect.networkx:
        text = without_networkx_data(text)
    if dialect.separator != " ":
        if has_quotes and (' "' in text or '" ' in text):
            return re.sub(rf"(?m)(?:^|(?<={separator})) *({QUOTED}) *", r"\1", text)
        return text
    if has_quotes:
        text = re.sub(rf"(?m){quoted}[ \t]+", lambda m: m[1] or " ", text)
    else:
        text = text.replace("\t", " ")
        while "  " in text:
            text = text.replace("  ", " ")
    return text.replace(" \n", "\n").replace("\n ", "\n").lstrip(" ")


def _row_pattern(separator: str) -> str:
    mark = f"\\x{ord(separator):02x}"
    cell = rf'(?:{QUOTED}|[^"{mark}\n][^{mark}\n]*)?'
    return rf"{cell}(?:{mark}{cell})*\n"


def _whole_rows(text: str, separator: str) -> int:
    """How much of the text is rows whose quotes all close. PyArrow would swallow the rest silently."""
    rows = f"^(?:{_row_pattern(separator)})*"
    if '"' not in text or pc.match_substring_regex(from_texts([text]), rows + "$")[0].as_py():
        return len(text)
    match = re.match(rows + "+", text)
    return match.end() if match else 0


def blocks(line: int, stream: IO[str], dialect: Dialect, name: str, notes: list[str]) -> Iterator[Block]:
    """Cut the stream into blocks of whole rows. What is assumed goes into `notes`."""
    text, left = next_lines(stream, name), ""
    while text:
        text = _tidy(left + text, dialect, notes)
        end = _whole_rows(text, dialect.separator)
        if left and not end:
            break
        data, left = text[:end].encode(), text[end:]
        if data:
            yield Block(data, line)
        line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        text = next_lines(stream, name)
    if left:
        start = shown(left.partition("\n")[0])
        raise InputError(f"{name}, line {line}: a quote is not closed, or text follows it: {start}")


def _parse(data: bytes, separator: str, width: int) -> list[pa.Array]:
    names, quoted = [str(i) for i in range(width)], b'"' in data
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(
            delimiter=separator, quote_char=quoted and '"', newlines_in_values=quoted, ignore_empty_lines=False
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]


def _even_rows(block: Block, dialect: Dialect, width: int, name: str, advice: str) -> bytes:
    """The block without empty cells beyond the last column. Raises at the first row that is still ragged."""
    rows, line = [], block.line
    for match in re.finditer(_row_pattern(dialect.separator), block.data.decode()):
        row, cells = match[0], dialect.split(match[0].replace("\n", " ").rstrip(" "))
        if not any(cells):
            row = "\n"
        elif len(cells) > width and not any(cells[width:]):
            row = row.rsplit(dialect.separator, len(cells) - width)[0] + "\n"
        elif len(cells) != width:
            found = counted(len(cells), "cell")
            raise InputError(
                f"{name}, line {line}: {found} where the table has {width}: {shown(row.strip())}. "
                f"Each column needs a cell in every row, even an empty one, and a name if there is a header{advice}"
            )
        rows.append(row)
        line += row.count("\n")
    return "".join(rows).encode()


def parse(
    block: Block, dialect: Dialect, width: int, name: str, advice: str
) -> tuple[list[pa.Array], int | NDArray[np.intp]]:
    """The trimmed cells of each column, and the line of each row (or of the first, if the rest follow)."""
    try:
        columns = _parse(block.data, dialect.separator, width)
    except pa.ArrowInvalid:
        columns = _parse(_even_rows(block, dialect, width, name, advice), dialect.separator, width)
    data, count = block.data, len(columns[0])
    lines: int | NDArray[np.intp] = block.line
    if b'"' in data and data.count(b"\n") != count:
        extra = sum(to_numpy(pc.count_substring(column, "\n"), int) for column in columns)
        lines = block.line + np.arange(count) + np.cumsum(extra) - extra
    if not data.isascii() or any(pad in data for pad in (b" ", b"\t", b'"') if pad != dialect.separator.encode()):
        columns = [pc.utf8_trim_whitespace(column) for column in columns]
    if b"'" in data:
        columns = [unguarded(column) for column in columns]
    filled = np.zeros(count, bool)
    for column in columns:
        offsets = text_buffers(column)[0]
        filled |= offsets[1:] != offsets[:-1]
        if filled.all():
            return columns, lines
    lines = lines + np.arange(count) if isinstance(lines, int) else lines
    kept = from_numpy(np.flatnonzero(filled))
    return [column.take(kept) for column in columns], lines[filled]


def _first_lines(source: Source) -> list[str]:
    with source.reading(), source.text() as stream:
        lines = next_lines(stream, source.name).split("\n", _MOST_PREAMBLE_LINES)[:-1]
    comments = next((i for i, line in enumerate(lines) if line.strip()[:1] not in ("#", "%", "")), 0)
    rows = max(min(SAMPLE_ROWS, _SAMPLE_CHARS * len(lines) // max(sum(map(len, lines)), 1)), LEAST_SAMPLE_ROWS)
    return lines[: comments + rows]


def _lines(source: Source, dialect: Dialect) -> Iterator[Line]:
    with source.reading(), source.text() as stream:
        for number, line in enumerate(bounded_lines(stream, source.name), 1):
            line = without_networkx_data(line) if dialect.networkx else line
            if not dialect.is_comment(line) and any(cells := dialect.split(line.rstrip("\n"))):
                yield Line(number, [unguarded_name(cell) for cell in cells] if "'" in line else cells)


def read(source: Source, expect: Expectation) -> Table:
    name, lines = source.name, _first_lines(source)
    start = find_start(lines, expect)
    dialect = start.dialect
    if not start.names and start.line >= len(lines):
        raise InputError(f"{name} is empty: it has no header and no rows")
    names = [unguarded_name(name) for name in start.names or map(str, range(1, dialect.width + 1))]
    narrowest = min((len(dialect.split(line)) for line in lines[start.line :] if line), default=len(names))
    while len(names) > max(narrowest, 1) and not names[-1]:  # a separator ends the header, but not every row
        names.pop()
    konect = re.match(r"%\s*(sym|asym|bip)\s+(\w+)", lines[0])
    notes: list[str] = []
    if start.has_row_names:
        notes.append("the header is one name short, so the first column was taken for row names, as R writes them")
    if konect and konect[1] == "asym":
        notes.append("declared directed; directions are kept only with `directed=True`")
    if not start.names and len(names) > 2 and (dialect.networkx or (konect and konect[2] != "unweighted")):
        names[2] = "weight"
    width = len(names)
    has_columns = expect.id_columns == 1 or expect.names or "weight" in names or expect.is_header(names)
    advice = "" if has_columns else '. If these are lists of neighbours, say `shape="lists"`'

    def make(block: Block) -> Batch:
        columns, numbers = parse(block, dialect, width, name, advice)
        return Batch(columns, f"{name}, line", numbers)

    def batches(used: Sequence[int] | None) -> Iterator[Callable[[], Batch]]:
        with source.reading(), source.text() as stream:
            for _ in range(start.line):
                stream.readline()
            for block in blocks(start.line + 1, stream, dialect, name, notes):
                yield partial(make, block)

    def find_bare_na(columns: Sequence[int]) -> int | None:
        if not any('"' in line for line in lines if not dialect.is_comment(line)):
            return None
        with source.reading(), source.text() as stream:
            for number, line in enumerate(bounded_lines(stream, name), 1):
                cells = dialect.split(line.rstrip("\n")) if "NA" in line and _BARE_NA.search(line) else []
                if any(cells[i : i + 1] == ["NA"] for i in columns):
                    return number
        return None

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
        dialect=dialect,
        find_bare_na=find_bare_na,
        titles=start.titles,
    )
