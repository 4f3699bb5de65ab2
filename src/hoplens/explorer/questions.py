"""What the page may ask, and who answers it."""

from __future__ import annotations

import json
import secrets
from typing import Any

from hoplens.errors import InputError, shown, whole_number
from hoplens.explorer import kept_work, learning, tables, training, uploads
from hoplens.explorer.jobs import Job, Jobs
from hoplens.explorer.packing import Json
from hoplens.explorer.page import page_of
from hoplens.explorer.session import MOST_ROUNDS, Session
from hoplens.explorer.subject import Subject
from hoplens.explorer.uploads import Upload

_PATIENCE = 0.12  # seconds that a question about a job waits for its end
_KEPT_FILES = 32


def _round(body: Json) -> int:
    if (k := whole_number(body.get("round"), "the round")) > MOST_ROUNDS:
        raise InputError(f"the page goes up to round {MOST_ROUNDS}; received {k}. `hoplens propagate` has no limit")
    return k


def _text(body: Json, name: str) -> str | None:
    if not isinstance(body.get(name), str | None):
        raise InputError(f"{name} must be text; received {shown(body[name])}")
    return body.get(name)


def _job_key(body: Json) -> str:
    return json.dumps(body.get("job"), sort_keys=True)


class Desk:
    def __init__(self, session: Session) -> None:
        self._session, self._jobs = session, Jobs()
        self._files: dict[str, Upload] = {}

    def receive(self, upload: Upload) -> Json:
        """Hold a file while the user says how to read it."""
        self._files[token := secrets.token_hex(8)] = upload
        while (
            len(self._files) > _KEPT_FILES
            or sum(len(f.data) for f in self._files.values()) > 2 * uploads.MOST_UPLOAD_BYTES
        ):
            del self._files[next(iter(self._files))]
        return {"file": token}

    def _file(self, token: object) -> Upload:
        if not isinstance(token, str) or token not in self._files:
            raise InputError("the explorer no longer has that file; add it again")
        return self._files[token]

    def answer(self, question: str, body: Json) -> Json | bytes:
        session = self._session
        match question:
            case "start":
                return session.start()
            case "work":
                return kept_work.load(session.subject(body.get("source")).key)
            case "keep":
                kept_work.save(session.subject(body.get("source")).key, body.get("edits"), body.get("undone"))
                return {}
            case "new":
                return {"source": session.new_drawing(), "sources": session.sources()}
            case "preview":
                return {"parts": uploads.previews(self._file(body.get("file")), _text(body, "encoding") or "utf-8")}
            case "job":
                return self._jobs.find(_job_key(body), lambda job: self._work(body.get("job"), job)).status(_PATIENCE)
            case "cancel":
                self._jobs.cancel(_job_key(body), only_running=True)
                return {}
            case "adopt":
                source = session.adopt(self._jobs.product(_job_key(body)))
                self._jobs.cancel(_job_key(body))
                return {"source": source, "sources": session.sources()}
            case "predictions":
                return tables.prediction_table(self._jobs.product(_job_key(body)))
            case "layer":
                if not isinstance(layers := self._jobs.product(_job_key(body)), training.Layers):
                    raise InputError("that job trained no GCN")
                return layers.node(body.get("node"), body.get("layer"))
        with session.lock:
            return self._about_scene(question, body)

    def _about_scene(self, question: str, body: Json) -> Json | bytes:
        scene, focus = self._session.scene(body.get("scene")), _text(body, "focus")
        match question:
            case "picture":
                return scene.picture(focus)
            case "charts":
                return scene.charts(_round(body))
            case "round":
                return scene.round(_round(body), focus)
            case "projection":
                return scene.projected(_round(body), focus)
            case "track":
                return scene.track(body.get("node"), _round(body))
            case "node":
                return scene.node(body.get("node"), _round(body), focus)
            case "find":
                return {"ids": scene.version.find(_text(body, "text") or "")}
            case "values":
                return tables.values_table(scene.version, scene.rule, _round(body))
            case "edges":
                return tables.edge_table(scene.version)
            case "nodes":
                return tables.node_table(scene.version)
            case "page":
                return page_of(scene, body.get("places")).encode()
        raise InputError(f"there is no such question: {shown(question)}")

    def _work(self, request: object, job: Job) -> Json:
        match request:
            case {"kind": "read", "files": dict(files), "options": options}:
                return self._read(files, options, job)
            case {"kind": "verdict", "scene": spec}:
                scene = self._session.scene(spec)
                return learning.verdict(scene.version, scene.rule, job)
            case {"kind": "predictions", "scene": spec}:
                return learning.predictions(self._session.scene(spec), job)
            case {"kind": "training", "scene": spec, "layers": layers, "remedy": remedy, "seed": seed}:
                return training.training(self._session.scene(spec), layers, remedy, seed, job)
        raise InputError(f"there is no such job: {shown(request)}")

    def _read(self, files: Json, options: Any, job: Job) -> Json:
        if not all(isinstance(part, dict) for part in files.values()):
            raise InputError(f"these are no files: {shown(files)}")
        chosen = {role: (self._file(part.get("file")), _text(part, "sheet")) for role, part in files.items()}
        data = uploads.read_uploads(chosen, options)
        job.product = subject = Subject(chosen["edges"][0].name, data, respell=uploads.as_options)
        ends = data.graph.to_edge_index()
        first = ends[:, (ends[0] < ends[1]) | data.graph.directed][:, :3]
        return {
            "summary": data.graph.summary(),
            "directed": data.graph.directed,
            "edges": [[subject.names[end] for end in pair] for pair in first.T],
            "features": len(data.columns),
            "columns": data.columns[:6],
            "labelled": data.labels is not None,
            "notes": [subject.respell(line) for line in data.graph.report.lines()],
        }
