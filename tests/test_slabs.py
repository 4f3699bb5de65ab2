"""Capped and cluster runs, with real processes where a process has to die."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy import sparse

import hoplens as hl
from hoplens.runtime import container, resources
from hoplens.slabs import run

RULES = [
    {"aggregate": name, "restart": restart}
    for name in ("mean", "symmetric", "sum", "max", "min")
    for restart in (0, 0.2)
]
COMMAND = [sys.executable, "-m", "hoplens", "propagate", "g.hop", "--features", "x.npy", "-o", "out.npy"]


@pytest.fixture
def job(cli):
    rng = np.random.default_rng(0)
    graph = hl.convert(hl.Graph.from_edges(rng.integers(0, 5000, (30_000, 2)), nodes=5000), "g.hop")
    np.save("x.npy", x := rng.random((5000, 12), np.float32))
    return graph, x


@pytest.fixture
def narrow(monkeypatch):
    monkeypatch.setattr(run, "slab_width", lambda job, budget: 5)


@pytest.fixture
def client():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        yield client


def every_rule_equals_memory(graph, x, **where):
    gappy = np.where(x < 0.3, np.nan, x)
    for rule in RULES:
        values = x if rule["aggregate"] == "symmetric" else gappy
        written = hl.propagate_to_disk(graph, values, "out.npy", rounds=3, memory="64GB", **rule, **where)
        history = list(hl.history(graph, values, rounds=3, **rule))
        np.testing.assert_array_equal(np.load("out.npy"), history[-1])
        np.testing.assert_allclose(written.variance, [np.nanvar(h.astype(float), axis=0).mean() for h in history], 1e-5)
        assert written.slabs == 3 and not Path("out.npy.partial").exists()


def test_slabs_equal_memory(job, narrow):
    every_rule_equals_memory(*job)


def test_forms_of_features(job, narrow):
    graph, x = job
    np.save("f.npy", np.asfortranarray(x))
    for given, plain in ("f.npy", x), (sparse.coo_array(x), x), (x[:, 0], x[:, 0]), (x > 0.5, x > 0.5):
        hl.propagate_to_disk(graph, given, "out.npy", memory="64GB")
        np.testing.assert_array_equal(np.load("out.npy"), hl.propagate(graph, plain))


def test_every_round_and_only_from_plain_files(cli, file):
    files = file("e.csv", "source,target\na,b\nb,7\n"), "--nodes", file("n.csv", "id,x\n7,9\nb,3\n")
    for only in (
        "a,7" + " " * 300,
        file("index.csv", ",0\n0,a\n1,7\n"),
        file("ids.txt", "a\n7\n"),
        file("ids.csv", "n,id\n1,a\n2,7\n"),
    ):
        result = cli(
            "propagate",
            *files,
            "--memory",
            "64GB",
            "--every-round",
            "--only",
            only,
            "--rounds",
            2,
            "-o",
            "o.csv",
            "--json",
        )
        assert result.json["variance"][:2] == [9, 2]
        assert [Path(f"o.round{k}.csv").read_text() for k in range(3)] == [
            "id,x\na,\n7,9\n",
            "id,x\na,3\n7,6\n",
            "id,x\na,4.5\n7,6\n",
        ]
    assert "'z'" in cli("propagate", *files, "--only", "a,z", "-o", "o.csv").err


def test_a_job_too_large_for_memory_takes_slabs_by_itself(job, cli, narrow, monkeypatch):
    monkeypatch.setattr("hoplens.runtime.resources.available_memory", lambda: 10**5)
    assert "3 slabs" in cli("propagate", "g.hop", "--features", "x.npy", "-o", "out.parquet").err
    np.testing.assert_array_equal(pd.read_parquet("out.parquet").set_index("id"), hl.propagate(*job))


def test_a_container_limit_counts(tmp_path, monkeypatch):
    (tmp_path / "own").write_text("0::/job/step\n")
    (tmp_path / "job").mkdir()
    for name, text in ("max", "5000"), ("current", "3000"), ("stat", "anon 7\ninactive_file 500\n"):
        (tmp_path / f"job/memory.{name}").write_text(text)
    monkeypatch.setattr(container, "_CGROUPS", tmp_path)
    monkeypatch.setattr(container, "_OWN_CGROUPS", tmp_path / "own")
    assert resources.available_memory() == 2500


def test_refusals_name_the_amount(job, cli, monkeypatch):
    assert "needs at least" in cli(*COMMAND[3:], "--memory", "10MB").err
    assert "'lots'" in cli(*COMMAND[3:], "--memory", "lots").err
    monkeypatch.setattr("shutil.disk_usage", lambda folder: type("Usage", (), {"free": 1000}))
    assert "needs 1MB of disk" in cli(*COMMAND[3:], "--memory", "64GB").err
    assert sorted(os.listdir()) == ["g.hop", "x.npy"]


def wait_for_a_slab():
    deadline = time.monotonic() + 120
    while not list(Path("out.npy.partial").glob("*/slab-*.json")):
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize("change", [None, "features", "option", "damage"])
def test_a_killed_run_resumes_only_if_nothing_changed(job, change):
    graph, x = job
    narrowed = "from hoplens.slabs import run; run.slab_width = lambda *_: 2; from hoplens.cli import main; main()"
    with subprocess.Popen(
        [sys.executable, "-c", narrowed, *COMMAND[3:], "--memory", "4GB", "--rounds", "1500", "--restart", "0.1"]
    ) as child:
        wait_for_a_slab()
        child.kill()
    assert not Path("out.npy").exists()
    if change == "features":
        np.save("x.npy", x := x + 1)
    for part in Path("out.npy.partial").glob("*/*.raw") if change == "damage" else ():
        part.write_bytes(bytes(part.stat().st_size))
    options = {"rounds": 1500, "restart": 0.2 if change == "option" else 0.1}
    assert bool(hl.propagate_to_disk(graph, "x.npy", "out.npy", **options).resumed) == (change is None)
    np.testing.assert_array_equal(np.load("out.npy"), hl.propagate(graph, x, **options))


@pytest.mark.parametrize("more", [[], ["--memory", "4GB"]])
def test_a_disk_that_fills_leaves_the_earlier_output_whole(job, more):
    Path("out.npy").write_text("earlier")

    def limit():  # as on a full disk, a write fails part of the way
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = subprocess.run([*COMMAND, *more], preexec_fn=limit, capture_output=True, text=True)
    assert done.returncode == 2 and "cannot write" in done.stderr and "Traceback" not in done.stderr
    assert Path("out.npy").read_text() == "earlier" and sorted(os.listdir()) == ["g.hop", "out.npy", "x.npy"]


def test_a_cluster_equals_memory_and_survives_a_killed_worker(job, narrow, client):
    graph, x = job
    every_rule_equals_memory(graph, x, scheduler=client)
    victims = [next(iter(client.run(os.getpid).values()))]

    def kill_one(done):
        if done and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    np.save("x.npy", x := np.tile(x, 4))
    hl.propagate_to_disk(graph, "x.npy", "out.npy", rounds=300, restart=0.1, scheduler=client, progress=kill_one)
    assert not victims
    np.testing.assert_array_equal(np.load("out.npy"), hl.propagate(graph, x, rounds=300, restart=0.1))


def test_a_worker_that_joins_late_gets_slabs(job, monkeypatch):
    monkeypatch.setattr(run, "slab_width", lambda job, budget: 1)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=12, **loopback) as cluster, Client(cluster) as client:

        def join(done):
            if done:
                cluster.scale(2)
                client.wait_for_workers(2)

        hl.propagate_to_disk(job[0], "x.npy", "out.npy", scheduler=client, progress=join)
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(done) == 2 and min(done.values()) > 0


def test_scheduler_local(job):
    done = subprocess.run([*COMMAND, "--scheduler", "local", "--json"], capture_output=True, text=True, timeout=200)
    assert len(json.loads(done.stdout)["variance"]) == 2 and "Traceback" not in done.stderr
    np.testing.assert_array_equal(np.load("out.npy"), hl.propagate(*job))
