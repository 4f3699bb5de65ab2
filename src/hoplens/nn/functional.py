"""One differentiable round."""

from __future__ import annotations

import torch
from torch import Tensor

from hoplens.engine.aggregates import AGGREGATES
from hoplens.errors import InputError, shown
from hoplens.graph.graph import Graph
from hoplens.nn.ops import Round, WeightedSum, checked_one, on_engine, wire, wire_graph

LINEAR_AGGREGATES = tuple(name for name, each in AGGREGATES.items() if each.is_linear)


def check_aggregate(aggregate: str) -> None:
    if aggregate not in LINEAR_AGGREGATES:
        raise InputError(f"aggregate must be one of {', '.join(LINEAR_AGGREGATES)}; received {shown(aggregate)}")


def aggregate(
    x: Tensor,
    graph: Graph | Tensor,
    edge_weight: Tensor | None = None,
    *,
    aggregate: str = "mean",
    own_weight: float = 1.0,
    include_self: bool = True,
    rounds: int = 1,
    restart: float = 0.0,
) -> Tensor:
    """One round of messages, with gradients for x and for `edge_weight`.

    >>> import hoplens as hl
    >>> graph, x = hl.example("six-nodes")
    >>> x = torch.tensor(x, requires_grad=True)
    >>> aggregate(x, graph)[4].backward()
    >>> x.grad.tolist()
    [0.0, 0.0, 0.0, 0.5, 0.5, 0.0]

    Args:
        x: (nodes,), (nodes, columns) or (..., nodes, columns).
        graph: a Graph, or an edge index, which is read as PyG reads it: row 0 sends, and repeats add up.
        aggregate: "mean", "symmetric" or "sum".
        own_weight: what a node itself weighs, unless a loop says otherwise. With 0 it is left out.
    """
    own_weight = own_weight if include_self else 0.0
    h = x
    for _ in range(rounds):
        h = _one_round(h, graph, edge_weight, aggregate, own_weight)
        h = h.lerp(x, restart) if restart else h
    return h


def _one_round(
    x: Tensor, graph: Graph | Tensor, edge_weight: Tensor | None, aggregate: str, own_weight: float
) -> Tensor:
    check_aggregate(aggregate)
    _check(x, graph, edge_weight, own_weight)
    # Half precision, as under autocast, is summed in float32.
    rows = x.float() if x.element_size() < 4 else x
    if x.dim() != 2:
        rows = rows[:, None] if x.dim() == 1 else rows.movedim(-2, 0).flatten(1)
    if isinstance(graph, Graph):
        out = Round.apply(rows, wire_graph(rows.detach(), graph.serial, aggregate, float(own_weight)), len(rows), False)
    elif edge_weight is not None and (edge_weight.requires_grad or not on_engine(x)):
        out = _with_learned_weights(rows, graph, edge_weight.to(rows.dtype), aggregate, own_weight)
    else:
        ticket = wire(graph, edge_weight, len(rows), len(rows), aggregate, float(own_weight))
        out = Round.apply(rows, ticket, len(rows), False)
    if x.dim() != 2:
        out = out[:, 0] if x.dim() == 1 else out.unflatten(1, (*x.shape[:-2], x.shape[-1])).movedim(0, -2)
    return out.to(x.dtype) if x.element_size() < 4 else out


def _check(x: Tensor, graph: Graph | Tensor, edge_weight: Tensor | None, own_weight: float) -> None:
    if not isinstance(x, Tensor) or not x.is_floating_point() or x.dim() == 0 or x.layout != torch.strided:
        raise InputError(f"x must be a dense tensor of floats with a row for each node; received {shown(x)}")
    if not own_weight >= 0:
        raise InputError(f"own_weight must be 0 or more; received {own_weight}")
    if isinstance(graph, Graph):
        if edge_weight is not None:
            raise InputError("a Graph has its own weights; to pass edge_weight, use graph.to_edge_index()")
        if x.shape[-2 if x.dim() > 1 else 0] != graph.num_nodes:
            raise InputError(f"x must have {graph.num_nodes} rows, one for each node; received shape {tuple(x.shape)}")
        return
    if not isinstance(graph, Tensor) or graph.layout != torch.strided:
        raise InputError(
            f"expected a Graph or a 2 x E edge_index, not a sparse matrix; received {type(graph).__name__}"
        )
    if graph.dim() != 2 or graph.shape[0] != 2 or graph.dtype not in (torch.int32, torch.int64):
        raise InputError(
            f"edge_index must be integers of shape (2, edges); received {graph.dtype} {tuple(graph.shape)}"
        )
    if edge_weight is not None and edge_weight.shape != graph.shape[1:]:
        raise InputError(f"edge_weight must have shape ({graph.shape[1]},); received {tuple(edge_weight.shape)}")


def _with_learned_weights(x: Tensor, edge_index: Tensor, weight: Tensor, aggregate: str, own_weight: float) -> Tensor:
    """The engine sums along the edges; the degrees are left to autograd, as they depend on the weights too."""
    count = len(x)
    ticket, weight = wire(edge_index, None, count, count, "sum", 0.0), weight * checked_one(weight.detach())
    own = weight.new_full((count + 1,), own_weight)
    sources, targets = edge_index.to(torch.int64, copy=True)  # the backward pass reads them
    if own_weight:
        is_loop = sources == targets
        own, weight = own.index_put((torch.where(is_loop, sources, count),), weight), weight * ~is_loop
    degree = own[:count].index_add(0, targets, weight)[:, None]
    safe = torch.where(degree > 0, degree, 1)
    kind = AGGREGATES[aggregate]
    if kind.is_symmetric:
        scale = safe.rsqrt() * (degree > 0)
        x = x * scale
    total = torch.addcmul(WeightedSum.apply(x, weight[:, None], ticket, count, False), own[:count, None], x)
    if kind.grows:
        return total
    return total * scale if kind.is_symmetric else total / safe
