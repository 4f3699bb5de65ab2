"""Answers on their way to the page."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]


def packed(values: NDArray[Any], dtype: str) -> str:
    """An array as base64, which the page reads into a typed array."""
    return base64.b64encode(np.ascontiguousarray(values, dtype).tobytes()).decode()
