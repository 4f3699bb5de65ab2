"""The flags by which every command takes its input."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from hoplens.cli.terminal import note
from hoplens.errors import InputError

if TYPE_CHECKING:
    from hoplens.data.dataset import Dataset

Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Threads = Annotated[int | None, Option(metavar="N", help="Threads to use. [default: every CPU allowed]")]
Aggregate = Annotated[str, Option(metavar="NAME", help="mean, symmetric, sum, max, min or std.")]
Restart = Annotated[
    float, Option(metavar="SHARE", help="The share of the starting values to mix back in at each round.")
]
IncludeSelf = Annotated[bool, Option(help="Count the node itself among its neighbours.")]
KeepKnown = Annotated[bool, Option("--keep-known", help="Hold the known values, so that only the gaps change.")]
Memory = Annotated[str | None, Option(metavar="SIZE", help="A cap such as 4GB. [default: what is available]")]
Task = Annotated[str | None, Option(metavar="KIND", help="Whether the labels are classes or numbers.")]
Values = Annotated[str | None, Option("--output", "-o", metavar="FILE", help="Write .csv, .parquet or .npy.")]
Predictions = Annotated[
    str | None, Option("--output", "-o", metavar="FILE", help="Write the predictions: .csv or .parquet.")
]
Device = Annotated[str, Option(metavar="NAME", help="Where networks run: cpu, cuda or cuda:N.")]
PlotFile = Annotated[str | None, Option(metavar="FILE", help="Draw the result: .png, .svg or .pdf.")]
ModelFile = Annotated[str, Option(metavar="FILE", help="The file that `hoplens train --model` wrote.")]
Interval = Annotated[
    float | None, Option(metavar="SHARE", help="Give each number a range that holds this share of the labels.")
]
Seed = Annotated[int, Option(metavar="N", help="Seeds everything that is random.")]


def text_option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, show_default=False)


@dataclass
class InputFlags:
    edges: Annotated[
        str | None, Argument(metavar="[EDGES]", help="An edge list or graph file; - is standard input.")
    ] = None
    nodes: Annotated[str | None, text_option("TABLE", "A table with a row for each node, joined by id.")] = None
    features: Annotated[str | None, text_option("MATRIX", "Features as .npy or sparse .npz, in the table's order.")] = (
        None
    )
    example: Annotated[
        str | None, text_option("NAME", "six-nodes, two-hubs, karate, path, barbell, grid or two-components.")
    ] = None
    directed: Annotated[bool, Option("--directed", help="Only an edge's target receives.")] = False
    shape: Annotated[
        str | None, text_option("KIND", "What the table is: edges, matrix, lists or points. [default: as it shows]")
    ] = None
    bipartite: Annotated[
        bool | None, Option(help="Whether the two ends are two kinds of node, with ids of their own.")
    ] = None
    knn: Annotated[int | None, text_option("K", "Join each point to its K nearest. [default: 15]")] = None
    radius: Annotated[float | None, text_option("R", "Join the points within this distance instead.")] = None
    coordinates: Annotated[
        str | None, text_option("A,B", "Join the rows of --nodes, or the points, by these columns.")
    ] = None
    metric: Annotated[str | None, text_option("NAME", "euclidean, cosine or haversine (degrees, and km).")] = None
    link: Annotated[
        str | None, text_option("A,B", "Join the nodes that share a value, or an item, in these columns.")
    ] = None
    edge_columns: Annotated[str | None, text_option("A,B", "The edges' numbers and dates to use. [default: all]")] = (
        None
    )
    edge_kind: Annotated[str | None, text_option("COLUMN", "Split the edges into relations by this column.")] = None
    source: Annotated[str | None, text_option("COLUMN", "The edge list's column of senders.")] = None
    target: Annotated[str | None, text_option("COLUMN", "The edge list's column of receivers.")] = None
    weight: Annotated[str | None, text_option("COLUMN", "The column of edge weights. [default: weight]")] = None
    unweighted: Annotated[bool, Option("--unweighted", help="Ignore edge weights.")] = False
    text_ids: Annotated[bool, Option("--text-ids", help="Take ids as spelled: 7.0 is not 7, and NA is an id.")] = False
    header: Annotated[bool | None, Option(help="Whether the edge list starts with a header.")] = None
    nodes_header: Annotated[bool | None, Option(help="Whether the node table starts with a header.")] = None
    id: Annotated[
        str | None, text_option("COLUMN", "The node table's ids. [default: id, or the column that matches]")
    ] = None
    columns: Annotated[str | None, text_option("A,B", "The features to use. [default: every numeric column]")] = None
    label: Annotated[str | None, text_option("A,B", "The node table's labels, which are never features.")] = None
    split: Annotated[str | None, text_option("COLUMN", "The column that says train, val or test. [default: split]")] = (
        None
    )
    time: Annotated[
        str | None, text_option("COLUMN", "The nodes' dates: test on the latest, and use no later label.")
    ] = None
    group: Annotated[
        str | None, text_option("COLUMN", "Keep each of this column's groups on one side of the split.")
    ] = None
    unlabelled: Annotated[str | None, text_option("A,B", "The labels that mean 'no label', such as -1.")] = None
    types: Annotated[str | None, text_option("A=TYPE", "Overrule columns' types, such as zip=category.")] = None
    encoding: Annotated[str, Option(metavar="NAME", help="The encoding of text files.")] = "utf-8"
    decimal: Annotated[str | None, text_option("MARK", "The decimal mark, . or , where the file does not show it.")] = (
        None
    )
    sheet: Annotated[str | None, text_option("NAME", "The xlsx sheet of the edge list.")] = None
    nodes_sheet: Annotated[str | None, text_option("NAME", "The xlsx sheet of the node table.")] = None
    key: Annotated[str | None, text_option("NAME", "Which matrix to read, of a .mat, .h5ad or .npz file.")] = None

    def options(self) -> dict[str, Any]:
        """The keywords of `read_dataset`, without the files."""
        return {k: v for k, v in asdict(self).items() if k not in ("edges", "nodes", "features", "example")}

    def output(self, path: Any, *suffixes: str, more: tuple[Any, ...] = ()) -> Path | None:
        """Check an output path before any work is done. `more` are further input files."""
        from hoplens.io.output import checked_output

        inputs = (self.edges, self.nodes, self.features, *more)
        return None if path is None else checked_output(path, inputs, suffixes)

    def load(self, read: Callable[..., "Dataset"] | None = None, **more: Any) -> "Dataset":
        """Read the input, by default with `read_dataset`, and print its report."""
        from hoplens.io.examples import example_dataset
        from hoplens.io.read import read_dataset

        if self.example is not None:
            given = [f.name for f in fields(self) if getattr(self, f.name) != f.default]
            if clashing := [name for name in given if name not in ("example", "label")]:
                flag = "EDGES" if clashing[0] == "edges" else f"--{clashing[0].replace('_', '-')}"
                raise InputError(f"--example is a whole input, so it cannot go with {flag}")
            return example_dataset(self.example)
        if self.edges is None and self.nodes is None:
            raise InputError("give an edge list, or try --example six-nodes")
        dataset = (read or read_dataset)(self.edges, nodes=self.nodes, features=self.features, **self.options() | more)
        print_report(dataset.graph)
        return dataset


def print_report(graph: Any) -> None:
    for line in graph.report.lines():
        note(f"note: {line}")


def _announce_compiling() -> None:
    from hoplens.runtime.jit import compile_listeners

    compile_listeners.clear()
    note("compiling for this machine; later runs start faster")


def with_inputs(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the input flags, which reach it as its first argument."""
    shared = list(inspect.signature(InputFlags).parameters.values())
    own = list(inspect.signature(command, eval_str=True).parameters.values())[1:]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (shared[0], *own, *shared[1:])]

    @wraps(command)
    def run(**values: Any) -> None:
        from hoplens.runtime.jit import compile_listeners

        compile_listeners[:] = [_announce_compiling]
        if values.get("threads") is not None:
            import os

            from hoplens.runtime.threads import thread_count

            os.environ["HOPLENS_THREADS"] = str(thread_count(values["threads"]))
        command(InputFlags(**{p.name: values.pop(p.name) for p in shared}), **values)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run
