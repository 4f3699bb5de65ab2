"""The engine as torch operators. autograd.py has their derivatives.

`wire` fixes the edges of a call and returns a ticket for them. All other operators take that ticket, so the backward
pass uses the graph that the forward pass saw, whatever has since become of the caller's tensors.

They are defined through `Library`: `torch.library.custom_op` takes seconds at
its first call, and gives wrong results under `torch.func`.
"""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType

import torch
from torch import Tensor

from hoplens.graph.edges import checked_weights
from hoplens.graph.graph import by_serial, derived
from hoplens.nn import on_device, on_host
from hoplens.nn.wiring import GraphWiring, Purpose, Wiring, device_wiring, host_wiring

ENGINE_DEVICES = ("cpu",)
_library = torch.library.Library("hoplens", "DEF")


def on_engine(tensor: Tensor) -> bool:
    return tensor.device.type in ENGINE_DEVICES


def backend(tensor: Tensor) -> ModuleType:
    return on_host if on_engine(tensor) else on_device


def define(signature: str, result: Callable[..., Tensor]) -> Callable[[Callable[..., Tensor]], Callable[..., Tensor]]:
    """Decorator: make a function an operator. `result` gives an empty tensor of the shape that it returns."""

    def defined(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
        name = function.__name__
        _library.define(f"{name}({signature}) -> Tensor")
        _library.impl(name, function, "CompositeExplicitAutograd")
        torch.library.register_fake(f"hoplens::{name}", result, lib=_library)
        return getattr(torch.ops.hoplens, name).default

    return defined


def _any_ticket(*_: object) -> Tensor:
    return torch.empty(1, dtype=torch.int64, device="cpu")


@define("Tensor edge_index, Tensor? weight, SymInt senders, SymInt receivers, str aggregate, float own", _any_ticket)
def wire(edge_index: Tensor, weight: Tensor | None, senders: int, receivers: int, aggregate: str, own: float) -> Tensor:
    purpose = Purpose(senders, receivers, aggregate, own)
    if on_engine(edge_index):
        return host_wiring(edge_index, weight, purpose).ticket()
    assert weight is None, "weights stay on the device"
    return device_wiring(edge_index, purpose).ticket()


@define("Tensor like, SymInt serial, str aggregate, float own", _any_ticket)
def wire_graph(like: Tensor, serial: int, aggregate: str, own: float) -> Tensor:
    """`like` keeps a compiler from taking the ticket for a constant."""
    graph = by_serial(serial)
    purpose = Purpose(graph.num_nodes, graph.num_nodes, aggregate, own)
    return derived(graph, purpose, lambda: GraphWiring(graph, purpose)).ticket()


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


@define("Tensor x, Tensor ticket, SymInt rows", lambda x, ticket, rows: x.new_empty(rows, x.shape[1]))
def extreme(x: Tensor, ticket: Tensor, rows: int) -> Tensor:
    if not x.numel():
        return x.new_zeros(rows, x.shape[1])
    wiring = Wiring.of(ticket)
    out = on_host.finite_extreme(x, wiring) if on_engine(x) else None
    return on_device.extreme(x, wiring) if out is None else out


@define(
    "Tensor? x, Tensor theirs, Tensor mine, Tensor ticket, bool transposed",
    lambda x, theirs, mine, ticket, transposed: mine.new_empty(mine.shape),
)
def matched_sum(x: Tensor | None, theirs: Tensor, mine: Tensor, ticket: Tensor, transposed: bool) -> Tensor:
    """Without x, it counts the matches."""
    if not theirs.numel():
        return mine.new_zeros(mine.shape)
    return backend(mine).matched_sum(x, theirs, mine, Wiring.of(ticket), transposed)


@define("Tensor x, Tensor ticket, SymInt edges, int end", lambda x, ticket, edges, end: x.new_empty(edges, x.shape[1]))
def spread(x: Tensor, ticket: Tensor, edges: int, end: int) -> Tensor:
    return backend(x).spread(x, Wiring.of(ticket), end)


@define(
    "Tensor values, Tensor ticket, SymInt rows, int end, bool largest",
    lambda values, ticket, rows, end, largest: values.new_empty(rows, values.shape[1]),
)
def collect(values: Tensor, ticket: Tensor, rows: int, end: int, largest: bool) -> Tensor:
    if not values.numel():
        return values.new_zeros(rows, values.shape[1])
    return backend(values).collect(values, Wiring.of(ticket), rows, end, largest)
