"""GCNs of several depths side by side, each beside a linear model after as many rounds, with the causes of a loss."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

import numpy as np

from hoplens.analysis.causes import EXPLODED, FADED, Cause, explained
from hoplens.data.align import as_dataset
from hoplens.data.dataset import Dataset
from hoplens.data.forms import GraphLike
from hoplens.data.matrix import Features
from hoplens.engine.aggregates import MEAN, SYMMETRIC
from hoplens.engine.rounds import Rounds
from hoplens.engine.rule import Rule
from hoplens.errors import InputError, counted
from hoplens.graph.graph import without_edges
from hoplens.learn.candidates.network import GivenGCN
from hoplens.learn.gcn import Diverged, fit
from hoplens.learn.model import Model
from hoplens.learn.probe import Probe, smoothed
from hoplens.learn.problem import Deadline, Problem, posed
from hoplens.learn.relations import Relations
from hoplens.learn.settings import Settings
from hoplens.learn.split import Split
from hoplens.learn.training import network_of
from hoplens.learn.view import View
from hoplens.nn.watch import watch
from hoplens.text import table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEAST_LOSS = 0.03  # of a score that has no unit
_SHARE_OF_THE_LOSS = 1 / 3  # that a cause must account for


class DepthRun(TypedDict):
    """One depth's training.

    Attributes:
        layers: the depth.
        epochs: the epoch whose weights were kept.
        validation_score: its score on the validation nodes.
        test_score: on the test nodes; None if there are none.
        training_score: on the training nodes.
        linear_score: the validation score of a linear model after as many plain rounds.
        growth: the size of the last hidden layer over that of the first, under the starting weights.
        no_edges_score: where the signal fades, the validation score of the same training with no edges; else None.
        energy: that of its last hidden layer. A faded signal has a low one too, so it names no cause.
        rank: the effective rank of that layer.
        causes: of a loss against fewer layers or rounds: any of "smoothing", "fading", "exploding", "overfitting".
        reasons: the evidence for each cause and its remedy, in words.
    """

    layers: int
    epochs: int
    validation_score: float
    test_score: float | None
    training_score: float
    linear_score: float
    growth: float
    no_edges_score: float | None
    energy: float
    rank: float
    causes: list[Cause]
    reasons: list[str]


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
        shown = {"layers": "layers", "epochs": "epoch", "training_score": "training", "validation_score": "validation"}
        shown |= {
            "linear_score": "linear",
            "test_score": "test",
            "growth": "growth",
            "energy": "energy",
            "rank": "rank",
        }
        rows: list[list[Any]] = [[*(dict(run)[key] for key in shown), ", ".join(run["causes"])] for run in self.runs]
        rows.append(["no graph", "", "", best.no_graph_validation_score, "", best.no_graph_score, "", "", "", ""])
        lines = table([*shown.values(), "causes"], [[np.nan if cell is None else cell for cell in row] for row in rows])
        lines += ["", f"Scores are {best.metric}. Linear: a linear model after as many rounds, on validation."]
        lines.append("Growth: the last hidden layer's size over the first one's, under the starting weights.")
        lines += [f"{counted(run['layers'], 'layer')}. {reason}" for run in self.runs for reason in run["reasons"]]
        if len(self.runs) > 1:
            lines.append(f"The best on validation has {counted(best.settings.layers, 'layer')}.")
        if best.scoring.merit(best.validation_score) < best.scoring.merit(best.no_graph_validation_score or 0):
            lines.append("On validation it loses to using no graph. With no network flag, train tries other models.")
        return lines

    def __repr__(self) -> str:
        return "\n".join(self.summary())


class _Control(NamedTuple):
    """A linear model's validation scores after 0, 1, ... plain rounds."""

    scores: list[float]
    margin: float  # two scores that differ by less are alike

    @staticmethod
    def of(problem: Problem, split: Split, settings: Settings, rounds: int) -> _Control:
        view, metric = problem.view, problem.metric
        numbers = next(smoothed(view, Rule(), 0, len(split.train.rows), None))
        start = np.hstack([numbers, view.schema.indicators(view.data)], dtype=np.float64)
        start = np.where(np.isnan(start), np.nansum(start, axis=0) / np.maximum((start == start).sum(axis=0), 1), start)
        rule = Rule(SYMMETRIC if settings.aggregate == "symmetric" else MEAN, settings.initial_residual)
        probe = Probe(split, metric, start, keeps_scale=numbers.shape[1] != view.schema.width)
        found = [probe.scores(start), *map(probe.scores, Rounds(Features(view.graph, start), rule).each(rounds))]
        error = max(found, key=lambda each: metric.merit(each[0]))[1]
        return _Control([score for score, _, _ in found], max(2 * error, _LEAST_LOSS * (metric.sign > 0)))


def _hidden_rows(model: Model, network: Any, data: Dataset) -> list[dict[str, Any]]:
    """The measures of the first hidden layer, and of the last."""
    hidden = list(network.convs if network.last is not None else network.convs[:-1]) or [network.last or network]
    inputs, graph = model.inputs(data)
    return watch(network, graph, inputs, graph, layers=list(dict.fromkeys([hidden[0], hidden[-1]]))).rows[1:]


def _measured(model: Model, problem: Problem, split: Split, control: _Control) -> DepthRun:
    data, settings, trained = problem.view.data, model.settings, model.network
    sizes = len(model.members["GCN"].learned["fill"]), problem.train.width
    at_start = _hidden_rows(model, network_of("gcn", settings, *sizes, {}, model.seed, model.device), data)
    last, outputs = (
        _hidden_rows(model, trained, data)[-1],
        model.blended(model.view_of(data), None, split.train.rows)[0],
    )
    return DepthRun(
        layers=settings.layers,
        epochs=model.epochs,
        validation_score=model.validation_score,
        test_score=model.test_score,
        training_score=problem.metric.score(model.scale.restored(outputs), split.train),
        linear_score=control.scores[settings.layers],
        growth=at_start[-1]["size"] / (at_start[0]["size"] or 1),
        no_edges_score=None,
        energy=last["energy"],
        rank=last["rank"],
        causes=[],
        reasons=[],
    )


def _diverged(layers: int, control: _Control) -> DepthRun:
    nothing: Any = dict.fromkeys(DepthRun.__annotations__, np.nan) | dict.fromkeys(("test_score", "no_edges_score"))
    found = {"layers": layers, "epochs": 0, "linear_score": control.scores[layers], "causes": ["exploding"]}
    return nothing | found | {"reasons": [explained("exploding", "the loss was not finite")]}


def _without_edges(model: Model, problem: Problem) -> float:
    """The validation score of the same training, when no node hears another."""
    view, learner = problem.view, GivenGCN("gcn", model.settings)
    data = Dataset(
        without_edges(view.graph.ids, view.graph.report), view.data.x, view.data.columns, table=view.data.table
    )
    alone = problem._replace(view=View(data, Relations(data), view.schema, None, view.seed, view.device))
    return problem.score(learner.outputs(learner.fit(alone, Deadline()), alone.view, None, problem.validation.rows))


def _causes(
    run: DepthRun, model: Model, problem: Problem, control: _Control, reached: float
) -> Iterator[tuple[Cause, str]]:
    """`reached` is the best validation score of a shallower network. It may fill in the run's `no_edges_score`."""
    merit, margin, settings, growth = problem.metric.merit, control.margin, model.settings, run["growth"]
    rounds, linear = max(enumerate(control.scores[: run["layers"] + 1]), key=lambda pair: merit(pair[1]))
    own, trained, after = (run[key] for key in ("validation_score", "training_score", "linear_score"))
    loss = max(merit(linear), merit(reached)) - merit(own)
    if not loss > margin:
        return
    enough = max(margin, _SHARE_OF_THE_LOSS * loss)
    if merit(linear) - merit(after) > enough and not (settings.residual or settings.jumping_knowledge):
        fall = f"from {linear:.3f} after {counted(rounds, 'round')} to {after:.3f} after {run['layers']}"
        yield "smoothing", f"with no network at all, a linear model falls {fall}"
    if not growth < EXPLODED:
        yield "exploding", f"from the first hidden layer to the last, the signal starts {growth:.2g} times as large"
    elif growth < FADED:
        alone = run["no_edges_score"] = _without_edges(model, problem)
        shallow = model.no_graph_validation_score or 0
        if merit(shallow) - merit(alone) > margin:
            control_says = f"with no edges at all these layers score {alone:.3f}, where two score {shallow:.3f}"
            yield "fading", f"{growth:.1g} of the signal reaches the last hidden layer at the start, and {control_says}"
    elif (
        merit(after) - merit(own) > enough
        and merit(trained) - merit(own) > 2 * margin
        and merit(trained) > merit(after)
    ):
        scores = f"{trained:.3f} on the training nodes and {own:.3f} on validation"
        yield "overfitting", f"it scores {scores}, where a linear model after as many rounds gets {after:.3f}"


def compare_depths(
    graph: Dataset | GraphLike,
    x: Any = None,
    labels: Any = None,
    split: Any = None,
    *,
    layers: Sequence[int] | None = (2, 4, 8),
    **options: Any,
) -> Depths:
    """Train a GCN of each depth, keep the one that validates best, and name the causes of any other's loss.

    Args:
        graph: a `Dataset`, or the graph.
        x: the features, as for `hoplens.nn.fit`.
        labels: classes or numbers, likewise.
        split: the training, validation and test nodes, likewise.
        layers: the depths. None trains only that of the preset, or the default.
        options: the other keywords of `hoplens.nn.fit`.

    Returns:
        The best model, and each depth's scores, measures and causes.
    """
    if layers is not None and not len(layers):
        raise InputError("`layers=` must name a depth")
    data = as_dataset(graph, x, labels, split, options.pop("task", None), options.pop("columns", None))
    depths, models = [None] if layers is None else sorted(set(layers)), dict[Any, Model]()
    for depth in depths:
        try:
            models[depth] = fit(data, **options, **dict[str, Any]({} if depth is None else {"layers": depth}))
        except Diverged:
            if not models and depth == depths[-1]:
                raise
    best = max(models.values(), key=lambda model: model.scoring.merit(model.validation_score))
    problem, parts = posed(data, best.seed, best.device, options.get("score"))
    control, runs = _Control.of(problem, parts, best.settings, depths[-1] or best.settings.layers), list[DepthRun]()
    for depth in depths:
        if depth not in models:
            runs.append(_diverged(depth or 0, control))
            continue
        run = _measured(models[depth], problem, parts, control)
        reached = max((each["validation_score"] for each in runs), key=problem.metric.merit, default=np.nan)
        found = dict(_causes(run, models[depth], problem, control, reached))
        runs.append(run | {"causes": list(found), "reasons": [explained(*each) for each in found.items()]})
    return Depths(best, runs)
