"""hoplens propagate"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hoplens.cli.inputs import (
    Aggregate,
    IncludeSelf,
    InputFlags,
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


@with_inputs
def propagate(
    inputs: InputFlags,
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
    from hoplens.engine.propagate import history
    from hoplens.engine.rule import checked_rule
    from hoplens.io.id_list import read_id_list
    from hoplens.slabs.disk import DiskRun, execute, files_loader

    rule, rounds = checked_rule(aggregate, restart, include_self, keep_known), whole_number(rounds, "rounds")
    path = inputs.output(output, ".csv", ".parquet", ".npy", more=(only,))

    def load(store: Callable[[], Path]) -> Dataset:
        return inputs.load(lambda edges, nodes, features, **more: files_loader(edges, nodes, features, more)(store))

    with progress("passing messages", rounds) as advance:
        run = DiskRun(
            rule=rule,
            rounds=rounds,
            output=path,
            memory=memory,
            scheduler=scheduler,
            every_round=every_round,
            only=None if only is None else read_id_list(only, inputs.encoding),
            progress=advance,
        )
        dataset, written, values = execute(run, load, (inputs.edges, inputs.nodes, inputs.features, only))
    if values is None:
        resumed = f", of which an earlier run had finished {written.resumed}" if written.resumed else ""
        note(f"note: ran in {counted(written.slabs, 'slab')} of columns{resumed}")
    for each in written.paths:
        note(f"wrote {each}")
    if written.stale:
        note(f"note: left from an earlier run, and not part of this one: {', '.join(map(str, written.stale))}")
    variance = written.variance
    graph = dataset.graph
    if json:
        summary = {"nodes": graph.num_nodes, "edges": graph.num_edges, "rounds": rounds, **rule.keywords()}
        print_json({**summary, "features": len(dataset.columns), "variance": variance})
        return
    say(f"{graph.summary()}; {counted(len(dataset.columns), 'feature')}; {aggregate}")
    say()
    if values is not None and rounds and graph.num_nodes <= SHOWN_NODES and len(dataset.columns) == 1:
        steps = history(graph, dataset.x, rounds=rounds, **rule.keywords())
        rows = [[k, *step.ravel().tolist(), variance[k]] for k, step in enumerate(steps)]
        print_table(["round", *(f"node {node}" for node in graph.ids), "variance"], rows)
    else:
        print_table(["round", "variance"], list(enumerate(variance)))
        if values is not None and not path:
            preview(graph.ids, values, dataset.columns)
