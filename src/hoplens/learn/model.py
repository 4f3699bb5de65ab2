"""A blend of fitted candidates, with all that it needs to predict on any graph."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

import numpy as np

from hoplens.data.by_node import ByNode
from hoplens.data.containers import unpacked
from hoplens.data.features import optional_features
from hoplens.data.forms import GraphLike
from hoplens.data.matrix import Matrix
from hoplens.data.prediction import Prediction
from hoplens.data.schema import Schema, with_names
from hoplens.data.supervision import Rows, own_columns, targets_for
from hoplens.io.model_file import Arrays, prefixed, read_model, under, write_model
from hoplens.learn.candidates.learner import Learner
from hoplens.learn.candidates.table import described, learner_from
from hoplens.learn.encoding import Encoding
from hoplens.learn.label_columns import KnownLabels
from hoplens.learn.problem import Scale
from hoplens.learn.view import View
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


class Member(NamedTuple):
    learner: Learner
    learned: Arrays


@dataclass(repr=False, kw_only=True)
class Model:
    """What `hoplens.fit` returns. Printing it shows the leaderboard and the scores.

    Attributes:
        leaderboard: each candidate that was tried, the best on validation first.
        metric: the name of the scores.
        validation_score: the blend's. The validation nodes chose it, so this is a little too good.
        test_score: that of `prediction` on the test nodes; None if there are none.
        test_error: its standard error.
        no_graph_score: the test score of the best candidate that ignores the graph.
        guess_score: the test score of always guessing the commonest class, or the mean.
        classes: the classes; None if the labels are numbers.
        prediction: for the graph that it was fitted on. A loaded model has none.
        was_cut: whether the time limit or Ctrl-C cut the work short.
        notes: what was assumed or left out.
    """

    leaderboard: list[Entry]
    metric: str
    validation_score: float
    test_score: float | None = None
    test_error: float | None = None
    no_graph_score: float | None = None
    guess_score: float | None = None
    classes: list[Any] | None
    prediction: Prediction | None = field(default=None, compare=False)
    was_cut: bool
    notes: list[str]
    directed: bool  # this and the next: of the graph that it was fitted on
    weighted: bool
    refitted: bool  # it learned from the validation labels too
    seed: int
    schema: Schema
    encoding: Encoding
    scale: Scale
    members: dict[str, Member]
    weights: dict[str, float]
    weights_without_labels: dict[str, float]

    def blended(self, weights: Mapping[str, float], view: View, known: KnownLabels | None, rows: Rows) -> Matrix:
        """Return the mean by `weights` of the members' outputs for `rows` of a `view`, given the `known` labels."""
        total = np.zeros((len(rows), len(self.classes or [None])))
        for name, weight in weights.items():
            member = self.members[name]
            total += weight * member.learner.outputs(member.learned, view, known, rows)
        return self.scale.restored(total)

    def predict(
        self, graph: GraphLike, x: Any = None, labels: Any = None, *, columns: Sequence[str] | None = None
    ) -> Prediction:
        """Predict for every node of any graph.

        Args:
            graph: the graph that the model was fitted on, or another.
            x: its features. A table's columns are matched by name.
            labels: those that are known, in any form that `fit` takes. Without any, a second blend is used that
                needs none.
            columns: names for the columns of an array.

        Returns:
            The prediction. Its `used_labels` says which blend made it.
        """
        graph, x = unpacked(graph, x)
        features, known = with_names(optional_features(graph, x, own_columns(labels)), columns), None
        if labels is not None:
            targets = targets_for(self.classes, labels, ByNode(features, x))
            is_usable = targets == targets if self.classes is None else (targets >= 0) & (targets < len(self.classes))
            known = self.scale.known(targets, np.flatnonzero(is_usable), self.classes) if is_usable.any() else None
        view = View(features, self.schema, self.encoding, self.seed)
        weights = self.weights_without_labels if known is None else self.weights
        outputs = self.blended(weights, view, known, np.arange(view.graph.num_nodes))
        return Prediction.of(view.graph.ids, outputs, self.classes, used_labels=known is not None)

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
        lines = [*table(header, [["the blend", "", self.validation_score, "", ""], *rows]), ""]
        if self.test_score is None or self.test_error is None or self.no_graph_score is None:
            return [*lines, "There are no labelled test nodes."]
        lines.append(
            f"Test {self.metric}: {self.test_score:.3f} ± {self.test_error:.3f} (one standard error); "
            f"with no graph {self.no_graph_score:.3f}; guessing {self.guess_score:z.3f}."
        )
        if self.test_score < self.no_graph_score:
            lines.append("On the test nodes, the blend did worse than using no graph.")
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
        skipped = ("prediction", "encoding", "members")
        description = {each.name: getattr(self, each.name) for each in fields(self) if each.name not in skipped}
        description["members"] = {name: described(member.learner) for name, member in self.members.items()}
        arrays = prefixed("encoding", self.encoding.arrays())
        for name, member in self.members.items():
            arrays |= prefixed(name, member.learned)
        write_model(path, {"kind": "blend", **description}, arrays)


def load(path: str | PathLike[str], *, device: Any = "cpu") -> Any:
    """Read a model that `save` or `hoplens train --model` wrote. Loading runs no code from the file.

    Args:
        path: the file.
        device: where a GCN is to run. A blend runs on the CPU.

    Returns:
        A `hoplens.Model`, or a `hoplens.nn.Model` for a GCN. Both have `predict`.
    """
    description, arrays = read_model(path)
    if description.pop("kind") == "gcn":
        from hoplens.nn.model import restored

        return restored(description, arrays, device)
    members = description["members"].items()
    description["members"] = {name: Member(learner_from(each), under(name, arrays)) for name, each in members}
    description["schema"], description["scale"] = Schema(*description["schema"]), Scale(*description["scale"])
    return Model(**description, encoding=Encoding(**under("encoding", arrays)))
