"""The parts of a split, and the words for them."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from hoplens.data.labels import target_of_values
from hoplens.errors import InputError, shown

NO_PART, TRAIN, VALIDATION, TEST = -1, 0, 1, 2
Parts = NDArray[np.int8]  # one of those for each node

_PARTS = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), VALIDATION),
    **dict.fromkeys(("test", "testing"), TEST),
    **dict.fromkeys(("", "none", "unused", "unlabeled", "unlabelled"), NO_PART),
}


def part_named(name: object) -> int:
    word = str(name).strip().lower()
    if word not in _PARTS:
        raise InputError(f"a split holds 'train', 'val', 'test' or nothing; received {shown(name)}")
    return _PARTS[word]


def parts_named(names: NDArray[np.generic]) -> Parts:
    found = target_of_values(names, "split", "row {}".format, "classes")
    return np.array([*map(part_named, found.values), NO_PART], np.int8)[found.codes]


def part_names(parts: Parts) -> NDArray[np.object_]:
    return np.array(["train", "val", "test", None], object)[parts]
