"""One node's view: the arithmetic behind its value, and who reaches it. Only its neighbourhood is read."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import isnan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.data.containers import as_graph
from hoplens.data.features import features_of
from hoplens.data.forms import GraphLike
from hoplens.data.join import Nodes
from hoplens.data.matrix import Features, as_array, working_type
from hoplens.engine.aggregates import AggregateName, Reduction, aggregate_named
from hoplens.engine.operator import operator_of
from hoplens.engine.plan import plan_for
from hoplens.engine.rounds import Rounds
from hoplens.engine.rule import Rule, checked_rule
from hoplens.errors import InputError, examples, shown, whole_number
from hoplens.graph.graph import Graph
from hoplens.graph.ids import as_ids
from hoplens.graph.listed import listed_csr
from hoplens.graph.neighbourhood import neighbourhood

_SHOWN_TERMS = 12


class Term(NamedTuple):
    """One message in an `Explanation`.

    Attributes:
        node: the sender's id.
        value: its value in the round before.
        weight: what that is multiplied by.
    """

    node: Any
    value: float
    weight: float


@dataclass(frozen=True, repr=False)
class Explanation:
    """What `explain` returns: result = (1 - restart) * aggregate(terms) / divisor + restart * start.

    Attributes:
        node: its id.
        round: the round that is explained.
        aggregate: its name.
        terms: the messages, with the node's own first.
        divisor: what a mean divides by; else 1.
        restart: the share of the starting value.
        start: the starting value.
        result: the node's value after the round.
    """

    node: Any
    round: int
    aggregate: AggregateName
    terms: list[Term]
    divisor: float
    restart: float
    start: float
    result: float

    def largest(self, most: int = _SHOWN_TERMS) -> tuple[list[Term], int, float]:
        """Return the `most` terms that are worth showing, how many others there are, and their subtotal or extreme."""
        if len(self.terms) <= most:
            return self.terms, 0, 0.0
        products = np.array([term.value * term.weight for term in self.terms])
        aggregate = aggregate_named(self.aggregate)
        importance = {Reduction.MAX: products, Reduction.MIN: -products}.get(aggregate.reduction, np.abs(products))
        order = np.argsort(-importance, kind="stable")
        rest = products[order[most - 1 :]]
        subtotal = rest[0] if aggregate.is_extreme else rest.sum()
        return [self.terms[i] for i in np.sort(order[: most - 1])], len(rest), float(subtotal)

    def __repr__(self) -> str:
        aggregate = aggregate_named(self.aggregate)
        if self.restart == 1 and not isnan(self.result):
            return f"its starting value is kept = {_number(self.result)}"
        if not self.terms:
            return "no known value in reach = missing"
        terms, others, subtotal = self.largest()
        weighed = "{weight} × {value}" if aggregate.is_linear else "{value} (weight {weight})"
        cells = [
            _number(t.value) if t.weight == 1 else weighed.format(weight=_number(t.weight), value=_number(t.value))
            for t in terms
        ]
        if others:
            has_subtotal = aggregate.is_linear or aggregate.is_extreme
            cells.append(f"[{others:,} more: {_number(subtotal)}]" if has_subtotal else f"[{others:,} more]")
        if not aggregate.is_linear:
            text = f"{self.aggregate}({', '.join(cells)})"
        else:
            text = " + ".join(cells).replace("+ -", "- ")
            if aggregate.is_average:
                text = f"({text}) / {_number(self.divisor)}"
            elif self.restart:
                text = f"({text})"
        if self.restart:
            text = f"{_number(1 - self.restart)} × {text} + {_number(self.restart)} × {_number(self.start)}"
        return f"{text} = {_number(self.result)}"


def _number(value: float) -> str:
    return f"{value:.{4 + max(len(f'{abs(value):.0f}') - 1, 0)}g}" if abs(value) < 1e12 else f"{value:.4g}"


def explanation(
    graph: Graph, row: int, rule: Rule, k: int, before: NDArray[Any], start: float, result: float
) -> Explanation:
    """Set out one node's terms, given the values `before` round k and the engine's result."""
    operator = operator_of(graph, rule.aggregate, rule.include_self)
    senders, weights = operator.terms(row)
    if rule.aggregate.is_symmetric and len(weights):
        weights = weights / operator.divisor[row]
    known = ~np.isnan(before[senders])
    senders, weights = senders[known], weights[known]
    terms = list(map(Term, graph.ids[senders].tolist(), before[senders].tolist(), weights.tolist()))
    divisor = float(weights.sum()) if rule.aggregate.is_average else 1.0
    node = graph.ids[row : row + 1].tolist()[0]
    return Explanation(
        node=node,
        round=k,
        aggregate=rule.aggregate.name,
        terms=terms,
        divisor=divisor,
        restart=0.0 if isnan(start) else rule.start_share,
        start=start,
        result=result,
    )


def _row_of(graph: Graph, node: Hashable) -> int:
    row = int(Nodes.of(graph).find(as_ids([node]))[0])
    return row if row >= 0 else graph.position(node)


def _column_place(column: Hashable, width: int, names: Sequence[Hashable] | None) -> int:
    if names is not None and column in names:
        return list(names).index(column)
    if column is None and width == 1:
        return 0
    if isinstance(column, int | np.integer) and 0 <= column < width:
        return int(column)
    choices = examples(names or range(width), 6)
    raise InputError(f"say which of the {width} columns to explain with column= ({choices}); received {shown(column)}")


def explain(
    graph: GraphLike,
    x: Any,
    node: Hashable,
    *,
    rounds: int = 1,
    column: Hashable = None,
    aggregate: AggregateName = "mean",
    restart: float = 0.0,
    include_self: bool = True,
    keep_known: bool = False,
) -> Explanation:
    """The terms, the divisor and the result of one node in the last of `rounds`, for one column of x.

    >>> import hoplens as hl
    >>> graph, x = hl.example("six-nodes")
    >>> hl.explain(graph, x, node=3)
    (3 + 2 + 1 + 2) / 4 = 2
    >>> hl.explain(graph, x, node=4, rounds=2, restart=0.5)
    0.5 × (1.5 + 2.5) / 2 + 0.5 × 1 = 1.5

    Args:
        graph: the graph, a PyG `Data` or an `AnnData`.
        x: the features, as for `propagate`.
        node: its id.
        rounds: the round to explain.
        column: its name or its number from 0, if x has several.
        aggregate: how a node joins its messages, as for `propagate`.
        restart: the share of the starting values that each round mixes back in.
        include_self: False leaves the node itself out.
        keep_known: True holds the known values, so that only the gaps change.

    Returns:
        The arithmetic, which prints as a sum.
    """
    rule, rounds = checked_rule(aggregate, restart, include_self, keep_known), whole_number(rounds, "rounds", least=1)
    features = features_of(graph, x, form="given")
    graph, x = features.graph, features.values
    place = _column_place(column, x.shape[1], features.names)
    near = neighbourhood(graph, _row_of(graph, node), rounds, keep_degrees=rule.aggregate.is_symmetric)
    inside = near.hops <= rounds
    values = np.zeros((len(near.rows), 1), working_type(x.dtype))
    values[inside] = as_array(x[:, place : place + 1][near.rows[inside]])
    passes = Rounds(Features(near.graph, values), rule)
    before = passes.run(rounds - 1)
    result = passes.step(before, np.empty_like(before))
    row = near.centre
    return explanation(near.graph, row, rule, rounds, before[:, 0], float(values[row, 0]), float(result[row, 0]))


def influence_vector(graph: Graph, row: int, rounds: int, rule: Rule) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """The rows that reach `row`, and the weight of each: rounds along the reversed edges, from that node alone."""
    if not rule.aggregate.is_linear:
        raise InputError(f"{rule.aggregate.name!r} is not a weighted sum, so no node has a fixed weight in it")
    near = neighbourhood(graph, row, rounds, keep_degrees=rule.aggregate.is_symmetric)
    start = np.zeros((len(near.rows), 1))
    start[near.centre] = 1
    csr = near.graph.csr
    reverse = listed_csr(len(start), csr.receivers(), csr.senders, csr.weights, 0.0)
    transpose = operator_of(near.graph, rule.aggregate, rule.include_self).transposed(reverse)
    weights, plan = start, plan_for(transpose, start, restarts=rule.start_share > 0)
    for _ in range(rounds):
        weights, before = np.empty_like(start), weights
        plan.run(before, weights, start, rule.start_share)
    reached = np.flatnonzero(weights)
    return near.rows[reached], weights[reached, 0]


def influence(
    graph: GraphLike,
    node: Hashable,
    *,
    rounds: int = 1,
    aggregate: AggregateName = "mean",
    restart: float = 0.0,
    include_self: bool = True,
    keep_known: bool = False,
) -> dict[Any, float]:
    """Who reaches a node in `rounds`, and with what weight: its value is then the sum of weight[u] * x[u].

    >>> import hoplens as hl
    >>> hl.influence(hl.example("six-nodes")[0], node=4, rounds=2)
    {1: 0.125, 3: 0.375, 4: 0.375, 5: 0.125}

    Args:
        graph: the graph, a PyG `Data` or an `AnnData`.
        node: its id.
        rounds: how many rounds.
        aggregate: "mean", "symmetric" or "sum".
        restart: the share of the starting values that each round mixes back in.
        include_self: False leaves the node itself out.
        keep_known: True holds the known values, so that only the gaps change.

    Returns:
        The weight of each node that reaches it, by id.
    """
    graph = as_graph(graph)
    rule = checked_rule(aggregate, restart, include_self, keep_known)
    rows, weights = influence_vector(graph, _row_of(graph, node), whole_number(rounds, "rounds"), rule)
    return dict(zip(graph.ids_at(rows).tolist(), weights.tolist(), strict=True))
