"""The one builder of hop features. Whoever wants some asks for a list of blocks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.data.dataset import Dataset
from hoplens.data.matrix import Features, Matrix
from hoplens.engine.aggregates import MEAN, aggregate_named
from hoplens.engine.neighbours import aggregate_neighbours
from hoplens.engine.rounds import Rounds
from hoplens.engine.rule import Rule
from hoplens.graph.graph import Graph, with_entries
from hoplens.graph.ids import hashed
from hoplens.learn.reach import Neighbourhoods
from hoplens.learn.split import Labels
from hoplens.runtime.buffers import empty
from hoplens.runtime.lazy import cached_property

FOLDS = 10
Source = Literal["own", "neighbours", "labels", "structure"]


class Block(NamedTuple):
    """Some columns with a row for each node.

    - own: the node's own columns.
    - neighbours: an aggregate of those over its neighbours; beyond the first hop, of their mean at the hop before.
    - labels: the share of each class, or the mean label, among the labelled nodes at the end of a walk.
    - structure: "degree"; or "log degree", which is log(1 + degree) and the neighbours' mean of that.
    """

    source: Source
    aggregate: str = "mean"
    hop: int = 0
    width: int | None = None  # only the first so many of the own columns
    folds: int = FOLDS  # for labels
    relation: str = "edges"
    folds_all: bool = True  # False: a node with no label needs nothing hidden, and sees all the labels

    def names(self, own: Sequence[str], known: Labels | None) -> list[str]:
        if self.source == "own":
            return list(own[: self.width])
        if self.source == "neighbours":
            return [f"{name}_{self.aggregate}_{self.hop}" for name in own[: self.width]]
        if self.source == "labels":
            return [f"label_{name}_{self.hop}" for name in (known and known.classes) or ["mean"]]
        return ["degree"] if self.aggregate == "degree" else ["log_degree", "log_degree_mean_1"]


class Builder:
    """Makes each block once, from a graph and the nodes' own columns."""

    def __init__(
        self, data: Dataset, own: Matrix, seed: int, folds: NDArray[np.intp] | None, names: Sequence[str] | None = None
    ) -> None:
        """Nodes in one of the `folds` see none of each other's labels."""
        self._graph, self._own, self._seed, self._folds, self._names = data.graph, own, seed, folds, names
        self._times = data.times
        self._made: dict[Block, Matrix] = {}
        self._of_labels: tuple[Labels | None, dict[Block, Matrix]] = None, {}

    def build(
        self, blocks: Sequence[Block], known: Labels | None = None, outs: Mapping[Block, Matrix] | None = None
    ) -> list[Matrix]:
        """The matrix of each block. Those of neighbours are written straight into `outs`, if it has them."""
        if known is not None and self._of_labels[0] is not known:
            self._of_labels = known, {}
        passed = [self._whole(block) for block in blocks if block.source == "neighbours"]
        means = [b._replace(aggregate="mean", hop=hop, width=None) for b in passed for hop in range(1, b.hop)]
        wanted = sorted({*passed, *means} - self._made.keys(), key=lambda b: (b.hop, b.width or 0, b.aggregate))
        for _, together in groupby(wanted, lambda block: (block.hop, block.width)):
            self._pass(list(together), outs or {})
        if walked := [block for block in blocks if block.source == "labels" and block not in self._of_labels[1]]:
            assert known is not None
            furthest = max(walked, key=lambda block: block.hop)
            for hop, shares in enumerate(self._label_shares(known, furthest), 1):
                self._of_labels[1][furthest._replace(hop=hop)] = shares
        return [self._matrix(block) for block in blocks]

    @cached_property
    def label_graph(self) -> Graph:
        """The edges along which a label may pass: where nodes have times, only to a later one."""
        if self._times is None:
            return self._graph
        times, csr = np.nan_to_num(self._times, nan=np.inf), self._graph.csr
        return with_entries(self._graph, times[csr.senders] < times[csr.receivers()])

    @staticmethod
    def _whole(block: Block) -> Block:
        """Means are made of all the columns, as blocks of several widths share them."""
        return block._replace(width=None) if block.aggregate == "mean" else block

    def _matrix(self, block: Block) -> Matrix:
        if block.source == "own":
            return self._own[:, : block.width]
        if block.source == "labels":
            return self._of_labels[1][block]
        if block.source == "structure" and block not in self._made:
            self._made[block] = self._structure(block)
        return self._made[self._whole(block)][:, : block.width]

    def _pass(self, blocks: list[Block], outs: Mapping[Block, Matrix]) -> None:
        """Blocks of one hop and width, so that the values are fetched from memory only once."""
        first = blocks[0]
        before = (
            self._own if first.hop == 1 else self._made[first._replace(aggregate="mean", hop=first.hop - 1, width=None)]
        )
        before = before if first.width is None else np.ascontiguousarray(before[:, : first.width])
        made = [outs[block] if block in outs else empty(before.shape, before.dtype) for block in blocks]
        aggregates = [aggregate_named(block.aggregate) for block in blocks]
        aggregate_neighbours(Features(self._graph, before, names=self._names), aggregates, made)
        self._made.update(zip(blocks, made, strict=True))

    def _structure(self, block: Block) -> Matrix:
        if block.aggregate == "degree":
            return self._graph.degrees[:, None]
        own = np.log1p(self._graph.degrees, dtype=np.float32)[:, None]
        aggregate_neighbours(Features(self._graph, own), [MEAN], [around := np.empty_like(own)])
        return np.hstack([own, around])

    def _label_shares(self, known: Labels, block: Block) -> Matrix:
        """The label columns of each hop up to that of the block.

        A walk of two steps can return. So the nodes are dealt into folds, by their ids and the seed alone, and beyond
        the first hop a node's row is computed with the labels of its whole fold hidden. A walk back in time cannot
        return.
        """
        graph, labelled, width, hops = self.label_graph, known.matrix(), known.width, block.hop
        start = np.zeros((graph.num_nodes, width + 1), labelled.dtype)  # the last column counts the labelled nodes
        start[known.rows, :width] = labelled
        start[known.rows, width] = 1
        out = np.empty((hops, graph.num_nodes, width), self._own.dtype)

        def walks(steps: int) -> Iterator[Matrix]:
            return Rounds(Features(graph, start), Rule(include_self=False)).each(steps)

        def shares(reached: Matrix) -> Matrix:
            with np.errstate(invalid="ignore"):
                return reached[:, :width] / reached[:, width:]

        for hop, reached in enumerate(walks(hops)):
            out[hop] = shares(reached)
        if self._folds is not None:
            dealt, first = self._folds.copy(), 0
        elif self._times is None and hops > 1:
            dealt, first = (hashed(graph.ids, self._seed) % np.uint64(block.folds)).astype(np.intp), 1
        else:
            return out
        if not block.folds_all:
            dealt[start[:, width] == 0] = -1
        for fold in range(dealt.max() + 1):
            rows = np.flatnonzero(dealt == fold)
            hidden = start[rows]
            start[rows] = 0
            for hop, reached in enumerate(walks(hops)):
                if hop >= first:
                    out[hop, rows] = shares(reached[rows])
            start[rows] = hidden
        return out


def neighbourhoods(graph: Graph) -> Neighbourhoods:
    def step(x: Matrix) -> Matrix:
        aggregate_neighbours(Features(graph, x), [MEAN], [out := np.empty_like(x)])
        out[graph.degrees == 0] = 0
        return out

    return Neighbourhoods(step, graph.degrees)
