"""The page's files, and the one self-contained file that holds them together with recorded answers."""

from __future__ import annotations

import base64
import json
from importlib import resources
from typing import Any

from hoplens.explorer.scene import Json
from hoplens.explorer.session import Session
from hoplens.text import to_json

MOST_SAVED_NODES = 3000  # of a larger graph, the charts and one neighbourhood are saved
_MOST_WITH_REACH = 200
SAVED_ROUNDS = 16
_LESSON_RULES = ("mean", 0), ("mean", 0.25), ("symmetric", 0)  # as in static/lesson.js


def static_files() -> dict[str, str]:
    folder = resources.files("hoplens.explorer") / "static"
    return {file.name: file.read_text("utf-8") for file in folder.iterdir() if file.is_file()}


def _recording(session: Session, spec: Json) -> Json:
    """Every answer that the page can ask of one scene."""
    scene, rounds = session.scene(spec), range(SAVED_ROUNDS + 1)
    overview = scene.overview(SAVED_ROUNDS, None)
    ids = overview["ids"]
    with_reach = overview["nodes"] <= _MOST_WITH_REACH
    return {
        "spec": spec,
        "overview": overview,
        "round": [scene.round(k, None) for k in rounds],
        "track": [scene.track(name, SAVED_ROUNDS) for name in ids],
        "node": [[scene.node(name, k, None, with_reach) for name in ids] for k in rounds],
    }


def standalone(session: Session) -> str:
    """The page as one file that needs no server."""
    start = session.start()
    first = {**start["settings"], "column": 0, "edits": []}
    lesson: list[Any] = [
        {
            **first,
            "source": "six-nodes",
            "aggregate": aggregate,
            "restart": restart,
            "include_self": True,
            "keep_known": False,
        }
        for aggregate, restart in _LESSON_RULES
    ]
    specs = [first, *(spec for spec in lesson if spec != first)]
    start["sources"] = {spec["source"]: start["sources"][spec["source"]] for spec in specs}
    start["limits"]["rounds"] = SAVED_ROUNDS
    recorded = to_json({"start": start, "scenes": [_recording(session, spec) for spec in specs]})

    files = static_files()
    modules = {  # a data: address has no folder, so the modules find each other by bare names
        name: "data:text/javascript;base64," + base64.b64encode(text.replace('from "./', 'from "').encode()).decode()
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
