"""A network as a candidate. Only its use imports torch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from hoplens.data.matrix import Matrix, is_sparse
from hoplens.graph.graph import Graph
from hoplens.io.model_file import Arrays, prefixed, under
from hoplens.learn.candidates.learner import calibrated, temperature
from hoplens.learn.encoding import Scaler, sample_of
from hoplens.learn.problem import Deadline, Problem
from hoplens.learn.relations import EDGES
from hoplens.learn.settings import Architecture, Settings
from hoplens.learn.split import Labels, Rows
from hoplens.learn.view import View

if TYPE_CHECKING:
    from hoplens.learn.training import OnEpoch, Trainer

LEAST_EPOCHS = 60
# The work that one network may take, about 15 s on two cores. It depends on the sizes alone, so that a run repeats.
_MOST_WORK = 1.5e11
_SPARSE = 0.1  # the share of non-zero values below which features count as sparse


@dataclass(frozen=True)
class Network:
    """One of the blend's networks. It reads the encoded columns, and its training is cut to the graph's size."""

    architecture: Architecture
    settings: Settings
    reads_labels: bool = False
    relations: Sequence[str] = (EDGES,)
    share: float = 1.0  # of the usual work

    def affordable_epochs(self, view: View, outputs: int) -> int:
        nodes, hidden, relations = (
            view.graph.num_nodes,
            self.settings.hidden,
            [view.relations[each] for each in self.relations],
        )
        entries = sum(
            len(each.csr.senders) if isinstance(each, Graph) else 2 * len(each.nodes) + 40 * nodes for each in relations
        )
        entries += (len(relations) - 1) * nodes * hidden // 3
        first = 0.25 * nodes * view.own.shape[1] if view.words is None else view.words.nnz
        passed = max(outputs, 16) if self.architecture == "appnp" else hidden
        layer = passed * (entries + nodes * (4 if self.architecture == "appnp" else 30 + hidden / 2))
        return min(
            self.settings.epochs,
            int(self.share * _MOST_WORK / (hidden * (first + 20 * nodes) + self.settings.layers * layer)),
        )

    def inputs(self, learned: Arrays, view: View) -> Any:
        return view.network_input

    def trainer(self, learned: Arrays, view: View) -> Trainer:
        from hoplens.learn.training import Trainer

        x, outputs, weights = self.inputs(learned, view), int(learned["outputs"]), under("weights", learned)
        return Trainer(self.architecture, self.settings, self.reads_labels, view, self.relations, x, outputs, weights)

    def fit(self, problem: Problem, deadline: Deadline) -> Arrays:
        view, train, validation = problem.view, problem.train, problem.validation
        learned = {"outputs": np.array(train.width)}
        trainer, epochs = self.trainer(learned, view), self.affordable_epochs(view, train.width)
        epoch = trainer.train(train, validation, epochs, lambda *_: deadline.is_past())
        factor = temperature(trainer.scores(train)[validation.rows], validation) if train.classes else 1.0
        return learned | prefixed("weights", trainer.weights()) | {"epoch": np.array(epoch), "factor": np.array(factor)}

    def refit(self, learned: Arrays, view: View, known: Labels, deadline: Deadline) -> Arrays:
        """Go on from the weights that it has, for a part of the epochs that they took."""
        trainer, epoch = self.trainer(learned, view), int(learned["epoch"])
        trainer.train(known, None, max(epoch // 3, min(epoch, 40), 1), lambda *_: deadline.is_past())
        return learned | prefixed("weights", trainer.weights())

    def outputs(self, learned: Arrays, view: View, known: Labels | None, rows: Rows) -> Matrix:
        return calibrated(self.trainer(learned, view).scores(known)[rows], float(learned["factor"]))


@dataclass(frozen=True)
class GivenGCN(Network):
    """The GCN that a user asks for. It reads the columns as its settings say, and trains by them alone."""

    on_epoch: OnEpoch | None = field(default=None, compare=False)

    def inputs(self, learned: Arrays, view: View) -> Any:
        x, scaler = (
            _filled(view.schema.matrix(view.data), learned["fill"]),
            Scaler.from_arrays(under("scaler", learned)),
        )
        if self.settings.scaling == "rows":
            totals = abs(x).sum(axis=1)
            x = sparse.diags_array(1 / np.where(totals > 0, totals, 1)) @ x
        if is_sparse(x) and scaler.keeps_zeros:
            return (x @ sparse.diags_array(1 / scaler.spread)).astype(np.float32).sorted_indices()
        return scaler.scaled(x)

    def fit(self, problem: Problem, deadline: Deadline) -> Arrays:
        view, train = problem.view, problem.train
        x = view.schema.matrix(view.data)
        known = 1 if is_sparse(x) else np.maximum(np.count_nonzero(x == x, axis=0), 1)
        fill: Any = np.zeros(x.shape[1]) if is_sparse(x) else np.nansum(x, axis=0, dtype=np.float64) / known
        x = _filled(x, fill)
        if self.settings.scaling != "columns":
            scaler = Scaler.dividing(np.ones(x.shape[1]))
        elif is_sparse(x):
            scaler = Scaler.dividing(abs(x).max(axis=0).toarray().ravel())
        else:
            scaler = Scaler.of(sample_of(x, view.seed))
        learned = {"outputs": np.array(train.width), "fill": fill, **prefixed("scaler", scaler.arrays())}
        trainer = self.trainer(learned, view)
        epoch = trainer.train(train, problem.validation, self.settings.epochs, self.on_epoch, is_plain=True)
        return learned | prefixed("weights", trainer.weights()) | {"epoch": np.array(epoch), "factor": np.array(1.0)}


def are_mostly_zero(x: Any) -> bool:
    return is_sparse(x) or np.count_nonzero(x) < _SPARSE * x.size


def _filled(x: Any, fill: Matrix) -> Any:
    """The features with their gaps filled: sparse if few values are not zero, else dense."""
    if is_sparse(x):
        x = x.astype(np.float64)
        x.data = np.where(np.isnan(x.data), fill[x.indices], x.data)
        return x
    x = np.where(np.isnan(x), fill, x) if np.isnan(x).any() else x
    return sparse.csr_array(x) if are_mostly_zero(x) else x
