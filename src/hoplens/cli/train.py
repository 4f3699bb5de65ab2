"""hoplens train"""

from __future__ import annotations

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Option

from hoplens.cli.inputs import (
    Device,
    InputFlags,
    Interval,
    Json,
    PlotFile,
    Predictions,
    Seed,
    Task,
    text_option,
    with_inputs,
)
from hoplens.cli.terminal import note, print_json, progress, save_plot, say
from hoplens.errors import InputError, shown

if TYPE_CHECKING:
    from collections.abc import Callable

    from matplotlib.figure import Figure

    from hoplens.data.dataset import Dataset
    from hoplens.learn.model import Model
    from hoplens.learn.several import Models

_TIME_LIMIT = 120.0


class _Result(NamedTuple):
    model: Model | Models
    plot: Callable[[], Figure]
    lines: list[str]
    more_json: dict[str, Any]


@with_inputs
def train(
    inputs: InputFlags,
    model: Annotated[str | None, text_option("FILE", "Write the model, as safetensors.")] = None,
    output: Predictions = None,
    plot: PlotFile = None,
    score: Annotated[
        str | None, text_option("NAME", "Choose on, and report: accuracy, balanced, auc, ap, r2 or mae.")
    ] = None,
    interval: Interval = None,
    time_limit: Annotated[float | None, text_option("SECONDS", "Then keep the best so far. [default: 120]")] = None,
    refit: Annotated[bool, Option(help="Once all is chosen, learn from the held-out labels too.")] = True,
    layers: Annotated[str | None, text_option("2,4,8", "Train a GCN of this depth, or compare several.")] = None,
    preset: Annotated[str | None, text_option("NAME", "Train a GCN by the recipe of a paper: kipf or gcnii.")] = None,
    hidden: Annotated[int | None, text_option("N", "GCN: the width of the hidden layers. [default: 64]")] = None,
    aggregate: Annotated[str | None, text_option("NAME", "GCN: mean, symmetric or sum. [default: mean]")] = None,
    dropout: Annotated[float | None, text_option("SHARE", "GCN. [default: 0.5, and less when deep]")] = None,
    start: Annotated[
        str | None, text_option("NAME", "GCN: start as glorot or identity. [default: by the depth]")
    ] = None,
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
        "start": start,
        "learning_rate": learning_rate,
        "epochs": epochs,
        "patience": patience,
        "residual": residual,
        "pair_norm": pair_norm,
        "drop_edge": drop_edge,
        "jumping_knowledge": jumping_knowledge,
    }
    settings = {name: value for name, value in flags.items() if value is not None}
    depths = _depths(layers)
    is_gcn = bool(settings) or depths is not None
    if is_gcn and time_limit is not None:
        raise InputError("--time-limit has no effect on a GCN; --epochs bounds its training")
    model_path = inputs.output(model)
    output_path = inputs.output(output, ".csv", ".parquet")
    plot_path = inputs.output(plot, ".png", ".svg", ".pdf")
    paths = [path.resolve() for path in (model_path, output_path, plot_path) if path]
    if len(set(paths)) < len(paths):
        raise InputError("--model, --output and --plot must name different files")
    dataset = inputs.load(task=task)
    common = {"seed": seed, "device": device, "task": task, "score": score, "interval": interval}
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
    if output and result.model.prediction:
        write_prediction(output, result.model.prediction)
        note(f"wrote {output}")
    if plot:
        save_plot(result.plot(), plot)


def _depths(text: str | None) -> list[int] | None:
    if text is None:
        return None
    if not all(part.strip().isdecimal() for part in text.split(",")):
        raise InputError(f"--layers takes whole numbers, such as 2 or 2,4,8; received {shown(text)}")
    return sorted({int(part) for part in text.split(",")})


def _blend(dataset: Dataset, options: dict[str, Any]) -> _Result:
    from hoplens.learn.fit import fit

    with progress("trying the candidates (Ctrl-C keeps the best so far)", 1) as advance:
        model = fit(dataset, progress=advance, **options)
    names: tuple[str, ...] = (
        "leaderboard",
        "test_error",
        "guess_score",
        "was_cut",
        "average_precision",
        "positive_share",
    )
    more = {name: getattr(model, name, None) for name in names}
    if isinstance(model, dict):
        names += ("metric", "validation_score", "test_score", "no_graph_score")
        more["labels"] = {label: {name: getattr(each, name) for name in names} for label, each in model.items()}
        more["was_cut"] = any(each.was_cut for each in model.values())
    of_a_gcn: dict[str, Any] = {"layers": None, "epochs": None, "energy": None, "rank": None, "runs": []}
    return _Result(model, model.plot, model.summary(), more | of_a_gcn)


def _gcn(dataset: Dataset, depths: list[int] | None, options: dict[str, Any]) -> _Result:
    from hoplens.nn import compare_depths

    with progress("training", len(depths) if depths else 1) as advance:
        found = compare_depths(dataset, layers=depths, progress=advance, **options)
    best_run = next(run for run in found.runs if run["layers"] == found.best.settings.layers)
    more = {**best_run, "runs": found.runs, "leaderboard": None}
    return _Result(found.best, found.plot, found.summary(), more)
