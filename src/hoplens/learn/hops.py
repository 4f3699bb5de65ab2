"""Hop features: a node's own values beside its neighbours'."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from hoplens.data.align import as_dataset
from hoplens.data.dataset import Dataset, in_user_order
from hoplens.data.forms import GraphLike, Numbers
from hoplens.data.labels import Task
from hoplens.data.matrix import Features, Matrix, is_sparse, refuse_infinite
from hoplens.data.schema import Schema
from hoplens.engine.aggregates import AggregateName, aggregate_named
from hoplens.errors import InputError, whole_number
from hoplens.io.held import arrow_table
from hoplens.learn.blocks import Block, Builder
from hoplens.learn.leaks import check_leaks
from hoplens.learn.split import Labels, group_folds, training_labels
from hoplens.names import distinct_names
from hoplens.runtime.buffers import copy_rows, empty
from hoplens.runtime.resources import require_memory

_MOST_CLASSES = 1000
_REFUSED_BY_BOOSTERS = re.compile(r'[][{}":,<\r\n]+ *')  # in the name of a column, by LightGBM or XGBoost


class HopTable(NamedTuple):
    values: Matrix  # a row for each node of the graph
    names: list[str]
    own_width: int  # how many of the columns are the node's own
    notes: list[str]


def value_blocks(hops: int, aggregates: str | Sequence[str]) -> list[Block]:
    """The blocks of `hop_features` that need no labels."""
    names = [name.strip() for name in aggregates.split(",")] if isinstance(aggregates, str) else list(aggregates)
    if not names or len(set(names)) < len(names):
        raise InputError(f"`aggregates=` must name one aggregate or more, each once; received {names}")
    first = [Block("neighbours", aggregate_named(name).name, 1) for name in names]
    later = [Block("neighbours", hop=hop) for hop in range(2, whole_number(hops, "hops") + 1)]
    return [Block("own"), *(first if hops else []), *later, Block("structure", "degree")]


def label_blocks(hops: int) -> list[Block]:
    return [Block("labels", hop=hop) for hop in range(1, hops + 1)]


def usable_labels(data: Dataset) -> tuple[Labels, list[str]]:
    """The labels that go into label columns, and notes on them."""
    known = training_labels(data)
    if known.width > _MOST_CLASSES:
        raise InputError(f"label columns take at most {_MOST_CLASSES:,} classes; received {known.width:,}")
    return known, check_leaks(data, known)


def hop_table(data: Dataset, blocks: Sequence[Block], known: Labels | None = None, seed: int = 0) -> HopTable:
    """The blocks in one matrix. The engine reads and writes them in place, so nothing is held twice."""
    graph, (schema, notes) = data.graph, Schema.of(data)
    numbers, own_names = schema.numbers(data), [*data.columns, *schema.indicator_names()]
    names = [block.names(own_names, known) for block in blocks]
    bounds = np.cumsum([0, *map(len, names)])
    require_memory(graph.num_nodes * bounds[-1] * numbers.dtype.itemsize, f"a table of {bounds[-1]:,} columns")
    table = empty((graph.num_nodes, bounds[-1]), numbers.dtype)
    outs = {block: table[:, bounds[i] : bounds[i + 1]] for i, block in enumerate(blocks)}
    own = outs.get(Block("own"), table[:, :0])
    if own.size:
        copy_rows(numbers, own[:, : schema.width])
        schema.write_indicators(data, own[:, schema.width :])
        own = own if schema.categories or is_sparse(numbers) else numbers
    if not any(block.source == "neighbours" for block in blocks):
        refuse_infinite(Features(graph, own, names=own_names))
    made = Builder(data, own, whole_number(seed, "seed"), group_folds(data, seed), own_names).build(blocks, known, outs)
    for block, matrix in zip(blocks, made, strict=True):
        if block.source not in ("own", "neighbours"):
            outs[block][:] = matrix
    usable = distinct_names([_REFUSED_BY_BOOSTERS.sub("_", name) for each in names for name in each])
    return HopTable(table, usable, own.shape[1], notes)


def features_table(data: Dataset, hops: int, aggregates: str | Sequence[str], seed: int) -> HopTable:
    """What `hop_features` and `hoplens features` give, in the order of the graph."""
    known, notes = usable_labels(data) if data.targets else (None, [])
    blocks = value_blocks(hops, aggregates) + (label_blocks(hops) if known else [])
    table = hop_table(data, blocks, known, seed)
    return table._replace(notes=[*data.notes, *table.notes, *notes])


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
    graph: Dataset | GraphLike,
    x: object = None,
    hops: int = 2,
    aggregates: Sequence[AggregateName] = ("mean",),
    labels: Any = None,
    seed: int = 0,
    *,
    split: Any = None,
    task: Task | None = None,
) -> Any: ...
def hop_features(
    graph: Dataset | GraphLike,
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
        graph: a `Dataset`; or the graph, a PyG `Data` or an `AnnData`.
        x: features as for `propagate`, or None. A table's text columns become indicators, at most 64 of each.
        hops: how far to look.
        aggregates: those to take at the first hop.
        labels: classes or numbers, as for `choose_rounds`. For each hop they give the share of each class, or the mean
            label, among the labelled nodes. A node's own label never reaches its row.
        seed: deals the nodes into the folds that keep a label from returning.
        split: if given, only the labels of its training nodes are used.
        task: "classes" or "numbers"; by default as the labels show.

    Returns:
        For a table, a table with names such as `income_mean_1`: of its own library, or from files PyArrow's. Else a
        dense array.
    """
    data = as_dataset(graph, x, labels, split, task)
    if not data.targets and (split is not None or task is not None):
        raise InputError("`split=` and `task=` have no effect without labels")
    table = features_table(data, hops, aggregates, seed)
    for note in table.notes:
        warnings.warn(note, stacklevel=2)
    like = data.like or (arrow_table if isinstance(graph, Dataset) and data.has_names else None)
    values = in_user_order(data, table.values)
    return values if like is None else like(values, table.names, in_user_order(data, data.graph.ids))
