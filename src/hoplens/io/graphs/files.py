"""Formats that hold a whole graph: GraphML, GEXF, GML, node-link JSON and Cytoscape's SIF.

NetworkX reads the first four. Each is handed to it as a directed multigraph, so that every record comes
back as the file lists it, and our own rules then merge repeats.
"""

from __future__ import annotations

import io
import json
import re
import warnings
from functools import partial
from typing import Any
from xml.etree import ElementTree

import networkx as nx

from hoplens.data.arrow import from_texts
from hoplens.data.id_columns import parsed_ids
from hoplens.data.join import find_column
from hoplens.errors import InputError, counted, examples, shown
from hoplens.graph.convert import direction_report, networkx_edges
from hoplens.graph.edges import Edges, number_edges
from hoplens.graph.ids import require_distinct
from hoplens.io.options import ReadOptions
from hoplens.io.source import Source
from hoplens.io.tables.table import Batch, Table


def _directed_xml(source: Source, default: str, own: str, options: ReadOptions) -> tuple[Any, bool]:
    """The XML with every edge marked as directed, and whether it was declared so."""
    with source.open() if source.encoding == "utf-8-sig" else source.text() as stream:
        root = ElementTree.parse(stream).getroot()
    graphs = root.findall("{*}graph")
    if len(graphs) != 1:
        raise InputError(f"{source.name} must hold one graph; it holds {len(graphs)}")
    usual = graphs[0].get(default, "undirected")
    kinds = {edge.attrib.pop(own, usual) in ("directed", "true") for edge in root.iterfind(".//{*}edge")}
    if len(kinds) > 1 and options.directed:
        raise InputError(f"{source.name} mixes directed and undirected edges, so it can be read only as undirected")
    for edge in root.iterfind(".//{*}edge"):
        edge.attrib.pop("id", None)  # NetworkX would keep only one of two edges that share an id
    for graph in root.iterfind(".//{*}graph"):
        graph.set(default, "directed")
    return root, True in kinds


def _graphml(source: Source, options: ReadOptions) -> tuple[Any, bool]:
    root, declared = _directed_xml(source, "edgedefault", "directed", options)
    g = nx.read_graphml(io.BytesIO(ElementTree.tostring(root)), force_multigraph=True)
    for kind, items in ("node_default", g.nodes(data=True)), ("edge_default", g.edges(data=True)):
        for *_, data in items:
            data.update({**g.graph.get(kind, {}), **data})
    return g, declared


def _gexf(source: Source, options: ReadOptions) -> tuple[Any, bool]:
    root, declared = _directed_xml(source, "defaultedgetype", "type", options)
    g = nx.read_gexf(io.BytesIO(ElementTree.tostring(root)))
    for _, data in g.nodes(data=True):
        data.update({**g.graph.get("node_default", {}), **data})
    return g, declared


def _gml(source: Source, options: ReadOptions) -> tuple[Any, bool]:
    with source.text() as stream:
        text = stream.read()
    declared = bool(re.search(r"[\s\[]directed\s+1\s", text))
    text = re.sub(r'("[^"]*")|\b(?:directed|multigraph)\s+[01]\b', lambda match: match[1] or "", text)
    g = nx.parse_gml(re.sub(r"(?m)^\s*graph\s*\[", "graph [ directed 1 multigraph 1 ", text, count=1), label=None)
    labels = dict(g.nodes(data="label"))
    if None not in labels.values() and len(set(labels.values())) == len(g):  # NetworkX keeps its names there
        for _, data in g.nodes(data=True):
            del data["label"]
        g = nx.relabel_nodes(g, labels)
    return g, declared


def _node_link(source: Source, options: ReadOptions) -> tuple[Any, bool]:
    with source.text() as stream:
        data = json.load(stream)
    key = next((key for key in ("links", "edges") if key in data), None)
    if key is None or "nodes" not in data:
        raise InputError(f"{source.name} must have the keys 'nodes' and 'links' (or 'edges'), as node-link JSON does")
    nodes, links = data["nodes"], data[key]
    naming = next((key for key in ("id", "key", "name") if all(key in node for node in nodes)), None)
    ids = [str(node.pop(naming)).strip() if naming else str(i) for i, node in enumerate(nodes)]
    require_distinct(parsed_ids(ids, source.name), source.name)
    ends = [link[end] for link in links for end in ("source", "target")]
    listed = set(ids)
    by_position = all(type(end) is int for end in ends) and (naming != "id" or not listed.issuperset(map(str, ends)))
    for link in links:
        link.pop("key", None)
        for end in "source", "target":
            if not (0 <= link[end] < len(ids) if by_position else str(link[end]).strip() in listed):
                raise InputError(f"{source.name}: a link names {shown(link[end])}, which is not among the nodes")
            link[end] = ids[link[end]] if by_position else str(link[end]).strip()
    for item in *nodes, *links:
        item.update(item.pop("attributes", {}))
    named = [{**node, "id": name} for node, name in zip(nodes, ids, strict=True)]
    g = nx.node_link_graph({"nodes": named, "edges": links}, directed=True, multigraph=True, edges="edges")
    return g, bool(data.get("directed"))


def _sif(source: Source) -> Edges:
    """Each line is a node alone, or a source, a relation and one or more targets."""
    with source.blamed(), source.text() as stream:
        text = stream.read()
    separator = "\t" if "\t" in text else None
    names, pairs = [], []
    for number, line in enumerate(text.split("\n"), 1):
        cells = [cell.strip() for cell in line.split(separator) if cell.strip()]
        if len(cells) == 2:
            raise InputError(f"{source.name}, line {number}: a relation has no target: {shown(line)}")
        names += cells[:1]
        pairs += [end for target in cells[2:] for end in (cells[0], target)]
    ids = parsed_ids(pairs + names, source.name)
    return number_edges(ids[: len(pairs) : 2], ids[1 : len(pairs) : 2], sorted(set(ids.tolist())))


def _attribute_table(source: Source, g: Any, ids: list[str]) -> Table | None:
    rows = [{k: v for k, v in data.items() if isinstance(v, str | int | float)} for _, data in g.nodes(data=True)]
    names = [name for name in dict.fromkeys(key for row in rows for key in row) if name.casefold() != "id"]
    if not names:
        return None
    columns = [from_texts(ids), *(from_texts([str(row.get(name, "")) for row in rows]) for name in names)]
    return Table(source.name, ["id", *names], lambda used: [partial(Batch, columns, f"{source.name}, node", 1)])


_READERS = {"graphml": _graphml, "gexf": _gexf, "gml": _gml, "json": _node_link}


def read_graph_file(source: Source, options: ReadOptions) -> tuple[Edges, Table | None]:
    """The edges, and the nodes' attributes as a table."""
    if source.format == "sif":
        return _sif(source), None
    with source.blamed(source.format.upper()), warnings.catch_warnings(action="ignore"):
        g, declared = _READERS[source.format](source, options)
    keys = [key for key in dict.fromkeys(k for *_, data in g.edges(data=True) for k in data) if key != "id"]
    at = None if options.unweighted else find_column(keys, options.weight or "weight")
    if at is None and options.weight and not options.unweighted:
        raise InputError(
            f"--weight: the edges of {source.name} have no {shown(options.weight)}; they have {examples(keys, 12)}"
        )
    try:
        edges = networkx_edges(g, None if at is None else keys[at], True)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from None
    report = direction_report(declared, options.directed)
    if unused := [key for i, key in enumerate(keys) if i != at]:
        report = report.adding(
            f"{source.name}: {counted(len(unused), 'edge attribute')} left alone: {examples(unused, 6)}"
        )
    ids = parsed_ids(list(g), source.name)
    require_distinct(ids, source.name)
    return edges._replace(ids=ids, report=report), _attribute_table(source, g, [str(node) for node in g])
