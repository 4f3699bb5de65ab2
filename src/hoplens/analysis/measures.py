"""Measures of over-smoothing. Each works alone on any array, such as a model's hidden states."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.analysis.limit import Limit, find_limit, node_weights
from hoplens.data.features import features_of, values_of
from hoplens.data.forms import GraphLike
from hoplens.data.matrix import Features, Matrix
from hoplens.engine.aggregates import Aggregate, AggregateName, aggregate_named
from hoplens.engine.moments import column_variances, mean_variance
from hoplens.engine.rule import Rule, checked_rule
from hoplens.engine.tasks import row_ranges
from hoplens.graph.graph import Graph
from hoplens.runtime.jit import In, SummingKernel
from hoplens.runtime.threads import parallel_map, spans

RANK_ROWS, RANK_COLUMNS = 2048, 256


@SummingKernel
def _sums(
    x: In, table: In, groups: In, factor: In, centre: In, after: In, far: In, weights: In, first: int, stop: int
) -> tuple[float, float, float]:
    distance = size = edges = 0.0
    for v in range(first, stop):
        row = np.uint64(v)
        group, times = np.uint64(groups[v] if len(groups) else v), factor[v] if len(factor) else 1.0
        a = b = c = 0.0
        for j in range(np.uint64(x.shape[1])):
            value = np.float64(x[row, j])
            gap, whole, change = value - times * table[group, j], value + centre[j], value - after[row, j]
            a += gap * gap if gap == gap else 0.0
            b += whole * whole if whole == whole else 0.0
            c += value * change
        distance, size, edges = distance + far[v] * a, size + weights[v] * b, edges + weights[v] * c
    return distance, size, edges


def weighted_sums(
    x: Matrix,
    end: Limit,
    far: NDArray[np.float64],
    weights: NDArray[np.float64],
    centre: Matrix | None = None,
    after: Matrix | None = None,
) -> tuple[float, float, float]:
    """In one pass, the sums over nodes of far * |x - end|^2, weights * |x + centre|^2 and weights * x . (x - after)."""
    groups = np.empty(0, np.int32) if end.groups is None else end.groups
    factor = np.empty(0) if end.factor is None else end.factor
    offset = np.zeros(x.shape[1]) if centre is None else centre[0].astype(np.float64)
    fixed = x, end.table, groups, factor, offset, x if after is None else after, far, weights
    parts = parallel_map(lambda p: _sums(*fixed, p.start, p.stop), spans(len(x), (1 << 19) // max(x.shape[1], 1)))
    distance, size, edges = np.sum([(0, 0, 0), *parts], axis=0).tolist()
    return distance, size, edges


def safe_unit(x: Matrix) -> float:
    """A power of two to divide x by, so that its squares stay within float64. It is 1 for all but extreme values."""
    if x.itemsize == 4 or not x.size:
        return 1.0
    size = max(np.fmax.reduce(x, axis=None), -np.fmin.reduce(x, axis=None))
    return 2.0 ** (math.frexp(size)[1] - 1) if 0 < size < 1e-60 or 1e60 < size < math.inf else 1.0


def in_unit(features: Features, unit: float) -> Features:
    return features if unit == 1 else features._replace(values=features.values / unit)


def distance_weights(graph: Graph, rule: Rule) -> NDArray[np.float64]:
    """The weighting under which a round cannot move the values away from their limit."""
    return node_weights(graph, rule.include_self) if rule.aggregate.is_average else np.ones(graph.num_nodes)


def squared_distance(x: Matrix, end: Limit, weights: NDArray[np.float64]) -> float:
    return weighted_sums(x, end, weights, weights)[0]


def share(part: float, whole: float) -> float:
    """part / whole, and 0 where there is nothing to share."""
    return max(part, 0.0) / whole if whole else 0.0


def variance(x: Any) -> float:
    """The population variance over nodes; of several columns, the mean of theirs.

    >>> round(variance([1, 2, 0, 3, 1, 2]), 3)
    0.917

    Args:
        x: a vector, a matrix or a table. Missing values are left out.

    Returns:
        The variance.
    """
    return mean_variance(column_variances(values_of(x)))


def distance(graph: Graph, x: Any = None, *, aggregate: AggregateName = "mean") -> float:
    """The squared distance from x to its own limit, weighted by 1 + degree for 'mean'."""
    features, rule = features_of(graph, x), checked_rule(aggregate)
    return squared_distance(features.values, find_limit(features, rule), distance_weights(features.graph, rule))


def remaining(graph: GraphLike, x: Any, start: Any, *, aggregate: AggregateName = "mean") -> float:
    """How far x is from its limit, as a share of how far `start` is from its own. Their widths may differ.

    >>> import hoplens as hl
    >>> graph, x = hl.example("six-nodes")
    >>> round(remaining(graph, hl.propagate(graph, x), x), 3)
    0.261

    Args:
        graph: the graph, a PyG `Data` or an `AnnData`.
        x: the values now.
        start: the starting values.
        aggregate: "mean" or "symmetric": the rule whose end state is meant.

    Returns:
        The share of the squared distance that remains.
    """
    later, first = features_of(graph, x), features_of(graph, start)
    unit = safe_unit(first.values)
    return share(*(distance(each.graph, in_unit(each, unit).values, aggregate=aggregate) for each in (later, first)))


@SummingKernel
def _edge_squares(offsets: In, senders: In, weights: In, scale: In, x: In, first: int, stop: int) -> float:
    total = 0.0
    for v in range(first, stop):
        for e in range(offsets[v], offsets[v + 1]):
            u, squares = senders[e], 0.0
            for c in range(x.shape[1]):
                gap = x[u, c] * scale[u] - x[v, c] * scale[v]
                squares += gap * gap if gap == gap else 0.0
            total += squares * weights[e] if len(weights) else squares
    return total


def edge_energy(graph: Graph, x: Matrix, aggregate: Aggregate) -> float:
    """The numerator of the energy, edge by edge."""
    offsets, senders, weights, _ = graph.csr
    scale = node_weights(graph) ** (-0.5 if aggregate.is_symmetric else 0)
    fixed = offsets, senders, np.empty(0) if weights is None else weights, scale, x
    parts = parallel_map(lambda rows: _edge_squares(*fixed, *rows), row_ranges(offsets, 32 * x.shape[1]))
    return sum(parts) / (1 if graph.directed else 2)


def energy_weights(graph: Graph, aggregate: Aggregate) -> NDArray[np.float64]:
    return np.ones(graph.num_nodes) if aggregate.is_symmetric else node_weights(graph)


def energy(graph: GraphLike, x: Any = None, *, aggregate: AggregateName = "mean") -> float:
    """The Dirichlet energy, as a share of the values' size: how much neighbours still differ.

        sum over edges of w_uv * |g_u - g_v|^2  /  sum over nodes of d_v * |g_v|^2

    with d = 1 + degree, and g = x, or x / sqrt(d) for 'symmetric'. Rescaling x does not change it.

    >>> import hoplens as hl
    >>> round(energy(*hl.example("six-nodes")) * 65, 9)
    12.0

    Args:
        graph: the graph, a PyG `Data` or an `AnnData`.
        x: the features, as for `propagate`.
        aggregate: "mean" or "symmetric": the rule whose end state is meant.

    Returns:
        The energy, which is 0 once neighbours agree.
    """
    features = features_of(graph, x)
    graph, values, *_ = in_unit(features, safe_unit(features.values))
    chosen = aggregate_named(aggregate)
    weights = energy_weights(graph, chosen)
    size = weighted_sums(values, Limit(values), weights, weights)[1]
    return share(edge_energy(graph, values, chosen), size)


def separation(x: Matrix, classes: NDArray[Any]) -> float:
    """The share of the variance that lies between the classes, numbered from 0. A node with -1 is left out."""
    x, classes = x[classes >= 0], classes[classes >= 0]
    centred, sums = x - x.mean(axis=0), np.zeros((classes.max() + 1, x.shape[1]))
    np.add.at(sums, classes, centred)
    total, rounding = np.square(centred).sum(), 1e-12 * np.square(x).sum()  # of states in float32
    between = (np.square(sums).sum(axis=1) / np.maximum(np.bincount(classes), 1)).sum()
    return float(between / total) if total > rounding else 0.0


def rank_sample(shape: tuple[int, ...], seed: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows and the columns from which the rank is estimated."""
    rng = np.random.default_rng(seed)
    rows, columns = (
        np.arange(size) if size <= most else np.sort(rng.choice(size, most, replace=False))
        for size, most in zip(shape, (RANK_ROWS, RANK_COLUMNS), strict=True)
    )
    return rows, columns


def sample_rank(sample: Matrix) -> float:
    sample = sample.astype(np.float64)
    sample[~np.isfinite(sample)] = 0
    if not sample.any():
        return 0.0
    sample /= max(sample.max(), -sample.min())
    squares = np.linalg.eigvalsh(sample.T @ sample)
    singular = np.sqrt(squares[squares > 1e-14 * squares[-1]])
    shares = singular / singular.sum()
    return float(np.exp(-shares @ np.log(shares)))


def effective_rank(x: Any, *, seed: int = 0) -> float:
    """exp(entropy of the singular values' shares): about how many directions the rows still span.

    A matrix of more than 2,048 rows or 256 columns is measured on a seeded sample of that size.

    >>> round(effective_rank([[1, 0], [0, 1]]), 9), round(effective_rank([[1, 2], [2, 4]]), 9)
    (2.0, 1.0)

    Args:
        x: a matrix or a table. A missing value counts as 0.
        seed: for the sample.

    Returns:
        The rank, from 1 up; 0 if all values are 0.
    """
    matrix = values_of(x)
    return sample_rank(matrix[np.ix_(*rank_sample(matrix.shape, seed))])
