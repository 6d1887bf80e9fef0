"""Many roots at once. SciPy's solvers take one at a time, or cost too much per step to be nested."""

from collections.abc import Callable

import numpy as np

from netsim.core.arrays import Floats

_MOST_STEPS = 200


def falling_roots(function: Callable[[Floats], tuple[Floats, Floats]], start: Floats, limit: float) -> Floats:
    """Where each element falls through zero in [0, limit]. `function` gives values and slopes.

    Newton's method, with bisection whenever a step would leave the bracket.
    """
    point, low, high = start, np.zeros_like(start), np.full_like(start, limit)
    found = np.zeros(len(start), np.bool_)
    for _ in range(_MOST_STEPS):
        value, slope = function(point)
        low, high = np.where(value >= 0, point, low), np.where(value <= 0, point, high)
        with np.errstate(all="ignore"):
            newton = point - value / slope
        usable = ((low < newton) & (newton < high)) | (newton == point)
        moved = np.where(found, point, np.where(usable, newton, (low + high) / 2))
        found, point = abs(moved - point) <= 1e-13 * moved, moved
        if found.all():
            break
    return point
