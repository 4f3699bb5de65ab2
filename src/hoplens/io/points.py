"""A file of points: a table or a matrix with a row for each node. The graph is that of nearest neighbours."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from hoplens.data.arrow import from_numpy
from hoplens.data.columns import Vectors, read_column, side_by_side
from hoplens.data.dataset import Dataset, node_place
from hoplens.data.matrix import as_array, numbered_columns
from hoplens.data.numbers import notation_for
from hoplens.errors import InputError, counted, examples, shown
from hoplens.graph.ids import ascending_order
from hoplens.graph.points import Points, checked_points
from hoplens.io.edge_source import Contents
from hoplens.io.options import ReadOptions, listed
from hoplens.io.tables.node_table import WholeTable, label_columns
from hoplens.io.tables.table import Table
from hoplens.names import find_column, is_id_name, latitude_first, reserved_columns

_NEIGHBOURS = 15


def _contents(points: Points, table: Table | None, x: Any, names: list[str] | None, notes: Sequence[str]) -> Contents:
    edges = points.edges()
    edges = edges.reporting(edges.report.adding(*notes))
    return Contents(edges, table, x, names, nameless=table is None, points=points)


def option_points(coordinates: Any, ids: Any, options: ReadOptions) -> Points:
    if options.knn is not None and options.radius is not None:
        raise InputError("give `knn=` or `radius=`, not both")
    k = _NEIGHBOURS if options.knn is None else options.knn
    return checked_points(coordinates, ids, k, options.radius, options.metric or "euclidean")


def matrix_points(matrix: Any, options: ReadOptions) -> Contents:
    """The matrix is both the coordinates and the features."""
    options.refuse(["coordinates"], "the columns of a matrix have no names")
    x = np.array(as_array(matrix))
    return _contents(option_points(x, None, options), None, x, numbered_columns(x), ())


def _id_column(columns: WholeTable, options: ReadOptions, coordinates: Sequence[int]) -> int | None:
    """`id`; else a pandas index, or a first column that is named as ids are or holds distinct words."""
    table = columns.table
    found = table.optional_column(options.id, "id")
    if found is not None or table.index is not None:
        return table.index if found is None else found
    if 0 in coordinates or len(columns.arrays[0].unique()) < len(columns.arrays[0]):
        return None
    if not table.names[0] or is_id_name(table.names[0]):
        return 0
    numbers = columns.numbers([0])
    if not numbers:
        return 0
    if not coordinates and len(columns.arrays[0]) > 3 and not any((values % 1).any() for values in numbers.values()):
        raise table.unclear("is the first column an id or a coordinate?", "Say `id=`, or name the `coordinates=`")
    return None


def table_points(table: Table, options: ReadOptions) -> Contents:
    """The coordinates are the named columns, or all those of numbers. The table is the node table too."""
    columns = WholeTable.of(table)
    named = [table.column(name, "coordinates") for name in listed(options.coordinates) or ()]
    id_at = _id_column(columns, options, named)
    names, arrays = list(table.names), list(columns.arrays)
    roles = {id_at, *reserved_columns(names)}
    roles |= {*label_columns(table, options), table.optional_column(options.split, "split")}
    others = [i for i, name in enumerate(names) if name and i not in roles and i not in named]
    found = columns.numbers(named or others, required=bool(named))
    if not found:
        raise InputError(
            f"{table.name} has no column of numbers to serve as coordinates; received {examples(names, 8)}"
        )
    if options.metric == "haversine":
        found = {name: found[name] for name in latitude_first(list(found))}
    notes = [f"{table.name}: took {examples(found, 6)} for the coordinates (`coordinates=` picks others)"]
    if id_at is None:
        notes.append(f"{table.name}: the points have no ids, so they were numbered from 0 (`id=` names a column)")
        names.append("id")
        arrays.append(from_numpy(np.arange(len(arrays[0]))))
    elif options.id is None:
        names[id_at] = "id"
    ids = None if id_at is None else columns.ids_in(id_at)
    # Where the points carry other values, those are the features, unless `columns` asks for the coordinates.
    has_values = (
        bool(named) and options.columns is None and bool(columns.read(others, options.kinds(), options.keep_text)[1])
    )
    kept = [i for i in range(len(names)) if not (has_values and i in named)]
    nodes = Table.of(table.name, [names[i] for i in kept], [arrays[i] for i in kept], "point")
    nodes.notation = table.notation
    return _contents(option_points(side_by_side(list(found.values())), ids, options), nodes, None, None, notes)


def placed_nodes(data: Dataset, options: ReadOptions) -> Contents:
    """The edges that join a node table's rows to their nearest. A row with no place stays alone."""
    names, found = list(data.table), Vectors()
    for name in listed(options.coordinates) or ():
        if (at := find_column(names, name)) is None:
            raise InputError(f"`coordinates=`: the table has no column {shown(name)}; it has {examples(names, 12)}")
        cells, _, style = data.table[names[at]]
        found |= read_column(
            cells, name, notation_for(name, style or options.decimal), node_place(data.graph), "number"
        )[1]
    order = latitude_first(list(found)) if options.metric == "haversine" else list(found)
    places, ids = side_by_side([found[name] for name in order]), data.graph.ids
    rows = ascending_order(ids)  # so that ties are broken alike in any order of the rows
    rows = rows[~np.isnan(places[rows]).any(axis=1)]
    points = option_points(places[rows], None, options)
    edges = points.edges().renumbered(rows, ids, len(ids))
    if len(rows) < len(ids):
        note = f"{counted(len(ids) - len(rows), 'node')} without coordinates got no neighbours"
        return Contents(edges.reporting(edges.report.adding(note)))
    return Contents(edges, points=points._replace(coordinates=places.astype(np.float64), ids=ids))
