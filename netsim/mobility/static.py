"""No motion."""

from typing import Literal

from netsim.mobility.base import MotionModel
from netsim.world.floor_plan import FloorPlan
from netsim.world.settings import AgentSettings


class Static(MotionModel):
    """Agents stay where they start, unless a process moves them: for a group in a scenario whose others move."""

    model: Literal["static"]

    def build(self, agents: AgentSettings, plan: FloorPlan | None, duration_s: float) -> None:
        return None
