"""Node ids: holding them exactly, numbering them, and finding them again.

Ids are an int64 array where all are integers, and otherwise an array of Python objects.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.errors import InputError, examples, shown
from hoplens.runtime.jit import In, Kernel, Out
from hoplens.runtime.resources import require_memory
from hoplens.runtime.threads import parallel_map, spans

Ids = NDArray[Any]
_STEP = 1 << 20
_BYTES_PER_KEY = 128  # of a dict, while it grows


def as_ids(values: Any, what: str = "ids") -> Ids:
    """A one-dimensional array of exact ids."""
    if hasattr(values, "__array__"):
        array = np.asarray(values)
    elif isinstance(values, Iterable) and not isinstance(values, str | bytes):
        array = np.fromiter(values, object)
    else:
        raise InputError(f"{what} must be a sequence of ids; received {shown(values)}")
    if array.ndim != 1:
        raise InputError(f"{what} must be one-dimensional; received shape {array.shape}")
    if array.dtype.kind == "i" or (array.dtype.kind == "u" and int(array.max(initial=0)) < 2**63):
        return array.astype(np.int64, copy=False)
    if array.dtype.kind == "f":  # as from np.loadtxt: safe only while no digit can have been lost
        exact = (array == np.floor(array)) & (np.abs(array) < 2.0 ** (np.finfo(array.dtype).nmant + 1))
        if not exact.all():
            raise InputError(f"{what} must be integers or text, not floats; received {examples(array[~exact])}")
        return array.astype(np.int64)
    array = array.astype(object, copy=False)
    kinds = set(map(type, array))
    if all(issubclass(kind, int | np.integer) and kind is not bool for kind in kinds):
        try:
            return array.astype(np.int64)
        except OverflowError:
            return array
    if kinds != {str}:
        for value in array:
            if value is None or type(value).__hash__ is None or (value == value) is False:
                raise InputError(f"{what} must be hashable and not missing; received {shown(value)}")
    return array


def _is_compact(low: int, high: int, count: int) -> bool:
    """Whether a table over low..high is small enough to beat a search."""
    return high - low < 4 * count + 1024


@Kernel
def _mark(values: In, low: int, seen: Out) -> None:
    for i in range(len(values)):
        if not seen[np.uint64(values[i] - low)]:  # writing only once spares the other threads' caches
            seen[np.uint64(values[i] - low)] = True


def distinct(*columns: Ids) -> Ids:
    """The distinct ids of the columns, ascending; ids that cannot be compared, in order of first use."""
    columns = tuple(column for column in columns if len(column))
    if not columns:
        return np.empty(0, np.int64)
    if any(column.dtype == object for column in columns):
        found = list(dict.fromkeys(value for column in columns for value in column.tolist()))
        try:
            return np.fromiter(sorted(found), object)
        except TypeError:
            return np.fromiter(found, object)
    if sum(map(len, columns)) <= _STEP // 16:
        return _sorted_unique(np.concatenate(columns, dtype=np.int64))
    chunks = [column[part] for column in columns for part in spans(len(column), _STEP)]
    lows, highs = zip(*parallel_map(lambda chunk: (int(chunk.min()), int(chunk.max())), chunks), strict=True)
    low, high = min(lows), max(highs)
    if _is_compact(low, high, sum(map(len, columns))):
        seen = np.zeros(high - low + 1, bool)
        parallel_map(lambda chunk: _mark(np.ascontiguousarray(chunk), low, seen), chunks)
        return np.flatnonzero(seen) + low
    return _sorted_unique(np.concatenate(parallel_map(_sorted_unique, chunks), dtype=np.int64))


def _sorted_unique(values: Ids) -> Ids:
    values = np.sort(values)
    return values[np.append(True, values[1:] != values[:-1])]


def is_range(ids: Ids) -> bool:
    """Whether the ids are exactly 0, 1, 2, ..."""
    return ids.dtype != object and (
        not len(ids) or (ids[-1] == len(ids) - 1 and np.array_equal(ids, np.arange(len(ids))))
    )


class Finder:
    """Finds the positions of ids among distinct `ids`."""

    def __init__(self, ids: Ids) -> None:
        self._ids = ids
        self._by_value: dict[Any, int] | None = None
        self._table: NDArray[np.int32] | None = None
        self._order: NDArray[np.intp] | None = None
        if ids.dtype != object and len(ids):
            require_memory(28 * len(ids), f"looking up {len(ids):,} ids")
            self._low, self._high = int(ids.min()), int(ids.max())
            if _is_compact(self._low, self._high, len(ids)):
                self._table = np.full(self._high - self._low + 1, -1, np.int32)
                self._table[ids - self._low] = np.arange(len(ids), dtype=np.int32)
            else:
                self._order = ids.argsort()
                self._ascending = ids[self._order]

    def __call__(self, wanted: Ids) -> NDArray[np.int32]:
        """The position of each wanted id, or -1."""
        if wanted.dtype == object or (self._table is None and self._order is None):
            if self._by_value is None:
                require_memory(_BYTES_PER_KEY * len(self._ids), f"looking up {len(self._ids):,} ids")
                self._by_value = dict(zip(self._ids.tolist(), range(len(self._ids)), strict=True))
            find = self._by_value.get
            return np.array([find(value, -1) for value in wanted.tolist()], np.int32)
        found = np.empty(len(wanted), np.int32)
        parallel_map(lambda part: self._find_integers(wanted[part], found[part]), spans(len(wanted), _STEP))
        return found

    def _find_integers(self, wanted: Ids, found: NDArray[np.int32]) -> None:
        within = wanted.astype(np.int64, copy=False).clip(self._low, self._high)
        if self._table is not None:
            found[:] = self._table.take(within - self._low)
            found[within != wanted] = -1
        elif self._order is not None:
            order = within.argsort()  # a search for ascending values stays in cache
            place = self._ascending.searchsorted(within[order])
            found[order] = np.where(self._ascending[place] == wanted[order], self._order[place], -1)


def first_repeat(ids: Ids) -> tuple[int, int] | None:
    """The two places of the first id that occurs twice."""
    if (len(set(ids.tolist())) if ids.dtype == object else len(distinct(ids))) == len(ids):
        return None
    seen: dict[Any, int] = {}
    return next((seen[node], i) for i, node in enumerate(ids.tolist()) if seen.setdefault(node, i) != i)


def require_distinct(ids: Ids, where: str) -> None:
    if repeat := first_repeat(ids):
        raise InputError(f"{where} holds an id more than once: {shown(ids[repeat[0]])}")


def _whole_number(node: object) -> int | None:
    """The integer that an id is, or is spelled as: one file's 7 is another's "7"."""
    text = str(node)
    return int(text) if len(text) < 19 and text.removeprefix("-").isdecimal() and text == str(int(text)) else None


def ascending_order(ids: Ids) -> NDArray[np.intp]:
    """An order that depends on the ids alone: the integers, then the others as text."""
    if ids.dtype != object:
        return ids.argsort()
    keys = [(1, 0, str(node)) if (n := _whole_number(node)) is None else (0, n, "") for node in ids.tolist()]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), np.intp)


def hashed(ids: Ids, seed: int) -> NDArray[np.uint64]:
    """A random number for each node that depends on its id alone, and not on which other nodes there are."""
    if ids.dtype == object:
        found = (zlib.crc32(ascii(str(node)).encode()) if (n := _whole_number(node)) is None else n for node in ids)
        ids = np.fromiter(found, np.int64, len(ids))
    bits = ids.astype(np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)  # SplitMix64
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def joined(first: Ids, second: Ids) -> Ids:
    """The ids of `first`, then those of `second`."""
    return np.concatenate([first, second]) if len(second) else first
