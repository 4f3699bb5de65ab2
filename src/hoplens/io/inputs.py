"""From the user's files to edges and what is known of their nodes, joined by id."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from hoplens.data.dataset import Dataset
from hoplens.data.join import Nodes, join
from hoplens.data.matrix import in_memory, numbered_columns
from hoplens.data.placement import take_or_missing
from hoplens.errors import InputError, examples
from hoplens.graph.graph import Graph, build, with_points
from hoplens.graph.ids import Ids, is_range, joined
from hoplens.graph.points import Points
from hoplens.io.edge_source import Contents, EdgeSource, Request, Scratch
from hoplens.io.feature_file import read_features
from hoplens.io.formats import EDGE_OPTIONS, STORE, format_of
from hoplens.io.options import NODE_OPTIONS, ReadOptions, listed
from hoplens.io.points import matrix_points, table_points
from hoplens.io.source import Source
from hoplens.io.store.streamed import StreamedEdges
from hoplens.io.tables.header import Expectation
from hoplens.io.tables.node_table import NodeTable, node_table
from hoplens.io.tables.shape import read_table_graph
from hoplens.io.tables.table import Table
from hoplens.runtime.resources import require_memory

File = str | PathLike[str] | Source
_BYTES_PER_EDGE, _BYTES_PER_NODE = 40, 24  # while a graph is built in memory


class Inputs(NamedTuple):
    """All that was read, before the graph is built."""

    edges: EdgeSource
    directed: bool
    attach: Callable[[Graph], Dataset]  # makes the data set, given the graph of these edges
    points: Points | None = None

    def stored(self) -> Graph | None:
        """The stored graph that serves as it is, if there is one."""
        edges = self.edges
        return edges.stored.reporting(edges.report) if isinstance(edges, StreamedEdges) and edges.stored else None

    def in_memory(self) -> Dataset:
        graph = self.stored() or self._built()
        return self.attach(graph if self.points is None else with_points(graph, self.points))

    def _built(self) -> Graph:
        require_memory(
            _BYTES_PER_EDGE * self.edges.total + _BYTES_PER_NODE * self.edges.num_nodes, "building the graph"
        )
        return build(self.edges.in_memory(), self.directed)


def as_source(file: File, options: ReadOptions) -> Source:
    return file if isinstance(file, Source) else Source(file, encoding=options.encoding)


def open_table(source: Source, expect: Expectation, options: ReadOptions) -> Table:
    kind = format_of(source, options)
    if kind.table is None:
        remedy = "; give a matrix as `features=`" if kind.matrix and "JSON" not in kind.name else ""
        raise InputError(f"{source.name} is {kind.name}, but a table must be text, xlsx or Parquet{remedy}")
    table = kind.table(source, expect)
    table.notation.decimal = options.decimal or table.notation.decimal
    return table


def _read_contents(source: Source, request: Request) -> Contents:
    options = request.options
    kind = format_of(source, options)
    kind.require_memory(source)
    if options.shape == "points":
        if kind.points is not None:
            return kind.points(source, options)
        if kind.table is None:
            return matrix_points(in_memory(read_features(source, options)[0]), options)
        named = tuple(listed(options.coordinates) or ())
        return table_points(
            open_table(source, Expectation(1, options.header, named, sheet=options.sheet), options), options
        )
    if kind.edges is not None:
        return kind.edges(source, request)
    named = tuple(str(name) for name in (options.source, options.target, options.weight) if name is not None)
    return read_table_graph(
        open_table(source, Expectation(2, options.header, named, sheet=options.sheet), options), request
    )


def _refuse_useless(edges: Source, nodes: Source | None, features: Source | None, options: ReadOptions) -> None:
    kind = format_of(edges, options)
    taken = {*kind.options, *(["text_ids"] if nodes else []), *(["shape"] if options.shape == "points" else [])}
    taken |= {"key"} & set(format_of(features).options if features else ())
    options.refuse([name for name in EDGE_OPTIONS if name not in taken], f"{edges.name} is {kind.name}")
    if nodes is None:
        options.refuse(("nodes_header", "nodes_sheet"), "no table is given as `nodes=`")
    else:
        kind = format_of(nodes, options)
        useless = [f"nodes_{name}" for name in ("header", "sheet") if name not in kind.options]
        options.refuse(useless if kind.table else (), f"{nodes.name} is {kind.name}")
    if features is not None:
        options.refuse(["columns"], "it picks columns of the node table, but the features come from `features=`")


class _NodeFile:
    """The node table's file. How it is read depends on the edges' ids, and their header may depend on it."""

    def __init__(self, source: Source, options: ReadOptions, with_features: bool) -> None:
        self._source, self._options, self._with_features = source, options, with_features
        self._last: tuple[int, NodeTable] | None = None

    def read(self, edge_ids: Ids) -> NodeTable:
        if self._last is None or self._last[0] != len(edge_ids):
            options, nodes = self._options, Nodes.of(edge_ids)
            named = [options.id, options.label, options.split, *(listed(options.columns) or ())]
            names = tuple(str(name) for name in named if name is not None)
            expect = Expectation(1, options.nodes_header, names, nodes.has, options.nodes_sheet)
            with self._source.unchanged():
                table = open_table(self._source, expect, options)
                self._last = len(edge_ids), node_table(table, options, nodes, self._with_features)
        return self._last[1]

    def nodes(self, edge_ids: Ids) -> Nodes:
        return Nodes.of(self.read(edge_ids).ids)


def read_inputs(
    edges: File,
    nodes: File | None,
    features: File | None,
    options: ReadOptions,
    *,
    scratch: Scratch | None = None,
    with_attributes: bool = True,
) -> Inputs:
    """Read the files, and number the edges to match the rows of the features."""
    source = as_source(edges, options)
    table_source, matrix_source = (None if file is None else as_source(file, options) for file in (nodes, features))
    _refuse_useless(source, table_source, matrix_source, options)
    node_file = None if table_source is None else _NodeFile(table_source, options, features is None)
    with source.unchanged():
        contents = _read_contents(source, Request(options, scratch, node_file.nodes if node_file else None))
    found, directed = contents.edges, options.directed if contents.directed is None else contents.directed
    x, columns = (None, []) if matrix_source is None else read_features(matrix_source, options)
    own_x, own_columns = _own_features(contents, options) if x is None and with_attributes else (None, [])

    table = None
    if node_file is not None:
        table = node_file.read(found.all_ids())
        found = _named_by_table(found, table) if contents.nameless else found
    elif contents.attributes is not None and with_attributes:
        own_options = options if own_x is None else replace(options, columns=None)
        table = node_table(contents.attributes, own_options, Nodes.of(found.all_ids()), x is None and own_x is None)
    else:
        options.refuse(NODE_OPTIONS - (set() if own_x is None else {"columns"}), "no table is given as `nodes=`")
    if table is None:
        if x is not None:
            found = _in_matrix_order(found, x.shape[0], is_stored=format_of(source, options) is STORE)
        x, columns = (own_x, own_columns) if x is None else (x, columns)
        return Inputs(found, directed, partial(Dataset, x=x, columns=columns), contents.points)

    if x is not None and x.shape[0] != len(table.ids):
        raise InputError(f"the features have {x.shape[0]:,} rows, but {table.name} has {len(table.ids):,}")
    found, old_rows = _in_table_order(found, table)
    if x is None and table.x is None and own_x is not None:
        x, columns = take_or_missing(own_x, old_rows), own_columns
    elif x is None:
        x, columns = table.x, table.columns
    known = partial(Dataset, x=x, columns=columns, labels=table.labels, split=table.split, texts=table.texts)
    return Inputs(found, directed, known, contents.points)


def _own_features(contents: Contents, options: ReadOptions) -> tuple[Any, list[str]]:
    """The features that the graph's file holds, or those of them that are asked for."""
    names, wanted = contents.columns or numbered_columns(contents.x), listed(options.columns)
    if wanted is None or contents.x is None:
        return contents.x, names
    if not set(wanted) <= set(names):  # they may be columns of its table
        return None, []
    return contents.x[:, [names.index(name) for name in wanted]], wanted


def _noting(edges: EdgeSource, note: str) -> EdgeSource:
    return edges.reporting(edges.report.adding(note))


def _named_by_table(edges: EdgeSource, table: NodeTable) -> EdgeSource:
    """The rows of a bare matrix are the ids 0..n-1, unless a table of n rows has others."""
    count, ids = edges.num_nodes, table.ids
    if len(ids) != count or (ids.dtype != object and is_range(np.sort(ids))):
        return edges
    if ids.dtype != object and is_range(np.sort(ids) - 1):
        note, ids = f"the matrix has no names, so its rows were taken for the ids 1..{count}", np.sort(ids)
    else:
        note = f"the matrix has no names, so its rows were taken to follow those of {table.name}"
    return _noting(edges.in_memory()._replace(ids=ids), note)


def _in_table_order(edges: EdgeSource, table: NodeTable) -> tuple[EdgeSource, Any]:
    """The edges among the table's nodes, then the others; and the earlier row of each (beyond the last if none)."""
    edge_ids = edges.all_ids()
    match = join(Nodes.of(edge_ids), table.ids, table.name)
    first, rest = table.ids, edge_ids[match.only_in_graph]
    if len(edge_ids) and first.dtype != edge_ids.dtype:  # 7 in one file is "7" in another that also has "007"
        first, rest = (ids if ids.dtype == object else ids.astype(str).astype(object) for ids in (first, rest))
    ids = joined(first, rest)
    report = edges.report.adding(
        *table.notes,
        examples_in_edges=examples(rest),
        examples_in_table=examples(first[match.only_in_table]),
        only_in_edges=len(rest),
        only_in_table=len(match.only_in_table),
        missing_cells=0 if table.x is None else int(np.count_nonzero(np.isnan(table.x))),
        skipped_columns=table.skipped,
    )
    old_rows = np.append(np.where(match.nodes < 0, len(edge_ids), match.nodes), match.only_in_graph)
    return edges.renumbered(match.table_order(), ids, len(ids)).reporting(report), old_rows


def _in_matrix_order(edges: EdgeSource, count: int, is_stored: bool) -> EdgeSource:
    """Without a table, a matrix follows a stored graph's order. Other ids must be its row numbers."""
    if is_stored and count in (edges.num_nodes, edges.num_nodes - edges.report.only_in_edges):
        is_plain = isinstance(edges, StreamedEdges) and edges.ids is None
        return edges if is_plain else _noting(edges, "the rows of the features were taken to follow the stored nodes")
    ids = edges.all_ids()
    if ids.dtype != object and ((ids >= 0) & (ids < count)).all():
        return edges.renumbered(ids, None, count)
    if ids.dtype != object and len(ids) == count and (ids.min(), ids.max()) == (1, count):
        edges = edges.renumbered(ids - 1, np.arange(1, count + 1), count)
        return _noting(edges, "the ids count from 1, so the first row of the features was taken for node 1")
    outside = (value for value in ids.tolist() if not (isinstance(value, int) and 0 <= value < count))
    raise InputError(
        f"the features have {count:,} rows, so the ids must be within 0..{count - 1} or exactly 1..{count}; "
        f"received {examples(outside)}. A table of ids in the order of the rows (`nodes=`) allows any ids"
    )
