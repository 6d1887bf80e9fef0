"""The [[changes]] of a scenario: agents that come and go, and channels that are taken for a time."""

from typing import Literal, Self

from pydantic import model_validator

from netsim.core.arrays import Floats
from netsim.core.errors import InputError
from netsim.core.settings import MAX_TIME_S, Seconds, Settings, Whole, setting


class Change(Settings):
    """One change during the run. An agent whose first change is `join` is absent until then."""

    time_s: Seconds = setting(..., "When.")
    action: Literal["join", "leave", "jam", "primary_user", "clear"] = setting(
        ..., "`join` or `leave` for agents. `jam` or `primary_user` takes channels until `clear`."
    )
    agents: list[Whole] = setting([], "Who joins or leaves.")
    channels: list[Whole] = setting([], "Which are taken or cleared.")

    @model_validator(mode="after")
    def _has_targets(self) -> Self:
        needed, other = ("agents", "channels") if self.action in {"join", "leave"} else ("channels", "agents")
        if not getattr(self, needed) or getattr(self, other):
            raise InputError(f"{self.action} takes a list of {needed}, and no {other}")
        return self


def in_order(changes: list[Change], agents: int, channels: int) -> list[Change]:
    for place, change in enumerate(changes):
        for key, count in (("agents", agents), ("channels", channels)):
            if not all(0 <= number < count for number in getattr(change, key)):
                raise InputError(f"changes[{place}].{key}: they count from 0 to {count - 1}")
    return sorted(changes, key=lambda change: change.time_s)


def late_agents(ordered: list[Change]) -> list[int]:
    first_actions = {agent: change.action for change in reversed(ordered) for agent in change.agents}
    return [agent for agent, action in first_actions.items() if action == "join"]


def presence_changes(presence_s: Floats, first_agent: int) -> list[Change]:
    """For agents that a trace has on the road only from one time until another."""
    changes = []
    for agent, (appears_s, leaves_s) in enumerate(presence_s.tolist(), first_agent):
        if 0 < appears_s < leaves_s:
            changes.append(Change(time_s=min(appears_s, MAX_TIME_S), action="join", agents=[agent]))
        if leaves_s < MAX_TIME_S:
            changes.append(Change(time_s=leaves_s * (appears_s < leaves_s), action="leave", agents=[agent]))
    return changes
