"""The public calls that read a graph and what is known of its nodes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Unpack

from hoplens.data.dataset import Dataset
from hoplens.graph.graph import Graph
from hoplens.io.inputs import Given, read_inputs
from hoplens.io.options import NODE_OPTIONS, ReadKeywords, ReadOptions
from hoplens.text import lists_keywords


@lists_keywords(ReadKeywords)
def read_graph(edges: Given, **options: Unpack[ReadKeywords]) -> Graph:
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
    edges: Given, *, nodes: Given = None, features: Given = None, **options: Unpack[ReadKeywords]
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
    dataset = _read(edges, nodes, features, options)
    return dataset.graph, dataset.x


@lists_keywords(ReadKeywords)
def read_dataset(
    edges: Given = None, nodes: Given = None, features: Given = None, **options: Unpack[ReadKeywords]
) -> Dataset:
    """Read a graph with its features, labels and split. `graph.report` says what was merged or assumed.

    Each source is a path, or a table or an array in memory; the same cells give the same data set.

    Args:
        edges: an edge list, a matrix, a graph file or a Graph; "-" is standard input. None, if `link` or `coordinates`
            make the graph.
        nodes: a table with a row for each node, joined by id.
        features: a matrix, dense or sparse, whose rows follow the table's; or each id's tokens, as JSON or a dict.
        options: any of `ReadKeywords`.

    Returns:
        The data set, with its nodes in the order of the table.
    """
    return _read(edges, nodes, features, {"keep_text": True, **options})


def _read(edges: Given, nodes: Given, features: Given, options: Mapping[str, object]) -> Dataset:
    return read_inputs(edges, nodes, features, ReadOptions.of(options)).in_memory().padded()
