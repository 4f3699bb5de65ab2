"""Differentiable rounds, and attention's softmax."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor

from hoplens.engine.aggregates import AGGREGATES, SUM, Aggregate
from hoplens.engine.rule import checked_rule
from hoplens.errors import InputError, shown, whole_number
from hoplens.graph.graph import Graph, serial_of
from hoplens.nn.autograd import Extreme, Round, Softmax, WeightedSum
from hoplens.nn.edges import check_edge_index, check_per_edge, is_sparse_tensor, sparse_edges
from hoplens.nn.ops import checked_one, on_engine, wire, wire_graph

LinearAggregate = Literal["mean", "symmetric", "sum"]
Differentiable = Literal[LinearAggregate, "max", "min"]
Step = Callable[[Tensor], Tensor]
LINEAR_AGGREGATES = tuple(name for name, each in AGGREGATES.items() if each.is_linear)
_DIFFERENTIABLE = tuple(name for name, each in AGGREGATES.items() if each.is_linear or each.is_extreme)


def check_aggregate(aggregate: str, allowed: tuple[str, ...] = LINEAR_AGGREGATES) -> None:
    if aggregate not in allowed:
        raise InputError(f"aggregate must be one of {', '.join(allowed)}; received {shown(aggregate)}")


def aggregate(
    x: Tensor,
    graph: Graph | Tensor,
    edge_weight: Tensor | None = None,
    *,
    aggregate: Differentiable = "mean",
    own_weight: float = 1.0,
    include_self: bool = True,
    rounds: int = 1,
    restart: float = 0.0,
    receivers: int | None = None,
) -> Tensor:
    """Pass messages as `propagate` does, with gradients for x and for `edge_weight`.

    >>> import hoplens as hl
    >>> graph, x = hl.example("six-nodes")
    >>> x = torch.tensor(x, requires_grad=True)
    >>> aggregate(x, graph)[4].backward()
    >>> x.grad.tolist()
    [0.0, 0.0, 0.0, 0.5, 0.5, 0.0]

    Args:
        x: (nodes,), (nodes, columns) or (..., nodes, columns). With weights for heads: (nodes, heads, columns).
        graph: a Graph; an edge index, which is read as PyG reads it: row 0 sends, and repeats add up; or a sparse
            tensor whose row v lists whom v hears, as PyG's `adj_t` does.
        edge_weight: (edges,) or (edges, heads), for an edge index. Only a sum without self takes negative weights.
        aggregate: "max" and "min" ignore weights, and messages that tie share the gradient evenly.
        own_weight: what a node itself weighs, unless a loop says otherwise.
        include_self: False leaves the node itself out, and makes a loop an edge like any other.
        rounds: how many rounds.
        restart: the share of x that each round mixes back in.
        receivers: their number, if they are another set of nodes than the senders. It needs `include_self=False`.

    Returns:
        A row for each receiver. One with nothing to aggregate gets 0.
    """
    check_aggregate(aggregate, _DIFFERENTIABLE)
    if not torch.compiler.is_compiling():
        checked_rule(aggregate, restart, include_self)
        whole_number(rounds, "rounds")
    if not isinstance(x, Tensor) or not x.is_floating_point() or x.dim() == 0 or x.layout != torch.strided:
        raise InputError(f"x must be a dense tensor of floats with a row for each node; received {shown(x)}")
    if not own_weight >= 0:
        raise InputError(f"own_weight must be 0 or more; received {own_weight}")
    if edge_weight is not None and (isinstance(graph, Graph) or is_sparse_tensor(graph)):
        raise InputError("a Graph or a sparse matrix has its own weights; edge_weight goes with an edge index")
    has_heads = edge_weight is not None and edge_weight.dim() == 2
    if edge_weight is not None and has_heads and (x.dim() != 3 or x.shape[1] != edge_weight.shape[1]):
        raise InputError(f"x must have shape (nodes, {edge_weight.shape[1]}, columns); received {tuple(x.shape)}")
    by_node = x if has_heads or x.dim() <= 2 else x.movedim(-2, 0)
    start = by_node[:, None] if x.dim() == 1 else by_node.flatten(1)
    start = start.float() if x.element_size() < 4 else start  # half precision, as under autocast, is summed in float32
    if isinstance(graph, Tensor) and is_sparse_tensor(graph):
        if graph.shape[-1] != len(start):
            raise InputError(f"the adjacency has {graph.shape[-1]} columns, but x has {len(start)} rows")
        receivers, (graph, edge_weight) = graph.shape[0], sparse_edges(graph)
    kind, own = AGGREGATES[aggregate], float(own_weight) if include_self else 0.0
    rows = len(start) if receivers is None else receivers
    if rows != len(start) and (own or rounds != 1 or restart or kind.is_symmetric):
        raise InputError("between two sets of nodes there is one round, with `include_self=False`, and no 'symmetric'")

    step, h = _step(start, graph, edge_weight, kind, own, rows), start
    for _ in range(rounds):
        h = step(h).lerp(start, restart) if restart else step(h)
    h = h if x.dim() == 2 else h.reshape(rows, *by_node.shape[1:])
    return (h if has_heads or x.dim() <= 2 else h.movedim(0, -2)).to(x.dtype)


def _step(x: Tensor, graph: Graph | Tensor, weight: Tensor | None, kind: Aggregate, own: float, rows: int) -> Step:
    if isinstance(graph, Graph):
        if not len(x) == rows == graph.num_nodes:
            raise InputError(f"x must have {graph.num_nodes} rows, one for each node; received {len(x)}")
        ticket = wire_graph(x.detach(), serial_of(graph), kind.name, own)
    else:
        check_edge_index(graph)
        if weight is not None:
            check_per_edge("edge_weight", weight, graph)
            is_plain_sum = kind is SUM and not own
            if kind.is_linear and (is_plain_sum or weight.dim() == 2 or weight.requires_grad or not on_engine(x)):
                return _weighted_step(len(x), graph, weight.to(x.dtype), kind, own, rows)
        ticket = wire(graph, weight if kind.is_linear else None, len(x), rows, kind.name, own)
    function = Round if kind.is_linear else Extreme
    return lambda h: function.apply(h, ticket, rows, False)


def _weighted_step(senders: int, edge_index: Tensor, weight: Tensor, kind: Aggregate, own: float, rows: int) -> Step:
    """The engine sums along the edges; the degrees are left to autograd, as they depend on the weights too."""
    ticket, weight = wire(edge_index, None, senders, rows, "sum", 0.0), weight[:, None] if weight.dim() == 1 else weight
    if kind is SUM and not own:
        return lambda h: WeightedSum.apply(h, weight, ticket, rows, False)
    heads, weight = weight.shape[1], weight * checked_one(weight.detach().flatten())
    owns = weight.new_full((rows + 1, heads), own)  # the last row takes what is no loop
    sources, targets = edge_index.to(torch.int64, copy=True)  # the backward pass reads them
    if own:
        is_loop = sources == targets
        owns, weight = (
            owns.index_put((torch.where(is_loop, sources, rows),), weight),
            weight.masked_fill(is_loop[:, None], 0),
        )
    degree = owns[:rows].index_add(0, targets, weight)[:, :, None]
    safe = torch.where(degree > 0, degree, 1)
    scale = torch.where(degree > 0, safe.rsqrt(), 0) if kind.is_symmetric else 1 / safe

    def step(h: Tensor) -> Tensor:
        h = h.unflatten(1, (heads, h.shape[1] // heads))
        h = h * scale if kind.is_symmetric else h
        total = WeightedSum.apply(h.flatten(1), weight, ticket, rows, False).view(rows, *h.shape[1:])
        total = torch.addcmul(total, owns[:rows, :, None], h) if own else total
        return (total if kind.grows else total * scale).flatten(1)

    return step


def edge_softmax(scores: Tensor, edge_index: Tensor, num_nodes: int, *, receivers: int | None = None) -> Tensor:
    """Attention's weights: the softmax of the scores over the edges that each node receives.

    >>> edge_softmax(torch.zeros(3), torch.tensor([[0, 1, 2], [2, 2, 0]]), 3).tolist()
    [0.5, 0.5, 1.0]

    Args:
        scores: (edges,) or (edges, heads).
        edge_index: 2 x edges; row 0 sends.
        num_nodes: the number of nodes.
        receivers: their number, if they are another set of nodes than the senders.

    Returns:
        Weights of the same shape, for `aggregate(x, edge_index, weights, aggregate="sum", include_self=False)`.
    """
    check_edge_index(edge_index)
    check_per_edge("scores", scores, edge_index)
    rows = num_nodes if receivers is None else receivers
    by_head = scores[:, None] if scores.dim() == 1 else scores
    by_head = by_head.float() if scores.element_size() < 4 else by_head
    weights = Softmax.apply(by_head, wire(edge_index, None, num_nodes, rows, "sum", 0.0), rows)
    return weights.view(scores.shape).to(scores.dtype)
