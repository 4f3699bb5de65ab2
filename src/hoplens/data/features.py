"""The gate for features: anything that users hold becomes a matrix with a row for each node, and comes back alike."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from hoplens.data.containers import cell_matrix, is_anndata, is_pyg_data, unpacked
from hoplens.data.dataset import Dataset
from hoplens.data.forms import GraphLike
from hoplens.data.matrix import Features, as_array, as_matrix, as_vector, is_sparse, working_type
from hoplens.data.placement import Placement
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


def features_of(graph: GraphLike, x: Any, *, form: Form = "dense", threads: int | None = None) -> Features:
    """Check x against the graph, and bring it into the engine's form."""
    if not isinstance(graph, Graph):
        graph, x = unpacked(graph, x)
    if type(x) is not np.ndarray:
        if x is None:
            raise InputError("there are no features: pass x, with a row for each node")
        if isinstance(x, Dataset):
            return _placed(Placement.of(graph, x.graph.ids), x.features(), x.columns, form)
        if is_table(x):
            from hoplens.data.frames import frame_features

            return frame_features(graph, x)
        if is_anndata(x):
            return _placed(Placement.of_cells(graph, x.obs_names.to_numpy(object)), cell_matrix(x), x.var_names, form)
    values, is_vector = as_working_matrix(x, form, threads)
    if values.shape[0] != graph.num_nodes:
        count, shape = graph.num_nodes, values.shape[:1] if is_vector else values.shape
        raise InputError(f"features must have shape ({count},) or ({count}, columns), a row a node; received {shape}")
    return Features(graph, values, as_vector if is_vector else as_matrix)


def values_of(x: Any) -> Any:
    """The gate for a call that takes no graph: the features of x as a row-major float matrix, in its own order."""
    if is_table(x):
        from hoplens.data.frames import frame_values

        return frame_values(x)
    return as_working_matrix(x.X if is_anndata(x) else x, "dense")[0]


def as_working_matrix(x: Any, form: Form, threads: int | None = None) -> tuple[Any, bool]:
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


def _placed(placement: Placement, x: Any, names: Iterable[Any], form: Form) -> Features:
    """A matrix whose rows have ids. The result is an array in their order."""
    values = placement.in_graph_order(as_working_matrix(x, form)[0])
    return Features(placement.graph, values, placement.in_table_order, list(names))
