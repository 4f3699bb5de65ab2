"""hoplens train and hoplens predict"""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from hoplens.cli.inputs import Inputs, Json, PlotFile, Seed, Task, with_inputs
from hoplens.cli.terminal import note, print_json, print_table, progress, save_plot, say
from hoplens.errors import InputError, counted, examples, shown

if TYPE_CHECKING:
    from hoplens.data.dataset import Dataset
    from hoplens.nn.model import Model, Prediction

Device = Annotated[str, Option(metavar="NAME", help="cpu, cuda or cuda:N.")]
Predictions = Annotated[
    str | None, Option("--output", "-o", metavar="FILE", help="Write the predictions: .csv or .parquet.")
]
_SHOWN_NODES = 10


def _setting(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, show_default=False)


@with_inputs
def train(
    inputs: Inputs,
    layers: Annotated[str | None, _setting("2,4,8", "The depth, or several to compare. [default: 2]")] = None,
    preset: Annotated[str | None, _setting("NAME", "The recipe of a paper: kipf or gcnii.")] = None,
    model: Annotated[str | None, _setting("FILE", "Write the model, the best on validation, as safetensors.")] = None,
    output: Predictions = None,
    plot: PlotFile = None,
    hidden: Annotated[int | None, _setting("N", "The width of the hidden layers. [default: 64]")] = None,
    aggregate: Annotated[str | None, _setting("NAME", "mean, symmetric or sum. [default: mean]")] = None,
    dropout: Annotated[float | None, _setting("SHARE", "[default: 0.5]")] = None,
    learning_rate: Annotated[float | None, _setting("RATE", "[default: 0.01]")] = None,
    epochs: Annotated[int | None, _setting("N", "The most epochs. [default: 500]")] = None,
    patience: Annotated[int | None, _setting("N", "Stop after so many epochs without gain. [default: 50]")] = None,
    residual: Annotated[bool | None, Option("--residual", help="Add each layer's input to its output.")] = None,
    pair_norm: Annotated[bool | None, Option("--pair-norm", help="Keep the spread between nodes constant.")] = None,
    drop_edge: Annotated[float | None, _setting("SHARE", "Leave out this share of the edges at each step.")] = None,
    jumping_knowledge: Annotated[str | None, _setting("HOW", "Read all layers at the end: cat or max.")] = None,
    task: Task = None,
    seed: Seed = 0,
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """Train a GCN on the nodes' labels. With several depths, show accuracy beside smoothing."""
    given = locals()
    from hoplens.nn import fit

    names = "hidden aggregate dropout learning_rate epochs patience residual pair_norm drop_edge jumping_knowledge"
    settings = {name: given[name] for name in names.split() if given[name] is not None}
    depths: list[dict[str, Any]] = [{}] if layers is None else [{"layers": depth} for depth in _depths(layers)]
    paths = inputs.output(model), inputs.output(output, ".csv", ".parquet"), inputs.output(plot, ".png", ".svg", ".pdf")
    if len({path.resolve() for path in paths if path}) < sum(map(bool, paths)):
        raise InputError("--model, --output and --plot must name different files")
    dataset = inputs.load(task=task)
    x, (labels, split) = dataset.features(), dataset.labels_and_split()
    settings |= {"preset": preset, "seed": seed, "device": device, "task": task, "columns": _names(inputs, dataset)}
    with progress("training", len(depths)) as advance:
        models = [fit(dataset.graph, x, labels, split, progress=advance, **settings, **depth) for depth in depths]
    best = max(models, key=lambda each: (each.validation_score, -each.settings.layers))
    for line in best.notes:
        note(f"note: {line}")
    if paths[0]:
        best.save(paths[0])
        note(f"wrote {paths[0]}")
    if paths[1]:
        _write(paths[1], best.predict(dataset.graph, dataset.x))
    runs = [_summary(each, dataset) for each in models]
    if paths[2]:
        from hoplens.analysis.plots import plot_depths

        save_plot(plot_depths(runs, best.metric, best.settings.layers), paths[2])
    if json:
        print_json({"nodes": dataset.graph.num_nodes, "metric": best.metric, **runs[models.index(best)], "runs": runs})
        return
    header = ["layers", "best epoch", f"validation {best.metric}", f"test {best.metric}", "energy", "rank"]
    print_table(header, [[float("nan") if value is None else value for value in run.values()] for run in runs])
    say()
    say("Energy and rank are those of the last hidden layer: the lower, the smoother.")
    if len(runs) > 1:
        say(f"The best on validation has {counted(best.settings.layers, 'layer')}.")
    if not paths[0]:
        note("--model FILE keeps the model, and -o FILE writes its predictions")


def _depths(text: str) -> list[int]:
    if not all(part.strip().isdecimal() for part in text.split(",")):
        raise InputError(f"--layers takes whole numbers, such as 2 or 2,4,8; received {shown(text)}")
    return sorted({int(part) for part in text.split(",")})


def _names(inputs: Inputs, dataset: Dataset) -> list[str] | None:
    """The columns of a matrix have no names to match."""
    return None if inputs.features else dataset.columns


def _summary(model: Model, dataset: Dataset) -> dict[str, Any]:
    from hoplens.nn import watch

    network = model.network
    hidden = network.convs[-1:] if network.last is not None else network.convs[-2:][:1]
    seen = watch(network, dataset.graph, *model.inputs(dataset.graph, dataset.x), layers=hidden or [network.last]).rows[
        -1
    ]
    scores = {"validation_score": model.validation_score, "test_score": model.test_score}
    return {
        "layers": model.settings.layers,
        "epochs": model.epochs,
        **scores,
        "energy": seen["energy"],
        "rank": seen["rank"],
    }


def _table(prediction: Prediction) -> tuple[list[str], list[Any]]:
    names, columns = ["id", "prediction"], [prediction.ids, prediction.labels]
    if prediction.probabilities is None or prediction.classes is None:
        return names, columns
    return [*names, *(f"p_{name}" for name in prediction.classes)], [*columns, *prediction.probabilities.T]


def _write(path: Path, prediction: Prediction) -> None:
    from hoplens.io.output import replacing
    from hoplens.io.write import write_table

    names, columns = _table(prediction)
    with replacing(path) as partial, partial.open("wb") as file:
        write_table(file, path.suffix, names, [columns])
    note(f"wrote {path}")


@with_inputs
def predict(
    inputs: Inputs,
    model: Annotated[str, Option(metavar="FILE", help="The file that `hoplens train --model` wrote.")],
    output: Predictions = None,
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """Predict a label for each node of a graph, old or new. Columns are matched by name."""
    from hoplens.data.by_node import ByNode
    from hoplens.data.matrix import Features
    from hoplens.data.supervision import score_outputs
    from hoplens.nn import load

    path, trained = inputs.output(output, ".csv", ".parquet", more=(model,)), load(model, device=device)
    if trained.directed and not inputs.directed and inputs.example is None:
        note("note: the model was trained on a directed graph, so this one is read as directed")
        inputs.directed = True
    if not trained.weighted and inputs.weight is None and inputs.example is None:
        inputs.unweighted = True  # as in training
    dataset = inputs.load()
    if trained.weighted != dataset.graph.weighted:
        note(f"note: the model was trained {'with' if trained.weighted else 'without'} edge weights, unlike this graph")
    names = _names(inputs, dataset)
    prediction = trained.predict(dataset.graph, dataset.features(), columns=names)
    if names and trained.columns and (unused := [name for name in names if name not in set(trained.columns)]):
        note(f"note: the model does not use {examples(unused, 6)}")
    if path:
        _write(path, prediction)
    outputs = prediction.labels[:, None] if prediction.probabilities is None else prediction.probabilities
    by_node = ByNode(Features(dataset.graph, None), None)
    scores = score_outputs(outputs, trained.classes, trained.metric, dataset.labels, dataset.split, by_node)
    if json:
        counts = None if prediction.classes is None else dict(Counter(map(str, prediction.labels)))
        print_json({"nodes": dataset.graph.num_nodes, "predicted": counts, "metric": trained.metric, **scores})
        return
    if not path:
        header, columns = _table(prediction)
        print_table(header, list(zip(*(column[:_SHOWN_NODES].tolist() for column in columns), strict=True)))
        note("-o FILE writes the predictions for every node")
    for name, score in scores.items():
        if score is not None:
            say(f"{name.removesuffix('_score')} {trained.metric}: {score:.3f}")
