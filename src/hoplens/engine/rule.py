"""The options that say what one round does."""

from __future__ import annotations

from numbers import Real
from typing import Any, NamedTuple, TypedDict

from hoplens.engine.aggregates import MEAN, Aggregate, AggregateName, aggregate_named
from hoplens.errors import InputError, shown


class Rule(NamedTuple):
    aggregate: Aggregate = MEAN
    restart: float = 0.0
    include_self: bool = True
    keep_known: bool = False

    @property
    def start_share(self) -> float:
        """The share of a known starting value in the node's value after each round."""
        return 1.0 if self.keep_known else self.restart

    @property
    def is_plain(self) -> bool:
        """Whether a round is the aggregate of the node and its neighbours, and nothing else."""
        return self.include_self and not self.start_share

    def keywords(self) -> dict[str, Any]:
        """The rule as the public calls take it."""
        return {**self._asdict(), "aggregate": self.aggregate.name}


class RuleKeywords(TypedDict, total=False):
    aggregate: AggregateName
    restart: float
    include_self: bool
    keep_known: bool


def checked_rule(
    aggregate: object = "mean", restart: object = 0.0, include_self: object = True, keep_known: object = False
) -> Rule:
    """The rule for a user's options."""
    if not (type(restart) is float or isinstance(restart, Real)) or not 0 <= float(restart) <= 1:
        raise InputError(f"restart must be a number from 0 to 1; received {shown(restart)}")
    if include_self not in (True, False):
        raise InputError(f"include_self must be True or False; received {shown(include_self)}")
    if keep_known not in (True, False):
        raise InputError(f"keep_known must be True or False; received {shown(keep_known)}")
    return Rule(aggregate_named(aggregate), float(restart), bool(include_self), bool(keep_known))
