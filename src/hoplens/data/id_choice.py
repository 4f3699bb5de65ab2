"""Which column of a table holds the nodes' ids, where none is called `id`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from hoplens.data.join import Nodes
from hoplens.errors import InputError, shown
from hoplens.graph.ids import Ids
from hoplens.names import is_id_name

_GLANCE = 256  # rows that rule most columns out
_CLOSE = 0.9  # a column that matches this share of what the best one does could as well be the ids


def choose_id_column(
    nodes: Nodes, names: Sequence[str], ids_of: Callable[[int, slice], Ids | None], remedy: str
) -> int:
    """The place among `names` of the column that matches the graph's ids. The first is the default.

    `ids_of(i, rows)` gives some rows of column i as ids, or None if they cannot be. Where two columns
    match about as well and their names do not decide, the error ends with `remedy`.
    """
    found: dict[int, np.ndarray] = {}
    for i in range(len(names)):
        if i:
            start = ids_of(i, slice(_GLANCE))
            if start is None or len(set(start.tolist())) < len(start):
                continue
            if len(start) == _GLANCE and (nodes.find(start) < 0).all() and not is_id_name(names[i]):
                continue
        if (ids := ids_of(i, slice(None))) is not None:
            found[i] = nodes.find(ids)
    matched = {i: int(np.count_nonzero(np.bincount(rows[rows >= 0]))) for i, rows in found.items()}
    could_be = {i: count for i, count in matched.items() if not i or _is_key(found[i], count, nodes.size)}
    best = max(could_be.values(), default=0)
    if not best:
        return 0
    # The default is given up only for a column that matches far better, or that has the name for it.
    close = [i for i, count in could_be.items() if count >= (_CLOSE if i else 0.5) * best]
    close = [i for i in close if is_id_name(names[i])] or close
    if rival := next((i for i in close if not np.array_equal(found[i], found[close[0]])), None):
        first = shown(names[close[0]]) if names[close[0]] else "the unnamed index"
        raise InputError(f"both {first} and {shown(names[rival])} match the graph's ids. {remedy}")
    return close[0]


def _is_key(rows: np.ndarray, matched: int, num_nodes: int) -> bool:
    """Whether a column names no node twice, and more than half of those that it could."""
    return matched == np.count_nonzero(rows >= 0) and 2 * matched > min(len(rows), num_nodes)
