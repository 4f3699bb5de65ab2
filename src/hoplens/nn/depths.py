"""GCNs of several depths side by side: their scores, and how smooth their last hidden layer is."""

from __future__ import annotations

from typing import Any

from hoplens.graph.graph import Graph
from hoplens.nn.model import Model
from hoplens.nn.watch import watch


def depth_summary(model: Model, graph: Graph, x: Any) -> dict[str, Any]:
    network = model.network
    last_hidden = network.convs[-1:] if network.last is not None else network.convs[-2:][:1]
    seen = watch(network, graph, *model.inputs(graph, x), layers=last_hidden or [network.last or network]).rows[-1]
    return {
        "layers": model.settings.layers,
        "epochs": model.epochs,
        "validation_score": model.validation_score,
        "test_score": model.test_score,
        "energy": seen["energy"],
        "rank": seen["rank"],
    }
