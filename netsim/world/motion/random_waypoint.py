"""The random waypoint model."""

import math
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from netsim.core.arrays import Bools, Floats, Ints
from netsim.core.errors import InputError, required
from netsim.core.jit import kernel
from netsim.core.settings import Seconds, Whole, setting
from netsim.core.streams import below, branch, uniform
from netsim.world.floor_plan import FloorPlan, local_positions, to_world
from netsim.world.motion.base import MAX_KNOTS, Motion, MotionModel, Speed, check_knots
from netsim.world.placement import Placement
from netsim.world.roadmap import Roadmap, build_roadmap, label_regions, open_roadmap
from netsim.world.settings import AgentSettings
from netsim.world.tracks import Tracks, make_tracks

_PILOT_KNOTS = 20_000


class RandomWaypoint(MotionModel):
    """Each agent walks to a uniformly random free place, around any walls, pauses, and goes on to another."""

    model: Literal["random_waypoint"]
    speed_m_per_s: Speed | Annotated[list[Speed], Field(min_length=2, max_length=2)] = setting(
        1.0, "One speed, or the least and the most of a uniform draw for each trip."
    )
    pause_s: Seconds = setting(0.0, "The wait after each trip.")
    standing: list[Annotated[Whole, Field(ge=0)]] = setting([], "Agents that stay where they start.")

    @model_validator(mode="after")
    def _speeds_rise(self) -> Self:
        if isinstance(self.speed_m_per_s, list) and self.speed_m_per_s[0] > self.speed_m_per_s[1]:
            raise InputError("speed_m_per_s: give the least speed first")
        return self

    def build(self, agents: AgentSettings, plan: FloorPlan | None, duration_s: float) -> Motion:
        return _Wandering(
            self, agents, required(plan, "world", "random waypoints lie in a [world]"), duration_s
        )


class _Trips(NamedTuple):
    """Lengths are in the plan's pixels."""

    width: float
    height: float
    least_speed: float
    most_speed: float
    pause_s: float
    duration_s: float


class _Wandering(Motion):
    def __init__(
        self, settings: RandomWaypoint, agents: AgentSettings, plan: FloorPlan, duration_s: float
    ) -> None:
        self.agent_count = count = agents.resolve_count()
        if max(settings.standing, default=0) >= count:
            raise InputError(f"motion.standing: agents count from 0 to {count - 1}")
        self._plan, self._placement = plan, Placement(plan, agents, count)
        self._moves = ~np.isin(np.arange(count), settings.standing)
        starts_m = self._placement.positions_m(0)[self._moves]
        self._roadmap = open_roadmap()
        if plan.free.size and len(starts_m):
            regions, at_starts = label_regions(plan, starts_m)
            if (at_starts != at_starts[0]).any():
                raise InputError("agents.positions_m: walls part the moving agents; start them in one region")
            self._roadmap = build_roadmap(plan, regions == at_starts[0])
        lengths = np.array([plan.width_m, plan.height_m, *np.full(2, settings.speed_m_per_s)]) / plan.pixel_m
        self._trips = _Trips(*lengths.tolist(), settings.pause_s, duration_s)  # type: ignore[call-arg]
        self._expected_knots = float(count)
        if len(starts_m):
            # One long walk tells how many knots a second takes, before any memory is spent on them.
            pilot = self._walk(self._trips._replace(duration_s=math.inf), 0, starts_m[:1], _PILOT_KNOTS)[1]
            self._expected_knots += len(starts_m) * duration_s * len(pilot) / pilot[-1, 0]
        check_knots(self._expected_knots)

    def tracks(self, key: int) -> Tracks:
        starts_m = self._placement.positions_m(branch(key, 0))
        room = int(1.2 * self._expected_knots) + 4 * self.agent_count
        while True:
            counts, knots = self._walk(self._trips, branch(key, 1), starts_m, room, self._moves)
            if counts[-1]:
                break
            check_knots(room)
            room = min(2 * room, MAX_KNOTS + 1)
        flat_m = to_world(self._plan, knots[:, 1:] * self._plan.pixel_m)
        return make_tracks(counts, knots[:, 0], np.column_stack([flat_m, np.repeat(starts_m[:, 2], counts)]))

    def _walk(
        self, trips: _Trips, key: int, starts_m: Floats, room: int, moves: Bools | None = None
    ) -> tuple[Ints, Floats]:
        starts = local_positions(self._plan, starts_m) / self._plan.pixel_m
        roadmap = self._roadmap._replace(chain=self._roadmap.chain.copy(), turns=self._roadmap.turns.copy())
        counts, knots = np.zeros(len(starts), np.int64), np.empty((room, 3))
        moves = np.ones(len(starts), np.bool_) if moves is None else moves
        return counts, knots[: _wander(roadmap, trips, key, starts, moves, counts, knots)]


@kernel
def _wander(
    roadmap: Roadmap, trips: _Trips, key: int, starts: Floats, moves: Bools, counts: Ints, knots: Floats
) -> int:
    """Fill `knots` with time, x and y, and return how many. Agents that did not fit keep a count of 0."""
    used = 0
    for agent in range(len(starts)):
        if used == len(knots):
            return used
        first, trip, time_s, x, y = used, 0, 0.0, starts[agent, 0], starts[agent, 1]
        knots[used, 0], knots[used, 1], knots[used, 2] = time_s, x, y
        used += 1
        while moves[agent] and time_s < trips.duration_s:
            draws = branch(branch(key, agent), trip)
            trip += 1
            to_x, to_y = uniform(draws, 0) * trips.width, uniform(draws, 1) * trips.height
            if len(roadmap.pixels):
                pixel = roadmap.pixels[below(draws, 2, len(roadmap.pixels))]
                row, column = divmod(pixel, roadmap.clearance.shape[1])
                to_x, to_y = column + uniform(draws, 0) * 0.999, row + uniform(draws, 1) * 0.999
            speed = trips.least_speed + uniform(draws, 3) * (trips.most_speed - trips.least_speed)
            turns = roadmap.find_way(x, y, to_x, to_y)
            for turn in range(turns + (trips.pause_s > 0)):
                if used == len(knots):
                    return used
                if turn == turns:
                    time_s += trips.pause_s
                else:
                    time_s += math.hypot(roadmap.turns[turn, 0] - x, roadmap.turns[turn, 1] - y) / speed
                    x, y = roadmap.turns[turn, 0], roadmap.turns[turn, 1]
                knots[used, 0], knots[used, 1], knots[used, 2] = time_s, x, y
                used += 1
        counts[agent] = used - first
    return used
