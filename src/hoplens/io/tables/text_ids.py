"""Numbering text ids as they stream past, in a hash table whose lookups are fetched ahead."""

from __future__ import annotations

import secrets
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hoplens.data.arrow import from_texts, text_buffers, to_numpy
from hoplens.runtime.jit import In, Kernel, Out
from hoplens.runtime.simd import at, following, prefetch_item

_LOW = 0xFFFFFFFF  # a slot holds a hash in its high half, and a number plus 1 in its low half; 0 is free


@Kernel
def _hash(offsets: In, data: In, seed: int, hashes: Out) -> None:
    for i in range(len(hashes)):
        value, place, end = seed, np.int64(at(offsets, i)), at(offsets, i + 1)
        while place < end:
            value, place = (value ^ at(data, place)) * 0x100000001B3, following(place)
        hashes[i] = ((value ^ (value >> 29)) * 0x2545F4914F6CDD1D >> 32) & 0x7FFFFFFF


@Kernel
def _number(offsets: In, data: In, codes: Out, slots: Out, starts: Out, store: Out, count: int) -> int:
    """Replace each text's hash in `codes` by its number, and return how many texts are known now."""
    mask, last = len(slots) - 1, len(codes) - 1
    for i in range(len(codes)):
        prefetch_item(slots, at(codes, min(i + 24, last)) & mask)
        later = at(slots, at(codes, min(i + 16, last)) & mask) & _LOW
        prefetch_item(starts, later)
        prefetch_item(starts, later - 1)
        soon = at(starts, at(slots, at(codes, min(i + 8, last)) & mask) & _LOW)
        prefetch_item(store, soon - 1)
        prefetch_item(store, soon - 16)
        hashed, begin = np.int64(at(codes, i)), np.int64(at(offsets, i))
        size, slot = at(offsets, i + 1) - begin, hashed & mask
        entry = at(slots, slot)
        while entry != 0:
            if entry >> 32 == hashed:
                start = at(starts, (entry & _LOW) - 1)
                if at(starts, entry & _LOW) - start == size:
                    place = differences = 0
                    while place < size:
                        differences |= np.int64(at(store, start + place) ^ at(data, begin + place))  # type: ignore[assignment]
                        place = following(place)
                    if differences == 0:
                        break
            slot = (slot + 1) & mask
            entry = at(slots, slot)
        if entry == 0:
            for place in range(size):
                store[starts[count] + place] = at(data, begin + place)
            count += 1
            starts[count] = starts[count - 1] + size
            entry = slots[slot] = hashed << 32 | count
        codes[i] = (entry & _LOW) - 1
    return count


@Kernel
def _rehash(old: In, slots: Out) -> None:
    for i in range(len(old)):
        if old[i]:
            slot = (old[i] >> 32) & (len(slots) - 1)
            while slots[slot]:
                slot = (slot + 1) & (len(slots) - 1)
            slots[slot] = old[i]


def _with_room(array: NDArray[Any], size: int) -> NDArray[Any]:
    return array if len(array) >= size else np.pad(array, (0, max(size - len(array), len(array) // 2)))


class TextIds:
    """Gives each distinct text a number, in order of first use."""

    def __init__(self) -> None:
        self.count, self._seed = 0, secrets.randbits(62)
        self._slots, self._starts, self._store = np.zeros(16, np.int64), np.zeros(1, np.int64), np.zeros(0, np.uint8)

    @property
    def nbytes(self) -> int:
        return self._slots.nbytes + self._starts.nbytes + self._store.nbytes

    def numbers(self, texts: pa.Array) -> NDArray[np.int32]:
        """The number of each text of an Arrow array."""
        offsets, data = text_buffers(texts)
        most = self.count + len(texts)
        if 3 * most > len(self._slots):
            old, self._slots = self._slots, np.zeros(1 << (3 * most).bit_length(), np.int64)
            _rehash(old, self._slots)
        self._starts = _with_room(self._starts, most + 1)
        self._store = _with_room(self._store, self._starts[self.count] + offsets[-1] - offsets[0])
        codes = np.empty(len(texts), np.int32)
        _hash(offsets, data, self._seed, codes)
        self.count = _number(offsets, data, codes, self._slots, self._starts, self._store, self.count)
        return codes

    def _texts(self) -> pa.Array:
        return pa.LargeStringArray.from_buffers(self.count, pa.py_buffer(self._starts), pa.py_buffer(self._store))

    def has(self, text: str) -> bool:
        return pc.any(pc.is_in(self._texts(), value_set=from_texts([text]))).as_py()

    def ascending(self) -> tuple[pa.Array, NDArray[np.int32]]:
        """The texts in ascending order, and the place there of each number."""
        texts = self._texts()
        order = pc.sort_indices(texts)
        places = np.empty(self.count, np.int32)
        places[to_numpy(order, np.int64)] = np.arange(self.count)
        return texts.take(order), places
