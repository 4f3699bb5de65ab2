"""The gate for features: anything that users hold becomes a matrix with a row for each node, and comes back alike."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Literal

import numpy as np

from hoplens.data.containers import is_anndata, is_pyg_data, unpacked
from hoplens.data.forms import GraphLike
from hoplens.data.matrix import Features, as_array, as_matrix, as_vector, is_sparse, working_type
from hoplens.errors import InputError
from hoplens.graph.graph import Graph
from hoplens.runtime.buffers import row_major

# "dense": a row-major float matrix. "sparse": the same, but a sparse matrix stays sparse, as float CSR.
# "given": an array or CSR matrix of any type and layout, for a caller that reads only parts of it.
Form = Literal["dense", "sparse", "given"]


def is_table(x: Any) -> bool:
    """Whether x is a DataFrame or Series, of any library."""
    if isinstance(x, np.ndarray | list | tuple) or is_sparse(x):
        return False
    from narwhals import dependencies

    return dependencies.is_into_dataframe(x) or dependencies.is_into_series(x)


def features_of(
    graph: GraphLike,
    x: Any,
    *,
    form: Form = "dense",
    keep_text: bool = False,
    without: Collection[Any] = (),
    threads: int | None = None,
) -> Features:
    """Check x against the graph, and bring it into the engine's form.

    Args:
        keep_text: whether a table's text columns are wanted, in `texts`. Otherwise they are skipped with a warning.
        without: names of a table's columns that are no features, such as the labels'.
    """
    if not isinstance(graph, Graph):
        graph, x = unpacked(graph, x)
    if type(x) is not np.ndarray:
        if isinstance(x, Features):  # it has passed the gate before
            return x._replace(values=_matrix(x.values, form, threads)[0])
        if x is None:
            raise InputError("there are no features: pass x, with a row for each node")
        if is_table(x):
            from hoplens.data.frames import frame_features

            return frame_features(graph, x, keep_text, without)
        if is_anndata(x):
            return _anndata_features(graph, x, form)
    values, is_vector = _matrix(x, form, threads)
    if values.shape[0] != graph.num_nodes:
        count, shape = graph.num_nodes, values.shape[:1] if is_vector else values.shape
        raise InputError(f"features must have shape ({count},) or ({count}, columns), a row a node; received {shape}")
    return Features(graph, values, as_vector if is_vector else as_matrix)


def optional_features(graph: Graph, x: Any, without: Collection[Any] = ()) -> Features:
    """All that a model can use: sparse features stay so, text is kept, and x may be None."""
    if x is None:
        return Features(graph, np.empty((graph.num_nodes, 0)), names=[])
    return features_of(graph, x, form="sparse", keep_text=True, without=without)


def values_of(x: Any) -> Any:
    """The gate for a call that takes no graph: the features of x as a row-major float matrix, in its own order."""
    if is_table(x):
        from hoplens.data.frames import frame_values

        return frame_values(x)
    return _matrix(x.X if is_anndata(x) else x, "dense", None)[0]


def _matrix(x: Any, form: Form, threads: int | None) -> tuple[Any, bool]:
    """x as a matrix, and whether it was a vector."""
    if type(x) is not np.ndarray:
        if form != "dense" and is_sparse(x) and x.ndim == 2:
            from scipy import sparse

            return sparse.csr_array(x, dtype=working_type(x.dtype) if form == "sparse" else None), False
        x = as_array(x.x if is_pyg_data(x) else x)
    if x.ndim not in (1, 2):
        raise InputError(f"features must be a vector or a matrix; received shape {x.shape}")
    matrix, dtype = x[:, None] if x.ndim == 1 else x, working_type(x.dtype)
    return matrix if form == "given" else row_major(matrix, dtype, threads), x.ndim == 1


def _anndata_features(graph: Graph, data: Any, form: Form) -> Features:
    """The matrix X of an AnnData. Its cells are joined by name, unless the graph's ids are just row numbers."""
    from hoplens.data.placement import Placement

    if data.X is None:
        raise InputError("the AnnData has no matrix X; pass one of its layers, or of obsm")
    values = _matrix(data.X.to_memory() if hasattr(data.X, "to_memory") else data.X, form, None)[0]
    placement = Placement.of_cells(graph, data.obs_names.to_numpy(object))

    def restore(result: Any, names: Any = None) -> Any:
        return placement.in_table_order(result)

    return Features(
        placement.graph, placement.in_graph_order(values), restore, list(data.var_names), {}, placement.nodes
    )
