"""The one model: a blend of fitted candidates, or a single one, with all that it needs to predict on any graph."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from hoplens.data.align import as_dataset
from hoplens.data.dataset import Dataset, by_id, in_user_order, with_label_column
from hoplens.data.forms import GraphLike
from hoplens.data.labels import Task
from hoplens.data.matrix import Matrix
from hoplens.data.prediction import Prediction
from hoplens.data.schema import Schema
from hoplens.graph.graph import Graph, build, edges_of
from hoplens.io.model_file import Arrays, read_model, under, write_model
from hoplens.learn.candidates.network import GivenGCN
from hoplens.learn.encoding import Encoding
from hoplens.learn.migrations import migrated
from hoplens.learn.problem import Scale
from hoplens.learn.settings import Settings
from hoplens.learn.split import Labels, Rows, shown_labels
from hoplens.learn.stored import Member, described, restored
from hoplens.learn.view import View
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
        weight: its share in the blend.
    """

    name: str
    hops: int
    validation_score: float
    seconds: float
    weight: float


@dataclass(repr=False, kw_only=True)
class Model:
    """What `fit` returns: a blend of candidates, or one GCN. Printing it shows the leaderboard and the scores.

    Attributes:
        leaderboard: each candidate that was tried, the best on validation first.
        metric: the name of the scores.
        validation_score: the blend's. The validation nodes chose it, so this is a little too good.
        validation_score_without_labels: that of the blend for a graph with no known label.
        no_graph_validation_score: that of the best candidate that ignores the graph.
        test_score: that of `prediction` on the test nodes; None if there are none.
        test_error: its standard error.
        no_graph_score: the test score of the best candidate that ignores the graph.
        guess_score: the test score of always guessing the commonest class, or the mean.
        classes: the classes; None if the labels are numbers.
        label: the name of the labels' column, if they had one.
        prediction: for the graph that it was fitted on. A loaded model has none.
        was_cut: whether the time limit or Ctrl-C cut the work short.
        notes: what was assumed or left out.
    """

    leaderboard: list[Entry]
    metric: str
    validation_score: float
    validation_score_without_labels: float | None
    no_graph_validation_score: float | None
    test_score: float | None = None
    test_error: float | None = None
    no_graph_score: float | None = None
    guess_score: float | None = None
    classes: list[Any] | None
    label: str | None
    prediction: Prediction | None = field(default=None, compare=False)
    was_cut: bool
    notes: list[str]
    directed: bool  # this and the next: of the graph that it was fitted on
    weighted: bool
    refitted: bool  # it learned from the validation labels too
    seed: int
    device: Any = "cpu"  # where its networks run
    schema: Schema
    encoding: Encoding | None  # None if no member reads encoded columns
    scale: Scale
    members: dict[str, Member]
    weights: dict[str, float]
    weights_without_labels: dict[str, float]

    def blended(self, weights: Mapping[str, float], view: View, known: Labels | None, rows: Rows) -> Matrix:
        """Return the mean by `weights` of the members' outputs for `rows` of a `view`, given the `known` labels."""
        total = np.zeros((len(rows), len(self.classes or [None])))
        for name, weight in weights.items():
            member = self.members[name]
            total += weight * member.learner.outputs(member.learned, view, known, rows)
        return self.scale.restored(total)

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
        return View(replace(data, graph=graph), self.schema, self.encoding, self.seed, self.device)

    def with_labels(self, data: Dataset) -> Dataset:
        """Return the `data` with labels from the column that held those of training, unless it has some."""
        is_at_hand = self.label in data.table and not data.targets
        task: Task = "numbers" if self.classes is None else "classes"
        return with_label_column(replace(data, task=task), self.label) if is_at_hand and self.label else data

    def prediction_of(self, data: Dataset, outputs: Matrix, known: Labels | None) -> Prediction:
        """Return the `outputs` for the nodes of `data` in the order of the user's rows, given the `known` labels."""
        ids, used_labels = in_user_order(data, data.graph.ids), known is not None and self.reads_labels
        return Prediction.of(ids, in_user_order(data, outputs), self.classes, used_labels)

    def predicted(self, data: Dataset) -> Prediction:
        """Return the prediction for aligned `data`, with notes."""
        view = self.view_of(by_id(data))
        known = shown_labels(view.data, self.classes) if self.reads_labels else None
        known = known and self.scale.scaled(known)
        weights = self.weights_without_labels if known is None else self.weights
        prediction = self.prediction_of(
            view.data, self.blended(weights, view, known, np.arange(view.graph.num_nodes)), known
        )
        notes = [*data.notes, *self.schema.differences(data)]
        for had, has, what in (
            (self.weighted, data.graph.weighted, "weights"),
            (self.directed, data.graph.directed, "directions"),
        ):
            if had != has:
                ignored = "" if had else ", so they were ignored"
                notes.append(
                    f"the model was trained {'with' if had else 'without'} edge {what}, unlike this graph{ignored}"
                )
        if known is None and self.weights != self.weights_without_labels:
            alone = self.validation_score_without_labels
            cost = (
                ""
                if alone is None
                else f": it validated at {alone:.3f}, against {self.validation_score:.3f} with labels"
            )
            notes.append(f"no labels are known, so the blend that needs none was used{cost}")
        prediction.notes = tuple(notes)
        return prediction

    def predict(
        self, graph: Dataset | GraphLike, x: Any = None, labels: Any = None, *, columns: Sequence[str] | None = None
    ) -> Prediction:
        """Predict for every node of any graph. Where the data differs from that of training, it warns.

        Args:
            graph: a `Dataset`; or the graph that the model was fitted on, or another.
            x: its features. A table's columns are matched by name, and read under the types of training.
            labels: those that are known, in any form that `fit` takes; by default, the table's column that held them
                in training. Those of a data set's test nodes are not read. Without any, a second blend is used that
                needs none.
            columns: names for the columns of an array.

        Returns:
            The prediction, in the order of the table's rows. Its `used_labels` says which blend made it.
        """
        data = as_dataset(graph, x, labels, names=columns, settles_types=self.columns is None)
        prediction = self.predicted(self.with_labels(data))
        for note in prediction.notes:
            if not note.startswith("the model does not use"):
                warnings.warn(note, stacklevel=2)
        return prediction

    def summary(self) -> list[str]:
        """Return the leaderboard and the scores, as lines of text."""
        rows = [
            [
                e["name"],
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
            return [*lines, "There are no labelled test nodes."]
        error = "" if self.test_error is None else f" ± {self.test_error:.3f} (one standard error)"
        others = {"with no graph": self.no_graph_score, "guessing": self.guess_score}
        beside = "".join(f"; {name} {score:z.3f}" for name, score in others.items() if score is not None)
        lines.append(f"Test {self.metric}: {self.test_score:.3f}{error}{beside}.")
        if self.no_graph_score is not None and self.test_score < self.no_graph_score:
            lines.append("On the test nodes, the model did worse than using no graph.")
        if self.refitted:
            lines.append("These test scores use the validation labels too, as the predictions do.")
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


def load(path: str | PathLike[str], *, device: Any = "cpu") -> Model:
    """Read a model that `save` or `hoplens train --model` wrote. Loading runs no code from the file.

    Args:
        path: the file.
        device: where its networks are to run.

    Returns:
        The model.
    """
    return Model(**restored(*migrated(*read_model(path))), device=device)
