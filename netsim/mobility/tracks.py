"""Where every agent is at every time: straight legs between timed knots."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netsim.core.arrays import Floats, Ints, Point
from netsim.core.batches import in_batches
from netsim.core.environment import NS_PER_S
from netsim.core.jit import kernel, rules


@rules
class Tracks(NamedTuple):
    """An agent stands at its first knot before it, and at its last after. Two knots at once are a jump."""

    starts: Ints  # an agent's knots are starts[agent]:starts[agent + 1], at least one, in time order
    times_ns: Ints
    points_m: Floats  # (knots, 3)
    cursors: Ints  # where each agent's last search ended; it changes no answer
    top_speed_m_per_s: float  # infinite if anything jumps

    def knot_at(self, agent: int, time_ns: int) -> int:
        """The agent's last knot at or before this time, or else its first."""
        times_ns, knot = self.times_ns, self.cursors[agent]
        low, high = self.starts[agent], self.starts[agent + 1]
        if times_ns[knot] > time_ns:
            high = knot
        else:
            low = knot
            if knot + 1 == high or times_ns[knot + 1] > time_ns:
                return int(knot)
            if knot + 2 < high and times_ns[knot + 2] > time_ns:
                high = knot + 2
        while high - low > 1:
            middle = (low + high) >> 1
            if times_ns[middle] <= time_ns:
                low = middle
            else:
                high = middle
        self.cursors[agent] = low
        return int(low)

    def position_at(self, agent: int, time_ns: int) -> Point:
        knot, points_m = self.knot_at(agent, time_ns), self.points_m
        x_m, y_m, z_m = points_m[knot, 0], points_m[knot, 1], points_m[knot, 2]
        elapsed_ns = time_ns - self.times_ns[knot]
        if elapsed_ns <= 0 or knot + 1 == self.starts[agent + 1]:
            return x_m, y_m, z_m
        share = elapsed_ns / (self.times_ns[knot + 1] - self.times_ns[knot])
        return (
            x_m + share * (points_m[knot + 1, 0] - x_m),
            y_m + share * (points_m[knot + 1, 1] - y_m),
            z_m + share * (points_m[knot + 1, 2] - z_m),
        )

    def squared_speed(self, agent: int, time_ns: int) -> float:
        """In (m/s)²."""
        knot, squared_m2 = self.knot_at(agent, time_ns), 0.0
        if time_ns < self.times_ns[knot] or knot + 1 == self.starts[agent + 1]:
            return 0.0
        for axis in range(3):
            squared_m2 += (self.points_m[knot + 1, axis] - self.points_m[knot, axis]) ** 2
        return float(squared_m2 / ((self.times_ns[knot + 1] - self.times_ns[knot]) / NS_PER_S) ** 2)


def make_tracks(counts: Ints, times_s: Floats, points_m: Floats) -> Tracks:
    """From each agent's number of knots, and all the knots by agent and then by time. It keeps `points_m`."""
    starts = np.append(0, np.cumsum(counts)).astype(np.int64)
    points_m = np.require(points_m, np.float64, ["C", "W"])
    # A leg may end later than 64 bits of nanoseconds can tell. It is cut short, at the same velocity.
    times_s, latest_s = np.array(times_s, np.float64), 4e9
    for knot in np.flatnonzero(times_s > latest_s):
        share = (latest_s - times_s[knot - 1]) / (times_s[knot] - times_s[knot - 1])
        points_m[knot] = points_m[knot - 1] + share * (points_m[knot] - points_m[knot - 1])
        times_s[knot] = latest_s
    times_ns = np.empty(len(times_s), np.int64)
    for part in in_batches(len(times_s)):
        times_ns[part] = np.rint(times_s[part] * NS_PER_S)
    return Tracks(starts, times_ns, points_m, starts[:-1].copy(), _top_speed(starts, times_ns, points_m))


def standing_tracks(positions_m: Floats) -> Tracks:
    """Agents that stay at these (count, 3) positions."""
    count = len(positions_m)
    points_m = np.array(positions_m, np.float64, order="C")
    return Tracks(np.arange(count + 1), np.zeros(count, np.int64), points_m, np.arange(count), 0.0)


def some_tracks(tracks: Tracks, agents: range) -> Tracks:
    starts = tracks.starts[agents.start : agents.stop + 1]
    knots, starts = slice(starts[0], starts[-1]), starts - starts[0]
    return Tracks(
        starts, tracks.times_ns[knots], tracks.points_m[knots], starts[:-1].copy(), tracks.top_speed_m_per_s
    )


def joined_tracks(parts: Sequence[Tracks]) -> Tracks:
    """The agents of each part follow those of the one before."""
    if len(parts) == 1:
        return parts[0]
    starts = np.append(0, np.cumsum(np.concatenate([np.diff(part.starts) for part in parts])))
    times_ns, points_m = (
        np.concatenate([part.times_ns for part in parts]),
        np.vstack([part.points_m for part in parts]),
    )
    return Tracks(
        starts, times_ns, points_m, starts[:-1].copy(), max(part.top_speed_m_per_s for part in parts)
    )


@kernel
def positions_at(tracks: Tracks, time_ns: int) -> Floats:
    """(agents, 3)"""
    positions_m = np.empty((len(tracks.cursors), 3))
    for agent in range(len(positions_m)):
        positions_m[agent, 0], positions_m[agent, 1], positions_m[agent, 2] = tracks.position_at(
            agent, time_ns
        )
    return positions_m


@kernel
def _top_speed(starts: Ints, times_ns: Ints, points_m: Floats) -> float:
    top = 0.0
    for agent in range(len(starts) - 1):
        for knot in range(starts[agent], starts[agent + 1] - 1):
            squared_m = 0.0
            for axis in range(3):
                squared_m += (points_m[knot + 1, axis] - points_m[knot, axis]) ** 2
            if squared_m > 1e-18:  # less is rounding
                top = max(top, math.sqrt(squared_m) * NS_PER_S / (times_ns[knot + 1] - times_ns[knot]))
    return top
