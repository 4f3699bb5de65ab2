"""The engine as torch operators, with their derivatives.

`wire` fixes the edges of a call and returns a ticket for them. All other operators take that ticket, so the backward
pass uses the graph that the forward pass saw, whatever has since become of the caller's tensors.

They are defined through `Library` inside `autograd.Function`s: `torch.library.custom_op` takes seconds at
its first call, and gives wrong results under `torch.func`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from hoplens.graph.edges import checked_weights
from hoplens.graph.graph import Graph
from hoplens.nn import on_device, on_host
from hoplens.nn.wiring import GraphWiring, Layout, Wiring

ENGINE_DEVICES = ("cpu",)
_library = torch.library.Library("hoplens", "DEF")


def on_engine(tensor: Tensor) -> bool:
    return tensor.device.type in ENGINE_DEVICES


def backend(tensor: Tensor) -> Any:
    return on_host if on_engine(tensor) else on_device


def define(signature: str, result: Callable[..., Tensor]) -> Callable[[Callable[..., Tensor]], Any]:
    """Decorator: make a function an operator. `result` gives an empty tensor of the shape that it returns."""

    def defined(function: Callable[..., Tensor]) -> Any:
        name = function.__name__
        _library.define(f"{name}({signature}) -> Tensor")
        _library.impl(name, function, "CompositeExplicitAutograd")
        torch.library.register_fake(f"hoplens::{name}", result, lib=_library)
        return getattr(torch.ops.hoplens, name).default

    return defined


def _any_ticket(*_: Any) -> Tensor:
    return torch.empty(1, dtype=torch.int64, device="cpu")


@define("Tensor edge_index, Tensor? weight, SymInt senders, SymInt receivers, str aggregate, float own", _any_ticket)
def wire(edge_index: Tensor, weight: Tensor | None, *layout: Any) -> Tensor:
    return backend(edge_index).wiring_of(edge_index, weight, Layout(*layout)).ticket()


@define("Tensor like, SymInt serial, str aggregate, float own", _any_ticket)
def wire_graph(like: Tensor, serial: int, aggregate: str, own: float) -> Tensor:
    """`like` keeps a compiler from taking the ticket for a constant."""
    graph = Graph.by_serial(serial)
    layout = Layout(graph.num_nodes, graph.num_nodes, aggregate, own)
    return graph.derived(layout, lambda: GraphWiring(graph, layout)).ticket()


@define("Tensor weight", lambda weight: weight.new_empty(()))
def checked_one(weight: Tensor) -> Tensor:
    """1, if the weights can be normalised. A compiler keeps the check only while its result is used."""
    if on_engine(weight):
        checked_weights(weight.numpy(force=True), len(weight))
    else:
        torch._assert_async(((weight >= 0) & weight.isfinite()).all(), "weights must be finite, 0 or more")
    return weight.new_ones(())


@define("Tensor x, Tensor ticket, SymInt rows, bool transposed", lambda x, _, rows, __: x.new_empty(rows, x.shape[1]))
def linear_round(x: Tensor, ticket: Tensor, rows: int, transposed: bool) -> Tensor:
    if not x.numel():
        return x.new_zeros(rows, x.shape[1])
    return backend(x).linear_round(x, Wiring.of(ticket), transposed)


@define(
    "Tensor x, Tensor weight, Tensor ticket, SymInt rows, bool transposed",
    lambda x, weight, ticket, rows, transposed: x.new_empty(rows, x.shape[1]),
)
def weighted_sum(x: Tensor, weight: Tensor, ticket: Tensor, rows: int, transposed: bool) -> Tensor:
    if not x.numel():
        return x.new_zeros(rows, x.shape[1])
    return backend(x).weighted_sum(x, weight, Wiring.of(ticket), transposed)


@define(
    "Tensor sent, Tensor received, Tensor ticket, SymInt edges, SymInt heads",
    lambda sent, received, ticket, edges, heads: sent.new_empty(edges, heads),
)
def edge_dots(sent: Tensor, received: Tensor, ticket: Tensor, edges: int, heads: int) -> Tensor:
    if not sent.numel():
        return sent.new_zeros(edges, heads)
    return backend(sent).edge_dots(sent, received, Wiring.of(ticket), heads)


class Round(torch.autograd.Function):
    """A linear round with fixed weights, or its transpose. The result has `rows` rows."""

    @staticmethod
    def forward(x: Tensor, ticket: Tensor, rows: int, transposed: bool) -> Tensor:
        return linear_round(x, ticket, rows, transposed)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        x, ticket, _, ctx.transposed = inputs
        ctx.rows = x.shape[0]
        ctx.save_for_backward(ticket)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return Round.apply(grad, *ctx.saved_tensors, ctx.rows, not ctx.transposed), None, None, None


class WeightedSum(torch.autograd.Function):
    """The sum of the messages, with a weight for each edge and head. The heads share out the columns of x."""

    @staticmethod
    def forward(x: Tensor, weight: Tensor, ticket: Tensor, rows: int, transposed: bool) -> Tensor:
        return weighted_sum(x, weight, ticket, rows, transposed)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        x, weight, ticket, _, ctx.transposed = inputs
        ctx.rows = x.shape[0]
        ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, weight, ticket)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        x, weight, ticket = ctx.saved_tensors
        of_x = of_weight = None
        if ctx.needs_input_grad[0]:
            of_x = WeightedSum.apply(grad, weight, ticket, ctx.rows, not ctx.transposed)
        if ctx.needs_input_grad[1]:
            sent, received = (grad, x) if ctx.transposed else (x, grad)
            of_weight = EdgeDots.apply(sent, received, ticket, *weight.shape)
        return of_x, of_weight, None, None, None


class EdgeDots(torch.autograd.Function):
    """sent[u] . received[v] for each edge u -> v and head, without an array of edges by columns."""

    @staticmethod
    def forward(sent: Tensor, received: Tensor, ticket: Tensor, edges: int, heads: int) -> Tensor:
        return edge_dots(sent, received, ticket, edges, heads)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.save_for_backward(*inputs[:3])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        sent, received, ticket = ctx.saved_tensors
        of_sent = WeightedSum.apply(received, grad, ticket, sent.shape[0], True)
        return of_sent, WeightedSum.apply(sent, grad, ticket, received.shape[0], False), None, None, None
