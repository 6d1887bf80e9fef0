"""The [[changes]] of a scenario, played through the calls that a user's process would make."""

from collections.abc import Callable
from typing import Protocol

from netsim.access.changes import Change
from netsim.core.environment import Environment, Process, to_ns


class Changeable(Protocol):
    env: Environment
    is_steered: bool

    def switch_on(self, agent: int) -> None: ...

    def switch_off(self, agent: int) -> None: ...

    def jam(self, channel: int, primary_user: bool = False) -> None: ...

    def clear(self, channel: int) -> None: ...


def schedule_changes(
    simulation: Changeable, changes: list[Change], then: Callable[[], None] = lambda: None
) -> None:
    """`then` is called once no more are to come."""
    due = [change for change in changes if to_ns(change.time_s) < simulation.env.end_ns]

    def play() -> Process:
        for change in due:
            yield simulation.env.at(to_ns(change.time_s), 0)
            was_steered = simulation.is_steered
            for agent in change.agents:
                (simulation.switch_on if change.action == "join" else simulation.switch_off)(agent)
            for channel in change.channels:
                if change.action == "clear":
                    simulation.clear(channel)
                else:
                    simulation.jam(channel, change.action == "primary_user")
            simulation.is_steered = was_steered
        then()

    if due:
        simulation.env.process(play())
    else:
        then()
