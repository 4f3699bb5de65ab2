"""Hop features: a node's own values beside its neighbours'."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from hoplens.data.align import as_dataset
from hoplens.data.dataset import Dataset, each_label, in_user_order
from hoplens.data.forms import GraphLike, Numbers
from hoplens.data.labels import Task
from hoplens.data.matrix import Features, Matrix, is_sparse, refuse_infinite
from hoplens.data.schema import Schema
from hoplens.engine.aggregates import AggregateName, aggregate_named
from hoplens.errors import InputError, whole_number
from hoplens.graph.ids import ascending_order
from hoplens.io.held import arrow_table
from hoplens.learn.blocks import Block, Builder, edge_blocks
from hoplens.learn.encoding import Encoding
from hoplens.learn.leaks import check_leaks
from hoplens.learn.relations import Relations
from hoplens.learn.split import Labels, group_folds, training_labels
from hoplens.names import distinct_names
from hoplens.runtime.buffers import copy_rows, empty
from hoplens.runtime.resources import require_memory
from hoplens.runtime.threads import parallel_map, spans

_MOST_CLASSES = 1000
_TEXT_COLUMNS = 32
_REFUSED_BY_BOOSTERS = re.compile(r'[][{}":,<\r\n]+ *')  # in the name of a column, by LightGBM or XGBoost


class HopTable(NamedTuple):
    values: Matrix  # a row for each node of the graph
    names: list[str]
    own_width: int  # how many of the columns are the node's own
    notes: list[str]


def value_blocks(data: Dataset, relations: Relations, hops: int, aggregates: str | Sequence[str]) -> list[Block]:
    """The blocks of `hop_features` that need no labels."""
    names = [name.strip() for name in aggregates.split(",")] if isinstance(aggregates, str) else list(aggregates)
    if not names or len(set(names)) < len(names):
        raise InputError(f"`aggregates=` must name one aggregate or more, each once; received {names}")
    steps = [(aggregate_named(name).name, 1) for name in names][: len(names) * bool(whole_number(hops, "hops"))]
    steps += [("mean", hop) for hop in range(2, hops + 1)]
    blocks = [Block("own")]
    for relation in relations.names:
        blocks += [Block("neighbours", name, hop, relation=relation) for name, hop in steps]
        blocks.append(Block("structure", "degree", relation=relation))
    return blocks + edge_blocks(data, relations)


def label_blocks(data: Dataset, relations: Relations, hops: int) -> list[Block]:
    """Of each relation at each hop; and for each column of many categories, of the nodes with the same."""
    blocks = [Block("labels", hop=hop, relation=name) for name in relations.names for hop in range(1, hops + 1)]
    categories = [name for name in Schema.of(data)[0].many_valued() if name not in relations.names]
    return blocks + [Block("labels", hop=1, relation=name) for name in categories]


def usable_labels(data: Dataset) -> tuple[Labels, list[str]]:
    """The labels that go into label columns, and notes on them."""
    known = training_labels(data)
    if known.width > _MOST_CLASSES:
        raise InputError(f"label columns take at most {_MOST_CLASSES:,} classes; received {known.width:,}")
    return known, check_leaks(data, known)


def _own_columns(data: Dataset, seed: int) -> tuple[Schema, Any, Matrix | None, list[str], list[str]]:
    """The schema, the numbers, the components of any text, all their names, and notes."""
    schema, notes = Schema.of(data)
    names, counts = [*data.columns, *schema.indicator_names()], schema.hashed_counts(data)
    if counts is None:
        return schema, schema.numbers(data), None, names, notes
    order = ascending_order(data.graph.ids)
    encoding = Encoding.of_text(counts[order], seed)
    text = encoding.word_values(counts) @ encoding.word_basis[:, :_TEXT_COLUMNS]
    return schema, schema.numbers(data), text, names + [f"text_{i + 1}" for i in range(text.shape[1])], notes


def hop_table(
    data: Dataset, relations: Relations, blocks: Sequence[Block], known: Mapping[str, Labels], seed: int
) -> HopTable:
    """The blocks in one matrix, with those of labels once for each that is `known`, under its name.

    The engine reads and writes the matrix in place, so nothing is held twice.
    """
    graph, seed = data.graph, whole_number(seed, "seed")
    schema, numbers, text, own_names, notes = _own_columns(data if Block("own") in blocks else Dataset(graph), seed)
    wanted = [(b, name) for b in blocks for name in (known if b.source == "labels" else [""])]
    names = [block.names(own_names, known.get(name), name) for block, name in wanted]
    bounds = np.cumsum([0, *map(len, names)])
    require_memory(graph.num_nodes * bounds[-1] * numbers.dtype.itemsize, f"a table of {bounds[-1]:,} columns")
    table = empty((graph.num_nodes, bounds[-1]), numbers.dtype)
    places = {each: table[:, bounds[i] : bounds[i + 1]] for i, each in enumerate(wanted)}
    own = places.get((Block("own"), ""), table[:, :0])
    if own.size:
        copy_rows(numbers, own[:, : schema.width])
        schema.write_indicators(data, own[:, schema.width :])
        if text is not None:
            own[:, -text.shape[1] :] = text
        own = own if own.shape != numbers.shape or is_sparse(numbers) else numbers
    if not any(block.source == "neighbours" for block in blocks):
        refuse_infinite(Features(graph, own, names=own_names))
    builder = Builder(data, relations, own, seed, group_folds(data, seed), own_names)
    for label in "", *known:
        outs = {block: out for (block, name), out in places.items() if name == label}
        made = zip(outs, builder.build(list(outs), known.get(label), outs), strict=True)
        copied = [(matrix, outs[block]) for block, matrix in made if block.source not in ("own", "neighbours")]
        _copy_together(copied, graph.num_nodes)
    usable = distinct_names([_REFUSED_BY_BOOSTERS.sub("_", name) for each in names for name in each])
    return HopTable(table, usable, own.shape[1], notes)


def _copy_together(pairs: list[tuple[Matrix, Matrix]], count: int) -> None:
    """Some rows of all the blocks at a time, so that each row of a wide table is fetched once."""

    def copy(part: slice) -> None:
        for matrix, out in pairs:
            out[part] = matrix[part]

    parallel_map(copy, spans(count, 4096 if len(pairs) > 1 else count + 1))


def known_labels(data: Dataset) -> tuple[dict[str, Labels], list[str]]:
    """Each label's that go into its columns, by the name that those start with; and notes."""
    found = {name: usable_labels(each) for name, each in each_label(data).items()}
    known = {name if len(found) > 1 else "label": labels for name, (labels, _) in found.items()}
    return known, [note for _, notes in found.values() for note in notes]


def features_table(data: Dataset, hops: int, aggregates: str | Sequence[str], seed: int) -> HopTable:
    """What `hop_features` and `hoplens features` give, in the order of the graph."""
    (known, notes), relations = known_labels(data), Relations(data)
    blocks = value_blocks(data, relations, hops, aggregates) + (label_blocks(data, relations, hops) if known else [])
    first = relations.names[0]
    blocks.sort(
        key=lambda block: (
            block.source != "own"
            and (block.relation != first or block.source == "edges" or block.aggregate == "weight")
        )
    )
    table = hop_table(data, relations, blocks, known, seed)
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
    mean of the hop before; `degree`; then the label columns. Further relations and the edges' columns follow.
    A node with no neighbour has missing values.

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
