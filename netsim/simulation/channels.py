"""A scenario's floor plan, its channel, and how long its fades last."""

from netsim.channel.carrier import Carrier
from netsim.channel.fading.clarke import FadeProcess
from netsim.channel.propagation import Propagation
from netsim.core.errors import InputError, required
from netsim.core.streams import stream_key
from netsim.scenario import Scenario
from netsim.world.floor_plan import FloorPlan


def floor_plan_of(scenario: Scenario) -> FloorPlan | None:
    return scenario.world.floor_plan() if scenario.world else None


def carrier_of(scenario: Scenario) -> Carrier:
    radios = [group.radio for group in (scenario.groups or {}).values() if group.radio]
    given = {radio.frequency_hz for radio in (scenario.radio, *radios)} - {None}
    if len(given) > 1:
        raise InputError(
            "radio.frequency_hz: there is one [channel], so all groups share one carrier; "
            "to keep groups apart, give them different spectrum channels"
        )
    return Carrier(given.pop() if given else None)


def propagation_of(
    scenario: Scenario,
    plan: FloorPlan | None,
    replication: int,
    fades: FadeProcess | None = None,
    shadowed: bool = True,
) -> Propagation:
    """Without `fades`, they last only if the scenario asks for that."""
    channel = required(scenario.channel, "channel", "these links need a [channel] with a path_loss")
    radios = [scenario.radio, *(group.radio for group in (scenario.groups or {}).values() if group.radio)]
    if channel.fit and any(radio.tx_power_dbm for radio in radios):
        channel.fit.require_tx_power("radio.tx_power_dbm: setting it")
    if fades is None and asks_for_lasting_fades(scenario):
        fades = fade_process_of(scenario, replication, can_follow_route=False)
    heights_m = {(*position_m, scenario.agents.height_m)[2] for position_m in scenario.given_positions_m}
    return channel.build(carrier_of(scenario), plan, scenario.seed, replication, heights_m, fades, shadowed)


def asks_for_lasting_fades(scenario: Scenario) -> bool:
    law = scenario.channel.fading if scenario.channel else None
    return bool(law and (law.along_route or law.doppler_hz))


def fade_process_of(scenario: Scenario, replication: int, can_follow_route: bool = True) -> FadeProcess:
    """Fades that last. Unless the scenario says how, they follow the route where `can_follow_route`."""
    key = stream_key(scenario.seed, replication, "fade process")
    law = scenario.channel.fading if scenario.channel else None
    if law is None:
        return FadeProcess(key)
    waves_per_m = 0.0
    if law.along_route or (can_follow_route and _follows_route_by_default(scenario)):
        why = "fades last along a route for about half a wavelength, so give the carrier"
        waves_per_m = 1 / carrier_of(scenario).wavelength_m(
            f"{why}, or set channel.fading.along_route = false"
        )
    return FadeProcess(key, waves_per_m, law.doppler_hz or 0.0)


def fresh_fades_doubt(scenario: Scenario, fades: FadeProcess, anything_moves: bool) -> str | None:
    """Why outages would only reflect the sampling step, if they would."""
    if not (scenario.channel and scenario.channel.fading) or fades.waves_per_m or fades.doppler_hz:
        return None
    if not anything_moves:
        mend = "nothing moves, so say how fast fades change with channel.fading.doppler_hz"
    elif _follows_route_by_default(scenario):
        mend = "give radio.frequency_hz, whose wavelength says how far a fade lasts"
    else:
        mend = "set channel.fading.along_route = true, or give channel.fading.doppler_hz"
    return f"Each sample draws a fresh fade, so outages would only reflect motion.step_s; {mend}."


def _follows_route_by_default(scenario: Scenario) -> bool:
    channel = scenario.channel
    if not (channel and channel.fading) or channel.fading.doppler_hz:
        return False
    # A fit tells the law alone, whatever its file holds for this key.
    return channel.fading.along_route is None or bool(channel.fit and channel.fading is channel.fit.fading)
