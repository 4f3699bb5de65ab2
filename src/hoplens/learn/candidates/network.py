"""A network as a candidate. Only its use imports torch."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hoplens.data.matrix import Matrix
from hoplens.data.supervision import Rows
from hoplens.io.model_file import Arrays, prefixed, under
from hoplens.learn.candidates.learner import calibrated, temperature
from hoplens.learn.label_columns import KnownLabels
from hoplens.learn.problem import Deadline, Problem
from hoplens.learn.view import View

if TYPE_CHECKING:
    from hoplens.learn.training import Run

LEAST_EPOCHS = 60
# The work that one network may take, about 15 s on two cores. It depends on the sizes alone, so that a run repeats.
_MOST_WORK = 1.5e11


@dataclass(frozen=True)
class Network:
    architecture: str
    layers: int
    hidden: int
    dropout: float
    weight_decay: float
    epochs: int = 300
    patience: int = 60
    learning_rate: float = 0.01
    reads_labels: bool = False

    def affordable_epochs(self, view: View, outputs: int) -> int:
        nodes, entries = view.graph.num_nodes, len(view.graph.csr.senders)
        first = 0.25 * nodes * view.own.shape[1] if view.words is None else view.words.nnz
        passed = max(outputs, 16) if self.architecture == "appnp" else self.hidden
        layer = passed * (entries + nodes * (4 if self.architecture == "appnp" else 30 + self.hidden / 2))
        return min(self.epochs, int(_MOST_WORK / (self.hidden * (first + 20 * nodes) + self.layers * layer)))

    def _run(self, view: View, outputs: int, learned: Arrays | None = None) -> Run:
        from hoplens.learn.training import Run

        weights = None if learned is None else under("weights", learned)
        return Run(self, view.graph, view.network_input, outputs, weights, view.seed, view.device)

    def fit(self, problem: Problem, deadline: Deadline) -> Arrays:
        view, train, validation = problem
        run, epochs = self._run(view, train.width), self.affordable_epochs(view, train.width)
        epoch = run.train(
            (train.rows, train.matrix()), (validation.rows, validation.matrix()), epochs, deadline.is_past
        )
        factor = temperature(self._scores(run, train)[validation.rows], validation) if train.classes else 1.0
        chosen = {"epoch": np.array(epoch), "outputs": np.array(train.width), "factor": np.array(factor)}
        return prefixed("weights", run.weights()) | chosen

    def refit(self, learned: Arrays, view: View, known: KnownLabels, deadline: Deadline) -> Arrays:
        """Go on from the weights that it has, for a part of the epochs that they took."""
        run, epoch = self._run(view, known.width, learned), int(learned["epoch"])
        run.train((known.rows, known.matrix()), None, max(epoch // 3, min(epoch, 40), 1), deadline.is_past)
        return {**learned, **prefixed("weights", run.weights())}

    def _scores(self, run: Run, known: KnownLabels | None) -> Matrix:
        return run.scores((known.rows, known.matrix()) if known is not None and self.reads_labels else None)

    def outputs(self, learned: Arrays, view: View, known: KnownLabels | None, rows: Rows) -> Matrix:
        scores = self._scores(self._run(view, int(learned["outputs"]), learned), known)
        return calibrated(scores[rows], float(learned["factor"]))
