"""From any table to numbers that every learner can use. What it finds in training is stored in the model."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hoplens.data.matrix import Matrix, as_array, is_sparse
from hoplens.io.model_file import Arrays
from hoplens.runtime.buffers import empty
from hoplens.runtime.threads import parallel_map, spans

COMPONENTS = 256
_LEAST_WORDS = 100  # so many columns that are mostly zero are taken for counts of words
_MOST_PLAIN = 512  # of more dense columns, the principal components stand in
_SKEWED = 2.0
_SAMPLE_ROWS = 30_000
_MOST_DEVIATIONS = 12.0


@dataclass
class Encoding:
    """Plain columns are standardised, the skewed ones through asinh. Words get TF-IDF. Wide parts get components."""

    plain: NDArray[np.int64]  # the places of the plain columns
    median: NDArray[np.float64]
    knee: NDArray[np.float64]  # where asinh bends; 0 for a column that is not skewed
    mean: NDArray[np.float64]
    spread: NDArray[np.float64]
    with_gaps: NDArray[np.int64]  # the plain columns that had gaps in training
    words: NDArray[np.int64]  # the places of the columns of words
    rarity: NDArray[np.float32]  # their inverse document frequency
    word_basis: Matrix  # words x components
    plain_basis: Matrix  # likewise, with no components unless the plain columns are very many

    @staticmethod
    def of(x: Any, seed: int) -> Encoding:
        rng, count = np.random.default_rng(seed), x.shape[0]
        sample = x if count <= _SAMPLE_ROWS else x[np.sort(rng.choice(count, _SAMPLE_ROWS, replace=False))]
        used = np.bincount(sample.indices, sample.data != 0, x.shape[1]) if is_sparse(x) else (sample != 0).sum(axis=0)
        is_word = _are_words(sample, used)
        plain, words = np.flatnonzero(~is_word), np.flatnonzero(is_word)
        values = as_array(sample[:, plain]).astype(np.float64)
        has_gaps, nothing = np.isnan(values).any(axis=0), np.empty((0, 0), np.float32)
        values[:, np.isnan(values).all(axis=0)] = 0
        low, median, high = np.nanquantile(values, (0.1, 0.5, 0.9), axis=0).reshape(3, -1)
        values -= median
        deviations = (values - np.nanmean(values, axis=0)) / _positive(np.nanstd(values, axis=0))
        is_skewed = (
            (np.abs(np.nanmean(deviations**2 * deviations, axis=0)) > _SKEWED) & (low < median) & (median < high)
        )
        knee = np.where(is_skewed, np.minimum(median - low, high - median), 0)
        values = _unskewed(values, knee)
        is_binary = ((np.abs(values) == 1) | (values == 0) | np.isnan(values)).all(axis=0)
        encoding = Encoding(
            plain=plain,
            median=median,
            knee=knee,
            mean=np.nanmean(values, axis=0),
            spread=np.where(is_binary, 0.5, _positive(np.nanstd(values, axis=0))),  # a rare indicator stays small
            with_gaps=np.flatnonzero(has_gaps),
            words=words,
            rarity=(np.log((1 + sample.shape[0]) / (1 + used[words])) + 1).astype(np.float32),
            word_basis=nothing,
            plain_basis=nothing,
        )
        if len(words):
            encoding.word_basis = _basis(encoding.word_values(sample), seed)
        if len(plain) > _MOST_PLAIN:
            encoding.plain_basis = _basis(np.nan_to_num(encoding.plain_values(sample)), seed)
        return encoding

    def plain_values(self, x: Any) -> Matrix:
        """The plain columns, standardised, with their gaps."""
        out = empty((x.shape[0], len(self.plain)), np.float32)

        def scale(part: slice) -> None:
            values = as_array(x[part] if len(self.plain) == x.shape[1] else x[part][:, self.plain])
            values = (_unskewed(values - self.median, self.knee) - self.mean) / self.spread
            out[part] = values.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS, out=values)

        if len(self.plain):
            parallel_map(scale, spans(len(out), (1 << 17) // len(self.plain)))
        return out

    def word_values(self, x: Any) -> Any:
        """The words as a sparse TF-IDF matrix with rows of length 1."""
        counts = sparse.csr_array(x if len(self.words) == x.shape[1] else x[:, self.words], dtype=np.float32, copy=True)
        values = np.nan_to_num(counts.data)
        counts.data = np.copysign(np.log1p(np.abs(values)), values) * self.rarity[counts.indices]
        lengths = np.sqrt(counts.power(2).sum(axis=1))
        counts.data /= np.repeat(_positive(lengths), np.diff(counts.indptr))
        return counts

    def arrays(self) -> Arrays:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def _positive(values: NDArray[Any]) -> NDArray[Any]:
    return np.where(values > 0, values, 1)


def _unskewed(values: Matrix, knee: NDArray[np.float64]) -> Matrix:
    if (skewed := np.flatnonzero(knee)).size:
        values[:, skewed] = np.arcsinh(values[:, skewed] / knee[skewed])
    return values


def _are_words(sample: Any, used: NDArray[Any]) -> NDArray[np.bool_]:
    """Columns that are mostly zero, if they are many; and with them any other counts that are often zero."""
    is_word = used < sample.shape[0] / 2
    if is_word.sum() < _LEAST_WORDS:
        return np.zeros_like(is_word)
    others = as_array(sample[:, np.flatnonzero(~is_word)])
    is_word[~is_word] = ((others >= 0) & (others % 1 == 0)).all(axis=0) & ((others == 0).mean(axis=0) > 0.05)
    return is_word


def _basis(values: Any, seed: int) -> Matrix:
    """The directions that hold the most of the values, scaled so that the first few components vary by about 1."""
    from sklearn.utils.extmath import randomized_svd

    if is_sparse(values) and values.nnz > 0.1 * values.shape[0] * values.shape[1]:
        values = values.toarray()
    _, lengths, directions = randomized_svd(values, min(COMPONENTS, *values.shape), n_iter=2, random_state=seed)
    unit = np.sqrt(np.mean(lengths[1:17] ** 2) / values.shape[0]) if len(lengths) > 1 else 0
    return np.ascontiguousarray(directions.T / (unit or 1), np.float32)
