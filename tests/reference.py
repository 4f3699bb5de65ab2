"""The rule written again from its definition, with dense matrices and none of hoplens's code."""

import numpy as np


def random_edges(seed, n=None):
    """Edges with repeats, loops, zero weights and isolated nodes."""
    rng = np.random.default_rng(seed)
    n = n or int(rng.integers(2, 30))
    pairs = rng.integers(0, max(n - 1, 1), (int(rng.integers(0, 3 * n)), 2))
    weights = rng.choice([0, 0.3, 1, 2.5, 7], len(pairs)) if seed % 2 else None
    return n, pairs, weights, seed % 4 >= 2


def receiving(n, pairs, weights, directed, include_self=True):
    """Entry [v, u]: the weight with which v receives from u."""
    matrix = np.zeros((n, n))
    for i, (a, b) in enumerate(pairs):
        matrix[b, a] = 1 if weights is None else matrix[b, a] + weights[i]
    if not directed:
        matrix = np.maximum(matrix, matrix.T)
    np.fill_diagonal(matrix, np.where(matrix.diagonal() > 0, matrix.diagonal(), 1) * include_self)
    return matrix


def one_round(matrix, h, aggregate):
    degree = matrix.sum(axis=1)
    out = np.full(h.shape, np.nan)
    for v in range(len(h)):
        for c in range(h.shape[1]):
            us = np.flatnonzero((matrix[v] > 0) & ~np.isnan(h[:, c]) & ((degree > 0) | (aggregate != "symmetric")))
            w, values = matrix[v, us], h[us, c]
            if aggregate == "symmetric":
                w = w / np.sqrt(degree[us] * degree[v])
            if len(us):
                total = w @ values
                if aggregate == "std":
                    total = np.sqrt(np.average((values - np.average(values, weights=w)) ** 2, weights=w))
                out[v, c] = {"mean": total / (w.sum() or 1), "max": values.max(), "min": values.min()}.get(
                    aggregate, total
                )
    return out


def propagate(matrix, x, rounds, aggregate="mean", restart=0.0, keep_known=False):
    h = x
    for _ in range(rounds):
        h = one_round(matrix, h, aggregate)
        h = np.where(np.isnan(x), h, x if keep_known else (1 - restart) * h + restart * x)
    return h
