"""hoplens propagate"""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from hoplens.cli.inputs import Aggregate, IncludeSelf, Inputs, Json, Restart, Threads, with_inputs
from hoplens.cli.terminal import note, print_json, print_table, progress, say
from hoplens.errors import counted, whole_number

if TYPE_CHECKING:
    from hoplens.io.dataset import Dataset

_SHOWN_NODES, _SHOWN_COLUMNS = 10, 6


@with_inputs
def propagate(
    inputs: Inputs,
    rounds: Annotated[int, Option(metavar="K", help="How many rounds to pass.")] = 1,
    aggregate: Aggregate = "mean",
    restart: Restart = 0.0,
    include_self: IncludeSelf = True,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="Write .csv, .parquet or .npy.")
    ] = None,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Pass rounds of messages, and show the variance after each."""
    from hoplens.engine.features import features_of
    from hoplens.engine.moments import mean_variance
    from hoplens.engine.rounds import Rounds
    from hoplens.engine.rule import checked_rule

    rule, rounds = checked_rule(aggregate, restart, include_self), whole_number(rounds, "rounds")
    path = inputs.output(output, ".csv", ".parquet", ".npy")
    dataset = inputs.load()
    graph = dataset.graph
    features = features_of(graph, dataset.features())._replace(names=dataset.columns)
    steps = []
    with progress("passing messages", rounds) as advance:
        passes = Rounds(features, rule, threads, measure=True, progress=advance)
        if graph.num_nodes <= _SHOWN_NODES and len(dataset.columns) == 1:
            passes.check_input()
            steps = [features.values, *(values.copy() for values in passes.each(rounds))]
        result = steps[-1] if steps else passes.run(rounds)
    variance = [mean_variance(columns) for columns in passes.variances or ()]
    if path:
        from hoplens.io.write import write_values

        write_values(path, graph.ids, features.restore(result), dataset.columns)
        note(f"wrote {path}")
    if json:
        summary = {"nodes": graph.num_nodes, "edges": graph.num_edges, "rounds": rounds, **rule._asdict()}
        print_json({**summary, "features": len(dataset.columns), "variance": variance})
        return
    say(f"{graph.summary()}; {counted(len(dataset.columns), 'feature')}; {aggregate}")
    say()
    if steps:
        rows = [[k, *step[:, 0].tolist(), variance[k]] for k, step in enumerate(steps)]
        print_table(["round", *(f"node {node}" for node in graph.ids), "variance"], rows)
    else:
        print_table(["round", "variance"], list(enumerate(variance)))
        if not path:
            _preview(dataset, result)


def _preview(dataset: Dataset, result: Any) -> None:
    corner = result[:_SHOWN_NODES, :_SHOWN_COLUMNS]
    say()
    rows = [[node, *values] for node, values in zip(dataset.graph.ids, corner.tolist(), strict=False)]
    print_table(["id", *dataset.columns[:_SHOWN_COLUMNS]], rows)
    if corner.shape != result.shape:
        note("this is the start of the result; -o FILE writes all of it")
