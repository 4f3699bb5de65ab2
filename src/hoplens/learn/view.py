"""One graph with its encoded features, in the forms that the candidates read. Each form is made once."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from hoplens.data.matrix import Features, Matrix
from hoplens.data.schema import Schema
from hoplens.engine.aggregates import MAX, MEAN, MIN, STD, SUM
from hoplens.engine.neighbours import aggregate_neighbours
from hoplens.learn.encoding import COMPONENTS, Encoding
from hoplens.learn.label_columns import FOLDS, KnownLabels, label_columns
from hoplens.runtime.buffers import empty
from hoplens.runtime.lazy import cached_property

MOST_HOPS = 3
_FEW_COLUMNS = 24  # so few also get the neighbours' extremes, spread and sum
_MOST_LABEL_WORK = 2e9  # entries times columns times folds; a larger graph gets fewer folds


class View:
    def __init__(
        self, features: Features, schema: Schema, encoding: Encoding | None, seed: int, device: Any = "cpu"
    ) -> None:
        """Without an encoding, one is made for these features."""
        numbers = schema.numbers(features)
        self.graph, self.seed, self.device = features.graph, seed, device
        self.encoding = encoding = encoding or Encoding.of(numbers, seed)
        plain = encoding.plain_values(numbers)
        self.words = encoding.word_values(numbers) if len(encoding.words) else None
        gaps = np.isnan(plain[:, encoding.with_gaps])
        components = []
        if encoding.plain_basis.size:
            components.append(np.nan_to_num(plain) @ encoding.plain_basis)
            plain, gaps = plain[:, :0], gaps[:, :0]
        if self.words is not None:
            components.append(self.words @ encoding.word_basis)
        parts = [part for part in (plain, gaps, 2 * schema.indicators(features)) if part.shape[1]]
        self.plain_width = sum(part.shape[1] for part in parts)
        if len(components) == 2:  # the strongest of both come first
            components = [
                np.stack([part[:, : min(c.shape[1] for c in components)] for part in components], 2).reshape(
                    len(plain), -1
                )
            ]
        parts += components
        # The plain columns with their gaps, then the components from the strongest on.
        self.own: Matrix = parts[0] if len(parts) == 1 else np.hstack([plain[:, :0], *parts], dtype=np.float32)
        self._means = [self.own]
        self._label_columns: tuple[KnownLabels, Matrix] | None = None

    @property
    def has_features(self) -> bool:
        return self.own.shape[1] > 0

    @property
    def is_wide(self) -> bool:
        return self.own.shape[1] > self.plain_width

    def mean(self, hop: int, components: int = 2 * COMPONENTS) -> Matrix:
        """The own columns at hop 0, then the neighbours' mean of the hop before."""
        while len(self._means) <= hop:
            out = empty(self.own.shape, np.float32)
            aggregate_neighbours(Features(self.graph, self._means[-1]), [MEAN], [out])
            self._means.append(out)
        return self._means[hop][:, : self.plain_width + components]

    @cached_property
    def extremes(self) -> list[Matrix]:
        """More aggregates over the neighbours, of the first plain columns."""
        few = np.ascontiguousarray(self.own[:, : min(self.plain_width, _FEW_COLUMNS)])
        if self.plain_width > 4 * _FEW_COLUMNS:
            return []
        outs = [np.empty_like(few) for _ in range(4)]
        aggregate_neighbours(Features(self.graph, few), [MAX, MIN, STD, SUM], outs)
        return outs

    @cached_property
    def degree(self) -> Matrix:
        """log(1 + degree), and the neighbours' mean of that."""
        own = np.log1p(self.graph.degrees, dtype=np.float32)[:, None]
        aggregate_neighbours(Features(self.graph, own), [MEAN], [around := np.empty_like(own)])
        return np.hstack([own, around])

    def labels(self, known: KnownLabels, hop: int) -> Matrix:
        """The label columns of one hop, from 1."""
        if self._label_columns is None or self._label_columns[0] is not known:
            work = (len(self.graph.csr.senders) + self.graph.num_nodes) * max(known.width, 16) * MOST_HOPS
            folds = int(np.clip(_MOST_LABEL_WORK // max(work, 1), 4, FOLDS))
            columns = label_columns(self.graph, known, MOST_HOPS, self.seed, folds).astype(np.float32, copy=False)
            self._label_columns = known, columns
        return self._label_columns[1][:, (hop - 1) * known.width : hop * known.width]

    @cached_property
    def network_input(self) -> Any:
        """The own columns without gaps, and with the words themselves in place of their components."""
        if not self.has_features:
            return np.nan_to_num(self.degree)
        if self.words is None:
            return np.nan_to_num(self.own)
        plain = np.nan_to_num(self.own[:, : self.plain_width]) / max(self.plain_width, 1) ** 0.5
        return sparse.csr_array(sparse.hstack([sparse.csr_array(plain), self.words]))
