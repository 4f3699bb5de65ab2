"""The user's edits, kept on disk so that they outlive the command. The data that they were made on is never copied."""

from __future__ import annotations

import json
import os
from pathlib import Path

from hoplens.errors import InputError
from hoplens.explorer.packing import Json
from hoplens.io.output import replacing, writing

VERSION = 1


def folder() -> Path:
    from platformdirs import user_data_path

    return Path(os.environ.get("HOPLENS_WORK") or user_data_path("hoplens") / "work")


def drawings() -> list[str]:
    """The keys of the graphs that were started blank."""
    keys = [path.stem for path in folder().glob("drawing-*.json") if path.stem.partition("-")[2].isdecimal()]
    return sorted(keys, key=lambda key: (len(key), key))


def load(key: str) -> Json:
    path = folder() / f"{key}.json"
    try:
        work = json.loads(path.read_text("utf-8"))
        if work["version"] > VERSION:
            raise InputError(f"{path} was written by a newer hoplens")
        return {"edits": list(work["edits"]), "undone": list(work["undone"])}
    except (FileNotFoundError, NotADirectoryError):
        return {"edits": [], "undone": []}
    except (OSError, json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
        raise InputError(f"the edits in {path} cannot be read ({error}); move that file away to start afresh") from None


def save(key: str, edits: object, undone: object) -> None:
    if not isinstance(edits, list) or not isinstance(undone, list):
        raise InputError("edits are kept as lists")
    with writing(folder()):
        folder().mkdir(0o700, parents=True, exist_ok=True)
    with replacing(folder() / f"{key}.json") as partial:
        partial.write_text(json.dumps({"version": VERSION, "edits": edits, "undone": undone}), "utf-8")
