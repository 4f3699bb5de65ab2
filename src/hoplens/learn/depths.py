"""GCNs of several depths side by side: their scores, and how smooth their last hidden layer is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict

from hoplens.data.align import as_dataset
from hoplens.data.dataset import Dataset
from hoplens.data.forms import GraphLike
from hoplens.errors import InputError, counted
from hoplens.learn.gcn import fit
from hoplens.learn.model import Model
from hoplens.nn.watch import watch
from hoplens.text import table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class DepthRun(TypedDict):
    """One depth's training.

    Attributes:
        layers: the depth.
        epochs: the epoch whose weights were kept.
        validation_score: its score on the validation nodes.
        test_score: on the test nodes; None if there are none.
        energy: that of its last hidden layer. The lower, the smoother.
        rank: the effective rank of that layer.
    """

    layers: int
    epochs: int
    validation_score: float
    test_score: float | None
    energy: float
    rank: float


@dataclass(frozen=True, repr=False)
class Depths:
    """What `compare_depths` returns. Printing it shows a table.

    Attributes:
        best: the model that is best on validation; of equals, the shallowest.
        runs: the scores and measures of each depth.
    """

    best: Model
    runs: list[DepthRun]

    def plot(self) -> Figure:
        """Return a Matplotlib figure of the scores and measures by depth."""
        from hoplens.analysis.plots import plot_depths

        return plot_depths(self.runs, self.best.metric, self.best.settings.layers)

    def summary(self) -> list[str]:
        """Return the table and its meaning, as lines of text."""
        best = self.best
        header = ["layers", "best epoch", f"validation {best.metric}", f"test {best.metric}", "energy", "rank"]
        no_graph = ["no graph", "", best.no_graph_validation_score, best.no_graph_score, "", ""]
        rows: list[list[Any]] = [*(list(run.values()) for run in self.runs), no_graph]
        lines = table(header, [[float("nan") if value is None else value for value in row] for row in rows])
        lines += ["", "Energy and rank are those of the last hidden layer: the lower, the smoother."]
        if len(self.runs) > 1:
            lines.append(f"The best on validation has {counted(best.settings.layers, 'layer')}.")
        if best.scoring.merit(best.validation_score) < best.scoring.merit(best.no_graph_validation_score or 0):
            lines.append("On validation it loses to using no graph. With no network flag, train tries other models.")
        return lines

    def __repr__(self) -> str:
        return "\n".join(self.summary())


def _run(model: Model, data: Dataset) -> DepthRun:
    network = model.network
    last_hidden = network.convs[-1:] if network.last is not None else network.convs[-2:][:1]
    inputs, graph = model.inputs(data)
    seen = watch(network, graph, inputs, graph, layers=last_hidden or [network.last or network]).rows[-1]
    return DepthRun(
        layers=model.settings.layers,
        epochs=model.epochs,
        validation_score=model.validation_score,
        test_score=model.test_score,
        energy=seen["energy"],
        rank=seen["rank"],
    )


def compare_depths(
    graph: Dataset | GraphLike,
    x: Any = None,
    labels: Any = None,
    split: Any = None,
    *,
    layers: Sequence[int] | None = (2, 4, 8),
    **options: Any,
) -> Depths:
    """Train a GCN of each depth, and keep the one that validates best.

    Args:
        graph: a `Dataset`, or the graph.
        x: the features, as for `hoplens.nn.fit`.
        labels: classes or numbers, likewise.
        split: the training, validation and test nodes, likewise.
        layers: the depths. None trains only that of the preset, or the default.
        options: the other keywords of `hoplens.nn.fit`.

    Returns:
        The best model, and each depth's scores and measures.
    """
    if layers is not None and not len(layers):
        raise InputError("`layers=` must name a depth")
    runs: list[dict[str, Any]] = [{}] if layers is None else [{"layers": depth} for depth in sorted(set(layers))]
    data = as_dataset(graph, x, labels, split, options.pop("task", None), options.pop("columns", None))
    models = [fit(data, **options, **run) for run in runs]
    return Depths(
        max(models, key=lambda model: model.scoring.merit(model.validation_score)),
        [_run(model, data) for model in models],
    )
