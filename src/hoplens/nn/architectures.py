"""Two networks that `hoplens.fit` tries, beside the GCNII of `gcn.py`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from hoplens.graph.graph import Graph
from hoplens.nn.dropout import dropout as drop
from hoplens.nn.functional import aggregate
from hoplens.nn.sparse import linear

_MANY_INPUTS = 128  # fewer cannot spare any to dropout


class APPNP(nn.Module):
    """Predict from each node's own features, then pass the predictions with restart, from Gasteiger et al. 2019."""

    def __init__(self, inputs: int, hidden: int, outputs: int, rounds: int, dropout: float) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, hidden)
        self.last = nn.Linear(hidden, outputs)
        self.rounds, self.dropout = rounds, dropout

    def forward(self, x: Any, graph: Graph) -> Tensor:
        rate = self.dropout if self.training else 0
        x = drop(x, rate) if x.shape[1] >= _MANY_INPUTS else x
        start = self.last(drop(linear(x, self.first.weight, self.first.bias), rate, relu=True))
        return aggregate(start, graph, aggregate="symmetric", rounds=self.rounds, restart=0.1)


class ResidualNetwork(nn.Module):
    """Each layer adds relu(norm(W1 h + W2 [each relation's mean of h])) to h. Known labels are a further input."""

    def __init__(self, inputs: int, hidden: int, outputs: int, layers: int, dropout: float, relations: int) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, hidden)
        self.context = nn.Linear(outputs + 2, hidden, bias=False)  # the label, whether it is known, and the degree
        self.own = nn.ModuleList(nn.Linear(hidden, hidden, bias=False) for _ in range(layers))
        self.around = nn.ParameterList(nn.Linear(relations * hidden, hidden).weight for _ in range(layers))
        self.norms = nn.ModuleList(nn.BatchNorm1d(hidden) for _ in range(layers))
        self.last = nn.Linear(hidden, outputs)
        self.dropout = dropout

    def forward(self, x: Any, means: Sequence[Callable[[Tensor], Tensor]], context: Tensor) -> Tensor:
        rate = self.dropout if self.training else 0
        x = drop(x, rate) if x.shape[1] >= _MANY_INPUTS else x
        h = drop(torch.addmm(linear(x, self.first.weight, self.first.bias), context, self.context.weight.t()), rate / 2)
        for own, around, norm in zip(self.own, self.around, self.norms, strict=True):
            mixed = own(h)
            for mean, weight in zip(means, around.chunk(len(means), dim=1), strict=True):
                mixed = torch.addmm(mixed, mean(h), weight.t())
            h = h + drop(norm(mixed), rate, relu=True)
        return self.last(h)
