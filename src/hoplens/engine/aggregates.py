"""The table of aggregates. Other code asks a record what it is, and never compares names."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from hoplens.errors import InputError, shown

AggregateName = Literal["mean", "symmetric", "sum", "max", "min", "std"]


class Reduction(IntEnum):
    """How the kernel joins the messages that a node receives."""

    SUM = 0
    MAX = 1
    MIN = 2
    STD = 3


class Normalisation(IntEnum):
    """What the weights are divided by. d is a node's own weight plus those that it receives."""

    NONE = 0
    RECEIVER = 1  # d_v
    SYMMETRIC = 2  # sqrt(d_u d_v)


@dataclass(frozen=True)
class Aggregate:
    name: AggregateName
    reduction: Reduction
    normalisation: Normalisation
    takes_missing: bool = True  # it leaves missing values out; otherwise it refuses them
    has_closed_limit: bool = False  # on an undirected graph, a formula gives the values after endless rounds

    @property
    def is_linear(self) -> bool:
        """Whether a round is a product with a fixed matrix."""
        return self.reduction is Reduction.SUM

    @property
    def is_extreme(self) -> bool:
        """Whether it picks one of the values, whatever their weights."""
        return self.reduction in (Reduction.MAX, Reduction.MIN)

    @property
    def is_average(self) -> bool:
        """Whether it is a sum whose weights add up to 1, so that an offset passes through unchanged."""
        return self.is_linear and self.normalisation is Normalisation.RECEIVER

    @property
    def is_symmetric(self) -> bool:
        """Whether the sender's degree counts too."""
        return self.normalisation is Normalisation.SYMMETRIC

    @property
    def grows(self) -> bool:
        """Whether the values grow without end."""
        return self.is_linear and self.normalisation is Normalisation.NONE


MEAN = Aggregate("mean", Reduction.SUM, Normalisation.RECEIVER, has_closed_limit=True)
SYMMETRIC = Aggregate("symmetric", Reduction.SUM, Normalisation.SYMMETRIC, takes_missing=False, has_closed_limit=True)
SUM = Aggregate("sum", Reduction.SUM, Normalisation.NONE)
MAX = Aggregate("max", Reduction.MAX, Normalisation.NONE)
MIN = Aggregate("min", Reduction.MIN, Normalisation.NONE)
STD = Aggregate("std", Reduction.STD, Normalisation.RECEIVER)
AGGREGATES: dict[str, Aggregate] = {each.name: each for each in (MEAN, SYMMETRIC, SUM, MAX, MIN, STD)}


def aggregate_named(name: object) -> Aggregate:
    if not isinstance(name, str) or name not in AGGREGATES:
        raise InputError(f"aggregate must be one of {', '.join(AGGREGATES)}; received {shown(name)}")
    return AGGREGATES[name]
