"""The model file. It is safetensors, so loading it runs no code.

Its metadata has the format's `version`, a JSON `description`, and a SHA-256 `checksum` of the description and the
arrays. `learn/stored.py` says what the description holds.
"""

from __future__ import annotations

import hashlib
import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from hoplens.errors import InputError, shown
from hoplens.io.output import checked_output, replacing

FORMAT, VERSION = "hoplens-model", 3
Arrays = dict[str, NDArray[Any]]


def _checksum(description: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(description.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{list(array.shape)}".encode() + array.tobytes())
    return digest.hexdigest()


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The inverse of `prefixed`."""
    return {name[len(prefix) + 1 :]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


def write_model(path: str | PathLike[str], described: dict[str, Any], arrays: Arrays) -> None:
    description = json.dumps(described, default=lambda value: value.item())
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    metadata = {
        "format": FORMAT,
        "version": str(VERSION),
        "description": description,
        "checksum": _checksum(description, arrays),
    }
    with replacing(checked_output(path)) as partial:
        partial.write_bytes(safetensors.numpy.save(arrays, metadata))


def read_model(path: str | PathLike[str]) -> tuple[int, dict[str, Any], Arrays]:
    """The file's version, its description and its arrays."""
    try:
        data = Path(path).read_bytes()  # safetensors would map the file
        arrays = safetensors.numpy.load(data)
    except FileNotFoundError:
        raise InputError(f"cannot read {path}: there is no such file") from None
    except (OSError, TypeError, KeyError, safetensors.SafetensorError) as error:
        raise InputError(f"{path} is damaged, or is not a model file: {error}") from None
    metadata = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")]).get("__metadata__") or {}
    if metadata.get("format") != FORMAT:
        raise InputError(f"{path} is not a hoplens model")
    if metadata.get("version") not in [str(i + 1) for i in range(VERSION)]:
        raise InputError(f"{path} has the format version {shown(metadata.get('version'))}; a newer hoplens reads it")
    if metadata.get("checksum") != _checksum(metadata.get("description", ""), arrays):
        raise InputError(f"{path} is damaged: its checksum does not match")
    return int(metadata["version"]), json.loads(metadata["description"]), arrays
