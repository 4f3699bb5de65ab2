"""The split of the labelled nodes into training, validation and test nodes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.data.by_node import ByNode
from hoplens.data.join import node_rows
from hoplens.data.labels import coded
from hoplens.errors import InputError, shown
from hoplens.graph.convert import on_cpu

NO_PART, TRAIN, VALIDATION, TEST = -1, 0, 1, 2
Parts = NDArray[np.int64]  # one of those for each node

_PART_NAMES = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), VALIDATION),
    **dict.fromkeys(("test", "testing"), TEST),
    **dict.fromkeys(("", "none", "unused", "unlabeled", "unlabelled"), NO_PART),
}


def _part(name: Any) -> int:
    word = str(name).strip().lower()
    if word not in _PART_NAMES:
        raise InputError(f"a split holds 'train', 'val', 'test' or nothing; received {shown(name)}")
    return _PART_NAMES[word]


def given_parts(split: Any, by_node: ByNode) -> Parts:
    """From a word for each node, or from a dict of the three words to masks or to lists of ids."""
    graph = by_node.graph
    if not (isinstance(split, Mapping) and any(np.ndim(on_cpu(members)) for members in split.values())):
        words = coded(by_node(split, "split"), "split", "row {}".format, "classes")
        return np.array([*map(_part, words.values), NO_PART])[words.codes]
    parts = np.full(graph.num_nodes, NO_PART)
    for name, members in split.items():
        if np.asarray(on_cpu(members)).dtype == bool:
            rows: Any = np.flatnonzero(by_node(members, f"the mask {shown(name)}"))
        else:
            rows = node_rows(graph, on_cpu(members), f"the split's {shown(name)}")
        if (parts[rows] != NO_PART).any():
            raise InputError(f"the split's {shown(name)} holds a node that is in another part too")
        parts[rows] = _part(name)
    return parts


def without_test_labels(labels: NDArray[Any] | None, split: Any, by_node: ByNode) -> NDArray[Any] | None:
    """Labels as a file gives them, with None for the test nodes."""
    if labels is None or split is None:
        return labels
    return np.where(given_parts(split, by_node) == TEST, np.array(None), labels)


def deal(rows: NDArray[Any], groups: NDArray[Any], pattern: list[int], parts: Parts, rng: np.random.Generator) -> None:
    """Deal the rows of each group out to the parts of `pattern` in turn, in a random order."""
    rows = rng.permutation(rows)
    rows = rows[groups[rows].argsort(kind="stable")]
    turn = np.arange(len(rows)) - groups[rows].searchsorted(groups[rows])
    parts[rows] = np.array(pattern)[turn % len(pattern)]
