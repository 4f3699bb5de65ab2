"""Results as text: numbers, aligned tables, JSON, and users' text made harmless."""

from __future__ import annotations

import inspect
import json
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def safe(text: Any) -> str:
    """The text with control codes spelled out, so that a terminal does not obey them."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))


def number(value: float) -> str:
    """Three decimals, or three digits where that would show too little or too much."""
    if math.isnan(value):
        return "-"
    if value == 0 or 0.01 <= abs(value) < 1e9:
        return f"{value:.3f}"
    return f"{value:#.3g}"


def table(header: Sequence[Any], rows: Sequence[Sequence[Any]]) -> list[str]:
    """Lines of aligned columns: the first to the left, the others to the right."""
    from rich.cells import cell_len

    cells = [[number(c) if isinstance(c, float) else safe(c) for c in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = []
    for row in cells:
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join([row[0] + pads[0], *(p + c for p, c in zip(pads[1:], row[1:], strict=True))]).rstrip())
    return lines


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(value: Any) -> str:
    """Strict JSON of anything that may hold arrays: a missing number is null."""
    return json.dumps(_plain(value))


def lists_keywords(keywords: type) -> Callable[[Function], Function]:
    """Decorator: `help` shows the attributes of a TypedDict as the keywords that a function takes."""

    def listing(function: Function) -> Function:
        if function.__doc__ and keywords.__doc__:
            listed = inspect.cleandoc(keywords.__doc__).partition("Attributes:")[2]
            function.__doc__ = f"{inspect.cleandoc(function.__doc__)}\n\nKeyword Args:{listed}"
        return function

    return listing
