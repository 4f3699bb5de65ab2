"""The stored graph, .hop: a CSR and its ids, in a form that is mapped rather than read.

bytes 0..31   the magic, the version (uint32), then the CRC-32 (uint32), place and size (uint64) of the index
then          the sections: little-endian arrays, each starting on a multiple of 4,096
last          the index, as JSON: the graph's counts and report, and each section's type, place, length,
              and a CRC-32 for each of its blocks of 8 MiB
"""

from __future__ import annotations

from hoplens.runtime.lazy import cached_property
import json
import struct
import zlib
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hoplens.data.arrow import from_numpy, from_texts, text_buffers, to_objects
from hoplens.errors import InputError
from hoplens.graph.csr import MOST_NODES, Csr
from hoplens.graph.graph import Graph
from hoplens.graph.ids import Ids, as_ids, is_range
from hoplens.graph.report import Report
from hoplens.runtime.resources import release
from hoplens.runtime.threads import MOST_IN_FLIGHT, parallel_map, spans, thread_count

MAGIC, VERSION = b"\x89HOPLENS", 1
_HEAD = struct.Struct("<8sIIQQ")
_BLOCK, _PAGE = 1 << 23, 4096
_CHECKED_AT_ONCE = 1 << 27  # a larger store is checked at its first use, so that it opens at once
_TYPES = {
    "offsets": "<i8",
    "senders": "<i4",
    "weights": "<f8",
    "own": "<f8",
    "ids": "<i8",
    "id_starts": "<i8",
    "id_text": "u1",
}


class StoreWriter:
    """Writes one section after another."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._sections = file, dict[str, Any]()
        file.write(bytes(_HEAD.size))

    def section(self, name: str, pieces: Iterable[NDArray[Any]]) -> None:
        self._file.write(bytes(-self._file.tell() % _PAGE))
        start, size, checks = self._file.tell(), 0, list[int]()
        for piece in pieces:
            data = np.ascontiguousarray(piece, _TYPES[name]).view(np.uint8).data
            while len(data):
                part, data = data[: _BLOCK - size % _BLOCK], data[_BLOCK - size % _BLOCK :]
                checks.append(zlib.crc32(part, checks.pop() if size % _BLOCK else 0))
                size += self._file.write(part)
        length = size // np.dtype(_TYPES[name]).itemsize
        self._sections[name] = {"type": _TYPES[name], "start": start, "length": length, "checks": checks}

    def finish(self, offsets: NDArray[Any], own: NDArray[Any] | None, ids: Any, directed: bool, report: Report) -> None:
        """Write what is kept for each node, and the index. `ids` may be an Arrow array of texts."""
        self.section("offsets", [offsets])
        if own is not None:
            self.section("own", [own])
        if isinstance(ids, np.ndarray) and ids.dtype == object:
            if not all(isinstance(node, str) for node in ids):
                raise InputError("a stored graph's ids must be all integers of 64 bits, or all text")
            ids = from_texts(ids.tolist())
        if isinstance(ids, pa.Array):
            starts, text = text_buffers(ids)
            self.section("id_starts", [starts - starts[0]])
            self.section("id_text", [text[starts[0] : starts[-1]]])
        elif ids is not None and not is_range(ids):
            self.section("ids", [ids])
        index = json.dumps({"directed": directed, "report": asdict(report), "sections": self._sections}).encode()
        place = self._file.tell()
        self._file.write(index)
        self._file.seek(0)
        self._file.write(_HEAD.pack(MAGIC, VERSION, zlib.crc32(index), place, len(index)))


def write_graph(file: IO[bytes], graph: Graph, with_ids: bool = True) -> None:
    """Store a graph that is in memory."""
    writer = StoreWriter(file)
    writer.section("senders", [graph.csr.senders])
    if graph.csr.weights is not None:
        writer.section("weights", [graph.csr.weights])
    writer.finish(graph.csr.offsets, graph.csr.own, graph.ids if with_ids else None, graph.directed, graph.report)


class StoredGraph(Graph):
    """A graph whose arrays are mapped from a .hop file. They are checked in full before their first use."""

    path: Path
    fingerprint: bytes  # of the contents
    _sections: dict[str, Any]
    _bytes: NDArray[np.uint8]

    def __init__(self, path: Path) -> None:
        vars(self)["path"] = path.resolve()
        self._require(path.stat().st_size >= _HEAD.size, "it is truncated")
        vars(self)["_bytes"] = np.memmap(path, np.uint8, "r")
        magic, version, check, place, size = _HEAD.unpack(self._bytes[: _HEAD.size].tobytes())
        self._require(magic == MAGIC and version > 0, "it does not start as a stored graph does")
        if version > VERSION:
            raise InputError(
                f"{path} has the format version {version}; this hoplens reads up to {VERSION}, so upgrade it"
            )
        self._require(
            place + size == len(self._bytes), f"it is truncated, or too long: it should have {place + size:,} bytes"
        )
        text = self._bytes[place:].tobytes()
        self._require(zlib.crc32(text) == check, "its index fails its checksum")
        try:
            index = json.loads(text)
            facts: Any = {k: tuple(v) if isinstance(v, list) else v for k, v in index["report"].items()}
            report = Report(**facts)
            vars(self).update(
                _sections=index["sections"], fingerprint=json.dumps([index["directed"], index["sections"]]).encode()
            )
            count = self._sections["offsets"]["length"] - 1
            lengths = {
                "weights": self._sections["senders"]["length"],
                "own": count,
                "ids": count,
                "id_starts": count + 1,
            }
            fits = all(
                len(self._array(name)) == lengths.get(name, part["length"]) == part["length"]
                for name, part in self._sections.items()
            )
        except (KeyError, TypeError, ValueError, AttributeError):
            fits = False
        self._require(fits and 0 <= count <= MOST_NODES, "its index does not describe it")
        self._begin(
            count, (lambda: self.ids_at(slice(None))) if self.has_ids else None, bool(index["directed"]), report
        )
        if len(self._bytes) <= _CHECKED_AT_ONCE:
            _ = self.csr

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredGraph, (self.path,)

    def reporting(self, report: Report) -> StoredGraph:
        """The same graph, with the report of the reading that it has served."""
        if report == self.report:
            return self
        graph = object.__new__(StoredGraph)  # opening the file again would check it again
        vars(graph).update({name: value for name, value in vars(self).items() if name != "serial"}, csr=self.csr)
        graph._begin(self.num_nodes, self._ids, self.directed, report)
        return graph

    def _require(self, holds: Any, otherwise: str) -> None:
        if not holds:
            raise InputError(f"{self.path} is damaged: {otherwise}")

    def _array(self, name: str) -> Any:
        if name not in self._sections:
            return None
        start, dtype = self._sections[name]["start"], np.dtype(_TYPES[name])
        return np.asarray(self._bytes[start : start + self._sections[name]["length"] * dtype.itemsize]).view(dtype)

    def _check_block(self, block: tuple[str, int, slice]) -> None:
        name, number, part = block
        array, checks = self._array(name), self._sections[name]["checks"]
        values = array[part]
        self._require([zlib.crc32(values.data)] == checks[number : number + 1], f"its {name} fail their checksum")
        # Kernels check no bounds, so a file with right checksums and wrong contents must not pass either.
        if name == "senders":
            self._require(values.view(np.uint32).max() < self.num_nodes, "an edge names a node that it does not have")
        elif name in ("weights", "own"):
            self._require(0 < values.min() <= values.max() < np.inf, "a weight is not a positive number")
        elif name in ("offsets", "id_starts"):
            values, end = array[part.start : part.stop + 1], self._array("senders" if name == "offsets" else "id_text")
            ends_fit = end is not None and (array[0], array[-1]) == (0, len(end))
            self._require(ends_fit and (values[1:] >= values[:-1]).all(), f"its {name} are out of order")
        release(array)

    @cached_property
    def csr(self) -> Csr:  # type: ignore[override]
        arrays = {name: self._array(name) for name in self._sections}
        blocks = [
            (name, *part)
            for name, array in arrays.items()
            for part in enumerate(spans(len(array), _BLOCK // array.itemsize))
        ]
        parallel_map(self._check_block, blocks, min(thread_count(), MOST_IN_FLIGHT))
        return Csr(*(self._array(name) for name in Csr._fields))

    @property
    def num_edges(self) -> int:
        return self._sections["senders"]["length"] // (1 if self.directed else 2)

    @property
    def weighted(self) -> bool:
        return "weights" in self._sections or "own" in self._sections

    @property
    def has_ids(self) -> bool:
        return "ids" in self._sections or "id_starts" in self._sections

    def id_column(self) -> Any:
        """The ids as they are mapped: integers, an Arrow array of texts, or None for 0..n-1."""
        if self._ids is None:
            return None
        _ = self.csr
        if "ids" in self._sections:
            return self._array("ids")
        buffers = map(pa.py_buffer, (self._array("id_starts"), self._array("id_text")))
        return pa.LargeStringArray.from_buffers(self.num_nodes, *buffers)

    def ids_at(self, rows: Any) -> Ids:
        column = self.id_column()
        if isinstance(column, pa.Array):
            return to_objects(column[rows] if isinstance(rows, slice) else column.take(from_numpy(rows)))
        return super().ids_at(rows) if column is None else column[rows]

    def positions(self, ids: Any) -> NDArray[np.int32]:
        """Scans the stored texts, so as not to hold them all in a dict."""
        if "id_starts" not in self._sections:
            return super().positions(ids)
        wanted, column = as_ids(ids).tolist(), self.id_column()
        found = pc.indices_nonzero(pc.is_in(column, value_set=from_texts([w for w in wanted if isinstance(w, str)])))
        rows = dict(zip(column.take(found).to_pylist(), found.to_pylist(), strict=True))
        return np.array([rows.get(node, -1) for node in wanted], np.int32)
