"""The one place that applies the split: from a data set to the labels that train, validate and test."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.data.columns import places_among
from hoplens.data.dataset import Dataset, has_quantities, target_of
from hoplens.data.labels import Target, odd_classes
from hoplens.data.matrix import Matrix
from hoplens.data.splits import NO_PART, TEST, TRAIN, VALIDATION, Parts
from hoplens.errors import InputError, counted, examples, whole_number

Rows = NDArray[np.intp]


class Labels(NamedTuple):
    """The labels of some nodes."""

    rows: Rows
    targets: NDArray[Any]  # their class numbers, or their values. A class that is not known is len(classes).
    classes: list[Any] | None  # None: the labels are numbers

    @property
    def width(self) -> int:
        return 1 if self.classes is None else len(self.classes)

    def matrix(self) -> Matrix:
        """A row for each of `rows`: an indicator of each class, or the value."""
        if self.classes is None:
            return self.targets[:, None].astype(np.float64)
        return (self.targets[:, None] == np.arange(self.width)).astype(np.float32)

    def take(self, chosen: NDArray[Any]) -> Labels:
        return Labels(self.rows[chosen], self.targets[chosen], self.classes)

    def joined(self, other: Labels) -> Labels:
        both = Labels(np.append(self.rows, other.rows), np.append(self.targets, other.targets), self.classes)
        return both.take(both.rows.argsort())

    def sampled(self, most: int) -> Labels:
        """At most so many of the labels."""
        if len(self.rows) <= most:
            return self
        return self.take(np.sort(np.random.default_rng(0).choice(len(self.rows), most, replace=False)))

    def prior(self) -> NDArray[np.float64]:
        """The classes' shares, none of them 0; or the mean."""
        if self.classes is None:
            return np.array([self.targets.mean()])
        return (np.bincount(self.targets, minlength=self.width) + 0.1) / (len(self.rows) + 0.1 * self.width)


class Split(NamedTuple):
    train: Labels
    validation: Labels
    test: Labels
    notes: list[str]


def _labels(target: Target, chosen: NDArray[np.bool_], classes: list[Any] | None) -> Labels:
    rows = np.flatnonzero(chosen & (target.codes >= 0))
    if classes is not None:
        places = places_among(target.values, classes)
        return Labels(rows, np.where(places < 0, len(classes), places)[target.codes[rows]], classes)
    values = target.numbers[target.codes[rows]]
    if not (is_finite := np.isfinite(values)).all():
        received = examples(target.labels()[rows[~is_finite]])
        raise InputError(f"the labels are not all finite numbers; received {received}")
    return Labels(rows, values, None)


def _are_numbers(data: Dataset, shown: NDArray[np.bool_]) -> bool:
    """The task, as the labels of the nodes that are `shown` tell it."""
    target = target_of(data)
    if not (target.codes[shown] >= 0).any():
        raise InputError("no node has a label" if not target.values else "too few labelled nodes: none is for training")
    return has_quantities(data, shown)


def _classes(target: Target, shown: NDArray[np.bool_]) -> list[Any]:
    return [target.values[i] for i in np.unique(target.codes[shown]) if i >= 0]


def _parts_of(data: Dataset) -> Parts:
    return np.full(data.graph.num_nodes, NO_PART, np.int8) if data.parts is None else data.parts


def _deal(rows: Rows, groups: NDArray[Any], pattern: list[int], parts: Parts, rng: np.random.Generator) -> None:
    """Deal the rows of each group out to the parts of `pattern` in turn, in a random order."""
    rows = rng.permutation(rows)
    rows = rows[groups[rows].argsort(kind="stable")]
    turn = np.arange(len(rows)) - groups[rows].searchsorted(groups[rows])
    parts[rows] = np.array(pattern)[turn % len(pattern)]


def split_of(data: Dataset, seed: int) -> Split:
    """The user's split, or else a seeded 60/20/20 one within each class. Test labels decide nothing."""
    target, parts = target_of(data), _parts_of(data).copy()
    labelled, are_numbers, notes = target.codes >= 0, _are_numbers(data, parts != TEST), list(data.notes)
    if are_numbers and data.task is None:
        notes.append('the labels were taken for numbers, not classes (`task="classes"` if they are)')
    groups, rng = target.codes * (not are_numbers), np.random.default_rng(whole_number(seed, "seed"))
    if data.parts is None:
        _deal(np.flatnonzero(labelled), groups, [TRAIN, VALIDATION, TEST, TRAIN, TRAIN], parts, rng)
        notes.append(f"no split was given, so the labelled nodes were split 60/20/20 at random (seed {seed})")
    elif not (labelled & (parts == VALIDATION)).any():
        _deal(np.flatnonzero(labelled & (parts == TRAIN)), groups, [TRAIN, VALIDATION, TRAIN, TRAIN], parts, rng)
        notes.append("the split has no validation nodes, so a quarter of its training nodes serve")
    classes = None if are_numbers else _classes(target, parts != TEST)
    if classes is not None:
        classes = classes if len(classes) > 1 else target.values
        if len(classes) < 2:
            raise InputError(f"the labels need two classes or more; received only {examples(classes)}")
        notes += odd_classes(classes)
    train, validation, test = (_labels(target, parts == part, classes) for part in (TRAIN, VALIDATION, TEST))
    if not len(train.rows) or not len(validation.rows):
        counts = f"{counted(len(train.rows), 'training node')} and {counted(len(validation.rows), 'validation node')}"
        raise InputError(f"too few labelled nodes: there are {counts}")
    return Split(train, validation, test, notes)


def training_labels(data: Dataset) -> Labels:
    """For label columns: all the labels or, given a split, those of the training nodes, which alone decide the task."""
    shown, target = np.ones(data.graph.num_nodes, bool) if data.parts is None else data.parts == TRAIN, target_of(data)
    return _labels(target, shown, None if _are_numbers(data, shown) else _classes(target, shown))


def shown_labels(data: Dataset, classes: list[Any] | None) -> Labels | None:
    """The labels that a trained model may read: all of its `classes`, but for those of test nodes."""
    if not data.targets:
        return None
    known = _labels(target_of(data), _parts_of(data) != TEST, classes)
    known = known if classes is None else known.take(known.targets < len(classes))
    return known if len(known.rows) else None


def part_labels(data: Dataset, part: int, classes: list[Any] | None) -> Labels:
    """The labels in one part of the user's split, for a trained model with these `classes`."""
    return _labels(target_of(data), _parts_of(data) == part, classes)
