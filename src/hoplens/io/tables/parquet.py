"""Tables in Parquet: one file, or a folder of parts as Spark and Hive write it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from hoplens.data.arrow import from_numpy, from_texts
from hoplens.errors import InputError, examples
from hoplens.io.source import Source
from hoplens.io.stamp import Stamp
from hoplens.io.tables.header import Expectation
from hoplens.io.tables.table import Batch, Table
from hoplens.runtime.resources import require_memory

_UNNAMED_INDEX = "__index_level_0__"


def _parts(folder: Path) -> dict[Any, dict[str, str]]:
    """Each part, and the values that the folders above it give to its rows: split=train/."""
    parts = {}
    for path in sorted(folder.rglob("*")):
        steps = path.relative_to(folder).parts
        if path.is_file() and not any(step[0] in "._" and "=" not in step for step in steps):
            pairs = (unquote(step).split("=", 1) for step in steps[:-1] if "=" in step)
            parts[path] = {key: value.replace("__HIVE_DEFAULT_PARTITION__", "") for key, value in pairs}
    return parts


def read(source: Source, expect: Expectation) -> Table:
    from pyarrow import parquet

    parts = _parts(source.path) if source.is_folder() else {source.seekable(): {}}
    if not parts:
        raise InputError(f"{source.name} is a folder with no Parquet parts in it")
    stamps = {path: Stamp.of(path).unchanged for path in parts if isinstance(path, Path)}
    with source.reading("Parquet"):
        schema = parquet.read_schema(next(iter(parts)))
        indices = (schema.pandas_metadata or {}).get("index_columns", [])
    index: Any = indices[0] if len(indices) == 1 else None
    # pandas stores an index of evenly spaced numbers as three numbers. Parts would each have their own.
    spacing = index if isinstance(index, dict) and len(parts) == 1 else None
    are_row_numbers = spacing is not None and (spacing["name"], spacing["start"], spacing["step"]) == (None, 0, 1)
    if spacing is not None and (are_row_numbers or spacing["name"] in schema.names):
        spacing = None
    if spacing is not None:
        index = str(spacing["name"] or _UNNAMED_INDEX)
    keys = [key for key in dict.fromkeys(key for values in parts.values() for key in values) if key not in schema.names]
    names = [*schema.names, *keys, *([index] if spacing else [])]

    def batches(used: Sequence[int] | None) -> Iterator[Callable[[], Batch]]:
        wanted = names if used is None else [names[i] for i in used]
        stored = [name for name in wanted if name in schema.names] or schema.names[:1]
        for path, values in parts.items():
            where, row = f"{path if len(parts) > 1 else source.name}, row", 0
            with (
                source.reading("Parquet"),
                stamps.get(path, nullcontext)(),
                parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file,
            ):
                if absent := set(stored) - set(file.schema_arrow.names):
                    raise InputError(f"{path} lacks columns that the first part has: {examples(sorted(absent))}")
                if used is None and file.num_row_groups:  # a row group of every column is held while it is decoded
                    require_memory(2 * file.metadata.row_group(0).total_byte_size, f"reading {source.name}")
                for batch in file.iter_batches(max((1 << 19) // len(stored), 4096), columns=stored):
                    columns = {name: batch[name] for name in stored}
                    rows = np.arange(row, row + len(batch))
                    for key in set(keys) & set(wanted):
                        columns[key] = from_texts([values.get(key, "")]).take(from_numpy(rows * 0))
                    if spacing:
                        columns[index] = from_numpy(spacing["start"] + spacing["step"] * rows)
                    yield partial(Batch, [columns.get(name) for name in names], where, row + 1)
                    row += len(batch)

    return Table(
        source.name,
        ["" if name == _UNNAMED_INDEX else name for name in names],
        batches,
        index=names.index(index) if index in names else None,
        has_row_numbers=are_row_numbers,
    )
