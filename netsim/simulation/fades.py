"""A scenario's fades: each kind of run either follows their correlation or refuses it."""

from netsim.channel.fading.clarke import FadeProcess
from netsim.core.errors import InputError
from netsim.core.streams import stream_key
from netsim.scenario import Scenario


def fade_process_of(scenario: Scenario, replication: int, can_follow_route: bool = True) -> FadeProcess:
    """Fades that last. Unless the scenario says how, they follow the route where `can_follow_route`."""
    key = stream_key(scenario.seed, replication, "fade process")
    law = scenario.channel.fading if scenario.channel else None
    if law is None:
        return FadeProcess(key)
    waves_per_m = 0.0
    if law.along_route or (can_follow_route and _follows_route_by_default(scenario)):
        why = "fades last along a route for about half a wavelength, so give the carrier"
        waves_per_m = 1 / scenario.radio.wavelength_m(f"{why}, or set channel.fading.along_route = false")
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


def refuse_correlated_fading(scenario: Scenario, because: str) -> None:
    """For a run that draws every fade afresh."""
    law = scenario.channel.fading if scenario.channel else None
    if law and (law.along_route or law.doppler_hz):
        key = "along_route" if law.along_route else "doppler_hz"
        raise InputError(f"channel.fading.{key}: {because}, so fades cannot be correlated; remove the key")
