"""Hop features with mean, max and std at 2 hops, beside what people write by hand. Set-up of the peers is not timed."""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import torch
from scipy import sparse

import hoplens as hl
from benchmarks import graphs, peers
from benchmarks.harness import finish, heading, ms, race, row, target

MOST_JOINED = 50_000_000  # edges times columns; beyond this a join is far behind, and may not fit in memory


def with_scipy(mean, has_gaps, degree, x):
    def average(values):
        if has_gaps:
            return mean @ np.nan_to_num(values) / (mean @ (values == values).astype(values.dtype))
        result = mean @ values
        return result.toarray() if sparse.issparse(result) else result

    dense, first = x.toarray() if sparse.issparse(x) else x, average(x)
    largest, starts = np.empty_like(first), np.minimum(mean.indptr[:-1], mean.nnz - 1)
    step = max(MOST_JOINED // mean.nnz, 1)
    for column in range(0, x.shape[1], step):
        largest[:, column : column + step] = np.fmax.reduceat(dense[mean.indices, column : column + step], starts)
    spread = np.sqrt(np.maximum(average(x * x) - first**2, 0))
    return np.hstack([dense, first, largest, spread, average(first), degree])


def with_torch(mean, ones, has_gaps, degree, x):
    x = torch.from_numpy(x.toarray() if sparse.issparse(x) else x)
    out = torch.from_numpy(np.empty((len(x), 5 * x.shape[1] + 1), x.numpy().dtype))
    if has_gaps:
        filled, counts = x.nan_to_num(), ones @ (x == x).float()
        first, squares = ones @ filled / counts, ones @ filled.square() / counts
        second = ones @ first.nan_to_num() / (ones @ (first == first).float())
    else:
        first, squares = mean @ x, mean @ x.square()
        second = mean @ first
    largest = torch.sparse.mm(ones, x.nan_to_num(-torch.inf) if has_gaps else x, "amax")
    spread = squares.addcmul_(first, first, value=-1).clamp_(min=0).sqrt_()
    return torch.cat([x, first, largest, spread, second, torch.from_numpy(degree)], dim=1, out=out).numpy()


def with_pandas(edges, degree, x):
    own = pd.DataFrame(x)
    groups = edges.join(own, on="source").drop(columns="source").groupby("target")
    first = groups.mean()
    second = edges.join(first, on="source").drop(columns="source").groupby("target").mean()
    return np.hstack([pd.concat([own, first, groups.max(), groups.std(ddof=0), second], axis=1).to_numpy(), degree])


def with_polars(edges, degree, x):
    own, values = (
        pl.from_numpy(x, orient="row").fill_nan(None).with_row_index("node").lazy(),
        pl.exclude("source", "node"),
    )
    parts = [values.mean().name.suffix("a"), values.max().name.suffix("b"), values.std(ddof=0).name.suffix("c")]
    first = edges.join(own, left_on="source", right_on="node").group_by(node="target").agg(part for part in parts)
    first = first.select(pl.exclude("^target.$")).collect().lazy()
    means = first.select("node", "^column.*a$")
    second = (
        edges.join(means, left_on="source", right_on="node").group_by(node="target").agg(pl.col("^column.*$").mean())
    )
    table = own.join(first, on="node", how="left").join(second, on="node", how="left").sort("node")
    return np.hstack([table.drop("node").collect().to_numpy(), degree])


def cases():
    for name in "us_counties", "blogcatalog":
        if dataset := graphs.real(name):
            yield name, dataset.graph, dataset.x.astype(np.float32)
    graph = graphs.clustered(1_000_000, 5_000_000)
    yield "generated, 1M nodes", graph, graphs.features(graph, 50)


np.seterr(invalid="ignore")
results = []
heading(
    "Hop features, ms", "Graph", "Columns", "hoplens", "torch", "SciPy", "pandas", "Polars", "Lead", "Peak / output"
)
for name, graph, x in cases():
    ones, degree = graph.to_scipy().astype(np.float32), graph.degrees[:, None].astype(np.float32)
    mean = (sparse.diags_array(1 / np.maximum(degree[:, 0], 1)) @ ones).tocsr().sorted_indices()
    has_gaps = bool(np.isnan(x.min()))
    calls = {
        "hoplens": partial(hl.hop_features, graph, x, 2, ("mean", "max", "std")),
        "torch": partial(with_torch, peers.torch_csr(mean), peers.torch_csr(ones), has_gaps, degree, x),
        "SciPy": partial(with_scipy, mean, has_gaps, degree, x),
    }
    if ones.nnz * x.shape[1] <= MOST_JOINED:
        edges = dict(zip(("source", "target"), graph.to_edge_index().astype(np.uint32), strict=True))
        calls["pandas"] = partial(with_pandas, pd.DataFrame(edges), degree, x)
        calls["Polars"] = partial(with_polars, pl.LazyFrame(edges), degree, x)
    expected = calls["hoplens"]()[::53].copy()

    def check(peer, result, expected=expected):
        both = ~np.isnan(expected) & ~np.isnan(result[::53])
        assert np.isclose(result[::53][both], expected[both], rtol=1e-2, atol=1e-2).mean() > 0.99, peer

    times = race(calls, check)
    tracemalloc.start()
    size = calls["hoplens"]().nbytes
    peak = tracemalloc.get_traced_memory()[1] / size
    tracemalloc.stop()
    cells = [ms(times[key]) if key in times else "-" for key in ("hoplens", "torch", "SciPy", "pandas", "Polars")]
    ours = times.pop("hoplens")
    results.append((name, min(times.values()) / ours, peak))
    row(name, x.shape[1], *cells, f"{results[-1][1]:.2f}x", f"{peak:.2f}")
print()
for name, lead, peak in results:
    target(f"lead on {name}", lead, least=3)
    target(f"memory beyond the input on {name}, as a multiple of the output", peak, most=1.3)
finish()
