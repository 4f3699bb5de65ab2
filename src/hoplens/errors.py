"""The one error type for bad input, and the checks and wording that its messages share.

Messages and notes name an argument as Python spells it, between backticks: `id=`, `header=False`,
`shape="matrix"`. The command line and the page respell it with `as_flags`.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable
from itertools import islice
from typing import Any


class InputError(ValueError):
    """Bad input. The message says what was received and, where there is one, the remedy."""


def whole_number(value: Any, name: str, *, least: int = 0) -> int:
    """Return `value` as an int, or raise unless it is a whole number of at least `least`."""
    try:
        number = operator.index(value)
    except TypeError:
        number = least - 1
    if number < least or value is True or value is False:
        raise InputError(f"{name} must be a whole number, {least} or more; received {shown(value)}")
    return number


def shown(value: Any) -> str:
    """Quote a user's value for a message: short, and with control codes spelled out."""
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        value = value.item()
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def examples(values: Iterable[Any], most: int = 3) -> str:
    """Quote the first few of `values`."""
    first = [shown(value) for value in islice(values, most + 1)]
    return ", ".join(first[:most]) + (", ..." if len(first) > most else "")


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Put a count before its noun: '1 edge', '1,200 edges'."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def as_flags(message: str) -> str:
    """A message with its arguments spelled as the command line's flags.

    >>> as_flags('try `nodes_header=False`, `bipartite=True`, `shape="lists"` or `id=`')
    'try --no-nodes-header, --bipartite, --shape lists or --id'
    """

    def flag(match: re.Match[str]) -> str:
        name, value = match[1].replace("_", "-"), match[2].strip('"')
        if value == "False":
            return f"--no-{name}"
        return f"--{name}" if value in ("", "True") else f"--{name} {value}"

    return re.sub(r"`([a-z_]+)=([^`]*)`", flag, message)
