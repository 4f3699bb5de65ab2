"""Long work, done beside the page's questions. The page asks how far it is, and may cancel it."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from typing import Any

from hoplens.errors import InputError
from hoplens.explorer.packing import Json

_KEPT = 12


class Cancelled(Exception):
    """Raised in a job's thread, at its next report."""


class Job:
    def __init__(self, work: Callable[[Job], Json]) -> None:
        self.is_cancelled = False
        self.product: Any = None  # what the page may download, or ask about
        self._share, self._so_far = 0.0, Json()
        self._outcome: Json | None = None
        self._finished = threading.Event()
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def _run(self, work: Callable[[Job], Json]) -> None:
        try:
            self._outcome = {"result": work(self)}
        except Cancelled:
            pass
        except (InputError, MemoryError) as error:
            self._outcome = {"error": str(error) or "there is not enough memory"}
        except Exception as error:
            logging.getLogger("hoplens").exception("a job of the explorer failed")
            self._outcome = {"error": f"hoplens failed: {error!r}"}
        self._finished.set()

    @property
    def is_running(self) -> bool:
        return not self._finished.is_set()

    def advance(self, share: float, so_far: Json | None = None) -> None:
        if self.is_cancelled:
            raise Cancelled
        self._share, self._so_far = self._share + share, so_far or self._so_far

    def status(self, patience: float) -> Json:
        """The result if it comes within `patience` seconds, and else the progress."""
        self._finished.wait(patience)
        if self._outcome and "error" in self._outcome:
            raise InputError(self._outcome["error"])
        return self._outcome or {"share": min(self._share, 1), "so_far": self._so_far}


class Jobs:
    """The same request finds its job again, so a reload does not start over."""

    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._lock = threading.Lock()

    def find(self, key: str, work: Callable[[Job], Json]) -> Job:
        with self._lock:
            job = self._jobs.pop(key, None) or Job(work)
            self._jobs[key] = job
        for old in list(self._jobs)[:-_KEPT]:
            self.cancel(old)
        return job

    def product(self, key: str) -> Any:
        if key not in self._jobs or self._jobs[key].product is None:
            raise InputError("the explorer no longer has that result; train again")
        return self._jobs[key].product

    def cancel(self, key: str, only_running: bool = False) -> None:
        with self._lock:
            if key in self._jobs and (self._jobs[key].is_running or not only_running):
                self._jobs.pop(key).is_cancelled = True
