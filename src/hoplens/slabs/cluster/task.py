"""What travels to a worker, and what it does there. Only paths travel: scattered data would die with its worker."""

from __future__ import annotations

import tempfile
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from hoplens import __version__
from hoplens.data.matrix import Matrix, is_sparse
from hoplens.errors import InputError
from hoplens.io.array_file import ArrayFile
from hoplens.io.feature_file import read_features
from hoplens.io.output import replacing
from hoplens.io.source import Source
from hoplens.io.store.file import StoredGraph, reopened, write_graph
from hoplens.slabs.slab import Job, run_slab
from hoplens.slabs.workspace import Slab

_one_at_a_time = Lock()  # a slab is sized for the whole of a worker's memory, whatever its number of threads


class Parcel(NamedTuple):
    job: Job  # without its graph, features and rows
    graph: Path
    fingerprint: bytes
    x: Path
    rows: Path | None
    version: str = __version__


def _shared_array(array: Any, path: Path) -> Path:
    """The array's own .npy file, if it has one; else a copy at `path`."""
    if isinstance(array, ArrayFile):
        return array.stamp.path
    with replacing(path) as partial, partial.open("wb") as file:
        if is_sparse(array):
            from scipy import sparse

            sparse.save_npz(file, array, compressed=False)
        else:
            np.save(file, array)
    return path


def pack(job: Job) -> Parcel:
    """Put on shared storage whatever is only in memory."""
    folder, graph = job.folder, job.graph
    assert folder is not None
    if not isinstance(graph, StoredGraph):
        with replacing(folder / "shared.hop") as partial, partial.open("wb") as file:
            write_graph(file, graph, with_ids=graph.ids.dtype != object or all(isinstance(i, str) for i in graph.ids))
        graph = StoredGraph(folder / "shared.hop", folder)
    x = _shared_array(job.x, folder / ("features.npz" if is_sparse(job.x) else "features.npy"))
    rows = None if job.rows is None else _shared_array(job.rows, folder / "rows.npy")
    return Parcel(job._replace(graph=None, x=None, rows=None), graph.path, graph.fingerprint, x, rows)


@lru_cache(1)
def _opened(path: Path, fingerprint: bytes) -> StoredGraph:
    return reopened(path, fingerprint, Path(tempfile.gettempdir()))


def run_task(parcel: Parcel, slab: Slab) -> Matrix:
    if parcel.version != __version__:
        raise InputError(f"a worker has hoplens {__version__}, and this machine {parcel.version}")
    for path in parcel.graph, parcel.x, parcel.job.folder:
        if path is not None and not path.exists():
            raise InputError(f"a worker cannot see {path}; the inputs and the output must be on shared storage")
    with _one_at_a_time:
        x = read_features(Source(parcel.x))[0]
        job = parcel.job._replace(
            graph=_opened(parcel.graph, parcel.fingerprint),
            x=x.reshape(len(x), 1) if x.ndim == 1 else x,
            rows=None if parcel.rows is None else np.load(parcel.rows),
        )
        return run_slab(job, slab)
