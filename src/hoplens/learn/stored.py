"""What a model file of the present version holds. Each key is spelled out here, so no name in the code is a part of it.

docs/model-file.md describes the format.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from hoplens.data.schema import ColumnType, Schema
from hoplens.errors import InputError, shown
from hoplens.io.model_file import Arrays, prefixed, under
from hoplens.learn.blend import Blend
from hoplens.learn.blocks import Block
from hoplens.learn.candidates.guess import Guess
from hoplens.learn.candidates.kernel import KernelRidge
from hoplens.learn.candidates.learner import Learner
from hoplens.learn.candidates.linear import Linear
from hoplens.learn.candidates.network import GivenGCN, Network
from hoplens.learn.candidates.propagation import Propagation
from hoplens.learn.candidates.trees import Trees
from hoplens.learn.encoding import Encoding, Scaler
from hoplens.learn.problem import Scale
from hoplens.learn.profile import Profile
from hoplens.learn.scores import METRICS
from hoplens.learn.settings import Settings
from hoplens.learn.view import Encoders

Json = dict[str, Any]


class Member(NamedTuple):
    learner: Learner
    learned: Arrays


def _same(*keys: str) -> dict[str, str]:
    return {key: key for key in keys}


# Each table leads from a key in the file to an attribute in the code. To rename an attribute, change only the latter.
_MODEL = {
    **_same("leaderboard", "validation_score", "validation_score_without_labels", "no_graph_validation_score"),
    **_same("test_score", "test_error", "test_nodes", "average_precision", "positive_share", "no_graph_score"),
    **_same(
        "guess_score", "classes", "label", "was_cut", "notes", "directed", "weighted", "reading", "refitted", "seed"
    ),
    "reach_bounds": "bounds",
}
_METRIC = _same("name", "positive", "class_weights")
_SCALE = _same("mean", "spread", "log_limit", "lift")
_BLEND = _same("weights", "power", "factors", "errors")
_PROFILE = _same("keys", "parts", "columns", "graph")
_COLUMN = {"type": "kind", "style": "style", "categories": "values"}
_BLOCK = _same("source", "relation", "aggregate", "hop", "width", "folds", "folds_all", "via", "column", "days")
_ENCODING = _same("plain", "with_gaps", "words", "rarity", "word_basis", "plain_basis")
_SETTINGS = {
    **_same("layers", "hidden", "aggregate", "dropout", "input_dropout", "bias", "residual", "pair_norm", "drop_edge"),
    **_same("jumping_knowledge", "initial_residual", "identity_mapping", "learning_rate", "weight_decay"),
    **_same("graph_weight_decay", "epochs", "patience", "scaling", "start", "middle_learning_rate"),
}
_NETWORK = _same("architecture", "settings", "reads_labels", "relations")
_LEARNERS: dict[str, tuple[type, dict[str, str]]] = {
    "guess": (Guess, {}),
    "linear": (Linear, _same("blocks")),
    "kernel": (KernelRidge, _same("blocks")),
    "trees": (Trees, _same("blocks")),
    "propagation": (Propagation, _same("rounds", "relations")),
    "network": (Network, _NETWORK),
    "given gcn": (GivenGCN, _NETWORK),
}


def _written(value: object, keys: dict[str, str]) -> Json:
    return {key: getattr(value, attribute) for key, attribute in keys.items()}


def _read(found: Json, keys: dict[str, str]) -> Json:
    return {attribute: found[key] for key, attribute in keys.items()}


def _written_learner(learner: Learner) -> Json:
    kind, keys = next((kind, keys) for kind, (cls, keys) in _LEARNERS.items() if type(learner) is cls)
    found = {"kind": kind, **_written(learner, keys)}
    if "blocks" in found:
        found["blocks"] = [_written(block, _BLOCK) for block in found["blocks"]]
    if "settings" in found:
        found["settings"] = _written(found["settings"], _SETTINGS)
    return found


def _read_learner(found: Json) -> Learner:
    if "blocks" in found:
        found = {**found, "blocks": tuple(Block(**_read(block, _BLOCK)) for block in found["blocks"])}
    if "settings" in found:
        found = {**found, "settings": Settings(**_read(found["settings"], _SETTINGS))}
    cls, keys = _LEARNERS[found["kind"]]
    return cls(**_read(found, keys))


def described(model: Any) -> tuple[Json, Arrays]:
    """The description and the arrays of a `Model`."""
    for value in model.classes or ():
        if not isinstance(value, str | int | float):
            raise InputError(
                f"a model file holds classes that are text or numbers, and {shown(value)} would come back as "
                "something else. Turn the labels into text, and fit again"
            )
    description = _written(model, _MODEL) | {
        "metric": _written(model.scoring, _METRIC),
        "blends": [_written(blend, _BLEND) for blend in model.blends],
        "blend_without_edges": model.alone and _written(model.alone, _BLEND),
        "scale": _written(model.scale, _SCALE),
        "numbers": {"names": model.schema.columns, "count": model.schema.width},
        "columns": [{"name": name, **_written(each, _COLUMN)} for name, each in model.schema.types.items()],
        "members": [{"name": name, **_written_learner(each.learner)} for name, each in model.members.items()],
    }
    arrays = {} if model.profile is None else prefixed("profile", _written(model.profile, _PROFILE))
    encoders = model.encoders
    for key, encoding in ("encoding", encoders.numbers), ("text", encoders.text):
        arrays |= prefixed(key, _written(encoding, _ENCODING) | encoding.scaler.arrays()) if encoding else {}
    blocks, scaler = encoders.context or ((), None)
    description |= {"context": [_written(block, _BLOCK) for block in blocks], "categories": list(encoders.categories)}
    arrays |= prefixed("context", scaler.arrays()) if scaler else {}
    for i, (keys, rows) in enumerate(encoders.categories.values()):
        arrays |= prefixed(f"categories.{i}", {"keys": keys, "rows": rows})
    for name, member in model.members.items():
        arrays |= prefixed(name, member.learned)
    return description, arrays


def _read_encoders(description: Json, arrays: Arrays) -> Encoders:
    numbers, text = (
        Encoding(**_read(found, _ENCODING), scaler=Scaler.from_arrays(found)) if found else None
        for found in (under("encoding", arrays), under("text", arrays))
    )
    blocks = tuple(Block(**_read(block, _BLOCK)) for block in description["context"])
    categories = {
        name: (arrays[f"categories.{i}.keys"], arrays[f"categories.{i}.rows"])
        for i, name in enumerate(description["categories"])
    }
    return Encoders(
        numbers, text, (blocks, Scaler.from_arrays(under("context", arrays))) if blocks else None, categories
    )


def restored(description: Json, arrays: Arrays) -> Json:
    """The fields of a `Model`."""
    types = {each["name"]: ColumnType(**_read(each, _COLUMN)) for each in description["columns"]}
    profile = under("profile", arrays)
    return _read(description, _MODEL) | {
        "scoring": METRICS[description["metric"]["name"]]._replace(**_read(description["metric"], _METRIC)),
        "blends": [Blend(**_read(blend, _BLEND)) for blend in description["blends"]],
        "alone": (alone := description["blend_without_edges"]) and Blend(**_read(alone, _BLEND)),
        "profile": Profile(**_read(profile, _PROFILE)) if profile else None,
        "scale": Scale(**_read(description["scale"], _SCALE)),
        "schema": Schema(description["numbers"]["names"], description["numbers"]["count"], types),
        "encoders": _read_encoders(description, arrays),
        "members": {
            each["name"]: Member(_read_learner(each), under(each["name"], arrays)) for each in description["members"]
        },
    }
