"""A column of cells as numbers: missing values, true and false, decimal commas and thousands marks."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hoplens.data.arrow import full_matches, is_among, is_text, plain, text_buffers, to_numpy
from hoplens.errors import InputError, shown

Place = Callable[[int], str]  # says where a row stands: "nodes.csv, line 7"

MISSING = ("", "NA", "N/A", "n/a", "na", "#N/A", "<NA>", "NaN", "nan", "NAN", "null", "NULL", "None")
AMBIGUOUS_NUMBER = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"  # 1,234 and 1.234: a fraction, or a thousand?
COMMA_NUMBER = re.compile(r"[-+]?((\d+|\d{1,3}(\.\d{3})+),\d+([eE][-+]?\d+)?)")
_POINT_NUMBER = re.compile(r"[-+]?((\d*|\d{1,3}(,\d{3})+)\.\d+([eE][-+]?\d+)?|\d{1,3}(,\d{3}){2,})")
_SPACES = r"[ '\x{a0}\x{202f}\x{2019}]"  # between thousands
_NUMERIC_TYPES = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean, pa.types.is_null)


@dataclass
class Notation:
    """What is known of how one table writes its numbers."""

    decimal: str | None = None  # "." or ",", as the user says or other cells show
    semicolons: bool = False  # they separate the cells, as they do where the comma is the decimal mark
    notes: dict[str, str] = field(default_factory=dict)  # what was assumed, by column
    marks: dict[str, str] = field(default_factory=dict)  # by column: its decimal mark, or the order of its dates


def notation_for(name: str, style: str | None) -> Notation:
    """That of one column, whose style is known."""
    return Notation(style if style in (".", ",") else None, marks={name: style} if style else {})


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark, if some of these cells show one and none shows the other."""
    clear = {cell for cell in cells if not re.fullmatch(AMBIGUOUS_NUMBER, cell)}
    marks = {",": COMMA_NUMBER, ".": _POINT_NUMBER}
    seen = [mark for mark, pattern in marks.items() if any(map(pattern.fullmatch, clear))]
    return seen[0] if len(seen) == 1 else None


def is_missing(texts: pa.Array) -> NDArray[np.bool_]:
    return is_among(texts, MISSING) | to_numpy(texts.is_null(), bool)


def has_numeric_type(column: pa.Array) -> bool:
    return any(test(column.type) for test in _NUMERIC_TYPES)


def _grammar(decimal: str) -> str:
    point, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:(?:{group}|{_SPACES})\d{{3}})+)"
    return rf"[-+\x{{2212}}]?(?:(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity))"


def are_numerals(texts: pa.Array) -> NDArray[np.bool_]:
    """Which texts are numbers, under either decimal mark."""
    return full_matches(texts, f"{_grammar('.')}|{_grammar(',')}")


def numbers(column: pa.Array, name: str, notation: Notation, place: Place, *, required: bool) -> NDArray[Any] | None:
    """An Arrow column as floats, with NaN where a cell is missing. None if it is text and not `required`."""
    column = plain(column)
    if has_numeric_type(column):
        return to_numpy(column, np.float32 if column.type in (pa.float32(), pa.float16()) else np.float64)
    if not is_text(column):
        if required:
            raise InputError(f"{place(0)}: the column {shown(name)} holds {column.type}, not numbers")
        return None
    shows_point = _shows_decimal_point(column[:256])
    if shows_point or notation.decimal == "." or ord(".") not in text_buffers(column)[1]:
        with suppress(pa.ArrowInvalid):
            values = to_numpy(column, np.float64)
            if shows_point:
                notation.marks[name] = "."
            return values
    return _written_numbers(pc.utf8_trim_whitespace(column), name, notation, place, required)


def _shows_decimal_point(texts: pa.Array) -> bool:
    return bool((full_matches(texts, r".*\..*") & ~full_matches(texts, r"[-+]?[1-9]\d{0,2}(\.\d{3})+")).any())


def _written_numbers(
    texts: pa.Array, name: str, notation: Notation, place: Place, required: bool
) -> NDArray[Any] | None:
    """Numbers as people write them."""
    known = ~is_missing(texts)
    is_true = full_matches(texts, "(?i)true")
    is_truth = is_true | full_matches(texts, "(?i)false")
    fits = {mark: full_matches(texts, _grammar(mark)) | is_truth for mark in ".,"}
    numeric = fits["."] | fits[","]

    def cell(rows: NDArray[np.bool_]) -> str:
        row = int(rows.argmax())
        return f"{place(row)}: the column {shown(name)} holds {shown(texts[row].as_py())}"

    if (words := known & ~numeric).any():
        if not required and words.sum() > (numeric & ~is_truth).sum():
            return None
        hint = (
            "" if required else ". Mend the cell, choose the features with `columns=`, or give its type with `types=`"
        )
        raise InputError(f"{cell(words)}, which is not a number{hint}")
    marks = [mark for mark in ".," if fits[mark][known].all()]
    if not marks:
        rarer = min(fits.values(), key=np.count_nonzero)
        raise InputError(f"{cell(rarer & ~(fits['.'] & fits[',']))}, but it also uses the other decimal mark")
    decimal = marks[0]
    if len(marks) == 2 and (unclear := full_matches(texts, AMBIGUOUS_NUMBER)).any():
        example = texts[int(unclear.argmax())].as_py()
        decimal = notation.decimal or _usual_decimal(texts, example, notation.semicolons)
        if not decimal:
            raise InputError(f"{cell(unclear)}: a fraction or a thousand? Name the decimal mark with `decimal=`")
        if notation.decimal is None:
            notation.notes[name] = f"{shown(example)} in {shown(name)} was read as a fraction (`decimal=` overrules)"
    if len(marks) == 1 or unclear.any():
        notation.marks[name] = decimal
    values = np.where(is_truth, is_true, np.nan)
    values[known & ~is_truth] = _converted(texts, decimal)
    return values


def _usual_decimal(texts: pa.Array, example: str, semicolons: bool) -> str:
    """The mark in `example`, if it is the usual decimal mark of such a file and the column agrees; else ""."""
    mark = "," if "," in example else "."
    # Whoever writes the fraction 1.200 writes 600.000, not 600.
    has_thousands = full_matches(texts, r".*[.,]\d\d0").any() and full_matches(texts, r"[-+]?[1-9]\d*").any()
    return mark if mark == ("," if semicolons else ".") and not has_thousands else ""


def _converted(texts: pa.Array, decimal: str) -> NDArray[np.float64]:
    """The values of those texts that are numbers."""
    texts = texts.filter(pc.match_substring_regex(texts, f"^(?:{_grammar(decimal)})$"))
    texts = pc.replace_substring_regex(texts, rf"{_SPACES}|[{',' if decimal == '.' else '.'}]", "")
    return to_numpy(pc.replace_substring(pc.replace_substring(texts, ",", "."), "\u2212", "-"), np.float64)
