"""What each column of a node table gives: features, text, or nothing."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hoplens.data.arrow import is_list, is_text, plain, to_numpy, to_objects
from hoplens.data.numbers import Notation, Place, has_numeric_type, is_missing, numbers
from hoplens.errors import InputError, shown
from hoplens.runtime.resources import require_memory

Vector = NDArray[Any]


def feature_columns(column: Any, name: str, notation: Notation, place: Place, *, required: bool) -> dict[str, Vector]:
    """The features in an Arrow column, by name: none of text, one of numbers, and several of lists of numbers."""
    column = plain(column)
    if is_list(column) and (vectors := _vectors(column, name, place)) is not None:
        return {f"{name}_{i}": vectors[:, i] for i in range(vectors.shape[1])}
    values = numbers(column, name, notation, place, required=required)
    return {} if values is None else {name: values}


def _vectors(column: Any, name: str, place: Place) -> NDArray[Any] | None:
    """A column of lists of numbers, such as an embedding, as a matrix. None if they are of something else."""
    items, lengths = column.flatten(), to_numpy(pc.list_value_length(column), np.float64)
    known = lengths > 0
    if not has_numeric_type(items) or not known.any() or lengths[known].min() != lengths[known].max():
        return None
    values = numbers(items, name, Notation(), place, required=True)
    assert values is not None
    matrix = np.full((len(column), int(lengths[known][0])), np.nan, values.dtype)
    matrix[known] = values.reshape(-1, matrix.shape[1])
    return matrix


def as_texts(column: Any, name: str, place: Place) -> Any:
    """Any column of single values as Arrow text."""
    column = plain(column)
    try:
        return column if is_text(column) else column.cast(pa.large_string())
    except pa.ArrowException:
        raise InputError(f"{place(0)}: the column {shown(name)} holds {column.type}, not one value a node") from None


def words(texts: Any) -> Vector:
    """A text column as Python strings, with None where a cell is missing."""
    require_memory(48 * len(texts) + 2 * texts.nbytes, "a column of text")
    encoded = texts.dictionary_encode(null_encoding="encode")
    distinct = to_objects(encoded.dictionary)
    distinct[is_missing(encoded.dictionary)] = None
    return distinct[to_numpy(encoded.indices, np.intp)]
