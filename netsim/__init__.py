"""A discrete-event wireless network simulator.

Names are imported on first use, so that the command line starts quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from netsim.calibration.api import fit_channel as fit_channel
    from netsim.calibration.fit import ChannelFit as ChannelFit
    from netsim.calibration.saved import load_fit as load_fit
    from netsim.channel.channel import Channel as Channel
    from netsim.core.errors import InputError as InputError
    from netsim.core.errors import ModelWarning as ModelWarning
    from netsim.core.jit import compiled as compiled
    from netsim.core.withholding import WithheldWarning as WithheldWarning
    from netsim.games.custom import Game as Game
    from netsim.planning.path import plan_path as plan_path
    from netsim.planning.placement import place_radios as place_radios
    from netsim.planning.relays import place_relays as place_relays
    from netsim.report.page import write_report as write_report
    from netsim.results.run import Run as Run
    from netsim.results.run import load_run as load_run
    from netsim.robots.post import Message as Message
    from netsim.robots.robot import Robot as Robot
    from netsim.scenario import Scenario as Scenario
    from netsim.scenario import load_scenario as load_scenario
    from netsim.scenario.usage import UnusedKeyWarning as UnusedKeyWarning
    from netsim.simulation.api import build_channel as build_channel
    from netsim.simulation.api import run as run
    from netsim.simulation.api import start as start
    from netsim.simulation.link_map import link_map as link_map
    from netsim.simulation.route import route_power as route_power
    from netsim.simulation.routings import OutOfReachWarning as OutOfReachWarning
    from netsim.simulation.simulation import Simulation as Simulation
    from netsim.study.api import sweep as sweep
    from netsim.study.saving import load_study as load_study
    from netsim.study.study import Study as Study
    from netsim.study.study import StudyWarning as StudyWarning
    from netsim.theory.api import analyze as analyze
    from netsim.theory.api import design as design

__version__ = "0.1.0"

_NAMES_BY_MODULE = {
    "calibration.api": ["fit_channel"],
    "calibration.fit": ["ChannelFit"],
    "simulation.link_map": ["link_map"],
    "channel.channel": ["Channel"],
    "core.jit": ["compiled"],
    "robots.post": ["Message"],
    "robots.robot": ["Robot"],
    "calibration.saved": ["load_fit"],
    "planning.placement": ["place_radios"],
    "planning.relays": ["place_relays"],
    "planning.path": ["plan_path"],
    "simulation.routings": ["OutOfReachWarning"],
    "core.errors": ["InputError", "ModelWarning"],
    "core.withholding": ["WithheldWarning"],
    "scenario.usage": ["UnusedKeyWarning"],
    "games.custom": ["Game"],
    "report.page": ["write_report"],
    "results.run": ["Run", "load_run"],
    "scenario": ["Scenario", "load_scenario"],
    "simulation.api": ["build_channel", "run", "start"],
    "simulation.simulation": ["Simulation"],
    "study.api": ["sweep"],
    "study.saving": ["load_study"],
    "study.study": ["Study", "StudyWarning"],
    "simulation.route": ["route_power"],
    "theory.api": ["analyze", "design"],
}
_MODULE_BY_NAME = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
__all__ = list(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name == "plots":
        return importlib.import_module("netsim.plots")
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'netsim' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"netsim.{_MODULE_BY_NAME[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "plots"]
