"""Ridge regression for several penalties, exactly, from one decomposition."""

from __future__ import annotations

import numpy as np

from hoplens.data.matrix import Matrix

PENALTIES = 10.0 ** np.arange(2, -4.5, -1)  # times the mean of the training rows' squared singular values


def ridge(x: Matrix, y: Matrix) -> Matrix:
    """For centred x and y, the coefficients for each of PENALTIES: columns x penalties x outputs."""
    unit = float(np.einsum("ij,ij->i", x, x).sum(dtype=np.float64)) / min(x.shape) or 1.0
    is_dual = len(x) < x.shape[1]
    squares, vectors = np.linalg.eigh((x @ x.T if is_dual else x.T @ x).astype(np.float64))
    projected = vectors.T @ (y if is_dual else x.T @ y)
    shrunk = projected[:, None] / (np.maximum(squares, 0)[:, None] + unit * PENALTIES)[:, :, None]
    solution = (vectors @ shrunk.reshape(len(squares), len(PENALTIES) * y.shape[1])).astype(x.dtype)
    return (x.T @ solution if is_dual else solution).reshape(-1, len(PENALTIES), y.shape[1])
