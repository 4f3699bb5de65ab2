"""From any table to numbers that every learner can use. What it finds in training is stored in the model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hoplens.data.matrix import Matrix, as_array, is_sparse
from hoplens.io.model_file import Arrays
from hoplens.runtime.buffers import empty
from hoplens.runtime.threads import parallel_map, spans

COMPONENTS, _TEXT_COMPONENTS = 256, 96
_LEAST_WORDS = 100  # so many columns that are mostly zero are taken for counts of words
_MOST_PLAIN = 512  # of more dense columns, the principal components stand in
_SKEWED = 2.0
_SAMPLE_ROWS = 30_000
_MOST_DEVIATIONS = 12.0
_FAR_OFF = 50  # a spread so many times that of the distinct values' core comes from a code such as -999999999
_MOST_COUNT = 20  # a column whose values are mostly larger, or fractions, holds amounts
_FEW_AMOUNTS = 0.2  # of the words; if more are amounts, all are weighted words
Vector = NDArray[np.float64]


class Scaler(NamedTuple):
    """The one scaler. A column is centred on its median, bent by asinh if it is skewed, and standardised."""

    median: Vector
    knee: Vector  # where asinh bends; 0 for a column that is not skewed
    mean: Vector
    spread: Vector
    limit: float = _MOST_DEVIATIONS

    @staticmethod
    def of(sample: Matrix, bends_counts: bool = False) -> Scaler:
        """With `bends_counts`, a skewed column is bent even if most of its values are the least."""
        values = sample.astype(np.float64)
        values[:, np.isnan(values).all(axis=0)] = 0
        low, median, high = np.nanquantile(values, (0.1, 0.5, 0.9), axis=0).reshape(3, -1)
        mean, spread = _moments(values)
        is_skewed = np.abs(np.nanmean(((values - mean) / spread) ** 3, axis=0)) > _SKEWED
        knee = np.where(is_skewed, np.minimum(median - low, high - median), 0)
        knee = np.where(is_skewed & (knee == 0) & bends_counts, (high - low) / 2, knee)
        for i, column in enumerate(values.T):
            distinct = np.unique(column[column == column])
            lower, middle, upper = distinct[(len(distinct) - 1) * np.array([2, 4, 7]) // 8]
            if 0 < (core := min(middle - lower, upper - middle) or upper - middle) < spread[i] / _FAR_OFF:
                median[i], knee[i] = middle, core
        values = _unskewed(values - median, knee)
        is_binary = ((np.abs(values) == 1) | (values == 0) | np.isnan(values)).all(axis=0)
        mean, spread = _moments(values)
        return Scaler(median, knee, mean, np.where(is_binary, 0.5, spread))  # a rare indicator stays small

    @staticmethod
    def dividing(by: Vector) -> Scaler:
        """One that keeps zeros, so that a sparse matrix stays so."""
        zeros = np.zeros(len(by))
        return Scaler(zeros, zeros, zeros, _positive(by.astype(np.float64)), np.inf)

    @property
    def keeps_zeros(self) -> bool:
        return not (self.median.any() or self.knee.any() or self.mean.any())

    def scaled(self, x: Any, columns: NDArray[np.int64] | None = None) -> Matrix:
        """Some columns of a dense or sparse matrix, scaled, with their gaps."""
        out = empty((x.shape[0], len(self.mean)), np.float32)

        def scale(part: slice) -> None:
            values = as_array(x[part] if len(self.mean) == x.shape[1] else x[part][:, columns])
            values = (_unskewed(values - self.median, self.knee) - self.mean) / self.spread
            out[part] = values.clip(-self.limit, self.limit, out=values)

        if len(self.mean):
            parallel_map(scale, spans(len(out), max((1 << 17) // len(self.mean), 1)))
        return out

    def arrays(self) -> Arrays:
        """As a model file holds it."""
        limit = np.array(self.limit)
        return {"median": self.median, "knee": self.knee, "mean": self.mean, "spread": self.spread, "limit": limit}

    @staticmethod
    def from_arrays(arrays: Arrays) -> Scaler:
        return Scaler(arrays["median"], arrays["knee"], arrays["mean"], arrays["spread"], float(arrays["limit"]))


@dataclass
class Encoding:
    """Plain columns are scaled. Words get TF-IDF. Wide parts get components."""

    plain: NDArray[np.int64]  # the places of the plain columns
    scaler: Scaler
    with_gaps: NDArray[np.int64]  # the plain columns that had gaps in training
    words: NDArray[np.int64]  # the places of the columns of words
    rarity: NDArray[np.float32]  # their inverse document frequency
    word_basis: Matrix  # words x components
    plain_basis: Matrix  # likewise, with no components unless the plain columns are very many

    @staticmethod
    def of(x: Any, seed: int) -> Encoding:
        sample = sample_of(x, seed)
        used = _count(sample, lambda values: values != 0)
        is_word = _are_words(sample, used)
        plain, words = np.flatnonzero(~is_word), np.flatnonzero(is_word)
        values, nothing = as_array(sample[:, plain]), np.empty((0, 0), np.float32)
        encoding = Encoding(
            plain=plain,
            scaler=Scaler.of(values),
            with_gaps=np.flatnonzero(np.isnan(values).any(axis=0)),
            words=words,
            rarity=_rarity(used[words], sample.shape[0]),
            word_basis=nothing,
            plain_basis=nothing,
        )
        if len(words):
            encoding.word_basis = _basis(encoding.word_values(sample), seed)
        if len(plain) > _MOST_PLAIN:
            encoding.plain_basis = _basis(np.nan_to_num(encoding.plain_values(sample)), seed)
        return encoding

    @staticmethod
    def of_text(counts: Any, seed: int) -> Encoding:
        """For hashed n-grams, which are all words."""
        sample, none = sample_of(counts, seed), np.empty(0, np.int64)
        used, nothing = _count(sample, lambda values: values != 0), np.empty((0, 0), np.float32)
        rarity = _rarity(used, sample.shape[0]) * (used > 1)
        encoding = Encoding(none, Scaler.dividing(np.empty(0)), none, np.arange(len(used)), rarity, nothing, nothing)
        encoding.word_basis = _basis(encoding.word_values(sample), seed, _TEXT_COMPONENTS)
        return encoding

    @property
    def plain_width(self) -> int:
        """How many columns stand for the plain ones and their gaps, before any components."""
        return 0 if self.plain_basis.size else len(self.plain) + len(self.with_gaps)

    def plain_values(self, x: Any) -> Matrix:
        return self.scaler.scaled(x, self.plain)

    def word_values(self, x: Any) -> Any:
        """The words as a sparse TF-IDF matrix with rows of length 1."""
        counts = sparse.csr_array(x if len(self.words) == x.shape[1] else x[:, self.words], dtype=np.float32, copy=True)
        values = np.nan_to_num(counts.data)
        counts.data = np.copysign(np.log1p(np.abs(values)), values) * self.rarity[counts.indices]
        lengths = np.sqrt(counts.power(2).sum(axis=1))
        counts.data /= np.repeat(_positive(lengths), np.diff(counts.indptr))
        return counts


def sample_of(x: Any, seed: int) -> Any:
    """Enough rows to settle an encoding."""
    rng, count = np.random.default_rng(seed), x.shape[0]
    return x if count <= _SAMPLE_ROWS else x[np.sort(rng.choice(count, _SAMPLE_ROWS, replace=False))]


def _count(x: Any, test: Callable[[Any], Any]) -> NDArray[Any]:
    """How many values of each column pass a test that 0 fails."""
    return np.bincount(x.indices, test(x.data), x.shape[1]) if is_sparse(x) else test(x).sum(axis=0)


def _rarity(used: NDArray[Any], rows: int) -> NDArray[np.float32]:
    return (np.log((1 + rows) / (1 + used)) + 1).astype(np.float32)


def _moments(values: Matrix) -> tuple[Vector, Vector]:
    """Each column's mean and spread, for values whose squares would overflow or vanish too."""
    unit = _positive(np.nanmax(np.abs(values), axis=0, initial=0))
    values = values / unit
    return np.nanmean(values, axis=0) * unit, _positive(np.nanstd(values, axis=0) * unit)


def _positive(values: NDArray[Any]) -> NDArray[Any]:
    return np.where(values > 0, values, 1)


def _unskewed(values: Matrix, knee: NDArray[np.float64]) -> Matrix:
    if (skewed := np.flatnonzero(knee)).size:
        values[:, skewed] = np.arcsinh(values[:, skewed] / knee[skewed])
    return values


def _are_words(sample: Any, used: NDArray[Any]) -> NDArray[np.bool_]:
    """Columns that are mostly zero, if they are many; and with them any other counts that are often zero.

    A few columns of amounts among counts are no words.
    """
    is_word = used < sample.shape[0] / 2
    if is_word.sum() < _LEAST_WORDS:
        return np.zeros_like(is_word)
    others = as_array(sample[:, np.flatnonzero(~is_word)])
    is_word[~is_word] = ((others >= 0) & (others % 1 == 0)).all(axis=0) & ((others == 0).mean(axis=0) > 0.05)
    is_amount = is_word & (_count(sample, lambda values: (np.abs(values) > _MOST_COUNT) | (values % 1 > 0)) > used / 2)
    return is_word & ~is_amount if is_amount.sum() <= _FEW_AMOUNTS * is_word.sum() else is_word


def _basis(values: Any, seed: int, count: int = COMPONENTS) -> Matrix:
    """The directions that hold the most of the values, scaled so that the first few components vary by about 1."""
    from sklearn.utils.extmath import randomized_svd

    if is_sparse(values) and values.nnz > 0.1 * values.shape[0] * values.shape[1]:
        values = values.toarray()
    _, lengths, directions = randomized_svd(values, min(count, *values.shape), n_iter=2, random_state=seed)
    unit = np.sqrt(np.mean(lengths[1:17] ** 2) / values.shape[0]) if len(lengths) > 1 else 0
    return np.ascontiguousarray(directions.T / (unit or 1), np.float32)
