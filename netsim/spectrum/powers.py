"""Mean powers between radios that stand still, each worked out once."""

import numpy as np

from netsim.channel.propagation import Propagation
from netsim.core.arrays import Floats, Point
from netsim.core.jit import rule
from netsim.core.numerics import from_db

_MOST_KEPT_POWERS = 20_000_000


def power_table(rows: int, columns: int) -> Floats:
    """A power is 0 until first needed. Where there would be too many, the table is empty."""
    return np.zeros((rows, columns) if rows * columns <= _MOST_KEPT_POWERS else (0, 0))


@rule
def kept_mean_mw(table: Floats, row: int, column: int, channel: Propagation, a: Point, b: Point) -> float:
    mean_mw = table[row, column] if table.size else 0.0
    if mean_mw == 0:
        mean_mw = from_db(channel.mean_power_dbm(a, b))
        if table.size:
            table[row, column] = mean_mw
    return float(mean_mw)
