"""The edges of one call, in the engine's form. A wiring has its own copy of them, so it never changes.

That of an edge index is built once, and found again for as long as the edges stay the same.
"""

from __future__ import annotations

import itertools
import warnings
import weakref
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hoplens.engine.aggregates import SUM, Aggregate, aggregate_named
from hoplens.engine.locality import LEAST_ENTRIES, Locality, locality_of
from hoplens.engine.operator import Operator, make_operator
from hoplens.errors import InputError
from hoplens.graph.csr import Csr
from hoplens.graph.edges import checked_weights
from hoplens.graph.graph import Graph
from hoplens.graph.listed import listed_csr
from hoplens.runtime.jit import In, Kernel
from hoplens.runtime.lazy import cached_property

_serials = itertools.count(1)
_living: weakref.WeakValueDictionary[int, Wiring] = weakref.WeakValueDictionary()
_KEPT, _SAMPLED = 16, 16
_known: weakref.WeakValueDictionary[Hashable, IndexWiring] = weakref.WeakValueDictionary()
_kept: dict[Hashable, tuple[IndexWiring, object]] = {}  # the latest, while the tensors that they were made from live


class Purpose(NamedTuple):
    """What a wiring is made for, besides its edges."""

    senders: int
    receivers: int
    aggregate: str
    own: float  # each node's own weight, unless a loop sets it. With 0, a loop is an edge like any other


class _Ticket(np.ndarray):
    wiring: Wiring


class Wiring:
    """A round and its transpose, each built at first use. A node with nothing to aggregate gets 0, as in PyG."""

    def __init__(self, purpose: Purpose) -> None:
        self.purpose, self._serial = purpose, next(_serials)
        self._operators: dict[bool, Operator] = {}
        self._csrs: dict[bool, Csr] = {}
        self.on_device: dict[Hashable, Any] = {}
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
        return np.flatnonzero((np.diff(self.csr(False).offsets) == 0) & (not self.purpose.own))

    def locality(self, csr: Csr) -> Locality | None:
        can_gain = self.purpose.senders == self.purpose.receivers and len(csr.senders) >= LEAST_ENTRIES
        return Locality(csr) if can_gain else None

    def operator(self, transposed: bool = False) -> Operator:
        if transposed not in self._operators:
            self._operators[transposed] = self._transposed() if transposed else self._forward()
        return self._operators[transposed]

    def _forward(self) -> Operator:
        csr, own = self.csr(False), self.purpose.own
        operator = make_operator(csr, aggregate_named(self.purpose.aggregate), own > 0)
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
    def __init__(self, graph: Graph, purpose: Purpose) -> None:
        super().__init__(purpose)
        self._graph = graph

    def _make_csr(self, transposed: bool) -> Csr:
        csr, own = (self._graph.transpose if transposed else self._graph).csr, self.purpose.own
        if own in (0, 1):
            return csr
        owns = np.full(self.purpose.senders, own) if csr.own is None else np.where(csr.own == 1, own, csr.own)
        return csr._replace(own=owns)

    def locality(self, csr: Csr) -> Locality | None:
        return locality_of(self._graph if csr.senders is self._graph.csr.senders else self._graph.transpose)


class IndexWiring(Wiring):
    """Of an edge index, whose edges keep their numbers."""

    def __init__(self, ends: NDArray[np.int32], weights: NDArray[np.float64] | None, purpose: Purpose) -> None:
        super().__init__(purpose)
        self.ends, self.weights = ends, weights
        self._numbered: dict[bool, Csr] = {}
        self._sums: dict[Hashable, Operator] = {}

    def _make_csr(self, transposed: bool) -> Csr:
        return self._grouped(transposed, self.weights)

    def _grouped(self, transposed: bool, values: NDArray[Any] | None) -> Csr:
        sources, targets = self.ends[::-1] if transposed else self.ends
        rows = self.purpose.senders if transposed else self.purpose.receivers
        return listed_csr(rows, sources, targets, values, self.purpose.own)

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


def make_csr(offsets: Tensor, columns: Tensor, values: Tensor, *, shape: tuple[int, ...]) -> Tensor:
    with warnings.catch_warnings(action="ignore"):  # torch says once that CSR tensors are in beta
        return torch.sparse_csr_tensor(offsets, columns, values, shape, check_invariants=False)


@Kernel
def _same(a: In, b: In) -> bool:
    differences = 0
    for i in range(len(a)):
        differences += a[i] != b[i]
    return differences == 0


def _host(tensor: Tensor) -> NDArray[Any]:
    return (tensor.float() if tensor.element_size() < 4 else tensor).numpy(force=True)


def _holds(wiring: IndexWiring, edge_index: Tensor, weight: Tensor | None) -> bool:
    """Compare contents: a tensor's version counter misses changes made through `.data` or NumPy."""
    if weight is not None and not _same(wiring.weights, np.ascontiguousarray(_host(weight))):
        return False
    return _same(wiring.ends.ravel(), edge_index.numpy().ravel())


def _built(edge_index: Tensor, weight: Tensor | None, purpose: Purpose) -> IndexWiring:
    ends = edge_index.numpy(force=True)
    for row, count in enumerate((purpose.senders, purpose.receivers) if ends.size else ()):
        if ends[row].view(f"u{ends.itemsize}").max() >= count:
            raise InputError(
                f"there are {count} nodes, so edge_index[{row}] must lie in 0..{count - 1}; "
                f"received {ends[row].min()}..{ends[row].max()}"
            )
    weights = None if weight is None else checked_weights(_host(weight).astype(np.float64), ends.shape[1])
    return IndexWiring(ends.astype(np.int32, order="C"), weights, purpose)


def _keep(wiring: IndexWiring, tensors: list[Tensor]) -> None:
    key = wiring.purpose, *(tensor.data_ptr() for tensor in tensors)
    if key in _kept and _kept[key][0] is wiring:
        return
    for old in list(_kept)[: 1 - _KEPT]:
        _kept.pop(old, None)

    def forget(_: object, kept: Any = _kept) -> None:
        kept.pop(key, None)

    _kept[key] = wiring, [weakref.ref(tensor.untyped_storage(), forget) for tensor in tensors]


def host_wiring(edge_index: Tensor, weight: Tensor | None, purpose: Purpose) -> IndexWiring:
    """Known by content, so a layer that makes its edge index anew in each call finds it too."""
    tensors = [edge_index] if weight is None else [edge_index, weight]
    step = edge_index.shape[1] // _SAMPLED + 1
    key = purpose, edge_index.shape[1], *(_host(tensor)[..., ::step].tobytes() for tensor in tensors)
    wiring = _known.get(key)
    if wiring is None or not _holds(wiring, edge_index, weight):
        wiring = _known[key] = _built(edge_index, weight, purpose)
    _keep(wiring, tensors)
    return wiring


def device_wiring(edge_index: Tensor, purpose: Purpose) -> IndexWiring:
    """Known by its memory and version, as to read its content would make the host wait for the device."""
    storage, version = edge_index.untyped_storage(), 0 if edge_index.is_inference() else edge_index._version
    key = purpose, edge_index.device, edge_index.data_ptr(), edge_index.shape, edge_index.stride(), version
    wiring = _known.get(key)
    if wiring is None or wiring.on_device["storage"]() is not storage:
        wiring = _known[key] = _built(edge_index, None, purpose)
        wiring.on_device.update(storage=weakref.ref(storage), ends=edge_index.to(torch.int64, copy=True))
    # The device itself notices a change that the version has missed.
    torch._assert_async((wiring.on_device["ends"] == edge_index).all(), "edge_index was changed through .data")
    _keep(wiring, [edge_index])
    return wiring
