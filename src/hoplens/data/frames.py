"""DataFrames and Series as features. They join the graph by id, never by position."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hoplens.data.arrow import is_text, plain
from hoplens.data.columns import Kind, Vectors, read_column
from hoplens.data.id_choice import choose_id_column
from hoplens.data.join import Nodes
from hoplens.data.matrix import FLOAT32, FLOAT64, Features, Matrix, as_array, working_type
from hoplens.data.numbers import Notation, decimal_mark
from hoplens.data.placement import Placement
from hoplens.errors import InputError, examples
from hoplens.graph.graph import Graph
from hoplens.graph.ids import Ids, as_ids, is_range
from hoplens.names import find_column, is_id_name, reserved_columns
from hoplens.runtime.buffers import row_major


class Frame:
    """A table of Polars, PyArrow or another library that Narwhals knows."""

    def __init__(self, table: Any) -> None:
        self.table: Any = nw.from_native(table, eager_only=True)
        self.names: list[Any] = self.table.columns
        self.is_numeric = [dtype.is_numeric() or dtype == nw.Boolean for dtype in self.table.schema.values()]

    def objects(self, i: int, rows: slice = slice(0, None)) -> NDArray[Any]:
        return self.table[self.names[i]][rows].to_numpy()

    def arrow(self, i: int) -> pa.Array:
        return self.table[self.names[i]].to_arrow()

    def kinds(self) -> dict[str, Kind]:
        """The columns that the user has declared to be categories."""
        return {name: "category" for name, dtype in self.table.schema.items() if dtype in (nw.Categorical, nw.Enum)}

    def numbers(self, chosen: Sequence[int]) -> Matrix:
        names, schema = [self.names[i] for i in chosen], self.table.schema
        dtype = nw.Float32 if all(schema[name] == nw.Float32 for name in names) else nw.Float64
        return self.table.select(nw.col(*names).cast(dtype)).to_numpy()

    def like(self, values: Matrix, names: Sequence[Any], ids: Ids, id_at: int | None) -> Any:
        """A table of the same kind, with these values."""
        assert id_at is not None
        columns = {self.names[id_at]: ids.tolist() if ids.dtype == object else ids}
        columns.update(zip(names, values.T, strict=True))
        return nw.from_dict(columns, backend=self.table.implementation).to_native()

    def ids_in(self, i: int, rows: slice = slice(None)) -> Ids | None:
        """Some rows of a column as ids; None if they cannot be."""
        values = self.objects(i, rows)
        if values.dtype.kind in "iuOU":
            with suppress(InputError):
                return as_ids(values)
        return None

    def id_column(self, graph: Graph) -> int | None:
        remedy = "Name the column of ids 'id'"
        found = choose_id_column(Nodes.of(graph), self.names, self.ids_in, remedy) if self.names else 0
        if not self.names or self.objects(found).dtype.kind == "f":
            raise InputError(f"the table needs a column of ids; received {examples(self.names, 8)}")
        return found

    def placed(self, graph: Graph) -> tuple[int | None, Placement]:
        """The column of ids, or None for a pandas index; and how the rows match the graph's nodes."""
        id_at = find_column(self.names, "id")
        id_at = self.id_column(graph) if id_at is None else id_at
        ids = index_ids(graph, self.table) if id_at is None else as_ids(self.objects(id_at), "the id column")
        return id_at, Placement.of(graph, ids)


class PandasFrame(Frame):
    """A pandas DataFrame or Series, whose index may hold the ids."""

    def __init__(self, table: Any) -> None:
        self.series = table if table.ndim == 1 else None
        self.table = table if self.series is None else table.to_frame("value" if table.name is None else table.name)
        self.names = list(self.table.columns)
        self._dtypes = list(self.table.dtypes)
        self.is_numeric = [dtype.kind in "biuf" for dtype in self._dtypes]

    def objects(self, i: int, rows: slice = slice(0, None)) -> NDArray[Any]:
        return self.table.iloc[rows, i].to_numpy()

    def arrow(self, i: int) -> pa.Array:
        column = self.table.iloc[:, i]
        if self.is_numeric[i] and hasattr(column.dtype, "fill_value"):  # sparse
            column = column.to_numpy()
        elif "interval" in str(getattr(column.dtype, "categories", column).dtype):  # as from pandas.cut
            column = column.astype("string")
        try:
            return pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # objects of several types
            return pa.array(column.astype("string"), from_pandas=True)

    def kinds(self) -> dict[str, Kind]:
        return {str(name): "category" for name, dtype in self.table.dtypes.items() if dtype.name == "category"}

    def numbers(self, chosen: Sequence[int]) -> Matrix:
        dtypes = [self._dtypes[i] for i in chosen]
        is_narrow = all(dtype.kind == "f" and getattr(dtype, "itemsize", 8) <= 4 for dtype in dtypes)
        gaps = {} if all(isinstance(dtype, np.dtype) for dtype in dtypes) else {"na_value": np.nan}
        table = self.table if len(chosen) == len(self.names) else self.table.iloc[:, list(chosen)]
        return table.to_numpy(FLOAT32 if is_narrow else FLOAT64, **gaps)

    def like(self, values: Matrix, names: Sequence[Any], ids: Ids, id_at: int | None) -> Any:
        import pandas as pd

        index = self.table.index
        if len(ids) > len(index):
            index = pd.Index(ids, name=index.name) if id_at is None else None
        if self.series is not None and list(names) == self.names:
            return pd.Series(values[:, 0], index, name=self.series.name, copy=False)
        columns = self.table.columns if list(names) == self.names else list(names)
        restored = pd.DataFrame(values, index, columns, copy=False)
        if id_at is not None:
            restored.insert(0, self.names[id_at], ids)
        return restored

    def id_column(self, graph: Graph) -> int | None:
        """None for the index. A column takes its place if it matches the graph and the index does not."""
        index, nodes = self.table.index, Nodes.of(graph)
        if self.series is not None or index.name is not None:
            return None
        is_default = has_default_index(self.table)
        own = as_ids(index.to_numpy(), "the index")
        fits = _are_row_numbers(graph, len(own)) if is_default else (nodes.find(own[:1000]) >= 0).any()
        candidates = [
            i
            for i, name in enumerate(self.names)
            if self._dtypes[i].kind in "iuO" and (not fits or is_id_name(name) or (i == 0 and is_default))
        ]
        if not candidates:
            return None

        def ids_of(i: int, rows: slice) -> Ids | None:
            return self.ids_in(candidates[i - 1], rows) if i else own if fits else None

        names = ["", *(self.names[i] for i in candidates)]
        found = choose_id_column(nodes, names, ids_of, "Use set_index on the column of ids, or name the index")
        return candidates[found - 1] if found else None


def has_default_index(table: Any) -> bool:
    index = table.index
    return type(index).__name__ == "RangeIndex" and index.name is None and (index.start, index.step) == (0, 1)


def _are_row_numbers(graph: Graph, rows: int) -> bool:
    ids = graph.ids
    return ids.dtype != object and (is_range(ids) and len(ids) == rows or bool(((ids >= 0) & (ids < rows)).all()))


def index_ids(graph: Graph, table: Any) -> Ids:
    """The ids in a pandas index. The default 0..n-1 counts as ids only if the graph's are those too."""
    if has_default_index(table) and not _are_row_numbers(graph, len(table)):
        raise InputError(
            f"the table has no ids, only the default index 0..{len(table) - 1}, and the graph's ids are "
            f"{examples(graph.ids)}. Use set_index(...), or to_numpy() if its rows follow graph.ids"
        )
    return as_ids(table.index.to_numpy(), "the index")


def notation_of(columns: Iterable[pa.Array]) -> Notation:
    """How a table in memory writes those numbers that it holds as text."""
    return Notation(
        decimal_mark(cell for cells in columns if is_text(cells) for cell in cells[:200].to_pylist() if cell)
    )


def _numbers(frame: Frame, id_at: int | None) -> tuple[Matrix, list[Any]]:
    """The numbers of a table, and their names. Text that is all numbers is read by the rules for files."""
    offered, reserved = [i for i in range(len(frame.names)) if i != id_at], reserved_columns(frame.names)
    numeric = [i for i in offered if frame.is_numeric[i] and i not in reserved]
    others = {i: plain(frame.arrow(i)) for i in offered if not frame.is_numeric[i] and i not in reserved}
    notation, parsed = notation_of(others.values()), dict[int, Vectors]()
    for i, cells in others.items():
        with suppress(InputError):  # its type says that it is text, so a word in it is no fault
            column, found = read_column(cells, frame.names[i], notation, str)
            parsed[i] = {} if column.kind == "date" else found
    if not numeric and not any(parsed.values()):
        raise InputError(f"the table has no numeric column of features; received {examples(frame.names, 8)}")
    if skipped := [frame.names[i] for i in offered if i in reserved or (i in others and not parsed.get(i))]:
        warnings.warn(f"columns that are not features were skipped: {examples(skipped, 8)}", stacklevel=5)
    values = frame.numbers(numeric) if numeric else np.empty((len(frame.table), 0))
    if not any(parsed.values()):
        return values, [frame.names[i] for i in numeric]
    parsed |= {i: {frame.names[i]: column} for i, column in zip(numeric, values.T, strict=True)}
    named = [item for i in sorted(parsed) for item in parsed[i].items()]
    return np.array([column for _, column in named]).T, [name for name, _ in named]


def frame_of(table: Any) -> Frame | None:
    """None for a column that has no ids, as those of Polars and PyArrow."""
    if hasattr(table, "iloc"):
        return PandasFrame(table)
    return None if nw.dependencies.is_into_series(table) else Frame(table)


def frame_with_ids(column: Any, graph: Graph) -> Frame:
    """A column that has no ids as a table, whose rows follow the graph."""
    series = _series(column, graph)
    ids = nw.new_series("id", graph.ids.tolist(), backend=series.implementation)
    return Frame(ids.to_frame().with_columns(series.alias(series.name or "value")).to_native())


def _series(column: Any, graph: Graph) -> Any:
    series = nw.from_native(column, series_only=True)
    if len(series) != graph.num_nodes:
        raise InputError(f"the column must have {graph.num_nodes} values, one for each node; received {len(series)}")
    return series


def frame_values(table: Any) -> Matrix:
    """The features of a table that joins no graph, without its column of ids."""
    frame = frame_of(table)
    if frame is None:
        values = as_array(nw.from_native(table, series_only=True).to_numpy())[:, None]
    else:
        id_at = find_column(frame.names, "id")
        if id_at is None and frame.names and is_id_name(frame.names[0]) and frame.ids_in(0) is not None:
            id_at = 0
        values = _numbers(frame, id_at)[0]
    return row_major(values, working_type(values.dtype))


def frame_features(graph: Graph, table: Any) -> Features:
    """The features of a pandas, Polars or PyArrow table or column."""
    frame = frame_of(table)
    if frame is None:
        return _column_features(graph, table)
    id_at, placement = frame.placed(graph)
    values, names = _numbers(frame, id_at)

    def restore(result: Matrix) -> Any:
        return frame.like(placement.in_table_order(result), names, placement.ids, id_at)

    return Features(placement.graph, placement.in_graph_order(values), restore, names)


def _column_features(graph: Graph, column: Any) -> Features:
    series = _series(column, graph)

    def restore(result: Matrix) -> Any:
        return nw.new_series(series.name, result[:, 0], backend=series.implementation).to_native()

    return Features(graph, frame_values(column), restore, [series.name] if series.name else None)
