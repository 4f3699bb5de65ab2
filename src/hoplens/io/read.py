"""The public calls that read a graph and what is known of its nodes."""

from __future__ import annotations

from typing import Any, Unpack

from hoplens.data.dataset import Dataset
from hoplens.graph.graph import Graph
from hoplens.io.inputs import File, read_inputs
from hoplens.io.options import NODE_OPTIONS, ReadKeywords, ReadOptions
from hoplens.text import lists_keywords


@lists_keywords(ReadKeywords)
def read_graph(edges: File, **options: Unpack[ReadKeywords]) -> Graph:
    """Read a graph alone.

    Args:
        edges: an edge list, a matrix or a graph file; "-" is standard input.
        options: those of `ReadKeywords` that concern the edges.

    Returns:
        The graph. Its `report` says what was merged or assumed.
    """
    chosen = ReadOptions.of(options)
    chosen.refuse(NODE_OPTIONS | {"task"}, "read_graph reads no table of nodes; read_dataset does")
    return read_inputs(edges, None, None, chosen, with_attributes=False).in_memory().graph


@lists_keywords(ReadKeywords)
def read(
    edges: File, *, nodes: File | None = None, features: File | None = None, **options: Unpack[ReadKeywords]
) -> tuple[Graph, Any]:
    """Read a graph and its features. `read_dataset` also gives the columns' names, the labels and the split.

    Args:
        edges: an edge list, a matrix or a graph file; "-" is standard input.
        nodes: a table with a row for each node, joined by id.
        features: a matrix, such as .npy or sparse .npz, whose rows follow the table's.
        options: any of `ReadKeywords`.

    Returns:
        The graph, and a matrix whose row i belongs to `graph.ids[i]`, or None if there are no features.
    """
    dataset = read_dataset(edges, nodes=nodes, features=features, **options)
    return dataset.graph, dataset.x


@lists_keywords(ReadKeywords)
def read_dataset(
    edges: File, *, nodes: File | None = None, features: File | None = None, **options: Unpack[ReadKeywords]
) -> Dataset:
    """Read a graph with its features, labels and split. `graph.report` says what was merged or assumed.

    Args:
        edges: an edge list, a matrix or a graph file; "-" is standard input.
        nodes: a table with a row for each node, joined by id.
        features: a matrix, such as .npy or sparse .npz, whose rows follow the table's.
        options: any of `ReadKeywords`.

    Returns:
        The data set.
    """
    return read_unpadded(edges, nodes=nodes, features=features, **options).padded()


def read_unpadded(edges: File, *, nodes: File | None = None, features: File | None = None, **options: Any) -> Dataset:
    """As `read_dataset`, but .npy features stay in their file, with no rows for the nodes that only the edges name."""
    return read_inputs(edges, nodes, features, ReadOptions.of(options)).in_memory()
