"""Mean powers between radios that stand still, each worked out once."""

import numpy as np

from netsim.channel.propagation import Propagation
from netsim.core.arrays import Floats, Point
from netsim.core.jit import rule
from netsim.core.numerics import from_db

_MOST_KEPT_POWERS = 32_000_000


def power_table(rows: int, columns: int) -> Floats:
    """A power is 0 until first needed. Where there would be too many, the last columns are left out."""
    return np.zeros((rows, min(columns, _MOST_KEPT_POWERS // max(rows, 1))))


@rule
def kept_mean_mw(table: Floats, row: int, column: int, channel: Propagation, a: Point, b: Point) -> float:
    is_kept = 0 <= column < table.shape[1]
    mean_mw = table[row, column] if is_kept else 0.0
    if mean_mw == 0:
        mean_mw = from_db(channel.mean_power_dbm(a, b))
        if is_kept:
            table[row, column] = mean_mw
    return float(mean_mw)
