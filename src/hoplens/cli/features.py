"""hoplens features"""

from __future__ import annotations

from typing import Annotated

from typer import Option

from hoplens.cli.inputs import InputFlags, Json, Seed, Task, Threads, Values, with_inputs
from hoplens.cli.terminal import note, preview, print_json, progress, say
from hoplens.errors import counted


@with_inputs
def features(
    inputs: InputFlags,
    hops: Annotated[int, Option(metavar="K", help="How far to look.")] = 2,
    aggregates: Annotated[str, Option(metavar="A,B", help="Those to take at the first hop.")] = "mean",
    output: Values = None,
    task: Task = None,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Make columns for any model: each node's own values beside its neighbours'. --label adds their training labels."""
    from hoplens.data.dataset import each_label
    from hoplens.io.write import RESULT_SUFFIXES, write_values
    from hoplens.learn.hops import features_table
    from hoplens.learn.split import training_labels

    path, dataset = inputs.output(output, *RESULT_SUFFIXES), inputs.load(task=task)
    if inputs.label is None:
        dataset = dataset.all_features()
    else:
        which = "there is no split, so all" if dataset.parts is None else "only the training nodes'"
        count = sum(len(training_labels(each).rows) for each in each_label(dataset).values())
        note(f"note: {which} {counted(count, 'label')} went into the label columns")
    with progress("passing messages", None):
        table = features_table(dataset, hops, aggregates, seed)
    for line in table.notes:
        note(f"note: {line}")
    if path:
        write_values(path, dataset.graph.ids, table.values, table.names)
        note(f"wrote {path}")
    if json:
        print_json({"nodes": dataset.graph.num_nodes, "columns": table.names})
        return
    say(f"{dataset.graph.summary()}; {counted(len(table.names), 'column')}")
    if not path:
        preview(dataset.graph.ids, table.values, table.names)
