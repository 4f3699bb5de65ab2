"""The weights with which candidates are averaged."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from scipy.optimize import nnls

from hoplens.data.matrix import Matrix

_RESAMPLES = 40
_LEAST_WEIGHT = 0.04
_PULL = 2.0  # towards equal weights, as so many validation nodes


def blend_weights(outputs: Mapping[str, Matrix], truth: Matrix) -> dict[str, float]:
    """Weights that add up to 1 and give the least squared error on the validation nodes; the largest first.

    A few nodes can favour a candidate by chance. So the weights are pulled together, by a force that more nodes
    outweigh, and averaged over bootstrap samples.
    """
    errors = np.stack([each - truth for each in outputs.values()], axis=2).astype(np.float64)
    products = np.einsum("nci,ncj->nij", errors, errors)
    count, size = len(truth), len(outputs)
    unit = products.mean(axis=0).diagonal().min() + 1e-12
    rng, total = np.random.default_rng(0), np.zeros(size)
    for _ in range(_RESAMPLES):
        drawn = np.bincount(rng.integers(0, count, count), minlength=count)
        gram = np.tensordot(drawn, products, 1) / (count * unit) + np.eye(size) * (_PULL / count + 1e-6)
        # The least w'Gw on the simplex has the direction of the least w'Gw - 2 sum(w) over w >= 0.
        root = np.linalg.cholesky(gram)
        weights = nnls(root.T, np.linalg.solve(root, np.ones(size)))[0]
        total += weights / weights.sum()
    total[total < min(_LEAST_WEIGHT * _RESAMPLES, total.max())] = 0
    named = zip(outputs, (total / total.sum()).tolist(), strict=True)
    return {name: weight for name, weight in sorted(named, key=lambda pair: -pair[1]) if weight}
