"""A data set as a model sees it: its columns under the model's types and encoding. Each form is made once."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hoplens.data.dataset import Dataset
from hoplens.data.matrix import Matrix
from hoplens.data.schema import Schema
from hoplens.graph.graph import Graph
from hoplens.learn.blocks import FOLDS, Block, Builder, neighbourhoods
from hoplens.learn.encoding import Encoding
from hoplens.learn.split import Labels
from hoplens.runtime.lazy import cached_property

MOST_HOPS = 3
_FEW_COLUMNS = 24  # so few also get the neighbours' extremes, spread and sum
_MOST_LABEL_WORK = 2e9  # entries times columns times folds; a larger graph gets fewer folds
_LOG_DEGREE = Block("structure", "log degree")


class View:
    def __init__(
        self,
        data: Dataset,
        schema: Schema,
        encoding: Encoding | None,
        seed: int,
        device: Any = "cpu",
        folds: NDArray[np.intp] | None = None,
    ) -> None:
        """Without an encoding, one is made when it is first needed. `folds` are those of a `Split`."""
        self.data, self.graph, self.schema, self.seed, self.device = data, data.graph, schema, seed, device
        self.given_encoding, self.folds = encoding, folds

    @cached_property
    def numbers(self) -> Any:
        return self.schema.finite_numbers(self.data)

    @property
    def encoding(self) -> Encoding:
        self.given_encoding = self.given_encoding or Encoding.of(self.numbers, self.seed)
        return self.given_encoding

    @cached_property
    def words(self) -> sparse.csr_array | None:
        return self.encoding.word_values(self.numbers) if len(self.encoding.words) else None

    @property
    def plain_width(self) -> int:
        return self.encoding.plain_width + len(self.schema.indicator_names())

    @cached_property
    def own(self) -> Matrix:
        """The plain columns, marks of their gaps and the indicators; then the components, from the strongest on."""
        encoding, components = self.encoding, []
        plain = encoding.plain_values(self.numbers)
        gaps = np.isnan(plain[:, encoding.with_gaps])
        if encoding.plain_basis.size:
            components.append(np.nan_to_num(plain) @ encoding.plain_basis)
            plain, gaps = plain[:, :0], gaps[:, :0]
        if self.words is not None:
            components.append(self.words @ encoding.word_basis)
        if len(components) == 2:
            width = min(each.shape[1] for each in components)
            components = [np.stack([each[:, :width] for each in components], 2).reshape(len(plain), -1)]
        parts = [part for part in (plain, gaps, 2 * self.schema.indicators(self.data), *components) if part.shape[1]]
        return parts[0] if len(parts) == 1 else np.hstack([plain[:, :0], *parts], dtype=np.float32)

    @property
    def has_features(self) -> bool:
        return self.own.shape[1] > 0

    @property
    def is_wide(self) -> bool:
        return self.own.shape[1] > self.plain_width

    @cached_property
    def _builder(self) -> Builder:
        return Builder(self.data, self.own, self.seed, self.folds)

    @property
    def degrees(self) -> NDArray[np.number]:
        return self.graph.degrees

    @property
    def label_graph(self) -> Graph:
        return self._builder.label_graph

    def reach(self, known: Labels) -> NDArray[np.float64]:
        """How much of each node's surroundings has known labels, from 0 to 1."""
        return neighbourhoods(self.label_graph).reach(known.rows)

    def matrices(self, blocks: tuple[Block, ...], known: Labels | None) -> list[Matrix]:
        """The blocks that have columns; or one of zeros."""
        made = [matrix for matrix in self._builder.build(blocks, known) if matrix.shape[1]]
        return made or [np.zeros((self.graph.num_nodes, 1), np.float32)]

    def blocks(
        self,
        hops: int,
        components: int,
        *,
        values: bool = True,
        labels: Labels | None = None,
        degree: bool = True,
        extremes: bool = False,
    ) -> tuple[Block, ...]:
        """The node's own columns and, up to `hops`, what the keywords ask for."""
        width, each_hop = self.plain_width + components, range(1, hops + 1)
        blocks = [Block("own", width=width)]
        if values:
            blocks += [Block("neighbours", hop=hop, width=width) for hop in each_hop]
        if values and extremes and hops and 0 < self.plain_width <= 4 * _FEW_COLUMNS:
            few = min(self.plain_width, _FEW_COLUMNS)
            blocks += [Block("neighbours", name, 1, few) for name in ("max", "min", "std", "sum")]
        if labels is not None:
            work = (len(self.graph.csr.senders) + self.graph.num_nodes) * max(labels.width, 16) * MOST_HOPS
            folds = int(np.clip(_MOST_LABEL_WORK // max(work, 1), 4, FOLDS))
            blocks += [Block("labels", hop=hop, folds=folds, folds_all=False) for hop in each_hop]
        return (*blocks, _LOG_DEGREE) if degree and hops else tuple(blocks)

    @cached_property
    def network_input(self) -> Matrix | sparse.csr_array:
        """The own columns without gaps, and with the words themselves in place of their components."""
        if not self.has_features:
            return np.nan_to_num(self.matrices((_LOG_DEGREE,), None)[0])
        if self.words is None:
            return np.nan_to_num(self.own)
        plain = np.nan_to_num(self.own[:, : self.plain_width]) / max(self.plain_width, 1) ** 0.5
        return sparse.csr_array(sparse.hstack([sparse.csr_array(plain), self.words]))


def gathered(matrices: list[Matrix], rows: Any) -> Matrix:
    return np.hstack([matrix[rows] for matrix in matrices])
