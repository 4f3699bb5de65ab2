"""Ridge regression on each node's likeness to some training nodes: a Gaussian kernel, by Nyström's method."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hoplens.data.matrix import Matrix
from hoplens.io.model_file import Arrays
from hoplens.learn.candidates.linear import Linear
from hoplens.learn.ridge import Ridge, centred, ridge
from hoplens.learn.split import Labels, Rows
from hoplens.learn.view import View, gathered

_LANDMARKS, _MOST_ROWS = 1000, 20_000
_LEAST_EIGENVALUE = 1e-4  # of the landmarks' own kernel; smaller ones are rounding


@dataclass(frozen=True)
class KernelRidge(Linear):
    def _ridge(self, view: View, known: Labels, train: Labels, leaves_out: bool = False) -> tuple[Ridge, Arrays]:
        matrices = view.matrices(self.blocks, known)
        sample = gathered(matrices, train.sampled(_LANDMARKS).rows)
        middle = np.nansum(sample, axis=0) / np.maximum((sample == sample).sum(axis=0), 1).astype(np.float32)
        scale = self._block_scale(matrices)(centred(sample, middle)).astype(np.float32)
        scale /= np.sqrt(2 * np.square(sample * scale).sum(axis=1).mean()) or 1
        kept = {"middle": middle, "scale": scale, "landmarks": sample * scale}
        squares, vectors = np.linalg.eigh(_likeness(kept["landmarks"], kept["landmarks"]).astype(np.float64))
        whitening = (vectors[:, squares > _LEAST_EIGENVALUE] / np.sqrt(squares[squares > _LEAST_EIGENVALUE])).astype(
            np.float32
        )
        x = self._read(kept, view, known, train.rows)
        centre = x.mean(axis=0)
        fitted = ridge(x @ whitening, train.matrix(), lambda x: np.ones(x.shape[1]), leaves_out=leaves_out)
        return fitted._replace(centre=centre, weights=np.tensordot(whitening, fitted.weights, 1)), kept

    def _sampled(self, known: Labels) -> Labels:
        return known.sampled(_MOST_ROWS)

    def _read(self, learned: Arrays, view: View, known: Labels | None, rows: Rows) -> Matrix:
        x = centred(super()._read(learned, view, known, rows), learned["middle"]) * learned["scale"]
        return _likeness(x, learned["landmarks"])


def _likeness(x: Matrix, landmarks: Matrix) -> Matrix:
    """exp(-|x - landmark|²), for each pair."""
    found = x @ (2 * landmarks.T)
    found -= np.square(x).sum(axis=1)[:, None]
    found -= np.square(landmarks).sum(axis=1)
    return np.exp(found, out=found)
