"""The engine as two torch operators, with their derivatives.

They are defined through `Library` inside `autograd.Function`s: `torch.library.custom_op` takes seconds at
its first call, and gives wrong results under `torch.func`.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from hoplens.engine.plan import plan_for
from hoplens.graph.graph import Graph
from hoplens.nn.wiring import graph_wiring, index_wiring
from hoplens.runtime.buffers import empty
from hoplens.runtime.jit import In, Out, SummingKernel
from hoplens.runtime.threads import parallel_map, spans

ENGINE_DEVICES = ("cpu",)
_ALONE = 20_000_000  # entries times columns; below this, torch's threads are still spinning when we are done

_library = torch.library.Library("hoplens", "DEF")
_library.define(
    "round(Tensor x, Tensor? edge_index, Tensor? weight, SymInt graph, str aggregate, float own, bool transposed)"
    " -> Tensor"
)
_library.define("edge_dots(Tensor sent, Tensor received, Tensor edge_index) -> Tensor")


def _round(
    x: Tensor,
    edge_index: Tensor | None,
    weight: Tensor | None,
    graph: int,
    aggregate: str,
    own: float,
    transposed: bool,
) -> Tensor:
    if edge_index is None:
        wiring = graph_wiring(Graph.by_serial(graph), aggregate, own)
    else:
        wiring = index_wiring(edge_index, weight, len(x), aggregate, own)
    if not x.numel():
        return x.new_empty(x.shape)
    if x.device.type not in ENGINE_DEVICES:
        return (wiring.matrix(transposed, x) @ x).contiguous()
    operator, values = wiring.backward if transposed else wiring.forward, x.detach().contiguous().numpy()
    if operator.needs_float64 or wiring.forward.needs_float64:
        values = values.astype(np.float64, copy=False)
    threads = torch.get_num_threads() if len(operator.csr.senders) * values.shape[1] > _ALONE else 1
    out = new_like(values)
    plan_for(operator, values, threads=threads).run(values, out.numpy(), values, threads=threads)
    return out if out.dtype == x.dtype else out.to(x.dtype)


def new_like(values: Any) -> Tensor:
    """An empty tensor. A large one comes from NumPy, which asks for huge pages and so fills it faster."""
    if values.nbytes > 1 << 22:
        return torch.from_numpy(empty(values.shape, values.dtype))
    return torch.empty(values.shape, dtype=torch.float32 if values.itemsize == 4 else torch.float64, device="cpu")


@SummingKernel
def _dots(sent: In, received: In, sources: In, targets: In, out: Out) -> None:
    for e in range(len(out)):
        u, v, total = np.uint64(sources[e]), np.uint64(targets[e]), 0.0
        for j in range(np.uint64(sent.shape[1])):
            total += sent[u, j] * received[v, j]
        out[e] = total


def _edge_dots(sent: Tensor, received: Tensor, edge_index: Tensor) -> Tensor:
    """sent[u] . received[v] for each edge u -> v, without an array of edges x columns."""
    out = sent.new_empty(edge_index.shape[1])
    parts = spans(len(out), (1 << 22) // max(sent.shape[1], 1))
    if sent.device.type not in ENGINE_DEVICES:
        for part in parts:
            out[part] = (sent[edge_index[0, part]] * received[edge_index[1, part]]).sum(dim=1)
        return out
    a, b, ends, dots = (tensor.detach().contiguous().numpy() for tensor in (sent, received, edge_index, out))
    if ends.size and not 0 <= ends.min() <= ends.max() < len(a):
        raise RuntimeError("edge_index has changed between the forward and the backward pass")
    parallel_map(lambda part: _dots(a, b, ends[0, part], ends[1, part], dots[part]), parts, torch.get_num_threads())
    return out


_library.impl("round", _round, "CompositeExplicitAutograd")
_library.impl("edge_dots", _edge_dots, "CompositeExplicitAutograd")
torch.library.register_fake("hoplens::round", lambda x, *_: x.new_empty(x.shape), lib=_library)
torch.library.register_fake("hoplens::edge_dots", lambda x, _, index: x.new_empty(index.shape[1]), lib=_library)


class Round(torch.autograd.Function):
    """A round or its transpose. `weight` may need a gradient only in a plain sum without own weights."""

    @staticmethod
    def forward(
        x: Tensor, edge_index: Any, weight: Any, graph: Any, aggregate: str, own: float, transposed: bool
    ) -> Tensor:
        return torch.ops.hoplens.round(
            x, edge_index, weight, 0 if graph is None else graph.serial, aggregate, own, transposed
        )

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        x, edge_index, weight, ctx.graph, ctx.aggregate, ctx.own, ctx.transposed = inputs
        ctx.save_for_backward(x if ctx.needs_input_grad[2] else None, edge_index, weight)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        x, edge_index, weight = ctx.saved_tensors
        of_x = of_weight = None
        if ctx.needs_input_grad[0]:
            of_x = Round.apply(grad, edge_index, weight, ctx.graph, ctx.aggregate, ctx.own, not ctx.transposed)
        if ctx.needs_input_grad[2]:
            sent, received = (grad, x) if ctx.transposed else (x, grad)
            of_weight = EdgeDots.apply(sent, received, edge_index)
        return of_x, None, of_weight, None, None, None, None


class EdgeDots(torch.autograd.Function):
    @staticmethod
    def forward(sent: Tensor, received: Tensor, edge_index: Tensor) -> Tensor:
        return torch.ops.hoplens.edge_dots(sent, received, edge_index)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        sent, received, edge_index = ctx.saved_tensors

        def summed(x: Tensor, transposed: bool) -> Tensor:  # weights are never negative, and a gradient may be
            up, down = (
                Round.apply(x, edge_index, part, None, "sum", 0.0, transposed)
                for part in (grad.relu(), grad.relu() - grad)
            )
            return up - down

        return summed(received, True), summed(sent, False), None
