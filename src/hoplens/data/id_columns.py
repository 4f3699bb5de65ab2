"""Columns of cells as exact ids: int64 where every one is an integer in its usual spelling, else text."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hoplens.data.arrow import from_numpy, from_texts, text_buffers, to_numpy
from hoplens.data.numbers import Place, is_text, plain
from hoplens.errors import InputError
from hoplens.graph.ids import Ids
from hoplens.runtime.jit import In, Kernel, Out
from hoplens.runtime.simd import at, following

Piece = Any  # some ids: an int64 NumPy array, or an Arrow array of text
_TENTH = (2**63 - 1) // 10
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")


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


def id_piece(column: Any, name: str, place: Place) -> Piece:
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


def as_text(piece: Piece) -> Any:
    return from_numpy(piece).cast(pa.string()) if isinstance(piece, np.ndarray) else piece


def all_integers(pieces: Sequence[Piece]) -> bool:
    return all(isinstance(piece, np.ndarray) for piece in pieces)


def text_ids(texts: Any) -> Ids:
    return np.fromiter(texts.to_pylist(), object, len(texts))


def gathered(pieces: Sequence[Piece]) -> Ids:
    """The pieces of one column as ids."""
    if all_integers(pieces):
        return np.concatenate([np.empty(0, np.int64), *pieces])
    return text_ids(pa.chunked_array([as_text(piece).cast(pa.large_string()) for piece in pieces]))


def parsed_ids(values: Sequence[Any], name: str) -> Ids:
    """Ids that another library has read from a file, under the same rules as a column."""
    return gathered(
        [id_piece(from_texts([str(value) for value in values]), "the id", lambda i: f"{name}, node {i + 1}")]
    )


def alike(first: Ids, second: Ids) -> tuple[Ids, Ids]:
    """Both as integers, or both as text: 7 in one file is "7" in another that also has "007"."""
    if first.dtype == second.dtype:
        return first, second
    return (first.astype(str).astype(object), second) if second.dtype == object else alike(second, first)[::-1]


def has_id(ids: Ids, cell: str) -> bool:
    if ids.dtype == object:
        return bool((ids == cell).any())
    return bool(_INTEGER.fullmatch(cell)) and bool((ids == int(cell)).any())
