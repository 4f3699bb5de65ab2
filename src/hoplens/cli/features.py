"""hoplens features"""

from __future__ import annotations

from typing import Annotated

from typer import Option

from hoplens.cli.inputs import Inputs, Json, Seed, Task, Threads, Values, with_inputs
from hoplens.cli.terminal import note, preview, print_json, progress, say
from hoplens.errors import counted, whole_number


@with_inputs
def features(
    inputs: Inputs,
    hops: Annotated[int, Option(metavar="K", help="How far to look.")] = 2,
    aggregates: Annotated[str, Option(metavar="A,B", help="Those to take at the first hop.")] = "mean",
    output: Values = None,
    task: Task = None,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Make columns for any model: each node's own values beside its neighbours'. --label adds their training labels."""
    from hoplens.data.by_node import ByNode
    from hoplens.io.write import RESULT_SUFFIXES, write_values
    from hoplens.learn.hops import checked_aggregates, hop_table
    from hoplens.learn.label_columns import known_labels

    chosen, path = checked_aggregates(aggregates), inputs.output(output, *RESULT_SUFFIXES)
    dataset = inputs.load(task=task, keep_text=True)
    given, known = dataset.all_features(), None
    if inputs.label is not None:
        known = known_labels(*dataset.labels_and_split(), ByNode(given, None), task)  # type: ignore[arg-type]
        which = "there is no split, so all" if dataset.split is None else "only the training nodes'"
        note(f"note: {which} {counted(len(known.rows), 'label')} went into the label columns")
    with progress("passing messages", None):
        table = hop_table(given, whole_number(hops, "hops"), chosen, known, whole_number(seed, "seed"))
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
