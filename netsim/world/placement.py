"""Where agents start."""

from collections.abc import Sequence

import numpy as np

from netsim.core.arrays import Floats, Int32s
from netsim.core.errors import InputError, required
from netsim.core.streams import uniforms
from netsim.world.floor_plan import FloorPlan, is_free, to_world
from netsim.world.settings import AgentSettings


def with_heights(positions_m: Sequence[Sequence[float]], height_m: float) -> Floats:
    """(count, 3) from positions of two or three numbers. A missing height is `height_m`."""
    return np.array([(*position, height_m)[:3] for position in positions_m], np.float64).reshape(-1, 3)


def check_free(plan: FloorPlan, positions_m: Floats, key: str) -> None:
    for index in np.flatnonzero(~is_free(plan, positions_m))[:1]:
        x_m, y_m = positions_m[index, :2]
        raise InputError(
            f"{key}: number {index}, ({x_m:g}, {y_m:g}), is in a wall or outside the world; move it"
        )


class Placement:
    """The given positions, or else uniform ones in the largest connected free region."""

    def __init__(self, plan: FloorPlan | None, agents: AgentSettings, count: int) -> None:
        self._count, self._height_m = count, agents.height_m
        self._given_m = with_heights(agents.positions_m, agents.height_m) if agents.positions_m else None
        if self._given_m is not None:
            if plan is not None:
                check_free(plan, self._given_m, "agents.positions_m")
            return
        self._plan = required(plan, "world", "agents need a [world] to start in, or agents.positions_m")
        if self._plan.free.size:
            from scipy import ndimage

            regions = ndimage.label(self._plan.free)[0].ravel()
            self._pixels = np.flatnonzero(regions == 1 + np.bincount(regions)[1:].argmax())

    def positions_m(self, key: int) -> Floats:
        """(count, 3). An agent's place does not depend on how many others there are."""
        if self._given_m is not None:
            return self._given_m.copy()
        plan = self._plan
        draws = uniforms(key, 3 * self._count).reshape(-1, 3)
        if plan.free.size:
            row, column = np.divmod(
                self._pixels[(draws[:, 2] * len(self._pixels)).astype(int)], plan.free.shape[1]
            )
            local_m = (np.stack([column, row], axis=-1) + draws[:, :2] * 0.999) * plan.pixel_m
        else:
            local_m = draws[:, :2] * (plan.width_m, plan.height_m)
        return np.column_stack([to_world(plan, local_m), np.full(self._count, self._height_m)])


def nearest_pairs(positions_m: Floats, neighbors: int = 8) -> Int32s:
    """(pairs, 2), lower number first: each agent with its nearest others."""
    from scipy.spatial import KDTree

    count = len(positions_m)
    near = KDTree(positions_m).query(positions_m, np.arange(1, min(neighbors + 1, count) + 1))[1]
    own = np.arange(count)[:, None]
    codes = np.unique((np.minimum(own, near) * count + np.maximum(own, near))[near != own])
    return np.column_stack(np.divmod(codes, count)).astype(np.int32)
