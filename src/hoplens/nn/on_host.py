"""The operators' work on CPU tensors, done by the engine."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hoplens.engine.aggregates import MAX, SUM
from hoplens.engine.operator import Operator
from hoplens.engine.plan import plan_for
from hoplens.engine.tasks import row_ranges
from hoplens.nn.wiring import IndexWiring, Wiring
from hoplens.runtime.buffers import empty
from hoplens.runtime.jit import In, Kernel, Out, SummingKernel
from hoplens.runtime.simd import add, at, filled, if_equal, load, prefetch, prefetch_cell, store, tiling
from hoplens.runtime.threads import parallel_map, spans

_ALONE = 2_000_000  # entries times columns; below this, torch's threads are still spinning when we are done
_AHEAD = 8  # edges


def _values(tensor: Tensor) -> NDArray[Any]:
    return tensor.contiguous().numpy(force=True)


def _threads(work: int) -> int:
    return torch.get_num_threads() if work > _ALONE else 1


def new_matrix(rows: int, columns: int, dtype: np.dtype[Any]) -> Tensor:
    """An empty tensor. A large one comes from NumPy, which asks for huge pages and so fills it faster."""
    if rows * columns > 1 << 20:
        return torch.from_numpy(empty((rows, columns), dtype))
    return torch.empty(rows, columns, dtype=torch.float32 if dtype.itemsize == 4 else torch.float64, device="cpu")


def _passed(operator: Operator, values: NDArray[Any]) -> tuple[Tensor, bool]:
    """One round, and whether all that it met was finite."""
    threads = _threads(len(operator.csr.senders) * max(values.shape[1], 16))
    out = new_matrix(len(operator.divisor), values.shape[1], values.dtype)
    return out, plan_for(operator, values, threads=threads).run(values, out.numpy(), values, lingers=False)


def linear_round(x: Tensor, wiring: Wiring, transposed: bool) -> Tensor:
    values = _values(x)
    if wiring.operator().needs_float64:
        return _passed(wiring.operator(transposed), values.astype(np.float64))[0].to(x.dtype)
    return _passed(wiring.operator(transposed), values)[0]


@Kernel
def _by_entry(weights: In, edges: In, out: Out, first: int, stop: int) -> None:
    for entry in range(first, stop):
        prefetch_cell(weights, at(edges, min(entry + 4 * _AHEAD, stop - 1)), 0)
        for head in range(np.uint64(weights.shape[1])):
            out[head, np.uint64(entry)] = weights[np.uint64(at(edges, entry)), head]


def weighted_sum(x: Tensor, weight: Tensor, wiring: IndexWiring, transposed: bool) -> Tensor:
    values, weights = _values(x), _values(weight)
    operator, numbers = wiring.open_sum(transposed, values.dtype), wiring.numbered(transposed).weights
    edges, heads = weights.shape
    threads, width = _threads(edges * values.shape[1]), values.shape[1] // heads
    by_entry = empty((heads, edges), values.dtype)
    parallel_map(
        lambda part: _by_entry(weights, numbers, by_entry, part.start, part.stop),
        spans(edges, 1 << 17),
        threads,
    )
    out = new_matrix(len(operator.divisor), values.shape[1], values.dtype)
    plan, result = plan_for(operator, values[:, :width], threads=threads), out.numpy()
    for head, part in enumerate(spans(values.shape[1], width)):
        plan.with_weights(by_entry[head]).run(values[:, part], result[:, part], values[:, part], lingers=False)
    return out


@SummingKernel
def _dots(sent: In, received: In, sources: In, targets: In, out: Out, first: int, stop: int) -> None:
    heads, columns = out.shape[1], sent.shape[1]
    width, line = columns // heads, 64 // sent.itemsize
    for e in range(first, stop):
        soon = min(e + _AHEAD, stop - 1)
        for column in range(0, columns, line):
            prefetch_cell(sent, at(sources, soon), column)
            prefetch_cell(received, at(targets, soon), column)
        u, v = np.uint64(at(sources, e)), np.uint64(at(targets, e))
        for head in range(heads):
            total = sent.dtype.type(0)
            for j in range(np.uint64(head * width), np.uint64((head + 1) * width)):
                total += sent[u, j] * received[v, j]
            out[e, head] = total


def edge_dots(sent: Tensor, received: Tensor, wiring: IndexWiring, heads: int) -> Tensor:
    a, b, edges = _values(sent), _values(received), wiring.ends.shape[1]
    out = new_matrix(edges, heads, a.dtype)
    dots, parts = out.numpy(), spans(edges, (1 << 22) // a.shape[1])
    parallel_map(
        lambda part: _dots(a, b, *wiring.ends, dots, part.start, part.stop), parts, _threads(edges * a.shape[1])
    )
    return out


def finite_extreme(x: Tensor, wiring: Wiring) -> Tensor | None:
    """None if x is not all finite: the engine would take NaN for a gap, where torch passes it on."""
    values = _values(x)
    if not np.isfinite(x.sum().item()):
        return None
    out = _passed(wiring.operator(), values)[0]
    out.numpy()[wiring.deaf] = 0
    return out


@cache
def _matched_kernel(half: int, counts: bool) -> Kernel:
    @Kernel
    def matched(
        offsets: In, senders: In, own: bool, span: int, x: In, theirs: In, mine: In, out: Out, first: int, stop: int
    ) -> None:
        zero, one = filled(mine, half, 0.0), filled(mine, half, 1.0)
        last_column, last_entry = mine.shape[1] - span, len(senders) - 1
        for v in range(first, stop):
            for start in range(0, mine.shape[1], span):
                column = min(start, last_column)
                value, total = load(mine, v, column, span, zero), zero
                if own:
                    term = one if counts else load(x, v, column, span, zero)
                    total = if_equal(load(theirs, v, column, span, zero), value, term, zero)
                for e in range(at(offsets, v), at(offsets, v + 1)):
                    u, coming = at(senders, e), at(senders, min(e + _AHEAD, last_entry))
                    prefetch(theirs, coming, column, span, zero)
                    if not counts:
                        prefetch(x, coming, column, span, zero)
                    term = one if counts else load(x, u, column, span, zero)
                    total = add(total, if_equal(load(theirs, u, column, span, zero), value, term, zero))
                store(out, v, column, span, total)

    return matched


def matched_sum(x: Tensor | None, theirs: Tensor, mine: Tensor, wiring: Wiring, transposed: bool) -> Tensor:
    csr, sent, own = wiring.csr(transposed), _values(theirs), _values(mine)
    out, (half, span) = new_matrix(len(own), own.shape[1], own.dtype), tiling(own.shape[1], own.itemsize, sums=2)
    fixed = (
        csr.offsets,
        csr.senders,
        wiring.purpose.own > 0,
        span,
        sent if x is None else _values(x),
        sent,
        own,
        out.numpy(),
    )
    kernel, threads = _matched_kernel(half, x is None), _threads(len(csr.senders) * own.shape[1])
    ranges = row_ranges(csr.offsets, own.strides[0]) if threads > 1 else [(0, len(own))]
    parallel_map(lambda rows: kernel(*fixed, *rows), ranges, threads)
    return out


@cache
def _spread_kernel(half: int) -> Kernel:
    @Kernel
    def spread_rows(values: In, nodes: In, span: int, out: Out, first: int, stop: int) -> None:
        like, last_column = filled(values, half, 0.0), values.shape[1] - span
        for start in range(0, values.shape[1], span):
            column = min(start, last_column)
            for e in range(first, stop):
                store(out, e, column, span, load(values, at(nodes, e), column, span, like))

    return spread_rows


def spread(x: Tensor, wiring: IndexWiring, end: int) -> Tensor:
    values, edges = _values(x), wiring.ends.shape[1]
    out, (half, span) = new_matrix(edges, values.shape[1], values.dtype), tiling(values.shape[1], values.itemsize)
    kernel, fixed = _spread_kernel(half), (values, wiring.ends[end], span, out.numpy())
    parallel_map(lambda part: kernel(*fixed, part.start, part.stop), spans(edges, 1 << 17), _threads(16 * edges))
    return out


def collect(values: Tensor, wiring: IndexWiring, rows: int, end: int, largest: bool) -> Tensor:
    return _passed(wiring.over_edges(end == 0, MAX if largest else SUM), _values(values))[0]
