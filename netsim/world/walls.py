"""How many walls a link crosses, as a person would count them on a scanned map.

Counting runs of blocked pixels would make dozens of walls of one ragged edge. So a link reads a smooth map of the
distance to the nearest obstacle. Each close approach is a wall, or part of one, and the link must get well clear
before the next counts. Lengths here are in cells of about `_CELL_M`, whatever the size of the plan's pixels.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netsim.core.arrays import Bools
from netsim.core.jit import rule, rules

_CELL_M = 0.1
_MOST_CELLS, _MOST_SPLIT_CELLS = 16_000_000, 2_000_000  # cells grow to keep a vast plan quick to read
_LEAST_WALL_M = 0.5  # anything smaller is a post, a chair or noise
_SOLID_M_PER_WALL = 4.0  # what a scan could not see into has about one wall for each room's width
# Distances from the center of the nearest blocked cell.
_WHOLE_WALL = 1.25  # a link that crosses any wall, even a thin diagonal one, has a sample this close
_NO_WALL = 2.75
_FULL = _NO_WALL - _WHOLE_WALL
_RAGGED = 1.25  # a link that draws away by less than this is still at the same wall
_CLEAR = _NO_WALL + _RAGGED
_SOLID = -2.0  # deeper than any ordinary wall
_CORE = -4.0  # deeper than this is not wall but unmapped space, and adds no thickness
_STEP = 1.5  # between samples
_HALF_GAP = 2  # gaps up to twice this are filled
_MARGIN = 8  # of open floor around the plan


@rules
class Walls(NamedTuple):
    distances: NDArray[np.float32]  # [row, column], to the nearest obstacle; negative inside one
    cell_m: float

    def crossed(self, ax_m: float, ay_m: float, bx_m: float, by_m: float) -> tuple[float, float]:
        """The walls between two points along the plan's own axes, and the meters inside them.

        An end deep in an obstacle has crossed half its face.
        """
        if not self.distances.size:
            return 0.0, 0.0
        if (bx_m, by_m) < (ax_m, ay_m):  # always walked one way, so that both directions agree
            ax_m, ay_m, bx_m, by_m = bx_m, by_m, ax_m, ay_m
        scale, shift = 1 / self.cell_m, _MARGIN - 0.5
        ax, ay = self.stepped_back(ax_m * scale + shift, ay_m * scale + shift)
        bx, by = self.stepped_back(bx_m * scale + shift, by_m * scale + shift)
        rows, columns = self.distances.shape
        enter, leave = part_within(ax, ay, bx - ax, by - ay, columns - 1, rows - 1)
        length = math.sqrt((bx - ax) ** 2 + (by - ay) ** 2)
        if not (enter < leave and length):
            return 0.0, 0.0
        along_x, along_y = (bx - ax) / length, (by - ay) / length
        walked, end = enter * length, leave * length
        # `level` follows the nearness up at once, and down only once the link has drawn `_RAGGED` away.
        level = max(_nearness(self.distance_at(ax + walked * along_x, ay + walked * along_y)), 0.0)
        rises, solid, inside = level / 2, 0.0, 0.0
        walked += _STEP / 2
        while walked < end:
            x, y = ax + walked * along_x, ay + walked * along_y
            # The nearest cell is within 1 of the truth, which is enough to stride over open floor and solid.
            rough = self.distances[np.uint64(y + 0.5), np.uint64(x + 0.5)]
            if rough > _CLEAR + 1:
                level, walked = 0.0, walked + _whole_steps(rough - _NO_WALL - 1)
            elif rough < _CORE - 2 and level == _FULL:
                stride = _whole_steps(_CORE - 2 - rough)
                solid, walked = solid + min(stride, end - walked), walked + stride
            else:
                distance = self.distance_at(x, y)
                nearness = _nearness(distance)
                rises += max(nearness - level, 0.0)
                level = min(max(level, nearness), nearness + _RAGGED)
                step = min(_STEP, end - walked)
                solid += step * min(max(_SOLID + 1 - distance, 0.0), 1.0)
                # A face is half a cell from the last center. A ramp one step wide hides where samples fall.
                inside += step * min(max(min(0.5 - distance, distance - _CORE) / _STEP + 0.5, 0.0), 1.0)
                walked += _STEP
        nearness = _nearness(self.distance_at(ax + end * along_x, ay + end * along_y))
        rises += max(nearness - level, 0.0) - max(nearness, 0.0) / 2
        return rises / _FULL + solid * self.cell_m / _SOLID_M_PER_WALL, inside * self.cell_m

    def floor(self, most_cells: int) -> tuple[Bools, float]:
        """The plan's cells that are outside every wall, joined until they are few enough, and their side."""
        blocked = self.distances[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN] <= 0
        joined = math.ceil(math.sqrt(blocked.size / most_cells))
        return ~_joined(blocked, joined), self.cell_m * joined

    def stepped_back(self, x: float, y: float) -> tuple[float, float]:
        """An end moved clear of a wall beside it, so that a radio on a wall is wholly on its own side."""
        for _ in range(2):
            lack = min(_NO_WALL - self.distance_at(x, y), _NO_WALL)
            if lack <= 0:
                break
            slope_x = (self.distance_at(x + 1, y) - self.distance_at(x - 1, y)) / 2
            slope_y = (self.distance_at(x, y + 1) - self.distance_at(x, y - 1)) / 2
            x, y = x + lack * slope_x, y + lack * slope_y
        return x, y

    def distance_at(self, x: float, y: float) -> float:
        """Interpolated between the centers of cells. Beyond the margin it is as at the margin."""
        distances = self.distances
        rows, columns = distances.shape
        x, y = min(max(x, 0.0), columns - 1.001), min(max(y, 0.0), rows - 1.001)
        column, row = int(x), int(y)
        # Unsigned, which spares the check for an index from the end.
        left, right, low, high = np.uint64(column), np.uint64(column + 1), np.uint64(row), np.uint64(row + 1)
        below = distances[low, left] + (x - column) * (distances[low, right] - distances[low, left])
        above = distances[high, left] + (x - column) * (distances[high, right] - distances[high, left])
        return float(below + (y - row) * (above - below))


NO_WALLS = Walls(np.zeros((0, 0), np.float32), 1.0)


@rule
def _nearness(distance: float) -> float:
    return _NO_WALL - min(max(distance, _WHOLE_WALL), _CLEAR)


@rule
def _whole_steps(room: float) -> float:
    """To the first sample beyond `room`, so that a stride moves none of the later ones."""
    return float(np.floor(room * (1 / _STEP)) + 1) * _STEP


@rule
def part_within(
    x: float, y: float, span_x: float, span_y: float, width: int, height: int
) -> tuple[float, float]:
    """The range of t in [0, 1] for which (x, y) + t·span is in a rectangle at the origin. It may be empty."""
    enter_x, leave_x = _inside(x, span_x, width)
    enter_y, leave_y = _inside(y, span_y, height)
    return max(0.0, enter_x, enter_y), min(1.0, leave_x, leave_y)


@rule
def _inside(start: float, span: float, size: int) -> tuple[float, float]:
    if span == 0:
        return (0.0, 1.0) if 0 <= start < size else (1.0, 0.0)
    low, high = -start / span, (size - start) / span
    return min(low, high), max(low, high)


def find_walls(free: Bools, pixel_m: float) -> Walls:
    from scipy import ndimage

    blocked, cell_m = _in_cells(~free, pixel_m)
    blocked = np.pad(_without_specks(blocked, cell_m), _MARGIN)
    if not blocked.any():
        return NO_WALLS
    distances = ndimage.distance_transform_edt(~blocked).astype(np.float32)
    # Measuring back from a wider outline fills the gaps and notches that a scan leaves.
    near = distances <= _HALF_GAP
    distances[near] = np.minimum(distances, _HALF_GAP + 1 - ndimage.distance_transform_edt(near))[near]
    return Walls(distances, cell_m)


def _in_cells(blocked: Bools, pixel_m: float) -> tuple[Bools, float]:
    """Coarse pixels are split. Fine ones are joined, and block their cell if any does."""
    split = min(round(pixel_m / _CELL_M), math.isqrt(_MOST_SPLIT_CELLS // blocked.size))
    if split > 1:
        return blocked.repeat(split, axis=0).repeat(split, axis=1), pixel_m / split
    joined = max(round(_CELL_M / pixel_m), math.ceil(math.sqrt(blocked.size / _MOST_CELLS)))
    return _joined(blocked, joined), pixel_m * joined


def _joined(blocked: Bools, side: int) -> Bools:
    for axis in (0, 1):
        blocked = np.logical_or.reduceat(blocked, np.arange(0, blocked.shape[axis], side), axis)
    return blocked


def _without_specks(blocked: Bools, cell_m: float) -> Bools:
    """The dots of a thinly scanned wall are one thing, and what the plan's edge cuts off may be large."""
    from scipy import ndimage

    square = np.ones((3, 3), np.bool_)
    things = ndimage.label(ndimage.binary_dilation(blocked, square), square)[0] * blocked
    sides = [max(span.stop - span.start for span in box) for box in ndimage.find_objects(things)]
    large = np.array([0, *sides]) * cell_m >= _LEAST_WALL_M - 1e-9
    large[things[[0, -1]]] = large[things[:, [0, -1]]] = True
    kept: Bools = large[things] & blocked
    return kept
