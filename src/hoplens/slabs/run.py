"""A whole job: plan the slabs, run those that are not finished, and assemble the results from their files."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from hoplens import __version__
from hoplens.data.matrix import Matrix, is_sparse, working_type
from hoplens.engine.moments import mean_variance
from hoplens.engine.rounds import Progress
from hoplens.io.output import publish
from hoplens.io.store.file import StoredGraph
from hoplens.io.write import Blocks, blocks_for, write_table
from hoplens.runtime.resources import Budget, require_disk, require_memory
from hoplens.runtime.threads import MOST_IN_FLIGHT, spans, stream_map, thread_count
from hoplens.slabs.slab import BLOCK_BYTES, SlabJob, run_slab, slab_width
from hoplens.slabs.workspace import Slab, fingerprint, finished_slabs, job_folder

_BYTES_PER_CELL = {".csv": 22, ".parquet": 9}  # at most, about


class Workers(NamedTuple):
    """Who runs the slabs: how many at once, within what memory each, and how."""

    number: int
    budget: Budget
    threads: int | None
    run: Callable[[SlabJob, Sequence[Slab], Progress | None], Iterator[tuple[Slab, Matrix]]]


def this_process() -> Workers:
    def run(job: SlabJob, slabs: Sequence[Slab], progress: Progress | None) -> Iterator[tuple[Slab, Matrix]]:
        return ((slab, run_slab(job, slab, progress)) for slab in slabs)

    return Workers(1, Budget.now(), None, run)


@dataclass(frozen=True)
class Written:
    """What `propagate_to_disk` did.

    Attributes:
        paths: the files, one for each round that was kept.
        variance: of each round, from round 0, over all nodes.
        slabs: how many slabs of columns it took.
        resumed: how many of them an earlier run had finished.
        stale: files of later rounds under the same name, which an earlier run wrote and this one left alone.
    """

    paths: list[Path]
    variance: list[float]
    slabs: int
    resumed: int
    stale: list[Path] = field(default_factory=list)


def later_rounds(output: Path, rounds: int) -> list[Path]:
    """The files that `round_paths` would name for more rounds, and that exist."""
    pattern = re.compile(rf"{re.escape(output.stem)}\.round(\d+){re.escape(output.suffix)}")
    found = {int(match[1]): path for path in output.parent.iterdir() if (match := pattern.fullmatch(path.name))}
    return [found[k] for k in sorted(found) if k > rounds]


def round_paths(output: Path, rounds: int, every_round: bool) -> dict[int, Path]:
    """out.npy; or out.round0.npy, out.round1.npy and so on."""
    if not every_round:
        return {rounds: output}
    return {k: output.with_name(f"{output.stem}.round{k}{output.suffix}") for k in range(rounds + 1)}


def _identity(job: SlabJob) -> str:
    graph, x = job.graph, job.x
    stored = graph.fingerprint if isinstance(graph, StoredGraph) else None
    arrays = [job.rows, *([] if stored else graph.csr), *([x.data, x.indices, x.indptr] if is_sparse(x) else [x])]
    return fingerprint((__version__, stored, x.shape, job.rule, job.rounds, job.kept), arrays)


def _open_slabs(columns: int, done: Sequence[Slab], width: int) -> list[Slab]:
    edges = [Slab(0, 0), *sorted(done), Slab(columns, columns)]
    gaps = [(before.stop, after.first) for before, after in pairwise(edges)]
    return [Slab(first, min(first + width, stop)) for start, stop in gaps for first in range(start, stop, width)]


def _require_disk(job: SlabJob, folder: Path, slabs: Sequence[Slab], suffix: str) -> None:
    cells, itemsize = result_rows(job) * len(job.kept), working_type(job.x.dtype).itemsize
    columns = job.x.shape[1] if suffix == ".npy" else job.x.shape[1] + 1  # with the ids
    results = columns * _BYTES_PER_CELL.get(suffix, itemsize)
    require_disk(folder, cells * (itemsize * sum(slab.stop - slab.first for slab in slabs) + results), "this run")


def run_job(
    job: SlabJob, workers: Workers, paths: dict[int, Path], is_vector: bool, progress: Progress | None
) -> Written:
    job, columns = job._replace(threads=workers.threads), job.x.shape[1]
    if paths:
        suffix = paths[job.rounds].suffix
        require_memory(writer_blocks(job, suffix).memory, f"writing {columns:,} columns as {suffix}")
    width = min(slab_width(job, workers.budget), -(-columns // workers.number))
    folder = job.folder and job_folder(job.folder, _identity(job))
    job = job._replace(folder=folder)
    done: dict[Slab, Matrix] = finished_slabs(folder, job.kept) if folder else {}
    resumed, slabs = len(done), _open_slabs(columns, list(done), width)
    if folder and paths:
        _require_disk(job, folder, slabs, paths[job.rounds].suffix.lower())
    if progress:
        progress(job.rounds * sum(slab.stop - slab.first for slab in done) / columns)
    done.update(workers.run(job, slabs, progress))
    if folder:
        results = {k: folder / f"result{k}" for k in paths}
        for k, result in results.items():
            with result.open("wb") as file:
                assemble(file, paths[k].suffix, job, folder, sorted(done), k, is_vector)
        for k, result in results.items():  # only once all are whole
            publish(result, paths[k])
    variances = np.hstack([done[slab] for slab in sorted(done)])
    return Written(list(paths.values()), [mean_variance(row) for row in variances], len(done), resumed)


def result_rows(job: SlabJob) -> int:
    return job.graph.num_nodes if job.rows is None else len(job.rows)


def writer_blocks(job: SlabJob, suffix: str) -> Blocks:
    width, itemsize = job.x.shape[1], working_type(job.x.dtype).itemsize
    if suffix.lower() == ".npy":
        rows = max(BLOCK_BYTES // (width * itemsize), 1)
        return Blocks(rows, 2 * rows * width * itemsize * (min(thread_count(), MOST_IN_FLIGHT) + 1))
    return blocks_for(suffix, result_rows(job), width, itemsize)


def assemble(
    file: IO[bytes], suffix: str, job: SlabJob, folder: Path, slabs: Sequence[Slab], k: int, is_vector: bool
) -> None:
    """Write round k in the format of `suffix`."""
    dtype, width, suffix = working_type(job.x.dtype), job.x.shape[1], suffix.lower()
    parts = spans(result_rows(job), writer_blocks(job, suffix).rows) or [slice(0, 0)]

    def read(part: slice) -> Matrix:
        block = np.empty((part.stop - part.start, width), dtype, order="F" if suffix == ".parquet" else "C")
        for slab in slabs:
            columns = slab.stop - slab.first
            for rows in spans(len(block), BLOCK_BYTES // (columns * dtype.itemsize)):
                offset, count = (part.start + rows.start) * columns * dtype.itemsize, (rows.stop - rows.start) * columns
                values = np.fromfile(slab.part(folder, k), dtype, count, offset=offset)
                block[rows, slab.first : slab.stop] = values.reshape(-1, columns)
        return block

    def with_ids(part: slice) -> list[Matrix]:
        return [job.graph.ids_at(np.arange(part.start, part.stop) if job.rows is None else job.rows[part]), read(part)]

    if suffix != ".npy":
        write_table(file, suffix, ["id", *job.names], map(with_ids, parts))
        return
    shape = (result_rows(job),) if is_vector else (result_rows(job), width)
    np.lib.format.write_array_header_1_0(file, {"descr": dtype.str, "fortran_order": False, "shape": shape})
    for block in stream_map(read, parts):
        file.write(block.data)
