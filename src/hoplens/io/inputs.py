"""From the user's sources to edges and what is known of their nodes, joined by id."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, NamedTuple, TypeGuard

import numpy as np
from numpy.typing import NDArray

from hoplens.data.dataset import Dataset, has_dates
from hoplens.data.edge_rows import EdgeRows
from hoplens.data.features import is_table
from hoplens.data.join import Nodes, join
from hoplens.data.matrix import in_memory, numbered_columns
from hoplens.data.placement import take_or_missing
from hoplens.errors import InputError, examples, shown
from hoplens.graph.graph import Graph, build, edges_of, with_points, without_edges
from hoplens.graph.ids import Ids, is_range, joined
from hoplens.graph.points import Points
from hoplens.graph.report import Report
from hoplens.io.edge_source import Contents, EdgeSource, Request, Scratch
from hoplens.io.feature_file import read_features, read_tokens, token_counts
from hoplens.io.formats import EDGE_OPTIONS, STORE, format_of
from hoplens.io.held import HELD_TABLE_OPTIONS, held_features, held_graph, held_table, table_maker, with_declared_types
from hoplens.io.options import NODE_OPTIONS, POINT_OPTIONS, ReadOptions, listed
from hoplens.io.points import matrix_points, placed_nodes, table_points
from hoplens.io.source import Source
from hoplens.io.store.streamed import StreamedEdges
from hoplens.io.tables.header import Expectation
from hoplens.io.tables.node_table import node_table
from hoplens.io.tables.shape import read_table_graph
from hoplens.io.tables.table import Table
from hoplens.runtime.resources import require_memory

File = str | PathLike[str] | Source
Given = File | object  # or a table, an array or a graph in memory
_BYTES_PER_EDGE, _BYTES_PER_NODE = 40, 24  # while a graph is built in memory


class Unbuilt(NamedTuple):
    """All that was read, before the graph is built."""

    edges: EdgeSource
    directed: bool
    attach: Callable[[Graph], Dataset]  # makes the data set, given the graph of these edges
    points: Points | None = None
    edge_rows: EdgeRows | None = None

    def stored(self) -> Graph | None:
        """The stored graph that serves as it is, if there is one."""
        edges = self.edges
        return edges.stored.reporting(edges.report) if isinstance(edges, StreamedEdges) and edges.stored else None

    def in_memory(self) -> Dataset:
        graph = self.stored() or self._built()
        data, rows = self.attach(graph if self.points is None else with_points(graph, self.points)), self.edge_rows
        # An undirected list may well give each edge both ways, which is no repeat.
        has_repeats = graph.report.merged not in (0, 0 if self.directed else graph.num_edges)
        if rows is None or not (rows.columns or rows.kind_names or has_repeats):
            return data
        if rows.dating and (rows.dating in rows.dates) != has_dates(data):
            raise InputError(
                f"the edges' {shown(rows.dating)} and the nodes' times must both be dates, or both numbers"
            )
        edges = self.edges.in_memory()
        return replace(
            data, edge_rows=rows._replace(sources=edges.sources, targets=edges.targets, weights=edges.weights)
        )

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
        raise InputError(
            f"{source.name} is {kind.name}, but a table must be text, xlsx, Parquet or JSON records{remedy}"
        )
    table = kind.table(source, expect)
    table.notation.decimal = options.decimal or table.notation.decimal
    return table


def _is_file(given: Given) -> TypeGuard[File]:
    return isinstance(given, str | PathLike | Source)


def _table_contents(open_with: Callable[[Expectation], Table], request: Request) -> Contents:
    options = request.options
    if options.shape == "points":
        named = tuple(listed(options.coordinates) or ())
        return table_points(open_with(Expectation(1, options.header, named, sheet=options.sheet)), options)
    named = tuple(str(name) for name in (options.source, options.target, options.weight) if name is not None)
    return read_table_graph(open_with(Expectation(2, options.header, named, sheet=options.sheet)), request)


def _file_contents(source: Source, request: Request) -> Contents:
    options = request.options
    kind = format_of(source, options)
    kind.require_memory(source)
    with source.unchanged():
        if options.shape == "points" and kind.points is not None:
            return kind.points(source, options)
        if options.shape == "points" and kind.table is None:
            return matrix_points(in_memory(read_features(source, options)[0]), options)
        if options.shape != "points" and kind.edges is not None:
            return kind.edges(source, request)
        return _table_contents(lambda expect: open_table(source, expect, options), request)


def _contents(edges: Given, request: Request) -> Contents:
    if isinstance(edges, Source):
        return _file_contents(edges, request)
    if is_table(edges):
        return _table_contents(lambda _: held_table(edges, "the edges", request.options), request)
    return held_graph(edges, request.options)


def _what(given: Given, role: str, options: ReadOptions) -> tuple[str, tuple[str, ...]]:
    """What a source is, in words, and the options that it takes."""
    if isinstance(given, Source):
        kind = format_of(given, options)
        return f"{given.name} is {kind.name}", kind.options
    return f"`{role}=` is in memory", HELD_TABLE_OPTIONS if is_table(given) else ()


def _refuse_useless(edges: Given, nodes: Given, features: Given, options: ReadOptions) -> None:
    if edges is None and (nodes is None or (options.coordinates is None and options.link is None)):
        raise InputError("give the edges; or a table as `nodes=`, with a `link=` or `coordinates=` that make the graph")
    if not options.keep_text:
        why = "only hop features, the verdict and prediction use it, on what read_dataset reads"
        options.refuse(("link", "edge_columns", "edge_kind"), why)
    if edges is not None and options.shape != "points" and (nodes is None or not options.keep_text):
        options.refuse(POINT_OPTIONS, 'the edges make the graph; leave them out, or say `shape="points"`')
    why, own = ("there is no edge list", ()) if edges is None else _what(edges, "edges", options)
    taken = {*own, *([] if nodes is None else ["text_ids"]), *(["shape"] if options.shape == "points" else [])}
    taken |= {"key"} & set(_what(features, "features", options)[1])
    options.refuse([name for name in EDGE_OPTIONS if name not in taken], why)
    why, own = ("no table is given as `nodes=`", ()) if nodes is None else _what(nodes, "nodes", options)
    options.refuse([f"nodes_{name}" for name in ("header", "sheet") if name not in own], why)
    if features is not None:
        options.refuse(["columns"], "it picks columns of the node table, but the features come from `features=`")


class _NodeReader:
    """How the node table is read depends on the edges' ids, and their header may depend on it."""

    def __init__(self, given: Given, options: ReadOptions, with_features: bool) -> None:
        self._given, self._options, self._with_features = given, options, with_features
        self._last: tuple[int, Dataset] | None = None
        self.name = given.name if isinstance(given, Source) else "the node table"

    def read(self, edge_ids: Ids) -> Dataset:
        if self._last is None or self._last[0] != len(edge_ids):
            self._last = len(edge_ids), self._read(Nodes.of(edge_ids))
        return self._last[1]

    def read_alone(self) -> Dataset:
        data = self._read(None)
        self._last = data.graph.num_nodes, data
        return data

    def _read(self, nodes: Nodes | None) -> Dataset:
        given, options = self._given, self._options
        if not isinstance(given, Source):
            table, options = held_table(given, self.name, options), with_declared_types(given, options)
            return replace(node_table(table, options, nodes, self._with_features, True), like=table_maker(given))
        named = [options.id, *options.node_columns(), *(listed(options.columns) or ())]
        names = tuple(str(name) for name in named if name is not None)
        with given.unchanged():
            table = open_table(
                given,
                Expectation(1, options.nodes_header, names, nodes.has if nodes else None, options.nodes_sheet),
                options,
            )
            return node_table(table, options, nodes, self._with_features)

    def nodes(self, edge_ids: Ids) -> Nodes:
        return Nodes.of(self.read(edge_ids).graph.ids)


def _features(given: Given, options: ReadOptions) -> tuple[Any, list[str], Ids | None]:
    """A matrix, its columns' names, and its rows' ids if it has any."""
    if isinstance(given, Source):
        with given.unchanged():
            return read_tokens(given) or (*read_features(given, options), None)
    if isinstance(given, Mapping):
        return token_counts(given, "the features")
    return (None, [], None) if given is None else (*held_features(given, options), None)


def _by_id(counts: Any, row_ids: Ids, ids: Ids) -> Any:
    """Counts of tokens with a row for each of `ids`. A node that is not listed has none."""
    from scipy import sparse

    nodes = join(Nodes.of(ids), row_ids, "the features").nodes
    rows = np.flatnonzero(nodes >= 0)
    return sparse.csr_array((np.ones(len(rows), counts.dtype), (nodes[rows], rows)), (len(ids), len(row_ids))) @ counts


def read_inputs(
    edges: Given,
    nodes: Given,
    features: Given,
    options: ReadOptions,
    *,
    scratch: Scratch | None = None,
    with_attributes: bool = True,
) -> Unbuilt:
    """Read the sources, and number the edges to match the rows of the features."""
    edges, nodes, features = (as_source(each, options) if _is_file(each) else each for each in (edges, nodes, features))
    _refuse_useless(edges, nodes, features, options)
    reader = None if nodes is None else _NodeReader(nodes, options, features is None)
    if edges is None and reader is not None:
        alone = reader.read_alone()
        contents = placed_nodes(alone, options) if options.coordinates else Contents(edges_of(alone.graph))
    else:
        contents = _contents(edges, Request(options, scratch, reader.nodes if reader else None))
    found, directed = contents.edges, options.directed if contents.directed is None else contents.directed
    if contents.edge_rows is None:
        options.refuse(("edge_columns", "edge_kind"), "these edges have no columns")
    x, columns, row_ids = _features(features, options)
    own_x, own_columns = _own_features(contents, options) if x is None and with_attributes else (None, [])

    if reader is not None:
        table, name = reader.read(found.all_ids()), reader.name
        found = _named_by_table(found, table.graph.ids, name) if contents.nameless else found
    elif contents.attributes is not None and with_attributes:
        own_options, name = options if own_x is None else replace(options, columns=None), contents.attributes.name
        with_features = x is None and own_x is None
        table = node_table(contents.attributes, own_options, Nodes.of(found.all_ids()), with_features, is_table(edges))
    else:
        options.refuse(NODE_OPTIONS - (set() if own_x is None else {"columns"}), "no table is given as `nodes=`")
        if row_ids is not None:
            found = _in_table_order(found, without_edges(row_ids, Report()), "the features")[0]
            x = _by_id(x, row_ids, found.all_ids())
        elif x is not None:
            is_stored = format_of(edges, options) is STORE if isinstance(edges, Source) else isinstance(edges, Graph)
            found = _in_matrix_order(found, x.shape[0], is_stored)
        x, columns = (own_x, own_columns) if x is None else (x, columns)
        return Unbuilt(
            found,
            directed,
            partial(Dataset, x=x, columns=columns, reading=options.remembered()),
            contents.points,
            contents.edge_rows,
        )

    if x is not None and row_ids is None and x.shape[0] != table.graph.num_nodes:
        raise InputError(f"the features have {x.shape[0]:,} rows, but {name} has {table.graph.num_nodes:,}")
    found, old_rows = _in_table_order(found, table.graph, name)
    x = x if row_ids is None else _by_id(x, row_ids, found.all_ids())
    if x is None and table.x is None and own_x is not None:
        x, columns = take_or_missing(own_x, old_rows), own_columns
    table = table if x is None else replace(table, x=x, columns=columns)

    def attach(graph: Graph) -> Dataset:
        is_linked = edges is None and options.coordinates is None  # so no node is isolated for lack of edges
        data = replace(table, graph=without_edges(graph.ids, graph.report.adding(isolated=0)) if is_linked else graph)
        if edges is None or options.coordinates is None or options.shape == "points":
            return data
        return replace(data, nearby=build(placed_nodes(data.padded(), options).edges.in_memory(), False))

    return Unbuilt(found, directed, attach, contents.points, contents.edge_rows)


def _own_features(contents: Contents, options: ReadOptions) -> tuple[Any, list[str]]:
    """The features that the graph's file holds, or those of them that are asked for."""
    names, wanted = contents.columns or numbered_columns(contents.x), listed(options.columns)
    if not wanted or contents.x is None:
        return contents.x, names
    if not set(wanted) <= set(names):  # they may be columns of its table
        return None, []
    return contents.x[:, [names.index(name) for name in wanted]], wanted


def _noting(edges: EdgeSource, note: str) -> EdgeSource:
    return edges.reporting(edges.report.adding(note))


def _named_by_table(edges: EdgeSource, ids: Ids, name: str) -> EdgeSource:
    """The rows of a bare matrix are the ids 0..n-1, unless a table of n rows has others."""
    count = edges.num_nodes
    if len(ids) != count or (ids.dtype != object and is_range(np.sort(ids))):
        return edges
    if ids.dtype != object and is_range(np.sort(ids) - 1):
        note, ids = f"the matrix has no names, so its rows were taken for the ids 1..{count}", np.sort(ids)
    else:
        note = f"the matrix has no names, so its rows were taken to follow those of {name}"
    return _noting(edges.in_memory()._replace(ids=ids), note)


def _in_table_order(edges: EdgeSource, table: Graph, name: str) -> tuple[EdgeSource, NDArray[Any]]:
    """The edges among the table's nodes, then the others; and the earlier row of each (beyond the last if none)."""
    edge_ids = edges.all_ids()
    match = join(Nodes.of(edge_ids), table.ids, name)
    first, rest = table.ids, edge_ids[match.only_in_graph]
    if len(edge_ids) and first.dtype != edge_ids.dtype:  # 7 in one file is "7" in another that also has "007"
        first, rest = (ids if ids.dtype == object else ids.astype(str).astype(object) for ids in (first, rest))
    ids = joined(first, rest)
    report = edges.report.adding(
        *table.report.notes,
        examples_in_edges=examples(rest),
        examples_in_table=examples(first[match.only_in_table]),
        only_in_edges=len(rest),
        only_in_table=len(match.only_in_table),
        missing_cells=table.report.missing_cells,
        skipped_columns=table.report.skipped_columns,
    )
    old_rows = np.append(np.where(match.nodes < 0, len(edge_ids), match.nodes), match.only_in_graph)
    return edges.renumbered(match.table_order(), ids, len(ids)).reporting(report), old_rows


def _in_matrix_order(edges: EdgeSource, count: int, is_stored: bool) -> EdgeSource:
    """Without a table, a matrix follows a stored graph's order. Other ids must be its row numbers."""
    if is_stored and count in (edges.num_nodes, edges.num_nodes - edges.report.only_in_edges):
        is_plain = edges.ids is None if isinstance(edges, StreamedEdges) else is_range(edges.all_ids())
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
