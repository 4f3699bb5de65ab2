"""One shared pool for work that releases the GIL.

Numba's `parallel=True` is not used: under OpenMP it kills forked workers, and under its work queue two
calling threads abort the process.
"""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from hoplens.errors import whole_number
from hoplens.runtime.container import cpu_quota

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_HELPERS = 512  # the pool starts threads only as they are needed
MOST_IN_FLIGHT = 8
most_threads = ContextVar("most_threads", default=_MOST_HELPERS)  # a memory cap lowers it


def _renew_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(_MOST_HELPERS, thread_name_prefix="hoplens")


_pool: ThreadPoolExecutor
_renew_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_pool)


def thread_count(threads: int | None = None) -> int:
    """The threads to use: `threads`, else HOPLENS_THREADS, else the CPUs that this process may keep busy."""
    if threads is not None:
        count = whole_number(threads, "threads", least=1)
    elif setting := os.environ.get("HOPLENS_THREADS"):
        count = whole_number(int(setting) if setting.isdecimal() else setting, "HOPLENS_THREADS", least=1)
    else:
        cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        count = min(cpus, cpu_quota())
    return min(count, most_threads.get())


def parallel_map(work: Callable[[Item], Result], items: Sequence[Item], threads: int | None = None) -> list[Result]:
    """`[work(item) for item in items]`, on several threads.

    The caller works too, so Ctrl-C is seen between two items. After an error no new item starts, and no
    thread is still at work when the error reaches the caller.
    """
    helpers = min(thread_count(threads), len(items)) - 1 if len(items) > 1 else 0
    if not helpers:
        return [work(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting = iter(range(len(items)))
    taking = threading.Lock()
    failed = False

    def drain() -> None:
        nonlocal failed
        try:
            while not failed:
                with taking:
                    index = next(waiting, None)
                if index is None:
                    return
                results[index] = work(items[index])
        except BaseException:
            failed = True
            raise

    futures = []
    try:
        with suppress(RuntimeError):  # no thread can start, as when Python is exiting: work alone
            for _ in range(helpers):
                futures.append(_pool.submit(copy_context().run, drain))
        drain()
    finally:
        errors = [future.exception() for future in futures if not future.cancel()]
    for error in errors:
        if error:
            raise error
    return results


def stream_map(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map(work, items)` on several threads, with only a few items in memory at a time."""
    threads = thread_count()
    if threads == 1:
        yield from map(work, items)
        return
    running: deque[Future[Result]] = deque()
    for item in items:
        running.append(_pool.submit(copy_context().run, work, item))
        if len(running) > min(threads, MOST_IN_FLIGHT):
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def spans(count: int, size: int) -> list[slice]:
    """Cut range(count) into slices of at most `size`."""
    size = max(size, 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
