"""hoplens info"""

from __future__ import annotations

from dataclasses import asdict

from hoplens.cli.inputs import InputFlags, Json, with_inputs
from hoplens.cli.terminal import print_json, say
from hoplens.errors import as_flags, examples


@with_inputs
def info(inputs: InputFlags, json: Json = False) -> None:
    """Show what was read: layout, nodes, edges, degrees, components and features."""
    dataset = inputs.load()
    graph, facts = dataset.graph, dataset.describe()
    if json:
        print_json(
            {**facts, "report": {**asdict(graph.report), "notes": [as_flags(line) for line in graph.report.notes]}}
        )
        return
    if graph.report.layout:
        say(f"layout      {graph.report.layout}")
    say(f"graph       {graph.summary()}")
    say(f"ids         {examples(graph.ids, 5)}")
    say("degree      " + ", ".join(f"{name} {round(float(value), 2):,.12g}" for name, value in facts["degree"].items()))
    say(f"components  {graph.num_components:,} (nodes in the largest: {facts['largest_component']:,})")
    say(f"features    {len(dataset.columns):,}" + (f": {examples(dataset.columns, 6)}" if dataset.columns else ""))
    for kind in dict.fromkeys(dataset.types.values()):
        say(f"{kind:<11} {examples((name for name, own in dataset.types.items() if own == kind), 40)}")
    if facts["edge_columns"]:
        say(f"on edges    {examples(facts['edge_columns'], 40)}")
    if links := dataset.reading.get("link"):
        say(f"links       {examples(links, 40)}")
    for target in dataset.targets:
        say(f"labels      {(target.codes >= 0).sum():,} nodes, {len(target.values):,} distinct values")
