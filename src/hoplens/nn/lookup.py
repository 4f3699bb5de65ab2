"""Finding the wiring of an edge index again: built once, and never stale."""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hoplens.errors import InputError
from hoplens.graph.edges import checked_weights
from hoplens.nn.wiring import IndexWiring, Layout
from hoplens.runtime.jit import In, Kernel

_KEPT, _SAMPLED = 16, 16
_known: weakref.WeakValueDictionary[Any, IndexWiring] = weakref.WeakValueDictionary()
_kept: dict[Any, tuple[IndexWiring, Any]] = {}  # the latest, while the tensors that they were made from live


@Kernel
def _same(a: In, b: In) -> bool:
    differences = 0
    for i in range(len(a)):
        differences += a[i] != b[i]
    return differences == 0


def _host(tensor: Tensor) -> Any:
    return (tensor.float() if tensor.element_size() < 4 else tensor).numpy(force=True)


def _holds(wiring: IndexWiring, edge_index: Tensor, weight: Tensor | None) -> bool:
    """Compare contents: a tensor's version counter misses changes made through `.data` or NumPy."""
    if weight is not None and not _same(wiring.weights, np.ascontiguousarray(_host(weight))):
        return False
    return _same(wiring.ends.ravel(), edge_index.numpy().ravel())


def _built(edge_index: Tensor, weight: Tensor | None, layout: Layout) -> IndexWiring:
    ends = edge_index.numpy(force=True)
    for row, count in enumerate((layout.senders, layout.receivers) if ends.size else ()):
        if ends[row].view(f"u{ends.itemsize}").max() >= count:
            raise InputError(
                f"there are {count} nodes, so edge_index[{row}] must lie in 0..{count - 1}; "
                f"received {ends[row].min()}..{ends[row].max()}"
            )
    weights = None if weight is None else checked_weights(_host(weight).astype(np.float64), ends.shape[1])
    return IndexWiring(ends.astype(np.int32, order="C"), weights, layout)


def _keep(wiring: IndexWiring, tensors: list[Tensor]) -> None:
    key = wiring.layout, *(tensor.data_ptr() for tensor in tensors)
    if key in _kept and _kept[key][0] is wiring:
        return
    for old in list(_kept)[: 1 - _KEPT]:
        _kept.pop(old, None)

    def forget(_: Any, kept: Any = _kept) -> None:
        kept.pop(key, None)

    _kept[key] = wiring, [weakref.ref(tensor.untyped_storage(), forget) for tensor in tensors]


def host_wiring(edge_index: Tensor, weight: Tensor | None, layout: Layout) -> IndexWiring:
    """Known by content, so a layer that makes its edge index anew in each call finds it too."""
    tensors = [edge_index] if weight is None else [edge_index, weight]
    step = edge_index.shape[1] // _SAMPLED + 1
    key = layout, edge_index.shape[1], *(_host(tensor)[..., ::step].tobytes() for tensor in tensors)
    wiring = _known.get(key)
    if wiring is None or not _holds(wiring, edge_index, weight):
        wiring = _known[key] = _built(edge_index, weight, layout)
    _keep(wiring, tensors)
    return wiring


def device_wiring(edge_index: Tensor, layout: Layout) -> IndexWiring:
    """Known by its memory and version, as to read its content would make the host wait for the device."""
    storage, version = edge_index.untyped_storage(), 0 if edge_index.is_inference() else edge_index._version
    key = layout, edge_index.device, edge_index.data_ptr(), edge_index.shape, edge_index.stride(), version
    wiring = _known.get(key)
    if wiring is None or wiring.on_device["storage"]() is not storage:
        wiring = _known[key] = _built(edge_index, None, layout)
        wiring.on_device.update(storage=weakref.ref(storage), ends=edge_index.to(torch.int64, copy=True))
    # The device itself notices a change that the version has missed.
    torch._assert_async((wiring.on_device["ends"] == edge_index).all(), "edge_index was changed through .data")
    _keep(wiring, [edge_index])
    return wiring
