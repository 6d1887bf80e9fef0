"""The calls that run a scenario."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from netsim.channel.channel import Channel
from netsim.core.environment import Process
from netsim.core.errors import InputError, located, required
from netsim.core.events import select_kinds
from netsim.core.streams import stream_key
from netsim.games.custom import Game
from netsim.results.folder import PathLike
from netsim.results.run import Run
from netsim.scenario import Scenario, ScenarioSource, load_scenario
from netsim.scenario.usage import report_keys
from netsim.simulation.base import Plan, Simulation, UserCode, floor_plan_of, propagation_of
from netsim.simulation.motion import MotionPlan
from netsim.simulation.packets import PacketPlan, works_in_slots
from netsim.simulation.shared_spectrum import access_of
from netsim.simulation.slotted import SlottedPlan
from netsim.simulation.team import TeamPlan
from netsim.simulation.team_on_air import TeamOnAirPlan


def start(
    scenario: ScenarioSource,
    engine: str = "auto",
    replication: int | None = None,
    *,
    game: Game | None = None,
    protocol: Callable[..., Process] | None = None,
    processes: Sequence[Callable[[Any], Process]] = (),
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Simulation:
    """A simulation at time 0, to advance in steps and inspect. It takes what `run` takes."""
    scenario = load_scenario(scenario)
    plan = make_plan(scenario, UserCode(game, protocol, processes), engine)
    report_keys([plan.key_use()])
    return plan.start(chosen_replication(scenario, replication), logged_events(scenario), out, overwrite)


def run(
    scenario: ScenarioSource,
    engine: str = "auto",
    replication: int | None = None,
    *,
    game: Game | None = None,
    protocol: Callable[..., Process] | None = None,
    processes: Sequence[Callable[[Any], Process]] = (),
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Run:
    """Simulate a scenario to its end.

    engine: "compiled", "simpy", or "auto" for the fastest that every part allows. All give the same log.
    replication: which of the seed's independent replications. By default the scenario's, which is 0.
    game, protocol: your own, in place of the scenario's.
    processes: generator functions, each called with the simulation and run as a SimPy process.
    out: a folder to stream the result to. A result already there is replaced only with `overwrite`.
    """
    return start(
        scenario,
        engine,
        replication,
        game=game,
        protocol=protocol,
        processes=processes,
        out=out,
        overwrite=overwrite,
    ).finish()


def build_channel(scenario: ScenarioSource, replication: int | None = None) -> Channel:
    """The channel that a run of this scenario has, for use on arrays."""
    scenario = load_scenario(scenario)
    replication = chosen_replication(scenario, replication)
    with located(scenario.source):
        propagation = propagation_of(scenario, floor_plan_of(scenario), replication)
        propagation = required(propagation, "channel", "add a [channel] with a path_loss")
    return Channel(
        propagation, stream_key(scenario.seed, replication, "sampled fading"), scenario.agents.height_m
    )


def make_plan(scenario: Scenario, code: UserCode, engine: str) -> Plan:
    """Check that the scenario can run, and prepare what its replications share."""
    with located(scenario.source):
        plan = _plan_type(scenario, code)(scenario, code, engine)
        select_kinds(plan.event_kinds, logged_events(scenario))
    if lacking := [f"{name}=" for name in scenario.unsaved_code if name not in code.names()]:
        warnings.warn(
            f"{scenario.source}: this does not repeat the saved result, which took {', '.join(lacking)} "
            "in Python; pass the same code again",
            stacklevel=2,
        )
    return plan


def logged_events(scenario: Scenario) -> str | list[str]:
    """What a single run logs."""
    return "all" if scenario.log.events is None else scenario.log.events


def chosen_replication(scenario: Scenario, replication: int | None) -> int:
    if replication is None:
        return scenario.replication
    if not (isinstance(replication, int | np.integer) and 0 <= replication < 2**63):
        raise InputError(f"replication must be a whole number from 0, not {replication!r}")
    return int(replication)


def is_team(scenario: Scenario, game: Game | None) -> bool:
    return bool(scenario.game or game is not None or scenario.learning)


def _plan_type(scenario: Scenario, code: UserCode) -> type[Plan]:
    if is_team(scenario, code.game):
        if scenario.links and scenario.links.model == "packets":
            return TeamOnAirPlan
        if code.protocol is not None:
            raise InputError('protocol=: this team sends no frames; set links.model = "packets" to use it')
        return TeamPlan
    if scenario.access or code.protocol is not None:
        in_slots = works_in_slots(scenario, access_of(scenario, code))
        return SlottedPlan if in_slots and not (scenario.traffic or scenario.motion) else PacketPlan
    if scenario.motion:
        if scenario.changes:
            raise InputError("changes: a run of motion alone has none; remove them, or add [access]")
        return MotionPlan
    raise InputError("nothing to run; add [game] and [learning], or [access], or [motion]")
