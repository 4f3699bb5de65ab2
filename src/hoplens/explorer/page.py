"""The page's files, and the one self-contained file that holds them together with recorded answers."""

from __future__ import annotations

import base64
import json
from importlib import resources
from typing import Any

from hoplens.data.dataset import Dataset
from hoplens.errors import InputError
from hoplens.explorer import lesson
from hoplens.explorer.packing import Json
from hoplens.explorer.scene import Scene
from hoplens.explorer.session import OWN, Session
from hoplens.explorer.subject import Subject
from hoplens.text import to_json

MOST_SAVED_NODES = 3000  # of a larger graph, the charts and one neighbourhood are saved
_MOST_WITH_REACH = 200
SAVED_ROUNDS = 16


def static_files() -> dict[str, str]:
    folder = resources.files("hoplens.explorer") / "static"
    return {file.name: file.read_text("utf-8") for file in folder.iterdir() if file.is_file()}


def _recording(session: Session, spec: Json) -> Json:
    """Every answer that the page can ask of one scene. It leaves out the labels and the names of other columns."""
    scene, rounds = session.scene({**spec, "edits": []}), range(SAVED_ROUNDS + 1)
    picture: Json = scene.picture(None) | {"classes": [], "codes": None, "roles": None, "columns": [scene.column]}
    ids, with_reach = picture["ids"], picture["nodes"] <= _MOST_WITH_REACH
    return {
        "spec": spec,
        "picture": picture,
        "charts": scene.charts(SAVED_ROUNDS),
        "round": [scene.round(k, None) for k in rounds],
        "track": [scene.track(name, SAVED_ROUNDS) | {"label": None} for name in ids],
        "node": [[scene.node(name, k, None, with_reach) for name in ids] for k in rounds],
    }


def page_of(scene: Scene, places: Any) -> str:
    """A scene as a page of its own, with the user's edits, and its nodes at the [id, x, y] of `places`."""
    version = scene.version
    points = scene.points(version.graph) if scene.is_whole else None
    try:
        for name, x, y in places if points is not None else ():
            points[version.row(name)] = x, y  # type: ignore[index]
    except (TypeError, ValueError) as error:
        raise InputError(f"the places of the nodes are not readable: {error}") from None
    dataset = Dataset(version.graph, version.values(scene.column), [scene.column])
    subject = Subject(version.subject.title, dataset, given_points=points)
    return standalone(Session(subject, {"source": OWN, **scene.rule.keywords()}, MOST_SAVED_NODES))


def standalone(session: Session) -> str:
    """The page as one file that needs no server."""
    start = session.start()
    specs = [{**start["settings"], "matrix": None}]
    start["lesson"] = lesson.SAVED_STEPS
    for step in lesson.SAVED_STEPS:
        if (spec := {name: step["scene"][name] for name in lesson.PLAIN}) not in specs:
            specs.append(spec)
    start["sources"] = {spec["source"]: start["sources"][spec["source"]] for spec in specs}
    start["limits"]["rounds"] = SAVED_ROUNDS
    recorded = to_json({"start": start, "scenes": [_recording(session, spec) for spec in specs]})

    files = static_files()
    modules = {  # a data: address has no folder, so the modules find each other by bare names
        name: "data:text/javascript;base64," + base64.b64encode(text.replace(' "./', ' "').encode()).decode()
        for name, text in files.items()
        if name.endswith(".js")
    }
    scripts = (
        f'<script type="importmap">{json.dumps({"imports": modules})}</script>\n'
        '<script type="application/json" id="recorded">' + recorded.replace("<", "\\u003c") + "</script>\n"
        '<script type="module">import "main.js";</script>'
    )
    page = files["index.html"].replace(
        '<link rel="stylesheet" href="style.css">', f"<style>{files['style.css']}</style>"
    )
    return page.replace('<script type="module" src="main.js"></script>', scripts)
