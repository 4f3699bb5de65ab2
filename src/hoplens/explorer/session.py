"""The data sets that one explorer knows, and the scenes that the page has asked of them."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from itertools import count
from threading import RLock
from typing import TypeVar

from hoplens.engine.aggregates import AGGREGATES
from hoplens.engine.rule import checked_rule
from hoplens.errors import InputError, shown
from hoplens.explorer import kept_work, lesson, training, uploads
from hoplens.explorer.generated import GENERATED
from hoplens.explorer.packing import Json
from hoplens.explorer.scene import MOST_DRAWN_NODES, Scene
from hoplens.explorer.steps import typed_matrix
from hoplens.explorer.subject import Subject
from hoplens.explorer.version import Version
from hoplens.io.examples import EXAMPLES, example_dataset

T = TypeVar("T")
MOST_ROUNDS = 256
_KEPT_SCENES, _KEPT_UPLOADS = 4, 8
OWN = "given"  # the key of the data set that the explorer was started with


def recent(kept: dict[str, T], spec: object, make: Callable[[], T], most: int = _KEPT_SCENES) -> T:
    """What `make` returns, kept for the last few specs."""
    key = json.dumps(spec, sort_keys=True)
    kept[key] = kept.pop(key) if key in kept else make()
    for old in list(kept)[:-most]:
        del kept[old]
    return kept[key]


class Session:
    def __init__(self, subject: Subject | None, settings: Json, most_drawn: int = MOST_DRAWN_NODES) -> None:
        """`settings` are the page's first: its source and its rule."""
        self._subjects = {} if subject is None else {OWN: subject}
        self._versions: dict[str, Version] = {}
        self._scenes: dict[str, Scene] = {}
        self._settings, self._most_drawn, self._uploads = settings, most_drawn, count(1)
        self.lock = RLock()  # a scene answers one question at a time

    def sources(self) -> dict[str, str]:
        own = {key: subject.title for key, subject in list(self._subjects.items()) if key == OWN or subject.is_own}
        drawn = {key: key.replace("-", " ") for key in kept_work.drawings()}
        return {**own, **drawn, **{name: name for name in (*EXAMPLES, *GENERATED)}}

    def start(self) -> Json:
        """What the page needs before its first question."""
        kinds = ("is_linear", "is_average", "is_symmetric", "is_extreme", "grows")
        return {
            "settings": self._settings,
            "plain": lesson.PLAIN,
            "lesson": lesson.STEPS,
            "matrix": lesson.MATRIX,
            "aggregates": {name: {kind: getattr(each, kind) for kind in kinds} for name, each in AGGREGATES.items()},
            "sources": self.sources(),
            "options": uploads.OPTIONS,
            "remedies": {name: remedy.line for name, remedy in training.REMEDIES.items()},
            "torch": training.has_torch(),
            "limits": {"rounds": MOST_ROUNDS, "upload": uploads.MOST_UPLOAD_BYTES, "layers": training.MOST_LAYERS},
        }

    def subject(self, key: object) -> Subject:
        if isinstance(key, str) and key not in self._subjects:
            if key in EXAMPLES:
                self._subjects[key] = Subject(key, example_dataset(key), is_own=False)
            elif key in GENERATED:
                self._subjects[key] = Subject(key, GENERATED[key](), is_own=False)
            elif re.fullmatch(r"drawing-[0-9]{1,9}", key):
                self._subjects[key] = Subject.blank(key.replace("-", " "))
        if not isinstance(key, str) or key not in self._subjects:
            raise InputError(f"the explorer no longer has {shown(key)}; open the files again, and your edits return")
        return self._subjects[key]

    def new_drawing(self) -> str:
        key = f"drawing-{max((int(key.partition('-')[2]) for key in kept_work.drawings()), default=0) + 1}"
        kept_work.save(key, [], [])
        return key

    def adopt(self, subject: Subject) -> str:
        """Take in an uploaded data set, under a title that no other has."""
        with self.lock:
            titles, title = set(self.sources().values()), subject.title
            subject.title = next(t for t in (f"{title} ({n})" if n > 1 else title for n in count(1)) if t not in titles)
            key = f"upload-{subject.key[:8]}-{next(self._uploads)}"
            self._subjects[key] = subject
            for old in [name for name in self._subjects if name.startswith("upload-")][:-_KEPT_UPLOADS]:
                del self._subjects[old]
        return key

    def scene(self, spec: object) -> Scene:
        if not isinstance(spec, dict):
            raise InputError(f"a scene is an object; received {shown(spec)}")
        source, edits, roles = spec.get("source"), spec.get("edits"), spec.get("roles", {})

        def make() -> Scene:
            version = recent(
                self._versions, [source, edits, roles], lambda: Version(self.subject(source), edits, roles)
            )
            rule = checked_rule(
                spec.get("aggregate"), spec.get("restart"), spec.get("include_self"), spec.get("keep_known", False)
            )
            column = spec["column"] if spec.get("column") in version.columns else version.first_column
            matrix = None if spec.get("matrix") is None else typed_matrix(spec["matrix"])
            return Scene(version, column, rule, matrix, self._most_drawn)

        with self.lock:
            return recent(self._scenes, spec, make)
