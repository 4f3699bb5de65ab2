"""The measures of over-smoothing at each layer of any torch model."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from hoplens.analysis import measures
from hoplens.analysis.diagnose import MEASURES
from hoplens.engine.aggregates import AggregateName
from hoplens.errors import InputError
from hoplens.graph.graph import Graph, require_graph
from hoplens.nn.conv import GCNConv
from hoplens.nn.gcn import GCNIIConv
from hoplens.nn.sparse import SparseFeatures
from hoplens.text import table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_MOST_DENSIFIED = 20_000_000  # a larger sparse input gets no row


def _default_layers(model: nn.Module) -> list[nn.Module]:
    """The layers that pass messages (PyG's have `propagate`); failing those, every layer with weights."""
    passing = [m for m in model.modules() if isinstance(m, GCNConv | GCNIIConv) or hasattr(m, "propagate")]
    return passing or [m for m in model.modules() if list(m.parameters(recurse=False))]


class Watch:
    """Keeps each layer's output of the model's latest forward pass, and measures them when asked."""

    def __init__(self, model: nn.Module, graph: Graph | Tensor, layers: Any, aggregate: AggregateName | None) -> None:
        layers = _default_layers(model) if layers is None else list(layers)
        names = {module: name or type(module).__name__ for name, module in model.named_modules()}
        is_mean = all(
            getattr(layer, "aggregate", None) == "mean" or getattr(layer, "aggr", None) == "mean" for layer in layers
        )
        self._graph = graph
        self._aggregate: AggregateName = aggregate or ("mean" if is_mean else "symmetric")
        self._states: list[tuple[str, Tensor]] = []
        self._rows: list[dict[str, Any]] | None = None
        self._hooks = [model.register_forward_pre_hook(self._begin)]
        self._hooks += [layer.register_forward_hook(partial(self._keep, names.get(layer, "layer"))) for layer in layers]

    def _begin(self, model: nn.Module, args: Any) -> None:
        self._states, self._rows = [], None
        first = args[0] if args else None
        first = first.matrix if isinstance(first, SparseFeatures) else getattr(first, "x", first)
        if isinstance(first, Tensor) and (first.layout == torch.strided or first.numel() <= _MOST_DENSIFIED):
            self._keep("input", model, args, first)

    def _keep(self, name: str, layer: nn.Module, args: Any, output: Any) -> None:
        output = output[0] if isinstance(output, tuple) else output
        if isinstance(output, Tensor) and output.is_floating_point() and output.dim() > 0:
            self._states.append((name, output.detach().clone()))
            self._rows = None

    def close(self) -> None:
        """Stop watching. What was recorded stays."""
        for hook in self._hooks:
            hook.remove()

    def __enter__(self) -> Watch:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def rows(self) -> list[dict[str, Any]]:
        """For each layer: its name, variance, remaining, energy and rank.

        Layers rescale their values freely, so `remaining` is measured on values scaled to length 1, as a
        share of the first row's.
        """
        if self._rows is None:
            graph = self._graph
            if isinstance(graph, Tensor) and self._states:
                graph = Graph.from_edge_index(graph, len(self._states[0][1]))
            states = [(name, h) for name, h in self._states if len(h) == getattr(graph, "num_nodes", None)]
            if not states or isinstance(graph, Tensor):
                raise InputError("nothing was recorded: run the model on this graph while it is watched")
            rows = [self._measured(graph, name, h) for name, h in states]
            self._rows = [{**row, "remaining": measures.share(row["remaining"], rows[0]["remaining"])} for row in rows]
        return self._rows

    def _measured(self, graph: Graph, name: str, state: Tensor) -> dict[str, Any]:
        h = state.to_dense().reshape(len(state), -1).cpu().double()
        unit = (h / (h.norm() or 1)).numpy()
        distance = (
            float("nan")
            if graph.directed or not h.isfinite().all()
            else measures.distance(graph, unit, aggregate=self._aggregate)
        )
        values = (
            measures.variance(h),
            distance,
            measures.energy(graph, unit, aggregate=self._aggregate),
            measures.effective_rank(h),
        )
        return {"layer": name, **dict(zip(MEASURES, values, strict=True))}

    def plot(self) -> Figure:
        from hoplens.analysis.plots import panels

        first = self.rows[0]["layer"] != "input"
        return panels(
            {name: [row[name] for row in self.rows] for name in MEASURES}, range(first, len(self.rows) + first), "layer"
        )

    def __repr__(self) -> str:
        if not self._states:
            return "<Watch: waiting for a forward pass>"
        return "\n".join(table(["layer", *MEASURES], [list(row.values()) for row in self.rows]))


def watch(
    model: nn.Module, graph: Graph | Tensor, *inputs: Any, layers: Any = None, aggregate: AggregateName | None = None
) -> Watch:
    """Record the measures of over-smoothing at each layer of a model, as `.rows`, a printed table or `.plot()`.

    >>> import hoplens as hl
    >>> from hoplens.nn import GCN
    >>> graph, _ = hl.example("karate")
    >>> model = GCN(34, 8, 2, layers=3)
    >>> with watch(model, graph) as seen:
    ...     _ = model(torch.eye(34), graph)
    >>> [row["layer"] for row in seen.rows]
    ['input', 'convs.0', 'convs.1', 'convs.2']

    Args:
        graph: a Graph, or an edge index, whose directions are then ignored.
        inputs: if given, the model is run on them once, in evaluation mode, and watched no further.
        layers: the modules to record; by default those that pass messages.
        aggregate: which limit and energy to measure; by default "mean" if the layers take means, else "symmetric".
    """
    if not isinstance(graph, Tensor):
        require_graph(graph)
    seen = Watch(model, graph, layers, aggregate)
    if inputs:
        modes = [(module, module.training) for module in model.modules()]
        try:
            with seen, torch.no_grad():
                model.eval()(*inputs)
        finally:
            for module, training in modes:
                module.training = training
    return seen
