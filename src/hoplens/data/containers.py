"""Objects of other libraries that hold both a graph and its features: PyG's Data, and AnnData."""

from __future__ import annotations

from typing import Any

from hoplens.errors import InputError, examples
from hoplens.graph.convert import on_cpu
from hoplens.graph.graph import Graph, require_graph


def is_pyg_data(value: Any) -> bool:
    return hasattr(value, "edge_stores")


def is_anndata(value: Any) -> bool:
    return hasattr(value, "obs_names")


def cell_matrix(data: Any) -> Any:
    """The matrix X of an AnnData, in memory."""
    if data.X is None:
        raise InputError("the AnnData has no matrix X; pass one of its layers, or of obsm")
    return data.X.to_memory() if hasattr(data.X, "to_memory") else data.X


def as_graph(graph: Any) -> Graph:
    """A Graph, or that of a container. Its edges keep their directions unless all go both ways."""
    if isinstance(graph, Graph):
        return graph
    if is_pyg_data(graph):
        if getattr(graph, "edge_index", None) is None:
            raise InputError("the Data has no edge_index; for a HeteroData, pass its to_homogeneous()")
        weights = on_cpu(getattr(graph, "edge_weight", None))
        listed = Graph.from_edge_index(graph.edge_index, graph.num_nodes, weights=weights, directed=True)
        return Graph.from_scipy(listed.to_scipy().T, rows="receivers")
    if is_anndata(graph):
        keys = [key for key in graph.obsp if not key.endswith("distances")]
        keys = ["connectivities"] if "connectivities" in keys else keys
        if len(keys) != 1:
            raise InputError(
                f"the AnnData must hold one graph in obsp, but it has {examples(keys) or 'none'}. "
                "Make one with Graph.from_points(adata), or Graph.from_scipy(adata.obsp[key], rows='receivers')"
            )
        return Graph.from_scipy(graph.obsp[keys[0]], nodes=graph.obs_names.to_numpy(object), rows="receivers")
    require_graph(graph)
    return graph


def unpacked(graph: Any, x: Any) -> tuple[Graph, Any]:
    """The graph, and x; where x is None, the features that came with the graph, if any did."""
    if x is None and not isinstance(graph, Graph):
        x = graph if is_anndata(graph) and graph.X is not None else getattr(graph, "x", None)
    return as_graph(graph), x
