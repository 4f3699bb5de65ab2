"""Reaching a cluster, and handing it slabs."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import distributed

from hoplens.data.matrix import Matrix
from hoplens.engine.rounds import Progress
from hoplens.errors import InputError, shown
from hoplens.runtime.resources import Budget, Size, parse_size, threads_within
from hoplens.runtime.threads import thread_count
from hoplens.slabs.cluster.task import pack, run_task
from hoplens.slabs.run import Workers
from hoplens.slabs.slab import Job
from hoplens.slabs.workspace import Slab

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 120
_LOOK_SECONDS = 0.5  # between two looks for new workers
_LOCAL_WORKERS = 2
_WORKER_SHARE = 0.7  # of a worker's memory limit; Dask pauses it at 0.8
_WORKER_TAKEN = 400_000_000  # what a worker holds before its first slab


def _local(stack: ExitStack) -> Any:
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
    client: Any, cap: int, job: Job, slabs: Sequence[Slab], progress: Progress | None
) -> Iterator[tuple[Slab, Matrix]]:
    """Each idle worker gets one slab. Left to Dask, a worker of many threads would claim them all."""
    parcel, waiting = pack(job), deque(slabs)
    running: dict[Any, tuple[str | None, Slab]] = {}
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
def on_cluster(scheduler: Any, memory: Size | None) -> Iterator[Workers]:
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
