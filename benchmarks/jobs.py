"""`hoplens train` on real jobs, scored on the labels that it never saw; and on benchmarks with whole regions hidden.

Names pick some of them, and a number gives the seeds: python -m benchmarks.jobs houses_later 1
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics

from benchmarks import graphs
from benchmarks.harness import finish, heading, row, target

FOLDER = graphs.DATA.with_name("jobs")
PLACES = ["--coordinates", "lat,long", "--metric", "haversine", "--interval", "0.9"]
JOBS = {  # the flags, and the score to reach
    "houses_later": ([*PLACES, "--time", "date"], 90.5),
    "houses_elsewhere": (PLACES, 89.5),
    "otc_traders": (["--directed", "--score", "ap"], 68),
    "films": (["--link", "director,cast"], 59),
    "reviews": (["--link", "user,place", "--score", "ap"], 55),
    "human_proteins": (["--score", "ap"], 42),
}
HIDDEN = ["us_counties", "cora", "citeseer", "squirrel_filtered"]


def train(files, flags, seed, out):
    """What the command prints, its predictions, its seconds and its peak in GB."""
    call = [sys.executable, "-m", "hoplens", "train", *files, *flags, "--seed", str(seed), "-o", out, "--json"]
    began, process = time.perf_counter(), subprocess.Popen(call, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    printed, peak = process.stdout.read(), os.wait4(process.pid, 0)[2].ru_maxrss * 1024 / 1e9
    return json.loads(printed), pd.read_csv(out, dtype={"id": str}, index_col="id"), time.perf_counter() - began, peak


def real_score(metric, truth, predicted):
    if metric == "R squared":
        return metrics.r2_score(truth.label, predicted.prediction)
    if metric == "accuracy":
        return metrics.accuracy_score(truth.label, predicted.prediction)
    columns = {name: "p_1" if name == "label" else f"{name}_p_1" for name in truth}
    return np.mean([metrics.average_precision_score(truth[name], predicted[each]) for name, each in columns.items()])


def measured(files, flags, truth, seed, folder):
    printed, predicted, seconds, peak = train(files, flags, seed, folder / "out.csv")
    predicted = predicted.loc[truth.index]
    covered = truth.label.between(predicted.lower, predicted.upper).mean() if "lower" in predicted else np.nan
    scores = (
        real_score(printed["metric"], truth, predicted),
        printed["test_score"],
        printed["test_error"] or np.nan,
        covered,
    )
    return *(100 * score for score in scores), seconds, peak


def job(name, seed, folder):
    source, truth = FOLDER / name, pd.read_csv(FOLDER / name / "truth.csv", dtype={"id": str}, index_col="id")
    files = [*source.glob("edges.csv"), "--nodes", source / "nodes.csv", "--label", ",".join(truth)]
    return measured(files, JOBS[name][0], truth, seed, folder)


def with_communities_hidden(name, seed, folder):
    """A quarter of the labels are taken away: whole states of us_counties, and elsewhere whole Louvain communities."""
    import networkx

    source = graphs.DATA / name
    nodes = pd.read_csv(source / "nodes.csv", dtype=str).drop(columns="split")
    nodes = nodes.set_index(nodes.columns[0]).rename_axis("id")
    if "state" in nodes:
        groups = list(nodes.groupby("state").indices.values())
    else:
        groups = [
            list(each) for each in networkx.community.louvain_communities(graphs.real(name).graph.to_networkx(), seed=0)
        ]
    order = np.concatenate([groups[i] for i in np.random.default_rng(seed).permutation(len(groups))])
    hidden = nodes.index[order[: len(nodes) // 4]]
    truth = nodes.loc[hidden, ["label"]].dropna().astype(float)
    nodes.loc[hidden, "label"] = None
    nodes.to_csv(folder / "nodes.csv")
    features = [part for path in source.glob("features.*") for part in ("--features", path)]
    flags = ["--interval", "0.9"] * ("state" in nodes)
    return measured([source / "edges.csv", "--nodes", folder / "nodes.csv", *features], flags, truth, seed, folder)


if __name__ == "__main__" and FOLDER.is_dir():
    seeds, checks = next((int(word) for word in sys.argv[1:] if word.isdecimal()), 3), []
    names = [name for name in sys.argv[1:] if not name.isdecimal()] or [*JOBS, *HIDDEN]
    heading(
        f"Scores in %, the mean of {seeds} seeds", "Job", "Real", "Printed", "Its error", "Covered", "Seconds", "GB"
    )
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            runs = np.array(
                [(job if name in JOBS else with_communities_hidden)(name, seed, Path(scratch)) for seed in range(seeds)]
            )
        real, printed, _, covered = means = runs[:, :4].mean(axis=0)
        row(name, *(f"{value:.1f}".replace("nan", "") for value in (*means, *runs[:, 4:].max(axis=0))))
        checks += [(f"{name}, printed less real", printed - real, -6, 3)]
        checks += [(f"{name}, covered", covered, 85, 95)] * (not np.isnan(covered))
        if name in JOBS:
            checks += [(name, real, JOBS[name][1], None), (f"{name}, seconds", runs[:, 4].max(), None, 120)]
            checks += [(f"{name}, GB", runs[:, 5].max(), None, 2)]
    print()
    for check in checks:
        target(*check)
    finish()
