"""Sources that are in memory. A DataFrame becomes the same `Table` that a file does, and is then read alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from hoplens.data.arrow import from_numpy, from_texts, plain
from hoplens.data.containers import as_graph, is_anndata, is_pyg_data
from hoplens.data.features import as_working_matrix, is_table
from hoplens.data.matrix import Matrix, is_sparse, numbered_columns
from hoplens.errors import InputError
from hoplens.graph.convert import on_cpu
from hoplens.graph.graph import Graph, edges_of
from hoplens.graph.ids import Ids
from hoplens.io.edge_source import Contents
from hoplens.io.feature_file import table_of_numbers
from hoplens.io.options import ReadOptions
from hoplens.io.points import matrix_points
from hoplens.io.tables.table import Table
from hoplens.runtime.buffers import copy_rows
from hoplens.runtime.threads import parallel_map

HELD_TABLE_OPTIONS = ("shape", "bipartite", "source", "target", "weight", "text_ids")


def held_table(given: Any, name: str, options: ReadOptions) -> Table:
    """A pandas index is treated as it is in Parquet."""
    from hoplens.data.frames import PandasFrame, frame_of, has_default_index, notation_of

    frame = frame_of(given) if is_table(given) else None
    if frame is None:
        raise InputError(f"{name} must be a path or a DataFrame; received {type(given).__name__}")
    names, arrays = [str(each) for each in frame.names], [plain(frame.arrow(i)) for i in range(len(frame.names))]
    has_row_numbers, index = isinstance(frame, PandasFrame) and has_default_index(given), None
    if isinstance(frame, PandasFrame) and not has_row_numbers and given.index.name not in frame.names:
        index = len(names)
        names.append("" if given.index.name is None else str(given.index.name))
        arrays.append(plain(PandasFrame(given.index.to_flat_index().to_series()).arrow(0)))
    if not arrays or not len(arrays[0]):
        raise InputError(f"{name} has no rows")
    notation = notation_of(arrays)
    notation.decimal = options.decimal or notation.decimal
    return replace(
        Table.of(name, names, arrays, "row"), index=index, has_row_numbers=has_row_numbers, notation=notation
    )


def with_declared_types(given: Any, options: ReadOptions) -> ReadOptions:
    from hoplens.data.frames import frame_of

    frame = frame_of(given)
    return replace(options, types=frame.kinds() | options.kinds()) if frame and options.keep_text else options


def held_graph(given: Any, options: ReadOptions) -> Contents:
    """A Graph or a container of one; a sparse or square matrix; an edge index; pairs; or points."""
    if options.shape == "points":
        return matrix_points(given, options)
    if isinstance(given, Graph) or is_pyg_data(given) or is_anndata(given):
        graph = as_graph(given)
    elif hasattr(given, "adjacency"):
        graph = Graph.from_networkx(given, directed=options.directed)
    else:
        shape: tuple[int, ...] = getattr(given, "shape", ())
        if is_sparse(given) or (len(shape) == 2 and shape[0] == shape[1] != 2):
            return _unweighted(Graph.from_scipy(given, directed=options.directed), options)._replace(nameless=True)
        is_edge_index = len(shape) == 2 and shape[0] == 2 != shape[1]
        graph = Graph.from_edges(np.asarray(on_cpu(given)).T if is_edge_index else given, directed=options.directed)
    if options.directed and not graph.directed:
        raise InputError("`directed=` has no effect: this Graph has no directions")
    return _unweighted(graph, options)


def _unweighted(graph: Graph, options: ReadOptions) -> Contents:
    edges = edges_of(graph)
    return Contents(edges._replace(weights=None) if options.unweighted else edges, directed=graph.directed)


def held_features(given: Any, options: ReadOptions) -> tuple[Any, list[str]]:
    if is_table(given):
        return table_of_numbers(held_table(given, "the features", options))
    matrix = as_working_matrix(given, "given")[0]
    return matrix, numbered_columns(matrix)


def arrow_table(values: Matrix, names: Sequence[str], ids: Ids) -> pa.Table:
    first = from_texts([str(node) for node in ids]) if ids.dtype == object else from_numpy(ids)
    columns = copy_rows(values, np.empty(values.shape, values.dtype, "F")).T
    return pa.Table.from_arrays([first, *parallel_map(from_numpy, list(columns))], names=["id", *names])


def _table_in(library: Any, values: Matrix, names: Sequence[str], ids: Ids) -> Any:
    import narwhals

    return narwhals.from_arrow(arrow_table(values, names, ids), backend=library).to_native()


def table_maker(given: Any) -> Callable[[Matrix, Sequence[str], Ids], Any]:
    """Makes tables of the same library as this one."""
    import narwhals

    return partial(_table_in, narwhals.get_native_namespace(narwhals.from_native(given, allow_series=True)).__name__)
