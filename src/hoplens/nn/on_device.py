"""The operators' work on other devices, done by torch's sparse product. What it needs is uploaded once."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from hoplens.nn.lookup import device_wiring
from hoplens.nn.wiring import IndexWiring, Layout, Wiring, csr_tensor, make_csr
from hoplens.runtime.threads import spans

_CHUNK_CELLS = 1 << 24  # of edges times columns, which are never held all at once


def wiring_of(edge_index: Tensor, weight: Tensor | None, layout: Layout) -> IndexWiring:
    assert weight is None, "weights stay on the device"
    return device_wiring(edge_index, layout)


def _product(matrix: Tensor, x: Tensor) -> Tensor:
    with torch.autocast(x.device.type, enabled=False):  # or the sums would be taken in half precision
        return (matrix @ x).contiguous()


def _matrix(wiring: Wiring) -> Any:
    from scipy import sparse

    operator, layout = wiring.operator(), wiring.layout
    csr, (entries, own) = operator.csr, operator.coefficients()
    matrix = sparse.csr_array((entries, csr.senders, csr.offsets), (layout.receivers, layout.senders), copy=True)
    matrix.sum_duplicates()
    return matrix + sparse.diags_array(own) if layout.own else matrix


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
        count = wiring.layout.senders if transposed else wiring.layout.receivers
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
