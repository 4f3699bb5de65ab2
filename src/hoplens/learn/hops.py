"""Hop features: a node's own values beside its neighbours'."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, overload

from numpy.typing import NDArray

from hoplens.data.by_node import ByNode
from hoplens.data.containers import unpacked
from hoplens.data.features import optional_features
from hoplens.data.forms import GraphLike, Numbers
from hoplens.data.indicators import find_categories, indicator_names, write_indicators
from hoplens.data.labels import Task
from hoplens.data.matrix import Features, Matrix, is_sparse, refuse_infinite
from hoplens.data.supervision import own_columns
from hoplens.engine.aggregates import MEAN, Aggregate, AggregateName, aggregate_named
from hoplens.engine.neighbours import aggregate_neighbours
from hoplens.errors import InputError, whole_number
from hoplens.learn.label_columns import KnownLabels, known_labels, label_columns
from hoplens.runtime.buffers import copy_rows, empty
from hoplens.runtime.resources import require_memory
from hoplens.text import distinct_names


class HopTable(NamedTuple):
    values: Matrix  # a row for each node of the graph
    names: list[str]
    notes: list[str]


def checked_aggregates(names: Any) -> list[Aggregate]:
    names = names.split(",") if isinstance(names, str) else list(names)
    if not names or len(set(names)) < len(names):
        raise InputError(f"`aggregates=` must name one aggregate or more, each once; received {names}")
    return [aggregate_named(name.strip() if isinstance(name, str) else name) for name in names]


def hop_table(
    features: Features, hops: int, aggregates: Sequence[Aggregate], known: KnownLabels | None = None, seed: int = 0
) -> HopTable:
    """All the columns in one matrix. The engine reads and writes them in place, so nothing is held twice."""
    graph, numbers = features.graph, features.values
    categories, notes = find_categories(features.texts)
    own_names = [*features.column_names(), *indicator_names(categories)]
    steps = [(aggregate, 1) for aggregate in aggregates if hops] + [(MEAN, hop) for hop in range(2, hops + 1)]
    names = [
        *own_names,
        *(f"{name}_{aggregate.name}_{hop}" for aggregate, hop in steps for name in own_names),
        "degree",
    ]
    degree_at, width = len(names) - 1, len(own_names)
    names += [] if known is None else known.column_names(hops)

    require_memory(graph.num_nodes * len(names) * numbers.dtype.itemsize, f"a table of {len(names):,} columns")
    table = empty((graph.num_nodes, len(names)), numbers.dtype)
    own, *blocks = (table[:, i * width : (i + 1) * width] for i in range(len(steps) + 1))
    copy_rows(numbers, own[:, : numbers.shape[1]])
    write_indicators(features.texts, categories, own[:, numbers.shape[1] :])
    start = Features(graph, own if categories or is_sparse(numbers) else numbers, names=own_names)
    if not hops:
        refuse_infinite(start)

    if hops:
        wanted, outs = list(aggregates), blocks[: len(aggregates)]
        if hops > 1 and MEAN not in wanted:
            wanted.append(MEAN)
            outs.append(empty(own.shape, own.dtype))
        aggregate_neighbours(start, wanted, outs)
        later = blocks[len(aggregates) :]
        for before, block in pairwise([outs[wanted.index(MEAN)], *later] if later else []):
            aggregate_neighbours(start._replace(values=before), [MEAN], [block])
    table[:, degree_at] = graph.degrees
    if known is not None:
        table[:, degree_at + 1 :] = label_columns(graph, known, hops, seed)
    return HopTable(table, distinct_names(names), notes)


@overload
def hop_features(
    graph: GraphLike,
    x: Numbers = None,
    hops: int = 2,
    aggregates: Sequence[AggregateName] = ("mean",),
    labels: Any = None,
    seed: int = 0,
    *,
    split: Any = None,
    task: Task | None = None,
) -> NDArray[Any]: ...
@overload
def hop_features(
    graph: GraphLike,
    x: object,
    hops: int = 2,
    aggregates: Sequence[AggregateName] = ("mean",),
    labels: Any = None,
    seed: int = 0,
    *,
    split: Any = None,
    task: Task | None = None,
) -> Any: ...
def hop_features(
    graph: GraphLike,
    x: Any = None,
    hops: int = 2,
    aggregates: Sequence[AggregateName] = ("mean",),
    labels: Any = None,
    seed: int = 0,
    *,
    split: Any = None,
    task: Task | None = None,
) -> Any:
    """Columns for any model: each node's own values, its neighbours', those further out, and their labels.

    The columns are the node's own; each aggregate over its neighbours alone; for each later hop, the neighbours'
    mean of the hop before; `degree`; then the label columns. A node with no neighbour has missing values.

    >>> import hoplens as hl
    >>> graph, x = hl.example("six-nodes")
    >>> hl.hop_features(graph, x, aggregates=("mean", "max"))[4].round(3).tolist()
    [1.0, 3.0, 3.0, 1.667, 1.0]

    Args:
        graph: the graph, a PyG `Data` or an `AnnData`.
        x: features as for `propagate`, or None. A table's text columns become indicators, at most 64 of each.
        hops: how far to look.
        aggregates: those to take at the first hop.
        labels: classes or numbers, as for `choose_rounds`. For each hop they give the share of each class, or the mean
            label, among the labelled nodes. A node's own label never reaches its row.
        seed: deals the nodes into the folds that keep a label from returning.
        split: if given, only the labels of its training nodes are used.
        task: "classes" or "numbers"; by default as the labels show.

    Returns:
        For a table, a table with names such as `income_mean_1`; else a dense array.
    """
    graph, x = unpacked(graph, x)
    features = optional_features(graph, x, own_columns(labels, split))
    if labels is None and (split is not None or task is not None):
        raise InputError("`split=` and `task=` have no effect without labels")
    by_node = ByNode(features, x)
    known = None if labels is None else known_labels(labels, split, by_node, task)
    hops, seed = whole_number(hops, "hops"), whole_number(seed, "seed")
    table = hop_table(features, hops, checked_aggregates(aggregates), known, seed)
    for note in (*table.notes, *by_node.notes):
        warnings.warn(note, stacklevel=2)
    return features.restore(table.values, table.names)
