"""What a model of motion provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from netsim.core.arrays import Floats
from netsim.core.errors import InputError, located
from netsim.core.settings import Duration, Position, Settings, setting
from netsim.mobility.tracks import Tracks
from netsim.world.floor_plan import FloorPlan
from netsim.world.settings import MAX_AGENTS, AgentSettings

MAX_KNOTS = 30_000_000
Speed = Annotated[float, Field(ge=1e-6, le=1e6)]


class Motion(ABC):
    """Made once for all replications."""

    agent_count: int
    # (agents, 2): each is there from its first time, at least 0, until just before its second, which may be
    # infinite. The two are equal for one that left before the run. None if all are always there.
    presence_s: Floats | None = None

    @abstractmethod
    def tracks(self, key: int) -> Tracks:
        """Those of the replication with this key."""


class FixedMotion(Motion):
    """The same in every replication."""

    def __init__(self, tracks: Tracks, agents: AgentSettings, presence_s: Floats | None = None) -> None:
        if agents.positions_m is not None:
            raise InputError("agents.positions_m: this [motion] says where agents start; remove the key")
        if len(tracks.cursors) > MAX_AGENTS:
            raise InputError(f"motion: more than the limit of {MAX_AGENTS:,} agents")
        with located("agents"):
            self.agent_count = agents.resolve_count(implied=len(tracks.cursors))
        self._tracks, self.presence_s = tracks, presence_s

    def tracks(self, key: int) -> Tracks:
        return self._tracks._replace(cursors=self._tracks.cursors.copy())


class MotionModel(Settings):
    """Keys that every model has. They apply to a run of motion alone."""

    step_s: Duration = setting(0.1, "In a run of motion alone, the time between samples of the links.")
    base_m: Position | None = setting(
        None, "In a run of motion alone, short for a group `base` of one agent here, numbered −1."
    )
    base_deg: Position | None = setting(
        None, "The same as latitude, longitude and optionally height in meters, in place of `base_m`."
    )
    pairs: Literal["all", "base"] = setting(
        "all", 'In a run of motion alone, the links that exist: all, or only those to the `"base"`.'
    )

    @abstractmethod
    def build(self, agents: AgentSettings, plan: FloorPlan | None, duration_s: float) -> Motion | None:
        """None if nothing moves."""


def joined_presence_s(parts: Sequence[Floats | None], counts: Sequence[int], start_s: float) -> Floats | None:
    """A motion's `presence_s`, from that of each file on the files' clock, and the agents in each."""
    if all(part is None for part in parts):
        return None
    spans_s = [
        np.tile([0, np.inf], (count, 1)) if part is None else np.maximum(part - start_s, 0)
        for part, count in zip(parts, counts, strict=True)
    ]
    return np.vstack(spans_s)


def check_knots(count: float) -> None:
    if count > MAX_KNOTS:
        raise InputError(
            f"motion: the tracks would pass the limit of {MAX_KNOTS:,} turns and stops; "
            "use fewer agents, lower speeds or a shorter duration_s"
        )
