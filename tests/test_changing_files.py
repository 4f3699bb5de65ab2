"""Files that change while they are in use, and what a killed run leaves behind."""

import errno
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hoplens as hl
from hoplens.io.store import file as store
from hoplens.io.tables import text
from hoplens.slabs import run


@pytest.fixture
def job(cli):
    rng = np.random.default_rng(0)
    np.save("e.npy", rng.integers(0, 500, (3000, 2)))
    np.save("x.npy", x := rng.random((500, 12), np.float32))
    return hl.convert("e.npy", "g.hop", features="x.npy"), x


def test_features_are_the_users_own_array(job):
    _, x = hl.read("g.hop", features="x.npy")
    np.save("x.npy", x)
    np.testing.assert_array_equal(np.load("x.npy"), job[1])
    np.save("x.npy", np.zeros(3))
    x[0, 0] = job[1][0, 0]
    np.testing.assert_array_equal(x, job[1])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(40, 7), (3, 9000)])
def test_parts_of_an_array_file(cli, order, shape):
    from hoplens.io.matrices import read_npy
    from hoplens.io.source import Source

    np.save("x.npy", x := np.asarray(np.random.default_rng(0).random(shape), ">f4", order))
    file = read_npy(Source("x.npy"))
    for part in np.s_[:, :], np.s_[1:3, 2:5], np.s_[2:, :1]:
        np.testing.assert_array_equal(file[part], x[part])
    np.testing.assert_array_equal(file, x)


def test_a_store_that_is_overwritten_gives_the_old_graph_or_an_error(job, monkeypatch):
    graph, x = job
    expected, pickled = hl.propagate(graph, x), pickle.dumps(graph)
    monkeypatch.setattr(store, "_CHECKED_AT_ONCE", 0)
    unread = store.StoredGraph(Path("g.hop"))
    shutil.copyfile(hl.convert(hl.example("path")[0], "other.hop").path, "g.hop")
    np.testing.assert_array_equal(hl.propagate(graph, x), expected)
    for use in lambda: hl.propagate(unread, x), lambda: pickle.loads(pickled):
        with pytest.raises(hl.InputError, match="changed"):
            use()


@pytest.mark.parametrize("given", ["path", "map"])
def test_features_rewritten_during_a_run_are_an_error(job, monkeypatch, given):
    monkeypatch.setattr(run, "slab_width", lambda job, budget: 5)
    x = "x.npy" if given == "path" else np.load("x.npy", mmap_mode="r")
    with pytest.raises(hl.InputError, match="x.npy changed"):
        hl.propagate_to_disk(job[0], x, "out.npy", memory="64GB", progress=lambda _: np.save("x.npy", job[1] + 1))
    assert not Path("out.npy").exists()


@pytest.mark.parametrize("row", ["3,4\n", "34,\n"])
def test_a_table_rewritten_while_it_is_read_is_an_error(file, monkeypatch, row):
    path, parse = file("e.csv", "source,target\n" + "1,2\n" * 9000), text.parse
    monkeypatch.setattr(text, "BLOCK_CHARS", 99)
    monkeypatch.setattr(text, "parse", lambda *args: path.write_text("source,target\n" + row * 9000) and parse(*args))
    with pytest.raises(hl.InputError, match="e.csv changed"):
        hl.read_graph(path)


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_without_locks(job, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", refuse)
    hl.propagate_to_disk("e.npy", "x.npy", "out.npy", memory="64GB")
    np.testing.assert_array_equal(np.load("out.npy"), hl.propagate(*job))


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_file_system_that_will_not_delete_a_mapped_file(job, cli, monkeypatch):
    def unlink(path, *, dir_fd=None, real=os.unlink):
        inode = os.stat(path, dir_fd=dir_fd).st_ino if dir_fd or os.path.exists(path) else None
        if any(line.split()[4] == str(inode) for line in Path("/proc/self/maps").read_text().splitlines()):
            raise PermissionError(errno.EACCES, "in use")
        real(path, dir_fd=dir_fd)

    monkeypatch.setattr(os, "unlink", unlink)
    monkeypatch.setattr(store, "_BLOCK", 64)  # so that the entries go to disk
    for output in [], ["-o", "out.npy"]:
        assert cli("propagate", "e.npy", "--features", "x.npy", "--memory", "64GB", *output).status == 0
    assert sorted(os.listdir()) == ["e.npy", "g.hop", "out.npy", "x.npy"]


def test_files_of_later_rounds_are_named(job, cli):
    command = "propagate", "g.hop", "--features", "x.npy", "--every-round", "-o", "out.npy", "--rounds"
    assert "earlier run" not in cli(*command, 3).err
    assert "not part of this one: out.round2.npy, out.round3.npy" in cli(*command, 1).err


def test_the_scratch_of_a_killed_conversion_is_removed(job):
    dying = "import os, hoplens as hl; os.fsync = lambda _: os._exit(9); hl.convert('e.npy', 'h.hop')"
    assert subprocess.run([sys.executable, "-c", dying]).returncode == 9
    assert len(list(Path().glob(".h.hop.*"))) == 1
    hl.convert("e.npy", "h.hop")
    assert not list(Path().glob(".h.hop.*"))
