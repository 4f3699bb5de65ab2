"""From what NetworkX has read to edges and a table of nodes.

Each reader hands its file to NetworkX as a directed multigraph, so that every record comes back as the file
lists it, and our own rules then merge repeats.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from hoplens.data.arrow import from_texts
from hoplens.data.id_columns import parsed_ids
from hoplens.errors import InputError, counted, examples, shown
from hoplens.graph.convert import direction_report, networkx_edges
from hoplens.graph.ids import require_distinct
from hoplens.io.edge_source import Contents
from hoplens.io.options import ReadOptions
from hoplens.io.source import Source
from hoplens.io.tables.edge_columns import read_edge_columns, wanted_columns
from hoplens.io.tables.table import Table
from hoplens.names import find_column

if TYPE_CHECKING:
    from networkx import MultiDiGraph


def contents_of(
    source: Source, g: MultiDiGraph, declared_directed: bool, options: ReadOptions, *notes: str
) -> Contents:
    keys = [key for key in dict.fromkeys(k for *_, data in g.edges(data=True) for k in data) if key != "id"]
    at = None if options.unweighted else find_column(keys, options.weight or "weight")
    if at is None and options.weight:
        raise InputError(
            f"`weight=`: the edges of {source.name} have no {shown(options.weight)}; they have {examples(keys, 12)}"
        )
    try:
        edges = networkx_edges(g, None if at is None else keys[at], True)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from None
    said = list(notes)
    if at is not None and (bare := sum(keys[at] not in data for *_, data in g.edges(data=True))):
        said.append(f"{counted(bare, 'edge')} without a weight got the weight 1")
    columns = [from_texts([str(data.get(key, "")) for *_, data in g.edges(data=True)]) for key in keys]
    table = Table.of(source.name, keys, columns, "edge")
    table.notation.decimal, cells = ".", {i: columns[i] for i in wanted_columns(table, options, [at])}
    rows = read_edge_columns(table, cells, lambda row: f"{source.name}, edge {row + 1}", options)
    if unused := [key for i, key in enumerate(keys) if i != at and key not in (*rows.columns, options.edge_kind)]:
        said.append(f"{counted(len(unused), 'edge attribute')} left alone: {examples(unused, 6)}")
    report = direction_report(declared_directed, options.directed).adding(*(f"{source.name}: {note}" for note in said))
    ids = parsed_ids(list(g), source.name)
    require_distinct(ids, source.name)
    return Contents(edges._replace(ids=ids, report=report), _attribute_table(source, g), edge_rows=rows)


def _attribute_table(source: Source, g: MultiDiGraph) -> Table | None:
    rows = [{k: v for k, v in data.items() if isinstance(v, str | int | float)} for _, data in g.nodes(data=True)]
    names = [name for name in dict.fromkeys(key for row in rows for key in row) if name.casefold() != "id"]
    if not names:
        return None
    columns = [from_texts([str(row.get(name, "")) for row in rows]) for name in names]
    table = Table.of(source.name, ["id", *names], [from_texts([str(node) for node in g]), *columns], "node")
    table.notation.decimal = "."
    return table


def named_by(g: MultiDiGraph, attribute: str) -> MultiDiGraph:
    """The graph with an attribute for its ids, if every node has a value of its own there."""
    from networkx import relabel_nodes

    names = dict(g.nodes(data=attribute))
    if None in names.values() or "" in names.values() or len(set(names.values())) < len(g):
        return g
    for _, data in g.nodes(data=True):
        del data[attribute]
    return relabel_nodes(g, names)


def with_defaults(g: MultiDiGraph) -> None:
    """Give each node and edge the default attributes that the file declares."""
    for kind, items in ("node_default", g.nodes(data=True)), ("edge_default", g.edges(data=True)):
        for *_, data in items:
            data.update({**g.graph.get(kind, {}), **data})


def refuse_mixed(source: Source, kinds: set[bool], options: ReadOptions) -> None:
    if len(kinds) > 1 and options.directed:
        raise InputError(f"{source.name} mixes directed and undirected edges, so it can be read only as undirected")
