"""The one place that decides between memory and slabs."""

from __future__ import annotations

import os
from pathlib import Path

from hoplens.data.dataset import Dataset
from hoplens.data.matrix import working_type
from hoplens.io.inputs import File
from hoplens.io.source import Source
from hoplens.runtime import resources

_MEMORY_PER_FILE_BYTE = 12  # at most, about, for a graph that is read in memory from a compressed edge list
_MEMORY_PER_STORE_BYTE = 2


def reads_in_memory(edges: File) -> bool:
    """Whether the edges can be held while they are read. If not, they pass through a store."""
    if resources.is_capped():
        return False
    if isinstance(edges, Source) or not (os.path.isfile(edges) or os.path.isdir(edges)):
        return True
    factor = _MEMORY_PER_STORE_BYTE if Path(edges).suffix.lower() == ".hop" else _MEMORY_PER_FILE_BYTE
    return factor * Source(edges).size() <= resources.available_memory()


def runs_in_memory(dataset: Dataset, rounds: int) -> bool:
    """Whether the input, the output, a buffer and a reordered copy of the graph fit, and no cap was set."""
    graph, itemsize = dataset.graph, working_type(dataset.features().dtype).itemsize
    buffers = 3 if rounds > 1 else 2
    values = buffers * graph.num_nodes * len(dataset.columns) * itemsize
    structure = graph.num_edges * (48 if graph.weighted else 16) + 80 * graph.num_nodes
    return not resources.is_capped() and values + structure < 0.9 * resources.available_memory()
