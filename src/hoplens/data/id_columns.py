"""Columns of cells as exact ids: int64 where every one is an integer in its usual spelling, else text."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hoplens.data.arrow import (
    from_numpy,
    from_texts,
    full_matches,
    is_among,
    is_text,
    plain,
    text_buffers,
    to_numpy,
    to_objects,
)
from hoplens.data.numbers import MISSING, Place
from hoplens.errors import InputError, shown
from hoplens.graph.ids import Ids
from hoplens.runtime.jit import In, Kernel, Out
from hoplens.runtime.simd import at, following

IdChunk = Any  # some ids: an int64 NumPy array, or an Arrow array of text
_TENTH = (2**63 - 1) // 10
INTEGER = r"0|-?[1-9][0-9]{0,18}"
_FLOAT_SPELLING = r"-?[0-9]+\.0+|-?[0-9](\.[0-9]+)?[eE]\+[0-9]{2}"
_KEEP_SPELLING = "If ids are to be taken as they are spelled, say so with `text_ids=True`"


@Kernel
def _parse(offsets: In, data: In, values: Out) -> bool:
    """Arrow's cast would also take "007", "-0", "+7" and "0x1F"."""
    for i in range(len(values)):
        place, end = np.int64(at(offsets, i)), np.int64(at(offsets, i + 1))
        negative = end > place and at(data, place) == 45
        place += negative
        digits, value = end - place, np.int64(0)
        if not 0 < digits < 20 or (at(data, place) == 48 and (digits > 1 or negative)):
            return False
        while place < end:
            digit = np.int64(at(data, place)) - 48
            if not 0 <= digit <= 9:
                return False
            if value >= _TENTH and (value > _TENTH or digit > 7):  # beyond 64 bits
                return False
            value, place = 10 * value + digit, following(place)
        values[i] = -value if negative else value
    return True


def _integers(texts: Any) -> NDArray[np.int64] | None:
    """The texts as integers, if each is spelled as Python would print it."""
    values = np.empty(len(texts), np.int64)
    return values if _parse(*text_buffers(texts), values) else None


def _composed(texts: Any) -> Any:
    """Unicode spells "ë" in two ways, and macOS prefers the other one. Both are the same id."""
    data = text_buffers(texts)[1]
    if data.max(initial=0) < 0xCC or unicodedata.is_normalized("NFC", data.tobytes().decode(errors="ignore")):
        return texts
    return from_texts([unicodedata.normalize("NFC", text) for text in texts.to_pylist()])


def id_chunk(column: Any, name: str, place: Place) -> IdChunk:
    """The ids in one batch of a column."""
    column = plain(column)
    if not len(column):
        return np.empty(0, np.int64)
    if column.null_count:
        raise InputError(f"{place(int(to_numpy(column.is_null(), bool).argmax()))}: {name} is empty")
    if pa.types.is_floating(column.type):
        values = to_numpy(column, np.float64)
        inexact = (values != np.floor(values)) | (np.abs(values) >= (2**53 if column.type.bit_width == 64 else 2**24))
        if inexact.any():
            row = int(inexact.argmax())
            raise InputError(f"{place(row)}: {name} is the float {values[row]}, which is no exact id")
        return values.astype(np.int64)
    if pa.types.is_integer(column.type) and column.type != pa.uint64():
        return to_numpy(column, np.int64)
    if not is_text(column):
        try:
            column = column.cast(pa.large_string())
        except pa.ArrowException:
            raise InputError(f"{place(0)}: {name} has the type {column.type}, which cannot be an id") from None
    if (integers := _integers(column)) is not None:
        return integers
    data = text_buffers(column)[1]
    if len(data) and not ord(" ") < data.min() <= data.max() < 128:
        column = _composed(pc.utf8_trim_whitespace(column))
    if (empty := np.diff(text_buffers(column)[0]) == 0).any():
        raise InputError(f"{place(int(empty.argmax()))}: {name} is empty")
    return column if (integers := _integers(column)) is None else integers


def as_text(chunk: IdChunk) -> Any:
    return from_numpy(chunk).cast(pa.string()) if isinstance(chunk, np.ndarray) else chunk


def all_integers(chunks: Sequence[IdChunk]) -> bool:
    return all(isinstance(chunk, np.ndarray) for chunk in chunks)


def gathered(chunks: Sequence[IdChunk]) -> Ids:
    """The chunks of one column as ids."""
    if all_integers(chunks):
        return np.concatenate([np.empty(0, np.int64), *chunks])
    return to_objects(pa.chunked_array([as_text(chunk).cast(pa.large_string()) for chunk in chunks]))


def parsed_ids(values: Sequence[Any], name: str) -> Ids:
    """Ids that another library has read from a file, under the same rules as a column."""
    return gathered(
        [id_chunk(from_texts([str(value) for value in values]), "the id", lambda i: f"{name}, node {i + 1}")]
    )


def _exact_integer(text: str) -> int | None:
    """The integer that a float stands for, unless a program may have rounded its last digits away."""
    number = Decimal(text)
    if number != int(number) or abs(number) >= 2**53:
        return None
    digits = str(abs(int(number)))
    # R writes 1e+05 only where that is exact and shorter. Excel's 1.23457E+11 and awk's 1.23457e+06 are rounded.
    is_from_r = "e" in text and len(text) < len(digits) and len(number.as_tuple().digits) < 6
    return int(number) if is_from_r or len(number.as_tuple().digits) >= len(digits) else None


def misspelled_integers(texts: Any, place_of: Callable[[str], str]) -> NDArray[np.int64] | None:
    """Text ids as integers, if all are integers and some are spelled as floats: 7.0, 1e+05. Else None.

    Among such ids, a word for a missing value is an error. `place_of(id)` says where an id first stands.
    """
    numeral = f"{INTEGER}|{_FLOAT_SPELLING}"
    for part in texts[-64:], texts:  # a glance settles most columns
        is_missing = is_among(part, MISSING)
        if not (full_matches(part, numeral) | is_missing).all():
            return None
    if is_missing.all():
        return None
    if is_missing.any():
        word = texts[int(is_missing.argmax())].as_py()
        raise InputError(f"{place_of(word)}: the id {shown(word)} among numbers is a missing value. {_KEEP_SPELLING}")
    is_float = full_matches(texts, _FLOAT_SPELLING)
    others = _integers(texts.take(from_numpy(np.flatnonzero(~is_float))))
    if others is None:  # beyond 64 bits
        return None
    integers = np.empty(len(texts), np.int64)
    integers[~is_float] = others
    for row, text in zip(np.flatnonzero(is_float), to_objects(texts)[is_float], strict=True):
        if (value := _exact_integer(text)) is None:
            raise InputError(
                f"{place_of(text)}: the id {shown(text)} was saved as a float, and may have lost digits. "
                f"Save the ids as text. {_KEEP_SPELLING}"
            )
        integers[row] = value
    return integers


FLOAT_IDS_NOTE = "ids spelled as floats, such as 7.0 or 1e+05, were read as integers (`text_ids=True` keeps them apart)"
