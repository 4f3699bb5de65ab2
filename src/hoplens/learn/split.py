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
from hoplens.errors import InputError, counted, examples, shown, whole_number
from hoplens.graph.ids import hashed
from hoplens.learn.reach import BEYOND, Neighbourhoods, Regions, is_further, regions_like

Rows = NDArray[np.intp]
_GROUP_FOLDS = 10
_FEW_NODES = 20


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
        return (np.bincount(self.targets, minlength=self.width)[: self.width] + 0.1) / (
            len(self.rows) + 0.1 * self.width
        )


class Split(NamedTuple):
    train: Labels
    validation: Labels
    test: Labels
    notes: list[str]
    folds: NDArray[np.intp] | None  # of each node, where whole regions or groups must be hidden from each other
    clusters: NDArray[np.intp]  # of each node; errors may be alike within one

    def parts(self, count: int) -> Parts:
        parts = np.full(count, NO_PART, np.int8)
        parts[self.train.rows], parts[self.validation.rows], parts[self.test.rows] = TRAIN, VALIDATION, TEST
        return parts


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


def _are_numbers(data: Dataset, seen: NDArray[np.bool_]) -> bool:
    """The task, as the labels of the nodes that are `seen` tell it."""
    target = target_of(data)
    if not (target.codes[seen] >= 0).any():
        raise InputError("no node has a label" if not target.values else "too few labelled nodes: none is for training")
    return has_quantities(data, seen)


def _classes(target: Target, seen: NDArray[np.bool_]) -> list[Any]:
    return [target.values[i] for i in np.unique(target.codes[seen]) if i >= 0]


def _parts_of(data: Dataset) -> Parts:
    return np.full(data.graph.num_nodes, NO_PART, np.int8) if data.parts is None else data.parts


def _dealt(rows: Rows, strata: NDArray[Any], pattern: list[int], rng: np.random.Generator) -> NDArray[np.intp]:
    """Deal the rows of each stratum out to the parts of `pattern` in turn, in a random order."""
    order = rng.permutation(len(rows))
    order = order[strata[rows[order]].argsort(kind="stable")]
    turn = np.arange(len(rows)) - strata[rows[order]].searchsorted(strata[rows[order]])
    return np.array(pattern)[turn % len(pattern)][order.argsort()]


def _cut(ranks: NDArray[Any], parts: list[int]) -> NDArray[np.intp]:
    """Give equal shares of the nodes to `parts`, from the lowest rank on. Nodes of equal rank stay together."""
    _, places, counts = np.unique(ranks, return_inverse=True, return_counts=True)
    found = np.array(parts)[((np.cumsum(counts) - counts / 2) / len(ranks) * len(parts)).astype(int)]
    distinct = list(dict.fromkeys(parts))
    if len(set(found.tolist())) < len(distinct) and parts[0] == TRAIN:  # a few large ties
        last = distinct[1 : len(found)]
        found = np.array([TRAIN] * (len(found) - len(last)) + last)
    return found[places]


def _ranks(data: Dataset, rows: Rows, rng: np.random.Generator) -> NDArray[Any]:
    """By time; with groups, those of a group are equal, and follow its latest time or else chance."""
    if data.times is not None and np.isnan(data.times[rows]).any():
        node = data.graph.ids[rows[np.isnan(data.times[rows])][0]]
        raise InputError(f"node {shown(node)} has a label but no time. Give it one, or take its label away")
    if data.groups is None:
        assert data.times is not None
        return data.times[rows]
    groups = np.unique(own_groups(data)[rows], return_inverse=True)[1]
    ranks = rng.random(groups.max() + 1)
    if data.times is not None:
        latest = np.full(len(ranks), -np.inf)
        np.maximum.at(latest, groups, data.times[rows])
        ranks = np.lexsort((ranks, latest)).argsort()
    return ranks[groups]


def own_groups(data: Dataset) -> NDArray[np.intp]:
    """A node with no group is one of its own."""
    assert data.groups is not None
    return np.where(data.groups < 0, data.groups.max() + 1 + np.arange(len(data.groups)), data.groups)


def group_folds(data: Dataset, seed: int) -> NDArray[np.intp] | None:
    """Folds that keep each group together."""
    return None if data.groups is None else (hashed(own_groups(data), seed) % np.uint64(_GROUP_FOLDS)).astype(np.intp)


def _held_out(
    data: Dataset, rows: Rows, strata: NDArray[Any], regions: Regions | None, with_test: bool, seed: int
) -> tuple[NDArray[np.intp], str]:
    """A part for each of some labelled rows, and in words how they were chosen."""
    rng, last = np.random.default_rng(seed), [VALIDATION, TEST] if with_test else [VALIDATION]
    if data.times is not None or data.groups is not None:
        how = [f"by {shown(data.reading['time'])}"] if data.times is not None else []
        how += [f"by whole groups of {shown(data.reading['group'])}"] if data.groups is not None else []
        return _cut(_ranks(data, rows, rng), [TRAIN] * 3 + last), ", and ".join(how)
    if regions is None:
        return _dealt(rows, strata, [TRAIN, *last, TRAIN, TRAIN], rng), f"at random (seed {seed})"
    # Smooth regions at the two ends of a field lie apart. Single nodes are ranked by how remote they are.
    order = [*last[:-1], TRAIN, TRAIN, TRAIN, last[-1]] if regions.rounds else [TRAIN] * 3 + [TEST] * len(last)
    found = np.empty(len(rows), np.intp)
    for stratum in np.unique(strata[rows]):  # where neighbours share their class, a field follows it
        members = strata[rows] == stratum
        found[members] = _cut(regions.ranks[rows[members]], order)
    if not regions.rounds:
        found[found == TEST] = _dealt(rows[found == TEST], strata, last, rng)
    kind = "whole regions" if regions.rounds else "nodes"
    return found, f"by {kind} that lie as far from the other labels as the nodes to predict do (seed {seed})"


def _require_whole_groups(data: Dataset, parts: Parts) -> None:
    sides = np.unique(np.column_stack([own_groups(data), parts])[parts != NO_PART], axis=0)
    if len(np.unique(sides[:, 0])) < len(sides):
        raise InputError("the split puts a group on both of its sides; leave out the split, or `group=`")


def _unlikeness(data: Dataset, parts: Parts, around: Neighbourhoods, is_wanted: NDArray[np.bool_]) -> list[str]:
    """Notes on a split that is unlike the job."""
    is_train, is_test = parts == TRAIN, parts == TEST
    if not is_test.any() or not is_train.any():
        return []
    if data.times is not None and data.times[is_test].min() < data.times[is_train].max():
        return ["the test nodes are not all later than the training nodes, so the score may not hold later"]
    if not is_wanted.any():
        return []
    degrees = around.degrees[is_wanted & (around.degrees > 0)], around.degrees[is_test]
    if len(degrees[0]) >= _FEW_NODES and np.median(degrees[0]) < np.median(degrees[1]) / 2:
        counts = f"{np.median(degrees[0]):g} neighbours, and the test nodes {np.median(degrees[1]):g}"
        return [f"the nodes to predict typically have {counts}, so they may score far lower than the test nodes"]
    wanted, tested = around.remoteness(parts != NO_PART)[is_wanted], around.remoteness((parts != NO_PART) & ~is_test)
    if data.parts is not None and is_further(wanted, tested[is_test]):
        return [
            "the split's test nodes lie nearer to labels than the nodes to predict do, so those may score lower. "
            "Without a split, a like one is made"
        ]
    return []


def split_of(data: Dataset, around: Neighbourhoods, seed: int) -> Split:
    """The user's split; or else one of 60/20/20, whose held-out nodes stand to the labels as the unlabelled ones do.

    Test labels decide nothing.
    """
    target, seed, notes = target_of(data), whole_number(seed, "seed"), list(data.notes)
    labelled, are_numbers = target.codes >= 0, _are_numbers(data, _parts_of(data) != TEST)
    if are_numbers and data.task is None:
        notes.append('the labels were taken for numbers, not classes (`task="classes"` if they are)')
    parts, strata = np.where(labelled, _parts_of(data), NO_PART).astype(np.int8), target.codes * (not are_numbers)
    is_wanted, is_free = ~labelled, data.times is None and data.groups is None
    if data.parts is None:
        regions = regions_like(around, labelled, is_wanted, 0.2, seed) if is_free else None
        parts[labelled], how = _held_out(data, np.flatnonzero(labelled), strata, regions, True, seed)
        sizes = "/".join(f"{np.count_nonzero(parts == part):,}" for part in (TRAIN, VALIDATION, TEST))
        notes.append(f"no split was given, so the labelled nodes were split {sizes} {how}")
        if is_wanted.any():
            far = np.count_nonzero(around.remoteness(labelled)[is_wanted] == BEYOND)
            notes[-1] += f"; {far:,} of {counted(int(is_wanted.sum()), 'node')} to predict have no label within 3 hops"
    else:
        if data.groups is not None:
            _require_whole_groups(data, parts)
        is_train = parts == TRAIN
        regions = regions_like(around, is_train, parts > TRAIN, 0.25, seed) if is_free and is_train.any() else None
    notes += _unlikeness(data, parts, around, is_wanted)
    rows, held = np.flatnonzero(parts == TRAIN), np.unique(target.codes[parts == VALIDATION])
    if data.parts is not None and not len(held) and len(rows):
        parts[rows], how = _held_out(data, rows, strata, regions, False, seed)
        notes.append(f"the split has no validation nodes, so a quarter of its training nodes serve, chosen {how}")
    elif len(held) == 1 and len(rows) >= _FEW_NODES and data.groups is None:
        parts[rows] = _dealt(rows, strata, [TRAIN, VALIDATION, TRAIN, TRAIN], np.random.default_rng(seed))
        notes.append("the validation nodes have only one label, so a random quarter of the training nodes join them")
    classes = None if are_numbers else _classes(target, parts != TEST)
    if classes is not None:
        classes = classes if len(classes) > 1 else target.values
        if len(classes) < 2:
            raise InputError(f"the labels need two classes or more; received only {examples(classes)}")
        notes += odd_classes(classes)
    train, validation, test = (_labels(target, parts == part, classes) for part in (TRAIN, VALIDATION, TEST))
    if not len(train.rows) or not len(validation.rows):
        counts = f"{counted(len(train.rows), 'training node')} and {counted(len(validation.rows), 'validation node')}"
        raise InputError(f"too few labelled nodes{'' if is_free else ', times or groups'}: there are {counts}")
    folds = regions.folds() if regions and regions.rounds else group_folds(data, seed)
    clusters = around.clusters(seed, regions.rounds if regions else 0) if data.groups is None else own_groups(data)
    return Split(train, validation, test, notes, folds, clusters)


def training_labels(data: Dataset) -> Labels:
    """For label columns: all the labels or, given a split, those of the training nodes, which alone decide the task."""
    seen, target = np.ones(data.graph.num_nodes, bool) if data.parts is None else data.parts == TRAIN, target_of(data)
    return _labels(target, seen, None if _are_numbers(data, seen) else _classes(target, seen))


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
