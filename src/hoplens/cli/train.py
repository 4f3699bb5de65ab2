"""hoplens train"""

from __future__ import annotations

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Option

from hoplens.cli.inputs import Device, Inputs, Json, PlotFile, Predictions, Seed, Task, text_option, with_inputs
from hoplens.cli.terminal import note, print_json, progress, save_plot, say
from hoplens.errors import InputError, counted, shown
from hoplens.text import table

if TYPE_CHECKING:
    from collections.abc import Callable

    from hoplens.data.dataset import Dataset

_TIME_LIMIT = 120.0


class _Result(NamedTuple):
    model: Any
    predict: Callable[[], Any]
    plot: Callable[[], Any]
    lines: list[str]
    more_json: dict[str, Any]


@with_inputs
def train(
    inputs: Inputs,
    model: Annotated[str | None, text_option("FILE", "Write the model, as safetensors.")] = None,
    output: Predictions = None,
    plot: PlotFile = None,
    time_limit: Annotated[float | None, text_option("SECONDS", "Then keep the best so far. [default: 120]")] = None,
    refit: Annotated[bool, Option(help="Once all is chosen, learn from the validation labels too.")] = True,
    layers: Annotated[str | None, text_option("2,4,8", "Train a GCN of this depth, or compare several.")] = None,
    preset: Annotated[str | None, text_option("NAME", "Train a GCN by the recipe of a paper: kipf or gcnii.")] = None,
    hidden: Annotated[int | None, text_option("N", "GCN: the width of the hidden layers. [default: 64]")] = None,
    aggregate: Annotated[str | None, text_option("NAME", "GCN: mean, symmetric or sum. [default: mean]")] = None,
    dropout: Annotated[float | None, text_option("SHARE", "GCN. [default: 0.5]")] = None,
    learning_rate: Annotated[float | None, text_option("RATE", "GCN. [default: 0.01]")] = None,
    epochs: Annotated[int | None, text_option("N", "GCN: the most epochs. [default: 500]")] = None,
    patience: Annotated[
        int | None, text_option("N", "GCN: stop after so many epochs without gain. [default: 50]")
    ] = None,
    residual: Annotated[bool | None, Option("--residual", help="GCN: add each layer's input to its output.")] = None,
    pair_norm: Annotated[bool | None, Option("--pair-norm", help="GCN: keep the spread between nodes.")] = None,
    drop_edge: Annotated[
        float | None, text_option("SHARE", "GCN: leave out this share of the edges at each step.")
    ] = None,
    jumping_knowledge: Annotated[str | None, text_option("HOW", "GCN: read all layers at the end: cat or max.")] = None,
    task: Task = None,
    seed: Seed = 0,
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """Learn the nodes' labels: try a fixed set of models, and blend the best. A GCN's flag trains a GCN instead."""
    began = time.monotonic()
    flags = {
        "preset": preset,
        "hidden": hidden,
        "aggregate": aggregate,
        "dropout": dropout,
        "learning_rate": learning_rate,
        "epochs": epochs,
        "patience": patience,
        "residual": residual,
        "pair_norm": pair_norm,
        "drop_edge": drop_edge,
        "jumping_knowledge": jumping_knowledge,
    }
    settings = {name: value for name, value in flags.items() if value is not None}
    is_gcn, depths = bool(settings) or layers is not None, _depths(layers)
    if is_gcn and time_limit is not None:
        raise InputError("--time-limit has no effect on a GCN; --epochs bounds its training")
    model_path = inputs.output(model)
    output_path = inputs.output(output, ".csv", ".parquet")
    plot_path = inputs.output(plot, ".png", ".svg", ".pdf")
    paths = [path.resolve() for path in (model_path, output_path, plot_path) if path]
    if len(set(paths)) < len(paths):
        raise InputError("--model, --output and --plot must name different files")
    dataset, common = inputs.load(task=task, keep_text=True), {"seed": seed, "device": device, "task": task}
    if is_gcn:
        result = _gcn(dataset, depths, settings | common)
    else:
        limit = _TIME_LIMIT if time_limit is None else time_limit
        left = max(limit - (time.monotonic() - began), limit / 4)  # reading counts too
        result = _blend(dataset, {**common, "time_limit": left if limit > 0 else limit, "refit": refit})
    for line in result.model.notes:
        note(f"note: {line}")
    _write(result, model_path, output_path, plot_path)
    if json:
        scores = {
            name: getattr(result.model, name) for name in ("metric", "validation_score", "test_score", "no_graph_score")
        }
        print_json({"nodes": dataset.graph.num_nodes, **scores, **result.more_json})
        return
    for line in result.lines:
        say(line)
    if not model_path and not output_path:
        note("--model FILE keeps the model, and -o FILE writes its predictions")


def _write(result: _Result, model: Path | None, output: Path | None, plot: Path | None) -> None:
    from hoplens.io.write import write_prediction

    if model:
        result.model.save(model)
        note(f"wrote {model}")
    if output:
        write_prediction(output, result.predict())
        note(f"wrote {output}")
    if plot:
        save_plot(result.plot(), plot)


def _depths(text: str | None) -> list[dict[str, int]]:
    if text is None:
        return [{}]
    if not all(part.strip().isdecimal() for part in text.split(",")):
        raise InputError(f"--layers takes whole numbers, such as 2 or 2,4,8; received {shown(text)}")
    return [{"layers": depth} for depth in sorted({int(part) for part in text.split(",")})]


def _blend(dataset: Dataset, options: dict[str, Any]) -> _Result:
    from hoplens.learn.fit import fit

    with progress("trying the candidates (Ctrl-C keeps the best so far)", 1) as advance:
        model = fit(dataset.graph, dataset.all_features(), *dataset.labels_and_split(), progress=advance, **options)
    more = {name: getattr(model, name) for name in ("leaderboard", "test_error", "guess_score", "was_cut")}
    of_a_gcn: dict[str, Any] = {"layers": None, "epochs": None, "energy": None, "rank": None, "runs": []}
    return _Result(model, lambda: model.prediction, model.plot, model.summary(), more | of_a_gcn)


def _gcn(dataset: Dataset, depths: list[dict[str, int]], options: dict[str, Any]) -> _Result:
    from hoplens.nn import fit
    from hoplens.nn.depths import depth_summary

    graph, x, (labels, split) = dataset.graph, dataset.all_features(), dataset.labels_and_split()
    with progress("training", len(depths)) as advance:
        models = [fit(graph, x, labels, split, progress=advance, **options, **depth) for depth in depths]  # type: ignore[arg-type]
    best = max(models, key=lambda each: (each.validation_score, -each.settings.layers))
    runs = [depth_summary(each, graph, x) for each in models]
    header = ["layers", "best epoch", f"validation {best.metric}", f"test {best.metric}", "energy", "rank"]
    rows = [
        *(list(run.values()) for run in runs),
        ["no graph", "", best.no_graph_validation_score, best.no_graph_score, "", ""],
    ]
    lines = table(header, [[float("nan") if value is None else value for value in row] for row in rows])
    lines += ["", "Energy and rank are those of the last hidden layer: the lower, the smoother."]
    if len(runs) > 1:
        lines.append(f"The best on validation has {counted(best.settings.layers, 'layer')}.")
    if best.validation_score < (best.no_graph_validation_score or 0):
        lines.append("On validation it loses to using no graph. With no network flag, train tries other models.")

    def plot() -> Any:
        from hoplens.analysis.plots import plot_depths

        return plot_depths(runs, best.metric, best.settings.layers)

    more = {**runs[models.index(best)], "runs": runs, "leaderboard": None}
    return _Result(best, lambda: best.predict(graph, x), plot, lines, more)
