"""From a Graph or an edge index to the engine's operators, built once and never stale."""

from __future__ import annotations

import warnings
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hoplens.engine.aggregates import aggregate_named
from hoplens.engine.locality import Locality, locality_of
from hoplens.engine.operator import Operator, make_operator
from hoplens.errors import InputError
from hoplens.graph.csr import Csr
from hoplens.graph.edges import checked_weights
from hoplens.graph.graph import Graph
from hoplens.graph.listed import listed_csr
from hoplens.runtime.jit import In, Kernel
from hoplens.runtime.lazy import cached_property
from hoplens.runtime.threads import parallel_map, spans

_KEPT = 16


class Wiring:
    """A linear round and its transpose. A node with nothing to aggregate gets 0, as in PyG."""

    def __init__(
        self, csr: Csr, turn: Callable[[], Csr], aggregate: str, own: float, locality: Locality | None = None
    ) -> None:
        self.forward = make_operator(csr, aggregate_named(aggregate), own > 0)
        self.forward.locality = locality or Locality(csr)
        if not own or csr.own is not None:
            self.forward.divisor[self.forward.divisor == 0] = 1
        self._turn = turn
        self._matrices: dict[Any, Tensor] = {}

    @cached_property
    def backward(self) -> Operator:
        turned = self._turn()
        operator = self.forward.transposed(turned)
        operator.locality = self.forward.locality if turned is self.forward.csr else Locality(turned)
        return operator

    def matrix(self, transposed: bool, like: Tensor) -> Tensor:
        """The round as a sparse CSR tensor, for devices on which the engine does not run."""
        key = transposed, like.device, like.dtype
        if key not in self._matrices:
            from scipy import sparse

            csr, (entries, own) = self.forward.csr, self.forward.coefficients()
            matrix = sparse.csr_array((entries, csr.senders, csr.offsets), (len(own), len(own)), copy=True)
            matrix.sum_duplicates()
            matrix = matrix + sparse.diags_array(own)
            self._matrices[key] = csr_tensor(matrix.T if transposed else matrix).to(like.device, like.dtype)
        return self._matrices[key]


def csr_tensor(matrix: Any) -> Tensor:
    """A SciPy matrix as a sparse CSR tensor, with 32-bit indices where they suffice."""
    matrix = matrix.tocsr()
    index = np.int32 if matrix.nnz < 2**31 else np.int64
    parts = matrix.indptr.astype(index), matrix.indices.astype(index), matrix.data.copy()
    with warnings.catch_warnings(action="ignore"):  # torch says once that CSR tensors are in beta
        return make_csr(*map(torch.from_numpy, parts), shape=matrix.shape)


def make_csr(offsets: Tensor, columns: Tensor, values: Tensor, *, shape: Any) -> Tensor:
    return torch.sparse_csr_tensor(offsets, columns, values, shape, check_invariants=False)


def graph_wiring(graph: Graph, aggregate: str, own: float) -> Wiring:
    def make() -> Wiring:
        csr, locality = graph.csr, locality_of(graph)
        if own not in (0, 1):
            csr = csr._replace(
                own=np.full(graph.num_nodes, own) if csr.own is None else np.where(csr.own == 1, own, csr.own)
            )
        turned = graph.transpose.csr if graph.directed else csr
        return Wiring(csr, lambda: turned, aggregate, own, locality)

    return graph.derived(("wiring", aggregate, own), make)


@Kernel
def _same(a: In, b: In) -> bool:
    differences = 0
    for i in range(len(a)):
        differences += a[i] != b[i]
    return differences == 0


def _unchanged(kept: Tensor | None, given: Tensor | None) -> bool:
    """Compare contents: a tensor's version counter misses changes made through `.data` or NumPy."""
    if kept is None or given is None:
        return kept is given
    if not (given.is_cpu and given.is_contiguous()) or given.element_size() < 4:
        return bool((kept == given).all())
    a, b = kept.numpy().ravel(), given.detach().numpy().ravel()
    return all(parallel_map(lambda part: _same(a[part], b[part]), spans(len(a), 1 << 20), torch.get_num_threads()))


_cache: dict[Any, tuple[Tensor, Tensor | None, Wiring, Any]] = {}


def index_wiring(edge_index: Tensor, weight: Tensor | None, num_nodes: int, aggregate: str, own: float) -> Wiring:
    """The wiring of an edge index. It is kept while its tensors live, and used while their contents are the same."""
    key = (
        edge_index.data_ptr(),
        edge_index.shape,
        edge_index.device,
        num_nodes,
        aggregate,
        own,
        weight is None or weight.data_ptr(),
    )
    entry = _cache.get(key)
    if entry and _unchanged(entry[0], edge_index) and _unchanged(entry[1], weight):
        return entry[2]
    ends = edge_index.numpy(force=True)
    if ends.size and not 0 <= ends.min() <= ends.max() < num_nodes:
        raise InputError(
            f"x has {num_nodes} rows, so edge_index must lie in 0..{num_nodes - 1}; received {ends.min()}..{ends.max()}"
        )
    ends = ends.astype(np.int32, order="C")
    kept_weight = None if weight is None else weight.detach().to(torch.float64, copy=True).contiguous()
    weights = None if kept_weight is None else checked_weights(kept_weight.numpy(force=True), ends.shape[1])
    csr = listed_csr(num_nodes, ends[0], ends[1], weights, own)
    wiring = Wiring(csr, lambda: listed_csr(num_nodes, ends[1], ends[0], weights, own), aggregate, own)
    for old in list(_cache)[: 1 - _KEPT]:
        _cache.pop(old, None)

    def forget(_: Any, cache: Any = _cache) -> None:
        cache.pop(key, None)

    watches = [weakref.ref(tensor.untyped_storage(), forget) for tensor in (edge_index, weight) if tensor is not None]
    _cache[key] = torch.from_numpy(ends).to(edge_index.device), kept_weight, wiring, watches
    return wiring
