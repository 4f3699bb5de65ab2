"""hoplens propagate"""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from hoplens.cli.inputs import (
    Aggregate,
    IncludeSelf,
    Inputs,
    Json,
    KeepKnown,
    Memory,
    Restart,
    Threads,
    Values,
    with_inputs,
)
from hoplens.cli.terminal import SHOWN_NODES, note, preview, print_json, print_table, progress, say
from hoplens.errors import counted, whole_number

if TYPE_CHECKING:
    from hoplens.data.dataset import Dataset
    from hoplens.engine.rule import Rule

_MEMORY_PER_FILE_BYTE = 12  # at most, about, for a graph that is read in memory from a compressed edge list


@with_inputs
def propagate(
    inputs: Inputs,
    rounds: Annotated[int, Option(metavar="K", help="How many rounds to pass.")] = 1,
    aggregate: Aggregate = "mean",
    restart: Restart = 0.0,
    include_self: IncludeSelf = True,
    keep_known: KeepKnown = False,
    output: Values = None,
    every_round: Annotated[bool, Option("--every-round", help="Write FILE.round0.npy, FILE.round1.npy, ...")] = False,
    only: Annotated[str | None, Option(metavar="IDS", help="Write only these nodes: a file of ids, or a,b,c.")] = None,
    memory: Memory = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster, or on a 'local' one.")
    ] = None,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Pass rounds of messages, and show the variance after each."""
    from hoplens.engine.rule import checked_rule
    from hoplens.io.read import read_unpadded
    from hoplens.runtime.resources import available_memory, parse_size

    rule, rounds = checked_rule(aggregate, restart, include_self, keep_known), whole_number(rounds, "rounds")
    path = inputs.output(output, ".csv", ".parquet", ".npy", more=(only,))
    streams = bool(memory and parse_size(memory)) or _memory_to_read(inputs.edges) > available_memory()
    dataset, steps = None if streams else inputs.load(read_unpadded), list[Any]()
    if dataset is None or scheduler or every_round or only is not None or not _fits(dataset, rounds):
        options = {"memory": memory, "scheduler": scheduler, "every_round": every_round}
        dataset, variance = _in_slabs(inputs, dataset, path, rule, rounds, only, options)
    else:
        steps, variance = _in_memory(dataset.padded(), path, rule, rounds)
    graph = dataset.graph
    if json:
        summary = {"nodes": graph.num_nodes, "edges": graph.num_edges, "rounds": rounds, **rule.keywords()}
        print_json({**summary, "features": len(dataset.columns), "variance": variance})
        return
    say(f"{graph.summary()}; {counted(len(dataset.columns), 'feature')}; {aggregate}")
    say()
    if len(steps) > 1:
        rows = [[k, *step[:, 0].tolist(), variance[k]] for k, step in enumerate(steps)]
        print_table(["round", *(f"node {node}" for node in graph.ids), "variance"], rows)
    else:
        print_table(["round", "variance"], list(enumerate(variance)))
        if steps and not path:
            preview(graph.ids, steps[0], dataset.columns)


def _memory_to_read(edges: str | None) -> int:
    if edges is None or edges.lower().endswith(".hop") or not os.path.exists(edges):
        return 0
    files = Path(edges).rglob("*") if os.path.isdir(edges) else [Path(edges)]
    return _MEMORY_PER_FILE_BYTE * sum(file.stat().st_size for file in files)


def _fits(dataset: Dataset, rounds: int) -> bool:
    """Whether the input, the output, a buffer and a reordered copy of the graph fit in memory."""
    from hoplens.data.matrix import working_type
    from hoplens.runtime.resources import available_memory

    graph, itemsize = dataset.graph, working_type(dataset.features().dtype).itemsize
    values = graph.num_nodes * len(dataset.columns) * itemsize * (2 + (rounds > 1))
    return values + graph.num_edges * (48 if graph.weighted else 16) + 80 * graph.num_nodes < 0.9 * available_memory()


def _in_memory(dataset: Dataset, path: Path | None, rule: Rule, rounds: int) -> tuple[list[Any], list[float]]:
    """The values of the last round (of every round, if they are few enough to show) and the variances."""
    from hoplens.data.features import features_of
    from hoplens.engine.moments import mean_variance
    from hoplens.engine.rounds import Rounds

    features = features_of(dataset.graph, dataset.x)._replace(names=dataset.columns)
    with progress("passing messages", rounds) as advance:
        passes = Rounds(features, rule, measure=True, progress=advance)
        if rounds and dataset.graph.num_nodes <= SHOWN_NODES and len(dataset.columns) == 1:
            steps = [features.values, *(values.copy() for values in passes.each(rounds))]
        else:
            steps = [passes.run(rounds)]
    if path:
        from hoplens.io.write import write_values

        write_values(path, dataset.graph.ids, features.restore(steps[-1]), dataset.columns)
        note(f"wrote {path}")
    return steps, [mean_variance(columns) for columns in passes.variances or ()]


def _in_slabs(
    inputs: Inputs, loaded: Dataset | None, path: Path | None, rule: Rule, rounds: int, only: str | None, options: Any
) -> tuple[Dataset, list[float]]:
    from hoplens.slabs.disk import run_on_disk
    from hoplens.io.convert import read_through_store
    from hoplens.io.id_list import read_id_list

    def load(folder: Path) -> Dataset:
        # On a cluster the cap is each worker's, and this process takes what it has.
        memory = None if options["scheduler"] else options["memory"]
        return loaded or inputs.load(partial(read_through_store, store=folder / "graph.hop", memory=memory))

    files, ids = (
        (inputs.edges, inputs.nodes, inputs.features, only),
        None if only is None else read_id_list(only, inputs.encoding),
    )
    with progress("passing messages", rounds) as advance:
        dataset, written = run_on_disk(load, path, files, rule, rounds, only=ids, progress=advance, **options)
    resumed = f", of which an earlier run had finished {written.resumed}" if written.resumed else ""
    note(f"note: ran in {counted(written.slabs, 'slab')} of columns{resumed}")
    for each in written.paths:
        note(f"wrote {each}")
    return dataset, written.variance
