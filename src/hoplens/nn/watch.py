"""What depth does to the hidden states of any torch model, layer by layer."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from hoplens.analysis import measures
from hoplens.analysis.causes import Cause, explained
from hoplens.analysis.diagnose import MEASURES
from hoplens.data.align import as_dataset
from hoplens.data.matrix import Matrix
from hoplens.engine.aggregates import aggregate_named
from hoplens.errors import InputError
from hoplens.graph.graph import Graph, require_graph
from hoplens.nn.reading import Pass, causes_in, size_of
from hoplens.nn.states import States, default_layers, gradient_size, passing_layers
from hoplens.text import table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = dict[str, Any]
_ENDS = {
    "mean": "measured against the end of 'mean' and of attention: all nodes alike",
    "symmetric": "measured against the end of 'symmetric': all nodes alike, but for a factor of sqrt(1 + degree)",
}
_NORMALISING = (
    "GCNConv",
    "SGConv",
    "SSGConv",
    "APPNP",
    "GCN2Conv",
    "LGConv",
    "TAGConv",
    "ARMAConv",
    "ChebConv",
    "FAConv",
)


def _is_symmetric(layer: nn.Module) -> bool:
    if isinstance(own := getattr(layer, "aggregate", None), str):
        return aggregate_named(own).is_symmetric
    return any(cls.__name__ in _NORMALISING for cls in type(layer).__mro__) and getattr(layer, "normalize", True)


def _matrix(state: Tensor) -> Matrix:
    return state.to_dense().reshape(len(state), -1).cpu().double().numpy()


class Watch:
    """What `watch` returns. Printing it shows the table. As a context manager, it stops watching at the end.

    Attributes:
        aggregate: the rule whose limit and energy are measured.
        history: the rows of each `snapshot`, by epoch.
    """

    def __init__(
        self, model: nn.Module, graph: Graph | Tensor, layers: Any, aggregate: Any, labels: Any, split: Any
    ) -> None:
        watched = default_layers(model) if layers is None else list(layers)
        passing = default_layers(model)
        is_symmetric = 2 * sum(map(_is_symmetric, passing)) > len(passing)
        self.aggregate = aggregate_named(aggregate or ("symmetric" if is_symmetric else "mean")).name
        self.history: dict[int, list[Row]] = {}
        self._graph, self._labels, self._states = graph, labels, States(model, watched, follows=layers is None)
        self._split, self._has_rounds = split, bool(passing_layers(model))
        self._measured: tuple[tuple[int, int], list[Row], Pass] | None = None

    def close(self) -> None:
        """Stop watching. What was recorded stays."""
        self._states.close()

    def __enter__(self) -> Watch:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def rows(self) -> list[Row]:
        """For each hidden state of the latest pass: `layer`, `size`, `variance`, `remaining`, `energy` and `rank`.

        `size` is the root mean square; after a backward pass, `gradient` is that of its gradient. Layers rescale their
        values freely, so `remaining` is measured on values scaled to length 1, as a share of the first row's. With
        labels, `separation` is the share of the variance that lies between the classes.
        """
        return self._latest()[0]

    @property
    def causes(self) -> list[Cause]:
        """Those of "smoothing", "fading", "exploding" and "overfitting" for which the latest pass gives evidence."""
        return list(causes_in(self._latest()[1]))

    def reading(self) -> str:
        """Return what the table says, in words, with the remedy for each cause."""
        seen = self._latest()[1]
        if seen.features is not None and not np.isfinite(seen.features).all():
            return "The input has values that are not finite."
        if found := causes_in(seen):
            return " ".join(explained(*each) for each in found.items())
        classes = ". Whether the classes merge takes `labels=`" if seen.classes is None else ", or classes that merge"
        return f"Nothing here shows a signal that fades or explodes{classes}. Low energy alone shows no harm."

    def _latest(self) -> tuple[list[Row], Pass]:
        states, moment = self._states.named(), (self._states.passes, self._states.gradients)
        if self._measured is None or self._measured[0] != moment or not self._states.passes:
            if isinstance(self._graph, Tensor) and states:
                self._graph = Graph.from_edge_index(self._graph, len(states[0][1]))
            graph = self._graph
            if isinstance(graph, Tensor) or not (
                states := [each for each in states if len(each[1]) == graph.num_nodes]
            ):
                raise InputError("nothing was recorded: run the model on this graph while it is watched")
            data = as_dataset(graph, labels=self._labels, split=self._split, task="classes")
            classes = data.targets[0].codes if data.targets else None
            matrices, sizes = [_matrix(state) for _, state in states], [gradient_size(state) for _, state in states]
            has_gradients = not np.isnan(sizes).all()
            rows = [
                {
                    "layer": name,
                    "size": size_of(h),
                    **({"gradient": size} if has_gradients else {}),
                    **self._measures(graph, h, classes),
                }
                for (name, _), h, size in zip(states, matrices, sizes, strict=True)
            ]
            rows = [{**row, "remaining": measures.share(row["remaining"], rows[0]["remaining"])} for row in rows]
            skip, output = states[0][0] == "input", self._states.output
            ends = (
                matrices[0] if skip else None,
                None if output is None or len(output) != graph.num_nodes else _matrix(output),
            )
            self._measured = (
                moment,
                rows,
                Pass(
                    graph, self.aggregate, matrices[skip:], sizes[skip:], classes, data.parts, *ends, self._has_rounds
                ),
            )
        return self._measured[1:]

    def snapshot(self, epoch: int | None = None) -> None:
        """Add the rows of the latest pass to `history`.

        Args:
            epoch: what to file them under; by default one more than the last.
        """
        self.history[max(self.history, default=-1) + 1 if epoch is None else epoch] = self.rows

    def _measures(self, graph: Graph, h: Matrix, classes: Any) -> Row:
        if not np.isfinite(h).all():
            return dict.fromkeys([*MEASURES, *([] if classes is None else ["separation"])], float("nan"))
        unit = h / (np.linalg.norm(h) or 1)
        row = {
            "variance": measures.variance(h),
            "remaining": float("nan") if graph.directed else measures.distance(graph, unit, aggregate=self.aggregate),
            "energy": measures.energy(graph, unit, aggregate=self.aggregate),
            "rank": measures.effective_rank(h),
        }
        return row if classes is None else {**row, "separation": measures.separation(unit, classes)}

    def plot(self) -> Figure:
        """Return a Matplotlib figure of the measures by layer, with those of `history` behind them."""
        from hoplens.analysis.plots import plot_layers

        return plot_layers(self.rows, self.history)

    def __repr__(self) -> str:
        if not self._states.named():
            return "<Watch: waiting for a forward pass>"
        lines = table(list(self.rows[0]), [list(row.values()) for row in self.rows])
        return "\n".join([*lines, _ENDS.get(self.aggregate, f"measured for {self.aggregate!r}"), self.reading()])


def watch(
    model: nn.Module,
    graph: Graph | Tensor,
    *inputs: Any,
    layers: Iterable[nn.Module] | None = None,
    aggregate: Literal["mean", "symmetric"] | None = None,
    labels: Any = None,
    split: Any = None,
) -> Watch:
    """Measure the hidden states of any torch model, and tell over-smoothing from a signal that fades or explodes.

    A layer's row is of the state that the next layer receives, so activations and residual streams count.

    >>> import hoplens as hl
    >>> from hoplens.nn import GCN
    >>> graph, _ = hl.example("karate")
    >>> model = GCN(34, 8, 2, layers=3)
    >>> with watch(model, graph) as seen:
    ...     _ = model(torch.eye(34), graph)
    >>> [row["layer"] for row in seen.rows]
    ['input', 'convs.0', 'convs.1', 'convs.2']

    Args:
        model: the model.
        graph: a Graph, or an edge index, whose directions are then ignored.
        inputs: if given, the model is run on them once, in evaluation mode, and watched no further.
        layers: record the outputs of these modules instead.
        aggregate: which limit and energy to measure; by default "symmetric" for layers like a GCN's, else "mean".
        labels: each node's class, or None. They add how far the classes stay apart, which tells over-smoothing.
        split: the training and held-out nodes, as for `fit`. With labels, it tells overfitting.

    Returns:
        The watch, with `.rows`, `.causes`, `.plot()`, and `.snapshot()` for a history over epochs.
    """
    if not isinstance(graph, Tensor):
        require_graph(graph)
    seen = Watch(model, graph, layers, aggregate, labels, split)
    if inputs:
        modes = [(module, module.training) for module in model.modules()]
        try:
            with seen, torch.no_grad():
                model.eval()(*inputs)
        finally:
            for module, training in modes:
                module.training = training
    return seen
