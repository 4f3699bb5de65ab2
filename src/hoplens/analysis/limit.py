"""Where the values end up."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from hoplens.analysis.elimination import eliminated_limit, hangs_on_weak_edges
from hoplens.analysis.filling import after_filling, without_gaps
from hoplens.data.features import features_of
from hoplens.data.forms import GraphLike, Numbers, Table
from hoplens.data.matrix import Features, Matrix
from hoplens.engine.aggregates import MEAN, Aggregate, AggregateName
from hoplens.engine.operator import operator_of
from hoplens.engine.rounds import Rounds
from hoplens.engine.rule import Rule, RuleKeywords, checked_rule
from hoplens.errors import InputError
from hoplens.graph.graph import Graph
from hoplens.runtime.threads import parallel_map, spans

TOLERANCE = 1e-10  # of a column's range
MOST_ROUNDS, _FEW_ROUNDS = 100_000, 2_000
_STRIDE = 11  # rounds between two looks; odd, so that values that swap back and forth do not look settled


class NoLimit(InputError):
    """The values do not settle, or not within the rounds allowed."""


class Limit(NamedTuple):
    """An end state. A closed form takes a row for each component, not for each node."""

    table: Matrix
    groups: NDArray[np.int32] | None = None
    factor: NDArray[np.float64] | None = None

    def rows(self, part: slice = slice(None)) -> Matrix:
        rows = self.table[part] if self.groups is None else self.table.take(self.groups[part], axis=0)
        return rows if self.factor is None else rows * self.factor[part, None].astype(rows.dtype)


def node_weights(graph: Graph, include_self: bool = True) -> NDArray[np.float64]:
    """d: each node's own weight plus the weights that it receives."""
    return operator_of(graph, MEAN, include_self).divisor


def _closed_form(graph: Graph, x: Matrix, aggregate: Aggregate) -> Limit:
    """A round keeps the sum of d * h in each component ('symmetric': of sqrt(d) * h)."""
    from scipy import sparse

    weights, groups = node_weights(graph), graph.components
    if graph.weighted:  # only their ratios count, and these stay in range whatever the weights' size
        np.maximum.at(largest := np.zeros(graph.num_components), groups, weights)
        weights = weights / largest[groups]
    root = np.sqrt(weights) if aggregate.is_symmetric else None
    shares = (weights if root is None else root) / np.bincount(groups, weights)[groups]
    # Measured from one value of each component, a constant column stays exact.
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(groups), prepend=-1))
    table = x[firsts].astype(np.float64) if root is None else np.zeros((len(firsts), x.shape[1]))

    def partial_sums(part: slice) -> tuple[NDArray[np.int32], Matrix]:
        present, local = np.unique(groups[part], return_inverse=True)
        summing = sparse.csc_array((shares[part], local, np.arange(len(local) + 1)))
        return present, summing @ (x[part] - table[groups[part]])

    for present, sums in parallel_map(partial_sums, spans(len(x), max((1 << 18) // x.shape[1], 256))):
        table[present] += sums
    return Limit(table.astype(x.dtype), groups, root)


def _without_formula(features: Features, rule: Rule, most_rounds: int) -> Matrix:
    """Rounds find the limit where they settle soon, and elimination where they are slow or would mislead."""
    operator = operator_of(features.graph, rule.aggregate, rule.include_self)
    is_held = ~np.isnan(features.values).any(axis=1) & rule.keep_known
    is_averaging = rule.aggregate.has_closed_limit and not rule.restart
    would_mislead = is_averaging and hangs_on_weak_edges(operator, is_held)
    if rule.aggregate.is_average and rule.is_plain:
        if not would_mislead:
            with suppress(NoLimit):
                return _iterated(features, rule, min(most_rounds, _FEW_ROUNDS))
        filled, _ = after_filling(features._replace(values=features.values.astype(np.float64)), rule, most_rounds)
        if not np.isnan(filled).any() and (found := eliminated_limit(operator, filled)) is not None:
            return found
    if would_mislead:
        raise NoLimit("the limit is not available: it hangs on edges so weak that no number of rounds would show it")
    return _iterated(features, rule, most_rounds)


def _iterated(features: Features, rule: Rule, most_rounds: int) -> Matrix:
    x = features.values.astype(np.float64)
    high, low = np.fmax.reduce(x), np.fmin.reduce(x)
    size = np.nan_to_num(np.maximum(np.abs(high), np.abs(low)))
    allowed = TOLERANCE * np.nan_to_num(high - low) + 1e-15 * size + 1e-300
    earlier, last_change = x, np.inf
    for k, values in enumerate(Rounds(features._replace(values=x), rule).each(most_rounds), 1):
        if k % _STRIDE not in (0, 1):
            continue
        if k % _STRIDE == 1 or k == most_rounds:  # one round's change, as a multiple of what is allowed
            change = np.fmax.reduce(np.abs(values - earlier) / allowed, axis=None, initial=0)
            if change > 1e30:
                break
            if np.array_equal(np.isnan(values), np.isnan(earlier)):
                # If the change goes on shrinking at this rate, the changes to come add up to change / (1 - rate).
                rate = (change / last_change) ** (1 / _STRIDE) if k > 1 else 1
                at_rounding = not (np.abs(values - earlier) > 1e-15 * size).any()
                if at_rounding or change <= 1 - rate:
                    return values
            last_change = max(change, 1e-300)
        else:
            earlier = values.copy()
    raise NoLimit(f"the limit is not available: the values have not settled after {k:,} rounds")


def find_limit(features: Features, rule: Rule, most_rounds: int = MOST_ROUNDS) -> Limit:
    graph, x = features.graph, features.values
    if not x.size:
        return Limit(x.copy())
    if rule.aggregate.grows and not rule.start_share:
        raise NoLimit(f"the limit is not available: under {rule.aggregate.name!r} the values grow without end")
    if rule.aggregate.has_closed_limit and rule.is_plain and not graph.directed:
        with np.errstate(invalid="ignore", over="ignore"):
            found = _closed_form(graph, x, rule.aggregate)
        if np.isfinite(found.table).all():
            return found
        Rounds(features, rule).check_input()
        found = _closed_form(graph, without_gaps(features), rule.aggregate) if np.isnan(x).any() else found
    else:
        Rounds(features, rule).check_input()
        with np.errstate(over="ignore"):
            found = Limit(_without_formula(features, rule, most_rounds).astype(x.dtype))
    if np.isinf(found.table).any():
        raise NoLimit(f"the limit is not available: it overflows {x.dtype}")
    return found


@overload
def limit(graph: GraphLike, x: Numbers = None, **rule: Unpack[RuleKeywords]) -> NDArray[Any]: ...
@overload
def limit(graph: GraphLike, x: Table, **rule: Unpack[RuleKeywords]) -> Table: ...
def limit(
    graph: GraphLike,
    x: Any = None,
    *,
    aggregate: AggregateName = "mean",
    restart: float = 0.0,
    include_self: bool = True,
    keep_known: bool = False,
) -> Any:
    """The values after endless rounds, in the form of x.

    On an undirected graph each connected component ends at its average weighted by d = 1 + degree:

        mean:       sum of d_u * x_u / sum of d_u
        symmetric:  sqrt(d_v) * sum of sqrt(d_u) * x_u / sum of d_u

    Missing values first fill, round by round. Under `restart`, on a directed graph and for the other
    options, rounds are passed until the change still to come is under 1e-10 of each column's range.
    Where a plain mean settles too slowly for that, it is solved for by elimination. If that is too much work, and
    100,000 rounds do not settle the values either, InputError says that the limit is not available.

    >>> import hoplens as hl
    >>> graph, x = hl.example("six-nodes")
    >>> (hl.limit(graph, x) * 18).round(9).tolist()
    [29.0, 29.0, 29.0, 29.0, 29.0, 29.0]

    Args:
        graph: the graph, a PyG `Data` or an `AnnData`.
        x: the features, as for `propagate`.
        aggregate: how a node joins its messages, as for `propagate`.
        restart: the share of the starting values that each round mixes back in.
        include_self: False leaves the node itself out.
        keep_known: True holds the known values, so that only the gaps change.

    Returns:
        The limit, in the form of x.
    """
    features = features_of(graph, x)
    return features.restore(find_limit(features, checked_rule(aggregate, restart, include_self, keep_known)).rows())
