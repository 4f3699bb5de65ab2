"""Sparse features that stay sparse, through dropout and the first layer."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from hoplens.nn.wiring import csr_tensor, make_csr


class SparseFeatures(NamedTuple):
    """A matrix with the layout of its transpose, which every backward pass needs."""

    matrix: Tensor
    transpose: Tensor  # its values are the places of the transpose's entries among `values`
    values: Tensor

    @staticmethod
    def of(x: Any, device: torch.device | str | None = None) -> SparseFeatures:
        """From a SciPy matrix or a sparse tensor."""
        from scipy import sparse

        if isinstance(x, Tensor):
            device, x = x.device, x.detach().cpu().to_sparse_csr()
            x = sparse.csr_array((x.values().numpy(), x.col_indices().numpy(), x.crow_indices().numpy()), x.shape)
        x = x.tocsr()
        x = x if x.dtype.kind == "f" else x.astype(np.float32)
        places = sparse.csr_array((np.arange(x.nnz), x.indices, x.indptr), x.shape)
        matrix = csr_tensor(x).to(device)
        return SparseFeatures(matrix, csr_tensor(places.T).to(device), matrix.values())

    @property
    def shape(self) -> torch.Size:
        return self.matrix.shape

    def times(self, weight: Tensor) -> Tensor:
        """x @ weight.T"""
        with torch.autocast(weight.device.type, enabled=False):
            return _Product.apply(weight, self)


def _with_values(layout: Tensor, values: Tensor) -> Tensor:
    return make_csr(layout.crow_indices(), layout.col_indices(), values, shape=layout.shape)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weight: Tensor, x: SparseFeatures) -> Tensor:
        ctx.x = x
        return _with_values(x.matrix, x.values.to(weight.dtype)) @ weight.t().contiguous()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        values = ctx.x.values.index_select(0, ctx.x.transpose.values()).to(grad.dtype)
        return (_with_values(ctx.x.transpose, values) @ grad.contiguous()).t(), None


def linear(x: Tensor | SparseFeatures, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """torch's `linear`, for sparse features too."""
    if isinstance(x, SparseFeatures):
        return x.times(weight) if bias is None else x.times(weight) + bias
    return torch.nn.functional.linear(x, weight, bias)
