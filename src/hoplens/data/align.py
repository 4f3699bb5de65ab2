"""From the arguments `(graph, x, labels, split)` to a Dataset. Nothing below this looks at a user's object again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.data.arrow import plain
from hoplens.data.columns import Column, places_among, read_columns, side_by_side
from hoplens.data.containers import cell_matrix, is_anndata, unpacked
from hoplens.data.dataset import Dataset, node_place, taken, with_label_column, with_split_column, without
from hoplens.data.features import as_working_matrix, features_of, is_table
from hoplens.data.forms import GraphLike
from hoplens.data.join import Nodes, join, node_rows
from hoplens.data.labels import Task, check_task, target_of_values
from hoplens.data.matrix import Matrix, numbered_columns
from hoplens.data.placement import Placement, inverse
from hoplens.data.splits import NO_PART, Parts, part_named, parts_named
from hoplens.errors import InputError, counted, examples, shown
from hoplens.graph.convert import on_cpu
from hoplens.graph.graph import Graph
from hoplens.graph.ids import Ids, as_ids
from hoplens.names import find_column, reserved_columns


def as_dataset(
    graph: Dataset | GraphLike,
    x: Any = None,
    labels: Any = None,
    split: Any = None,
    task: Task | None = None,
    names: Sequence[str] | None = None,
    *,
    settles_types: bool = True,
) -> Dataset:
    """Align all to the graph's nodes. `names` are those of an array's columns.

    Without `settles_types` a table's cells are left as they are, for a model to impose its own types.
    """
    check_task(task)
    roles = [each if isinstance(each, str) else getattr(each, "name", None) for each in (labels, split)]
    roles = [None if name is None or name == "" else str(name) for name in roles]
    if isinstance(graph, Dataset):
        if x is not None:
            raise InputError("a Dataset holds its own features, so give no x beside it")
        data = graph
    else:
        graph, x = unpacked(graph, x)
        data = _with_features(graph, x, roles, settles_types)
    if names is not None:
        if len(names) != len(data.columns):
            raise InputError(f"there are {len(data.columns)} columns, and {len(names)} names for them")
        table = {name: column for name, column in data.table.items() if name not in data.columns}
        data = replace(data, columns=[str(name) for name in names], table=table)
    data, by_node = replace(data, task=task or data.task), _ByNode(data, x)
    if isinstance(labels, str):
        data = with_label_column(data, labels)
    elif labels is not None:
        data = _with_labels(data, by_node(labels, "labels"), roles[0])
    if (
        split is None
        and labels is not None
        and data.parts is None
        and (at := find_column(list(data.table), "split")) is not None
    ):
        if isinstance(labels, str):  # the table is read as a file would be
            split = list(data.table)[at]
        else:
            by_node.notes.append('the column of the split was not used; `split="split"` uses it')
    if isinstance(split, str):
        data = with_split_column(data, split)
    elif split is not None:
        data = replace(without(data, roles[1:]) if data.has_names else data, parts=_parts(split, by_node, data.graph))
    return replace(data, notes=(*data.notes, *by_node.notes))


def _with_labels(data: Dataset, values: NDArray[Any], name: str | None) -> Dataset:
    """They keep the name of a column only if they are that column, and not its logarithm or a part of it."""
    target = target_of_values(values, None, node_place(data.graph), data.task)
    if name not in data.table:
        return replace(without(data, [name]) if data.has_names else data, targets=(target,))
    if _agrees(data, name, values, np.arange(len(values))):
        return replace(without(data, [name]), targets=(replace(target, name=name),))
    note = f"the column {shown(name)} is no feature, as the labels have its name; rename them if it is one"
    return replace(without(data, [name]), targets=(target,), notes=(*data.notes, note))


def _agrees(data: Dataset, name: str, values: NDArray[Any], nodes: NDArray[Any]) -> bool:
    """Whether a column of the table holds these values at these nodes."""
    with suppress(InputError):
        own, given = with_label_column(data, name).targets[0], target_of_values(values, None, str)
        codes = np.append(np.where((places := places_among(given.values, own.values)) < 0, -2, places), -1)
        return bool((nodes >= 0).all() and np.array_equal(codes[given.codes], own.codes[nodes]))
    return False


def _with_features(graph: Graph, x: Any, roles: list[str | None], settles_types: bool) -> Dataset:
    if x is None:
        return Dataset(graph)
    if isinstance(x, Dataset):
        data = x.all_features() if graph is x.graph else replace(x.all_features(), edge_rows=None, nearby=None)
        return _placed(data, Placement.of(graph, x.graph.ids))
    if is_anndata(x):
        data = Dataset(graph, as_working_matrix(cell_matrix(x), "sparse")[0], [str(name) for name in x.var_names])
        return _placed(data, Placement.of_cells(graph, x.obs_names.to_numpy(object)))
    if is_table(x):
        return _with_table(graph, x, roles, settles_types)
    values = features_of(graph, x, form="sparse").values
    return Dataset(graph, values, numbered_columns(values))


def _with_table(graph: Graph, x: Any, roles: list[str | None], settles_types: bool) -> Dataset:
    from hoplens.data.frames import frame_of, frame_with_ids, notation_of

    frame = frame_of(x) or frame_with_ids(x, graph)
    id_at, placement = frame.placed(graph)
    names, reserved = [str(name) for name in frame.names], reserved_columns(frame.names) | {id_at}
    cells = {i: plain(frame.arrow(i)) for i in range(len(names)) if i != id_at}
    chosen = [i for i in cells if settles_types and i not in reserved and names[i] not in roles]
    typed, vectors = read_columns(
        [cells[i] for i in chosen],
        [names[i] for i in chosen],
        notation_of(cells.values()),
        lambda row: f"node {shown(placement.ids[row])}",
        frame.kinds(),
    )

    def like(values: Matrix, columns: Sequence[str], ids: Ids) -> Any:
        return frame.like(values, columns, ids, id_at)

    skipped = [name for name, column in typed.items() if column.kind is None]
    data = Dataset(
        graph,
        side_by_side(list(vectors.values())) if vectors else None,
        list(vectors),
        table={names[i]: Column(cells[i]) for i in cells} | typed,
        notes=(f"columns that are not features were skipped: {examples(skipped, 8)}",) if skipped else (),
        like=like,
    )
    return _placed(data, placement)


def _placed(data: Dataset, placement: Placement) -> Dataset:
    """Data in the order of a table's rows, on the graph that they were joined to."""
    if placement.rows is None:
        return replace(data, graph=placement.graph)
    return replace(taken(data, placement.graph, placement.rows), order=inverse(placement.rows))


class _ByNode:
    """Puts values in the order of the nodes. A vector follows the rows of x; a dict is joined by id."""

    def __init__(self, data: Dataset, x: Any) -> None:
        self._data, self._graph, self._x = data, data.graph, x
        has_rows = is_table(x) or is_anndata(x)
        count = len(x) if has_rows else x.graph.num_nodes if isinstance(x, Dataset) else data.graph.num_nodes
        self._nodes = np.arange(count) if data.order is None else data.order[:count]  # of the rows of x
        self.notes: list[str] = []

    def __call__(self, values: Any, name: str) -> NDArray[Any]:
        if hasattr(values, "iloc") and values.ndim == 1:
            is_plain = isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf"
            items = values.to_numpy() if is_plain else values.to_numpy(object, na_value=None)
            return self._scattered(items, self._nodes_of_series(values, items, name))
        if isinstance(values, Mapping):
            return self._scattered(np.fromiter(values.values(), object), self._joined(as_ids(iter(values), name), name))
        if isinstance(values, list | tuple):
            items = np.fromiter((v[0] if isinstance(v, list) and len(v) == 1 else v for v in values), object)
        else:
            items = np.asarray(on_cpu(values))
            items = items[:, 0] if items.shape[1:] == (1,) and not is_table(values) else items
        if items.shape != self._nodes.shape:
            count = len(self._nodes)
            raise InputError(f"{name} must be a vector of {count}, one for each row of x; received {items.shape}")
        return self._scattered(items, self._nodes)

    def _scattered(self, items: NDArray[Any], nodes: NDArray[Any]) -> NDArray[Any]:
        """A value for each node, given the node of each item, or -1. The other nodes get None."""
        items, nodes = items[nodes >= 0], nodes[nodes >= 0]
        if len(nodes) == self._graph.num_nodes:
            return items[inverse(nodes)]
        ordered = np.full(self._graph.num_nodes, None, object)
        ordered[nodes] = np.fromiter(items, object) if items.dtype.kind in "mM" else items
        return ordered

    def _joined(self, ids: Ids, name: str) -> NDArray[Any]:
        match = join(Nodes.of(self._graph), ids, name)
        if len(strangers := ids[match.only_in_table]):
            self.notes.append(
                f"{name}: left out {counted(len(strangers), 'id')} not in the graph: {examples(strangers)}"
            )
        return match.nodes

    def _nodes_of_series(self, series: Any, items: NDArray[Any], name: str) -> NDArray[Any]:
        """Its index holds ids, or that of the table which it was cut from, as after `dropna` or `sample`."""
        x, index = self._x, series.index
        own = x.index if hasattr(x, "iloc") else getattr(x, "obs_names", None)
        if own is not None and index.equals(own) and index.name in (None, own.name):
            return self._nodes
        ids = as_ids(index.to_numpy(), "the index")
        by_id, rows = Nodes.of(self._graph).find(ids), None
        if own is not None and index.name == own.name and own.is_unique and index.is_unique:
            rows = own.get_indexer(index)
            is_sure = not (by_id >= 0).all()
        elif index.name is None and ids.dtype != object and (series.name is not None or (by_id < 0).any()):
            rows, is_sure = ids, False  # the default index of some table
        if (
            rows is None
            or not ((rows >= 0) & (rows < len(self._nodes))).all()
            or np.array_equal(self._nodes[rows], by_id)
        ):
            return self._joined(ids, name)
        column = str(series.name)
        if is_sure or (column in self._data.table and _agrees(self._data, column, items, self._nodes[rows])):
            return self._nodes[rows]
        if column not in self._data.table or not _agrees(self._data, column, items, by_id):
            raise InputError(
                f"{name}: does the index of the Series ({examples(ids)}) hold ids, or the rows of a table? For ids, "
                "pass its to_dict(); for rows, pass a value for every row of x, as an array"
            )
        return self._joined(ids, name)


def _parts(split: Any, by_node: _ByNode, graph: Graph) -> Parts:
    """From a word for each node, or from a dict of the three words to masks or to lists of ids."""
    if not (isinstance(split, Mapping) and any(np.ndim(on_cpu(members)) for members in split.values())):
        return parts_named(by_node(split, "split"))
    parts = np.full(graph.num_nodes, NO_PART, np.int8)
    for name, members in split.items():
        if np.asarray(on_cpu(members)).dtype == bool:
            rows: NDArray[Any] = np.flatnonzero(by_node(members, f"the mask {shown(name)}"))
        else:
            rows = node_rows(graph, on_cpu(members), f"the split's {shown(name)}")
        if (parts[rows] != NO_PART).any():
            raise InputError(f"the split's {shown(name)} holds a node that is in another part too")
        parts[rows] = part_named(name)
    return parts
