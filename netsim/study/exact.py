"""A sweep that runs `analyze` at each point, in place of a simulation."""

import contextlib
from typing import Any

from netsim.core.errors import InputError, located
from netsim.core.events import Columns
from netsim.scenario.usage import ScenarioUse
from netsim.simulation.channels import floor_plan_of
from netsim.simulation.keys import use_in_analysis
from netsim.simulation.team_parts import TeamParts, is_team
from netsim.study.job import FinishedRun, Job, Runner, at_point
from netsim.study.measures import measured

_LISTS = ("maximizers", "stochastically_stable")  # of profiles, and None where there are none


class AnalysisRunner(Runner):
    """A replication is a world: its shadowing and its fixed positions."""

    def validate(self, point: int) -> ScenarioUse:
        game, scenario = self.job.code.game, self.job.scenario(point)
        others = [f"{name}=" for name in self.job.code.names() if name != "game"]
        if others := others + ["engine="] * (self.job.engine != "auto"):
            raise InputError(
                f"{others[0]}: an analysis simulates nothing, so it takes only game= and metrics="
            )
        with at_point(self.job.points[point]), located(scenario.source):
            parts = TeamParts(scenario, floor_plan_of(scenario), game) if is_team(scenario, game) else None
            return use_in_analysis(scenario, parts, game is not None)

    def prepare(self, point: int) -> None:
        self.job.scenario(point)

    def compile(self, point: int, lock: contextlib.AbstractContextManager[Any] | None = None) -> None:
        """Each worker compiles what its first analysis needs."""

    def run_one(self, point: int, replication: int) -> tuple[FinishedRun, Columns | None]:
        from netsim.theory.api import analyze

        analysis = analyze(self.job.scenario(point), game=self.job.code.game, replication=replication)
        numbers = {
            key: value
            for key, value in analysis.summary.items()
            if isinstance(value, int | float | None) and key not in _LISTS
        }
        return FinishedRun(replication, None, measured(self.job.measures, analysis, numbers), {}), None


def runner_for(job: Job) -> Runner:
    return AnalysisRunner(job) if job.analyzes else Runner(job)
