"""A file of features alone: a matrix whose rows follow the nodes, in any format that can hold one."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from hoplens.data.columns import side_by_side
from hoplens.data.id_columns import parsed_ids
from hoplens.data.matrix import is_sparse, numbered_columns
from hoplens.data.schema import TOKEN
from hoplens.errors import InputError, shown
from hoplens.graph.ids import Ids
from hoplens.io.formats import format_of
from hoplens.io.options import ReadOptions
from hoplens.io.source import Source
from hoplens.io.tables.dialect import is_number
from hoplens.io.tables.header import Expectation
from hoplens.io.tables.node_table import WholeTable
from hoplens.io.tables.table import Table
from hoplens.names import is_id_name


def read_features(source: Source, options: ReadOptions | None = None) -> tuple[Any, list[str]]:
    """An ArrayFile, a dense array or sparse CSR, and the names of its columns."""
    options, kind = options or ReadOptions(), format_of(source)
    if kind.table is not None:
        table = kind.table(source, Expectation(1, header=False))
        if table.lines is not None and not all(
            is_number(cell) or cell in ("", "NA") for cell in table.head.lines[0].cells
        ):
            table = kind.table(source, Expectation(1, header=True))
        table.notation.decimal = options.decimal or table.notation.decimal
        return table_of_numbers(table)
    if kind.matrix is None:
        raise InputError(f"{source.name} is {kind.name}, which holds a graph; `features=` takes a matrix of numbers")
    kind.require_memory(source)
    matrix = kind.matrix(source, options)
    if matrix.ndim not in (1, 2) or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{source.name} must hold a vector or matrix of real numbers; received {matrix.dtype} {matrix.shape}"
        )
    return matrix.tocsr() if is_sparse(matrix) else matrix, numbered_columns(matrix)


def table_of_numbers(table: Table) -> tuple[Any, list[str]]:
    """A table serves as a matrix only if no column could be ids: those would be taken for a feature."""
    columns = WholeTable.of(table)
    found = [columns.numbers([i]) for i in range(len(table.names))]
    first = next(iter(found[0].values()), np.empty(0))
    has_keys = len(found) > 1 and not (first % 1).any() and len(np.unique(first)) == len(first)
    for i, name in enumerate(table.names):
        if not found[i] or not name or is_id_name(name) or i == table.index or (has_keys and not i):
            if len(found) == 1:
                raise InputError(f"{table.name} holds no numbers, so it cannot be the features")
            raise InputError(
                f"{table.name}: the column {shown(name)} may be ids, so give this table as `nodes=`, "
                "which joins by id. `features=` takes numbers alone, in the order of the nodes"
            )
    features = [item for each in found for item in each.items()]
    return side_by_side([values for _, values in features]), [name for name, _ in features]


def token_counts(tokens: Mapping[Any, Any], name: str) -> tuple[Any, list[str], Ids]:
    """From each id's list of tokens: a sparse matrix of their counts, its columns' names, and its rows' ids."""
    from scipy import sparse

    lists = list(tokens.values())
    if not all(isinstance(each, list | tuple) and all(isinstance(t, str | int) for t in each) for each in lists):
        raise InputError(
            f"{name} must give each id a list of tokens, which are words or whole numbers. Save other values by id as "
            "CSV, with a column 'id', and give that as `nodes=`"
        )
    if all(set(each) <= {0, 1} for each in lists) and max(map(len, lists), default=0) > 2:
        raise InputError(
            f"{name} holds vectors of 0 and 1, not tokens. Save them as a table, and give that as `nodes=`"
        )
    tokens_in_order = [str(token) for each in lists for token in each]
    found = {token: place for place, token in enumerate(sorted(set(tokens_in_order)))}
    places = np.array([found[token] for token in tokens_in_order], np.intp)
    rows = np.repeat(np.arange(len(lists)), [len(each) for each in lists])
    counts = sparse.csr_array((np.ones(len(rows), np.float32), (rows, places)), (len(lists), len(found)))
    return counts, [f"{TOKEN}{token}" for token in found], parsed_ids(list(tokens), name)


def read_tokens(source: Source) -> tuple[Any, list[str], Ids] | None:
    """JSON from id to tokens; None for any other file."""
    if not re.match(rb'\s*\{\s*"[^"]*"\s*:\s*\[', source.start):
        return None
    with source.reading("JSON"), source.text() as stream:
        return token_counts(json.load(stream), source.name)
