"""A stack of GCN layers, with the known remedies for the ills of depth."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Any, Literal

import torch
from torch import Tensor, nn

from hoplens.errors import InputError, shown, whole_number
from hoplens.graph.graph import Graph, derived
from hoplens.nn import functional
from hoplens.nn.conv import GCNConv
from hoplens.nn.dropout import dropout as drop
from hoplens.nn.sparse import SparseFeatures, linear

Start = Literal["glorot", "identity"]
_DEEP = 4  # layers


class GCNIIConv(nn.Module):
    """((1 - alpha) * aggregate(h) + alpha * h0) @ ((1 - beta) * I + beta * W), from Chen et al. 2020."""

    def __init__(self, channels: int, alpha: float, beta: float, aggregate: functional.LinearAggregate) -> None:
        super().__init__()
        self.alpha, self.beta = alpha, beta
        self.aggregate: functional.LinearAggregate = aggregate
        self.weight = nn.Parameter(torch.empty(channels, channels).uniform_(-(channels**-0.5), channels**-0.5))

    def forward(self, h: Tensor, graph: Graph | Tensor, edge_weight: Tensor | None, start: Tensor) -> Tensor:
        mixed = functional.aggregate(h, graph, edge_weight, aggregate=self.aggregate).lerp(
            start.to(h.dtype), self.alpha
        )
        identity = torch.eye(len(self.weight), dtype=self.weight.dtype, device=self.weight.device)
        return mixed @ identity.lerp(self.weight, self.beta)


def pair_norm(h: Tensor) -> Tensor:
    """Centre the rows and scale them to a mean squared length of 1, from Zhao and Akoglu 2020."""
    h = h - h.mean(dim=0)
    return h * (h.square().sum(dim=1).mean() + 1e-6).rsqrt()


def drop_edges(graph: Graph | Tensor, weight: Tensor | None, rate: float, like: Tensor) -> tuple[Tensor, Tensor | None]:
    """A random share of the edges, from Rong et al. 2020. The two directions of an edge go together."""
    if isinstance(graph, Graph):
        index, values = derived(graph, "edge index", lambda: graph.to_edge_index(weights=True))  # type: ignore[union-attr]
        weight = torch.from_numpy(values).to(like) if graph.weighted else None
        graph = torch.from_numpy(index).to(like.device)
    draws = torch.rand(2, int(graph.max()) + 1 if graph.numel() else 0, dtype=torch.float64, device=graph.device)
    low, high = graph.min(dim=0).values, graph.max(dim=0).values
    kept = ((draws[0, low] * draws[1, high] * 2**20).frac() >= rate) | (low == high)
    return graph[:, kept], None if weight is None else weight[kept]


def start_for(start: Start | None, layers: int, has_remedy: bool) -> Start:
    """The given starting weights, or those that suit the depth."""
    if start not in (None, "glorot", "identity"):
        raise InputError(f"start must be 'glorot' or 'identity'; received {shown(start)}")
    return start or ("identity" if whole_number(layers, "layers") >= _DEEP and not has_remedy else "glorot")


class GCN(nn.Module):
    """A graph convolutional network of any depth. It returns a row of scores for each node.

    >>> import hoplens as hl
    >>> graph, _ = hl.example("six-nodes")
    >>> GCN(3, 16, 2, layers=8, residual=True)(torch.ones(6, 3), graph).shape
    torch.Size([6, 2])

    Args:
        in_channels: the width of the features.
        hidden: that of the hidden layers.
        out_channels: that of the result.
        layers: how many rounds of messages. With 0 it is a network of two layers that ignores the graph.
        aggregate: that of each layer.
        dropout: of the hidden values.
        input_dropout: of the features; by default the same.
        bias: whether layers have one.
        residual: add each hidden layer's input to its output.
        pair_norm: keep the spread between nodes constant after each hidden layer.
        drop_edge: the share of the edges to leave out of each training step.
        jumping_knowledge: "cat" or "max": a last linear layer reads all the layers' outputs.
        initial_residual: GCNII's alpha. This or the next makes it a GCNII.
        identity_mapping: GCNII's lambda.
        start: the starting weights of the layers between the first and the last. Under "glorot" the signal fades.
            The default is "identity" for a plain GCN of 4 layers or more.
    """

    def __init__(
        self,
        in_channels: int,
        hidden: int,
        out_channels: int,
        layers: int = 2,
        *,
        aggregate: functional.LinearAggregate = "mean",
        dropout: float = 0.5,
        input_dropout: float | None = None,
        bias: bool = True,
        residual: bool = False,
        pair_norm: bool = False,
        drop_edge: float = 0.0,
        jumping_knowledge: Literal["cat", "max"] | None = None,
        initial_residual: float = 0.0,
        identity_mapping: float = 0.0,
        start: Start | None = None,
    ) -> None:
        super().__init__()
        functional.check_aggregate(aggregate)
        layers, hidden = whole_number(layers, "layers"), whole_number(hidden, "hidden", least=1)
        self.dropout = dropout
        self.input_dropout = dropout if input_dropout is None else input_dropout
        self.residual = residual
        self.pair_norm = pair_norm
        self.drop_edge = drop_edge
        self.jumping_knowledge = jumping_knowledge
        shares = {
            "dropout": dropout,
            "input_dropout": self.input_dropout,
            "drop_edge": drop_edge,
            "initial_residual": initial_residual,
        }
        for name, share in shares.items():
            if not 0 <= share < 1:
                raise InputError(f"{name} must be from 0 to below 1; received {shown(share)}")
        if not identity_mapping >= 0:
            raise InputError(f"identity_mapping must be 0 or more; received {shown(identity_mapping)}")
        if jumping_knowledge not in (None, "cat", "max"):
            raise InputError(f"jumping_knowledge must be 'cat' or 'max'; received {shown(jumping_knowledge)}")

        start = start_for(
            start, layers, any((residual, pair_norm, jumping_knowledge, initial_residual, identity_mapping))
        )

        self.first = self.last = None
        self.convs = nn.ModuleList()
        if initial_residual or identity_mapping or not layers:
            self.first = nn.Linear(in_channels, hidden)
            betas = (math.log(identity_mapping / k + 1) if identity_mapping else 1.0 for k in range(1, layers + 1))
            self.convs.extend(GCNIIConv(hidden, initial_residual, beta, aggregate) for beta in betas)
        else:
            sizes = [in_channels, *[hidden] * (layers - 1), hidden if jumping_knowledge else out_channels]
            self.convs.extend(GCNConv(a, b, bias=bias, aggregate=aggregate) for a, b in pairwise(sizes))
            for conv in self.convs[1:-1] if start == "identity" else ():
                nn.init.eye_(conv.get_parameter("lin.weight"))
        if self.first is not None or jumping_knowledge:
            self.last = nn.Linear(hidden * (max(layers, 1) if jumping_knowledge == "cat" else 1), out_channels)

    def forward(self, x: Any, graph: Graph | Tensor, edge_weight: Tensor | None = None) -> Tensor:
        """Return the scores for `x`, dense or sparse, on a `graph`: a Graph, or an edge index with `edge_weight`."""
        like = next(self.parameters())
        if hasattr(x, "tocsr") or (isinstance(x, Tensor) and x.layout != torch.strided):
            x = SparseFeatures.of(x, like.device)
        if self.training and self.drop_edge:
            graph, edge_weight = drop_edges(graph, edge_weight, self.drop_edge, like)
        rate = self.dropout if self.training else 0.0
        h = drop(x, self.input_dropout if self.training else 0.0)
        start: list[Tensor] = []  # what a GCNII's layers restart from
        before = None  # the state that a residual adds
        states = []
        if self.first is not None:
            before = linear(h, self.first.weight, self.first.bias).relu()
            h, start = drop(before, rate), [before]
        for i, conv in enumerate(self.convs):
            h = conv(h, graph, edge_weight, *start)
            if self.last is None and i == len(self.convs) - 1:
                return h
            h = pair_norm(h) if self.pair_norm else h
            if self.residual or self.jumping_knowledge:
                before = h.relu() + before if self.residual and before is not None else h.relu()
                states.append(before)
                h = drop(before, rate)
            else:
                h = drop(h, rate, relu=True)
        if self.jumping_knowledge and states:
            h = drop(
                torch.cat(states, dim=1) if self.jumping_knowledge == "cat" else torch.stack(states).amax(dim=0), rate
            )
        assert self.last is not None
        return self.last(h)
