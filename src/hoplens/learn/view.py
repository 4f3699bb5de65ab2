"""A data set as a model sees it: its columns under the model's types and encoding. Each form is made once."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hoplens.data.columns import coded_items
from hoplens.data.dataset import Dataset
from hoplens.data.matrix import Matrix
from hoplens.data.schema import Schema
from hoplens.graph.graph import Graph
from hoplens.graph.ids import hashed
from hoplens.learn.blocks import FOLDS, Block, Builder, edge_blocks
from hoplens.learn.encoding import Encoding, Scaler, sample_of
from hoplens.learn.relations import EDGES, Relations, neighbourhoods
from hoplens.learn.split import Labels
from hoplens.runtime.lazy import cached_property

MOST_HOPS = 3
SOURCES = ("values", "labels", "edges", "degree")  # what the graph can add to a node's own columns
_FEW_COLUMNS = 24  # so few also get the neighbours' extremes, spread and sum
_MOST_LABEL_WORK = 2e9  # entries times columns times folds; a larger graph gets fewer folds
_MOST_CROSSED = 4  # relations, of which each pair gets label columns
_WIDTHS_OF_MANY = (96, 24)  # of the neighbours' columns at each hop of a link, or of one among many relations
_RECENT = (0.1, 0.6)  # how fast an edge stops being recent, in standard deviations of the dates
_MOST_CLASSES = 30  # for the labels of a category


@dataclass
class Encoders:
    """What training has found out of the columns, which a model stores. Each is made when it is first needed."""

    numbers: Encoding | None = None
    text: Encoding | None = None
    context: tuple[tuple[Block, ...], Scaler] | None = None
    categories: dict[str, tuple[NDArray[np.uint64], Matrix]] = field(default_factory=dict)  # values' hashes, and rows


class View:
    """Besides the builder's blocks it has two kinds.

    - context: what a node's edges and degrees say of it, scaled; at hop 1, its neighbours' mean of that. With
      `via`, only what that relation says.
    - categories: for a column of many values, the labels that each value had in training, and their count.
    """

    def __init__(
        self,
        data: Dataset,
        relations: Relations,
        schema: Schema,
        encoders: Encoders | None,
        seed: int,
        device: Any = "cpu",
        folds: NDArray[np.intp] | None = None,
    ) -> None:
        """Without `encoders`, it is a view for training. `folds` are those of a `Split`."""
        self.data, self.graph, self.relations, self.schema = data, data.graph, relations, schema
        self.encoders, self.seed, self.device, self.folds = encoders or Encoders(), seed, device, folds
        self._is_training, self._taught = encoders is None, dict[str, Matrix]()

    def for_another_label(self, data: Dataset, folds: NDArray[np.intp] | None) -> View:
        """It shares all that needs no labels."""
        view = copy(self)
        view.data, view.folds, view.encoders, view._taught = data, folds, copy(self.encoders), {}
        vars(view)["_builder"] = builder = copy(self._builder)
        builder.folds = folds
        return view

    @cached_property
    def numbers(self) -> Any:
        return self.schema.finite_numbers(self.data)

    @property
    def encoding(self) -> Encoding:
        self.encoders.numbers = self.encoders.numbers or Encoding.of(self.numbers, self.seed)
        return self.encoders.numbers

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
        if (counts := self.schema.hashed_counts(self.data)) is not None:
            text = self.encoders.text = self.encoders.text or Encoding.of_text(counts, self.seed)
            components.append(text.word_values(counts) @ text.word_basis)
        if len(components) > 1:
            width = min(each.shape[1] for each in components)
            components = [np.stack([each[:, :width] for each in components], 2).reshape(len(plain), -1)]
        parts = [part for part in (plain, gaps, 2 * self.schema.indicators(self.data), *components) if part.shape[1]]
        return parts[0] if len(parts) == 1 else np.hstack([plain[:, :0], *parts], dtype=np.float32)

    @property
    def has_features(self) -> bool:
        return self.own.shape[1] > 0

    @property
    def is_wide(self) -> bool:
        """Whether its numbers are so many that components stand in for them."""
        return bool(len(self.encoding.words) or self.encoding.plain_basis.size)

    @cached_property
    def _builder(self) -> Builder:
        return Builder(self.data, self.relations, self.own, self.seed, self.folds)

    @cached_property
    def degrees(self) -> NDArray[np.number]:
        return self.relations.together().degrees

    def reach(self, known: Labels) -> NDArray[np.float64]:
        """How much of each node's surroundings has known labels, from 0 to 1."""
        return neighbourhoods([self.relations.for_labels(name) for name in self.relations.names]).reach(known.rows)

    @cached_property
    def context(self) -> Matrix:
        """A date counts as its age, which means the same in later data."""
        names, stored = self.relations.names, self.encoders.context
        blocks = stored[0] if stored else tuple(edge_blocks(self.data, self.relations) if self._is_training else ())
        if self._is_training and not stored:
            blocks += tuple(self._recency_blocks())
        if self._is_training and not stored and len(names) > 1:
            blocks += tuple(Block("structure", "degree", relation=name) for name in names)
        if not blocks:
            return np.empty((self.graph.num_nodes, 0), np.float32)
        dates = self.data.edge_rows.dates if self.data.edge_rows else ()
        made = zip(blocks, self._builder.build(blocks), strict=True)
        raw = np.hstack(
            [
                self.relations.latest(b.column) - each if b.column and b.column in dates and not b.days else each
                for b, each in made
            ],
            dtype=np.float64,
        )
        raw[np.isinf(raw)] = np.nan
        self.encoders.context = stored = stored or (blocks, Scaler.of(sample_of(raw, self.seed), bends_counts=True))
        return stored[1].scaled(raw)

    def _recency_blocks(self) -> Iterator[Block]:
        rows = self.data.edge_rows
        for column in rows.dates if rows else ():
            assert rows is not None
            spread = float(np.nanstd(rows.columns[column])) or 1.0
            for relation in self.relations.of_edges:
                yield from (
                    Block("edges", "recent", relation=relation, column=column, days=each * spread) for each in _RECENT
                )

    @cached_property
    def _context_builder(self) -> Builder:
        return Builder(self.data, self.relations, self.context, self.seed, None, has_passed=True)

    def teach(self, known: Labels) -> None:
        """Let the categories stand for these labels. A labelled node gets them out of fold."""
        self.encoders.categories = {}
        for name in self.schema.many_valued() if known.width <= _MOST_CLASSES else ():
            self._taught[name] = self._out_of_fold(name, known)
            codes, keys = self._category(name)
            counts = np.bincount(codes[known.rows], minlength=len(keys) + 1)[:-1]
            sums = np.column_stack(
                [np.bincount(codes[known.rows], each, len(keys) + 1)[:-1] for each in known.matrix().T]
            )
            kept = np.flatnonzero(counts)[keys[counts > 0].argsort()]
            rows = np.column_stack([sums[kept] / counts[kept, None], np.log1p(counts[kept])])
            self.encoders.categories[name] = keys[kept], rows.astype(np.float32)

    def _category(self, name: str) -> tuple[NDArray[np.intp], NDArray[np.uint64]]:
        """Each node's place among the values' hashes; one beyond the last if it has none."""
        nodes, items, found = coded_items(self.schema.cells(self.data, name), is_single=True)
        codes = np.full(self.graph.num_nodes, len(found))
        codes[nodes] = items
        return codes, hashed(np.array(found, object), 0)

    def _out_of_fold(self, name: str, known: Labels) -> Matrix:
        blocks = [Block("labels", each, 1, relation=name, folds_all=False) for each in ("mean", "count")]
        return np.hstack(self._builder.build(blocks, known))

    def _labels_of_category(self, name: str, known: Labels | None) -> Matrix:
        """What a model has stored would hand a labelled node its own label, and an earlier node later ones."""
        if name not in self._taught:
            (stored, rows), (codes, keys) = self.encoders.categories[name], self._category(name)
            places = stored.searchsorted(keys)
            places = np.where(np.append(stored, np.uint64(0))[places] == keys, places, len(stored))
            unseen = np.append(np.full(rows.shape[1] - 1, np.nan), 0)
            found = self._taught[name] = np.vstack([rows, unseen], dtype=np.float32)[
                np.append(places, len(stored))[codes]
            ]
            if known is not None and len(known.rows):
                times = self.data.times
                anew = known.rows if times is None else np.flatnonzero(times <= np.fmax.reduce(times[known.rows]))
                found[anew] = self._out_of_fold(name, known)[anew]
        return self._taught[name]

    def matrices(self, blocks: tuple[Block, ...], known: Labels | None) -> list[Matrix]:
        """The blocks that have columns; or one of zeros."""
        plain = [block for block in blocks if block.source not in ("context", "categories")]
        made = dict(zip(plain, self._builder.build(plain, known), strict=True))
        for block in blocks:
            if block.source == "context":
                whole = block._replace(source="neighbours" if block.hop else "own", via=None)
                (made[block],) = self._context_builder.build([whole])
                if block.via is not None and self.encoders.context:
                    made[block] = made[block][:, [each.relation == block.via for each in self.encoders.context[0]]]
            elif block.source == "categories":
                made[block] = self._labels_of_category(block.relation, known)
        return [made[block] for block in blocks if made[block].shape[1]] or [np.zeros((len(self.own), 1), np.float32)]

    def blocks(
        self,
        hops: int,
        components: int,
        sources: Collection[str] = SOURCES,
        relations: Sequence[str] | None = None,
        *,
        extremes: bool = False,
    ) -> tuple[Block, ...]:
        """The node's own columns and, up to `hops`, these `SOURCES` for these relations; by default for all."""
        width, names = self.plain_width + components, self.relations.names if relations is None else relations
        blocks = [Block("own", width=width), *(Block("categories", relation=name) for name in self.encoders.categories)]
        entries = self.graph.num_nodes * len(names) + len(self.graph.csr.senders) * (1 + self.graph.directed)
        classes = max((len(each.values) for each in self.data.targets if len(each.values) < 1000), default=1)
        folds = int(np.clip(_MOST_LABEL_WORK // (entries * max(classes, 16) * MOST_HOPS), 4, FOLDS))
        for name in names if hops else ():
            is_link = not isinstance(self.relations[name], Graph)
            widths = (
                [min(width, each) for each in _WIDTHS_OF_MANY]
                if is_link or len(self.relations.names) > 2
                else [width] * MOST_HOPS
            )
            label = Block("labels", hop=1, folds=folds, relation=name, folds_all=False)
            if "values" in sources:
                blocks += [
                    Block("neighbours", "mean", hop, each, relation=name) for hop, each in enumerate(widths[:hops], 1)
                ]
            if "values" in sources and extremes and not is_link and 0 < self.plain_width <= 4 * _FEW_COLUMNS:
                few = min(self.plain_width, _FEW_COLUMNS)
                blocks += [Block("neighbours", each, 1, few, relation=name) for each in ("max", "min", "std", "sum")]
            if "labels" in sources:
                blocks += [label._replace(hop=hop) for hop in range(1, min(hops, len(widths)) + 1)]
                blocks += [label._replace(aggregate="count")] * is_link
                if hops > 1 and len(names) <= _MOST_CROSSED:
                    blocks += [label._replace(hop=2, via=other) for other in names if other != name]
            if "degree" in sources:
                blocks.append(Block("structure", "log degree", relation=name))
        if hops and "edges" in sources and self.context.shape[1]:
            via = None if relations is None else names[0]  # only the context that this relation gives
            blocks.append(Block("context", via=via))
            blocks += [Block("context", hop=1, relation=name, via=via) for name in names if len(names) <= _MOST_CROSSED]
        return tuple(blocks)

    @cached_property
    def network_input(self) -> Matrix | sparse.csr_array:
        """The own columns and the context without gaps, with the words themselves in place of their components."""
        own = self.own if self.words is None else self.own[:, : self.plain_width]
        if not self.has_features:
            own = self.matrices(
                (Block("structure", "log degree", relation=self.relations.names[0] if self.context.size else EDGES),),
                None,
            )[0]
        plain = np.nan_to_num(np.hstack([own, self.context]) if self.context.size else own)
        if self.words is None:
            return plain
        return sparse.csr_array(sparse.hstack([sparse.csr_array(plain / max(plain.shape[1], 1) ** 0.5), self.words]))


def gathered(matrices: list[Matrix], rows: Any) -> Matrix:
    return np.hstack([matrix[rows] for matrix in matrices])
