"""What a layer's own `forward` gets for `self`: the layer, but for the steps that go along the edges."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from hoplens.nn.autograd import RECEIVER, SENDER, Extreme, Round, Softmax, Spread, WeightedSum
from hoplens.nn.edges import is_sparse_tensor, sparse_edges
from hoplens.nn.ops import linear_round, wire
from hoplens.nn.pyg.layers import aggregate_of

Sizes = tuple[int | None, int | None] | None  # how many nodes send and receive, where PyG is told


class Normalised(NamedTuple):
    """Stands in for an edge index. PyG normalises only tensors, so this reaches `propagate` as it is."""

    ticket: Tensor


class Call:
    """What one call has done."""

    def __init__(self) -> None:
        self.left: str | None = None  # why a step was left to PyG
        self.last: tuple[Tensor, object, Tensor] | None = None  # the latest edges, their purpose and their ticket

    def ticket(self, edge_index: Tensor, is_reversed: bool, *purpose: object) -> Tensor:
        if self.last is None or self.last[0] is not edge_index or self.last[1] != purpose:
            self.last = edge_index, purpose, wire(edge_index.flip(0) if is_reversed else edge_index, None, *purpose)
        return self.last[2]


def is_reversed(layer: Any) -> bool:
    return layer.flow == "target_to_source"


def _round(x: Tensor, ticket: Tensor, rows: int) -> Tensor:
    return Round.apply(x, ticket, rows, False) if x.requires_grad else linear_round(x, ticket, rows, False)


def _sides(layer: Any, values: Any, size: Sizes) -> tuple[Tensor, Tensor | None, int] | None:
    """The senders' values, the receivers' and the receivers' number.

    None where PyG would object, or where its own two paths disagree on which of a pair sends.
    """
    sent, received = (values, values) if isinstance(values, Tensor) else values
    senders, receivers = (None, None) if size is None else size
    if sent is None or (is_reversed(layer) and sent is not received):
        return None
    rows = received.shape[0] if received is not None else sent.shape[0] if receivers is None else receivers
    agree = (senders is None or senders == sent.shape[0]) and (receivers is None or receivers == rows)
    return (sent, received, rows) if agree else None


class StandIn:
    def __init__(self, layer: Any, call: Call) -> None:
        self._layer, self._call = layer, call

    def __getattr__(self, name: str) -> Any:
        return getattr(self._layer, name)

    def propagate(self, edge_index: Tensor | Normalised, size: Sizes = None, **given: Any) -> Tensor:
        if isinstance(edge_index, Normalised):
            return _round(given["x"], edge_index.ticket, given["x"].shape[0])
        out = self._on_engine(edge_index, size, given["x"], given.get("edge_weight", given.get("alpha")))
        if isinstance(out, Tensor):
            return out
        self._call.left = out
        return self._layer.propagate(edge_index, size=size, **given)

    def _on_engine(self, edges: Tensor, size: Sizes, x: Any, weight: Tensor | None) -> Tensor | str:
        """The result, or why it is left to PyG."""
        aggregate, sides = aggregate_of(self._layer), _sides(self._layer, x, size)
        if sides is None:
            return "its sizes disagree, or it has a pair of features and a reversed flow"
        sent, _, rows = sides
        is_linear = aggregate in ("sum", "mean")
        if is_sparse_tensor(edges):
            is_plain = edges.layout in (torch.sparse_csr, torch.sparse_coo) and not edges.requires_grad
            if not (is_plain and is_linear and self._layer.fuse and sent.dim() == 2) or is_reversed(self._layer):
                return "this use of a sparse matrix is PyG's own"
            if edges.shape[1] != sent.shape[0]:
                return "the sizes do not agree"
            rows, (edges, weight) = edges.shape[0], sparse_edges(edges)
        if weight is None:
            ticket = self._call.ticket(edges, is_reversed(self._layer), sent.shape[0], rows, aggregate, 0.0)
            return _round(sent, ticket, rows) if is_linear else Extreme.apply(sent, ticket, rows, True)
        heads = sent.shape[1] if sent.dim() == 3 else 1
        if not is_linear or weight.dtype != sent.dtype or weight.numel() != edges.shape[1] * heads:
            return "the engine does not take these weights"
        ticket = self._call.ticket(edges, is_reversed(self._layer), sent.shape[0], rows, "sum", 0.0)
        out = WeightedSum.apply(sent.flatten(1), weight.reshape(edges.shape[1], heads), ticket, rows, False)
        if aggregate == "mean":
            out = out / _round(sent.new_ones(sent.shape[0], 1), ticket, rows).clamp(min=1)
        return out.view(rows, *sent.shape[1:]) if sent.dim() == 3 else out

    def edge_updater(self, edge_index: Tensor, size: Sizes = None, **given: Any) -> Tensor:
        """GAT's attention."""
        layer, sides = self._layer, _sides(self._layer, given["alpha"], size)
        has_features = given["edge_attr"] is not None and layer.lin_edge is not None
        if sides is None or has_features or is_sparse_tensor(edge_index):
            self._call.left = "its attention reads edge features" if has_features else "this attention is PyG's own"
            return layer.edge_updater(edge_index, size=size, **given)
        (sent, received, rows), edges = sides, edge_index.shape[1]
        ticket = self._call.ticket(edge_index, is_reversed(layer), sent.shape[0], rows, "sum", 0.0)
        scores = Spread.apply(sent, ticket, edges, SENDER)
        if received is not None:
            scores = scores.add_(Spread.apply(received, ticket, edges, RECEIVER))
        scores = functional.leaky_relu(scores, layer.negative_slope, inplace=layer.negative_slope >= 0)
        return functional.dropout(Softmax.apply(scores, ticket, rows), layer.dropout, layer.training)


class CachingStandIn(StandIn):
    """For a layer that keeps what its first call has worked out."""

    def __setattr__(self, name: str, value: object) -> None:
        if name in ("_layer", "_call"):
            super().__setattr__(name, value)
        else:
            setattr(self._layer, name, value)
