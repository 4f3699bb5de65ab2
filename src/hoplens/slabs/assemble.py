"""From the slabs' files to the results, in one pass over their rows."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import IO

import numpy as np

from hoplens.data.matrix import Matrix, working_type
from hoplens.io.write import Blocks, blocks_for, write_table
from hoplens.runtime.threads import MOST_IN_FLIGHT, spans, stream_map, thread_count
from hoplens.slabs.slab import BLOCK_BYTES, Job
from hoplens.slabs.workspace import Slab


def result_rows(job: Job) -> int:
    return job.graph.num_nodes if job.rows is None else len(job.rows)


def writer_blocks(job: Job, suffix: str) -> Blocks:
    width, itemsize = job.x.shape[1], working_type(job.x.dtype).itemsize
    if suffix.lower() == ".npy":
        rows = max(BLOCK_BYTES // (width * itemsize), 1)
        return Blocks(rows, 2 * rows * width * itemsize * (min(thread_count(), MOST_IN_FLIGHT) + 1))
    return blocks_for(suffix, result_rows(job), width, itemsize)


def assemble(
    file: IO[bytes], suffix: str, job: Job, folder: Path, slabs: Sequence[Slab], k: int, is_vector: bool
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
