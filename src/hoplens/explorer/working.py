"""The arithmetic that the page sets out: of one node's round or layer, of its reach, and of the limit."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.analysis.limit import node_weights
from hoplens.analysis.local import explanation, influence_vector
from hoplens.engine.operator import operator_of
from hoplens.explorer.packing import Json
from hoplens.explorer.steps import Steps
from hoplens.graph.neighbourhood import rings

_SHOWN_TERMS, _MOST_WORKED_NODES = 8, 12


def as_fraction(value: float) -> str | None:
    """Such as "3/8", if the value is a simple fraction."""
    fraction = Fraction(value).limit_denominator(999)
    return str(fraction) if abs(fraction - value) < 1e-13 else None


def node_working(steps: Steps, names: list[str], row: int, k: int) -> Json:
    """The terms that gave a node its value in step k, each with its sender."""
    graph, rule = steps.features.graph, steps.rule
    before, after = steps.at(k - 1), steps.at(k) if steps.matrix is None else steps.aggregated(k)
    told = explanation(graph, row, rule, k, before[:, 0], steps.at(0)[row, 0], after[row, 0])
    terms, others, subtotal = told.largest(_SHOWN_TERMS)
    senders, degrees = graph.positions([term.node for term in terms]), node_weights(graph, rule.include_self)
    working: Json = {
        "terms": [
            {"id": names[u], "values": before[u], "weight": term.weight, "d": degrees[u]}
            for u, term in zip(senders, terms, strict=True)
        ],
        "others": [others, subtotal] if others else None,
        "d": degrees[row],
        "divisor": told.divisor,
        "restart": told.restart,
        "start": steps.at(0)[row],
        "result": after[row],
    }
    if steps.matrix is not None:
        working |= {"matrix": steps.matrix, "product": after[row] @ steps.matrix, "output": steps.at(k)[row]}
    return working


def reach(steps: Steps, row: int, k: int) -> tuple[NDArray[Any], NDArray[np.float64], bool]:
    """The nodes that reach a node in k steps, their weights, and whether its value is just that weighted sum."""
    graph, rule = steps.features.graph, steps.rule
    if not rule.aggregate.is_linear or steps.matrix is not None:
        reached = np.concatenate(rings(graph.csr, row, k))
        return reached, np.ones(len(reached)), False
    has_gaps = operator_of(graph, rule.aggregate, rule.include_self).makes_gaps or np.isnan(steps.at(0)).any()
    return *influence_vector(graph, row, k, rule), not has_gaps


def limit_working(steps: Steps) -> Json | None:
    """The weighted average at which a plain mean ends, term by term, for a small connected graph."""
    graph, x, rule = steps.features.graph, steps.at(0)[:, 0], steps.rule
    is_plain_mean = rule.aggregate.is_average and rule.is_plain and steps.matrix is None and not graph.directed
    if not is_plain_mean or not 0 < len(x) <= _MOST_WORKED_NODES or graph.num_components > 1 or np.isnan(x).any():
        return None
    d = node_weights(graph)
    return {"weights": d, "values": x, "total": d @ x, "divisor": d.sum(), "result": d @ x / d.sum(), "plain": x.mean()}
