"""Dropout, fused with the ReLU before it. On a CPU, torch's own takes longer than the layer's products."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from hoplens.nn.on_host import new_matrix
from hoplens.nn.sparse import SparseFeatures
from hoplens.runtime.jit import In, Kernel, Out
from hoplens.runtime.threads import parallel_map, spans

_PART = 1 << 21


@Kernel
def _drop(x: In, gate: In, gated: bool, seed: int, bound: int, scale: In, out: Out) -> None:
    """Keep and scale a value if the hash of its place passes `bound`, and its gate is not shut."""
    first, second, least, factor = np.uint32(seed), np.uint32(seed >> 32), np.uint32(bound), scale[0]
    for i in range(len(x)):
        h = np.uint32(np.uint32(i) * np.uint32(0x9E3779B1) + first)
        h = np.uint32(np.uint32(h ^ (h >> np.uint32(16))) * np.uint32(0x85EBCA6B) + second)
        h = np.uint32(np.uint32(h ^ (h >> np.uint32(13))) * np.uint32(0xC2B2AE35))
        kept = (h >= least) & ~(gated & (gate[i] <= 0))
        out[i] = x[i] * factor if kept else factor - factor


def _apply(x: Tensor, gate: Tensor | None, rate: float, seed: int) -> Tensor:
    values = x.detach().contiguous().numpy().reshape(-1, 1)
    out = new_matrix(len(values), 1, values.dtype).view(x.shape)
    flat, result = values.ravel(), out.numpy().ravel()
    gates = flat if gate is None else gate.detach().contiguous().numpy().ravel()
    bound, scale = int(rate * 2**32), np.array([1 / (1 - rate)], values.dtype)

    def work(part: slice) -> None:
        own_seed = (seed + part.start * 0x2545F4914F6CDD1D) % 2**63
        _drop(flat[part], gates[part], gate is not None, own_seed, bound, scale, result[part])

    parallel_map(work, spans(len(flat), _PART), torch.get_num_threads())
    return out.detach()


class _Dropout(torch.autograd.Function):
    """The mask is never stored: the backward pass makes it again from the seed."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, rate: float, relu: bool) -> Tensor:
        ctx.rate, ctx.seed = rate, int(torch.randint(2**62, (), device="cpu"))
        out = _apply(x, x if relu else None, rate, ctx.seed)
        ctx.save_for_backward(out if relu else None)
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return _apply(grad, ctx.saved_tensors[0], ctx.rate, ctx.seed), None, None


def dropout(x: Any, rate: float, relu: bool = False) -> Any:
    """Zero each value with probability `rate` and scale up the rest; with `relu`, after a ReLU."""
    if isinstance(x, SparseFeatures):
        return x._replace(values=dropout(x.values, rate))
    if rate and x.is_cpu and x.element_size() >= 4 and not torch.compiler.is_compiling():
        return _Dropout.apply(x, rate, relu)
    x = x.relu() if relu else x
    return torch.nn.functional.dropout(x, rate) if rate else x
