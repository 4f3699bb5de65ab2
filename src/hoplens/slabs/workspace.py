"""The folder beside an output where finished slabs wait, so that a killed run can go on from them.

Each slab has a file of its own for each round that is kept, so no two workers write to one file. Its
record, written last, says that it is finished.
"""

from __future__ import annotations

import hashlib
import json
import shutil
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.data.matrix import Matrix
from hoplens.errors import InputError
from hoplens.io.array_file import ArrayFile
from hoplens.io.output import replacing, writing
from hoplens.io.scratch import try_lock
from hoplens.io.stamp import Stamp
from hoplens.runtime.resources import mapping_of, release
from hoplens.runtime.threads import spans

_MARK = "hoplens-job"
_BLOCK = 1 << 22


class Slab(NamedTuple):
    first: int
    stop: int

    def record(self, folder: Path) -> Path:
        return folder / f"slab-{self.first}-{self.stop}.json"

    def part(self, folder: Path, k: int) -> Path:
        return folder / f"slab-{self.first}-{self.stop}-round{k}.raw"


def save_part(folder: Path, slab: Slab, k: int, values: Matrix, rows: NDArray[Any] | None) -> int:
    """Write a slab's values at round k, and return their checksum. That, not a flush, guards against a crash."""
    check = 0
    with replacing(slab.part(folder, k), flush=False) as partial, partial.open("wb") as file:
        for part in spans(len(values if rows is None else rows), _BLOCK // values.strides[0]):
            block = values[part] if rows is None else values[rows[part]]
            check = zlib.crc32(block.data, check)
            file.write(block.data)
    return check


def save_slab(folder: Path, slab: Slab, variances: Matrix, checks: list[int]) -> None:
    with replacing(slab.record(folder), flush=False) as partial:
        partial.write_text(json.dumps({"slab": slab, "variances": variances.tolist(), "checks": checks}))


def _checksum(path: Path) -> int:
    check = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            check = zlib.crc32(block, check)
    return check


def stamp_of(array: object) -> Stamp | None:
    """Of the file that holds an array, if one does."""
    if isinstance(array, ArrayFile):
        return array.stamp
    mapped = mapping_of(array)
    return Stamp.of(mapped.filename) if mapped is not None and mapped.filename else None


def fingerprint(settings: object, arrays: Iterable[Any]) -> str:
    """Changes whenever a job's result could: an array in a file stands for the file's size and times."""
    digest = hashlib.sha256(repr(settings).encode())
    for array in (array for array in arrays if array is not None):
        digest.update(repr((array.shape, array.dtype)).encode())
        if isinstance(array, ArrayFile):
            digest.update(repr(array.stamp.marks).encode())
        elif (mapped := mapping_of(array)) is not None and mapped.mode == "r" and mapped.filename:
            place = mapped.offset + array.ctypes.data - mapped.ctypes.data
            digest.update(repr((Stamp.of(mapped.filename).marks, place, array.strides)).encode())
        else:
            for part in spans(len(array), _BLOCK // max(array[:1].nbytes, 1)):
                digest.update(np.ascontiguousarray(array[part]).data)
                release(array)
    return digest.hexdigest()


def job_folder(folder: Path, job: str) -> Path:
    """A folder for this job's slabs alone, since a task of an abandoned job may still be writing its own."""
    own = folder / f"job-{job[:32]}"
    for other in set(folder.glob("job-*")) - {own}:
        shutil.rmtree(other, ignore_errors=True)
    own.mkdir(exist_ok=True)
    return own


def finished_slabs(folder: Path, kept: Sequence[int]) -> dict[Slab, Matrix]:
    """The variances of each slab that an earlier run finished. All else in the job's folder is removed."""
    done: dict[Slab, Matrix] = {}
    for path in sorted(folder.glob("slab-*.json")):
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads(path.read_text())
            slab = Slab(*record["slab"])
            apart = all(slab.stop <= other.first or other.stop <= slab.first for other in done)
            if apart and record["checks"] == [_checksum(slab.part(folder, k)) for k in kept]:
                done[slab] = np.array(record["variances"])
    whole = {path for slab in done for path in (slab.record(folder), *(slab.part(folder, k) for k in kept))}
    for path in set(folder.iterdir()) - whole:
        path.unlink(missing_ok=True)
    return done


def has_slabs(folder: Path) -> bool:
    return any(folder.glob("job-*/slab-*.json"))


@contextmanager
def workspace(output: Path) -> Iterator[Path]:
    """The output's folder, held against other runs. It goes at the end, unless a failure leaves finished slabs."""
    folder = output.resolve().with_name(output.name + ".partial")
    if folder.exists() and not (folder / _MARK).exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is in the way: this run keeps its slabs under that name")
    with writing(output):
        is_private = output.exists() and not output.stat().st_mode & 0o077
        folder.mkdir(0o700 if is_private else 0o777, exist_ok=True)
        mark = (folder / _MARK).open("a")
    with mark:
        if try_lock(mark) is False:
            raise InputError(f"another run is writing {output}")
        try:
            with writing(output):
                yield folder
        except BaseException:
            if not has_slabs(folder):
                shutil.rmtree(folder, ignore_errors=True)
            raise
    shutil.rmtree(folder, ignore_errors=True)
