"""The call that walks a receiver through a scenario's channel."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from netsim.channel.channel import as_point, as_points
from netsim.channel.route import power_along
from netsim.core.errors import located
from netsim.scenario import ScenarioSource, load_scenario
from netsim.scenario.antennas import check_height_meets_antenna
from netsim.scenario.usage import refuse_inert
from netsim.simulation.api import channel_of, chosen_replication
from netsim.simulation.channels import fade_process_of
from netsim.simulation.keys import use_in_map

if TYPE_CHECKING:
    import pandas as pd


def route_power(
    scenario: ScenarioSource,
    transmitter_m: ArrayLike,
    route_m: ArrayLike,
    *,
    spacing_m: float | None = None,
    speed_m_per_s: float = 1.0,
    replication: int | None = None,
) -> "pd.DataFrame":
    """Power from a transmitter along straight lines through `route_m`: path loss, shadowing and fading apart.

    spacing_m: between samples. By default, an eighth of a wavelength, for up to 200,000 samples.
    speed_m_per_s: matters only with `channel.fading.doppler_hz`.
    """
    scenario = load_scenario(scenario)
    replication = chosen_replication(scenario, replication)
    with located(scenario.source):
        refuse_inert([use_in_map(scenario, along_route=True)])
        fades = fade_process_of(scenario, replication)
    channel = channel_of(scenario, replication, fades)
    source_m = as_point(transmitter_m, "transmitter", channel.height_m)
    if np.size(transmitter_m) == 2:
        check_height_meets_antenna(scenario, source_m.tolist(), "transmitter")
    corners_m = as_points(route_m, "route", channel.height_m)
    return power_along(channel, fades, source_m, corners_m, spacing_m, speed_m_per_s)
