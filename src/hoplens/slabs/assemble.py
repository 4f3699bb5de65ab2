"""From the slabs' files to the results, in one pass over their rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from hoplens.data.matrix import Matrix, working_type
from hoplens.io.write import write_table
from hoplens.runtime.resources import release
from hoplens.runtime.threads import spans, stream_map
from hoplens.slabs.slab import BLOCK_BYTES, Job
from hoplens.slabs.workspace import Slab


def result_rows(job: Job) -> int:
    return job.graph.num_nodes if job.rows is None else len(job.rows)


def _blocks(job: Job, folder: Path, slabs: Sequence[Slab], k: int, size: int) -> Iterator[tuple[slice, Matrix]]:
    dtype, width = working_type(job.x.dtype), job.x.shape[1]

    def read(part: slice) -> tuple[slice, Matrix]:
        block = np.empty((part.stop - part.start, width), dtype)
        for slab in slabs:
            columns = slab.stop - slab.first
            values = np.fromfile(
                slab.part(folder, k), dtype, len(block) * columns, offset=part.start * columns * dtype.itemsize
            )
            block[:, slab.first : slab.stop] = values.reshape(-1, columns)
        return part, block

    return stream_map(read, spans(result_rows(job), size // (width * dtype.itemsize + 64)) or [slice(0, 0)])


def assemble(
    file: IO[bytes], suffix: str, job: Job, folder: Path, slabs: Sequence[Slab], k: int, is_vector: bool
) -> None:
    """Write round k in the format of `suffix`."""
    if suffix.lower() == ".npy":
        shape = (result_rows(job),) if is_vector else (result_rows(job), job.x.shape[1])
        np.lib.format.write_array_header_1_0(
            file, {"descr": working_type(job.x.dtype).str, "fortran_order": False, "shape": shape}
        )
        for _, block in _blocks(job, folder, slabs, k, BLOCK_BYTES):
            file.write(block.data)
        return

    def columns() -> Iterator[list[Matrix]]:
        for part, block in _blocks(job, folder, slabs, k, BLOCK_BYTES // 2):
            yield [job.graph.ids_at(np.arange(part.start, part.stop) if job.rows is None else job.rows[part]), *block.T]
            release(job.graph.csr.senders)

    write_table(file, suffix, ["id", *job.names], columns())
