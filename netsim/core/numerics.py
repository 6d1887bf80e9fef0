"""Small numerical rules that several models share."""

import math
from typing import Any

import numpy as np

from netsim.core.arrays import Floats, Ints, Point
from netsim.core.jit import rule

NEPERS_PER_DB = math.log(10) / 10


@rule
def from_db(level_db: float) -> float:
    """A power ratio from decibels, or milliwatts from dBm."""
    return math.exp(level_db * NEPERS_PER_DB)


@rule
def logistic(log_odds: float) -> float:
    """The probability with these log-odds, without overflow. Its complement is `logistic(-log_odds)`."""
    small = math.exp(-abs(log_odds))
    return (1.0 if log_odds >= 0 else small) / (1.0 + small)


def probabilities(log_odds: Floats) -> Floats:
    """`logistic` on an array."""
    return np.asarray(np.exp(-np.logaddexp(0, -log_odds)))


@rule
def difference(new: float, old: float) -> float:
    """new − old, but exactly 0 when only rounding parts them: at temperature 0 a tie must stay a tie."""
    change = new - old
    return 0.0 if abs(change) <= 1e-14 * (abs(new) + abs(old)) else change


@rule
def jain_index(amounts: Any, members: Any) -> float:
    """Jain's fairness index of `amounts[members]`: 1 for equal shares, 1 / n if one has all, NaN if none has any."""
    total = squares = 0.0
    for member in members:
        total += amounts[member]
        squares += float(amounts[member]) ** 2
    return total**2 / (len(members) * squares) if squares else math.nan


@rule
def set_leader(leaders: Ints, member: int) -> int:
    """In a forest of disjoint sets, the root above `member`. The path to it is halved on the way."""
    while leaders[member] != member:
        leaders[member] = leaders[leaders[member]]
        member = leaders[member]
    return member


def ratio(part: float, whole: float) -> float | None:
    """For summaries, where a figure that does not exist is None."""
    return float(part / whole) if whole > 0 and not math.isnan(part) else None


def shares(parts: Any, wholes: Any) -> Floats:
    """For tables, where a figure that does not exist is NaN."""
    return np.asarray(
        np.divide(parts, wholes, out=np.full(np.shape(parts), np.nan), where=np.greater(wholes, 0))
    )


@rule
def point(positions_m: Floats, index: int) -> Point:
    """Row `index` of a (count, 3) array."""
    return positions_m[index, 0], positions_m[index, 1], positions_m[index, 2]
