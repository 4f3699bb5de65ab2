"""Features on their way into a network: checked, matched by name, scaled, and sparse where they can be."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse

from hoplens.data.matrix import Features, is_sparse, refuse_infinite, refuse_missing
from hoplens.engine.moments import column_variances
from hoplens.errors import InputError, examples, shown
from hoplens.graph.graph import Graph
from hoplens.nn.sparse import SparseFeatures

_SPARSE = 0.1  # the share of non-zero values below which features count as sparse


class Inputs(NamedTuple):
    graph: Graph
    x: Any  # a dense or a CSR array
    columns: list[str] | None  # None: they have no names


def checked_inputs(features: Features, columns: Sequence[Any] | None, wanted: Sequence[str] | None = None) -> Inputs:
    """Check the features. If both they and `wanted` have names, take those columns, in that order."""
    graph, x = features.graph, features.values
    x = x.astype(np.float64) if is_sparse(x) else x
    columns = features.names if columns is None else columns
    names = None if columns is None else [str(name) for name in columns]
    if names is not None and len(names) != x.shape[1]:
        raise InputError(f"there are {x.shape[1]} columns, and {len(names)} names for them")
    if wanted is not None and names is not None and names != list(wanted):
        places = {name: i for i, name in enumerate(names)}
        if absent := [name for name in wanted if name not in places]:
            raise InputError(f"the model needs the columns {examples(absent, 6)}; received {examples(names, 6)}")
        x, names = x[:, [places[name] for name in wanted]], list(wanted)
    if not x.shape[1]:
        raise InputError("a network needs at least one column of features")
    if not np.isfinite(x.data if is_sparse(x) else x).all():
        refuse_infinite(Features(graph, x, names=names))
        refuse_missing(Features(graph, x, names=names), "a network")
    if not is_sparse(x) and np.count_nonzero(x) < _SPARSE * x.size:
        x = sparse.csr_array(x)
    return Inputs(graph, x, names)


def column_scaling(x: Any, scaling: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """What to subtract from each column, and what to divide it by. Sparse columns keep their zeros."""
    shift, scale = np.zeros(x.shape[1]), np.ones(x.shape[1])
    if scaling == "columns" and is_sparse(x):
        scale = abs(x).max(axis=0).toarray().ravel().astype(np.float64)
    elif scaling == "columns":
        shift, scale = x.mean(axis=0, dtype=np.float64), column_variances(np.ascontiguousarray(x)) ** 0.5
    return shift, np.where(scale > 0, scale, 1)


def network_input(x: Any, shift: NDArray[Any], scale: NDArray[Any], scaling: str, device: torch.device) -> Any:
    if x.shape[1] != len(shift):
        raise InputError(f"the model was trained on {len(shift):,} columns; received {x.shape[1]:,}")
    if is_sparse(x) and shift.any():
        x = x.toarray()
    if scaling == "rows":
        totals = abs(x).sum(axis=1)
        x = sparse.diags_array(1 / np.where(totals > 0, totals, 1)) @ x
    if is_sparse(x):
        return SparseFeatures.of((x @ sparse.diags_array(1 / scale)).astype(np.float32).sorted_indices(), device)
    scaled = np.subtract(x, shift, out=np.empty(x.shape, np.float32), casting="same_kind")
    scaled /= scale.astype(np.float32)
    return torch.from_numpy(scaled).to(device)


def checked_device(name: Any) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise InputError(f"the device {shown(name)} cannot be used: {str(error).splitlines()[0]}") from None
    return device
