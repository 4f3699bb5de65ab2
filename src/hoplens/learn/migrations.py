"""Model files of earlier versions, as the present version would hold them. Their constants are spelled out."""

from __future__ import annotations

from typing import Any

import numpy as np

from hoplens.io.model_file import Arrays, prefixed, under

Json = dict[str, Any]
_SETTINGS = {
    "aggregate": "mean",
    "input_dropout": None,
    "bias": True,
    "residual": False,
    "pair_norm": False,
    "drop_edge": 0.0,
    "jumping_knowledge": None,
    "initial_residual": 0.0,
    "identity_mapping": 0.0,
    "graph_weight_decay": None,
    "scaling": "columns",
    "start": "glorot",
    "middle_learning_rate": None,
}
_GCNII = {"aggregate": "symmetric", "initial_residual": 0.1, "identity_mapping": 0.5, "graph_weight_decay": 0.01}


def migrated(version: int, old: Json, arrays: Arrays) -> tuple[Json, Arrays]:
    if version == 1:
        old = {"notes": [], **old, "kind": "gcn", "schema": [old["columns"], len(arrays["shift"]), {}]}
        arrays = {**arrays, "fill": arrays["shift"]}
    if version > 2:
        return old, arrays
    names, count, categories = old["schema"]
    columns: list[Json] = [{"name": name, "type": "number", "style": None, "categories": []} for name in names or ()]
    columns += [{"name": n, "type": "category", "style": None, "categories": v} for n, v in categories.items()]
    unknown = dict.fromkeys(["label", "validation_score_without_labels", "no_graph_validation_score"])
    unknown |= dict.fromkeys(["test_error", "test_nodes", "average_precision", "positive_share"])
    unknown |= dict.fromkeys(["no_graph_score", "guess_score", "blend_without_edges"])
    new, arrays = _gcn(old, arrays) if old["kind"] == "gcn" else _blend(old, arrays)
    old = {**unknown, **old, **new}
    mean, spread, class_weights = old["scale"]
    blends = [{"weights": old[key], "power": 1.0, "errors": None} for key in ("weights_without_labels", "weights")]
    return old | {
        "numbers": {"names": names, "count": count},
        "columns": columns,
        "reading": {},
        "context": [],
        "categories": [],
        "members": [member | {"relations": ["edges"]} for member in old["members"]],
        "leaderboard": [entry | {"was_cut": False} for entry in old["leaderboard"]],
        "metric": {"name": old["metric"], "positive": 1, "class_weights": None},
        "scale": {"mean": mean, "spread": spread, "log_limit": None, "lift": 0.0},
        "blends": [blend | {"factors": class_weights} for blend in blends],
        "reach_bounds": [-1.0],  # any known label gave every node the blend with labels
    }, arrays


def _gcn(old: Json, arrays: Arrays) -> tuple[Json, Arrays]:
    zeros = np.zeros(len(arrays["shift"]))
    scaler = {
        "median": zeros,
        "knee": zeros,
        "mean": arrays["shift"],
        "spread": arrays["scale"],
        "limit": np.array(np.inf),
    }
    learned = {
        "outputs": np.array(len(old["classes"] or [0])),
        "epoch": np.array(old["epochs"]),
        "factor": np.array(1.0),
        "fill": arrays["fill"],
        **prefixed("scaler", scaler),
        **prefixed("weights", under("network", arrays)),
    }
    entry = {"name": "GCN", "hops": old["settings"]["layers"], "validation_score": old["validation_score"]}
    member = {"name": "GCN", "kind": "given gcn", "architecture": "gcn", "settings": _SETTINGS | old["settings"]}
    return {
        "leaderboard": [{**entry, "seconds": 0.0, "weight": 1.0}],
        "members": [{**member, "reads_labels": False}],
        "weights": {"GCN": 1.0},
        "weights_without_labels": {"GCN": 1.0},
        "was_cut": False,
        "refitted": False,
        "seed": 0,
        "scale": [*old["label_scaling"], None],
    }, prefixed("GCN", learned)


def _blend(old: Json, arrays: Arrays) -> tuple[Json, Arrays]:
    plain = (
        0 if arrays["encoding.plain_basis"].size else len(arrays["encoding.plain"]) + len(arrays["encoding.with_gaps"])
    )
    plain += sum(map(len, old["schema"][2].values()))
    members = [{"name": name, **_member(each, plain)} for name, each in old["members"].items()]
    return {"members": members}, {**arrays, "encoding.limit": np.array(12.0)}


def _member(old: Json, plain: int) -> Json:
    kind = old["kind"].lower()
    if kind == "network":
        is_gcnii = old["architecture"] == "gcnii"
        settings = {**_SETTINGS, **old, **(_GCNII if is_gcnii else {})}
        return {**old, "kind": kind, "architecture": "gcn" if is_gcnii else old["architecture"], "settings": settings}
    if kind not in ("linear", "trees"):
        return {**old, "kind": kind}
    (hops, values, labels, degree), width = old["columns"], plain + old.get("components", 48)

    folds = {"folds": 10, "folds_all": True, "via": None, "column": None, "days": None}

    def block(source: str, hop: int = 0, aggregate: str = "mean", width: int | None = None) -> Json:
        return {"source": source, "relation": "edges", "aggregate": aggregate, "hop": hop, "width": width} | folds

    blocks = [block("own", width=width), *(block("neighbours", hop + 1, width=width) for hop in range(hops * values))]
    if kind == "trees" and hops and values and 0 < plain <= 96:
        blocks += [block("neighbours", 1, name, min(plain, 24)) for name in ("max", "min", "std", "sum")]
    blocks += [block("labels", hop + 1) for hop in range(hops * labels)]
    return {"kind": kind, "blocks": blocks + [block("structure", 0, "log degree")] * bool(hops and degree)}
