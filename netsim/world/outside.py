"""Radios that are off a floor plan."""

import warnings

from netsim.core.arrays import Floats
from netsim.core.errors import InputError, ModelWarning
from netsim.world.floor_plan import FloorPlan, corners_m, distance_outside_m

_AT_THE_EDGE_M, _NEXT_DOOR_M = 1.0, 10.0


def check_radio_is_by_plan(plan: FloorPlan, at_m: Floats, name: str) -> None:
    """One may stand just outside a building. Farther than the plan is wide, its frame is likely another."""
    if not plan.free.size or (off_m := float(distance_outside_m(plan, at_m))) <= _AT_THE_EDGE_M:
        return
    (west, south), (east, north) = corners_m(plan).min(axis=0), corners_m(plan).max(axis=0)
    text = (
        f"{name} at ({at_m[0]:g}, {at_m[1]:g}) is {off_m:.3g} m off the map, which spans "
        f"({west:g}, {south:g}) to ({east:g}, {north:g})"
    )
    if off_m > max(min(plan.width_m, plan.height_m), _NEXT_DOOR_M):
        raise InputError(f"{text}; give x and y in the map's frame, or a map that reaches the radio")
    warnings.warn(f"{text}; walls beyond the map are not counted", ModelWarning, stacklevel=2)
