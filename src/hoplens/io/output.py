"""Output files: checked before the work starts, and written beside their target, then renamed."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hoplens.errors import InputError
from hoplens.io.scratch import scratch_file


def checked_output(path: str | os.PathLike[str], inputs: Iterable[Any] = (), suffixes: Sequence[str] = ()) -> Path:
    """The path, if a result can go there without harming any of `inputs`."""
    target = Path(path)
    if suffixes and target.suffix.lower() not in suffixes:
        raise InputError(f"the output must end in {' or '.join(suffixes)}; received {target}")
    if target.exists() and not target.is_file():
        raise InputError(f"the output {target} is a folder or a device, not a file")
    if not target.resolve().parent.is_dir():
        raise InputError(f"cannot write {target}: the folder {target.parent} does not exist")
    for given in (Path(given) for given in inputs if given is not None):
        if os.path.exists(given) and (
            given.resolve() in target.resolve().parents or (target.exists() and target.samefile(given))
        ):
            raise InputError(f"the output {target} is also an input; choose another name")
    return target


@contextmanager
def writing(target: str | os.PathLike[str]) -> Iterator[None]:
    """Turn a failure to write into an InputError."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise InputError(f"cannot write {target}: {cause}. Any earlier file of that name is unchanged") from None


def publish(finished: Path, target: Path, flush: bool = True) -> None:
    """Give a finished file its final name."""
    if flush:
        with finished.open("rb+") as file:
            os.fsync(file.fileno())
    if target.exists():
        shutil.copymode(target, finished)
    finished.replace(target.resolve())


@contextmanager
def replacing(target: Path, flush: bool = True) -> Iterator[Path]:
    """A path to write to. It becomes `target` only if the block finishes."""
    with writing(target):
        mode = target.stat().st_mode & 0o777 | 0o600 if target.exists() else 0o666
        with scratch_file(target, mode, sweep=flush) as partial:
            yield partial
            publish(partial, target, flush)
