"""The options that say what one round does."""

from __future__ import annotations

from numbers import Real
from typing import Any, NamedTuple

from hoplens.errors import InputError, shown

AGGREGATES = ("mean", "symmetric", "sum", "max", "min")


class Rule(NamedTuple):
    aggregate: str = "mean"
    restart: float = 0.0
    include_self: bool = True


def checked_rule(aggregate: Any = "mean", restart: Any = 0.0, include_self: Any = True) -> Rule:
    """The rule for a user's options."""
    if type(aggregate) is not str or aggregate not in AGGREGATES:
        raise InputError(f"aggregate must be one of {', '.join(AGGREGATES)}; received {shown(aggregate)}")
    if not (type(restart) is float or isinstance(restart, Real)) or not 0 <= float(restart) <= 1:
        raise InputError(f"restart must be a number from 0 to 1; received {shown(restart)}")
    if include_self not in (True, False):
        raise InputError(f"include_self must be True or False; received {shown(include_self)}")
    return Rule(aggregate, float(restart), bool(include_self))
