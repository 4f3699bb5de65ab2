"""Two generated graphs for the lesson on depth. They differ only in their edges."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from hoplens.data.align import as_dataset
from hoplens.data.dataset import Dataset
from hoplens.graph.graph import Graph

_NODES, _FEATURES, _PARTNERS = 120, 4, 4
_SHIFT = 0.75  # of a class's mean in each feature, where the noise has size 1
_PARTS = ["train", "train", "validation", "test", "test", "test"]


def _two_classes(crossing: float) -> Dataset:
    """Each node picks some partners. That share of them is of the other class."""
    random, nodes = np.random.RandomState(0), np.arange(_NODES)  # this generator's stream never changes
    classes = nodes % 2
    x = (random.normal(size=(_NODES, _FEATURES)) + _SHIFT * (2 * classes[:, None] - 1)).round(2)
    pickers = nodes.repeat(_PARTNERS)
    crosses = random.permutation(len(pickers)) < crossing * len(pickers)
    partners = 2 * random.randint(_NODES // 2, size=len(pickers)) + (classes[pickers] ^ crosses)
    edges = sorted({(min(pair), max(pair)) for pair in zip(pickers.tolist(), partners.tolist(), strict=True)})
    graph = Graph.from_edges([(u, v) for u, v in edges if u != v], nodes=_NODES)
    split = [_PARTS[node // 2 % len(_PARTS)] for node in range(_NODES)]
    return as_dataset(graph, x, ["AB"[each] for each in classes], split, names=[f"x{i + 1}" for i in range(_FEATURES)])


GENERATED: dict[str, Callable[[], Dataset]] = {
    "generated-mixed": partial(_two_classes, 0.3),
    "generated-apart": partial(_two_classes, 0.01),
}
