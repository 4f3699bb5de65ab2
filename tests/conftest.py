import json
import os
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from hoplens.cli import main

# The tests run in several processes, whose idle OpenMP threads would spin against each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # threads that spin would starve the other worker
SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("the public data sets (../shared) are not here")
    return SHARED


@pytest.fixture(autouse=True, scope="session")
def own_work_folder(tmp_path_factory):
    """The explorer keeps edits in the user's folder, which no test may touch."""
    os.environ["HOPLENS_WORK"] = str(tmp_path_factory.mktemp("work"))


@pytest.fixture
def brief_networks(monkeypatch):
    from hoplens.learn.candidates.table import NETWORKS

    for name, network in NETWORKS.items():
        monkeypatch.setitem(NETWORKS, name, replace(network, settings=replace(network.settings, epochs=60)))
    monkeypatch.setenv("HOPLENS_THREADS", "1")


@pytest.fixture
def no_networks(monkeypatch):
    """`fit` as it is without torch, which is far quicker."""
    monkeypatch.setattr("hoplens.learn.trials._has_torch", lambda: False)
    monkeypatch.setenv("HOPLENS_THREADS", "1")


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOPLENS_THREADS", "2")

    def run(*args):
        with pytest.raises(SystemExit) as stop:
            main([str(arg) for arg in args])
        return Result(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write
