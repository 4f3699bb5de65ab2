"""The one builder of hop features. Whoever wants some asks for a list of blocks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hoplens.data.dataset import Dataset
from hoplens.data.matrix import Features, Matrix
from hoplens.engine.aggregates import MEAN, SUM, Aggregate, aggregate_named
from hoplens.engine.neighbours import aggregate_neighbours
from hoplens.errors import InputError, shown
from hoplens.graph.graph import Graph
from hoplens.graph.ids import hashed
from hoplens.learn.relations import EDGES, STATISTICS, Relations, mean_of
from hoplens.learn.split import Labels
from hoplens.runtime.buffers import empty

FOLDS = 10
Source = Literal["own", "neighbours", "labels", "edges", "structure", "context", "categories"]


class Block(NamedTuple):
    """Some columns with a row for each node.

    - own: the node's own columns.
    - neighbours: an aggregate of those over its neighbours; beyond the first hop, of their mean at the hop before.
    - labels: the share of each class, or the mean label, among the labelled nodes at the end of a walk. The aggregate
      "count" is log(1 + the number of labelled neighbours).
    - edges: the "count" of the node's rows in the edge list, or a statistic of a column of theirs. For dates,
      "recent" counts each row less by a factor of e for each so many `days` of its age.
    - structure: "degree"; "log degree", which is log(1 + degree) and the neighbours' mean of that; or "weight", the
      sum of its edges' weights.
    - context and categories: see `View`, which makes them from the others.
    """

    source: Source
    aggregate: str = "mean"
    hop: int = 0
    width: int | None = None  # only the first so many of the own columns
    folds: int = FOLDS  # for labels
    relation: str = EDGES
    folds_all: bool = True  # False: a node with no label needs nothing hidden, and sees all the labels
    via: str | None = None  # the relation of a walk's other steps, if it differs
    column: str | None = None  # of the edges
    days: float | None = None  # for "recent"

    def names(self, own: Sequence[str], known: Labels | None, label: str = "label") -> list[str]:
        of = "" if self.relation == EDGES else f"_{self.relation.replace(' ', '_')}"
        if self.source == "own":
            return list(own[: self.width])
        if self.source == "neighbours":
            return [f"{name}{of}_{self.aggregate}_{self.hop}" for name in own[: self.width]]
        if self.source == "labels":
            return [f"{label}_{name}{of}_{self.hop}" for name in (known and known.classes) or ["mean"]]
        if self.source == "edges":
            return [f"edge{'' if self.column is None else '_' + self.column}{of}_{self.aggregate}"]
        return [f"{self.aggregate}{of}"]

    @property
    def walk(self) -> tuple[str, ...]:
        """The relations along which a label passes, from its own node on."""
        return (*[self.via or self.relation] * (self.hop - 1), self.relation)


def edge_blocks(data: Dataset, relations: Relations) -> list[Block]:
    """All that each node's edges say of it."""
    rows, blocks = data.edge_rows, []
    kinds = {
        name: ("mean", "min", "max") if name in rows.dates else STATISTICS if (values < 0).any() else STATISTICS[:-1]
        for name, values in (rows.columns.items() if rows else ())
        if rows
    }
    for relation in relations.of_edges:
        blocks += [Block("structure", "weight", relation=relation)] * data.graph.weighted
        blocks += [Block("edges", "count", relation=relation)] * (rows is not None)
        blocks += [Block("edges", each, relation=relation, column=name) for name in kinds for each in kinds[name]]
    return blocks


class Builder:
    """Makes each block once, from the relations and the nodes' own columns."""

    def __init__(
        self,
        data: Dataset,
        relations: Relations,
        own: Matrix,
        seed: int,
        folds: NDArray[np.intp] | None,
        names: Sequence[str] | None = None,
        *,
        has_passed: bool = False,
    ) -> None:
        """Nodes in one of the `folds` see none of each other's labels. With `has_passed`, `own` comes from edges."""
        self._data, self._relations, self._own, self._seed, self._names = data, relations, own, seed, names
        self.folds, self._has_passed = folds, has_passed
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
        wanted = sorted(
            {*passed, *means} - self._made.keys(), key=lambda b: (b.hop, b.relation, b.width or 0, b.aggregate)
        )
        for _, together in groupby(wanted, lambda block: (block.hop, block.relation, block.width)):
            self._pass(list(together), outs or {})
        if walked := [block for block in blocks if block.source == "labels" and block not in self._of_labels[1]]:
            assert known is not None
            self._of_labels[1].update(self._label_columns(known, walked))
        self._relations.edge_totals(list(dict.fromkeys(block.relation for block in blocks if block.source == "edges")))
        return [self._matrix(block) for block in blocks]

    @staticmethod
    def _whole(block: Block) -> Block:
        """Means are made of all the columns, as blocks of several widths share them."""
        return block._replace(width=None) if block.aggregate == "mean" else block

    def _matrix(self, block: Block) -> Matrix:
        if block.source == "own":
            return self._own[:, : block.width]
        if block.source == "labels":
            return self._of_labels[1][block]
        if block.source == "edges":
            return self._of_edges(block)
        if block.source == "structure" and block not in self._made:
            self._made[block] = self._structure(block)
        return self._made[self._whole(block)][:, : block.width]

    def _aggregate(
        self, name: str, x: Matrix, aggregates: Sequence[Aggregate], outs: Sequence[Matrix], has_passed: bool
    ) -> Sequence[Matrix]:
        relation = self._relations.onward(name) if has_passed else self._relations[name]
        if isinstance(relation, Graph):
            aggregate_neighbours(Features(relation, x, names=self._names), aggregates, outs)
        else:
            relation.aggregate(x, aggregates, outs)
        return outs

    def _pass(self, blocks: list[Block], outs: Mapping[Block, Matrix]) -> None:
        """Blocks of one hop, relation and width, so that the values are fetched from memory only once."""
        first = blocks[0]
        before = (
            self._made[first._replace(aggregate="mean", hop=first.hop - 1, width=None)] if first.hop > 1 else self._own
        )
        before = before if first.width is None else np.ascontiguousarray(before[:, : first.width])
        made = [outs[block] if block in outs else empty(before.shape, before.dtype) for block in blocks]
        aggregates = [aggregate_named(block.aggregate) for block in blocks]
        self._aggregate(first.relation, before, aggregates, made, self._has_passed or first.hop > 1)
        self._made.update(zip(blocks, made, strict=True))

    def _of_edges(self, block: Block) -> Matrix:
        ((count, columns),) = self._relations.edge_totals([block.relation])
        if block.column is None:
            return count[:, None]
        if block.column not in columns:
            raise InputError(f"the model needs the edges' column {shown(block.column)}, as numbers or dates")
        if block.days is not None:
            return self._relations.recent(block.relation, block.column, block.days)
        return columns[block.column][:, STATISTICS.index(block.aggregate), None]

    def _structure(self, block: Block) -> Matrix:
        degrees = self._relations[block.relation].degrees[:, None]
        if block.aggregate == "degree":
            return degrees
        if block.aggregate == "weight":
            ones = np.ones(degrees.shape)
            return np.nan_to_num(self._aggregate(block.relation, ones, [SUM], [np.empty_like(ones)], False)[0])
        own = np.log1p(degrees, dtype=np.float32)
        return np.hstack([own, *self._aggregate(block.relation, own, [MEAN], [np.empty_like(own)], True)])

    def _label_columns(self, known: Labels, blocks: list[Block]) -> dict[Block, Matrix]:
        """A walk of two steps can return, and among nodes that share a value the others' mean gives a label away.

        So the nodes are dealt into folds, by their ids and the seed alone, and such columns of a node are computed with
        the labels of its whole fold hidden. A walk back in time cannot return.
        """
        labelled, width, relations, count = known.matrix(), known.width, self._relations, len(self._own)
        start = np.zeros((count, width + 1), labelled.dtype)  # the last column counts the labelled nodes
        start[known.rows, :width] = labelled
        start[known.rows, width] = 1

        @cache
        def reached(walk: tuple[str, ...]) -> Matrix:
            return mean_of(relations.for_labels(walk[-1]), reached(walk[:-1])) if walk else start

        def columns(block: Block, rows: NDArray[np.intp] | slice) -> Matrix:
            found = reached(block.walk)[rows]
            if block.aggregate == "count":
                return np.log1p(found[:, width:] * relations.for_labels(block.relation).degrees[rows, None])
            with np.errstate(invalid="ignore", divide="ignore"):
                return np.where(found[:, width:] > 0, found[:, :width] / found[:, width:], np.nan)

        made = {block: columns(block, slice(None)).astype(self._own.dtype) for block in blocks}
        if self.folds is not None:
            dealt = self.folds.copy()
        else:
            dealt = (hashed(self._data.graph.ids, self._seed) % np.uint64(blocks[0].folds)).astype(np.intp)
            blocks = [
                b
                for b in blocks
                if self._data.times is None and (b.hop > 1 or not isinstance(relations[b.relation], Graph))
            ]
        if blocks and not blocks[0].folds_all:
            dealt[start[:, width] == 0] = -1
        for fold in range(dealt.max() + 1 if blocks else 0):
            rows = np.flatnonzero(dealt == fold)
            hidden, start[rows] = start[rows], 0
            reached.cache_clear()
            for block in blocks:
                made[block][rows] = columns(block, rows)
            start[rows] = hidden
        reached.cache_clear()
        return made
