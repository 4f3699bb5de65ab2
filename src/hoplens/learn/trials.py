"""Trying the candidates in turn, and refitting those of the blend, within a time limit."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from hoplens.data.matrix import Matrix
from hoplens.engine.rounds import Progress
from hoplens.io.model_file import Arrays
from hoplens.learn.blend import Blend, Weights, blend_weights, mixed
from hoplens.learn.candidates.linear import Linear
from hoplens.learn.candidates.network import LEAST_EPOCHS, Network
from hoplens.learn.candidates.table import GUESS, Candidate
from hoplens.learn.candidates.trees import Trees
from hoplens.learn.problem import Deadline, Problem
from hoplens.learn.split import Labels

_SHARE_OF_ONE = 0.6  # of the time that is left
_TO_START_TORCH = 3.0  # seconds


@dataclass
class Trial:
    candidate: Candidate
    learned: Arrays
    outputs: Matrix  # on the validation nodes
    seconds: float
    seconds_to_predict: float  # an estimate, for all the nodes
    was_cut: bool


def _has_torch() -> bool:
    try:
        import_module("hoplens.learn.training")
    except ImportError:
        return False
    return True


class Trials:
    def __init__(self, problem: Problem, clock: Deadline, progress: Progress | None) -> None:
        self._problem, self._clock, self._progress = problem, clock, progress
        self.done: dict[str, Trial] = {}
        self._left_out: dict[str, list[str]] = {}  # the names of the candidates, by the reason
        self._cut_short: list[str] = []
        self.is_interrupted = False
        self.labels_learned = len(problem.train.rows)  # once these include the test labels, nothing may be scored
        self.blends: tuple[list[float], list[Blend]] | None = None  # chosen once, before any refit

    def outputs(self, with_labels: bool = True) -> dict[str, Matrix]:
        return {name: t.outputs for name, t in self.done.items() if with_labels or not t.candidate.reads_labels}

    def outputs_given(self, weights: Weights, known: Labels) -> Matrix | None:
        """A blend's outputs for the validation nodes, had other labels been known. None if there is no time."""
        found, view, rows = self.outputs(), self._problem.view, self._problem.validation.rows
        if self.is_interrupted or self._seconds_free() < sum(self.done[name].seconds for name in weights):
            return None
        for name in weights:
            if (trial := self.done[name]).candidate.reads_labels:
                found[name] = trial.candidate.learner.outputs(trial.learned, view, known, rows)
        return mixed(weights, found)

    def best_without_graph(self) -> str:
        names = [name for name, trial in self.done.items() if not trial.candidate.hops] or list(self.done)
        return min(names, key=lambda name: self._problem.squared_error(self.done[name].outputs))

    def _seconds_free(self) -> float:
        """What is left once the final predictions are provided for."""
        blend = blend_weights(self.outputs(), self._problem.validation.matrix()) if self.done else {}
        return self._clock.seconds_left - sum(self.done[name].seconds_to_predict for name in blend)

    def _obstacle(self, candidate: Candidate) -> str | None:
        """Why a candidate cannot be tried."""
        learner, needed = candidate.learner, max((trial.seconds for trial in self.done.values()), default=0) / 4
        if isinstance(learner, Network):
            if learner.affordable_epochs(self._problem.view, self._problem.train.width) < LEAST_EPOCHS:
                return "the graph is too large for that here"
            needed = _TO_START_TORCH
        if self.is_interrupted:
            return "you stopped the search"
        if candidate is not GUESS and self._seconds_free() <= needed:
            return "the time limit was near"
        if isinstance(learner, Network) and not _has_torch():
            return 'that needs PyTorch (pip install ".[torch]" in a clone of hoplens)'
        return None

    def try_one(self, candidate: Candidate, deadline: Deadline) -> None:
        view, train, validation = self._problem.view, self._problem.train, self._problem.validation
        began = time.monotonic()
        learned = candidate.learner.fit(self._problem, deadline)
        fitted = time.monotonic()
        outputs = candidate.learner.outputs(learned, view, train, validation.rows)
        ended = time.monotonic()
        is_by_row = isinstance(candidate.learner, Linear | Trees) and len(validation.rows) > 2000
        to_predict = (ended - fitted) * (view.graph.num_nodes / len(validation.rows) if is_by_row else 1)
        if deadline.has_cut:
            self._cut_short.append(candidate.name)
        if not np.isfinite(outputs).all():
            self._left_out.setdefault("its training diverged", []).append(candidate.name)
        elif to_predict > max(self._clock.seconds_left, 1):
            self._left_out.setdefault("the time limit was near", []).append(candidate.name)
        else:
            self.done[candidate.name] = Trial(candidate, learned, outputs, ended - began, to_predict, deadline.has_cut)

    def try_all(self, suited: Sequence[Candidate]) -> None:
        """Ctrl-C ends the search, and keeps what is done."""
        for candidate in suited:
            try:
                if obstacle := self._obstacle(candidate):
                    self._left_out.setdefault(obstacle, []).append(candidate.name)
                else:
                    self.try_one(candidate, Deadline(_SHARE_OF_ONE * self._seconds_free()) if self.done else Deadline())
            except KeyboardInterrupt:
                if not self.done:
                    raise
                self.is_interrupted = True
                self._left_out.setdefault("you stopped the search", []).append(candidate.name)
            if self._progress:
                self._progress(0.8 / len(suited))

    def refit(self, names: Iterable[str], known: Labels) -> None:
        """Teach these candidates the validation labels too. One for which there is no time stays as it is."""
        trials, self.labels_learned = [self.done[name] for name in dict.fromkeys(names)], len(known.rows)
        self._problem.view.teach(known)
        for trial in trials:
            try:
                deadline = Deadline(self._seconds_free())
                if self.is_interrupted or deadline.seconds_left < trial.seconds:
                    self._cut_short.append(trial.candidate.name)
                    continue
                learned = trial.candidate.learner.refit(trial.learned, self._problem.view, known, deadline)
                if deadline.has_cut:
                    self._cut_short.append(trial.candidate.name)
                else:
                    trial.learned = learned
            except KeyboardInterrupt:
                self.is_interrupted = True
            if self._progress:
                self._progress(0.2 / len(trials))

    @property
    def was_cut(self) -> bool:
        return self.is_interrupted or bool(self._cut_short) or "the time limit was near" in self._left_out

    def notes(self) -> list[str]:
        notes = [f"left out {', '.join(names)}: {reason}" for reason, names in self._left_out.items()]
        if self.was_cut:
            cause = "Ctrl-C" if self.is_interrupted else "the time limit"
            notes.append(f"{cause} cut the work short, so this is the best so far, and the same seed may give another")
        return notes
