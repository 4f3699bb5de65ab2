"""All the columns at once, in two dimensions. The axes are the same in every round."""

from __future__ import annotations

import numpy as np

from hoplens.data.matrix import Features, Matrix, as_array, is_sparse
from hoplens.engine.rounds import Rounds
from hoplens.engine.rule import Rule
from hoplens.errors import InputError
from hoplens.explorer.steps import Steps
from hoplens.explorer.version import OTHER_CLASS, Version

_COMPONENTS, _SMOOTHING = 32, 2
_MOST_DENSE = 20_000_000


def widest_directions(points: Matrix) -> Matrix:
    """The two directions in which centred points spread most, as columns."""
    directions = np.linalg.eigh(points.T @ points)[1][:, :-3:-1]
    return np.pad(directions, ((0, 0), (0, 2 - directions.shape[1])))


def _axes(version: Version, x: Matrix) -> Matrix:
    """The principal axes of the values after two rounds; with three classes or more, those of the classes' means."""
    basis = np.diag(1 / np.where((spread := x.std(axis=0)) > 0, spread, 1)) if x.shape[1] <= _COMPONENTS else None
    if basis is None:
        from sklearn.utils.extmath import randomized_svd

        scale = np.ones(x.shape[1]) if is_sparse(x) else 1 / np.where((spread := x.std(axis=0)) > 0, spread, 1)
        values = x if is_sparse(x) else (x - x.mean(axis=0)) * scale
        basis = randomized_svd(values, min(_COMPONENTS, x.shape[0]), n_iter=3, random_state=0)[2].T * scale[:, None]
    smooth = Rounds(Features(version.graph, np.ascontiguousarray(x @ basis)), Rule()).run(_SMOOTHING)
    smooth -= smooth.mean(axis=0)
    if len(version.classes) > 2:
        codes = version.codes
        smooth = np.array([smooth[codes == code].mean(axis=0) for code in np.unique(codes[codes < OTHER_CLASS])])
    return basis @ widest_directions(smooth)


class Projection:
    def __init__(self, version: Version, rule: Rule) -> None:
        x = version.x if is_sparse(version.x) and version.x.shape[1] > _COMPONENTS else as_array(version.x)
        has_gaps = bool(np.isnan(x.data if is_sparse(x) else x).any())
        commutes = rule.aggregate.is_linear and not has_gaps
        if not commutes and x.shape[0] * x.shape[1] > _MOST_DENSE:
            raise InputError("so many columns can be shown at once only under a linear aggregate, and without gaps")
        x = x if commutes else as_array(x).astype(np.float64)
        self._means = np.asarray(np.nansum(x, axis=0) / np.maximum((x == x).sum(axis=0), 1) if has_gaps else 0.0)
        self._axes = _axes(version, self._filled(x) if has_gaps else x)
        self._rescales = rule.aggregate.grows
        if commutes:
            x, self._axes = x @ self._axes, np.eye(2)
        self._steps = Steps(Features(version.graph, np.ascontiguousarray(x)), rule)
        start = self._flat(0)
        self._centre = np.median(start, axis=0)
        self._unit = np.quantile(np.abs(start - self._centre), 0.97 if len(start) > 300 else 1, axis=0)

    def _filled(self, x: Matrix) -> Matrix:
        return np.where(np.isnan(x), self._means, x)

    def _flat(self, k: int) -> Matrix:
        return self._filled(self._steps.at(k)) @ self._axes

    def points(self, k: int) -> Matrix:
        """Round 0 spans about -1..1. Under `sum`, which grows without end, so does every round."""
        points = (self._flat(k) - self._centre) / np.where(self._unit > 0, self._unit, 1)
        return points / (np.abs(points).max() or 1) if self._rescales else points
