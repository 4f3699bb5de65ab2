"""The tables that the page offers to download, as CSV."""

from __future__ import annotations

import io
from collections.abc import Iterable, Sequence

import numpy as np

from hoplens.data.features import features_of
from hoplens.data.matrix import as_array
from hoplens.data.prediction import Prediction
from hoplens.engine.rounds import Rounds
from hoplens.engine.rule import Rule
from hoplens.errors import InputError
from hoplens.explorer.version import Version
from hoplens.graph.graph import edges_of
from hoplens.io.write import Columns, value_blocks, write_table

_MOST_CELLS = 50_000_000


def _csv(names: Sequence[str], blocks: Iterable[Columns]) -> bytes:
    write_table(file := io.BytesIO(), ".csv", names, blocks)
    return file.getvalue()


def _dense(version: Version) -> np.ndarray:
    if version.x.shape[0] * version.x.shape[1] > _MOST_CELLS:
        raise InputError("that table is too large for the page; `hoplens propagate -o` writes it")
    return as_array(version.x)


def values_table(version: Version, rule: Rule, k: int) -> bytes:
    """All the columns at round k."""
    features = features_of(version.graph, _dense(version))._replace(names=version.columns)
    names = ["id", *version.columns[: features.values.shape[1]]]
    return _csv(names, value_blocks(version.graph.ids, Rounds(features, rule).run(k)))


def edge_table(version: Version) -> bytes:
    ids, edges = version.graph.ids, edges_of(version.graph)
    columns = {"source": ids[edges.sources], "target": ids[edges.targets]}
    columns |= {} if edges.weights is None else {"weight": edges.weights}
    return _csv(list(columns), [list(columns.values())])


def node_table(version: Version) -> bytes:
    data = version.dataset
    given = {name: cells for name, cells in (("label", data.labels), ("split", data.split)) if cells is not None}
    texts = [np.where(np.equal(cells, np.array(None)), "", cells) for cells in (*data.texts.values(), *given.values())]
    numbers = _dense(version) if data.columns else np.empty((data.graph.num_nodes, 0))
    return _csv(["id", *data.columns, *data.texts, *given], [[data.graph.ids, numbers, *texts]])


def prediction_table(prediction: Prediction) -> bytes:
    names, columns = prediction.columns()
    return _csv(names, [columns])
