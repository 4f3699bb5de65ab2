"""The names of a table's columns: finding one, what it says of the column's role, and making them distinct."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import count


def find_column(names: Sequence[object], wanted: str) -> int | None:
    """The place of the column called `wanted`: as spelled, or else in any letter case."""
    spelled = [str(name) for name in names]
    if wanted in spelled:
        return spelled.index(wanted)
    folded = [name.strip().casefold() for name in spelled]
    return folded.index(wanted.casefold()) if wanted.casefold() in folded else None


def is_id_name(name: object) -> bool:
    """Whether a column is named as ids are: node, vertex, node_id, userId, id:ID."""
    text = str(name).strip()
    return bool(re.fullmatch(r"(?i)(node|vertex)([ _]?(id|name))?|id|id[ _].+|.+[ _:.]id(\(.*\))?", text)) or bool(
        re.search(r"[a-z]I[dD]$", text)
    )


def reserved_columns(names: Sequence[object]) -> set[int]:
    """The places of `id`, `label` and `split`, which are never features or coordinates unless the user says so."""
    return {at for name in ("id", "label", "split") if (at := find_column(names, name)) is not None}


def latitude_first(names: Sequence[str]) -> list[str]:
    """The names of two coordinates, swapped if they show that the longitude comes first."""
    words = [re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name) for name in names]
    says = [" ".join(each).casefold() for each in words]
    is_east = [bool(re.search(r"\b(lon|long|lng|x)\b|longitud", text)) for text in says]
    is_north = [bool(re.search(r"\b(lat|y)\b|latitud", text)) for text in says]
    is_swapped = len(names) == 2 and (is_east[0] or is_north[1]) and not (is_east[1] or is_north[0])
    return list(names[::-1] if is_swapped else names)


def distinct_names(names: Sequence[str]) -> list[str]:
    """The names, with a number after each that repeats an earlier one: id, id_2."""
    taken, result = set(names), dict[str, None]()
    for name in names:
        if name in result:
            name = next(new for new in (f"{name}_{i}" for i in count(2)) if new not in taken and new not in result)
        result[name] = None
    return list(result)
