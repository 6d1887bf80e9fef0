"""Holding a controller while its robot is off."""

import inspect
from collections.abc import Callable
from typing import Any

from simpy import Event

from netsim.core.errors import InputError
from netsim.robots.robot import Robot


class Pausable:
    """Stands in for a controller's generator. What it waited for is handed over once the robot is on again."""

    def __init__(self, controller: Callable[[Robot], Any], robot: Robot, is_on: bool) -> None:
        generator = controller(robot)
        if not inspect.isgenerator(generator):
            raise InputError(
                "a controller must be a generator function: it takes a robot, and yields SimPy events"
            )
        self.__name__, self.gi_frame = generator.__name__, generator.gi_frame  # for SimPy's messages
        self._generator, self._env, self._is_on = generator, robot.env, is_on
        self.throw = generator.throw
        self._held: tuple[Event, Any] | None = None  # the wait for being on, and what to hand over then

    def send(self, value: Any) -> Any:
        if self._is_on:
            event = self._generator.send(value)
            if isinstance(event, Event):
                return event
            raise InputError(
                f"{self.gi_frame.f_code.co_filename}, line {self.gi_frame.f_lineno}: a controller yielded {event!r}; "  # type: ignore[union-attr]
                "yield only robot.env.timeout(seconds), robot.tick(), robot.receive() or robot.go_to(place)"
            )
        self._held = Event(self._env), value
        return self._held[0]

    def switch(self, on: bool) -> None:
        self._is_on = on
        if on and self._held:
            (wait, value), self._held = self._held, None
            wait.succeed(value)
