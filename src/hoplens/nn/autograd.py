"""The derivatives of the operators. Each is made of operators again, so it has derivatives of its own."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from hoplens.nn.ops import collect, edge_dots, extreme, linear_round, matched_sum, spread, weighted_sum

Gradients = tuple[Tensor | None, ...]  # one for each argument of `forward`
SENDER, RECEIVER = 0, 1  # the rows of an edge index


class _Function(torch.autograd.Function):
    def __init_subclass__(cls) -> None:
        # torch reads the signature in every call, which takes longer than a round on a small graph.
        cls.forward.__signature__ = inspect.signature(cls.forward)  # type: ignore[attr-defined]


def _in_backward(function: type[_Function]) -> Callable[..., Tensor]:
    """What a backward pass calls. Compiled code has no second derivatives, and torch 2.5 cannot trace `apply` there."""
    return function.forward if torch.compiler.is_compiling() else function.apply


class Round(_Function):
    """A linear round with fixed weights, or its transpose. The result has `rows` rows."""

    @staticmethod
    def forward(x: Tensor, ticket: Tensor, rows: int, transposed: bool) -> Tensor:
        return linear_round(x, ticket, rows, transposed)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, Tensor, int, bool], output: Tensor) -> None:
        x, ticket, _, ctx.transposed = inputs
        ctx.rows = x.shape[0]
        ctx.save_for_backward(ticket)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        return _in_backward(Round)(grad, *ctx.saved_tensors, ctx.rows, not ctx.transposed), None, None, None


class WeightedSum(_Function):
    """The sum of the messages, with a weight for each edge and head. The heads share out the columns of x."""

    @staticmethod
    def forward(x: Tensor, weight: Tensor, ticket: Tensor, rows: int, transposed: bool) -> Tensor:
        return weighted_sum(x, weight, ticket, rows, transposed)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, Tensor, Tensor, int, bool], output: Tensor) -> None:
        x, weight, ticket, _, ctx.transposed = inputs
        ctx.rows = x.shape[0]
        ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, weight, ticket)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        x, weight, ticket = ctx.saved_tensors
        of_x = of_weight = None
        if ctx.needs_input_grad[0]:
            of_x = _in_backward(WeightedSum)(grad, weight, ticket, ctx.rows, not ctx.transposed)
        if ctx.needs_input_grad[1]:
            sent, received = (grad, x) if ctx.transposed else (x, grad)
            of_weight = _in_backward(EdgeDots)(sent, received, ticket, *weight.shape)
        return of_x, of_weight, None, None, None


class EdgeDots(_Function):
    """sent[u] . received[v] for each edge u -> v and head, without an array of edges by columns."""

    @staticmethod
    def forward(sent: Tensor, received: Tensor, ticket: Tensor, edges: int, heads: int) -> Tensor:
        return edge_dots(sent, received, ticket, edges, heads)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, Tensor, Tensor, int, int], output: Tensor) -> None:
        ctx.save_for_backward(*inputs[:3])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        sent, received, ticket = ctx.saved_tensors
        of_sent = _in_backward(WeightedSum)(received, grad, ticket, sent.shape[0], True)
        return of_sent, _in_backward(WeightedSum)(sent, grad, ticket, received.shape[0], False), None, None, None


class Extreme(_Function):
    """The largest or smallest message. Those that tie for it share its gradient evenly.

    With `zero_ties`, a result of 0 has one more tie, whose share is lost. That is what PyG's `scatter` does.
    """

    @staticmethod
    def forward(x: Tensor, ticket: Tensor, rows: int, zero_ties: bool) -> Tensor:
        return extreme(x, ticket, rows)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, Tensor, int, bool], output: Tensor) -> None:
        x, ticket, _, ctx.zero_ties = inputs
        ctx.save_for_backward(x, output, ticket)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        x, out, ticket = (tensor.detach() for tensor in ctx.saved_tensors)
        ties = matched_sum(None, x, out, ticket, False)
        ties = ties.add_(out == 0) if ctx.zero_ties else ties
        return _in_backward(MatchedSum)(grad / ties.clamp_(min=1), out, x, ticket, True), None, None, None


class MatchedSum(_Function):
    """For each node and column, the sum of x over the neighbours whose `theirs` equals the node's `mine`."""

    @staticmethod
    def forward(x: Tensor, theirs: Tensor, mine: Tensor, ticket: Tensor, transposed: bool) -> Tensor:
        return matched_sum(x, theirs, mine, ticket, transposed)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, Tensor, Tensor, Tensor, bool], output: Tensor) -> None:
        ctx.transposed = inputs[4]
        ctx.save_for_backward(*inputs[1:4])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        theirs, mine, ticket = ctx.saved_tensors
        return _in_backward(MatchedSum)(grad, mine, theirs, ticket, not ctx.transposed), None, None, None, None


class Spread(_Function):
    """From a few values for each node to each edge: those of its sender, or of its receiver."""

    @staticmethod
    def forward(x: Tensor, ticket: Tensor, edges: int, end: int) -> Tensor:
        return spread(x, ticket, edges, end)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, Tensor, int, int], output: Tensor) -> None:
        x, ticket, _, ctx.end = inputs
        ctx.rows = x.shape[0]
        ctx.save_for_backward(ticket)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        return _in_backward(Collect)(grad, *ctx.saved_tensors, ctx.rows, ctx.end), None, None, None


class Collect(_Function):
    """The transpose of `Spread`: each node's sum over the edges that it sends, or receives."""

    @staticmethod
    def forward(values: Tensor, ticket: Tensor, rows: int, end: int) -> Tensor:
        return collect(values, ticket, rows, end, False)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, Tensor, int, int], output: Tensor) -> None:
        values, ticket, _, ctx.end = inputs
        ctx.edges = values.shape[0]
        ctx.save_for_backward(ticket)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        return _in_backward(Spread)(grad, *ctx.saved_tensors, ctx.edges, ctx.end), None, None, None


class Softmax(_Function):
    """Of scores for each edge and head, over the edges that each node receives."""

    @staticmethod
    def forward(scores: Tensor, ticket: Tensor, rows: int) -> Tensor:
        edges = scores.shape[0]
        weights = spread(-collect(scores, ticket, rows, RECEIVER, True), ticket, edges, RECEIVER).add_(scores).exp_()
        return weights.div_(spread(collect(weights, ticket, rows, RECEIVER, False), ticket, edges, RECEIVER))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, Tensor, int], output: Tensor) -> None:
        _, ticket, ctx.rows = inputs
        ctx.save_for_backward(output, ticket)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        weights, ticket = ctx.saved_tensors
        weighted = weights * grad
        totals = _in_backward(Spread)(
            _in_backward(Collect)(weighted, ticket, ctx.rows, RECEIVER), ticket, grad.shape[0], RECEIVER
        )
        return torch.addcmul(weighted, weights, totals, value=-1), None, None
