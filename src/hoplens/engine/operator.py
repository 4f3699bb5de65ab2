"""The coefficients of each aggregate, in the form that the kernel takes them.

| normalisation | weight[e] | scale[u]    | own[v]           | divisor[v] |
|---------------|-----------|-------------|------------------|------------|
| receiver      | w         | 1           | s_v              | d_v        |
| symmetric     | w         | 1/sqrt(d_u) | s_v / sqrt(d_v)  | sqrt(d_v)  |
| none          | w         | 1           | s_v              | 1          |

s_v is the node's own weight (1, a loop's weight, or 0 when it is left out) and d_v = s_v + the weights
that v receives. A node with nothing to aggregate has the divisor 0, and so a missing value.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.engine.aggregates import SUM, Aggregate, Normalisation
from hoplens.engine.locality import Locality, Visits, locality_of
from hoplens.errors import InputError
from hoplens.graph.csr import Csr
from hoplens.graph.graph import Graph, derived
from hoplens.runtime.lazy import cached_property

Coefficients = NDArray[np.float64]
_FLOAT32_SAFE = 1e-15, 1e15  # weighted degrees that leave float32 room for the values themselves


@dataclass(eq=False)
class Operator:
    """One round on one graph, before any features are known."""

    csr: Csr
    aggregate: Aggregate
    own: Coefficients  # of length 1 where all nodes share it
    divisor: Coefficients
    scale: Coefficients | None = None
    locality: Locality | None = None  # None: never reorder
    two_sets: bool = False  # the receivers have no values of their own, and their number may differ from the senders'
    plans: dict[Any, Any] = field(default_factory=dict)  # see plan.py
    _renumbered: Operator | None = None

    @cached_property
    def makes_gaps(self) -> bool:
        """Whether some node has nothing to aggregate."""
        return not self.divisor.all()

    @cached_property
    def longest(self) -> int:
        """The most entries in one row."""
        offsets = self.csr.offsets
        return int((offsets[1:] - offsets[:-1]).max(initial=0))

    def renumbered(self, visits: Visits) -> Operator:
        """The same round for features whose row i belongs to node visits.order[i]."""
        if self._renumbered is None:
            scale = None if self.scale is None else visits.by_row(self.scale)
            csr = visits.renumbered if self.csr.weights is not None else visits.renumbered._replace(weights=None)
            self._renumbered = Operator(
                csr, self.aggregate, visits.by_row(self.own), visits.by_row(self.divisor), scale
            )
        return self._renumbered

    @cached_property
    def needs_float64(self) -> bool:
        """Whether the weights are too large or too small to be multiplied in float32."""
        if self.csr.weights is None and self.csr.own is None:
            return False
        used = self.divisor[self.divisor > 0] ** (2 if self.aggregate.is_symmetric else 1)
        return bool(len(used)) and not _FLOAT32_SAFE[0] < used.min() <= used.max() < _FLOAT32_SAFE[1]

    def terms(self, row: int) -> tuple[NDArray[np.intp], Coefficients]:
        """The rows that one node aggregates, its own first, and what each is multiplied by before the division."""
        entries = slice(self.csr.offsets[row], self.csr.offsets[row + 1])
        senders = self.csr.senders[entries]
        weights = np.ones(len(senders)) if self.csr.weights is None else self.csr.weights[entries]
        weights = weights if self.scale is None else weights * self.scale[senders]
        weights = np.append(self.own[row if len(self.own) > 1 else 0], weights)
        return np.append(row, senders)[weights > 0], weights[weights > 0]

    def transposed(self, reverse: Csr) -> Operator:
        """The transpose of a linear round, given the CSR of the reversed edges. A gap counts as 0."""
        share = _reciprocal(self.divisor)
        if self.scale is not None:
            divisor = np.where(self.scale > 0, self.divisor, np.inf)
            return Operator(reverse, SUM, self.own, divisor, share, two_sets=self.two_sets)
        own, divisor = self.own if self.two_sets else self.own * share, np.ones(len(reverse.offsets) - 1)
        return Operator(reverse, SUM, own, divisor, None if (share == 1).all() else share, two_sets=self.two_sets)

    def coefficients(self) -> tuple[Coefficients, Coefficients]:
        """For a linear aggregate: what each entry's value, and each node's own, is multiplied by."""
        share = _reciprocal(self.divisor)
        entries = np.repeat(share, np.diff(self.csr.offsets))
        if self.csr.weights is not None:
            entries *= self.csr.weights
        if self.scale is not None:
            entries *= self.scale[self.csr.senders]
        return entries, self.own * share


def _reciprocal(values: Coefficients) -> Coefficients:
    return np.divide(1, values, out=np.zeros(len(values)), where=values > 0)


def own_weights(csr: Csr, include_self: bool) -> Coefficients:
    """s_v: one for each node, or one for all."""
    return csr.own if include_self and csr.own is not None else np.array([float(include_self)])


def make_operator(csr: Csr, aggregate: Aggregate, include_self: bool) -> Operator:
    """The operator of any CSR."""
    if aggregate.is_extreme:
        csr = Csr(csr.offsets, csr.senders)
    own = own_weights(csr, include_self)
    total = csr.row_sums()
    total += own
    if np.isinf(total.max(initial=0)):
        raise InputError("the weights at one node add up to infinity; rescale them")
    if aggregate.normalisation is Normalisation.RECEIVER:
        return Operator(csr, aggregate, own, total)
    if aggregate.normalisation is Normalisation.NONE:
        return Operator(csr, aggregate, own, np.sign(total, out=total))
    root = np.sqrt(total, out=total)
    scale = _reciprocal(root)
    return Operator(csr, aggregate, scale if len(own) == 1 and own[0] == 1 else own * scale, root, scale)


def operator_of(graph: Graph, aggregate: Aggregate, include_self: bool = True) -> Operator:
    """The operator of a graph, made once."""

    def make() -> Operator:
        operator = make_operator(graph.csr, aggregate, include_self)
        operator.locality = locality_of(graph)
        return operator

    return derived(graph, (aggregate.name, include_self), make)
