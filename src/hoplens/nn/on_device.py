"""The operators' work on other devices, done by torch's sparse product. What it needs is uploaded once."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hoplens.engine.aggregates import Reduction, aggregate_named
from hoplens.nn.wiring import IndexWiring, Wiring, csr_tensor, make_csr
from hoplens.runtime.threads import spans

_CHUNK_CELLS = 1 << 24  # of edges times columns, which are never held all at once


def _product(matrix: Tensor, x: Tensor) -> Tensor:
    with torch.autocast(x.device.type, enabled=False):  # or the sums would be taken in half precision
        return (matrix @ x).contiguous()


def _matrix(wiring: Wiring) -> Any:
    from scipy import sparse

    operator, purpose = wiring.operator(), wiring.purpose
    csr, (entries, own) = operator.csr, operator.coefficients()
    matrix = sparse.csr_array((entries, csr.senders, csr.offsets), (purpose.receivers, purpose.senders), copy=True)
    matrix.sum_duplicates()
    return matrix + sparse.diags_array(own) if purpose.own else matrix


def linear_round(x: Tensor, wiring: Wiring, transposed: bool) -> Tensor:
    key = "matrix", transposed, x.device, x.dtype
    if key not in wiring.on_device:
        matrix = _matrix(wiring)
        wiring.on_device[key] = csr_tensor(matrix.T if transposed else matrix).to(x.device, x.dtype)
    return _product(wiring.on_device[key], x)


def _pattern(wiring: IndexWiring, transposed: bool, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """The offsets and columns of the distinct entries, and the entry of each edge."""
    key = "pattern", transposed
    if key not in wiring.on_device:
        columns, rows = wiring.ends[::-1] if transposed else wiring.ends
        pairs, entries = np.unique(rows.astype(np.int64) << 32 | columns, return_inverse=True)
        count = wiring.purpose.senders if transposed else wiring.purpose.receivers
        parts = (pairs >> 32).searchsorted(np.arange(count + 1)), pairs & 0xFFFFFFFF, entries
        wiring.on_device[key] = tuple(torch.from_numpy(part).to(device) for part in parts)
    return wiring.on_device[key]


def weighted_sum(x: Tensor, weight: Tensor, wiring: IndexWiring, transposed: bool) -> Tensor:
    offsets, columns, entries = _pattern(wiring, transposed, x.device)
    merged = weight.new_zeros(weight.shape[1], len(columns)).index_add_(1, entries, weight.T)
    matrices = [make_csr(offsets, columns, values, shape=(len(offsets) - 1, len(x))) for values in merged]
    return torch.cat(
        [_product(matrix, head) for matrix, head in zip(matrices, x.chunk(len(matrices), 1), strict=True)], 1
    )


def edge_dots(sent: Tensor, received: Tensor, wiring: IndexWiring, heads: int) -> Tensor:
    sources, targets = wiring.on_device["ends"]
    out = sent.new_empty(len(sources), heads)
    for part in spans(len(out), _CHUNK_CELLS // sent.shape[1]):
        out[part] = (sent[sources[part]] * received[targets[part]]).unflatten(1, (heads, -1)).sum(dim=2)
    return out


def _chunks(wiring: Wiring, transposed: bool, like: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """The senders and receivers of the entries, and of the nodes' own terms, some at a time."""
    key = "entries", like.device
    if key not in wiring.on_device:
        csr, own = wiring.csr(False), np.arange(wiring.purpose.receivers if wiring.purpose.own else 0)
        ends = np.stack([np.append(csr.senders, own), np.append(csr.receivers(), own)])
        wiring.on_device[key] = torch.from_numpy(ends.astype(np.int64)).to(like.device)
    senders, receivers = wiring.on_device[key]
    for part in spans(len(senders), _CHUNK_CELLS // like.shape[1]):
        yield (receivers[part], senders[part]) if transposed else (senders[part], receivers[part])


def extreme(x: Tensor, wiring: Wiring) -> Tensor:
    is_max = aggregate_named(wiring.purpose.aggregate).reduction is Reduction.MAX
    out = x.new_full((wiring.purpose.receivers, x.shape[1]), -torch.inf if is_max else torch.inf)
    hears = x.new_zeros(len(out), 1, dtype=torch.bool)
    for senders, receivers in _chunks(wiring, False, x):
        out.scatter_reduce_(0, receivers[:, None].expand(-1, x.shape[1]), x[senders], "amax" if is_max else "amin")
        hears.index_fill_(0, receivers, True)
    return out.masked_fill_(~hears, 0)


def matched_sum(x: Tensor | None, theirs: Tensor, mine: Tensor, wiring: Wiring, transposed: bool) -> Tensor:
    out = mine.new_zeros(mine.shape)
    for senders, receivers in _chunks(wiring, transposed, mine):
        matches = theirs[senders] == mine[receivers]
        out.index_add_(0, receivers, matches.to(out.dtype) if x is None else x[senders].where(matches, 0))
    return out


def spread(x: Tensor, wiring: IndexWiring, end: int) -> Tensor:
    return x.index_select(0, wiring.on_device["ends"][end])


def collect(values: Tensor, wiring: IndexWiring, rows: int, end: int, largest: bool) -> Tensor:
    out = values.new_full((rows, values.shape[1]), -torch.inf if largest else 0)
    nodes = wiring.on_device["ends"][end][:, None].expand_as(values)
    return out.scatter_reduce_(0, nodes, values, "amax" if largest else "sum")
