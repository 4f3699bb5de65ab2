"""Connected components, by union-find on the CSR itself."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from hoplens.graph.csr import Csr
from hoplens.runtime.jit import In, Kernel, Out
from hoplens.runtime.threads import spans


@Kernel
def _unite(offsets: In, senders: In, directed: bool, parent: Out, first: int, stop: int) -> None:
    for v in range(first, stop):
        for e in range(offsets[v], offsets[v + 1]):
            a, b = np.int32(v), senders[e]
            if b > a and not directed:  # the rest of the row is seen from the other end
                break
            while parent[a] != parent[b]:  # Rem's method: climb from the higher side, and splice
                if parent[a] < parent[b]:
                    a, b = b, a
                above, parent[a] = parent[a], parent[b]
                a = above


@Kernel
def _number(parent: Out) -> None:
    count = 0
    for v in range(len(parent)):  # a parent comes before its children, so it has its number by now
        if parent[v] == v:
            parent[v] = count
            count += 1
        else:
            parent[v] = parent[parent[v]]


def label_components(csr: Csr, directed: bool) -> NDArray[np.int32]:
    """Each node's component, numbered in the order of their first nodes."""
    parent = np.arange(len(csr.offsets) - 1, dtype=np.int32)
    for part in spans(len(parent), 1 << 18):
        _unite(csr.offsets, csr.senders, directed, parent, part.start, part.stop)
    _number(parent)
    return parent
