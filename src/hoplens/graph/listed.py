"""The CSR of edges just as they are listed, repeats and all: what PyTorch Geometric means by an edge index."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.graph.csr import Csr
from hoplens.runtime.jit import In, Kernel, Out


@Kernel
def _group(sources: In, targets: In, weights: In, offsets: Out, senders: Out, grouped: Out, own: Out) -> None:
    """A counting sort by target. If there is an `own`, loops go there."""
    for i in range(len(targets)):
        offsets[np.uint64(targets[i] + 2)] += sources[i] != targets[i] or not len(own)
    for v in range(1, len(offsets)):
        offsets[v] += offsets[v - 1]
    for i in range(len(targets)):
        if sources[i] == targets[i] and len(own):
            own[targets[i]] = weights[i] if len(weights) else 1
            continue
        counter = np.uint64(targets[i] + 1)
        place = np.uint64(offsets[counter])
        offsets[counter] += 1
        senders[place] = sources[i]
        if len(weights):
            grouped[place] = weights[i]


def listed_csr(
    num_nodes: int, sources: NDArray[Any], targets: NDArray[Any], weights: NDArray[Any] | None, own: float
) -> Csr:
    """The targets must lie in range(num_nodes). A row keeps the order of the list.

    With `own` above 0, that is each node's own weight unless a loop sets it (the last, of several). With 0,
    a loop is an edge like any other.
    """
    offsets, senders = np.zeros(num_nodes + 2, np.int64), np.empty(len(sources), np.int32)
    grouped = np.empty(0) if weights is None else np.empty_like(weights)
    owns = np.full(num_nodes if own else 0, float(own))
    _group(sources, targets, grouped if weights is None else weights, offsets, senders, grouped, owns)
    count, is_plain = offsets[-1], not own or (weights is None and own == 1)
    return Csr(offsets[:-1], senders[:count], None if weights is None else grouped[:count], None if is_plain else owns)
