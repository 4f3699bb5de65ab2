"""Rounds from disk to disk, on this machine or on a cluster."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np

from hoplens.data.containers import unpacked
from hoplens.data.dataset import Dataset
from hoplens.data.features import features_of
from hoplens.data.forms import GraphLike
from hoplens.data.join import node_rows
from hoplens.data.matrix import Matrix, as_vector
from hoplens.engine.aggregates import AggregateName
from hoplens.engine.moments import mean_variance
from hoplens.engine.rounds import Progress, Rounds
from hoplens.engine.rule import Rule, checked_rule
from hoplens.errors import InputError, whole_number
from hoplens.io.array_file import ArrayFile
from hoplens.io.convert import read_through_store
from hoplens.io.feature_file import read_features
from hoplens.io.inputs import File, read_inputs
from hoplens.io.options import ReadKeywords, ReadOptions
from hoplens.io.output import checked_output, writing
from hoplens.io.scratch import scratch_file
from hoplens.io.source import Source
from hoplens.io.store.file import StoredGraph
from hoplens.io.write import RESULT_SUFFIXES, write_values
from hoplens.runtime.resources import Size, capped, parse_size
from hoplens.slabs.choice import reads_in_memory, runs_in_memory
from hoplens.slabs.run import Written, later_rounds, round_paths, run_job, this_process
from hoplens.slabs.slab import SlabJob
from hoplens.slabs.workspace import has_slabs, stamp_of, workspace
from hoplens.text import lists_keywords


@dataclass(frozen=True, kw_only=True)
class DiskRun:
    """What to pass, and where the result goes."""

    rule: Rule
    rounds: int
    output: Path | None  # None: only measure
    memory: Size | None = None
    scheduler: Any = None
    every_round: bool = False
    only: Any = None
    progress: Progress | None = None


class Outcome(NamedTuple):
    dataset: Dataset
    written: Written
    values: Matrix | None  # of the last round, if the run was in memory


Loader = Callable[[Callable[[], Path]], Dataset]  # it may ask for the path of a scratch store


def files_loader(edges: File | None, nodes: File | None, features: File | None, options: Mapping[str, Any]) -> Loader:
    def load(store: Callable[[], Path]) -> Dataset:
        if edges is None or reads_in_memory(edges):
            return read_inputs(edges, nodes, features, ReadOptions.of(options)).in_memory()
        return read_through_store(edges, store(), nodes=nodes, features=features, **options)

    return load


def execute(run: DiskRun, load: Loader, inputs: Sequence[Any]) -> Outcome:
    """Pass the rounds in memory if they fit, and else in slabs. No output may be one of `inputs`."""
    output = run.output
    needs_slabs = run.every_round or run.only is not None or run.scheduler is not None
    if output is None and needs_slabs:
        raise InputError("`every_round=`, `only=` and `scheduler=` need an `output=`")
    if run.memory is not None:
        parse_size(run.memory)
    paths = {} if output is None else round_paths(output, run.rounds, run.every_round)
    for path in paths.values():
        checked_output(path, inputs, RESULT_SUFFIXES)
    # On a cluster the cap is each worker's, and this process takes what it has.
    with ExitStack() as stack, capped(run.memory if run.scheduler is None else None):
        folder = stack.enter_context(workspace(output)) if output else None
        stack.enter_context(writing(output or "scratch files here"))
        dataset = load(lambda: folder / "graph.hop" if folder else stack.enter_context(scratch_file(Path("hoplens"))))
        if not dataset.features().shape[-1] and dataset.x.ndim > 1:
            raise InputError("the features have no columns")
        if needs_slabs or (folder and has_slabs(folder)) or not runs_in_memory(dataset, run.rounds):
            return Outcome(dataset, _in_slabs(run, dataset, paths, folder), None)
        return _in_memory(run, dataset.padded())


def _in_memory(run: DiskRun, dataset: Dataset) -> Outcome:
    features = features_of(dataset.graph, dataset.x)._replace(names=dataset.columns)
    passes = Rounds(features, run.rule, measure=True, progress=run.progress)
    values = passes.run(run.rounds)
    if run.output:
        write_values(run.output, dataset.graph.ids, features.restore(values), dataset.columns)
    variance = [mean_variance(columns) for columns in passes.variances or ()]
    return Outcome(dataset, Written([run.output] if run.output else [], variance, slabs=1, resumed=0), values)


def _in_slabs(run: DiskRun, dataset: Dataset, paths: dict[int, Path], folder: Path | None) -> Written:
    graph, x = dataset.graph, dataset.features()
    if isinstance(graph, StoredGraph):
        graph = graph.spilled(folder or Path())
        if run.scheduler is None:
            _ = graph.csr  # what it takes must count before the slabs are sized
    job = SlabJob(
        graph=graph,
        x=x.reshape(len(x), 1) if x.ndim == 1 else x,
        names=dataset.columns,
        rule=run.rule,
        rounds=run.rounds,
        kept=tuple(paths),
        rows=None if run.only is None else node_rows(graph, run.only, "`only=`"),
        folder=folder,
        stamp=stamp_of(x),
    )
    if run.scheduler is None:
        written = run_job(job, this_process(), paths, x.ndim == 1, run.progress)
    else:
        from hoplens.slabs.cluster import on_cluster

        with on_cluster(run.scheduler, run.memory) as workers:
            written = run_job(job, workers, paths, x.ndim == 1, run.progress)
    return replace(written, stale=later_rounds(run.output, run.rounds)) if run.output and run.every_round else written


def _held_dataset(graph: GraphLike, x: Any) -> Dataset:
    graph, x = unpacked(graph, x)
    names = None
    if isinstance(x, str | PathLike):
        x, names = read_features(Source(x))
    if isinstance(x, ArrayFile):  # the gate needs only its shape and type
        features_of(graph, np.broadcast_to(np.zeros((), x.dtype), x.shape), form="given")
        return Dataset(graph, x, names or [])
    features = features_of(graph, x, form="given")
    values = features.values[:, 0] if features.restore is as_vector else features.values
    return Dataset(features.graph, values, names or features.column_names())


@lists_keywords(ReadKeywords)
def propagate_to_disk(
    graph: GraphLike | str | PathLike[str],
    x: Any,
    output: str | PathLike[str],
    *,
    rounds: int = 1,
    aggregate: AggregateName = "mean",
    restart: float = 0.0,
    include_self: bool = True,
    keep_known: bool = False,
    memory: Size | None = None,
    scheduler: Any = None,
    every_round: bool = False,
    only: Any = None,
    progress: Progress | None = None,
    nodes: str | PathLike[str] | None = None,
    **options: Unpack[ReadKeywords],
) -> Written:
    """`propagate`, to a file. If the work does not fit in memory, slabs of columns take all their rounds in turn.

    A run that was killed goes on from its finished slabs, if its inputs and options are the same.

    Args:
        graph: a Graph, or the path of a file of edges, which is then read within the cap too.
        x: the path of a matrix, or any features that `propagate` takes. With a file of edges: a path, or None.
        output: a .npy, .parquet or .csv file.
        rounds: how many.
        aggregate: how a node joins its messages, as for `propagate`.
        restart: the share of the starting values that each round mixes back in.
        include_self: False leaves the node itself out.
        keep_known: True holds the known values, so that only the gaps change.
        memory: a cap such as "4GB" on this process, or on each worker. The default is what is available.
        scheduler: a Dask `Client`, a scheduler's address, or "local". The workers need the same paths.
        every_round: write out.round0.npy, out.round1.npy, ... in place of out.npy.
        only: the ids of the nodes to write, in the order wanted.
        progress: called with each amount of rounds done.
        nodes: with a file of edges, the path of a node table.
        options: with a file of edges, any of `ReadKeywords`.

    Returns:
        The paths of the files, and the variance of each round.
    """
    run = DiskRun(
        rule=checked_rule(aggregate, restart, include_self, keep_known),
        rounds=whole_number(rounds, "rounds"),
        output=Path(output),
        memory=memory,
        scheduler=scheduler,
        every_round=every_round,
        only=only,
        progress=progress,
    )
    if isinstance(graph, str | PathLike):
        return execute(run, files_loader(graph, nodes, x, options), [graph, nodes, x]).written
    if nodes is not None or options:
        raise InputError(f"`{next(iter(options), 'nodes')}=` is for reading a file of edges; received a graph")
    held = graph
    features_file = x if isinstance(x, str | PathLike) else getattr(stamp_of(x), "path", None)
    return execute(run, lambda _: _held_dataset(held, x), [features_file]).written
