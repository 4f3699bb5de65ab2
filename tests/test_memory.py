"""The memory cap, and the limits on small files that would expand. Peaks are those of real processes."""

import gzip
import os
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import csv, parquet

import hoplens as hl
from hoplens.runtime import container, threads

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
MEASURED = """
import atexit, re, sys
atexit.register(lambda: print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]))
from hoplens.cli import main
main(sys.argv[1:])
"""


def measured(*args, **environment):
    """The exit status, the messages, and the peak resident MB."""
    command = [sys.executable, "-c", MEASURED, *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **environment})
    assert "Traceback" not in done.stderr, done.stderr
    return done.returncode, done.stderr, int(done.stdout.split()[-1]) * 1024 / 1e6


def test_wide_parquet_keeps_to_the_cap(cli):
    rng = np.random.default_rng(0)
    np.save("e.npy", rng.integers(0, 6000, (9000, 2)))
    np.save("x.npy", x := rng.random((6000, 8000), np.float32))
    status, message, peak = measured(
        "propagate", "e.npy", "--features", "x.npy", "-o", "o.parquet", "--memory", "450MB"
    )
    assert status == 0 and peak < 450, message
    expected = hl.propagate(hl.read("e.npy", features="x.npy")[0], x[:, -1])
    np.testing.assert_array_equal(parquet.read_table("o.parquet", columns=["8000"])[0], expected)


@pytest.mark.parametrize(("cap", "expected"), [(450, 2), (1200, 0)])
def test_a_node_table_keeps_to_the_cap_or_is_refused_first(cli, cap, expected):
    rng, count = np.random.default_rng(0), 500_000
    ids = pa.array([f"customer-{i:09}" for i in range(count)])
    csv.write_csv(pa.table({"source": ids, "target": ids.take(rng.permutation(count))}), "e.csv")
    csv.write_csv(pa.table({"id": ids, **{f"x{i}": rng.random(count) for i in range(6)}}), "n.csv")
    status, message, peak = measured("propagate", "e.csv", "--nodes", "n.csv", "-o", "o.npy", "--memory", f"{cap}MB")
    assert status == expected and peak < cap and ("needs at least" in message) == bool(status), message


def test_many_threads_fit_a_small_cap(cli, file):
    files = file("e.csv", "source,target\n1,2\n3,4\n"), "--nodes", file("n.csv", "id,x\n1,1\n2,2\n3,3\n4,4\n")
    assert measured("propagate", *files, "-o", "o.csv", "--memory", "1GB", HOPLENS_THREADS="128")[0] == 0


def far_cell(path):
    book = openpyxl.Workbook()
    for row in ("source", "target"), (1, 2):
        book.active.append(row)
    book.active["BZ1048576"] = 1
    book.save(path)


def padded(start, filler, end=b"", megabytes=600):
    member = gzip.compress(filler * (10**7 // len(filler)))
    return lambda path: path.write_bytes(gzip.compress(start) + member * (megabytes // 10) + gzip.compress(end))


def padded_workbook(path):
    far_cell(path)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive, archive.open("xl/pad.xml", "w") as member:
        for _ in range(30):
            member.write(b" " * 10**7)


@pytest.mark.parametrize(
    ("name", "write", "word"),
    [
        ("far.xlsx", far_cell, "1,048,576 rows and 78 columns"),
        ("padded.xlsx", padded_workbook, "unpacks to more than 256 MB"),
        ("line.csv.gz", padded(b"", b"1"), "unpacks to more than 256 MB"),
        ("rows.csv.gz", padded(b"source,target\n", b"1,2\n"), "unpacks to more than"),
        ("line.csv", lambda path: path.write_bytes(b"source,target\n" + b"1" * 40_000_000), "32,000,000 characters"),
        ("g.graphml.gz", padded(b"<graphml><graph>", b" ", b"</graph></graphml>"), "unpacks to more than"),
        ("g.json.gz", padded(b'{"nodes": [], "links": []', b" ", b"}"), "unpacks to more than"),
    ],
)
def test_small_files_that_would_expand_are_refused_in_little_memory(tmp_path, name, write, word):
    write(tmp_path / name)
    status, message, peak = measured("info", tmp_path / name)
    assert status == 2 and word in message and peak < 500, message


def test_python_gets_the_commands_choice(cli, file, monkeypatch):
    files = {
        "graph": file("e.csv", "source,target\na,b\n"),
        "nodes": file("n.csv", "id,x,y\na,1,0\nb,3,0\n"),
        "x": None,
    }
    monkeypatch.setattr("hoplens.slabs.run.slab_width", lambda job, budget: 1)
    assert hl.propagate_to_disk(**files, output="a.csv").slabs == 1
    monkeypatch.setattr("hoplens.slabs.choice.resources.available_memory", lambda: 100)
    monkeypatch.setattr("hoplens.runtime.resources.Budget.require", lambda *_: None)
    assert hl.propagate_to_disk(**files, output="b.csv").slabs == 2
    assert pd.read_csv("a.csv").equals(pd.read_csv("b.csv")) and pd.read_csv("b.csv").x.tolist() == [2, 2]


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    def lay_out(own, files):
        for name, text in {"own": own, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        container.cpu_quota.cache_clear()

    monkeypatch.setattr(container, "_CGROUPS", tmp_path)
    monkeypatch.setattr(container, "_OWN_CGROUPS", tmp_path / "own")
    yield lay_out
    container.cpu_quota.cache_clear()


def test_a_parent_groups_cached_files_count_as_free(cgroups):
    counts = {"limit_in_bytes": "5000", "usage_in_bytes": "4900", "stat": "inactive_file 0\ntotal_inactive_file 4000\n"}
    cgroups("4:memory:/job/step\n", {f"memory/job/memory.{name}": text for name, text in counts.items()})
    assert container.memory_left() == 4100


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/job\n", {"job/cpu.max": "max 100000", "cpu.max": "250000 100000"}),
        ("2:cpu,cpuacct:/\n", {"cpu,cpuacct/cpu.cfs_quota_us": "300000", "cpu,cpuacct/cpu.cfs_period_us": "100000"}),
    ],
)
def test_a_cpu_quota_is_honoured(cgroups, monkeypatch, own, files):
    monkeypatch.delenv("HOPLENS_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(128))
    cgroups(own, files)
    assert threads.thread_count() == 3
