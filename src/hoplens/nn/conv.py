"""The GCN layer."""

from __future__ import annotations

import warnings

import torch
from torch import Tensor, nn

from hoplens.errors import InputError, shown
from hoplens.graph.graph import Graph
from hoplens.nn import functional
from hoplens.nn.edges import is_sparse_tensor
from hoplens.nn.functional import LinearAggregate
from hoplens.nn.sparse import SparseFeatures, linear

_PYG_OPTIONS = {"aggr": ("add", "sum"), "flow": ("source_to_target", "target_to_source"), "node_dim": (-2,)}


class _Linear(nn.Linear):
    def reset_parameters(self) -> None:
        nn.init.xavier_uniform_(self.weight)


class _LazyLinear(nn.LazyLinear):
    cls_to_become = _Linear

    def reset_parameters(self) -> None:
        if not self.has_uninitialized_params() and self.in_features:
            nn.init.xavier_uniform_(self.weight)


class GCNConv(nn.Module):
    """One round of messages with learned weights: aggregate(x) @ W + b.

    Its arguments, weights and results are those of PyG's `GCNConv`, but it is no `MessagePassing` layer: `to_hetero`,
    the explainers, `get_num_hops` and `get_embeddings` do not see it. For a PyG model, keep PyG's layers and call
    `hoplens.nn.accelerate(model)`.

    `forward` takes an edge index or a `hoplens.Graph`. `aggregate="mean"` gives the plain-mean layer.

    >>> import hoplens as hl
    >>> graph, _ = hl.example("six-nodes")
    >>> GCNConv(3, 8)(torch.ones(6, 3), graph).shape
    torch.Size([6, 8])

    Args:
        in_channels: the width of x; -1 takes it from the first call.
        out_channels: the width of the result.
        improved: a node counts itself twice. As in PyG, an edge index needs weights for that.
        cached: has no effect: a graph is reused while it is the same.
        add_self_loops: whether a node counts itself; by default as `normalize`.
        normalize: False sums the neighbours alone.
        bias: whether to add one.
        aggregate: "symmetric" as in PyG, or "mean".
        options: PyG's `flow`. Of its `aggr` and `node_dim`, only the defaults.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        improved: bool = False,
        cached: bool = False,
        add_self_loops: bool | None = None,
        normalize: bool = True,
        bias: bool = True,
        *,
        aggregate: LinearAggregate = "symmetric",
        **options: str | int,
    ) -> None:
        super().__init__()
        for name, value in options.items():
            if value not in _PYG_OPTIONS.get(name, ()):
                raise InputError(f"GCNConv does not support {name}={shown(value)}")
        functional.check_aggregate(aggregate)
        if not normalize and (add_self_loops or aggregate == "mean"):
            raise InputError("normalize=False sums the neighbours alone: it takes no self-loops, and no 'mean'")
        self.in_channels, self.out_channels = in_channels, out_channels
        self.improved = improved
        self.cached = cached
        self.normalize = normalize
        self.add_self_loops = normalize if add_self_loops is None else add_self_loops
        self.aggregate: LinearAggregate = aggregate if normalize else "sum"
        self.flow = options.get("flow", "source_to_target")
        self.lin = _Linear(in_channels, out_channels, False) if in_channels > 0 else _LazyLinear(out_channels, False)
        self.bias = nn.Parameter(torch.zeros(out_channels)) if bias else None
        if improved:
            warnings.warn(
                "as in PyG 2.8, improved=True has no effect on an edge_index without edge_weight", stacklevel=2
            )

    def reset_parameters(self) -> None:
        """Draw new weights."""
        self.lin.reset_parameters()
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    def forward(
        self, x: Tensor | SparseFeatures, edge_index: Tensor | Graph, edge_weight: Tensor | None = None
    ) -> Tensor:
        """Return the layer's output for `x`, on an `edge_index` with its `edge_weight`, or on a Graph."""
        if not isinstance(x, (Tensor, SparseFeatures)):  # torch 2.5 cannot compile a union here
            raise InputError(f"x must be one tensor, with a row for each node; received {type(x).__name__}")
        if is_sparse_tensor(edge_index):
            raise InputError(
                "GCNConv takes an edge index or a Graph, not a sparse matrix; PyG's own does, under `accelerate`"
            )
        is_graph = isinstance(edge_index, Graph)
        own = 2.0 if self.improved and (is_graph or edge_weight is not None) else 1.0
        if self.flow == "target_to_source":
            edge_index = edge_index.transpose if isinstance(edge_index, Graph) else edge_index.flip(0)
        if edge_weight is not None and edge_weight.dim() == 2 and edge_weight.shape[1] == 1:
            edge_weight = edge_weight[:, 0]

        def passed(h: Tensor) -> Tensor:
            return functional.aggregate(
                h, edge_index, edge_weight, aggregate=self.aggregate, own_weight=own, include_self=self.add_self_loops
            )

        # The round and the product commute, so pass the messages on whichever side costs less.
        if isinstance(x, Tensor) and x.layout == torch.strided and type(self.lin) is _Linear:
            spares_backward = torch.is_grad_enabled() and not x.requires_grad
            if x.shape[-1] <= self.out_channels * (2 if spares_backward else 1):
                return linear(passed(x), self.lin.weight, self.bias)
        out = passed(x.times(self.lin.weight) if isinstance(x, SparseFeatures) else self.lin(x))
        return out if self.bias is None else out + self.bias

    def __repr__(self) -> str:
        return f"GCNConv({self.in_channels}, {self.out_channels})"
