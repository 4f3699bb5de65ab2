"""The public calls that pass messages."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from hoplens.data.features import features_of, is_table
from hoplens.data.forms import GraphLike, Numbers, Table
from hoplens.data.matrix import Features, Matrix, column_bands, is_sparse
from hoplens.engine.aggregates import AggregateName
from hoplens.engine.rounds import Rounds
from hoplens.engine.rule import Rule, RuleKeywords, checked_rule
from hoplens.errors import InputError, whole_number
from hoplens.runtime.buffers import empty
from hoplens.runtime.threads import thread_count


@overload
def propagate(
    graph: GraphLike,
    x: Numbers = None,
    *,
    rounds: int = 1,
    out: Matrix | None = None,
    threads: int | None = None,
    **rule: Unpack[RuleKeywords],
) -> NDArray[Any]: ...
@overload
def propagate(
    graph: GraphLike,
    x: Table,
    *,
    rounds: int = 1,
    out: Matrix | None = None,
    threads: int | None = None,
    **rule: Unpack[RuleKeywords],
) -> Table: ...
def propagate(
    graph: GraphLike,
    x: Any = None,
    *,
    rounds: int = 1,
    aggregate: AggregateName = "mean",
    restart: float = 0.0,
    include_self: bool = True,
    keep_known: bool = False,
    out: Matrix | None = None,
    threads: int | None = None,
) -> Any:
    """Pass messages: in each round, every node takes the aggregate of itself and its neighbours.

        h'_v = (1 - restart) * (h_v + sum of w_uv * h_u) / (1 + sum of w_uv) + restart * x_v

    >>> import hoplens as hl
    >>> graph, x = hl.example("six-nodes")
    >>> hl.propagate(graph, x, rounds=2).round(3).tolist()
    [1.167, 1.375, 1.167, 2.0, 2.0, 2.25]
    >>> hl.propagate(graph, x, aggregate="max").tolist()
    [2.0, 3.0, 2.0, 3.0, 3.0, 3.0]

    Args:
        graph: the graph, a PyG `Data` or an `AnnData`.
        x: a vector (nodes,) or a matrix (nodes, columns), dense or sparse, whose row i belongs to
            graph.ids[i]; or a DataFrame or Series, which is joined by id. NaN is a missing value.
        rounds: how many; 0 gives a copy.
        aggregate: "mean", "symmetric", "sum", "max", "min" or "std".
        restart: the share of the starting values that is mixed back in at each round.
        include_self: False leaves the node itself out.
        keep_known: True holds the known values, so that only the gaps change: imputation, or label propagation.
        out: an array of the result's shape and type to write into.
        threads: the default is HOPLENS_THREADS, or else every CPU that the process may use.

    Returns:
        The values after the last round, in the form of x; a sparse x gives a dense array.
    """
    rounds = whole_number(rounds, "rounds")
    if threads is not None:
        thread_count(threads)
    features = features_of(graph, x, form="sparse" if out is None else "dense", threads=threads)
    rule = checked_rule(aggregate, restart, include_self, keep_known)
    if is_sparse(features.values):
        return features.restore(_in_bands(features, rule, rounds, threads))
    passes = Rounds(features, rule, threads)
    if out is None:
        return features.restore(passes.run(rounds))
    _check_out(out, x, features)
    if out.flags.c_contiguous and out.flags.aligned:
        passes.run(rounds, np.asarray(out).reshape(features.values.shape))
    else:
        out[:] = features.restore(passes.run(rounds))
    return out


def _in_bands(features: Features, rule: Rule, rounds: int, threads: int | None) -> Matrix:
    """Sparse features are dense only a band at a time, which takes all its rounds while it is in cache."""
    out = empty(features.values.shape, features.values.dtype)
    for band in column_bands(features):
        Rounds(band.features, rule, threads).run(rounds, out[:, band.columns])
    return out


def _check_out(out: object, x: object, features: Features) -> None:
    if is_table(x):
        raise InputError("out= is for arrays; a DataFrame or Series gives a new one")
    like = features.restore(features.values)
    if not isinstance(out, np.ndarray) or (out.shape, out.dtype) != (like.shape, like.dtype):
        received = f"{out.dtype} {out.shape}" if isinstance(out, np.ndarray) else type(out).__name__
        raise InputError(f"out must be a {like.dtype} array of shape {like.shape}; received {received}")
    if not out.flags.writeable:
        raise InputError("out must be writable; received a read-only array")
    if np.shares_memory(out, x if isinstance(x, np.ndarray) else like):
        raise InputError("out must not share memory with x: every node reads its neighbours' old values")


@overload
def history(
    graph: GraphLike, x: Numbers = None, *, rounds: int = 4, threads: int | None = None, **rule: Unpack[RuleKeywords]
) -> Iterator[NDArray[Any]]: ...
@overload
def history(
    graph: GraphLike, x: Table, *, rounds: int = 4, threads: int | None = None, **rule: Unpack[RuleKeywords]
) -> Iterator[Table]: ...
def history(
    graph: GraphLike,
    x: Any = None,
    *,
    rounds: int = 4,
    aggregate: AggregateName = "mean",
    restart: float = 0.0,
    include_self: bool = True,
    keep_known: bool = False,
    threads: int | None = None,
) -> Iterator[Any]:
    """The values at round 0, 1, ..., `rounds`, each computed when it is asked for. See `propagate`.

    Each is a copy of its own, free to keep or change.

    >>> import hoplens as hl
    >>> graph, x = hl.example("six-nodes")
    >>> [round(float(h.var()), 3) for h in hl.history(graph, x, rounds=4)]
    [0.917, 0.306, 0.191, 0.134, 0.093]

    Args:
        graph: the graph, a PyG `Data` or an `AnnData`.
        x: the features, as for `propagate`.
        rounds: the last round.
        aggregate: how a node joins its messages, as for `propagate`.
        restart: the share of the starting values that each round mixes back in.
        include_self: False leaves the node itself out.
        keep_known: True holds the known values, so that only the gaps change.
        threads: how many; by default HOPLENS_THREADS, or else every CPU that the process may use.

    Returns:
        An iterator over the values, each in the form of x.
    """
    rounds = whole_number(rounds, "rounds")
    features = features_of(graph, x, threads=threads)
    features = features._replace(values=features.values.copy())  # x may change before a round is asked for
    passes = Rounds(features, checked_rule(aggregate, restart, include_self, keep_known), thread_count(threads))
    passes.check_input()

    def lazily() -> Iterator[Any]:
        yield features.restore(features.values.copy())
        for values in passes.each(rounds):
            yield features.restore(values.copy())

    return lazily()
