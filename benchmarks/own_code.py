"""The two pieces that we wrote though a library has them, each beside that library. The data is generated."""

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from benchmarks import graphs
from benchmarks.harness import finish, heading, ms, race, row, target
from hoplens.analysis.rate import _lanczos
from hoplens.io.tables.text_ids import TextIds


def numbering():
    ids = np.random.default_rng(0).integers(0, 1_000_000, 10_000_000)
    texts = pa.compute.binary_join_element_wise("user", pa.array(ids).cast(pa.string()), "-")
    chunks = [texts[start : start + 50_000] for start in range(0, len(texts), 50_000)]

    def ours():
        table = TextIds()
        return [table.numbers(chunk) for chunk in chunks]

    series = pd.Series(pd.arrays.ArrowExtensionArray(texts))
    return race({"hoplens": ours, "PyArrow": texts.dictionary_encode, "pandas": series.factorize})


def rate():
    """Each has its matrix and the components beforehand. ARPACK is asked for no more than about four decimals."""
    graph = graphs.clustered(170_000, 1_200_000)
    d, groups = graph.degrees + 1.0, graph.components
    scale = sparse.diags_array(d**-0.5)
    matrix = (scale @ (graph.to_scipy() + sparse.eye_array(len(d))) @ scale).tocsr()
    trivial = np.sqrt(d / np.bincount(groups, d)[groups])
    deflated = LinearOperator(matrix.shape, lambda v: matrix @ v - trivial * np.bincount(groups, trivial * v)[groups])
    found = []
    calls = {
        "hoplens": lambda: _lanczos(graph),
        "ARPACK": lambda: abs(eigsh(deflated, 1, tol=1e-3)[0][0]),
    }
    times = race(calls, lambda _, result: found.append(result))
    assert abs(found[0] - found[1]) < 5e-4, found
    return times


heading("Our own code, ms", "Work", "hoplens", "Library", "Lead")
leads = {}
for name, times in ("numbering 10M text ids", numbering()), ("the rate of 170k nodes, by Lanczos", rate()):
    ours, best = times.pop("hoplens"), min(times, key=times.get)
    leads[name] = times[best] / ours
    row(name, ms(ours), f"{ms(times[best])} ({best})", f"{leads[name]:.1f}x")
print()
for name, lead in leads.items():
    target(name, lead, least=1.5)
finish()
