"""From the user's files to a graph and its features, joined by id."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.data.join import match
from hoplens.errors import InputError, examples
from hoplens.graph.edges import Edges
from hoplens.graph.graph import Graph, build
from hoplens.io.options import ReadOptions
from hoplens.io.source import Source

File = str | PathLike[str] | Source


@dataclass(frozen=True)
class Dataset:
    """A graph, and what is known of its nodes. Row i of each array belongs to graph.ids[i]."""

    graph: Graph
    x: Any = None  # an array, a sparse matrix, or None
    columns: list[str] = field(default_factory=list)  # the features' names
    labels: NDArray[Any] | None = None  # texts, with None for an unlabelled node
    split: NDArray[Any] | None = None

    def padded(self) -> Dataset:
        """With rows of missing values for the nodes that only the edges name."""
        labels, split = (_padded(values, self.graph, None) for values in (self.labels, self.split))
        return Dataset(self.graph, _padded(self.x, self.graph, np.nan), self.columns, labels, split)

    def features(self) -> Any:
        """x, which must exist."""
        if self.x is None:
            skipped = self.graph.report.skipped_columns
            raise InputError(
                "there are no features: give a table with a numeric column (--nodes) or a matrix (--features)"
                + (f"; these columns hold text: {examples(skipped, 6)}" if skipped else "")
            )
        return self.x

    def labels_and_split(self) -> tuple[NDArray[Any], NDArray[Any] | None]:
        """The labels, which must exist, and the split if there is one."""
        if self.labels is None:
            raise InputError("there are no labels: name a column of the node table with --label")
        return self.labels, self.split


def read_graph(edges: File, **options: Any) -> Graph:
    """Read a graph from an edge list or a graph file. The options are those of `read_dataset`."""
    chosen = checked_options(options)
    source = as_source(edges, chosen)
    if source.format == "hop":
        return _read_stored(source, None, None, chosen).graph
    found, _, doubt = _read_edges(source, chosen)
    return build(doubt(found, None) if doubt else found, chosen.directed)


def read(edges: File, *, nodes: File | None = None, features: File | None = None, **options: Any) -> tuple[Graph, Any]:
    """Read a graph and its features: a matrix whose row i belongs to graph.ids[i], or None if there are none.

    See `read_dataset`, which also gives the names of the columns, the labels and the split.
    """
    dataset = read_dataset(edges, nodes=nodes, features=features, **options)
    return dataset.graph, dataset.x


def read_dataset(edges: File, *, nodes: File | None = None, features: File | None = None, **options: Any) -> Dataset:
    """Read a graph with its features, labels and split. `graph.report` says what was merged or assumed.

    Args:
        edges: an edge list or a graph file; "-" is standard input.
        nodes: a table with a row for each node, joined by id.
        features: a matrix (.npy, sparse .npz) whose rows follow the table's.
        options: the command line's flags, as keywords: directed, source, target, weight, unweighted, header,
            nodes_header, id, columns, label, split, encoding, decimal, sheet, nodes_sheet.
    """
    return read_unpadded(edges, nodes=nodes, features=features, **options).padded()


def read_unpadded(edges: File, *, nodes: File | None = None, features: File | None = None, **options: Any) -> Dataset:
    """As `read_dataset`, but with no rows for the nodes that only the edges name, so mapped features stay mapped."""
    chosen = checked_options(options)
    source = as_source(edges, chosen)
    if source.format == "hop":
        return _read_stored(source, nodes, features, chosen)
    found, attributes, doubt = _read_edges(source, chosen)
    found, attach = join_nodes(found, nodes, features, chosen, attributes, doubt)
    return attach(build(found, chosen.directed))


def join_nodes(
    found: Any,
    nodes: File | None,
    features: File | None,
    options: ReadOptions,
    attributes: Any = None,
    doubt: Any = None,
) -> tuple[Any, Callable[[Graph], Dataset]]:
    """Read the nodes' files, and number the edges (in memory or streamed) to match them.

    Returns those edges, and a call that makes the data set once their graph is built.
    """
    from hoplens.io.matrices import read_matrix
    from hoplens.io.tables.node_table import node_table, read_node_table

    matrix = None if features is None else read_matrix(as_source(features, options))
    if matrix is not None and options.columns is not None:
        raise InputError("--columns picks columns of the node table, so it cannot go with --features")
    table = None
    if nodes is not None:
        ids = found.all_ids()
        if doubt:  # what may be the edges' header must not vouch for the table's
            ids = ids[np.union1d(found.sources[1:], found.targets[1:])]
        table = read_node_table(as_source(nodes, options), options, ids, matrix is None)
    elif attributes is not None:
        table = node_table(attributes, options, matrix is None)
    elif named := [name for name in ("id", "columns", "label", "split") if getattr(options, name) is not None]:
        raise InputError(f"--{named[0]} names a column of the node table; give one with --nodes")
    if doubt:
        found = doubt(found, None if table is None else table.ids)

    if table is not None:
        if matrix is not None and matrix.shape[0] != len(table.ids):
            raise InputError(f"the features have {matrix.shape[0]:,} rows, but {table.name} has {len(table.ids):,}")
        found = _in_table_order(found, table)
    elif matrix is not None:
        found = _as_row_numbers(found, matrix.shape[0])
    x, columns = (table.x, table.columns) if table and matrix is None else (matrix, numbered_columns(matrix))
    labels, split = (table.labels, table.split) if table else (None, None)
    return found, lambda graph: Dataset(graph, x, columns, labels, split)


def _read_stored(source: Source, nodes: File | None, features: File | None, options: ReadOptions) -> Dataset:
    """A store serves as it is, unless the nodes' files ask for other nodes or another order."""
    from hoplens.io.store.streamed import stored_edges

    graph = source.stored_graph()
    if nodes is None and features is None and options == ReadOptions(directed=options.directed and graph.directed):
        return Dataset(graph)
    found, attach = join_nodes(stored_edges(graph, options), nodes, features, options)
    return attach(graph.reporting(found.report) if found.stored else build(found.in_memory(), graph.directed))


def checked_options(options: dict[str, Any]) -> ReadOptions:
    if unknown := options.keys() - {option.name for option in fields(ReadOptions)}:
        raise TypeError(f"unexpected keyword arguments: {examples(sorted(unknown))}")
    return ReadOptions(**options)


def as_source(file: File, options: ReadOptions) -> Source:
    return file if isinstance(file, Source) else Source(file, encoding=options.encoding)


def _read_edges(source: Source, options: ReadOptions) -> tuple[Edges, Any, Any]:
    """The edges, a table of the nodes' attributes if the file has any, and, if edge 0 may be a header, who decides."""
    from hoplens.io.tables.table import TABLE_FORMATS

    if source.format in TABLE_FORMATS:
        from hoplens.io.tables.edge_list import read_edge_list, settle_first_row

        edges, doubtful = read_edge_list(source, options)
        return edges, None, partial(settle_first_row, source.name) if doubtful else None
    if source.format in ("npy", "npz", "mtx"):
        from hoplens.io.matrices import read_matrix_edges

        return read_matrix_edges(source, options), None, None
    from hoplens.io.graphs.files import read_graph_file

    return *read_graph_file(source, options), None


def _in_table_order(edges: Any, table: Any) -> Any:
    from hoplens.data.id_columns import alike

    rows, ids = match(*alike(table.ids, edges.all_ids()), table.name)
    unused = np.ones(len(ids), bool)
    unused[rows] = False
    report = edges.report.adding(
        *table.notes,
        examples_in_edges=examples(ids[len(table.ids) :]),
        examples_in_table=examples(ids[unused]),
        only_in_edges=len(ids) - len(table.ids),
        only_in_table=len(ids) - edges.num_nodes,
        missing_cells=0 if table.x is None else int(np.count_nonzero(np.isnan(table.x))),
        skipped_columns=table.skipped,
    )
    return edges.renumbered(rows, ids, len(ids))._replace(report=report)


def _as_row_numbers(edges: Any, count: int) -> Any:
    """Without a table, the ids must be the matrix's row numbers."""
    if edges.ids is None and edges.num_nodes == count:
        return edges
    ids = edges.all_ids()
    if ids.dtype != object and ((ids >= 0) & (ids < count)).all():
        return edges.renumbered(ids, None, count)
    if ids.dtype != object and len(ids) == count and (ids.min(), ids.max()) == (1, count):
        return edges.renumbered(ids - 1, np.arange(1, count + 1), count)
    outside = (value for value in ids.tolist() if not (isinstance(value, int) and 0 <= value < count))
    raise InputError(
        f"the features have {count:,} rows, so the ids must be within 0..{count - 1} or exactly 1..{count}; "
        f"received {examples(outside)}. A table of ids in the order of the rows (--nodes) allows any ids"
    )


def numbered_columns(matrix: Any) -> list[str]:
    """Names for the columns of a matrix: their numbers, from 1."""
    return [] if matrix is None else [str(i + 1) for i in range(matrix.shape[1] if matrix.ndim == 2 else 1)]


def _padded(values: Any, graph: Graph, missing: Any) -> Any:
    """Add rows of missing values for the nodes that only the edges name."""
    if values is None or values.shape[0] == graph.num_nodes:
        return values
    dtype = object if missing is None else values.dtype if values.dtype.kind == "f" else np.float64
    more = np.full((graph.num_nodes - values.shape[0], *values.shape[1:]), missing, dtype)
    return np.concatenate([values if isinstance(values, np.ndarray) else values.toarray(), more])
