"""Floor plans from the occupancy grids in a ROS bag."""

import math
from collections import deque
from pathlib import Path

import numpy as np

from netsim.core.bags.bag import open_bag
from netsim.core.errors import InputError
from netsim.world.floor_plan import FloorPlan, walled_plan

GRID_KINDS = frozenset({"OccupancyGrid"})
_MOST_FREE_PERCENT = 25  # of occupancy, as ROS 2's map_saver has it


def read_grid(path: Path, topic: str | None, unknown_is_floor: bool, option: str) -> FloorPlan:
    """The last grid of the topic, since a map grows while it is made."""
    with open_bag(path) as bag:
        grids = bag.topics_of(GRID_KINDS)
        # A costmap's walls are inflated, and it may cover only the robot's surroundings.
        maps = [own for own in grids if "costmap" not in own]
        topic = bag.choose(topic, grids if topic or not maps else maps, "an occupancy grid", option)
        grid = deque(bag.messages([topic]), maxlen=1)[0].contents
        info, at, turn = grid.info, grid.info.origin.position, grid.info.origin.orientation
        yaw = math.atan2(2 * turn.w * turn.z, turn.w**2 - turn.z**2)
        is_placed = 1e-6 <= info.resolution <= 1e6 and math.isfinite(at.x + at.y + yaw)
        if not (is_placed and len(grid.data) == info.width * info.height):
            raise InputError(f"the last grid of {topic} has no valid size, resolution or origin")
        percent = np.asarray(grid.data).reshape(info.height, info.width)
        free = np.where(percent < 0, unknown_is_floor, percent <= _MOST_FREE_PERCENT)
        if not free.any():
            raise InputError(f"no cell of the last grid of {topic} is free")
    # The message has a 32-bit float, whose 0.05 would be 0.0500000007.
    return walled_plan(free, float(str(np.float32(info.resolution))), at.x, at.y, yaw)
