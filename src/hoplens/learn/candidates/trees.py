"""Gradient-boosted trees on hop features, by LightGBM."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from hoplens.data.matrix import Matrix
from hoplens.io.model_file import Arrays
from hoplens.learn.blocks import Block
from hoplens.learn.candidates.learner import in_parts
from hoplens.learn.problem import Deadline, Problem
from hoplens.learn.split import Labels, Rows
from hoplens.learn.view import View, gathered
from hoplens.runtime.threads import thread_count

TREE_COMPONENTS = 48
_MOST_THREADS = 8
_PATIENCE = 30
# Bounds on the work, which depend on the sizes alone so that a run repeats: cells read in training, and trees walked.
_MOST_CELLS, _MOST_WALKS = 1.2e10, 4e8


@dataclass(frozen=True)
class Trees:
    blocks: tuple[Block, ...]
    iterations: int = 1000
    learning_rate: float = 0.04
    most_rows: int = 100_000
    is_extra: bool = False  # it splits at random thresholds, which suits few and noisy labels

    def _train(
        self,
        view: View,
        known: Labels,
        validation: Labels | None,
        plan: tuple[int, float] | None,
        deadline: Deadline,
    ) -> Arrays:
        import lightgbm

        blocks, train = view.matrices(self.blocks, known), known.sampled(self.most_rows)
        x, trees = gathered(blocks, train.rows), known.width if known.width > 2 else 1
        share = float(np.clip(3 * x.shape[1] ** -0.5, 0.05 if view.is_wide else 0.3, 0.8))  # of the columns, for a tree
        affordable = min(_MOST_CELLS / (x.size * share), _MOST_WALKS / view.graph.num_nodes) / trees
        most = int(np.clip(affordable, 10, self.iterations))
        iterations, rate = plan or (most, min(self.learning_rate * max(trees**0.3, 250 / most), 0.3))
        objective = {1: "regression", 2: "binary"}.get(known.width, "multiclass")
        settings = {
            "objective": objective,
            "num_class": trees,
            "learning_rate": rate,
            "num_leaves": 15 if len(x) < 20_000 else 31,
            "min_data_in_leaf": int(np.clip(len(x) // 40, 1, 5 if self.is_extra else 20)),
            "extra_trees": self.is_extra,
            "min_data_in_bin": 1,
            "feature_fraction": share,
            "bagging_fraction": 0.8 if len(x) > 20 else 1,
            "bagging_freq": 1,
            "lambda_l2": 1.0,
            "max_bin": 63,
            "bin_construct_sample_cnt": 20_000,
            "feature_pre_filter": False,
            "seed": view.seed % 2**31,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": min(thread_count(), _MOST_THREADS),
            "verbose": -1,
        }

        def stop_at_deadline(state: Any) -> None:
            if deadline.is_past():
                raise lightgbm.callback.EarlyStopException(state.iteration, state.evaluation_result_list)

        data, held, callbacks = lightgbm.Dataset(x, train.targets), [], list[Any]([stop_at_deadline])
        if validation is not None:
            held = [data.create_valid(gathered(blocks, validation.rows), validation.targets)]
            callbacks.append(
                lightgbm.early_stopping(min(_PATIENCE * (1 + self.is_extra), self.iterations // 10), verbose=False)
            )
        booster = lightgbm.train(settings, data, iterations, held, callbacks=callbacks)
        text = booster.model_to_string().encode()
        return {"trees": np.frombuffer(text, np.uint8), "plan": np.array([max(booster.current_iteration(), 1), rate])}

    def fit(self, problem: Problem, deadline: Deadline) -> Arrays:
        return self._train(problem.view, problem.train, problem.validation, None, deadline)

    def refit(self, learned: Arrays, view: View, known: Labels, deadline: Deadline) -> Arrays:
        iterations, rate = learned["plan"].tolist()
        return self._train(view, known, None, (int(1.1 * iterations), rate), deadline)

    def outputs(self, learned: Arrays, view: View, known: Labels | None, rows: Rows) -> Matrix:
        import lightgbm

        booster, blocks = (
            lightgbm.Booster(model_str=learned["trees"].tobytes().decode()),
            view.matrices(self.blocks, known),
        )

        def part(rows: Rows) -> Matrix:
            scores = np.reshape(booster.predict(gathered(blocks, rows), num_threads=thread_count()), (len(rows), -1))
            return np.hstack([1 - scores, scores]) if "\nobjective=binary" in header else scores

        header = learned["trees"][:400].tobytes().decode()
        return in_parts(part, rows)
