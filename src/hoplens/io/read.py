"""The public calls that read a graph and what is known of its nodes."""

from __future__ import annotations

from typing import Any

from hoplens.data.dataset import Dataset
from hoplens.graph.graph import Graph
from hoplens.io.inputs import File, read_inputs
from hoplens.io.options import NODE_OPTIONS, ReadOptions


def read_graph(edges: File, **options: Any) -> Graph:
    """Read a graph alone. The options are those of `read_dataset` that concern the edges."""
    chosen = ReadOptions.of(options)
    chosen.refuse(NODE_OPTIONS | {"task"}, "read_graph reads no table of nodes; read_dataset does")
    return read_inputs(edges, None, None, chosen, with_attributes=False).in_memory().graph


def read(edges: File, *, nodes: File | None = None, features: File | None = None, **options: Any) -> tuple[Graph, Any]:
    """Read a graph and its features: a matrix whose row i belongs to graph.ids[i], or None if there are none.

    See `read_dataset`, which also gives the names of the columns, the labels and the split.
    """
    dataset = read_dataset(edges, nodes=nodes, features=features, **options)
    return dataset.graph, dataset.x


def read_dataset(edges: File, *, nodes: File | None = None, features: File | None = None, **options: Any) -> Dataset:
    """Read a graph with its features, labels and split. `graph.report` says what was merged or assumed.

    Args:
        edges: an edge list, a matrix or a graph file; "-" is standard input.
        nodes: a table with a row for each node, joined by id.
        features: a matrix (.npy, sparse .npz) whose rows follow the table's.
        options: the command line's flags, as keywords: directed, shape, bipartite, source, target, weight,
            unweighted, text_ids, header, nodes_header, id, columns, label, split, unlabelled, task, encoding,
            decimal, sheet, nodes_sheet, key. One that can have no effect on these files is refused.
    """
    return read_unpadded(edges, nodes=nodes, features=features, **options).padded()


def read_unpadded(edges: File, *, nodes: File | None = None, features: File | None = None, **options: Any) -> Dataset:
    """As `read_dataset`, but .npy features stay in their file, with no rows for the nodes that only the edges name."""
    return read_inputs(edges, nodes, features, ReadOptions.of(options)).in_memory()
