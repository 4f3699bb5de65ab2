"""One slab: read its columns, pass its rounds, write its files. The same code runs here and on a cluster."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.data.matrix import Features, Matrix, is_sparse, working_type
from hoplens.engine.locality import in_own_order
from hoplens.engine.rounds import Progress, Rounds
from hoplens.engine.rule import Rule
from hoplens.graph.graph import Graph
from hoplens.io.array_file import ArrayFile
from hoplens.io.stamp import Stamp
from hoplens.runtime.buffers import empty
from hoplens.runtime.resources import Budget, release
from hoplens.runtime.threads import MOST_IN_FLIGHT, parallel_map, spans, thread_count
from hoplens.slabs.workspace import Slab, save_part, save_slab

BLOCK_BYTES = 1 << 22
_WORKING_BYTES = 50_000_000
_BYTES_PER_THREAD = 12_000_000  # a block of the features, or a range of the graph, and the pages around it


class SlabJob(NamedTuple):
    graph: Graph
    x: Any  # a matrix: an ArrayFile, sparse or in memory. Nodes beyond its last row have missing values
    names: Sequence[str]
    rule: Rule
    rounds: int
    kept: tuple[int, ...]  # the rounds to write
    rows: NDArray[Any] | None  # the nodes to write; None: all
    folder: Path | None
    threads: int | None = None
    stamp: Stamp | None = None  # of the file that holds x


def slab_width(job: SlabJob, budget: Budget) -> int:
    """The most columns that a slab can have within the budget."""
    count, itemsize = job.graph.num_nodes, working_type(job.x.dtype).itemsize
    buffers = 1 + min(job.rounds, 2 if job.rule.start_share else 1)
    per_node = (
        36 + (12 if job.rule.aggregate.is_symmetric else 0) + (20 if job.graph.weighted else 0)
    )  # offsets and coefficients
    fixed = _WORKING_BYTES + _BYTES_PER_THREAD * thread_count(job.threads) + per_node * count
    budget.require(fixed + buffers * count * itemsize, "a slab of one column")
    width = (budget.room - fixed) // max(buffers * count * itemsize, 1)
    line = 64 // itemsize  # rows of whole cache lines are the fastest
    return width if width >= job.x.shape[1] or width < line else width // line * line


def _read_columns(job: SlabJob, slab: Slab) -> Matrix:
    x, values = job.x, empty((job.graph.num_nodes, slab.stop - slab.first), working_type(job.x.dtype))
    values[x.shape[0] :] = np.nan

    def copy(part: tuple[slice, slice]) -> None:
        rows, columns = part
        if job.stamp:
            job.stamp.check()
        block = x[rows, slab.first + columns.start : slab.first + columns.stop]
        values[part] = block.toarray() if is_sparse(block) else block
        release(x)

    # Blocks are cut so that each is a few long stretches of a file.
    width, cells = values.shape[1], BLOCK_BYTES // values.itemsize
    if x.by_column if isinstance(x, ArrayFile) else not is_sparse(x) and x.flags.f_contiguous:
        parts = product(spans(x.shape[0], cells // 16), spans(width, 16))
    else:
        parts = product(
            spans(x.shape[0], cells // (width if isinstance(x, ArrayFile) else x.shape[1])), [slice(0, width)]
        )
    parallel_map(copy, list(parts), min(thread_count(job.threads), MOST_IN_FLIGHT))
    if job.stamp:
        job.stamp.check()
    return values


def run_slab(job: SlabJob, slab: Slab, progress: Progress | None = None) -> Matrix:
    """Returns the variance of each of the slab's columns, by round."""
    graph, values = in_own_order(job.graph), _read_columns(job, slab)

    def advance(done: float) -> None:
        release(graph.csr.senders)  # mapped pages count as this process's memory
        release(graph.csr.weights)
        if progress:
            progress(done * (slab.stop - slab.first) / job.x.shape[1])

    features = Features(graph, values, names=job.names[slab.first : slab.stop])
    passes = Rounds(features, job.rule, job.threads, measure=True, progress=advance)
    if not job.rounds:
        passes.check_input()
    checks, spare = [], None
    for k in range(job.rounds + 1):
        if k:
            out = empty(values.shape, values.dtype) if spare is None else spare
            # The starting values serve as the second buffer, unless the rule needs them.
            spare, values = None if k == 1 and job.rule.start_share else values, passes.step(values, out)
        if job.folder and k in job.kept:
            checks.append(save_part(job.folder, slab, k, values, job.rows))
    variances = np.array(passes.variances)
    if job.folder:
        save_slab(job.folder, slab, variances, checks)
    return variances
