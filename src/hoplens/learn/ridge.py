"""The one ridge regression: for several penalties, exactly, from one decomposition."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.data.matrix import Matrix

PENALTIES = 10.0 ** np.arange(2, -4.5, -1)  # times the mean of the training rows' squared singular values


class Ridge(NamedTuple):
    centre: NDArray[Any]
    offset: NDArray[Any]
    weights: Matrix  # columns x penalties x outputs
    left_out: Matrix | None  # penalties x rows x outputs: what each row would get from a fit to the others

    def scores(self, x: Matrix) -> Matrix:
        """Penalties x rows x outputs. x is overwritten."""
        return np.moveaxis(np.tensordot(centred(x, self.centre), self.weights, 1) + self.offset, 1, 0)


def centred(x: Matrix, centre: NDArray[Any]) -> Matrix:
    """In place. A gap counts as the centre."""
    x -= centre
    x[np.isnan(x)] = 0
    return x


def ridge(
    x: Matrix,
    y: Matrix,
    scale_of: Callable[[Matrix], NDArray[Any]],
    weights: NDArray[np.float64] | None = None,
    *,
    leaves_out: bool = False,
) -> Ridge:
    """Fit y to x, which is overwritten. `scale_of` gives a factor for each of the centred columns."""
    shares, is_gap = np.ones(len(x)) if weights is None else weights, np.isnan(x)
    x[is_gap] = 0
    known = np.einsum("i,ij->j", shares, ~is_gap)
    centre = (np.einsum("i,ij->j", shares, x) / np.where(known > 0, known, 1)).astype(x.dtype)
    x -= centre
    x[is_gap] = 0
    scale, offset = scale_of(x).astype(x.dtype), np.average(y, axis=0, weights=shares).astype(x.dtype)
    x *= scale
    roots = np.sqrt(shares, dtype=x.dtype)[:, None]
    x, y = x if weights is None else x * roots, (y - offset).astype(x.dtype) * roots

    unit = float(np.einsum("ij,ij->i", x, x).sum(dtype=np.float64)) / min(x.shape) or 1.0
    is_dual = len(x) < x.shape[1]
    squares, vectors = np.linalg.eigh((x @ x.T if is_dual else x.T @ x).astype(np.float64))
    shrink = 1 / (np.maximum(squares, 0)[:, None] + unit * PENALTIES)
    shrunk = (vectors.T @ (y if is_dual else x.T @ y))[:, None] * shrink[:, :, None]
    solution = (vectors @ shrunk.reshape(len(squares), -1)).astype(x.dtype)
    solution = (x.T @ solution if is_dual else solution).reshape(-1, len(PENALTIES), y.shape[1])
    left_out = None
    if leaves_out:
        along = vectors**2 * np.maximum(squares, 0) if is_dual else np.square(x @ vectors.astype(x.dtype))
        leverage = np.minimum(along @ shrink + 1 / len(x), 1 - 1e-6)[:, :, None]
        errors = (y[:, None] - np.tensordot(x, solution, 1)) / (1 - leverage)
        left_out = np.moveaxis((y[:, None] - errors) / roots[:, None] + offset, 1, 0)
    return Ridge(centre, offset, solution * scale[:, None, None], left_out)
