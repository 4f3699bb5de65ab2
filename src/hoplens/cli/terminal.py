"""Printing: results to standard output, notes and progress to standard error. Users' text stays text."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

from hoplens.errors import as_flags
from hoplens.text import safe, table, to_json

SHOWN_NODES, _SHOWN_COLUMNS = 10, 6
_QUIET_SECONDS = 0.5  # shorter work shows no progress bar


def note(message: str) -> None:
    print(safe(as_flags(message)), file=sys.stderr)


def say(message: str = "") -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(safe(message).encode(encoding, "backslashreplace").decode(encoding))


def print_table(header: Sequence[Any], rows: Sequence[Sequence[Any]]) -> None:
    for line in table(header, rows):
        say(line)


def preview(ids: Any, values: Any, names: Sequence[str]) -> None:
    """Print the first rows and columns of a result."""
    corner = values[:SHOWN_NODES, :_SHOWN_COLUMNS]
    say()
    print_table(
        ["id", *names[:_SHOWN_COLUMNS]], [[node, *row] for node, row in zip(ids, corner.tolist(), strict=False)]
    )
    if corner.shape != values.shape:
        note("this is the start of the result; -o FILE writes all of it")


def save_plot(figure: Any, path: Path) -> None:
    from hoplens.io.output import replacing

    with replacing(path) as partial:
        figure.savefig(partial, format=path.suffix[1:].lower())
    note(f"wrote {path}")


def print_json(result: dict[str, Any]) -> None:
    print(to_json(result))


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
