"""How much longer the way around the walls is than the straight line, between any two points.

A table holds the answer for the hubs of a lattice over the floor. Each end of a link takes the hubs around it that
are on its own side of the walls, so the answer is smooth within a room and costs the same on any plan.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netsim.core.arrays import Bools, Floats, Int32s, Ints
from netsim.core.jit import kernel, rules
from netsim.world.walls import Walls

MOST_DOUBLINGS = 2.0  # a way four times as long as the line is as good as none
_HUBS, _LEAST_SPACING_M = 1000, 0.3
_MOST_CELLS = 1_000_000
_LEAST_LENGTH_M = 1.0
_SIGHT_SPACINGS = 3.2  # hubs this near are joined if they see each other, so that ways do not zigzag
_Four = tuple[float, float, float, float]


@rules
class Detours(NamedTuple):
    """Hub 0 stands for anywhere that has no way to the others."""

    doublings: NDArray[np.float32]  # [hub, hub]: log2 of the way's length over the line's
    lattice: Int32s  # [row, column]: the hub there
    nearest: Int32s  # [row, column] of cells: the hub with the shortest way to it
    cell_m: float
    spacing: int  # of the lattice, in cells

    def doublings_between(self, ax_m: float, ay_m: float, bx_m: float, by_m: float) -> float:
        """Between two points along the plan's own axes."""
        if (bx_m, by_m) < (ax_m, ay_m):  # summed in one order, so that both directions agree
            ax_m, ay_m, bx_m, by_m = bx_m, by_m, ax_m, ay_m
        hubs_a, shares_a = self.hubs_around(ax_m, ay_m)
        hubs_b, shares_b = self.hubs_around(bx_m, by_m)
        total = 0.0
        for a in range(4):
            for b in range(4):
                total += shares_a[a] * shares_b[b] * self.doublings[hubs_a[a], hubs_b[b]]
        return total

    def hubs_around(self, x_m: float, y_m: float) -> tuple[tuple[int, int, int, int], _Four]:
        """Four hubs and their shares, which sum to 1."""
        rows, columns = self.nearest.shape
        x, y = min(max(x_m / self.cell_m, 0.5), columns - 0.5), min(max(y_m / self.cell_m, 0.5), rows - 0.5)
        own = self.nearest[int(y), int(x)]
        x, y = (x - 0.5) / self.spacing, (y - 0.5) / self.spacing
        column, row = int(x), int(y)
        right, up = x - column, y - row
        first, a = self.corner(own, row, column, (1 - right) * (1 - up))
        second, b = self.corner(own, row, column + 1, right * (1 - up))
        third, c = self.corner(own, row + 1, column, (1 - right) * up)
        fourth, d = self.corner(own, row + 1, column + 1, right * up)
        scale = 1 / (a + b + c + d)
        return (first, second, third, fourth), (a * scale, b * scale, c * scale, d * scale)

    def corner(self, own: int, row: int, column: int, share: float) -> tuple[int, float]:
        """A hub behind a wall has no share. The point's own stands in, in case all four are."""
        hub = self.lattice[row, column]
        on_this_side = min(2 - 2 * self.doublings[own, hub], 1.0)
        if on_this_side > 0:
            return hub, share * on_this_side + 1e-6
        return own, 1e-6


NO_DETOURS = Detours(
    np.zeros((1, 1), np.float32), np.zeros((2, 2), np.int32), np.zeros((1, 1), np.int32), 1.0, 1
)
_kept: dict[tuple[object, ...], Detours] = {}


def detours_around(walls: Walls) -> Detours:
    """The last plan's are kept, since every replication asks again."""
    key = hash(walls.distances.tobytes()), walls.distances.shape, walls.cell_m
    if key not in _kept:
        _kept.clear()
        _kept[key] = _find_detours(walls) if walls.distances.size else NO_DETOURS
    return _kept[key]


def _find_detours(walls: Walls) -> Detours:
    from scipy import ndimage
    from scipy.sparse import coo_array, csgraph
    from scipy.spatial.distance import cdist

    floor, cell_m = walls.floor(_MOST_CELLS)
    spacing = math.ceil(max(math.sqrt(floor.sum() / _HUBS), _LEAST_SPACING_M / cell_m - 1e-9))
    row, column = np.nonzero(floor[::spacing, ::spacing])
    count = len(row) + 1
    if count == 1:
        return NO_DETOURS
    lattice = np.zeros(np.array(floor.shape) // spacing + 2, np.int32)
    lattice[row, column] = np.arange(1, count)
    hub_cells = (row * floor.shape[1] + column) * spacing
    hubs_m = (np.column_stack([column, row]) * spacing + 0.5) * cell_m

    start, end, steps = _steps(floor)
    graph = coo_array((steps * cell_m, (start, end)), (floor.size,) * 2)
    to_hub_m, _, source = csgraph.dijkstra(graph, False, hub_cells, return_predecessors=True, min_only=True)
    nearest = np.where(source < 0, 0, np.searchsorted(hub_cells, source) + 1).astype(np.int32)

    # Hubs whose territories touch are joined through the best place where they do.
    joins_m = np.full((count, count), np.inf)
    border = nearest[start] != nearest[end]
    start, end = start[border], end[border]
    np.minimum.at(
        joins_m, (nearest[start], nearest[end]), to_hub_m[start] + to_hub_m[end] + steps[border] * cell_m
    )
    lines_m = cdist(hubs_m, hubs_m)
    one, other = np.nonzero(np.triu(lines_m < _SIGHT_SPACINGS * spacing * cell_m, 1))
    clear = _crossed(walls, hubs_m[one], hubs_m[other]) < 0.5
    joins_m[one[clear] + 1, other[clear] + 1] = lines_m[one[clear], other[clear]]
    ways_m = csgraph.dijkstra(csgraph.csgraph_from_dense(joins_m[1:, 1:], null_value=np.inf), directed=False)

    doublings = np.full((count, count), MOST_DOUBLINGS, np.float32)
    ratios = np.maximum(ways_m, _LEAST_LENGTH_M) / np.maximum(lines_m, _LEAST_LENGTH_M)
    doublings[1:, 1:] = np.log2(ratios).clip(0, MOST_DOUBLINGS)
    nearest_floor = ndimage.distance_transform_edt(~floor, return_distances=False, return_indices=True)
    return Detours(doublings, lattice, nearest.reshape(floor.shape)[tuple(nearest_floor)], cell_m, spacing)


def _steps(floor: Bools) -> tuple[Ints, Ints, Floats]:
    """From each cell of the floor to those beside it, and how far. A diagonal step needs all four cells."""
    cells = np.arange(floor.size).reshape(floor.shape)
    across, up = floor[:, :-1] & floor[:, 1:], floor[:-1] & floor[1:]
    square, columns = across[:-1] & across[1:], floor.shape[1]
    starts = [cells[:, :-1][across], cells[:-1][up], cells[:-1, :-1][square], cells[:-1, 1:][square]]
    counts, start = list(map(len, starts)), np.concatenate(starts)
    end = start + np.repeat([1, columns, columns + 1, columns - 1], counts)
    return start, end, np.repeat(np.sqrt([1, 1, 2, 2]), counts)


@kernel
def _crossed(walls: Walls, a_m: Floats, b_m: Floats) -> Floats:
    counts = np.empty(len(a_m))
    for link in range(len(a_m)):
        counts[link] = walls.crossed(a_m[link, 0], a_m[link, 1], b_m[link, 0], b_m[link, 1], 1.0)[0]
    return counts
