"""Where each agent is: on its track, or wherever it was last put."""

from typing import NamedTuple

import numpy as np

from netsim.core.arrays import Bools, Floats, Point
from netsim.core.jit import rules
from netsim.core.numerics import point
from netsim.mobility.tracks import Tracks, positions_at, standing_tracks

_NO_TRACKS = standing_tracks(np.zeros((0, 3)))


@rules
class Mobility(NamedTuple):
    positions_m: Floats  # (agents, 3), of those that follow no track
    follows_track: Bools
    tracks: Tracks  # of all agents, or of none

    def position_at(self, agent: int, time_ns: int) -> Point:
        if self.follows_track[agent]:
            return self.tracks.position_at(agent, time_ns)
        return point(self.positions_m, agent)

    def squared_speed(self, agent: int, time_ns: int) -> float:
        """In (m/s)²."""
        return self.tracks.squared_speed(agent, time_ns) if self.follows_track[agent] else 0.0


def standing(positions_m: Floats) -> Mobility:
    """It keeps the array."""
    return Mobility(positions_m, np.zeros(len(positions_m), np.bool_), _NO_TRACKS)


def on_tracks(tracks: Tracks) -> Mobility:
    follows_track = (np.diff(tracks.starts) > 1) & (tracks.top_speed_m_per_s > 0)
    return Mobility(tracks.points_m[tracks.starts[:-1]], follows_track, tracks)


def all_positions_m(mobility: Mobility, time_ns: int) -> Floats:
    """(agents, 3)"""
    if not mobility.follows_track.any():
        return mobility.positions_m.copy()
    return np.where(
        mobility.follows_track[:, None], positions_at(mobility.tracks, time_ns), mobility.positions_m
    )
