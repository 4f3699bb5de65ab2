"""Rounds from disk to disk, on this machine or on a cluster."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hoplens.data.containers import unpacked
from hoplens.data.dataset import Dataset
from hoplens.data.features import features_of
from hoplens.data.join import node_rows
from hoplens.data.matrix import as_vector
from hoplens.engine.aggregates import AggregateName
from hoplens.engine.rounds import Progress
from hoplens.engine.rule import Rule, checked_rule
from hoplens.errors import InputError, whole_number
from hoplens.graph.graph import Graph
from hoplens.io.feature_file import read_features
from hoplens.io.output import checked_output, writing
from hoplens.io.source import Source
from hoplens.io.write import RESULT_SUFFIXES
from hoplens.runtime.resources import mapping_of
from hoplens.slabs.run import Written, round_paths, run_job, this_process
from hoplens.slabs.slab import Job
from hoplens.slabs.workspace import workspace


def run_on_disk(
    load: Callable[[Path], Dataset],
    output: Path | None,
    inputs: Sequence[Any],
    rule: Rule,
    rounds: int,
    *,
    memory: Any,
    scheduler: Any,
    every_round: bool,
    only: Any,
    progress: Progress | None,
) -> tuple[Dataset, Written]:
    """Run a job on what `load` gives, which may keep files in the folder that it is told."""
    if output is None and (every_round or only is not None or scheduler is not None):
        raise InputError("`every_round=`, `only=` and `scheduler=` need an `output=`")
    paths = {} if output is None else round_paths(output, rounds, every_round)
    for path in paths.values():
        checked_output(path, inputs, RESULT_SUFFIXES)
    start: Callable[[Any], Any] = this_process
    if scheduler is not None:
        from hoplens.slabs.cluster import on_cluster

        start = partial(on_cluster, scheduler)
    with ExitStack() as stack:
        folder = stack.enter_context(workspace(output)) if output else None
        stack.enter_context(writing(output or "scratch files here"))
        dataset = load(folder or Path(stack.enter_context(TemporaryDirectory(prefix="hoplens-", dir=os.curdir))))
        x, rows = dataset.features(), None if only is None else node_rows(dataset.graph, only, "`only=`")
        if not dataset.columns:
            raise InputError("the features have no columns")
        job = Job(
            dataset.graph, x[:, None] if x.ndim == 1 else x, dataset.columns, rule, rounds, tuple(paths), rows, folder
        )
        return dataset, run_job(job, stack.enter_context(start(memory)), paths, x.ndim == 1, progress)


def propagate_to_disk(
    graph: Graph,
    x: Any,
    output: str | PathLike[str],
    *,
    rounds: int = 1,
    aggregate: AggregateName = "mean",
    restart: float = 0.0,
    include_self: bool = True,
    keep_known: bool = False,
    memory: Any = None,
    scheduler: Any = None,
    every_round: bool = False,
    only: Any = None,
    progress: Progress | None = None,
) -> Written:
    """`propagate`, for features that do not fit in memory: slabs of columns take all their rounds in turn.

    A run that was killed goes on from its finished slabs, if its inputs and options are the same.

    Args:
        graph: any Graph; a stored one (see `convert`) takes almost no memory.
        x: the path of a .npy or sparse .npz file, or any features that `propagate` takes.
        output: a .npy, .parquet or .csv file.
        memory: a cap such as "4GB" on this process, or on each worker. The default is what is available.
        scheduler: a Dask `Client`, a scheduler's address, or "local". The workers need the same paths.
        every_round: write out.round0.npy, out.round1.npy, ... in place of out.npy.
        only: the ids of the nodes to write, in the order wanted.

    Returns:
        `.paths`, and the `.variance` of each round, over all nodes.
    """
    graph, x = unpacked(graph, x)
    rule = checked_rule(aggregate, restart, include_self, keep_known)
    is_file = isinstance(x, str | PathLike)
    inputs = [x if is_file else getattr(mapping_of(x), "filename", None)]
    x, names = read_features(Source(x)) if is_file else (x, None)
    features = features_of(graph, x, form="given")
    values = features.values[:, 0] if features.restore is as_vector else features.values
    dataset = Dataset(features.graph, values, names or features.column_names())
    options = {"memory": memory, "scheduler": scheduler, "every_round": every_round, "only": only, "progress": progress}
    return run_on_disk(lambda _: dataset, Path(output), inputs, rule, whole_number(rounds, "rounds"), **options)[1]
