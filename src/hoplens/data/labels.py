"""Labels, their split into training, validation and test nodes, and the score that suits them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.data.features import is_table
from hoplens.errors import InputError, counted, examples, shown, whole_number
from hoplens.graph.convert import on_cpu
from hoplens.graph.graph import Graph

Rows = NDArray[np.intp]
_PARTS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "dev": 1, "test": 2, "testing": 2}
_NO_PART = ("", "none", "unused", "unlabeled", "unlabelled")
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


@dataclass(frozen=True)
class ById:
    ids: NDArray[Any]
    items: NDArray[Any]


def by_node(graph: Graph, values: Any, what: str) -> NDArray[Any]:
    """A value for each node: from a vector in the graph's order, or by id from a dict or a pandas Series."""
    if hasattr(values, "iloc") and values.ndim == 1:
        from hoplens.data.frames import index_ids

        ids, items = index_ids(graph, values), values.to_numpy(object, na_value=None)
    elif isinstance(values, ById):
        ids, items = values.ids, values.items
    elif isinstance(values, Mapping):
        ids, items = np.fromiter(values, object), np.fromiter(values.values(), object)
    else:
        array = _vector(values)
        if array.shape not in ((graph.num_nodes,), (graph.num_nodes, 1)) or (array.ndim == 2 and is_table(values)):
            raise InputError(f"{what} must be a vector of {graph.num_nodes}, one for each node; received {array.shape}")
        return array.ravel()
    rows = graph.positions(ids)
    if (rows < 0).all():
        raise InputError(f"the {what} and the graph have no id in common: {examples(ids)} and {examples(graph.ids)}")
    if len(np.unique(rows[rows >= 0])) < np.count_nonzero(rows >= 0):
        raise InputError(f"the {what} name a node more than once")
    ordered = np.full(graph.num_nodes, None, object)
    ordered[rows[rows >= 0]] = items[rows >= 0]
    return ordered


def beside_table(graph: Graph, x: Any, labels: Any, split: Any) -> tuple[Any, Any, Any]:
    """If x is a table: take the labels' and the split's columns out of it, and tie what follows its rows to its ids."""
    if not is_table(x):
        return x, labels, split
    from hoplens.data.frames import row_ids, without_columns

    ids = row_ids(graph, x)

    def tied(values: Any) -> Any:
        if isinstance(values, Mapping):  # of a split: masks follow the rows too, and lists of ids do not
            return {key: tied(item) if np.ndim(item) and _is_mask(item) else item for key, item in values.items()}
        has_own_ids = hasattr(values, "iloc") and not (hasattr(x, "iloc") and values.index.equals(x.index))
        if ids is None or values is None or has_own_ids:
            return values
        items = values.to_numpy(object, na_value=None) if hasattr(values, "iloc") else _vector(values)
        if items.shape != ids.shape:
            raise InputError(f"labels and splits follow the table's {len(ids)} rows; received shape {items.shape}")
        return ById(ids, items)

    return without_columns(x, [getattr(values, "name", None) for values in (labels, split)]), tied(labels), tied(split)


def _vector(values: Any) -> NDArray[Any]:
    return np.asarray(on_cpu(values), object if isinstance(values, list | tuple) else None)


def _is_mask(members: Any) -> bool:
    return np.asarray(on_cpu(members)).dtype == bool


def _is_known(value: Any) -> bool:
    try:
        return value is not None and bool(value == value) and value != ""
    except TypeError:  # pandas's NA
        return False


def _encoded(values: NDArray[Any]) -> tuple[NDArray[np.intp], list[Any]]:
    """Each value's place among the distinct ones (-1 if it is missing), and those, in order."""
    if values.dtype.kind in "biuf":
        known, codes = values == values, np.full(len(values), -1)
        distinct, codes[known] = np.unique(values[known], return_inverse=True)
        return codes, distinct.tolist()
    items = values.tolist()
    found = [value for value in dict.fromkeys(items) if _is_known(value)]
    numbers = _as_numbers(found)
    found = sorted(found, key=str) if numbers is None else [found[i] for i in numbers.argsort(kind="stable")]
    places = {value: i for i, value in enumerate(found)}
    return np.array([places.get(item, -1) for item in items], np.intp), found


def _as_numbers(values: list[Any]) -> NDArray[np.float64] | None:
    try:
        return np.array([float(v.replace(",", ".") if isinstance(v, str) else v) for v in values])
    except (TypeError, ValueError):
        return None


def _given_parts(graph: Graph, split: Any) -> NDArray[Any]:
    """For each node: 0 train, 1 validation, 2 test, -1 none."""
    if isinstance(split, Mapping) and any(isinstance(rows, ById) or np.ndim(rows) for rows in split.values()):
        parts = np.full(graph.num_nodes, -1)
        for name, members in split.items():
            is_mask = isinstance(members, ById) or _is_mask(members)
            rows = np.flatnonzero(by_node(graph, members, "a mask")) if is_mask else graph.positions(on_cpu(members))
            if (rows < 0).any() or (parts[rows] >= 0).any():
                raise InputError(f"the split's {shown(name)} holds a node that is unknown, or in another part too")
            parts[rows] = _part(name)
        return parts
    codes, names = _encoded(by_node(graph, split, "split"))
    return np.array([*map(_part, names), -1])[codes]


def _part(name: Any) -> int:
    word = str(name).strip().lower()
    if word not in _PARTS and word not in _NO_PART:
        raise InputError(f"a split holds 'train', 'val', 'test' or nothing; received {shown(name)}")
    return _PARTS.get(word, -1)


def _deal(parts: NDArray[Any], rows: Rows, groups: NDArray[Any], pattern: list[int], rng: Any) -> None:
    """Deal the rows of each group out to the parts in turn, in a random order."""
    rows = rng.permutation(rows)
    rows = rows[groups[rows].argsort(kind="stable")]
    turn = np.arange(len(rows)) - groups[rows].searchsorted(groups[rows])
    parts[rows] = np.array(pattern)[turn % len(pattern)]


def supervision(graph: Graph, labels: Any, split: Any = None, *, task: str | None = None, seed: int = 0) -> Supervision:
    """Check labels and a split. Without a split, a seeded 60/20/20 one is made within each class."""
    if task not in (None, "classes", "numbers"):
        raise InputError(f"task must be 'classes' or 'numbers'; received {shown(task)}")
    codes, classes = _encoded(by_node(graph, labels, "labels"))
    labelled, numbers = codes >= 0, _as_numbers(classes)
    if not labelled.any():
        raise InputError("no node has a label")
    if task == "numbers" and (numbers is None or not np.isfinite(numbers).all()):
        raise InputError(f"the labels are not all finite numbers; received {examples(classes)}")
    notes = []
    if task is None and numbers is not None and np.isfinite(numbers).all():
        many = len(classes) > max(20, np.count_nonzero(labelled) ** 0.5)
        task = "numbers" if len(classes) > 2 and (many or (numbers % 1).any()) else "classes"
        if task == "numbers":
            notes.append("the labels were taken for numbers, not classes (--task classes if they are)")
    as_numbers = task == "numbers" and numbers is not None
    groups, rng = codes * (not as_numbers), np.random.default_rng(whole_number(seed, "seed"))

    if split is None:
        parts = np.full(graph.num_nodes, -1)
        _deal(parts, np.flatnonzero(labelled), groups, [0, 1, 2, 0, 0], rng)
        notes.append(f"no split was given, so the labelled nodes were split 60/20/20 at random (seed {seed})")
    else:
        parts = np.where(labelled, _given_parts(graph, split), -1)
        if not (parts == 1).any():
            _deal(parts, np.flatnonzero(parts == 0), groups, [0, 1, 0, 0], rng)
            notes.append("the split has no validation nodes, so a quarter of its training nodes serve")
    train, validation, test = (np.flatnonzero(parts == part) for part in range(3))
    if not len(train) or not len(validation):
        found = f"{counted(len(train), 'training node')} and {counted(len(validation), 'validation node')}"
        raise InputError(f"too few labelled nodes: there are {found}")
    if numbers is not None and as_numbers:
        return Supervision(np.append(numbers, np.nan)[codes], None, train, validation, test, "R squared", tuple(notes))
    if len(classes) < 2:
        raise InputError(f"the labels need two classes or more; received only {examples(classes)}")
    metric = "accuracy"
    if np.bincount(codes[train]).max() >= _UNBALANCED * len(train):
        metric = "ROC AUC" if len(classes) == 2 else "balanced accuracy"
    return Supervision(codes, classes, train, validation, test, metric, tuple(notes))


def score_predictions(graph: Graph, labels: Any, split: Any, prediction: Any, metric: str) -> dict[str, float | None]:
    """The scores of a prediction (labels, probabilities, classes) on the validation and test nodes, if any."""
    scores: dict[str, float | None] = {"validation_score": None, "test_score": None}
    if labels is None or split is None:
        return scores
    values, probabilities, classes = prediction
    (codes, found), parts = _encoded(labels), _given_parts(graph, split)
    if classes is None:
        truth, outputs = _as_numbers(found), values[:, None]
    else:  # a class that the model does not know is one that it always gets wrong
        keys: Any = _as_numbers([*classes, *found])  # "1" is the class 1.0
        keys = (
            [*map(str, [*classes, *found])] if keys is None or len(set(keys[: len(classes)])) < len(classes) else keys
        )
        places = {key: i for i, key in enumerate(keys[: len(classes)])}
        truth, outputs = np.array([places.get(key, len(classes)) for key in keys[len(classes) :]]), probabilities
    if truth is not None and len(truth):
        rows = [np.flatnonzero((parts == part) & (codes >= 0)) for part in range(3)]
        known = Supervision(truth[codes], classes, rows[0], rows[1], rows[2], metric, ())
        scores = {
            name: known.score(outputs[r], r) if len(r) else None for name, r in zip(scores, rows[1:], strict=True)
        }
    return scores
