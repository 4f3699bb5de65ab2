"""The one model: a blend of fitted candidates, or a single one, with all that it needs to predict on any graph."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from os import PathLike
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from hoplens.data.align import as_dataset
from hoplens.data.dataset import Dataset, by_id, with_label_column, with_target, with_time_column
from hoplens.data.forms import GraphLike
from hoplens.data.join import node_rows
from hoplens.data.labels import Task
from hoplens.data.matrix import Matrix
from hoplens.data.prediction import Prediction
from hoplens.data.schema import Schema
from hoplens.data.splits import NO_PART, TEST, Parts, part_names
from hoplens.errors import InputError, counted, examples, shown
from hoplens.graph.graph import Graph, build, edges_of
from hoplens.io.model_file import Arrays, under, write_model
from hoplens.learn.blend import Blend
from hoplens.learn.candidates.network import GivenGCN
from hoplens.learn.problem import Scale
from hoplens.learn.profile import Profile
from hoplens.learn.relations import EDGES, Relations
from hoplens.learn.scores import Metric
from hoplens.learn.settings import Settings
from hoplens.learn.split import Labels, Rows, shown_labels
from hoplens.learn.stored import Member, described
from hoplens.learn.view import Encoders, View
from hoplens.runtime.lazy import cached_property
from hoplens.text import table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Entry(TypedDict):
    """One line of a leaderboard.

    Attributes:
        name: the candidate.
        hops: how far it looks; 0 if it ignores the graph.
        validation_score: its score, having learned from the training labels alone.
        seconds: the time that this took.
        weight: its share in the blend, for nodes with labels around them.
        was_cut: whether the time limit ended its training early.
    """

    name: str
    hops: int
    validation_score: float
    seconds: float
    weight: float
    was_cut: bool


@dataclass(repr=False, kw_only=True)
class Model:
    """What `fit` returns: a blend of candidates, or one GCN. Printing it shows the leaderboard and the scores.

    Attributes:
        leaderboard: each candidate that was tried, the best on validation first.
        validation_score: the blend's. The validation nodes chose it, so this is a little too good.
        validation_score_without_labels: that of the blend for a graph with no known label.
        no_graph_validation_score: that of the best candidate that ignores the graph.
        test_score: that of `prediction` on the test nodes; None if there are none, or a note says why.
        test_error: its standard error, which allows for neighbours' errors being alike.
        test_nodes: how many there were.
        average_precision: beside a test score that is a ROC AUC.
        positive_share: likewise, the share of the test nodes that are positive: what guessing would score.
        no_graph_score: the test score of the best candidate that ignores the graph.
        guess_score: the test score of always guessing the commonest class, or the mean.
        classes: the classes; None if the labels are numbers.
        label: the name of the labels' column, if they had one.
        prediction: for the graph that it was fitted on. A loaded model has none.
        was_cut: whether the time limit or Ctrl-C cut the work short.
        notes: what was assumed or left out.
    """

    leaderboard: list[Entry]
    scoring: Metric
    validation_score: float
    validation_score_without_labels: float | None
    no_graph_validation_score: float | None
    test_score: float | None = None
    test_error: float | None = None
    test_nodes: int | None = None
    average_precision: float | None = None
    positive_share: float | None = None
    no_graph_score: float | None = None
    guess_score: float | None = None
    classes: list[Any] | None
    label: str | None
    prediction: Prediction | None = field(default=None, compare=False)
    was_cut: bool = False
    notes: list[str]
    directed: bool  # this and the next: of the graph that it was fitted on
    weighted: bool
    reading: dict[str, Any]  # as that of its data set
    refitted: bool  # it learned from the validation labels too
    seed: int
    device: Any = "cpu"  # where its networks run
    schema: Schema
    encoders: Encoders
    scale: Scale
    profile: Profile | None  # None in a file of an earlier version
    members: dict[str, Member]
    bounds: list[float]  # between the levels of reach
    blends: list[Blend]  # for each level, from none to the usual
    alone: Blend | None  # for nodes without edges; their level comes after the others

    @property
    def metric(self) -> str:
        """The name of the scores."""
        return self.scoring.name

    @property
    def weights(self) -> dict[str, float]:
        """Each member's share in the blend, for nodes with labels around them."""
        return self.blends[-1].weights

    @property
    def weights_without_labels(self) -> dict[str, float]:
        """Likewise, for nodes that no label reaches."""
        return self.blends[0].weights

    def blended(self, view: View, known: Labels | None, rows: Rows) -> tuple[Matrix, NDArray[np.intp]]:
        """Return the outputs for `rows` of a `view` on the members' scale, given `known` labels; and their levels."""
        levels = np.zeros(len(rows), np.intp)
        if known is not None and self.bounds:
            levels = np.searchsorted(self.bounds, view.reach(known)[rows])
        blends, total = self.blends, np.zeros((len(rows), len(self.classes or [None])))
        if self.alone is not None:
            blends, levels[view.degrees[rows] == 0] = [*blends, self.alone], len(blends)
        for name, (learner, learned) in self.members.items():
            shares = np.array([blend.weights.get(name, 0) for blend in blends])[levels]
            if (used := np.flatnonzero(shares)).size:
                total[used] += shares[used, None] * learner.outputs(learned, view, known, rows[used])
        for level, blend in enumerate(blends):
            total[levels == level] = blend.finished(total[levels == level])
        return total, levels

    @property
    def columns(self) -> list[str] | None:
        """The names of the numeric columns that it reads."""
        return self.schema.columns

    @property
    def reads_labels(self) -> bool:
        """Whether known labels go into its predictions."""
        return not isinstance(self.members[next(iter(self.weights))].learner, GivenGCN)

    def _gcn(self) -> tuple[GivenGCN, Arrays]:
        learner, learned = self.members[next(iter(self.weights))]
        if not isinstance(learner, GivenGCN):
            raise AttributeError("this model is a blend, not one GCN; hoplens.nn.fit trains one")
        return learner, learned

    @property
    def settings(self) -> Settings:
        """Of a GCN: how it was built and trained."""
        return self._gcn()[0].settings

    @property
    def epochs(self) -> int:
        """Of a GCN: the epoch whose weights were kept."""
        return int(self._gcn()[1]["epoch"])

    @cached_property
    def network(self) -> Any:
        """Of a GCN: the `hoplens.nn.GCN`."""
        learner, learned = self._gcn()
        from hoplens.learn.training import network_of

        sizes = len(learned["fill"]), int(learned["outputs"])
        return network_of("gcn", learner.settings, *sizes, under("weights", learned), self.seed, self.device)

    def inputs(
        self, graph: Dataset | GraphLike, x: Any = None, columns: Sequence[str] | None = None
    ) -> tuple[Any, Graph]:
        """Return the arguments of a GCN's `network` for a `graph` with features `x`, whose `columns` may be named."""
        learner, learned = self._gcn()
        from hoplens.learn.training import as_tensor, checked_device

        view = self.view_of(as_dataset(graph, x, names=columns, settles_types=self.columns is None))
        return as_tensor(learner.inputs(learned, view), checked_device(self.device)), view.graph

    def view_of(self, data: Dataset) -> View:
        """Return the `data` under the types of training, and with directions and weights only if that had them."""
        graph = data.graph
        if (graph.directed and not self.directed) or (graph.weighted and not self.weighted):
            edges = edges_of(graph)
            graph = build(edges if self.weighted else edges._replace(weights=None), graph.directed and self.directed)
        reading = {name: value for name, value in self.reading.items() if name in ("link", "edge_kind", "time")}
        reading = {name: value for name, value in data.reading.items() if name not in ("link", "edge_kind")} | reading
        data = replace(data, graph=graph, reading=reading)
        return View(data, Relations(data), self.schema, self.encoders, self.seed, self.device)

    def aligned(self, data: Dataset) -> Dataset:
        """Return the `data` in order of id, with its labels and times from the columns that held them in training."""
        task: Task = "numbers" if self.classes is None else "classes"
        data = by_id(replace(with_target(data, self.label) if len(data.targets) > 1 else data, task=task))
        if links := {name: value for name, value in self.reading.items() if name in ("link", "separators")}:
            data = replace(data, reading={**data.reading, **links})
        if (time := self.reading.get("time")) and data.times is None:
            data = with_time_column(data, time)
        if self.label is None or self.label not in data.table or data.targets:
            return data
        data = with_label_column(data, self.label, self.reading.get("unlabelled"))
        if data.parts is None and self.profile is not None:  # those that it was tested on stay hidden
            parts = self.profile.parts_of(self.view_of(data))
            data = replace(data, parts=parts) if (parts == TEST).any() else data
        return data

    def prediction_of(
        self,
        data: Dataset,
        outputs: Matrix,
        levels: NDArray[np.intp],
        known: Labels | None,
        parts: Parts,
        interval: float | None,
    ) -> Prediction:
        """Return the `outputs` for the nodes of `data` as a prediction, in the order of the user's rows.

        `levels`, `known` and `parts` are those that made them, and `interval` is as for `predict`.
        """
        ids, values = data.graph.ids, self.scale.restored(outputs)
        if self.classes is None:
            prediction = Prediction(ids, values[:, 0], None, None)
        else:
            labels = np.fromiter(self.classes, object)[self.scoring.named(values)]
            prediction = Prediction(ids, labels, values.astype(np.float32), self.classes)
        prediction.used_labels, prediction.parts = known is not None and self.reads_labels, part_names(parts)
        if interval is not None:
            if self.blends[0].errors is None:
                raise InputError(
                    "this model is from an earlier release, and holds no errors for `interval=`; fit it again"
                )
            widths = np.maximum.accumulate([blend.half_width(interval) for blend in self.blends[::-1]])[::-1]
            widths = np.append(widths, max(widths[0], (self.alone or self.blends[0]).half_width(interval)))
            lower, upper = (self.scale.restored(outputs + side * widths[levels, None], False)[:, 0] for side in (-1, 1))
            prediction.lower, prediction.upper = np.minimum(lower, values[:, 0]), np.maximum(upper, values[:, 0])
        return prediction if data.order is None else prediction.only(data.order)

    def predicted(self, data: Dataset, interval: float | None = None) -> Prediction:
        """Return the prediction for `aligned` `data`, with notes, and with ranges if there is an `interval`."""
        check_interval(interval, self.classes)
        view = self.view_of(data)
        known = shown_labels(data, self.classes) if self.reads_labels else None
        known = known and self.scale.scaled(known)
        outputs, levels = self.blended(view, known, np.arange(view.graph.num_nodes))
        parts = np.full(len(outputs), NO_PART, np.int8) if self.profile is None else self.profile.parts_of(view)
        prediction = self.prediction_of(data, outputs, levels, known, parts, interval)
        prediction.notes = (*data.notes, *self._differences(data.graph, view, known), *self.range_notes(interval))
        return prediction

    def range_notes(self, interval: float | None) -> Iterator[str]:
        """Return a note if the held-out errors are too few for this `interval`."""
        count = len(self.blends[-1].errors or ())
        if interval is not None and count * (1 - interval) < 2:
            errors = counted(count, "held-out error")
            yield f"the ranges rest on only {errors}, so they may hold far less than {interval:.0%} of the labels"

    def _differences(self, graph: Graph, view: View, known: Labels | None) -> Iterator[str]:
        yield from self.schema.differences(view.data)
        yield from self.profile.differences(view) if self.profile else ()
        trained = {block.relation for learner, _ in self.members.values() for block in getattr(learner, "blocks", ())}
        if (
            trained - {EDGES}
            and view.data.edge_rows
            and (new := [name for name in view.data.edge_rows.kind_names if name not in trained])
        ):
            yield f"the model knows no edges of the kind {examples(new, 6)}, so those were left out"
        for had, has, what in (self.weighted, graph.weighted, "weights"), (self.directed, graph.directed, "directions"):
            if had != has:
                ignored = "" if had else ", so they were ignored"
                yield f"the model was trained {'with' if had else 'without'} edge {what}, unlike this graph{ignored}"
        if known is None and self.weights != self.weights_without_labels:
            alone, usual = self.validation_score_without_labels, self.validation_score
            cost = "" if alone is None else f": it validated at {alone:.3f}, against {usual:.3f} with labels"
            yield f"no labels are known, so the blend that needs none was used{cost}"

    def predict(
        self,
        graph: Dataset | GraphLike,
        x: Any = None,
        labels: Any = None,
        *,
        interval: float | None = None,
        only: Any = None,
        columns: Sequence[str] | None = None,
    ) -> Prediction:
        """Predict for every node of any graph. Where the data differs from that of training, it warns.

        Args:
            graph: a `Dataset`; or the graph that the model was fitted on, or another.
            x: its features. A table's columns are matched by name, and read under the types of training.
            labels: those that are known, in any form that `fit` takes; by default, the table's column that held them
                in training. Those of test nodes are not read. Each node's blend follows the labels within its reach.
            interval: for numbers, give each a range that holds this share of the labels, such as 0.9.
            only: the ids of the nodes that are wanted. The others still count as their neighbours.
            columns: names for the columns of an array.

        Returns:
            The prediction, in the order of the table's rows, or of `only`.
        """
        data = as_dataset(graph, x, labels, names=columns, settles_types=self.columns is None)
        prediction = self.predicted(self.aligned(data), interval)
        for note in prediction.notes:
            if not note.startswith("the model does not use"):
                warnings.warn(note, stacklevel=2)
        return prediction if only is None else prediction.only(node_rows(prediction.ids, only, "`only=`"))

    def summary(self) -> list[str]:
        """Return the leaderboard and the scores, as lines of text."""
        rows = [
            [
                e["name"] + " (cut short)" * e["was_cut"],
                e["hops"],
                e["validation_score"],
                f"{e['seconds']:.1f}",
                f"{e['weight']:.0%}" if e["weight"] else "",
            ]
            for e in self.leaderboard
        ]
        header = ["candidate", "hops", f"validation {self.metric}", "seconds", "in the blend"]
        blend = [["the blend", "", self.validation_score, "", ""]] if self.reads_labels else []
        lines = [*table(header, [*blend, *rows]), ""]
        if self.test_score is None:
            return [*lines, "There is no test score."]
        error = "" if self.test_error is None else f" ± {self.test_error:.3f} (one standard error)"
        others = {"with no graph": self.no_graph_score, "guessing": self.guess_score}
        beside = "".join(f"; {name} {score:z.3f}" for name, score in others.items() if score is not None)
        lines.append(f"Test {self.metric}: {self.test_score:.3f}{error}{beside}.")
        if self.average_precision is not None and self.classes:
            lines.append(
                f"Average precision for the class {shown(self.classes[self.scoring.positive])}: "
                f"{self.average_precision:.3f}, where {self.positive_share:.1%} of the test nodes have it."
            )
        if self.no_graph_score is not None and self.scoring.sign * (self.test_score - self.no_graph_score) < 0:
            lines.append("On the test nodes, the model did worse than using no graph.")
        if self.refitted:
            lines.append("For these test scores it had learned from the validation labels too.")
        return lines

    def __repr__(self) -> str:
        return "\n".join([*self.summary(), *self.notes])

    def plot(self) -> Figure:
        """Return the leaderboard as a Matplotlib figure."""
        from hoplens.analysis.plots import plot_leaderboard

        return plot_leaderboard(self.leaderboard, self.metric, self.validation_score)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to `path`, for `hoplens.load`. The file holds no pickle."""
        write_model(path, *described(self))


def check_interval(interval: float | None, classes: list[Any] | None) -> None:
    if interval is not None and classes is not None:
        raise InputError("`interval=` is for labels that are numbers; classes have their probabilities")
    if interval is not None and not (isinstance(interval, Real) and 0 < float(interval) < 1):
        raise InputError(f"`interval=` must lie between 0 and 1, such as 0.9; received {shown(interval)}")
