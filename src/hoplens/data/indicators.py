"""Text columns as indicators: a column of 0 and 1 for each of their values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoplens.errors import shown

MOST_INDICATORS = 64  # of one column
Texts = Mapping[str, NDArray[Any]]
Categories = dict[str, list[str | None]]  # the values of each column that get an indicator; None stands for all others


def find_categories(texts: Texts) -> tuple[Categories, list[str]]:
    """The values that get an indicator, and notes on those that do not."""
    categories: Categories = {}
    notes = []
    for name, column in texts.items():
        counts = Counter(column.tolist())
        counts.pop(None, None)
        if len(counts) <= MOST_INDICATORS:
            categories[name] = sorted(counts)
        elif 2 * len(counts) > counts.total():
            notes.append(f"the text column {shown(name)} was left out: most of its values occur only once")
        else:
            commonest = sorted(counts, key=lambda value: (-counts[value], value))[: MOST_INDICATORS - 1]
            categories[name] = [*sorted(commonest), None]
            notes.append(
                f"the text column {shown(name)} has {len(counts):,} values; "
                f"all but the {len(commonest)} commonest share one indicator"
            )
    return categories, notes


def indicator_names(categories: Categories) -> list[str]:
    return [f"{name}_{'other' if value is None else value}" for name, values in categories.items() for value in values]


def write_indicators(texts: Texts, categories: Categories, out: NDArray[Any]) -> None:
    """Fill `out`, which has a column for each indicator. An empty cell, or a value with none, is missing in all."""
    first = 0
    for name, values in categories.items():
        cells, block = texts[name].tolist(), out[:, first : first + len(values)]
        places = {value: i for i, value in enumerate(values)}
        other = places.get(None, -1)
        codes = np.fromiter((-1 if cell is None else places.get(cell, other) for cell in cells), np.intp, len(cells))
        block[:] = codes[:, None] == np.arange(len(values))
        block[codes < 0] = np.nan
        first += len(values)
