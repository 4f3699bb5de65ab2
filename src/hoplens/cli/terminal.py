"""Printing: results to standard output, notes and progress to standard error. Users' text stays text."""

from __future__ import annotations

import json
import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Lock
from typing import Any

_QUIET_SECONDS = 0.5  # shorter work shows no progress bar


def safe(text: Any) -> str:
    """The text with control codes spelled out, so that a terminal does not obey them."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))


def note(message: str) -> None:
    print(safe(message), file=sys.stderr)


def say(message: str = "") -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(safe(message).encode(encoding, "backslashreplace").decode(encoding))


def number(value: float) -> str:
    """Three decimals, or three digits where that would show nothing or too much."""
    if math.isnan(value):
        return "-"
    return f"{value:.3f}" if value == 0 or 0.01 <= abs(value) < 1e9 else f"{value:.2e}"


def print_table(header: Sequence[Any], rows: Sequence[Sequence[Any]]) -> None:
    """Print aligned columns: the first to the left, the others to the right."""
    from rich.cells import cell_len

    cells = [[number(c) if isinstance(c, float) else safe(c) for c in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    for row in cells:
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        say("  ".join([row[0] + pads[0], *(p + c for p, c in zip(pads[1:], row[1:], strict=True))]).rstrip())


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(result: dict[str, Any]) -> None:
    """Print strict JSON: a missing number is null."""
    print(json.dumps(_plain(result)))


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], None] | None]:
    """A call that advances a progress bar, which appears once the work has proved long. None off a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, began, starting = bar.add_task(description, total=total), time.monotonic(), Lock()

    def advance(done: float) -> None:
        bar.advance(task, done)
        if time.monotonic() - began > _QUIET_SECONDS and starting.acquire(blocking=False):
            bar.start()

    try:
        yield advance
    finally:
        if starting.locked():
            bar.stop()
