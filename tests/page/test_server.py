"""The command, and the server's guards."""

import signal
import subprocess
import sys

import httpx
import pytest

import hoplens as hl
from hoplens.explorer import server


@pytest.fixture(scope="module")
def address():
    command = [sys.executable, "-m", "hoplens", "explore", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        yield child.stdout.readline().strip()
        child.send_signal(signal.SIGINT)
        assert child.wait(30) == 0


def test_guards(address, monkeypatch):
    with httpx.Client(trust_env=False) as client:
        root = address.rsplit("/", 2)[0]
        assert root.startswith("http://127.0.0.1:")
        assert [client.get(url).status_code for url in (address, root, root + "/wrong/")] == [200, 403, 403]
        assert client.get(address, headers={"Host": "elsewhere.test"}).status_code == 400
        assert client.get(address + "..%2Fserver.py").status_code == 404
        spec = {"source": "path", "column": 0, "edits": [], "aggregate": "mean", "restart": 0, "include_self": True}
        for body, message in (
            ({"scene": spec, "round": 10**9}, "up to round 256"),
            ({"scene": {**spec, "source": "pyproject.toml"}, "round": 0}, "no longer has"),
            ({"scene": {**spec, "edits": [["value"]]}, "round": 0}, "not possible"),
            ({"scene": {**spec, "source": "drawing-../x"}, "round": 0}, "no longer has"),
            ([], "object"),
        ):
            assert message in client.post(address + "round", json=body).json()["error"]
        monkeypatch.setattr(server, "MOST_UPLOAD_BYTES", 10)
        explorer = hl.explore(block=False)
        assert "at most" in client.post(explorer.address + "upload", content=b"1,2\n" * 9).json()["error"]
        explorer.close()
