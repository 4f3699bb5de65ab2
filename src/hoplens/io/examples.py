"""The embedded examples."""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations, pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hoplens.data.dataset import Dataset
from hoplens.data.labels import target_of_values
from hoplens.errors import InputError, shown
from hoplens.graph.graph import Graph

ExampleName = Literal["six-nodes", "two-hubs", "karate", "path", "barbell", "grid", "two-components"]


def _dataset(edges: Any, values: Any, labels: Any = None) -> Dataset:
    graph = Graph.from_edges(list(edges), nodes=len(values))
    targets = () if labels is None else (target_of_values(np.array(labels, object), "label", str),)
    return Dataset(graph, np.array(values, float), ["x"], targets=targets)


def _karate() -> Dataset:
    """Zachary's karate club (1977). The instructor starts at 1, the president at -1; the label is the faction."""
    import networkx

    club = networkx.karate_club_graph()
    return _dataset(club.edges, [1] + [0] * 32 + [-1], [faction for _, faction in club.nodes(data="club")])


def _grid() -> Dataset:
    across = [(i, i + 1) for i in range(49) if i % 7 < 6]
    return _dataset(across + [(i, i + 7) for i in range(42)], [9 if i == 24 else 0 for i in range(49)])


EXAMPLES: dict[str, Callable[[], Dataset]] = {
    "six-nodes": lambda: _dataset([(0, 1), (0, 2), (1, 2), (1, 3), (3, 4), (3, 5)], [1, 2, 0, 3, 1, 2]),
    "two-hubs": lambda: _dataset(
        [(0, 1), (0, 2), (0, 3), (0, 4), (4, 5), (4, 6), (4, 7)], [3, 1, 1, 1, -3, -1, -1, -1]
    ),
    "karate": _karate,
    "path": lambda: _dataset(pairwise(range(9)), [8] + [0] * 8),
    "barbell": lambda: _dataset(
        [*combinations(range(5), 2), (4, 5), (5, 6), *combinations(range(6, 11), 2)],
        [4, 2, 5, 3, 4, 0, -3, -5, -2, -4, -3],
    ),
    "grid": _grid,
    "two-components": lambda: _dataset(
        [(0, 1), (1, 2), (0, 2), (2, 3), (4, 5), (5, 6), (6, 7)], [5, 3, 4, 8, 0, 2, 1, 0]
    ),
}


def example_dataset(name: str) -> Dataset:
    if not isinstance(name, str) or name not in EXAMPLES:
        raise InputError(f"there is no example {shown(name)}; choose from {', '.join(EXAMPLES)}")
    return EXAMPLES[name]()


def example(name: ExampleName) -> tuple[Graph, NDArray[np.float64]]:
    """A small graph and a value for each node: six-nodes, two-hubs, karate, path, barbell, grid, two-components.

    >>> graph, x = example("six-nodes")
    >>> graph, x.tolist()
    (<Graph: 6 nodes, 6 edges, undirected>, [1.0, 2.0, 0.0, 3.0, 1.0, 2.0])

    Args:
        name: which example.

    Returns:
        The graph, and a vector of values.
    """
    dataset = example_dataset(name)
    return dataset.graph, dataset.x
