"""The gate for features: anything that users hold becomes a row-major float matrix, and comes back alike."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.errors import InputError, shown
from hoplens.graph.graph import Graph, require_graph
from hoplens.runtime.buffers import row_major

Matrix = NDArray[Any]
FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


class Features(NamedTuple):
    graph: Graph  # with any nodes that only a table has
    values: Matrix  # nodes x columns, float32 or float64; it may be the user's own array
    restore: Callable[[Matrix], Any]  # gives a result the form of the input
    names: Sequence[Any] | None = None


def working_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type in which values of `dtype` are summed."""
    if dtype.kind not in "biuf":
        raise InputError(f"features must be real numbers; received type {dtype}")
    return FLOAT32 if dtype.kind == "f" and dtype.itemsize <= 4 else FLOAT64


def is_sparse(x: Any) -> bool:
    return hasattr(x, "tocsr")


def is_table(x: Any) -> bool:
    """Whether x is a DataFrame or Series, of any library."""
    if isinstance(x, np.ndarray | list | tuple) or is_sparse(x):
        return False
    from narwhals import dependencies

    return dependencies.is_into_dataframe(x) or dependencies.is_into_series(x)


def as_array(x: Any) -> Matrix:
    """A dense array of numbers, of any shape. Masked cells and None become NaN."""
    if is_sparse(x):
        return x.astype(working_type(x.dtype), copy=False).toarray(order="C")
    if hasattr(x, "detach"):
        if x.requires_grad:
            warnings.warn("no gradient flows through this call; see hoplens.nn.aggregate", stacklevel=4)
        x = (x.float() if x.is_floating_point() and x.element_size() < 4 else x).numpy(force=True)
    if isinstance(x, np.ma.MaskedArray):
        return np.ma.filled(x.astype(working_type(x.dtype)), np.nan)
    try:
        array = np.asarray(x)
        return array.astype(np.float64) if array.dtype == object else array
    except (TypeError, ValueError):
        raise InputError(f"features must be a vector or matrix of numbers; received {shown(x)}") from None


def check_shape(shape: tuple[int, ...], num_nodes: int) -> None:
    if len(shape) not in (1, 2) or shape[0] != num_nodes:
        raise InputError(
            f"features must have shape ({num_nodes},) or ({num_nodes}, columns), a row for each node; received {shape}"
        )


def _as_is(values: Matrix) -> Matrix:
    return values


def features_of(graph: Graph, x: Any, threads: int | None = None) -> Features:
    """Check x against the graph, and bring it into the engine's form."""
    require_graph(graph)
    if type(x) is not np.ndarray:
        if is_table(x):
            from hoplens.data.frames import frame_features

            return frame_features(graph, x)
        x = as_array(x)
    check_shape(x.shape, graph.num_nodes)
    if x.ndim == 1:
        return Features(graph, row_major(x[:, None], working_type(x.dtype), threads), np.ndarray.ravel)
    return Features(graph, row_major(x, working_type(x.dtype), threads), _as_is)


def first_cell(features: Features, test: Callable[[Matrix], Matrix]) -> str | None:
    """Name the first cell that passes `test`, with its value."""
    values = features.values
    step = max((1 << 20) // max(values.shape[1], 1), 1)
    for first in range(0, len(values), step):
        if (hits := test(values[first : first + step])).any():
            row, column = np.argwhere(hits)[0] + (first, 0)
            name = features.names[column] if features.names else column
            return f"node {shown(features.graph.ids[row])} has {values[row, column]} in column {shown(name)}"
    return None


def refuse_infinite(features: Features) -> None:
    if cell := first_cell(features, np.isinf):
        raise InputError(f"features must not be infinite: {cell}")


def refuse_missing(features: Features, who: str) -> None:
    if cell := first_cell(features, np.isnan):
        raise InputError(f"{who} cannot use missing values: {cell}. Fill them first, as one 'mean' round does")
