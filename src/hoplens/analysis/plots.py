"""Matplotlib figures. They are made without pyplot, so they need no screen and leave no global state."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#707070"
_TITLES = {
    "variance": "Variance over nodes",
    "remaining": "Share of the distance to the limit that remains",
    "energy": "Energy: how much neighbours differ",
    "size": "Size of the states",
    "gradient": "Size of their gradient",
    "growth": "Last hidden layer's size over the first's, at the start",
    "rank": "Effective rank",
    "separation": "Share of the variance between classes",
}
_WIDE_RANGING = ("remaining", "energy", "size", "gradient", "growth")


class Plot(Figure):
    """A figure that a notebook shows even where pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def panels(series: Mapping[str, ArrayLike], steps: Sequence[int], unit: str) -> Plot:
    """A small chart of each series against `steps`."""
    columns = 2 if len(series) == 4 else min(len(series), 3)
    rows = -(-len(series) // columns)
    figure = Plot(figsize=(4.4 * columns, 3.1 * rows), dpi=110, layout="constrained")
    for i, (name, values) in enumerate(series.items(), 1):
        axes, values = figure.add_subplot(rows, columns, i), np.asarray(values, float)
        axes.plot(steps, values, color=BLUE, marker="o" if len(steps) <= 40 else None, markersize=3.5)
        axes.set_title(_TITLES.get(name, name), loc="left", fontsize=10.5)
        axes.set_xlabel(unit)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.25)
        if np.isnan(values).all():
            axes.text(0.5, 0.5, "not available", ha="center", color=GREY, transform=axes.transAxes)
        elif name in _WIDE_RANGING and np.nanmin(values) > 0 and np.nanmax(values) > 20 * np.nanmin(values):
            axes.set_yscale("log")
        elif name in _TITLES:
            axes.set_ylim(bottom=0)
    return figure


def plot_layers(rows: Sequence[Mapping[str, Any]], history: Mapping[int, Sequence[Mapping[str, Any]]]) -> Plot:
    """The measures of each hidden state, over those of a few earlier epochs."""
    names = [name for name in rows[0] if name != "layer"]
    first = 0 if rows[0]["layer"] == "input" else 1
    figure = panels({name: [row[name] for row in rows] for name in names}, range(first, len(rows) + first), "layer")
    epochs = [epoch for epoch in history if history[epoch] is not rows]
    shown = epochs[:: max(-(-len(epochs) // 5), 1)]
    for axes, name in zip(figure.axes, names, strict=True):
        for i, epoch in enumerate(shown):
            values, alpha = [row.get(name, np.nan) for row in history[epoch]], 0.25 + 0.75 * (i + 1) / len(shown)
            axes.plot(
                range(first, len(values) + first), values, color=ORANGE, alpha=alpha, label=f"epoch {epoch}", zorder=1
            )
        axes.autoscale(axis="y")
    if shown:
        figure.axes[0].lines[0].set_label("latest")
        figure.axes[0].legend(frameon=False)
    return figure


def mark(axes: Axes, step: int, score: float, text: str) -> None:
    """Point out the chosen step."""
    axes.plot([step], [score], "o", color=ORANGE, markersize=8, label=text)
    axes.legend(frameon=False)


def plot_diagnosis(series: Mapping[str, Any], choice: Any) -> Plot:
    """The measures by round, and the scores of a `Choice` if there is one."""
    choice = None if choice is None or choice.rounds is None else choice
    rounds = len(series["variance"])
    if choice is not None:
        title = (
            f"{choice.metric[0].upper()}{choice.metric[1:]} (lower is better)"
            if choice.validation_score is None
            else f"Validation {choice.metric}"
        )
        scores = np.full(rounds, np.nan)
        scores[: len(choice.scores)] = choice.scores[: len(scores)]
        series = {title: scores, **series}
    figure = panels(series, range(rounds), "round")
    if choice is not None:
        mark(figure.axes[0], choice.rounds, choice.scores[choice.rounds], f"chosen: {choice.rounds}")
    return figure


def plot_depths(runs: Sequence[Mapping[str, Any]], metric: str, best: int) -> Plot:
    """Networks of several depths beside a linear model after as many rounds, and how much of their signal arrives."""
    places, depths = range(len(runs)), [run["layers"] for run in runs]
    keys = {f"Validation {metric}": "validation_score", "growth": "growth"}
    figure = panels({title: [run[key] for run in runs] for title, key in keys.items()}, places, "layers")
    for axes in figure.axes:
        axes.set_xticks(places, ["\n".join([str(run["layers"]), *run["causes"]]) for run in runs], fontsize=9)
    scores = figure.axes[0]
    scores.lines[0].set_label("the network")
    scores.plot(
        places,
        [run["linear_score"] for run in runs],
        "s--",
        color=GREY,
        markersize=3.5,
        label="linear, after as many rounds",
    )
    mark(scores, depths.index(best), runs[depths.index(best)]["validation_score"], f"best: {best}")
    return figure


def plot_leaderboard(entries: Sequence[Mapping[str, Any]], metric: str, blend_score: float) -> Plot:
    """Each candidate's validation score, and its share in the blend."""
    figure = Plot(figsize=(7.5, 1.5 + 0.32 * len(entries)), dpi=110, layout="constrained")
    axes, scores = figure.add_subplot(), [blend_score, *(entry["validation_score"] for entry in entries)]
    colours = [ORANGE, *(BLUE if entry["hops"] else GREY for entry in entries)]
    shares = ["", *(f"  ({entry['weight']:.0%} of the blend)" if entry["weight"] else "" for entry in entries)]
    bars = axes.barh(
        ["the blend", *(entry["name"] + " (cut short)" * entry["was_cut"] for entry in entries)],
        scores,
        color=colours,
        height=0.65,
    )
    for bar, score, share in zip(bars, scores, shares, strict=True):
        axes.annotate(f" {score:.3f}{share}", (max(score, 0), bar.get_center()[1]), va="center", fontsize=9)
    axes.invert_yaxis()
    axes.set_xlim(right=1.45 * max(*scores, 0.01))
    highest = min(max(1, *scores), axes.get_xlim()[1])
    axes.set_xticks([tick for tick in axes.get_xticks() if axes.get_xlim()[0] <= tick <= highest])
    axes.set_title(f"Validation {metric}; grey uses no graph", loc="left", fontsize=10.5)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def plot_labels(scores: Mapping[str, tuple[float, float]], metric: str) -> Plot:
    """Each label's validation score, with the graph and without."""
    figure = Plot(figsize=(7.5, 1.5 + 0.45 * len(scores)), dpi=110, layout="constrained")
    axes, places = figure.add_subplot(), np.arange(len(scores))
    for shift, values, colour, name in zip(
        (-0.2, 0.2), zip(*scores.values(), strict=True), (BLUE, GREY), ("the blend", "no graph"), strict=True
    ):
        axes.bar_label(axes.barh(places + shift, values, 0.38, color=colour, label=name), fmt=" %.3f", fontsize=8)
    axes.set_yticks(places, list(scores), parse_math=False)
    axes.invert_yaxis()
    axes.set_title(f"Validation {metric}", loc="left", fontsize=10.5)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
