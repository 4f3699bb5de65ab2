"""hoplens convert"""

from __future__ import annotations

from typing import Annotated

from typer import Option

from hoplens.cli.inputs import InputFlags, Json, Memory, Threads, print_report, with_inputs
from hoplens.cli.terminal import note, print_json, progress, say


@with_inputs
def convert(
    inputs: InputFlags,
    output: Annotated[str, Option("--output", "-o", metavar="GRAPH.hop", help="The stored graph.")],
    memory: Memory = None,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Store a graph, so that it opens at once and need not fit in memory."""
    from hoplens.io.convert import convert as store

    inputs.output(output, ".hop")
    with progress("converting", None):
        if inputs.edges is None or inputs.example is not None:
            graph = store(inputs.load(keep_text=False).graph, output)
        else:
            graph = store(
                inputs.edges, output, memory=memory, nodes=inputs.nodes, features=inputs.features, **inputs.options()
            )
            print_report(graph)
    note(f"wrote {output}")
    if json:
        print_json(
            {"nodes": graph.num_nodes, "edges": graph.num_edges, "directed": graph.directed, "weighted": graph.weighted}
        )
    else:
        say(graph.summary())
