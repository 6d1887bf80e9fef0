"""The places that a plan chooses among, and those that it serves."""

import math
import os
import warnings
from typing import Any

import numpy as np

from netsim.channel.channel import as_point
from netsim.core.arrays import Floats, Ints
from netsim.core.destination import home_expanded
from netsim.core.errors import InputError, ModelWarning, located
from netsim.core.tables.reading import Column, Request, read_table
from netsim.core.tables.text import read_sheets
from netsim.simulation.link_map import squares_m
from netsim.simulation.outlook import Outlook
from netsim.world.floor_plan import FloorPlan, is_free
from netsim.world.roadmap import label_regions

MAX_ALLOWED = 2000
MAX_SERVED = 20_000
_USUAL_CANDIDATES = 800
_MOST_SQUARES = 4_000_000


def positions_from(outlook: Outlook, given: Any, name: str, height_m: float | None = None) -> Floats:
    """(count, 3) from positions, or from a table's file with the columns x, y and optionally z."""
    height_m = outlook.height_m if height_m is None else height_m
    if isinstance(given, str | os.PathLike):
        given = _read_positions_m(given, name, height_m)
    positions_m = outlook.positions_m(given, name, height_m)
    if outlook.scenario.world and len(astray_m := positions_m[~is_free(outlook.area, positions_m)]):
        text = f"{name}: {len(astray_m)} of {len(positions_m)} positions are in a wall or outside the world"
        first = f"({astray_m[0, 0]:g}, {astray_m[0, 1]:g})"
        warnings.warn(f"{text}, such as {first}, where a run takes no agent", ModelWarning, stacklevel=2)
    return positions_m


def _read_positions_m(path: str | os.PathLike[str], name: str, height_m: float) -> Floats:
    wanted = {axis: Column("a header", "length", None, (f"{axis} {axis}m",), axis == "z") for axis in "xyz"}
    with located(name), located(path):
        request = Request([wanted], lambda _: "a first row such as x,y")
        table = read_table(read_sheets(home_expanded(path)), request)
        rows = table.numbers().dropna(how="all")
        for axis in "xy":
            table.refuse(axis, rows[axis].isna(), "is not a number of meters")
        if rows.empty:
            raise InputError("holds no position; give a row of x and y for each")
    return np.asarray(rows.reindex(columns=list("xyz")).fillna({"z": height_m}), np.float64)


def floor_area_m2(plan: FloorPlan) -> float:
    return float(plan.width_m * plan.height_m * (plan.free.mean() if plan.free.size else 1))


def floor_points_m(plan: FloorPlan, height_m: float, count: int, step_m: float | None = None) -> Floats:
    """The free centers of even squares: about `count` of them, or those of `step_m`."""
    if step_m is None:
        step_m = math.sqrt(max(floor_area_m2(plan) / count, 3 * plan.width_m * plan.height_m / _MOST_SQUARES))
        step_m = min(float(f"{step_m:.2g}"), plan.width_m, plan.height_m)  # round, as a person would measure
    points_m = squares_m(plan, step_m, height_m, _MOST_SQUARES).reshape(-1, 3).round(12)
    points_m = points_m[is_free(plan, points_m)]
    if not 0 < len(points_m) <= MAX_SERVED:
        raise InputError(
            f"step_m: gives {len(points_m):,} points on the floor, where 1 to {MAX_SERVED:,} are needed; change it"
        )
    return points_m


def candidates_m(outlook: Outlook, allowed: Any, height_m: float | None) -> Floats:
    """Where a new radio may stand: as allowed, or all over the largest connected part of the floor."""
    height_m = outlook.height_m if height_m is None else as_point([0, 0, height_m], "height_m")[2]
    if allowed is not None:
        given_m = positions_from(outlook, allowed, "allowed_m", height_m)
        if len(given_m) > MAX_ALLOWED:
            raise InputError(
                f"allowed_m: {len(given_m):,} positions, past the limit of {MAX_ALLOWED:,}; give fewer"
            )
        return outlook.beside_measured_m(given_m[np.sort(np.unique(given_m, axis=0, return_index=True)[1])])
    # On the floor as a plan shows it, even if the radios hang above the walls.
    points_m = floor_points_m(outlook.area._replace(wall_height_m=math.inf), height_m, _USUAL_CANDIDATES)
    if outlook.area.free.size:
        region = label_regions(outlook.area, points_m)[1]
        points_m = points_m[region == np.bincount(region).argmax()]
    return outlook.beside_measured_m(points_m)


def along_legs(starts_m: Floats, ends_m: Floats, spacing_m: float) -> tuple[Floats, Ints, Floats]:
    """Samples of straight legs, ends included: their positions, their legs, and the meters each stands for."""
    lengths_m = np.linalg.norm(ends_m - starts_m, axis=1)
    gaps = np.ceil(lengths_m / spacing_m - 1e-9).astype(np.int64).clip(1)
    leg = np.repeat(np.arange(len(gaps)), gaps + 1)
    share = (np.arange(len(leg)) - (np.cumsum(gaps + 1) - gaps - 1)[leg]) / gaps[leg]
    stands_for_m = (lengths_m / gaps)[leg] * np.where((share == 0) | (share == 1), 0.5, 1.0)
    return starts_m[leg] + share[:, None] * (ends_m - starts_m)[leg], leg, stands_for_m


def route_points_m(routes_m: list[Floats], count: int, step_m: float | None = None) -> tuple[Floats, Floats]:
    """Points evenly along the routes, and their shares of the length. A lone position counts as one step."""
    walked_m = [
        np.append(0, np.cumsum(np.linalg.norm(np.diff(route_m, axis=0), axis=1))) for route_m in routes_m
    ]
    total_m = sum(own[-1] for own in walked_m)
    if step_m is None:
        step_m = total_m / count or 1.0
    elif not max(total_m / MAX_SERVED, 1e-9) <= step_m < math.inf:
        raise InputError(
            f"step_m: must be at least {max(total_m / MAX_SERVED, 1e-9):.3g} m, for {MAX_SERVED:,} points"
        )
    points_m, shares = [], []
    for route_m, own_m in zip(routes_m, walked_m, strict=True):
        steps = max(math.ceil(own_m[-1] / step_m - 1e-9), 1)
        at_m = (np.arange(steps) + 0.5) * own_m[-1] / steps
        points_m.append(np.column_stack([np.interp(at_m, own_m, axis) for axis in route_m.T]))
        shares.append(np.full(steps, own_m[-1] / steps or step_m))
    return np.vstack(points_m), np.concatenate(shares) / np.concatenate(shares).sum()
