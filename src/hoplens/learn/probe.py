"""The linear probe: centred ridge regression, for all penalties from one decomposition."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.data.matrix import Matrix
from hoplens.data.supervision import Supervision

PENALTIES = 10.0 ** np.arange(2, -4.5, -1)  # times the mean of the training rows' squared singular values
_EXACT_SIZE = 800  # with more rows and more columns than this, solve within a Krylov subspace
_KRYLOV_STEPS, _KRYLOV_SIZE = 24, 600


def _krylov_basis(x: Matrix, start: Matrix) -> tuple[Matrix, Matrix]:
    """An orthonormal basis Q of the span of start, (X'X) start, ..., and XQ. It serves every penalty."""
    basis, images, block = np.empty((x.shape[1], 0), x.dtype), [], start
    for _ in range(min(_KRYLOV_STEPS, max(_KRYLOV_SIZE // start.shape[1], 4))):
        size = np.linalg.norm(block)
        for _ in range(2):
            block = block - basis @ (basis.T @ block)
        directions, lengths, _ = np.linalg.svd(block, full_matrices=False)
        block = directions[:, lengths > 1e-5 * size]
        if not block.shape[1]:
            break
        basis = np.hstack([basis, block])
        images.append((block.T @ x.T).T)
        block = (images[-1].T @ x).T
    return basis, np.hstack([np.empty((len(x), 0), x.dtype), *images])


def ridge(x: Matrix, y: Matrix) -> Matrix:
    """For centred x and y, the coefficients for each of PENALTIES: columns x penalties x outputs."""
    unit = float(np.einsum("ij,ij->i", x, x).sum(dtype=np.float64)) / min(x.shape) or 1.0
    basis = None
    if min(x.shape) > _EXACT_SIZE:
        basis, x = _krylov_basis(x, (y.T @ x).T)
    dual = len(x) < x.shape[1]
    squares, vectors = np.linalg.eigh((x @ x.T if dual else x.T @ x).astype(np.float64))
    projected = vectors.T @ (y if dual else x.T @ y)
    shrunk = projected[:, None] / (np.maximum(squares, 0)[:, None] + unit * PENALTIES)[:, :, None]
    solution = (vectors @ shrunk.reshape(len(squares), len(PENALTIES) * y.shape[1])).astype(x.dtype)
    solution = x.T @ solution if dual else solution
    return (solution if basis is None else basis @ solution).reshape(-1, len(PENALTIES), y.shape[1])


class Probe:
    """Fits the same labels to one set of features after another."""

    def __init__(self, labels: Supervision, start: Matrix) -> None:
        self._labels = labels
        spread = np.nan_to_num(np.fmax.reduce(start) - np.fmin.reduce(start))
        self._scale = (1 / np.where(spread > 0, spread, 1)).astype(start.dtype)  # so that units do not matter
        known = labels.targets[labels.train]
        y = known[:, None] if labels.classes is None else known[:, None] == np.arange(len(labels.classes))
        weights = labels.class_weights()
        self._weights = None if weights is None else weights[known]
        self._offset = np.average(y, axis=0, weights=self._weights)
        self._y = self._weighted((y - self._offset).astype(start.dtype))

    def _weighted(self, rows: Matrix) -> Matrix:
        return rows if self._weights is None else rows * np.sqrt(self._weights, dtype=rows.dtype)[:, None]

    def _prepared(self, rows: Matrix, mean: NDArray[Any]) -> Matrix:
        rows -= mean
        rows *= self._scale
        rows[np.isnan(rows)] = 0  # a missing value counts as the training mean
        return rows

    def scores(self, h: Matrix) -> tuple[float, float]:
        """The validation and test scores of a fit to the training nodes, with the penalty that validates best."""
        labels = self._labels
        x = h.take(labels.train, axis=0)
        weights = np.ones(len(x)) if self._weights is None else self._weights
        mean = np.einsum("i,ij->j", weights, x) / len(x)
        for column in np.flatnonzero(np.isnan(mean)):
            known = ~np.isnan(x[:, column])
            mean[column] = np.average(x[known, column], weights=weights[known]) if known.any() else np.nan
        centre = mean.astype(h.dtype)
        x = self._weighted(self._prepared(x, centre))
        size = max(x.max(), -x.min()) or 1  # under 'sum' the squares would overflow
        solutions = ridge(np.divide(x, size, out=x), self._y) / size
        x = self._prepared(h.take(labels.validation, axis=0), centre)
        scores = [labels.score(x @ solutions[:, i] + self._offset, labels.validation) for i in range(len(PENALTIES))]
        best = int(np.argmax(scores))
        outputs = self._prepared(h.take(labels.test, axis=0), centre) @ solutions[:, best] + self._offset
        return scores[best], labels.score(outputs, labels.test)
