"""hoplens diagnose"""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Option

from hoplens.cli.inputs import (
    Aggregate,
    IncludeSelf,
    InputFlags,
    Json,
    KeepKnown,
    PlotFile,
    Restart,
    Seed,
    Task,
    Threads,
    with_inputs,
)
from hoplens.cli.terminal import note, print_json, print_table, progress, save_plot, say
from hoplens.errors import InputError, counted

if TYPE_CHECKING:
    from hoplens.data.dataset import Dataset


def _verdicts(dataset: Dataset, seed: int, json: bool) -> None:
    """For several labels, or for links alone, there is no one smoothing to measure."""
    from hoplens.data.dataset import each_label, target_of
    from hoplens.learn.verdict import verdict

    labelled = each_label(dataset) or {str(target_of(dataset).name): dataset}
    with progress("comparing", None):
        found = {name: verdict(each, seed=seed) for name, each in labelled.items()}
    for line in dict.fromkeys(line for each in found.values() for line in each.notes):
        note(f"note: {line}")
    if json:
        best = max(found.values(), key=lambda each: ([False, None, True].index(each.helps), each.hops))
        summary = {
            "nodes": dataset.graph.num_nodes,
            "metric": best.metric,
            "graph_helps": best.helps,
            "best_hops": best.hops,
        }
        print_json({**summary, "verdict": asdict(best), "labels": {name: asdict(each) for name, each in found.items()}})
        return
    for name, each in found.items():
        for line in [f"{name}:"] * (len(found) > 1) + each.lines():
            say(line)


@with_inputs
def diagnose(
    inputs: InputFlags,
    rounds: Annotated[int, Option(metavar="K", help="Look at rounds 0 to K.")] = 16,
    aggregate: Aggregate = "mean",
    restart: Restart = 0.0,
    include_self: IncludeSelf = True,
    keep_known: KeepKnown = False,
    task: Task = None,
    seed: Seed = 0,
    plot: PlotFile = None,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Measure how fast the values blur, and say how many rounds to use. With --label: whether the graph helps."""
    from hoplens.analysis.diagnose import diagnose as measure
    from hoplens.data.dataset import target_of
    from hoplens.engine.rule import checked_rule
    from hoplens.learn.choose import can_cross_validate, choose_rounds

    rule, path = checked_rule(aggregate, restart, include_self, keep_known), inputs.output(plot, ".png", ".svg", ".pdf")
    dataset = inputs.load(task=task, keep_text=inputs.label is not None or inputs.link is not None)
    if len(dataset.targets) > 1 or (inputs.link and not dataset.graph.num_edges):
        if path:
            raise InputError("--plot draws the smoothing along the edges, for one label at a time")
        _verdicts(dataset, seed, json)
        return
    graph, choice = dataset.graph, None
    options: dict[str, Any] = {"rounds": rounds, "seed": seed, **rule.keywords()}
    with progress("measuring", 2 * rounds + 1) as advance:
        if inputs.label is not None:
            target_of(dataset)
            choice = choose_rounds(dataset, task=cast(Any, task), progress=advance, **options)
        elif dataset.x is not None and graph.num_edges and can_cross_validate(rule, rounds):
            choice = choose_rounds(graph, dataset.x, progress=advance, **options)
        result = measure(graph, dataset.x, progress=advance, **options)
        rate = result.rate
    for line in (*result.notes, *(choice.notes if choice else ())):
        note(f"note: {line}")
    if inputs.label is None and dataset.labels is not None:
        note("note: the nodes have labels; with --label label they say whether the graph helps")
    if path:
        save_plot(result.plot(choice), path)
    if json:
        fields = ("metric", "scores", "validation_score", "test_score", "no_graph_score", "guess_score")
        chosen = {"best_rounds": choice and choice.rounds, **{name: getattr(choice, name, None) for name in fields}}
        chosen |= {"graph_helps": choice and choice.graph_helps, "best_hops": choice and choice.hops}
        chosen["verdict"] = asdict(choice.verdict) if choice and choice.verdict else None
        sizes = {"nodes": graph.num_nodes, "edges": graph.num_edges}
        print_json({**sizes, **result.by_round(), "rounds_to": result.rounds_to, "rate": rate, **chosen})
        return
    say(f"{graph.summary()}; {counted(graph.num_components, 'component')}; {aggregate}")
    say()
    columns: dict[str, Any] = {"round": range(rounds + 1), **result.by_round()}
    if choice and choice.rounds is not None:
        columns[choice.metric if choice.validation_score is None else f"validation {choice.metric}"] = choice.scores
        columns[""] = ["<- use" if k == choice.rounds else "" for k in range(rounds + 1)]
    print_table(list(columns), list(zip(*columns.values(), strict=True)))
    say()
    if result.remaining[0] > 0:
        when = {
            share: f"beyond round {rounds}" if k is None else f"at round {k}" for share, k in result.rounds_to.items()
        }
        say(
            "Of the distance to the limit, "
            + ", ".join(f"{share:.0%} remains {at}" for share, at in when.items())
            + "."
        )
    if rate is not None:
        say(f"The graph's rate is {rate:.4f}: a plain round keeps that share of its slowest pattern.")
    for line in ["", *choice.advice()] if choice else ():
        say(line)
