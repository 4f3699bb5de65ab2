"""A column of cells as numbers: missing values, decimal commas and thousands marks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hoplens.data.arrow import from_texts, text_buffers, to_numpy
from hoplens.errors import InputError, shown
from hoplens.io.tables.dialect import AMBIGUOUS_NUMBER
from hoplens.io.tables.header import MISSING
from hoplens.io.tables.table import Table

Place = Callable[[int], str]
_MISSING = from_texts(MISSING)
_SPACES = r"[ '\x{a0}\x{202f}\x{2019}]"  # between thousands
_TRUTHS = {"(?i)^true$": "1", "(?i)^false$": "0"}


def is_text(column: Any) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def plain(column: Any) -> Any:
    """The column without a dictionary or a view around its values."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    return column.cast(pa.large_string()) if pa.types.is_string_view(column.type) else column


def is_missing(texts: Any) -> NDArray[np.bool_]:
    return to_numpy(pc.or_(pc.is_in(texts, value_set=_MISSING.cast(texts.type)), texts.is_null()), bool)


def _matches(texts: Any, pattern: str) -> NDArray[np.bool_]:
    return to_numpy(pc.and_kleene(texts.is_valid(), pc.match_substring_regex(texts, f"^(?:{pattern})$")), bool)


def _grammar(decimal: str) -> str:
    point, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:(?:{group}|{_SPACES})\d{{3}})+)"
    return rf"[-+\x{{2212}}]?(?:(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity))"


def _convert(texts: Any, known: NDArray[np.bool_], decimal: str) -> NDArray[np.float64]:
    texts = texts.filter(pc.match_substring_regex(texts, f"^(?:{_grammar(decimal)})$"))
    texts = pc.replace_substring_regex(texts, rf"{_SPACES}|[{',' if decimal == '.' else '.'}]", "")
    texts = pc.replace_substring(pc.replace_substring(texts, ",", "."), "\u2212", "-")
    values = np.full(len(known), np.nan)
    values[known] = to_numpy(texts, np.float64)
    return values


def numbers(column: Any, table: Table, name: str, place: Place, required: bool) -> NDArray[Any] | None:
    """The column as floats, with NaN where a cell is missing. None if it is text and not `required`."""
    column = plain(column)
    if not is_text(column):
        kind = column.type
        tests = (
            pa.types.is_integer,
            pa.types.is_floating,
            pa.types.is_decimal,
            pa.types.is_boolean,
            pa.types.is_null,
        )
        if any(test(kind) for test in tests):
            return to_numpy(column, np.float32 if kind in (pa.float32(), pa.float16()) else np.float64)
        if required:
            raise InputError(f"{table.name}: the column {shown(name)} holds {kind}, not numbers")
        return None
    if table.decimal != "," or ord(".") not in text_buffers(column)[1]:
        try:
            return to_numpy(column, np.float64)
        except pa.ArrowInvalid:
            pass
    return _written_numbers(pc.utf8_trim_whitespace(column), table, name, place, required)


def _written_numbers(texts: Any, table: Table, name: str, place: Place, required: bool) -> NDArray[Any] | None:
    """Numbers as people write them."""
    if required:
        for word, digit in _TRUTHS.items():
            texts = pc.replace_substring_regex(texts, word, digit)
    known = ~is_missing(texts)
    fits = {mark: _matches(texts, _grammar(mark)) for mark in ".,"}
    numeric = fits["."] | fits[","]

    def cell(rows: NDArray[np.bool_]) -> str:
        row = int(rows.argmax())
        return f"{place(row)}: the column {shown(name)} holds {shown(texts[row].as_py())}"

    if (words := known & ~numeric).any():
        if not required and words.sum() > numeric.sum():
            return None
        hint = "" if required else ". Mend the cell, or choose the features with --columns"
        raise InputError(f"{cell(words)}, which is not a number{hint}")
    marks = [mark for mark in ".," if fits[mark][known].all()]
    if not marks:
        rarer = min(fits.values(), key=np.count_nonzero)
        raise InputError(f"{cell(rarer & ~(fits['.'] & fits[',']))}, but it also uses the other decimal mark")
    if len(marks) == 2 and (unclear := _matches(texts, AMBIGUOUS_NUMBER)).any():
        has_comma = "," in texts[int(unclear.argmax())].as_py()
        decimal = table.decimal or (table.usual_decimal if has_comma else ".")
        if decimal is None:
            raise InputError(f"{cell(unclear)}: a fraction or a thousand? Name the decimal mark with --decimal")
        marks = [decimal]
    return _convert(texts, known, marks[0])
