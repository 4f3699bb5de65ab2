"""Which hop features a learner reads."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from hoplens.data.matrix import Matrix
from hoplens.learn.label_columns import KnownLabels
from hoplens.learn.view import View


class Columns(NamedTuple):
    """The node's own columns, and up to `hops` what the flags ask for."""

    hops: int
    values: bool = True
    labels: bool = True
    degree: bool = True

    def blocks(self, view: View, known: KnownLabels | None, components: int, extremes: bool = False) -> list[Matrix]:
        """Groups of columns, each with a row for every node."""
        hops, blocks = range(1, self.hops + 1), [view.mean(0, components)]
        if self.values and hops:
            blocks += [view.mean(hop, components) for hop in hops]
            blocks += view.extremes if extremes else []
        if self.labels and known is not None:
            blocks += [view.labels(known, hop) for hop in hops]
        if self.degree and hops:
            blocks.append(view.degree)
        return [block for block in blocks if block.shape[1]] or [np.zeros((view.graph.num_nodes, 1), np.float32)]


def gathered(blocks: list[Matrix], rows: Any) -> Matrix:
    return np.hstack([block[rows] for block in blocks])
