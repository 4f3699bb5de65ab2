"""Helper threads for kernels that share out their own tasks (board.py).

Waking a thread takes as long as a short round. So after a launch the helpers watch for the next one, without the GIL,
for a fraction of a millisecond. Then they sleep.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.runtime.board import DONE, FLAWED, LINGERS, SPINS, TAKEN, call_off, wait_for
from hoplens.runtime.jit import Kernel, Out

SPIN_SECONDS = 3e-4
_NAP_SECONDS = 5e-5


class Launch(NamedTuple):
    """A kernel at work on some tasks.

    It is called with the board, the signal, the turn, a quota of tasks, the queue to start on, the thread's own
    scratch, the queue that the scratch is ready for (or -1), the tasks, and `args`. It returns the queue that the
    scratch is then ready for.
    """

    kernel: Callable[..., int]
    tasks: NDArray[np.int64]  # queues x tasks x whatever describes one
    quota: int  # the tasks after which the caller looks up, so that it sees Ctrl-C
    scratch: Callable[[], NDArray[Any]]
    args: tuple[object, ...]


@Kernel
def _wait_and_call_off(board: Out, spins: int, length: int) -> int:
    """One kernel for two needs, so that it is compiled before Ctrl-C has to use it."""
    wait_for(board, DONE, 1, spins)
    return call_off(board, length)


@cache
def _spins() -> int:
    """How many looks take SPIN_SECONDS on this processor."""
    seconds = []
    for _ in range(4):
        began = time.perf_counter()
        _wait_and_call_off(np.zeros(TAKEN, np.int64), 2000, 0)
        seconds.append(time.perf_counter() - began)
    return max(int(2000 * SPIN_SECONDS / min(seconds)), 1)


class _Team:
    def __init__(self) -> None:
        self.lock = threading.Lock()  # of several callers, one has the helpers, and the others work alone
        self.signal, self.turn = np.zeros(1, np.int64), 0
        self.job: tuple[Launch, NDArray[np.int64], int, int] | None = None
        self._bells: list[SimpleQueue[None]] = []
        self._asleep: list[bool] = []

    def start(self, launch: Launch, board: NDArray[np.int64], helpers: int) -> None:
        self.turn += 1
        self.job = launch, board, self.turn, helpers
        with suppress(RuntimeError):  # no thread can start, as when Python is exiting
            while len(self._bells) < helpers:
                self._asleep.append(False)
                self._bells.append(SimpleQueue())
                threading.Thread(target=self._serve, args=(len(self._bells) - 1,), name="hoplens", daemon=True).start()
        for place, is_asleep in enumerate(self._asleep[:helpers]):
            if is_asleep:
                self._asleep[place] = False
                self._bells[place].put(None)

    def _help(self, place: int, last_turn: int) -> int:
        """Work on the latest launch, if it is new and wants this helper. Returns the last turn that it has served."""
        if (job := self.job) is None or job[2] == last_turn or place >= job[3]:
            return last_turn
        (kernel, tasks, _, scratch, args), board, turn, helpers = job
        with suppress(MemoryError):  # the others do its share
            kernel(board, self.signal, turn, -1, (place + 1) * len(tasks) // (helpers + 1), scratch(), -1, tasks, *args)
        return turn

    def _serve(self, place: int) -> None:
        turn = 0
        while True:
            if turn == (turn := self._help(place, turn)):
                self._asleep[place] = True
                self._bells[place].get()


def _renew_team() -> None:
    global _team
    _team = _Team()


_team: _Team
_renew_team()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_team)
_NO_SIGNAL = np.zeros(1, np.int64)


def run_launch(
    launch: Launch, helpers: int, lingers: bool = True, progress: Callable[[float], None] | None = None
) -> bool:
    """Run all the tasks, and say whether all were clean. The caller works too, and never waits for a helper to wake.

    Without `lingers` the helpers sleep at once, for a caller whose own threads are about to need the cores.
    """
    team, (kernel, tasks, quota, scratch, args) = _team, launch
    has_team = helpers > 0 and team.lock.acquire(blocking=False)
    try:
        board, signal, turn = np.zeros(TAKEN + len(tasks), np.int64), _NO_SIGNAL, 0
        if has_team:
            board[SPINS] = _spins()
            board[LINGERS] = _spins() if lingers else 0
            team.start(launch, board, helpers)
            signal, turn = team.signal, team.turn
        try:
            own, held, done, total = scratch(), -1, 0, tasks.shape[0] * tasks.shape[1]
            while done < total:
                held = kernel(board, signal, turn, quota, max(held, 0), own, held, tasks, *args)
                done, before = board.item(DONE), done
                if done == before:
                    time.sleep(_NAP_SECONDS)
                elif progress:
                    progress((done - before) / total)
        except BaseException:
            started = _wait_and_call_off(board, 0, tasks.shape[1]) if has_team else 0
            while board[DONE] < started:  # no helper may still be writing when the caller sees the error
                time.sleep(_NAP_SECONDS)
            raise
        return not board.item(FLAWED)
    finally:
        if has_team:
            team.job = None
            team.lock.release()
