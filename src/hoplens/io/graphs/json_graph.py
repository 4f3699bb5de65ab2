"""Graphs in JSON: node-link, as D3 and NetworkX write it, and Cytoscape's."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hoplens.data.id_columns import parsed_ids
from hoplens.errors import InputError, shown
from hoplens.graph.ids import require_distinct
from hoplens.io.edge_source import Contents, Request
from hoplens.io.graphs.from_networkx import contents_of, named_by
from hoplens.io.options import ReadOptions
from hoplens.io.source import Source

if TYPE_CHECKING:
    from networkx import MultiDiGraph

_CYTOSCAPE_OWN = ("SUID", "selected", "idInt", "value", "parent")  # its bookkeeping, which is no feature


def _load(source: Source) -> Any:
    with source.text() as stream:
        return json.load(stream)


def read(source: Source, request: Request) -> Contents:
    with source.reading("JSON"):
        data = _load(source)
        elements = _cytoscape_elements(data)
        g = _node_link(source, data) if elements is None else _cytoscape(source, elements)
    declared = isinstance(data, dict) and bool(data.get("directed"))
    return contents_of(source, g, declared or (elements is not None and request.options.directed), request.options)


def _cytoscape_elements(data: Any) -> list[dict[str, Any]] | None:
    """The `data` of each node and edge, from any of the forms that Cytoscape.js takes."""
    elements = data.get("elements", data) if isinstance(data, dict) else data
    if isinstance(elements, dict):
        elements = [*elements.get("nodes", ()), *elements.get("edges", ())]
    wrapped = [item.get("data") if isinstance(item, dict) and "id" not in item else None for item in elements]
    return wrapped if wrapped and all(isinstance(item, dict) for item in wrapped) else None  # type: ignore[return-value]


def _require_listed(source: Source, end: object, is_listed: bool) -> None:
    if not is_listed:
        raise InputError(f"{source.name}: a link names {shown(end)}, which is not among the nodes")


def _cytoscape(source: Source, elements: list[dict[str, Any]]) -> MultiDiGraph:
    import networkx

    edges = [item for item in elements if "source" in item and "target" in item]
    nodes = [item for item in elements if not ("source" in item and "target" in item)]
    # NetworkX writes each id twice, and reads the one called `value`.
    own_values = {
        str(node["id"]): node["value"] for node in nodes if str(node.get("value", node["id"])) != str(node["id"])
    }
    ids = [str(node["id"]) for node in nodes]
    require_distinct(parsed_ids(ids, source.name), source.name)
    listed = set(ids)
    for i, edge in enumerate(edges):
        edge.update(source=str(edge["source"]), target=str(edge["target"]), key=i)
        for end in edge["source"], edge["target"]:
            _require_listed(source, end, end in listed)
    wrapped = {
        "nodes": [{"data": {**node, "value": name}} for node, name in zip(nodes, ids, strict=True)],
        "edges": [{"data": edge} for edge in edges],
    }
    g = networkx.cytoscape_graph({"data": {}, "directed": True, "multigraph": True, "elements": wrapped})
    for name, data in g.nodes(data=True):
        if data.get("shared_name") == data.get("name") or str(data.get("shared_name")) == name:
            data.pop("shared_name", None)
        for key in _CYTOSCAPE_OWN:
            data.pop(key, None)
        if name in own_values:
            data["value"] = own_values[name]
    for *_, data in g.edges(data=True):
        for key in "source", "target", "key", "SUID", "selected":
            data.pop(key, None)
    # The desktop program numbers its nodes anew in each session. NetworkX's numbers, repeated in `value`, are ids.
    is_numbered = all(node.isdecimal() for node in ids) and not all(
        "value" in node and str(node["id"]) not in own_values for node in nodes
    )
    g = named_by(g, "name") if is_numbered else g
    for name, data in g.nodes(data=True):
        if str(data.get("name")) == name:
            del data["name"]
    return g


def _node_link(source: Source, data: Any) -> MultiDiGraph:
    import networkx

    key = next((key for key in ("links", "edges") if isinstance(data, dict) and key in data), None)
    if key is None or "nodes" not in data:
        raise InputError(
            f"{source.name} is JSON, but no graph: that has the keys 'nodes' and 'links' (or 'edges'), "
            "or Cytoscape's 'elements'"
        )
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
            name = str(link[end]).strip()
            _require_listed(source, link[end], 0 <= link[end] < len(ids) if by_position else name in listed)
            link[end] = ids[link[end]] if by_position else name
    for item in *nodes, *links:
        item.update(item.pop("attributes", {}))
    named = [{**node, "id": name} for node, name in zip(nodes, ids, strict=True)]
    return networkx.node_link_graph({"nodes": named, "edges": links}, directed=True, multigraph=True, edges="edges")


def features(source: Source, options: ReadOptions) -> NDArray[np.float64]:
    with source.reading("JSON"):
        data = _load(source)
    try:
        return np.array(data, np.float64)
    except (TypeError, ValueError):
        raise InputError(
            f"{source.name} is JSON, which serves as features only if it is a list of numbers or of equally long "
            "rows of them. Save values by id as CSV, with a column 'id', and give that as `nodes=`"
        ) from None
