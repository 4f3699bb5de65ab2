"""The engine in the places where it has to live: threads, forks, other processors, read-only installs."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import hoplens as hl
from hoplens.runtime.threads import thread_count

SETUP = """
import numpy as np, os, hoplens as hl
rng = np.random.default_rng(0)
graph = hl.Graph.from_edges(rng.integers(0, 20000, (200000, 2)), nodes=20000)
x = rng.random((20000, 100), np.float32)
matrix = graph.to_scipy()
def check(x):
    expected = (matrix @ x + x) / (graph.degrees[:, None] + 1)
    np.testing.assert_allclose(hl.propagate(graph, x, threads=2), expected, rtol=1e-5)
"""


def run(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_generic_processor():
    run(SETUP + "for width in 1, 7, 100: check(x[:, :width])", NUMBA_CPU_NAME="generic")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
def test_after_fork():
    code = "check(x)\nif not (pid := os.fork()):\n check(x); os._exit(7)\nprint(os.waitpid(pid, 0)[1] >> 8)"
    assert run(SETUP + code) == "7"


def test_with_nowhere_to_cache():
    deny = """
from numba.core import caching
def refuse(self): raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
"""
    run(deny + SETUP + "check(x)")


def test_a_second_process_compiles_nothing(tmp_path):
    code = "from hoplens.runtime import jit\njit.compile_listeners.append(lambda: print('compiling'))"
    assert run(code + SETUP + "check(x)", NUMBA_CACHE_DIR=str(tmp_path)).startswith("compiling")
    assert run(code + SETUP + "check(x[:, :97])", NUMBA_CACHE_DIR=str(tmp_path)) == ""


def test_from_several_python_threads():
    rng = np.random.default_rng(0)
    graph = hl.Graph.from_edges(rng.integers(0, 20_000, (200_000, 2)), nodes=20_000)
    inputs = rng.random((6, 20_000, 16), np.float32)
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda x: hl.propagate(graph, x, rounds=3), inputs))
    np.testing.assert_array_equal(results, [hl.propagate(graph, x, rounds=3, threads=1) for x in inputs])


def test_ctrl_c_stops_the_rounds():
    code = SETUP + "check(x); print(flush=True); hl.propagate(graph, x, rounds=10**7)"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.readline()
        child.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in child.communicate(timeout=30)[1]


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="no CPU affinity here")
def test_thread_count(monkeypatch):
    code = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
    assert run(code + "from hoplens.runtime.threads import *; print(thread_count())", HOPLENS_THREADS="") == "1"
    monkeypatch.setenv("HOPLENS_THREADS", "5")
    assert (thread_count(), thread_count(3)) == (5, 3)


def test_import_is_light():
    assert run("import sys, hoplens.cli; print({'numpy', 'numba', 'torch'} & set(sys.modules))") == "set()"


def test_each_processor_has_its_own_files_and_a_damaged_one_is_compiled_again(tmp_path):
    code = "import hoplens as hl; print(hl.propagate(*hl.example('six-nodes'))[-1])"
    run(code, NUMBA_CACHE_DIR=str(tmp_path))
    own = set(tmp_path.rglob("*.nbi"))
    run(code, NUMBA_CACHE_DIR=str(tmp_path), NUMBA_CPU_NAME="generic")
    assert len(set(tmp_path.rglob("*.nbi"))) == 2 * len(own)
    for path in tmp_path.rglob("*.nbc"):
        path.write_bytes(b"")
    assert run(code, NUMBA_CACHE_DIR=str(tmp_path)) == "2.5"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
def test_a_fork_while_another_thread_computes_a_property():
    code = """
import signal, threading
from hoplens.graph import components
real, inside = components.label_components, threading.Event()
components.label_components = lambda *args: inside.set() or threading.Event().wait()
threading.Thread(target=hl.limit, args=(graph, x), daemon=True).start()
inside.wait()
if not (pid := os.fork()):
    components.label_components = real
    signal.alarm(60)
    hl.limit(*hl.example("six-nodes"))
    os._exit(7)
print(os.waitpid(pid, 0)[1] >> 8)
"""
    assert run(SETUP + code) == "7"
