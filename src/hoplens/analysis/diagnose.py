"""The measures of over-smoothing, round by round."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.analysis import measures
from hoplens.analysis.limit import MOST_ROUNDS, Limit, NoLimit, find_limit
from hoplens.analysis.rate import rate
from hoplens.data.containers import unpacked
from hoplens.data.features import features_of
from hoplens.data.forms import GraphLike
from hoplens.data.matrix import Features, Matrix, as_array, column_bands, is_sparse
from hoplens.engine.aggregates import AggregateName
from hoplens.engine.moments import known_centre, mean_variance
from hoplens.engine.rounds import Progress, Rounds
from hoplens.engine.rule import Rule, checked_rule
from hoplens.errors import InputError, whole_number
from hoplens.graph.graph import Graph
from hoplens.runtime.buffers import empty
from hoplens.runtime.threads import parallel_map, spans
from hoplens.text import table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEASURES = ("variance", "remaining", "energy", "rank")
RANDOM_COLUMNS = 16
_LIMIT_WORK = 2e10  # the entries times columns that an iterated limit may take


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """What `diagnose` returns. Printing it shows a table.

    Attributes:
        variance: over nodes, at round 0, 1, ...
        remaining: the squared distance to the limit, as a share of round 0's; NaN where there is no limit.
        energy: how much neighbours differ, as a share of the values' size.
        rank: the effective rank.
        notes: what was assumed or left out.
        graph: the graph that was measured.
    """

    variance: NDArray[np.float64]
    remaining: NDArray[np.float64]
    energy: NDArray[np.float64]
    rank: NDArray[np.float64]
    notes: tuple[str, ...]
    graph: Graph = field(compare=False)

    @property
    def rounds_to(self) -> dict[float, int | None]:
        """The first round at which at most 50%, 10% and 1% remain; None if it lies beyond the last."""
        reached = {share: np.flatnonzero(self.remaining <= share) for share in (0.5, 0.1, 0.01)}
        return {share: int(rounds[0]) if len(rounds) else None for share, rounds in reached.items()}

    @property
    def rate(self) -> float | None:
        """The graph's own rate, computed at first use. See `hoplens.rate`."""
        return rate(self.graph)

    def by_round(self) -> dict[str, NDArray[np.float64]]:
        """Return the four measures by name."""
        return {name: getattr(self, name) for name in MEASURES}

    def plot(self, choice: Any = None) -> Figure:
        """Return a Matplotlib figure of the measures, and of the scores of `choice` from `choose_rounds`."""
        from hoplens.analysis.plots import plot_diagnosis

        return plot_diagnosis(self.by_round(), choice)

    def __repr__(self) -> str:
        rows = zip(range(len(self.variance)), *self.by_round().values(), strict=True)
        return "\n".join([*table(["round", *MEASURES], list(rows)), *self.notes])


def diagnose(
    graph: GraphLike,
    x: Any = None,
    *,
    rounds: int = 16,
    aggregate: AggregateName = "mean",
    restart: float = 0.0,
    include_self: bool = True,
    keep_known: bool = False,
    seed: int = 0,
    progress: Progress | None = None,
) -> Diagnosis:
    """Measure how fast the rounds blur x. Without x, it measures seeded random features.

    Only two rounds are in memory at a time.

    >>> import hoplens as hl
    >>> result = hl.diagnose(*hl.example("six-nodes"))
    >>> result.remaining[:3].round(3).tolist(), result.rounds_to
    ([1.0, 0.261, 0.171], {0.5: 1, 0.1: 4, 0.01: 10})

    Args:
        graph: the graph, a PyG `Data` or an `AnnData`.
        x: the features, as for `propagate`; or None.
        rounds: the last round to measure.
        aggregate: how a node joins its messages, as for `propagate`.
        restart: the share of the starting values that each round mixes back in.
        include_self: False leaves the node itself out.
        keep_known: True holds the known values, so that only the gaps change.
        seed: for random features, and for the sample on which the rank is measured.
        progress: called with each amount of rounds done.

    Returns:
        The variance, the remaining distance, the energy and the rank, by round.
    """
    graph, x = unpacked(graph, x)
    rule, rounds = checked_rule(aggregate, restart, include_self, keep_known), whole_number(rounds, "rounds")
    rng, notes = np.random.default_rng(whole_number(seed, "seed")), []
    if x is None:
        x = rng.standard_normal((graph.num_nodes, RANDOM_COLUMNS), np.float32)
        notes.append(f"no features were given, so these are the measures of {RANDOM_COLUMNS} random ones (seed {seed})")
    features = features_of(graph, x, form="sparse")
    if 0 in features.values.shape:
        raise InputError(f"there is nothing to measure in features of shape {features.values.shape}")
    numbers = features.values.data if is_sparse(features.values) else features.values
    unit = measures.safe_unit(numbers)
    features, (rows, columns) = measures.in_unit(features, unit), measures.rank_sample(features.values.shape, seed)
    most_rounds, bands = affordable_rounds(features), []
    for band in column_bands(features, progress):
        sample = None if is_sparse(features.values) else (rows, columns)
        bands.append(_measure(band.features, rule, rounds, most_rounds, sample, band.progress))
        most_rounds = 0 if bands[-1].no_limit else most_rounds
    ranks = bands[0].ranks or _ranks(
        Features(features.graph, as_array(features.values[:, columns])), rule, rounds, rows
    )
    distances, sizes, edges = np.sum([band.sums for band in bands], axis=0).T
    remaining = np.array([measures.share(distance, distances[0]) for distance in distances])
    if reason := next((band.no_limit for band in bands if band.no_limit), None):
        notes.append(f"'remaining' is left out, as {reason}")
    if (np.diff(remaining) > 1e-9).any() and np.isnan(numbers).any():
        notes.append("'remaining' counts only known values, so it rises while the missing ones fill")
    with np.errstate(over="ignore"):
        variance = np.array([mean_variance(row) for row in np.hstack([band.variances for band in bands])]) * unit * unit
    return Diagnosis(
        variance=variance,
        remaining=remaining,
        energy=np.array([measures.share(*pair) for pair in zip(edges, sizes, strict=True)]),
        rank=np.array(ranks),
        notes=tuple(notes),
        graph=features.graph,
    )


def affordable_rounds(features: Features, work: float = _LIMIT_WORK) -> int:
    """How many rounds an iterated limit may take when it is a side dish."""
    entries = len(features.graph.csr.senders) + 8 * features.graph.num_nodes + 5000
    return int(min(max(work / entries / max(features.values.shape[1], 8), 600), MOST_ROUNDS))


def _centred(features: Features, rule: Rule) -> tuple[Features, Matrix | None]:
    """Take a large offset out of each column: a mean carries it along unchanged, but rounding would not."""
    x = features.values
    if not rule.aggregate.is_average:
        return features, None
    centre, sample = np.nan_to_num(known_centre(x), posinf=0, neginf=0), x[:: max(len(x) // 256, 1)]
    if (np.abs(centre) <= 4 * np.fmax.reduce(np.abs(sample - centre))).all():
        return features, None
    moved = empty(x.shape, x.dtype)
    parallel_map(lambda part: np.subtract(x[part], centre, out=moved[part]), spans(len(x), (1 << 18) // x.shape[1]))
    return features._replace(values=moved), centre


class _Measured(NamedTuple):
    """Of some columns, by round."""

    variances: Matrix
    sums: Matrix  # the squared distance to the limit, the size of the values, and the sum over the edges
    ranks: list[float]
    no_limit: str | None  # why there is none


def _ranks(features: Features, rule: Rule, rounds: int, rows: NDArray[Any]) -> list[float]:
    return [measures.sample_rank(h[rows]) for h in chain([features.values], Rounds(features, rule).each(rounds))]


def _measure(
    features: Features,
    rule: Rule,
    rounds: int,
    most_rounds: int,
    sample: tuple[NDArray[Any], NDArray[Any]] | None,
    progress: Progress | None,
) -> _Measured:
    """The limit may take `most_rounds`. The rank is measured on the rows and columns of `sample`."""
    features, centre = _centred(features, rule)
    graph, x = features.graph, features.values
    end = no_limit = None
    try:
        end = find_limit(features, rule, most_rounds) if most_rounds else None
    except NoLimit as error:
        no_limit = str(error)
    passes = Rounds(features, rule, measure=True, progress=progress)
    far_weights, weights = measures.distance_weights(graph, rule), measures.energy_weights(graph, rule.aggregate)
    is_plain = rule.aggregate.has_closed_limit and rule.is_plain and not graph.directed
    steps = chain([x], passes.each(rounds + 1)) if is_plain else chain([x], passes.each(rounds), [None])

    margin = max(1e3 / len(x) ** 0.5, 10)  # by which a sum must stand out from rounding, which averages out over nodes
    rounding = float(np.finfo(x.dtype).eps)
    sums: list[tuple[float, float, float]] = []
    samples, ranks = [], list[float]()
    for h, after in pairwise(steps):
        assert h is not None
        # On an undirected graph the sum over edges equals d * h . (h - next h), which spares a pass over them.
        distance, size, edges = measures.weighted_sums(h, end or Limit(h), far_weights, weights, centre, after)
        if not is_plain or passes.has_gaps or edges < margin * rounding * size:
            edges = measures.edge_energy(graph, h, rule.aggregate)
        if not sums and centre is None and distance <= (8 * rounding) ** 2 * size:
            distance = 0.0  # the values start at their limit
        sums.append((distance if end else np.nan, size, edges))
        if sample is not None:
            samples.append(
                h.take(sample[0], axis=0).take(sample[1], axis=1) + (0 if centre is None else centre[:, sample[1]])
            )
        if len(samples) == 32 or len(sums) > rounds:  # in batches: BLAS's threads spin on, and slow a round
            ranks += map(measures.sample_rank, samples)
            samples.clear()
    return _Measured(np.array(passes.variances)[: rounds + 1], np.array(sums), ranks, no_limit)
