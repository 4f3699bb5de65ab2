"""The edges of one call, in the engine's form. A wiring has its own copy of them, so it never changes."""

from __future__ import annotations

import warnings
from itertools import count
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hoplens.engine.aggregates import SUM, Aggregate, aggregate_named
from hoplens.engine.locality import LEAST_ENTRIES, Locality, locality_of
from hoplens.engine.operator import Operator, make_operator
from hoplens.graph.csr import Csr
from hoplens.graph.graph import Graph
from hoplens.graph.listed import listed_csr
from hoplens.runtime.lazy import cached_property

_serials = count(1)
_living: WeakValueDictionary[int, Wiring] = WeakValueDictionary()


class Layout(NamedTuple):
    """What a wiring is made for, besides its edges."""

    senders: int
    receivers: int
    aggregate: str
    own: float  # each node's own weight, unless a loop sets it. With 0, a loop is an edge like any other


class _Ticket(np.ndarray):
    wiring: Wiring


class Wiring:
    """A round and its transpose, each built at first use. A node with nothing to aggregate gets 0, as in PyG."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self._serial = layout, next(_serials)
        self._operators: dict[bool, Operator] = {}
        self._csrs: dict[bool, Csr] = {}
        self.on_device: dict[Any, Any] = {}
        _living[self._serial] = self

    def ticket(self) -> Tensor:
        """A tensor that names this wiring and keeps it alive. Only tensors pass from a compiled forward to backward."""
        ticket = np.array([self._serial], np.int64).view(_Ticket)
        ticket.wiring = self
        return torch.from_numpy(ticket)

    @staticmethod
    def of(ticket: Tensor) -> Wiring:
        return _living[int(ticket)]

    def _make_csr(self, transposed: bool) -> Csr:
        raise NotImplementedError

    def csr(self, transposed: bool) -> Csr:
        if transposed not in self._csrs:
            self._csrs[transposed] = self._make_csr(transposed)
        return self._csrs[transposed]

    @cached_property
    def deaf(self) -> NDArray[np.intp]:
        """The nodes that have nothing to aggregate."""
        return np.flatnonzero((np.diff(self.csr(False).offsets) == 0) & (not self.layout.own))

    def locality(self, csr: Csr) -> Locality | None:
        can_gain = self.layout.senders == self.layout.receivers and len(csr.senders) >= LEAST_ENTRIES
        return Locality(csr) if can_gain else None

    def operator(self, transposed: bool = False) -> Operator:
        if transposed not in self._operators:
            self._operators[transposed] = self._transposed() if transposed else self._forward()
        return self._operators[transposed]

    def _forward(self) -> Operator:
        csr, own = self.csr(False), self.layout.own
        operator = make_operator(csr, aggregate_named(self.layout.aggregate), own > 0)
        operator.locality, operator.two_sets = self.locality(csr), not own
        if not own or csr.own is not None:
            operator.divisor[operator.divisor == 0] = 1
        return operator

    def _transposed(self) -> Operator:
        forward, csr = self.operator(), self.csr(True)
        operator = forward.transposed(csr)
        operator.locality = self.locality(csr)
        return operator


class GraphWiring(Wiring):
    def __init__(self, graph: Graph, layout: Layout) -> None:
        super().__init__(layout)
        self._graph = graph

    def _make_csr(self, transposed: bool) -> Csr:
        csr, own = (self._graph.transpose if transposed else self._graph).csr, self.layout.own
        if own in (0, 1):
            return csr
        owns = np.full(self.layout.senders, own) if csr.own is None else np.where(csr.own == 1, own, csr.own)
        return csr._replace(own=owns)

    def locality(self, csr: Csr) -> Locality | None:
        return locality_of(self._graph if csr.senders is self._graph.csr.senders else self._graph.transpose)


class IndexWiring(Wiring):
    """Of an edge index, whose edges keep their numbers."""

    def __init__(self, ends: NDArray[np.int32], weights: NDArray[np.float64] | None, layout: Layout) -> None:
        super().__init__(layout)
        self.ends, self.weights = ends, weights
        self._numbered: dict[bool, Csr] = {}
        self._sums: dict[Any, Operator] = {}

    def _make_csr(self, transposed: bool) -> Csr:
        return self._grouped(transposed, self.weights)

    def _grouped(self, transposed: bool, values: NDArray[Any] | None) -> Csr:
        sources, targets = self.ends[::-1] if transposed else self.ends
        rows = self.layout.senders if transposed else self.layout.receivers
        return listed_csr(rows, sources, targets, values, self.layout.own)

    def numbered(self, transposed: bool) -> Csr:
        """The CSR with the number of each entry's edge where its weight would stand."""
        if transposed not in self._numbered:
            self._numbered[transposed] = self._grouped(transposed, np.arange(self.ends.shape[1], dtype=np.int32))
        return self._numbered[transposed]

    def over_edges(self, transposed: bool, aggregate: Aggregate) -> Operator:
        """A round in which the edges themselves send: x has a row for each."""
        if (transposed, aggregate.name) not in self._sums:
            offsets, _, numbers, _ = self.numbered(transposed)
            assert numbers is not None
            csr, divisor = Csr(offsets, numbers.astype(np.int32, copy=False)), np.ones(len(offsets) - 1)
            self._sums[transposed, aggregate.name] = Operator(csr, aggregate, np.zeros(1), divisor, two_sets=True)
        return self._sums[transposed, aggregate.name]

    def open_sum(self, transposed: bool, dtype: np.dtype[Any]) -> Operator:
        """A sum over the edges, whose weights are left for `Plan.with_weights` to give."""
        if (transposed, dtype.str) not in self._sums:
            csr = self.numbered(transposed)._replace(weights=np.empty(0, dtype))
            divisor = np.ones(len(csr.offsets) - 1)
            self._sums[transposed, dtype.str] = Operator(csr, SUM, np.zeros(1), divisor, two_sets=True)
        return self._sums[transposed, dtype.str]


def csr_tensor(matrix: Any) -> Tensor:
    """A SciPy matrix as a sparse CSR tensor, with 32-bit indices where they suffice."""
    matrix = matrix.tocsr()
    index = np.int32 if matrix.nnz < 2**31 else np.int64
    parts = matrix.indptr.astype(index), matrix.indices.astype(index), matrix.data.copy()
    return make_csr(*map(torch.from_numpy, parts), shape=matrix.shape)


def make_csr(offsets: Tensor, columns: Tensor, values: Tensor, *, shape: Any) -> Tensor:
    with warnings.catch_warnings(action="ignore"):  # torch says once that CSR tensors are in beta
        return torch.sparse_csr_tensor(offsets, columns, values, shape, check_invariants=False)
