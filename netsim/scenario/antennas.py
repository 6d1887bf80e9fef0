"""An antenna belongs to a place, and does nothing unless a radio stands there."""

import math
import warnings

from netsim.channel.path_loss.antennas import SAME_PLACE_M
from netsim.core.errors import ModelWarning
from netsim.scenario.schema import Scenario


def check_antennas_have_radios(scenario: Scenario) -> None:
    antennas = (scenario.channel.antennas if scenario.channel else None) or []
    placed_m = [own.position_m for own in antennas if own.position_m]
    if not placed_m:
        return
    standing_m = [[*own, scenario.agents.height_m][:3] for own in scenario.given_positions_m]
    for group in scenario.all_groups.values():
        routes_m = getattr(group.motion, "routes_m", ())
        standing_m += [[*own, group.height_m][:3] for route_m in routes_m for own in route_m]
    for at_m in placed_m:
        if all(math.dist(at_m, own) > SAME_PLACE_M for own in standing_m):
            text = f"channel.antennas: the scenario places no radio at {at_m}, so that antenna may have no effect"
            warnings.warn(f"{text}; give it a radio's own x, y and height", ModelWarning, stacklevel=1)
