"""What a building does to a link. Each term is a measure of the link on the floor plan, times a loss in dB."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from netsim.core.arrays import Floats, Point
from netsim.core.jit import kernel, rules
from netsim.core.numerics import point
from netsim.world.detours import NO_DETOURS, Detours, detours_around
from netsim.world.floor_plan import FloorPlan

# The losses' keys, in the order of `Building.measures`.
TERMS = ("wall_loss_db", "wall_loss_db_per_m", "blocked_loss_db", "detour_loss_db")


@rules
class Building(NamedTuple):
    plan: FloorPlan
    detours: Detours
    losses_db: Floats  # for each of the terms

    def measures(self, a: Point, b: Point, most_walls: float) -> tuple[float, float, float, float]:
        """Walls crossed, meters inside them, how far sight is lost (0 to 1), and doublings of the way around."""
        walls, thickness_m = self.plan.walls_along(a, b, most_walls)
        blocked, doublings = min(walls, 1.0), 0.0
        if 0 < walls <= most_walls and len(self.detours.doublings) > 1:
            ax_m, ay_m = self.plan.to_local(a[0], a[1])
            bx_m, by_m = self.plan.to_local(b[0], b[1])
            doublings = blocked * self.detours.doublings_between(ax_m, ay_m, bx_m, by_m)
        return walls, thickness_m, blocked, doublings

    def loss_db(self, a: Point, b: Point, most_db: float) -> float:
        """A loss past `most_db` may be given as any that is past it."""
        most_walls = most_db / self.losses_db[0] if self.losses_db[0] else math.inf
        measures, loss_db = self.measures(a, b, most_walls), 0.0
        for term in range(len(measures)):
            loss_db += self.losses_db[term] * measures[term]
        return loss_db


def make_building(plan: FloorPlan, losses_db: Mapping[str, float]) -> Building:
    """With the losses by their keys. Detours are worked out only if theirs is among them."""
    detours = detours_around(plan.walls) if "detour_loss_db" in losses_db else NO_DETOURS
    return Building(plan, detours, np.array([losses_db.get(term, 0.0) for term in TERMS], np.float64))


def measure_links(building: Building, a_m: Floats, b_m: Floats) -> Floats:
    """(links, terms), for ends of shape (links, 3) or (3,)."""
    a_m, b_m = (np.array(end, np.float64, order="C") for end in np.broadcast_arrays(a_m, b_m))
    return _measures(building, a_m, b_m)


@kernel
def _measures(building: Building, a_m: Floats, b_m: Floats) -> Floats:
    table = np.empty((len(a_m), len(TERMS)))
    for link in range(len(a_m)):
        measures = building.measures(point(a_m, link), point(b_m, link), math.inf)
        for term in range(len(measures)):
            table[link, term] = measures[term]
    return table
