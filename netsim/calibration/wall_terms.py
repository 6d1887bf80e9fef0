"""Which of a building's terms the readings support."""

import itertools
import warnings

import numpy as np

from netsim.calibration.measurements import Measurements
from netsim.calibration.options import option
from netsim.core.arrays import Floats
from netsim.core.errors import InputError, ModelWarning
from netsim.world.floor_plan import FloorPlan, corners_m, is_free

_TERM_COST = 3.84  # what one more term must take off the misfit: a test at 5%
_MOST_IN_WALLS = 0.1


def supported(coefficients: Floats, covariance: Floats) -> list[int]:
    """The columns to keep, from a line fitted with all: the power, the exponent, and the terms that pay their way.

    No wall may be a gain, since a run relies on that, and none may leave power rising with distance.
    """
    terms = range(2, len(coefficients))
    scores: dict[tuple[int, ...], float] = {}
    for size in range(len(terms) + 1):
        for kept in itertools.combinations(terms, size):
            dropped = [term for term in terms if term not in kept]
            pull = np.linalg.solve(covariance[np.ix_(dropped, dropped)], coefficients[dropped])
            refitted = coefficients - covariance[:, dropped] @ pull
            if not kept or (refitted[[1, *kept]] > 0).all():
                scores[kept] = float(coefficients[dropped] @ pull) + _TERM_COST * size
    return [0, 1, *min(scores, key=scores.__getitem__)]


def check_on_plan(measured: Measurements, plan: FloorPlan) -> None:
    """A log in another frame than the map's would give walls that are not there."""
    if measured.positions_m is None:
        raise InputError(
            f"{option('map')} needs the readings' positions, and distances alone have none; remove it"
        )
    astray = 1 - is_free(plan, measured.positions_m).mean()
    if astray <= _MOST_IN_WALLS:
        return
    (west, south), (east, north) = corners_m(plan).min(axis=0), corners_m(plan).max(axis=0)
    text = (
        f"{astray:.0%} of the readings are in a wall or off the map, which spans x from {west:.4g} to {east:.4g} m "
        f"and y from {south:.4g} to {north:.4g} m; check that the log is in the map's frame"
    )
    if astray > 0.5:
        raise InputError(text)
    warnings.warn(text, ModelWarning, stacklevel=2)
