"""A column of dates as numbers: days since 1970, in UTC where a zone is given."""

from __future__ import annotations

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hoplens.data.arrow import full_matches, is_text, take, to_numpy
from hoplens.data.numbers import Notation, Place, is_missing
from hoplens.errors import InputError, shown

_CLOCK = r"(?:[T ]+(?P<hour>\d\d?):?(?P<minute>\d\d)(?::?(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[AaPp][Mm])?"
_ZONE = r" ?(?:Z|UTC|(?P<zone>[-+]\d\d):?(?P<minutes>\d\d)?)?)?"
_DAYS = {
    "year first": r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    "month only": r"(?P<year>\d{4})-(?P<month>\d\d)(?P<day>)",
    "compact": r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
    "day first": r"(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.](?P<year>\d{4})",
    "month first": r"(?P<month>\d\d?)[-/](?P<day>\d\d?)[-/](?P<year>\d{4})",
}
_MICROSECONDS = 86_400e6  # a day


def has_date_type(cells: pa.Array) -> bool:
    return pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type)


def days(cells: pa.Array, name: str, notation: Notation, place: Place, *, required: bool) -> NDArray[np.float64] | None:
    """The dates, with NaN where one is missing. None if the cells are no clear dates, and none are `required`."""
    if has_date_type(cells):
        return _of_timestamps(cells)
    cells = cells if is_text(cells) or not required else cells.cast(pa.large_string())
    if not is_text(cells) or not (
        required or full_matches(cells[:256], r"\s*(\d{4}-|\d{8}T|\d+[-/.]\d+[-/.])\d.*").any()
    ):
        return None
    with suppress(pa.ArrowInvalid):
        return _of_timestamps(cells)
    encoded = pc.utf8_trim_whitespace(cells).dictionary_encode(null_encoding="encode")
    texts, codes = encoded.dictionary, to_numpy(encoded.indices, np.intp)
    known = ~is_missing(texts)
    readings = {style: _parsed(texts, pattern) for style, pattern in _DAYS.items()}
    fitting = {style: values for style, values in readings.items() if not np.isnan(values[known]).any()}
    if len(fitting) > 1 and notation.marks.get(name) in fitting:
        return fitting[notation.marks[name]][codes]
    if fitting and all(np.array_equal(each, next(iter(fitting.values())), equal_nan=True) for each in fitting.values()):
        notation.marks |= {name: next(iter(fitting))} if len(fitting) == 1 else {}
        return next(iter(fitting.values()))[codes]
    if not required:
        return None
    if fitting:
        raise InputError(
            f"in the dates of {shown(name)}, does the day or the month come first? Write them as 2024-02-01"
        )
    row = int((known & np.isnan(min(readings.values(), key=lambda each: np.isnan(each).sum())))[codes].argmax())
    raise InputError(f"{place(row)}: the column {shown(name)} holds {shown(cells[row].as_py())}, which is no date")


def _of_timestamps(cells: pa.Array) -> NDArray[np.float64]:
    unit = pa.timestamp("us", getattr(cells.type, "tz", None))
    return to_numpy(cells.cast(unit, safe=False).cast(pa.int64()), np.float64) / _MICROSECONDS


def _parsed(texts: pa.Array, pattern: str) -> NDArray[np.float64]:
    """NaN for a text that is no such date."""
    pattern += _CLOCK + _ZONE
    rows, out = np.flatnonzero(full_matches(texts, pattern)), np.full(len(texts), np.nan)
    parts = pc.extract_regex(take(texts, rows), f"^{pattern}$")

    def part(name: str, default: float = 0.0) -> NDArray[np.float64]:
        return np.array([float(text or default) for text in parts.field(name).to_pylist()])

    month, day, hour, half = (
        part("month"),
        part("day", 1),
        part("hour"),
        np.char.lower(np.array(parts.field("half").to_pylist(), str)),
    )
    months = (12 * (part("year") - 1970) + month - 1).astype(np.int64).astype("M8[M]")
    first, following = (each.astype("M8[D]").astype(np.int64) for each in (months, months + 1))
    hour = (
        np.where(half == "", hour, hour % 12 + 12 * (half == "pm"))
        - part("zone")
        - np.copysign(part("minutes"), part("zone")) / 60
    )
    is_date = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    seconds = (first + day - 1) * 86_400 + hour * 3600 + part("minute") * 60 + part("second")
    out[rows] = np.where(is_date, seconds / 86_400, np.nan)
    return out
