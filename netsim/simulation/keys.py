"""The keys that each part of a run uses. tests/scenario/test_usage.py holds these claims to the results."""

from netsim.access import AccessSettings
from netsim.access.custom import PythonAccess
from netsim.access.packets.csma import CsmaSettings
from netsim.access.slotted.base import SignaledAccess
from netsim.access.slotted.play import SlotDesign
from netsim.channel.path_loss.free_space import FreeSpace
from netsim.channel.path_loss.log_distance import LogDistance
from netsim.channel.path_loss.python_function import PythonPathLoss
from netsim.channel.path_loss.tr38901 import Tr38901Model
from netsim.games.cells import CellGameModel
from netsim.games.connected_coverage import ConnectedCoverageModel
from netsim.scenario import Scenario
from netsim.scenario.usage import KeyUse
from netsim.simulation.team_parts import TeamParts

_LINK_BUDGET = ("radio.tx_power_dbm", "radio.noise_dbm", "radio.threshold_db")
_PROPAGATION = ("channel", "radio.frequency_hz", *_LINK_BUDGET)
_PLACES = ("world", "agents.positions_m", "agents.height_m")
_FRAMES = ("radio.bitrate_bps", "radio.transmit_mw", "radio.listen_mw")
_RECEIVERS = ("spectrum.base_station_m", "spectrum.receivers_m", "spectrum.receiver_distance_m")
_PAYOFFS = ("payoff", "cheats", "enforcement")


def use_in_map(scenario: Scenario, along_route: bool) -> KeyUse:
    """For a link map, or for the power along a route."""
    use = KeyUse(scenario, f"only the channel shapes {'a route' if along_route else 'a link map'}")
    use.uses(
        "seed",
        "replication",
        "agents.height_m",
        *["world.size_m", "world.map", "world.gray_is_floor"] * (not along_route),
    )
    use_channel(use, fades_last=along_route)
    return use


def use_in_analysis(scenario: Scenario, parts: TeamParts | None, has_own_game: bool = False) -> KeyUse:
    """Of a team, or without its parts, of a slotted protocol."""
    use = KeyUse(scenario, "exact answers do not depend on it")
    if parts:
        use.uses("seed", "replication")
        use_team(use, parts, has_own_game)
    else:
        use.uses("agents.count", "spectrum.channels", "spectrum.reception", "access", *_PAYOFFS)
        use.stray(
            "access.stop_when_converged", "access.quiet_visits", because="exact answers are for all time"
        )
    return use


def use_changes(use: KeyUse) -> None:
    scenario = use.scenario
    late = [change for change in scenario.changes or () if change.time_s >= (scenario.duration_s or 0)]
    use.uses_if(not late, "changes", otherwise="one of them comes only after duration_s")


def use_places(use: KeyUse, on_grid: bool = False) -> None:
    scenario = use.scenario
    use.uses("agents.positions_m")
    use.uses_if(on_grid, "world.cell_m", otherwise="no game is played on the cells")
    if not (scenario.world and scenario.world.map):
        use.idle("world.gray_is_floor", because="there is no world.map")
    motion = scenario.motion
    if on_grid or (motion.model == "random_waypoint" if motion else not scenario.agents.positions_m):
        use.uses("world")
    use.moot("world", because="the agents' positions are all given")
    if _has_own_heights(scenario):
        use.uses("agents.height_m")
    use.moot("agents.height_m", because="all antennas are at one height, and only distance matters")


def use_channel(use: KeyUse, fades_last: bool = False) -> None:
    if (channel := use.scenario.channel) is None:
        return
    loss, fading = channel.path_loss, channel.fading
    use.uses("channel", *_LINK_BUDGET)
    if channel.wall_loss_db:
        use.uses("world.map", "world.gray_is_floor")
    if not isinstance(loss, LogDistance | FreeSpace) or (channel.fit and channel.fit.has_heights):
        use.uses("agents.height_m")
    ignores_carrier = isinstance(loss, PythonPathLoss) or (
        isinstance(loss, LogDistance) and loss.reference_loss_db is not None
    )
    fades_by_wavelength = fading and (fading.along_route or (fades_last and fading.along_route is None))
    use.uses_if(
        not ignores_carrier or fades_by_wavelength,
        "radio.frequency_hz",
        otherwise="channel.path_loss gives the whole loss",
    )
    is_random = channel.shadowing or isinstance(loss, Tr38901Model)
    use.uses_if(is_random, "channel.seed", otherwise="there is no channel.shadowing to draw")


def use_team(use: KeyUse, parts: TeamParts, has_own_game: bool) -> None:
    scenario, game, learning = use.scenario, parts.game, parts.learning
    use.uses("agents.count", "agents.clock_rate_hz", "agents.start_actions", "links", "learning")
    if has_own_game:
        use.moot("game", because="game= takes its place")
    else:
        use.uses("game")
    if learning.rule == "best_reply":
        use.idle("learning.temperature", because='learning.rule is "best_reply"')
    if learning.rule == "log_linear":
        use.idle("learning.trial", because='learning.rule is "log_linear"')
    if parts.link_model.lossless:
        use.moot("learning.unheard", because="everyone is always heard")

    because = f'links.model is "{parts.link_model.model}"'
    if parts.uses_channel or isinstance(game, ConnectedCoverageModel):
        use_channel(use)
    if parts.is_placed:
        use_places(use, on_grid=isinstance(game, CellGameModel))
    if not parts.hears_packets:
        use.idle(*_PROPAGATION, *_PLACES, because=because)
        use.idle(
            "access",
            "traffic",
            "spectrum",
            "radio.carrier_sense_dbm",
            *_FRAMES,
            because=f'{because}, not "packets"',
        )
        if scenario.access:
            use.idle("payoff", because=f'{because}, not "packets"')


def use_motion(use: KeyUse, watches_links: bool) -> None:
    use.uses("motion", "agents.count")
    if watches_links:
        use.uses("agents.height_m")  # it is in the log
        if use.scenario.links and use.scenario.links.model == "channel":
            use.moot("links", because="the [channel] decides these links anyway")
    else:
        watching = ("motion.step_s", "motion.base_m", "motion.pairs")
        use.stray(*watching, because="with [access], links are those of frames between the agents")


def use_spectrum(use: KeyUse, access: AccessSettings, is_replaced: bool, has_generators: bool) -> None:
    scenario = use.scenario
    use.uses("agents.count", "spectrum.channels", "spectrum.reception", "access")
    if is_replaced:
        replaced = set(type(scenario.access or access).model_fields) - {
            *SignaledAccess.model_fields,
            "slotted",
        }
        use.moot(*(f"access.{key}" for key in replaced), because="protocol= takes its place")
    if isinstance(access, CsmaSettings) and not access.acknowledge:
        use.idle("access.max_retries", because="access.acknowledge is false")
    if scenario.reception == "collision":
        because = 'spectrum.reception is "collision"' if scenario.channel else "there is no [channel]"
        powers = ("radio.carrier_sense_dbm", "spectrum.exact", "spectrum.capture", *_RECEIVERS)
        use.idle(*_PROPAGATION, *_PLACES, *powers, "motion", because=because)
        return
    use_channel(use)
    senses = has_generators or access.protocol in ("csma", "anti_coordination")
    use.uses_if(senses, "radio.carrier_sense_dbm", otherwise=f'"{access.protocol}" never senses the channel')


def use_slots(use: KeyUse, design: SlotDesign, over_frames: bool) -> None:
    use.uses("spectrum.slot_s", *_PAYOFFS)
    if design.ideal:
        use.idle("access.quiet_visits", because='convergence is exact under "collision"')
    if design.signal.values == 1:
        single = ("access.signal.misread_probability", "payoff.surplus_value")
        use.idle(*single, because="the signal has only one value")
    if design.quota.pairs:
        use.idle("enforcement.burst", because="the quota is one of pairs")
    if over_frames:
        because = "a run with packets lasts its whole duration"
        use.idle("access.stop_when_converged", because=because)
        return
    use.idle(
        *_FRAMES, "spectrum.exact", "spectrum.capture", because="slots without [traffic] carry no frames"
    )
    if not design.ideal:
        use.uses(*_RECEIVERS)
        use_places(use)


def use_frames(use: KeyUse, access: AccessSettings, approximates: bool) -> None:
    scenario, traffic = use.scenario, use.scenario.traffic
    use.uses("traffic", *_FRAMES)
    if scenario.radio.transmit_mw is None:  # the power drawn follows it
        use.uses("radio.tx_power_dbm")
    because = f'"{access.protocol}" does not work in slots'
    use.uses_if(access.protocol == "tdma", "spectrum.slot_s", otherwise=because)
    use.idle("payoff", because=because)
    if isinstance(access, PythonAccess) and not use.acts("spectrum.slot_s"):
        use.idle(*(f"access.{key}" for key in SignaledAccess.model_fields), because=because)
    if scenario.reception != "collision":
        use.uses(*["spectrum.exact"] * approximates)
        is_scheduled = access.protocol in ("tdma", "round_robin")
        use.uses_if(not is_scheduled, "spectrum.capture", otherwise="scheduled frames never overlap")
        use.moot("spectrum.exact", because="every link of this network is worked out anyway")
    if traffic is None:
        return
    destination = traffic.destination
    use.uses_if(destination == "sink", "traffic.sink", otherwise='traffic.destination is not "sink"')
    use.uses_if(destination == "flood", "traffic.jitter_s", otherwise='traffic.destination is not "flood"')
    if traffic.model == "saturated" and destination != "flood":
        use.idle("traffic.queue_packets", because='a "saturated" node holds one packet at a time')
    if isinstance(access, CsmaSettings) and destination in ("broadcast", "flood"):
        use.idle("access.acknowledge", "access.max_retries", because="only unicast frames are acknowledged")


def _has_own_heights(scenario: Scenario) -> bool:
    """Whether some antenna may be at another height than `agents.height_m`."""
    models = {getattr(table, "model", None) for table in (scenario.motion, scenario.game)}
    return bool(models & {"waypoints", "trace", "python"}) or any(
        len(position) == 3 for position in scenario.given_positions_m
    )
