"""Labels with their split, and the score that suits them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.data.by_node import ByNode
from hoplens.data.labels import Coded, Task, are_quantities, check_task, coded
from hoplens.data.splits import NO_PART, TEST, TRAIN, VALIDATION, deal, given_parts
from hoplens.errors import InputError, counted, examples, shown, whole_number

Rows = NDArray[np.intp]
_RESAMPLES = 300
_UNBALANCED = 2 / 3  # the share of the commonest class from which accuracy says little


@dataclass(frozen=True)
class Supervision:
    targets: NDArray[Any]  # class numbers (-1: none) or values (NaN: none)
    classes: list[Any] | None  # None: the labels are numbers
    train: Rows
    validation: Rows
    test: Rows
    metric: str
    notes: tuple[str, ...]

    def score(self, outputs: NDArray[Any], rows: Rows) -> float:
        """The score of `outputs`, a row for each of `rows`: one column for numbers, else one for each class."""
        truth = self.targets[rows]
        if not len(rows):
            return float("nan")
        if self.classes is None:
            spread = np.mean((truth - truth.mean()) ** 2)
            return float(1 - np.mean((outputs[:, 0] - truth) ** 2) / spread) if spread else 0.0
        if self.metric == "ROC AUC":
            return _area_under_curve(outputs[:, 1] - outputs[:, 0], truth == 1)
        right = outputs.argmax(axis=1) == truth
        if self.metric == "accuracy":
            return float(right.mean())
        counts = np.bincount(truth)
        return float(np.mean(np.bincount(truth, right)[counts > 0] / counts[counts > 0]))

    def resampled_scores(self, outputs: NDArray[Any], rows: Rows) -> NDArray[np.float64]:
        """The scores on bootstrap samples of `rows`. The samples are always the same, so two models' scores pair up."""
        rng = np.random.default_rng(0)
        samples = (
            rng.integers(0, len(rows), len(rows)) for _ in range(min(_RESAMPLES, max(4_000_000 // len(rows), 30)))
        )
        if self.metric == "accuracy":
            right = outputs.argmax(axis=1) == self.targets[rows]
            return np.array([right[sample].mean() for sample in samples])
        return np.array([self.score(outputs[sample], rows[sample]) for sample in samples])

    def standard_error(self, resampled: NDArray[np.float64], count: int) -> float:
        """Of a score or a difference on `count` nodes. A few nodes that all agree still leave doubt."""
        return float(np.hypot(resampled.std(), 1 / count))

    def guess_score(self, rows: Rows) -> float:
        """The score of always guessing the commonest class of the training nodes, or their mean."""
        known = self.targets[self.train]
        guess = [known.mean()] if self.classes is None else np.bincount(known, minlength=len(self.classes))
        return self.score(np.tile(guess, (len(rows), 1)), rows)

    def class_weights(self) -> NDArray[np.float64] | None:
        """For unbalanced classes: weights that give each the same say, 1 on average over the training nodes."""
        if self.metric != "balanced accuracy" or self.classes is None:
            return None
        counts = np.bincount(self.targets[self.train], minlength=len(self.classes))
        return len(self.train) / np.count_nonzero(counts) / np.maximum(counts, 1)


def _area_under_curve(scores: NDArray[Any], positive: NDArray[np.bool_]) -> float:
    """The chance that a positive node outscores a negative one."""
    others, own = np.sort(scores[~positive]), np.sort(scores[positive])
    if not len(others) or not len(own):
        return 0.5
    return float((others.searchsorted(own, "left") + others.searchsorted(own, "right")).mean() / 2 / len(others))


def own_columns(*vectors: Any) -> list[Any]:
    """The names of labels and splits that are columns of a table, so that they are not features too."""
    return [values.name for values in vectors if getattr(values, "name", None) is not None]


def coded_labels(labels: Any, by_node: ByNode, task: Task | None) -> tuple[Coded, bool]:
    """The labels in the order of the nodes, and whether they are numbers rather than classes."""
    check_task(task)
    found = coded(by_node(labels, "labels"), "labels", lambda row: f"node {shown(by_node.graph.ids[row])}", task)
    if not found.values:
        raise InputError("no node has a label")
    is_finite = found.numbers is not None and np.isfinite(found.numbers).all()
    if task == "numbers" and not is_finite:
        raise InputError(f"the labels are not all finite numbers; received {examples(found.values)}")
    if task is None and found.numbers is not None and are_quantities(found.numbers, int((found.codes >= 0).sum())):
        if not is_finite:
            raise InputError("the labels must not be infinite")
        note = 'the labels were taken for numbers, not classes (`task="classes"` if they are)'
        return found._replace(notes=[note]), True
    return (found._replace(notes=[]), True) if task == "numbers" else (found, False)


def supervision(by_node: ByNode, labels: Any, split: Any, *, task: Task | None, seed: int) -> Supervision:
    """Check labels and a split. Without a split, a seeded 60/20/20 one is made within each class."""
    found, are_numbers = coded_labels(labels, by_node, task)
    labelled, notes = found.codes >= 0, list(found.notes)
    groups = np.zeros_like(found.codes) if are_numbers else found.codes
    rng = np.random.default_rng(whole_number(seed, "seed"))
    if split is None:
        parts = np.full(len(labelled), NO_PART)
        deal(np.flatnonzero(labelled), groups, [TRAIN, VALIDATION, TEST, TRAIN, TRAIN], parts, rng)
        notes.append(f"no split was given, so the labelled nodes were split 60/20/20 at random (seed {seed})")
    else:
        parts = np.where(labelled, given_parts(split, by_node), NO_PART)
        if not (parts == VALIDATION).any():
            deal(np.flatnonzero(parts == TRAIN), groups, [TRAIN, VALIDATION, TRAIN, TRAIN], parts, rng)
            notes.append("the split has no validation nodes, so a quarter of its training nodes serve")
    train, validation, test = (np.flatnonzero(parts == part) for part in (TRAIN, VALIDATION, TEST))
    if not len(train) or not len(validation):
        counts = f"{counted(len(train), 'training node')} and {counted(len(validation), 'validation node')}"
        raise InputError(f"too few labelled nodes: there are {counts}")
    all_notes = (*by_node.notes, *notes)
    if are_numbers:
        assert found.numbers is not None
        targets = np.append(found.numbers, np.nan)[found.codes]
        return Supervision(targets, None, train, validation, test, "R squared", all_notes)
    if len(found.values) < 2:
        raise InputError(f"the labels need two classes or more; received only {examples(found.values)}")
    # A class that only test nodes have must not shape a model. It gets the number after the last.
    seen = np.unique(found.codes[labelled & (parts != TEST)])
    seen = seen if len(seen) > 1 else np.arange(len(found.values))
    numbers = np.append(np.full(len(found.values), len(seen)), -1)
    numbers[seen] = np.arange(len(seen))
    targets, metric = numbers[found.codes], "accuracy"
    if np.bincount(targets[train]).max() >= _UNBALANCED * len(train):
        metric = "ROC AUC" if len(seen) == 2 else "balanced accuracy"
    return Supervision(targets, [found.values[i] for i in seen], train, validation, test, metric, all_notes)


def targets_for(classes: list[Any] | None, labels: Any, by_node: ByNode) -> NDArray[Any]:
    """Labels as the targets of a model that knows `classes`. A class that it does not know gets the next number."""
    found = coded(by_node(labels, "labels"), "labels", "row {}".format, "numbers" if classes is None else "classes")
    if classes is None:
        return np.append(found.numbers if found.numbers is not None else [], np.nan)[found.codes]
    both = coded(np.fromiter([*classes, *found.values], object), "labels", str, "classes").codes  # "1" is 1.0
    places = dict(zip(both[: len(classes)].tolist(), range(len(classes)), strict=True))
    return np.array([*(places.get(code, len(classes)) for code in both[len(classes) :].tolist()), -1])[found.codes]


def score_outputs(
    outputs: NDArray[Any], classes: list[Any] | None, metric: str, labels: Any, split: Any, by_node: ByNode
) -> dict[str, float | None]:
    """The scores of a model's outputs on the validation and test nodes, where there are any."""
    if labels is None or split is None:
        return {"validation_score": None, "test_score": None}
    targets, parts = targets_for(classes, labels, by_node), given_parts(split, by_node)
    labelled = ~np.isnan(targets) if classes is None else targets >= 0
    train, validation, test = (np.flatnonzero((parts == part) & labelled) for part in (TRAIN, VALIDATION, TEST))
    known = Supervision(targets, classes, train, validation, test, metric, ())
    return {
        name: known.score(outputs[rows], rows) if len(rows) else None
        for name, rows in (("validation_score", validation), ("test_score", test))
    }
