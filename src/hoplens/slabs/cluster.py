"""Slabs on a Dask cluster, from shared storage. This module needs the `cluster` extra.

Only paths travel to a worker: scattered data would die with it.
"""

from __future__ import annotations

import logging
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from hoplens import __version__
from hoplens.data.matrix import Matrix, is_sparse
from hoplens.engine.rounds import Progress
from hoplens.errors import InputError, shown
from hoplens.io.array_file import ArrayFile
from hoplens.io.feature_file import read_features
from hoplens.io.output import replacing
from hoplens.io.source import Source
from hoplens.io.store.file import StoredGraph, reopened, write_graph
from hoplens.runtime.resources import Budget, Size, parse_size, threads_within
from hoplens.runtime.threads import thread_count
from hoplens.slabs.run import Workers
from hoplens.slabs.slab import SlabJob, run_slab
from hoplens.slabs.workspace import Slab

try:
    import distributed
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'this needs Dask: in a clone of hoplens, run pip install ".[cluster]"', name="distributed"
    ) from error

_one_at_a_time = Lock()  # a slab is sized for the whole of a worker's memory, whatever its number of threads
_CONNECT_SECONDS, _WORKER_SECONDS = 10, 120
_LOOK_SECONDS = 0.5  # between two looks for new workers
_LOCAL_WORKERS = 2
_WORKER_SHARE = 0.7  # of a worker's memory limit; Dask pauses it at 0.8
_WORKER_TAKEN = 400_000_000  # what a worker holds before its first slab


class Parcel(NamedTuple):
    job: SlabJob  # without its graph, features and rows
    graph: Path
    fingerprint: bytes
    x: Path
    rows: Path | None
    version: str = __version__


def _shared_array(array: Any, path: Path) -> Path:
    """The array's own .npy file, if it has one; else a copy at `path`."""
    if isinstance(array, ArrayFile):
        return array.stamp.path
    with replacing(path) as unfinished, unfinished.open("wb") as file:
        if is_sparse(array):
            from scipy import sparse

            sparse.save_npz(file, array, compressed=False)
        else:
            np.save(file, array)
    return path


def pack(job: SlabJob) -> Parcel:
    """Put on shared storage whatever is only in memory."""
    folder, graph = job.folder, job.graph
    assert folder is not None
    if not isinstance(graph, StoredGraph):
        with replacing(folder / "shared.hop") as unfinished, unfinished.open("wb") as file:
            write_graph(file, graph, with_ids=graph.ids.dtype != object or all(isinstance(i, str) for i in graph.ids))
        graph = StoredGraph(folder / "shared.hop", folder)
    x = _shared_array(job.x, folder / ("features.npz" if is_sparse(job.x) else "features.npy"))
    rows = None if job.rows is None else _shared_array(job.rows, folder / "rows.npy")
    bare = job._replace(graph=None, x=None, rows=None)  # type: ignore[arg-type]
    return Parcel(bare, graph.path, graph.fingerprint, x, rows)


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


def _local(stack: ExitStack) -> distributed.LocalCluster:
    loopback = "127.0.0.1:0"  # Dask's own default for its web pages is every interface
    return stack.enter_context(
        distributed.LocalCluster(
            n_workers=_LOCAL_WORKERS,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=loopback,
            worker_dashboard_address=loopback,
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,
            silence_logs=logging.ERROR,
        )
    )


def _memory_of(worker: dict[str, Any]) -> int | None:
    return int(_WORKER_SHARE * worker["memory_limit"]) if worker["memory_limit"] else None


def _run(
    client: distributed.Client, cap: int, job: SlabJob, slabs: Sequence[Slab], progress: Progress | None
) -> Iterator[tuple[Slab, Matrix]]:
    """Each idle worker gets one slab. Left to Dask, a worker of many threads would claim them all."""
    parcel, waiting = pack(job), deque(slabs)
    running: dict[distributed.Future[Matrix], tuple[str | None, Slab]] = {}
    try:
        while waiting or running:
            busy = {address for address, _ in running.values()}
            workers = client.scheduler_info(n_workers=-1)["workers"]
            large = [address for address, worker in workers.items() if (_memory_of(worker) or cap) >= cap]
            idle = [address for address in large if address not in busy]
            for address in (idle if idle or running else [None])[: len(waiting)]:  # None: whoever joins next
                slab = waiting.popleft()
                future = client.submit(
                    run_task, parcel, slab, pure=False, workers=address, allow_other_workers=bool(address)
                )
                running[future] = address, slab
            with suppress(TimeoutError), client.as_current():
                distributed.wait(list(running), timeout=_LOOK_SECONDS, return_when="FIRST_COMPLETED")
            for future in [future for future in running if future.done()]:
                slab = running[future][1]
                yield slab, future.result()
                del running[future]  # or Dask would compute it again, should its worker die
                if progress:
                    progress(job.rounds * (slab.stop - slab.first) / job.x.shape[1])
    except (distributed.KilledWorker, distributed.CancelledError, OSError) as error:
        raise InputError(f"the cluster failed: {error}. The same command goes on from the finished slabs") from None
    finally:
        for future in running:
            future.release()


@contextmanager
def on_cluster(scheduler: object, memory: Size | None) -> Iterator[Workers]:
    """The workers of a Client, of the scheduler at an address, or of a new cluster for "local"."""
    if not isinstance(scheduler, str | distributed.Client):
        raise InputError(f"scheduler must be a Dask Client, an address or 'local'; received {shown(scheduler)}")
    with ExitStack() as stack:
        client: Any = scheduler
        try:
            if isinstance(scheduler, str):
                address = _local(stack) if scheduler == "local" else scheduler
                client = stack.enter_context(
                    distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
                )
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask cluster with a worker answers at {shown(scheduler)}: {error}") from None
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        limits = [limit for limit in map(_memory_of, workers) if limit]
        if memory is not None:
            limits.append(parse_size(memory))
        elif scheduler == "local":
            limits.append(Budget.now().room // _LOCAL_WORKERS)
        elif not limits:
            raise InputError("the workers have no memory limit, so give one for each with `memory=`")
        threads = (
            max(thread_count() // _LOCAL_WORKERS, 1) if scheduler == "local" else min(w["nthreads"] for w in workers)
        )
        budget = Budget(min(limits), _WORKER_TAKEN, True)
        threads = min(threads, threads_within(budget))
        yield Workers(len(workers), budget, threads, partial(_run, client, budget.cap))
