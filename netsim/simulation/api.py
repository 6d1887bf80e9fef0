"""The calls that run a scenario."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from netsim.channel.channel import Channel
from netsim.channel.fading.clarke import FadeProcess
from netsim.core.environment import Process
from netsim.core.errors import InputError, located
from netsim.core.events import select_kinds
from netsim.core.streams import stream_key
from netsim.games.custom import Game
from netsim.results.folder import PathLike
from netsim.results.run import Run
from netsim.scenario import Scenario, ScenarioSource, load_scenario
from netsim.scenario.antennas import check_antennas_have_radios
from netsim.scenario.degrees import in_meters
from netsim.scenario.usage import report_keys
from netsim.simulation.channels import floor_plan_of, propagation_of
from netsim.simulation.component import Controllers, UserCode
from netsim.simulation.keys import use_in_run
from netsim.simulation.plan import Plan
from netsim.simulation.simulation import Simulation


def start(
    scenario: ScenarioSource,
    engine: str = "auto",
    replication: int | None = None,
    *,
    game: Game | Callable[[dict[str, Any]], Game] | None = None,
    protocol: Callable[..., Any] | None = None,
    processes: Sequence[Callable[[Any], Process]] = (),
    controller: Controllers = None,
    routing: Callable[..., Any] | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Simulation:
    """A simulation at time 0, to advance in steps and inspect. It takes what `run` takes."""
    code = UserCode(game, protocol, processes, controller, routing)
    return _start(scenario, engine, replication, code, out, overwrite, is_stepped=True)


def _start(
    source: ScenarioSource,
    engine: str,
    replication: int | None,
    code: UserCode,
    out: PathLike | None,
    overwrite: bool,
    is_stepped: bool,
) -> Simulation:
    scenario = load_scenario(source)
    plan = make_plan(scenario, code, engine, is_stepped)
    report_keys([use_in_run(plan)])
    return Simulation(
        plan, chosen_replication(scenario, replication), logged_events(scenario), out, overwrite
    )


def run(
    scenario: ScenarioSource,
    engine: str = "auto",
    replication: int | None = None,
    *,
    game: Game | Callable[[dict[str, Any]], Game] | None = None,
    protocol: Callable[..., Any] | None = None,
    processes: Sequence[Callable[[Any], Process]] = (),
    controller: Controllers = None,
    routing: Callable[..., Any] | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Run:
    """Simulate a scenario to its end.

    engine: "compiled", "simpy", or "auto" for the fastest that every part allows. All give the same log.
    replication: which of the seed's independent replications. By default the scenario's, which is 0.
    game, protocol, routing: your own, in place of the scenario's.
    controller: a generator function that is run once per agent with its robot, or a dict of them by group.
    processes: generator functions, each called with the simulation and run as a SimPy process.
    out: a folder to stream the result to. A result already there is replaced only with `overwrite`.
    """
    code = UserCode(game, protocol, processes, controller, routing)
    return _start(scenario, engine, replication, code, out, overwrite, is_stepped=False).finish()


def build_channel(scenario: ScenarioSource, replication: int | None = None) -> Channel:
    """The channel that a run of this scenario has, for use on arrays."""
    scenario = load_scenario(scenario)
    return channel_of(scenario, chosen_replication(scenario, replication))


def channel_of(scenario: Scenario, replication: int, fades: FadeProcess | None = None) -> Channel:
    """Between radios of the top-level `[radio]`."""
    with located(scenario.source):
        propagation = propagation_of(scenario, floor_plan_of(scenario), replication, fades)
        radio = scenario.phy(scenario.radio).radio
    key = stream_key(scenario.seed, replication, "sampled fading")
    return Channel(propagation, key, scenario.agents.height_m, radio.tx_power_dbm, radio.sensitivity_dbm)


def make_plan(scenario: Scenario, code: UserCode, engine: str, is_stepped: bool = False) -> Plan:
    """Check that the scenario can run, and prepare what its replications share."""
    with located(scenario.source):
        scenario = in_meters(scenario)
        check_antennas_have_radios(scenario)
        plan = Plan(scenario, code, engine, is_stepped)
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
