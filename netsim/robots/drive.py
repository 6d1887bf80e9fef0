"""One robot's motion: at a velocity, or to a goal."""

import math
from collections.abc import Callable
from typing import NamedTuple

from simpy import Event

from netsim.core.arrays import Point
from netsim.core.environment import FRAME_END, Environment
from netsim.core.errors import InputError
from netsim.core.events import EventLog
from netsim.robots import legs
from netsim.robots.ways import Ways

USUAL_SPEED_M_PER_S = 1.0
STILL = 0.0, 0.0, 0.0


class Ground(NamedTuple):
    """What all robots of a run drive on. The functions are those of `legs`, bound to its floor."""

    env: Environment
    log: EventLog
    ways: Ways
    bounds_m: tuple[float, float, float, float] | None  # left, bottom, right and top of a world without walls
    position_at: Callable[..., Point]
    drive: Callable[..., int]
    drive_to: Callable[..., int]
    free_ahead_m: Callable[..., float]
    refusal: str | None  # why no robot may be driven


class Drive:
    """While its robot is off it stands, and afterwards it goes on as it was told."""

    __slots__ = (
        "_agent",
        "_arrival",
        "_ground",
        "_order",
        "_speed",
        "_top_speed",
        "goal",
        "is_on",
        "velocity",
    )

    def __init__(self, ground: Ground, agent: int, top_speed_m_per_s: float | None, is_on: bool) -> None:
        self._ground, self._agent, self._top_speed = ground, agent, top_speed_m_per_s or math.inf
        self.velocity: Point | None = None  # as it was set; None until the robot is first driven
        self.goal: Point | None = None
        self.is_on, self._speed = is_on, USUAL_SPEED_M_PER_S
        self._order = 0  # counts the changes of course, so that a turn of an earlier one is ignored
        self._arrival: Event | None = None

    def set_velocity(self, velocity: Point) -> None:
        if self.goal is not None:
            self._end_goal(reached=False)
        self.velocity = velocity
        if self.is_on:
            self._start_leg(self._ground.drive, velocity, self._top_speed)

    def set_goal(self, goal: Point, speed_m_per_s: float | None = None) -> None:
        if not self.can_reach(goal):
            raise InputError(
                f"agent {self._agent} has no way to ({goal[0]:g}, {goal[1]:g}), which is in a wall, cut off or "
                "outside the world; ask robot.can_reach first"
            )
        if self._arrival is not None:
            self._end_goal(reached=False)
        usual = USUAL_SPEED_M_PER_S if self._top_speed == math.inf else self._top_speed
        self.goal, self.velocity, self._speed = goal, STILL, min(speed_m_per_s or usual, self._top_speed)
        self.resume()

    def can_reach(self, goal: Point) -> bool:
        ground = self._ground
        if bounds_m := ground.bounds_m:
            return bounds_m[0] <= goal[0] <= bounds_m[2] and bounds_m[1] <= goal[1] <= bounds_m[3]
        return ground.ways.connects(ground.position_at(self._agent, ground.env.now_ns), goal)

    def arrival(self) -> Event:
        """For the present goal. It gives whether that was reached, or else replaced."""
        self._arrival = Event(self._ground.env)
        return self._arrival

    def switch(self, on: bool) -> None:
        self.is_on = on
        if on:
            self.resume()
        elif self.velocity is not None:
            self._order += 1
            self._start_leg(self._ground.drive, STILL, math.inf)

    def resume(self) -> None:
        """From wherever the robot is now."""
        ground = self._ground
        self._order += 1
        if not self.is_on or self.velocity is None:
            return
        if self.goal is None:
            self._start_leg(ground.drive, self.velocity, self._top_speed)
        elif not ground.ways.has_walls:
            self._follow([self.goal], self._order)
        elif self.can_reach(self.goal):
            self._follow(
                ground.ways.turns(ground.position_at(self._agent, ground.env.now_ns), self.goal), self._order
            )
        else:  # it was put down elsewhere
            self._end_goal(reached=False)

    def _follow(self, turns: list[Point], order: int) -> None:
        if order != self._order:
            return
        if not turns:
            self._end_goal(reached=True)
            return
        env, lasts_ns = self._ground.env, self._start_leg(self._ground.drive_to, turns[0], self._speed)
        if env.now_ns + lasts_ns <= env.end_ns:
            env.at(env.now_ns + lasts_ns, FRAME_END).callbacks.append(
                lambda _: self._follow(turns[1:], order)
            )

    def _end_goal(self, reached: bool) -> None:
        arrival, self._arrival, self.goal = self._arrival, None, None
        self._order += 1
        if arrival is not None:
            arrival.succeed(reached)

    def _start_leg(self, start: Callable[..., int], toward: Point, speed: float) -> int:
        ground, (x, y, z) = self._ground, toward
        if ground.refusal:
            raise InputError(ground.refusal)
        while (lasts_ns := start(self._agent, ground.env._now, x, y, z, speed)) == legs.LOG_IS_FULL:
            ground.log.flush()
        if lasts_ns == legs.NOT_FINITE:
            raise InputError(f"agent {self._agent} was given ({x:g}, {y:g}, {z:g}); give finite numbers")
        return lasts_ns
