"""How far one can go in a straight line."""

import math

from netsim.core.jit import rule
from netsim.world.floor_plan import BORDER, FloorPlan


@rule
def free_distance_m(plan: FloorPlan, x_m: float, y_m: float, east: float, north: float) -> float:
    """Along a unit vector, to the first wall or to the edge of the plan."""
    x_m, y_m = plan.to_local(x_m, y_m)
    across, up = east * plan.cos_yaw + north * plan.sin_yaw, north * plan.cos_yaw - east * plan.sin_yaw
    to_edge_m = min(_to_border(x_m, across, 0.0, plan.width_m), _to_border(y_m, up, 0.0, plan.height_m))
    if not plan.clearance.size:
        return to_edge_m
    x, y, gone = x_m / plan.pixel_m + BORDER, y_m / plan.pixel_m + BORDER, 0.0
    column, row = _pixel_at(plan, x, y)
    while gone * plan.pixel_m < to_edge_m:
        clearance = plan.clearance[row, column]
        if clearance > 1:
            step = clearance - 1.0
        else:
            to_side = _to_border(x + gone * across, across, float(column), column + 1.0)
            step = min(to_side, _to_border(y + gone * up, up, float(row), row + 1.0)) + 1e-4
        gone += step
        next_column, next_row = _pixel_at(plan, x + gone * across, y + gone * up)
        # At a corner the pixels on both sides count, so that no one slips through a diagonal wall.
        beside = min(plan.clearance[row, next_column], plan.clearance[next_row, column])
        if min(beside, plan.clearance[next_row, next_column]) < 0:
            return min(max(gone - 2e-4, 0.0) * plan.pixel_m, to_edge_m)
        column, row = next_column, next_row
    return to_edge_m


@rule
def _to_border(place: float, pace: float, low: float, high: float) -> float:
    if pace == 0:
        return math.inf
    return max(((high if pace > 0 else low) - place) / pace, 0.0)


@rule
def _pixel_at(plan: FloorPlan, x: float, y: float) -> tuple[int, int]:
    rows, columns = plan.clearance.shape
    return min(max(math.floor(x), 0), columns - 1), min(max(math.floor(y), 0), rows - 1)
