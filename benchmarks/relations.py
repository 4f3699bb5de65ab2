"""Hop features of a link and of edge columns, from tables in memory, beside Polars by hand.

An argument scales the sizes: `python -m benchmarks.relations 0.1`.
"""

import multiprocessing
import resource
import sys
from functools import partial

import numpy as np
import polars as pl

import hoplens as hl
from benchmarks.harness import finish, heading, ms, race, row, target

VALUES, EDGE_COLUMNS = ["a", "b", "c", "d"], ["amount", "rating", "fee"]


def linked(scale):
    """Half of the nodes share one shop. The other shops have about ten each."""
    rng, count = np.random.default_rng(0), int(2_000_000 * scale)
    shops = np.where(rng.permutation(count) < count // 2, 0, rng.integers(1, count // 20, count))
    values = {name: rng.normal(size=count) for name in VALUES}
    return [pl.DataFrame({"id": np.arange(count), "shop": shops, **values}).cast({"shop": pl.String})]


def link_with_hoplens(nodes):
    return hl.hop_features(hl.read_dataset(nodes=nodes, link="shop"))


def link_with_polars(nodes):
    def of_others(column):
        return pl.when(degree > 0).then((pl.col(column).sum().over("shop") - pl.col(column)) / degree)

    degree = pl.col("degree_shop")
    return (
        nodes.lazy()
        .with_columns(degree_shop=pl.len().over("shop") - 1)
        .with_columns(of_others(name).alias(f"{name}_shop_mean_1") for name in VALUES)
        .with_columns(of_others(f"{name}_shop_mean_1").alias(f"{name}_shop_mean_2") for name in VALUES)
        .drop("shop")
        .collect()
    )


def rated(scale):
    rng, count, rows = np.random.default_rng(0), int(1_000_000 * scale), int(10_000_000 * scale)
    ends = {name: rng.integers(0, count, rows) for name in ("source", "target")}
    columns = rng.lognormal(size=rows), rng.integers(-10, 11, rows), rng.random(rows)
    edges = pl.DataFrame(ends | dict(zip(EDGE_COLUMNS, columns, strict=True)))
    return edges, pl.DataFrame({"id": np.arange(count), **{name: rng.normal(size=count) for name in VALUES}})


def edges_with_hoplens(edges, nodes):
    return hl.hop_features(hl.read_dataset(edges, nodes=nodes, directed=True))


def edges_with_polars(edges, nodes):
    edges, table = edges.lazy(), nodes.lazy()
    pairs = edges.select("source", "target").filter(pl.col("source") != pl.col("target")).unique().collect().lazy()
    for of, sender, receiver in ("", "source", "target"), ("_out", "target", "source"):
        columns = pl.col(EDGE_COLUMNS)
        totals = edges.group_by(id=receiver).agg(
            pl.len().alias(f"edge{of}_count"),
            (pl.col("rating") < 0).sum().alias(f"edge_rating{of}_negative"),
            *(
                getattr(columns, name)().name.map(lambda column, end=f"{of}_{name}": f"edge_{column}{end}")
                for name in ("sum", "mean", "min", "max")
            ),
        )
        heard = pairs.join(nodes.lazy(), left_on=sender, right_on="id").group_by(id=receiver)
        first = heard.agg(pl.col(VALUES).mean(), pl.len().alias(f"degree{of}")).collect().lazy()
        heard = pairs.join(first.select("id", *VALUES), left_on=sender, right_on="id").group_by(id=receiver)
        second = heard.agg(pl.col(VALUES).mean().name.suffix(f"{of}_mean_2"))
        for part in first.rename({name: f"{name}{of}_mean_1" for name in VALUES}), second, totals:
            table = table.join(part.collect().lazy(), on="id", how="left")
    return table.sort("id").collect()


CASES = {
    "a link": (linked, link_with_hoplens, link_with_polars),
    "edges with three columns": (rated, edges_with_hoplens, edges_with_polars),
}


def peak(case, scale):
    """The most memory, in MB, that a fresh process needs for the input and the call."""
    make, ours, _ = CASES[case]
    ours(*make(0.001))
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    ours(*make(scale))
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / (2**20 if sys.platform == "darwin" else 1024)


def measure(case, scale, pool):
    make, ours, theirs = CASES[case]
    tables = make(scale)
    expected = ours(*tables)[::53].fill_nan(None)

    def check(_, result):
        assert set(result.columns) - {"id"} == set(expected.columns) - {"id"}
        for name in expected.columns:
            assert np.allclose(result[::53][name].fill_nan(None).fill_null(0), expected[name].fill_null(0)), name

    times = race({"hoplens": partial(ours, *tables), "Polars": partial(theirs, *tables)}, check)
    rows, lead = len(tables[0]), times["Polars"] / times["hoplens"]
    del tables
    memory = pool.apply(peak, (case, scale))
    row(case, f"{rows:,}", ms(times["hoplens"]), ms(times["Polars"]), f"{lead:.2f}x", f"{memory:,.0f}")
    return times["hoplens"], memory, lead


if __name__ == "__main__":
    scale = float(sys.argv[1]) if sys.argv[1:] else 1
    heading("Hop features of relations, ms", "Input", "Rows", "hoplens", "Polars", "Lead", "Peak, MB")
    # The workers come from a server that starts while this process is small, as a child inherits the peak.
    with multiprocessing.get_context("forkserver").Pool(1, maxtasksperchild=1) as pool:
        results = {case: [measure(case, size, pool) for size in (scale / 10, scale)] for case in CASES}
    print()
    for case, (small, large) in results.items():
        target(f"lead on {case}", large[2], least=2)
        target(f"{case}: time for ten times the size", large[0] / small[0], most=10)
        target(f"{case}: memory for ten times the size", large[1] / max(small[1], 1), most=10)
    finish()
