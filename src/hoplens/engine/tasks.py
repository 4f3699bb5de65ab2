"""Cutting a round into tasks. How it is cut changes no bit of its result."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.runtime.buffers import CACHE_LINE

_ROW_COST = 6  # a row costs as much as this many entries
# Work is counted in entries times cache lines, of 1 to 5 ns each.
_LEAST_WORK = 25_000  # of a task: enough to be worth sharing
_MOST_WORK = 10_000_000  # between two looks for Ctrl-C


class Tasks(NamedTuple):
    table: NDArray[np.int64]  # queues x tasks x (first row, stop, the columns where its first and last tile start)
    quota: int
    threads: int  # how many they can keep busy


def _work(offsets: NDArray[np.int64], row_bytes: int) -> int:
    return (int(offsets[-1] - offsets[0]) + _ROW_COST * (len(offsets) - 1)) * max(row_bytes // CACHE_LINE, 1)


def row_ranges(offsets: NDArray[np.int64], row_bytes: int, least_work: int = 5 * _LEAST_WORK) -> list[tuple[int, int]]:
    """Ranges of rows of about equal work. They do not depend on the number of threads."""
    count, work = len(offsets) - 1, _work(offsets, row_bytes)
    parts = max(2 * int((work / least_work / 2) ** 0.75), work // _MOST_WORK)
    if parts <= 1:
        return [(0, count)]
    marks = np.append(np.arange(0, count, max(count // (64 * parts), 1)), count)
    cost = offsets[marks] - offsets[0] + _ROW_COST * marks
    cuts = marks[cost.searchsorted(cost[-1] * np.arange(parts + 1) // parts)]
    return list(pairwise(np.unique(cuts).tolist()))


def one_task(first: int, stop: int, last_column: int) -> Tasks:
    return Tasks(np.array([[(first, stop, 0, last_column)]], np.int64), 1, 1)


def _quota(work: int, tasks: int) -> int:
    return _MOST_WORK * tasks // max(work, 1) + 1


def direct_tasks(offsets: NDArray[np.int64], row_bytes: int, last_column: int, threads: int) -> Tasks:
    """Each task does some rows in full, and each thread has a queue."""
    work = _work(offsets, row_bytes)
    if work < (2 * _LEAST_WORK if threads > 1 else _MOST_WORK):
        return one_task(0, len(offsets) - 1, last_column)
    ranges = row_ranges(offsets, row_bytes, _LEAST_WORK if threads > 1 else _MOST_WORK)
    queues = min(threads, len(ranges))
    ranges += [(0, 0)] * (-len(ranges) % queues)
    table = np.array([(*rows, 0, last_column) for rows in ranges], np.int64).reshape(queues, -1, 4)
    return Tasks(table, _quota(work, len(ranges)), queues)


def staged_tasks(offsets: NDArray[np.int64], tile_bytes: int, columns: list[int], threads: int) -> Tasks:
    """Each tile has a queue. Neighbouring tiles take the rows in opposite orders, as they may share cache lines."""
    ranges = row_ranges(offsets, tile_bytes, _LEAST_WORK)
    queues = [[(*rows, column, column) for rows in ranges[:: (-1) ** i]] for i, column in enumerate(columns)]
    quota = _quota(_work(offsets, tile_bytes), len(ranges))
    return Tasks(np.array(queues, np.int64), quota, min(threads, len(ranges) * len(columns)))
