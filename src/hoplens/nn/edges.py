"""Checks on the edges that a differentiable call is given, and sparse matrices as edges."""

from __future__ import annotations

import torch
from torch import Tensor

from hoplens.errors import InputError


def is_sparse_tensor(value: object) -> bool:
    return isinstance(value, Tensor) and value.layout != torch.strided


def sparse_edges(adjacency: Tensor) -> tuple[Tensor, Tensor]:
    """The edge index and the weights of a sparse matrix whose row v lists whom v hears, as PyG's `adj_t` does."""
    if adjacency.dim() != 2 or adjacency.dense_dim():
        raise InputError(f"a sparse adjacency must be a matrix; received shape {tuple(adjacency.shape)}")
    if adjacency.layout == torch.sparse_csr:
        columns, lengths = adjacency.col_indices(), adjacency.crow_indices().diff()
        return torch.stack([columns, torch.repeat_interleave(lengths, output_size=len(columns))]), adjacency.values()
    adjacency = adjacency.to_sparse_coo().coalesce()
    return adjacency.indices().flip(0), adjacency.values()


def check_edge_index(edge_index: object) -> None:
    if not isinstance(edge_index, Tensor):
        raise InputError(
            f"expected a Graph, a 2 x E edge_index or a sparse tensor; received {type(edge_index).__name__}"
        )
    if edge_index.dim() != 2 or edge_index.shape[0] != 2 or edge_index.dtype not in (torch.int32, torch.int64):
        raise InputError(
            f"edge_index must be integers of shape (2, edges); received {edge_index.dtype} {tuple(edge_index.shape)}"
        )


def check_per_edge(name: str, values: Tensor, edge_index: Tensor) -> None:
    edges = edge_index.shape[1]
    if values.dim() not in (1, 2) or values.shape[0] != edges:
        raise InputError(f"{name} must have shape ({edges},) or ({edges}, heads); received {tuple(values.shape)}")
