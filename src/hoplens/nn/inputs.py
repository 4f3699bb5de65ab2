"""Features on their way into a network: filled, scaled, and sparse where they can be."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse

from hoplens.data.matrix import is_sparse
from hoplens.engine.moments import column_variances
from hoplens.errors import InputError, shown
from hoplens.nn.sparse import SparseFeatures

_SPARSE = 0.1  # the share of non-zero values below which features count as sparse


def column_means(x: Any) -> NDArray[np.float64]:
    """What fills a gap: its column's mean; of a sparse matrix, 0."""
    if is_sparse(x):
        return np.zeros(x.shape[1])
    return np.nansum(x, axis=0, dtype=np.float64) / np.maximum(np.count_nonzero(x == x, axis=0), 1)


def without_gaps(x: Any, fill: NDArray[np.float64]) -> Any:
    """The features with their gaps filled: sparse if few values are not zero, else dense."""
    if is_sparse(x):
        x = x.astype(np.float64)
        x.data = np.where(np.isnan(x.data), fill[x.indices], x.data)
        return x
    x = np.where(np.isnan(x), fill, x) if np.isnan(x).any() else x
    return sparse.csr_array(x) if np.count_nonzero(x) < _SPARSE * x.size else x


def column_scaling(x: Any, scaling: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """What to subtract from each column, and what to divide it by. Sparse columns keep their zeros."""
    shift, scale = np.zeros(x.shape[1]), np.ones(x.shape[1])
    if scaling == "columns" and is_sparse(x):
        scale = abs(x).max(axis=0).toarray().ravel().astype(np.float64)
    elif scaling == "columns":
        shift, scale = x.mean(axis=0, dtype=np.float64), column_variances(np.ascontiguousarray(x)) ** 0.5
    return shift, np.where(scale > 0, scale, 1)


def network_input(x: Any, shift: NDArray[Any], scale: NDArray[Any], scaling: str, device: torch.device) -> Any:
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
