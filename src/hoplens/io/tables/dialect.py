"""The dialect of a text table, settled from its first lines: separator, comments and decimal mark."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hoplens.data.numbers import COMMA_NUMBER, decimal_mark

QUOTED = r'"(?:[^"]|"")*"'
_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_PLAIN_COMMENT = re.compile(r"[#%]([\s#%]|$)")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)")
_NETWORKX_DATA = re.compile(r"\S+ \S+ \{('.*)?\}")
# The guesses see the first rows: enough for a majority to mean something, and few enough to be split in Python.
SAMPLE_ROWS = 200
LEAST_SAMPLE_ROWS = 25  # however wide they are: room for the titles, a header and some rows
TITLE_ROWS = 20  # a header is looked for this far down, which is more than an export's preamble takes
NEAR_ROWS = 20  # the rows just below a header, which must bear it out

Row = list[str]


@dataclass(frozen=True)
class Dialect:
    separator: str  # " " stands for any run of spaces and tabs
    width: int
    marked_ids: bool = False  # whether a full row that starts like "#python" is data, not a comment
    decimal: str | None = None  # None: the first lines do not show
    networkx: bool = False  # rows end in a Python dict, as NetworkX writes them

    def __str__(self) -> str:
        words = f"split by {_SEPARATORS[self.separator]}"
        return words + (" with decimal commas" if self.decimal == "," else "")

    def split(self, line: str) -> Row:
        return split(line, self.separator)

    def is_comment(self, line: str) -> bool:
        line = line.lstrip(" ")
        if line[:1] not in ("#", "%") or _SPREADSHEET_ERROR.match(line):
            return False
        return not self.marked_ids or bool(_PLAIN_COMMENT.match(line)) or len(self.split(line)) != self.width


def split(line: str, separator: str) -> Row:
    """The trimmed cells of one line."""
    if '"' not in line:
        return line.split() if separator == " " else [cell.strip() for cell in line.split(separator)]
    if separator == " ":
        line = line.replace("\t", " ").strip()
    reader = csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(reader)]


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d[\d.,]*|\.\d+)([eE][-+]?\d+)?", cell))


def without_networkx_data(text: str) -> str:
    """Replace the dict that ends each line by its weight."""

    def weight(match: re.Match[str]) -> str:
        found = re.search(r"'weight': (?:np\.\w+\()?([^,})]+)", match[0])
        return " " + (found[1] if found else "1")

    return re.sub(r"(?m) \{.*\}$", weight, text)


def _splits_evenly(lines: Sequence[str], separator: str) -> bool:
    widths = [len(split(line, separator)) for line in lines]
    return widths[0] > 1 and 2 * widths.count(widths[0]) > len(widths)


def _separator(lines: Sequence[str], is_header: Callable[[Row], bool]) -> str:
    marks = "\t;,|"
    for separator in marks + " ":
        for i, line in enumerate(lines[:TITLE_ROWS]):
            row = split(line, separator)
            below = [len(split(other, separator)) > 1 for other in lines[i + 1 : i + NEAR_ROWS]]
            if separator == " " and any(_splits_evenly(lines[i : i + NEAR_ROWS], mark) for mark in marks):
                continue  # "Node ID<tab>score": the space is part of a name
            if len(row) > 1 and is_header(row) and 2 * sum(below) >= len(below):
                return separator
    if is_header([lines[0].strip()]):
        return ","
    widths = {mark: Counter(len(split(line, mark)) for line in lines) for mark in marks + " "}
    agreeing = {mark: max((n for width, n in widths[mark].items() if width > 1), default=0) for mark in widths}
    best = max(marks, key=agreeing.__getitem__)
    spaced = [re.sub(QUOTED, "_", line).split() for line in lines]
    if 2 * widths[best][1] > len(lines) or (best != "\t" and agreeing[" "] > agreeing[best] and '" ' in "".join(lines)):
        return " " if agreeing[" "] else ","
    if best == "\t":  # "1 2<tab>0.5": spaces and tabs in one row
        mixed = all(map(is_number, spaced[-1])) and len(spaced[-1]) != len(split(lines[-1], "\t"))
        return " " if mixed and "" not in split(lines[-1], "\t")[:-1] else "\t"
    if best == "," and all(
        len(row) > 1 and "," not in row[0] and all(COMMA_NUMBER.fullmatch(c) for c in row if "," in c) for row in spaced
    ):
        return " "  # "a b 0,5": the commas are decimal marks
    return best


def settle(lines: Sequence[str], is_header: Callable[[Row], bool], separator: str | None = None) -> Dialect:
    """The dialect of a table that starts with these lines. `is_header` knows a header by its names."""
    filled = [line for line in lines if line.strip(" \t,;")]
    plain = [line for line in filled if line.lstrip()[0] not in "#%"]
    plain = plain or [line for line in filled if not _PLAIN_COMMENT.match(line.lstrip())]
    if not plain:
        return Dialect(separator or ",", 2)
    if networkx := all(map(_NETWORKX_DATA.fullmatch, plain)):
        plain, separator = [without_networkx_data(line) for line in plain], " "
    separator = separator or _separator(plain, is_header)
    rows = [split(line, separator) for line in plain]
    counts = Counter(map(len, rows))
    width = max(counts, key=lambda n: (counts[n], n > 1))
    body = [row for row in rows if len(row) == width]
    numbered = 2 * sum(is_number(row[0]) for row in body) >= len(body)
    decimal = decimal_mark(cell for row in body for cell in row[1:])
    return Dialect(separator, width, not numbered, decimal, networkx)
