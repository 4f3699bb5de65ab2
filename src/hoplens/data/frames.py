"""DataFrames and Series as features. They join the graph by id, never by position."""

from __future__ import annotations

import warnings
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from hoplens.data.features import FLOAT32, FLOAT64, Features, Matrix, check_shape, working_type
from hoplens.data.join import find_column, match, rivals, with_isolated
from hoplens.errors import InputError, examples, shown
from hoplens.graph.graph import Graph
from hoplens.graph.ids import Ids, as_ids, is_range
from hoplens.runtime.buffers import empty, row_major, take_rows

_NEVER_FEATURES = ("label", "split")


def _is_pandas(table: Any) -> bool:
    return hasattr(table, "iloc")


def _has_default_index(table: Any) -> bool:
    return type(table.index).__name__ == "RangeIndex" and table.index.name is None


def index_ids(graph: Graph, table: Any) -> Ids:
    """The ids in a pandas index. The default 0..n-1 counts as ids only if the graph's are those too."""
    index = table.index
    ids = as_ids(index.to_numpy(), "the index")
    if _has_default_index(table) and is_range(ids):
        inside = graph.ids.dtype != object and ((graph.ids >= 0) & (graph.ids < len(ids))).all()
        if not inside:
            raise InputError(
                f"the table has no ids, only the default index 0..{len(ids) - 1}, and the graph's ids are "
                f"{examples(graph.ids)}. Use set_index(...), or to_numpy() if its rows follow graph.ids"
            )
    return ids


def _join(graph: Graph, ids: Ids) -> tuple[Graph, NDArray[np.int32] | None, Ids]:
    """The graph with every id of the table; the result's row of each node (None: the same); the result's ids."""
    if len(ids) == graph.num_nodes and np.array_equal(ids, graph.ids):
        return graph, None, ids
    rows, all_ids = match(ids, graph.ids, "the table")
    unused = np.ones(len(all_ids), bool)
    unused[rows] = False
    extra = np.flatnonzero(unused).astype(np.int32)
    return with_isolated(graph, all_ids[extra]), np.append(rows, extra), all_ids


def _in_graph_order(values: Matrix, rows: NDArray[np.int32] | None) -> Matrix:
    values = row_major(values, working_type(values.dtype))
    if rows is None:
        return values
    ordered = take_rows(values, rows, empty((len(rows), values.shape[1]), values.dtype))
    ordered[rows >= len(values)] = np.nan
    return ordered


def _in_table_order(values: Matrix, rows: NDArray[np.int32] | None) -> Matrix:
    if rows is None:
        return values
    nodes = np.empty_like(rows)
    nodes[rows] = np.arange(len(rows))
    return take_rows(values, nodes, empty(values.shape, values.dtype))


def _feature_columns(names: list[Any], numeric: list[bool], id_at: int | None) -> list[int]:
    roles = {id_at, *(find_column(names, name) for name in _NEVER_FEATURES)}
    kept = [i for i in range(len(names)) if numeric[i] and i not in roles]
    skipped = [names[i] for i in range(len(names)) if i != id_at and (i in roles or not numeric[i])]
    if not kept:
        raise InputError(f"the table has no numeric column of features; received {examples(names, 8)}")
    if skipped:
        warnings.warn(f"columns that are not features were skipped: {examples(skipped, 8)}", stacklevel=6)
    return kept


def _pandas_features(graph: Graph, table: Any, ids: Ids) -> Features:
    import pandas as pd

    is_series = table.ndim == 1
    frame = table.to_frame("value") if is_series else table
    names, dtypes = list(frame.columns), list(frame.dtypes)
    id_at = find_column(names, "id")
    kept = _feature_columns(names, [dtype.kind in "biuf" for dtype in dtypes], id_at)
    if id_at is None and not is_series and dtypes[0].kind in "iu" and _has_default_index(frame):
        first = frame.iloc[:, 0].to_numpy()
        if rivals(first, ids):
            raise InputError(
                f"are the ids the index, or the column {shown(names[0])}? Use set_index, or name the index"
            )
    graph, rows, all_ids = _join(graph, ids)
    chosen = frame if len(kept) == len(names) else frame.iloc[:, kept]
    narrow = all(dtypes[i].kind == "f" and getattr(dtypes[i], "itemsize", 8) <= 4 for i in kept)
    gaps = {} if all(isinstance(dtypes[i], np.dtype) for i in kept) else {"na_value": np.nan}
    values = chosen.to_numpy(FLOAT32 if narrow else FLOAT64, **gaps)

    def restore(result: Matrix) -> Any:
        index = frame.index
        if len(all_ids) > len(ids):
            index = pd.Index(all_ids, name=index.name) if id_at is None else None
        result = _in_table_order(result, rows)
        if is_series:
            return pd.Series(result[:, 0], index, name=table.name, copy=False)
        restored = pd.DataFrame(result, index, chosen.columns, copy=False)
        if id_at is not None:
            restored.insert(0, names[id_at], all_ids)
        return restored

    return Features(graph, _in_graph_order(values, rows), restore, [names[i] for i in kept])


def row_ids(graph: Graph, table: Any) -> Ids | None:
    """The id of each row of a table; None for a column that has none."""
    if _is_pandas(table):
        id_at = None if table.ndim == 1 else find_column(list(table.columns), "id")
        return index_ids(graph, table) if id_at is None else as_ids(table.iloc[:, id_at].to_numpy(), "the id column")
    frame: Any = nw.from_native(table, eager_only=True, allow_series=True)
    if isinstance(frame, nw.Series):
        return None
    id_at = find_column(frame.columns, "id") or 0
    if not frame.columns or frame.schema[frame.columns[id_at]].is_float():
        raise InputError(f"the table needs a column of ids, named 'id' or first; received {examples(frame.columns, 8)}")
    return as_ids(frame[frame.columns[id_at]].to_numpy(), "the id column")


def without_columns(table: Any, names: list[Any]) -> Any:
    present = [name for name in names if name is not None and name in list(getattr(table, "columns", ()))]
    if not present:
        return table
    return table.drop(columns=present) if _is_pandas(table) else nw.from_native(table).drop(present).to_native()


def frame_features(graph: Graph, table: Any) -> Features:
    """The features of a pandas, Polars or PyArrow table or column."""
    ids = row_ids(graph, table)
    if ids is not None and _is_pandas(table):
        return _pandas_features(graph, table, ids)
    frame: Any = nw.from_native(table, eager_only=True, allow_series=True)
    backend = frame.implementation
    if ids is None:  # it has no ids, so it is a vector
        check_shape((len(frame),), graph.num_nodes)
        return Features(
            graph,
            _in_graph_order(frame.to_numpy()[:, None], None),
            lambda result: nw.new_series(frame.name, result[:, 0], backend=backend).to_native(),
        )
    names = frame.columns
    id_at = find_column(names, "id") or 0
    numeric = [dtype.is_numeric() or dtype == nw.Boolean for dtype in frame.schema.values()]
    kept = [names[i] for i in _feature_columns(names, numeric, id_at)]
    graph, rows, all_ids = _join(graph, ids)
    dtype = nw.Float32 if all(frame.schema[name] == nw.Float32 for name in kept) else nw.Float64
    values = frame.select(nw.col(*kept).cast(dtype)).to_numpy()

    def restore(result: Matrix) -> Any:
        columns = dict(zip(kept, _in_table_order(result, rows).T, strict=True))
        id_values = all_ids.tolist() if all_ids.dtype == object else all_ids
        return nw.from_dict({names[id_at]: id_values, **columns}, backend=backend).to_native()

    return Features(graph, _in_graph_order(values, rows), restore, kept)
