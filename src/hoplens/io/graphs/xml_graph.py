"""GraphML and GEXF. The XML is first brought into the form that NetworkX reads in full."""

from __future__ import annotations

import copy
import io
import re
from xml.etree import ElementTree

from hoplens.errors import InputError
from hoplens.io.edge_source import Contents, Request
from hoplens.io.graphs.from_networkx import contents_of, refuse_mixed, with_defaults
from hoplens.io.options import ReadOptions
from hoplens.io.source import Source

_GEXF_TYPES = {"short": "integer", "byte": "integer", "biginteger": "long", "bigdecimal": "double"}
_NETWORKX_TYPES = ("integer", "long", "float", "double", "boolean")


def _directed_xml(source: Source, default: str, own: str, options: ReadOptions) -> tuple[ElementTree.Element, bool]:
    """The XML with every edge marked as directed, and whether any was declared so."""
    with source.open() if source.encoding == "utf-8-sig" else source.text() as stream:
        root = ElementTree.parse(stream).getroot()
    graphs = root.findall("{*}graph")
    if len(graphs) != 1:
        raise InputError(f"{source.name} must hold one graph; it holds {len(graphs)}")
    kinds = set()
    for parent in list(root.iter()):
        for edge in parent.findall("{*}edge"):
            kind = edge.attrib.pop(own, parent.get(default) or graphs[0].get(default, "undirected"))
            kinds.add(kind in ("directed", "true", "mutual"))
            edge.attrib.pop("id", None)  # NetworkX would keep only one of two edges that share an id
            if kind == "mutual" and edge.attrib["source"] != edge.attrib["target"]:
                mirror = copy.copy(edge)
                mirror.attrib = {**edge.attrib, "source": edge.attrib["target"], "target": edge.attrib["source"]}
                parent.append(mirror)
    refuse_mixed(source, kinds, options)
    graphs[0].set(default, "directed")
    return root, True in kinds


def _as_file(root: ElementTree.Element) -> io.BytesIO:
    return io.BytesIO(ElementTree.tostring(root))


def _assign_key(root: ElementTree.Element, key: ElementTree.Element) -> None:
    """NetworkX drops the default of a key for all elements. It is for the kinds that use the key, or else for both."""
    kinds, name = ("node", "edge"), key.attrib["id"]
    users = [kind for kind in kinds if any(d.get("key") == name for d in root.iterfind(f".//{{*}}{kind}/{{*}}data"))]
    for kind in users or kinds:
        own = copy.deepcopy(key)
        own.attrib.update({"id": f"{name} for {kind}", "for": kind})
        root.append(own)


def read_graphml(source: Source, request: Request) -> Contents:
    import networkx

    notes = []
    with source.reading("GraphML"):
        root, declared = _directed_xml(source, "edgedefault", "directed", request.options)
        (top,) = root.findall("{*}graph")
        for node in list(top.iterfind(".//{*}node")):
            node.attrib.pop("yfiles.foldertype", None)
            for inner in node.findall("{*}graph"):
                node.remove(inner)
                top.extend(child for child in inner if not child.tag.endswith("data"))
                notes = ["graphs inside nodes were read as part of the whole"]
        for parent in root.iterfind(".//{*}Geometry/.."):  # where yEd draws a node
            parent.remove(parent.findall("{*}Geometry")[0])
        for key in root.findall("{*}key"):
            if key.get("for", "all") == "all":
                _assign_key(root, key)
        g = networkx.read_graphml(_as_file(root), force_multigraph=True)
    with_defaults(g)
    return contents_of(source, g, declared, request.options, *notes)


def read_gexf(source: Source, request: Request) -> Contents:
    import networkx

    with source.reading("GEXF"):
        root, declared = _directed_xml(source, "defaultedgetype", "type", request.options)
        for element in root.iter():  # each version and spelling of the namespace has the same graph
            element.tag = re.sub(r"^(\{[^}]*(?<!/viz)\})?(?!\{)", "{http://www.gexf.net/1.2draft}", element.tag)
        for attribute in root.iterfind(".//{*}attribute"):
            kind = attribute.get("type", "string").lower()
            attribute.set("type", _GEXF_TYPES.get(kind, kind if kind in _NETWORKX_TYPES else "string"))
        g = networkx.read_gexf(_as_file(root))
    with_defaults(g)
    return contents_of(source, g, declared, request.options)
