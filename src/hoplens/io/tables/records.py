"""Tables in JSON: an object for each row, on a line of its own or in one list."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa

from hoplens.data.arrow import from_texts
from hoplens.data.numbers import Notation
from hoplens.errors import InputError, shown
from hoplens.io.limits import bounded_lines
from hoplens.io.source import Source
from hoplens.io.tables.header import Expectation
from hoplens.io.tables.table import Batch, Table
from hoplens.runtime.resources import require_memory

_MEMORY_PER_BYTE = 12  # each cell is a Python object for a while
_MEMORY_PER_CELL = 8  # its offset, even where the object lacks that key


def is_lines(source: Source) -> bool:
    """A second object follows on the next line. A single row is known only by the file's name."""
    is_named = source.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson"))
    return bool(re.match(rb'\s*\{\s*"' if is_named else rb'\s*\{\s*"[^\r\n]*\}\s*[\r\n]\s*\{', source.start))


def is_list(source: Source) -> bool:
    """Cytoscape's elements are a list of objects too, but each has its cells under `data`."""
    return bool(re.match(rb"\s*\[\s*\{", source.start)) and not re.search(rb'"data"\s*:\s*\{', source.start)


def _records(source: Source, is_one_list: bool) -> Iterator[tuple[int, object]]:
    with source.reading("JSON"), source.text() as stream:
        if is_one_list:
            yield from enumerate(json.load(stream), 1)
            return
        for number, line in enumerate(bounded_lines(stream, source.name), 1):
            try:
                if line.strip():
                    yield number, json.loads(line)
            except json.JSONDecodeError as error:
                raise InputError(f"{source.name}, line {number} is not valid JSON: {error.msg}") from None


def _column(cells: Sequence[object]) -> pa.Array:
    """Text, so that ids stay exact whatever their types. Only lists keep theirs."""
    if any(isinstance(cell, list) for cell in cells):
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(cells)
    return from_texts(["" if cell is None else str(cell).strip() for cell in cells])


def read(source: Source, expect: Expectation) -> Table:
    require_memory(_MEMORY_PER_BYTE * source.unpacked_size, f"reading {source.name}")
    is_one_list = is_list(source)
    where, rows, numbers = f"{source.name}, {'record' if is_one_list else 'line'}", [], []
    for number, record in _records(source, is_one_list):
        if not isinstance(record, dict):
            raise InputError(f"{where} {number}: a row must be a JSON object; received {shown(record)}")
        rows.append(record)
        numbers.append(number)
    names = list(dict.fromkeys(key for row in rows for key in row))
    if not names:
        raise InputError(f"{source.name} is empty: its objects have no keys")
    require_memory(_MEMORY_PER_CELL * len(rows) * len(names), f"reading {source.name}")
    batch = partial(Batch, [_column([row.get(name) for row in rows]) for name in names], where, np.array(numbers))
    return Table(source.name, names, lambda used: [batch], notation=Notation("."))
