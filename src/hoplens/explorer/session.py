"""The data sets that one explorer knows, and the scenes that the page has asked of them."""

from __future__ import annotations

import io
import json
from itertools import count
from threading import Lock
from typing import Any

from hoplens.engine.aggregates import AGGREGATES
from hoplens.engine.rule import checked_rule
from hoplens.errors import InputError, shown, whole_number
from hoplens.explorer.scene import MOST_DRAWN_NODES, Json, Scene
from hoplens.explorer.subject import Subject
from hoplens.io.examples import EXAMPLES, example_dataset
from hoplens.io.read import read_dataset
from hoplens.io.source import Source
from hoplens.text import distinct_names

MOST_ROUNDS = 256
MOST_UPLOAD_BYTES = 200 << 20
_KEPT_SCENES, _KEPT_UPLOADS = 4, 8
OWN = "given"  # the key of the data set that the explorer was started with


def checked_round(value: Any) -> int:
    if whole_number(value, "the round") > MOST_ROUNDS:
        raise InputError(f"the page goes up to round {MOST_ROUNDS}; received {value}. `hoplens propagate` has no limit")
    return value


class Session:
    def __init__(self, subject: Subject | None, settings: Json, most_drawn: int = MOST_DRAWN_NODES) -> None:
        """`settings` are the page's first: its source, aggregate, restart and include_self."""
        self._subjects = {} if subject is None else {OWN: subject}
        self._scenes: dict[str, Scene] = {}
        self._settings, self._most_drawn, self._uploads, self._lock = settings, most_drawn, count(1), Lock()

    def start(self) -> Json:
        """What the page needs before its first question."""
        with self._lock:
            own = {key: subject.title for key, subject in self._subjects.items() if key not in EXAMPLES}
        limits = {"rounds": MOST_ROUNDS, "upload": MOST_UPLOAD_BYTES}
        aggregates = {
            name: {
                "linear": each.is_linear,
                "average": each.is_average,
                "symmetric": each.is_symmetric,
                "extreme": each.is_extreme,
                "grows": each.grows,
            }
            for name, each in AGGREGATES.items()
        }
        return {
            "settings": self._settings,
            "aggregates": aggregates,
            "sources": {**own, **{name: name for name in EXAMPLES}},
            "limits": limits,
        }

    def _subject(self, key: Any) -> Subject:
        if isinstance(key, str) and key in EXAMPLES and key not in self._subjects:
            self._subjects[key] = Subject(key, example_dataset(key))
        if not isinstance(key, str) or key not in self._subjects:
            raise InputError(f"the explorer no longer has {shown(key)}; open the files again")
        return self._subjects[key]

    def scene(self, spec: Any) -> Scene:
        if not isinstance(spec, dict):
            raise InputError(f"a scene is an object; received {shown(spec)}")
        key = json.dumps(spec, sort_keys=True)
        scene = self._scenes.pop(key, None)
        if scene is None:
            subject = self._subject(spec.get("source"))
            rule = checked_rule(
                spec.get("aggregate"), spec.get("restart"), spec.get("include_self"), spec.get("keep_known", False)
            )
            edited = subject.edited(whole_number(spec.get("column"), "the column"), spec.get("edits"))
            scene = Scene(subject, edited, rule, self._most_drawn)
        self._scenes = {**dict(list(self._scenes.items())[1 - _KEPT_SCENES :]), key: scene}
        return scene

    def answer(self, question: str, body: Json) -> Json | bytes:
        """Answer one of the page's questions."""
        with self._lock:
            scene, k, focus = self.scene(body.get("scene")), checked_round(body.get("round")), body.get("focus")
            if focus is not None and not isinstance(focus, str):
                raise InputError(f"an id is a string; received {shown(focus)}")
            match question:
                case "overview":
                    return scene.overview(k, focus)
                case "round":
                    return scene.round(k, focus)
                case "track":
                    return scene.track(body.get("node"), k)
                case "node":
                    return scene.node(body.get("node"), k, focus)
                case "csv":
                    from hoplens.io.write import value_blocks, write_csv

                    name = self._subject(body["scene"]["source"]).columns[body["scene"]["column"]]
                    write_csv(file := io.BytesIO(), distinct_names(["id", name]), value_blocks(*scene.table(k)))
                    return file.getvalue()
        raise InputError(f"there is no such question: {shown(question)}")

    def upload(self, files: dict[str, tuple[str, bytes]], options: Json) -> Json:
        """Read files from their bytes. Their names are only labels: no path is opened."""
        if "edges" not in files:
            raise InputError("choose a file of edges")
        encoding = options.get("encoding", "utf-8")
        sources = {
            role: Source(name, data, encoding, most_bytes=5 * MOST_UPLOAD_BYTES) for role, (name, data) in files.items()
        }
        dataset = read_dataset(
            sources["edges"], nodes=sources.get("nodes"), features=sources.get("features"), **options
        )
        key = f"upload-{next(self._uploads)}"
        with self._lock:
            self._subjects[key] = Subject(files["edges"][0], dataset)
            for old in [name for name in self._subjects if name.startswith("upload-")][:-_KEPT_UPLOADS]:
                del self._subjects[old]
        return {"source": key, "sources": self.start()["sources"]}
