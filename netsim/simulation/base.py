"""What every kind of run shares: a plan made once, and a simulation for each replication."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from netsim.channel.propagation import Propagation
from netsim.core.arrays import Ints
from netsim.core.environment import PAUSE, Environment, Process, to_ns
from netsim.core.errors import InputError, located, required, suggest
from netsim.core.events import Columns, EventKind, EventLog, select_kinds
from netsim.core.streams import generator, stream_key
from netsim.core.withholding import WithheldWarning, explain_withheld
from netsim.results.folder import Draft, PathLike
from netsim.results.inputs import read_inputs
from netsim.results.output import InMemory, OnDisk
from netsim.results.run import ComputedTables, Run, RunRecord
from netsim.results.stores import MemoryStore, check_fits_in_memory
from netsim.scenario import Scenario
from netsim.scenario.usage import KeyUse
from netsim.world.floor_plan import FloorPlan

if TYPE_CHECKING:
    import pandas as pd

ENGINES = ("auto", "compiled", "simpy")
SERIES_STEPS = 200
_PROGRESS_STEPS = 200


@dataclass(frozen=True)
class UserCode:
    """What a user passes in Python beside the scenario."""

    game: Any = None
    protocol: Callable[..., Process] | None = None
    processes: Sequence[Callable[[Any], Process]] = ()  # each takes the simulation

    def __post_init__(self) -> None:
        # An iterator would serve only the first run of a sweep.
        given: Any = self.processes or ()
        processes = tuple(given) if isinstance(given, Iterable) else None
        if processes is None or not all(map(callable, processes)):
            raise InputError(
                "processes: give a list of generator functions, each of which takes the simulation"
            )
        object.__setattr__(self, "processes", processes)

    def names(self) -> list[str]:
        return [name for name, value in vars(self).items() if value]


class Plan(ABC):
    """A scenario checked and made ready. It holds all that replications share, so each starts cheaply."""

    kind: ClassVar[str]
    event_kinds: Sequence[EventKind]

    def __init__(self, scenario: Scenario, code: UserCode, engine: str) -> None:
        self.scenario, self.code, self.engine = scenario, code, engine
        self._source, self.inputs = scenario.source, read_inputs([scenario])
        self.duration_s = required(scenario.duration_s, "duration_s", "say how many seconds to simulate")
        self.end_ns, self.warmup_ns = to_ns(self.duration_s), to_ns(scenario.warmup_s)
        if engine not in ENGINES:
            raise InputError(f"there is no engine {engine!r}; {suggest(engine, ENGINES)}")

    @abstractmethod
    def new_simulation(self, replication: int, log: EventLog) -> "Simulation": ...

    @abstractmethod
    def declare_keys(self, use: KeyUse) -> None: ...

    def key_use(self) -> KeyUse:
        use = KeyUse(self.scenario, f"a {self.kind} run has no use for it")
        use.uses("seed", "replication", "duration_s", "warmup_s", "log")
        self.declare_keys(use)
        return use

    @abstractmethod
    def expected_events(self) -> Mapping[str, float]:
        """A low estimate by kind, to refuse at once a log that cannot fit in memory."""

    def settle_engine(self, needs_simpy: str | None) -> None:
        """Turn `auto` into a driver. `needs_simpy` names the part that cannot be compiled, if any."""
        if self.engine == "compiled" and needs_simpy:
            raise InputError(f'{needs_simpy} cannot run on the compiled engine; use "auto" or "simpy"')
        if self.engine == "auto":
            self.engine = "simpy" if needs_simpy else "compiled"

    @cached_property
    def floor_plan(self) -> FloorPlan | None:
        return floor_plan_of(self.scenario)

    @cached_property
    def series_times_ns(self) -> Ints:
        """The instants of the `series` table: the same for every replication."""
        return np.unique([self.end_ns * step // SERIES_STEPS for step in range(SERIES_STEPS + 1)])

    def propagation(self, replication: int) -> Propagation | None:
        return propagation_of(self.scenario, self.floor_plan, replication)

    def start(
        self,
        replication: int,
        events: str | Sequence[str],
        out: PathLike | None = None,
        overwrite: bool = False,
    ) -> "Simulation":
        """One replication at time 0, logging `events` to memory or else to the folder `out`."""
        with located(self._source):
            kinds = select_kinds(self.event_kinds, events)
            if kinds and out is None:
                check_fits_in_memory(sum(self.expected_events().get(kind.name, 0) for kind in kinds))
        output = InMemory() if out is None else OnDisk(Draft(out, overwrite))
        with output.guard(), located(self._source):
            simulation = self.new_simulation(replication, EventLog(kinds, output.sink))
            simulation.output, simulation.is_steered = output, False
            if kinds and isinstance(output, InMemory):
                output.sink.project = simulation.projected_events
            for process in self.code.processes:
                started = process(simulation)
                if not isinstance(started, Generator):
                    raise InputError(
                        "processes: each must be a generator function, which yields SimPy events"
                    )
                simulation.env.process(started)
        return simulation


def floor_plan_of(scenario: Scenario) -> FloorPlan | None:
    return scenario.world.floor_plan() if scenario.world else None


def propagation_of(scenario: Scenario, plan: FloorPlan | None, replication: int) -> Propagation | None:
    if scenario.channel is None:
        return None
    heights_m = {(*position_m, scenario.agents.height_m)[2] for position_m in scenario.given_positions_m}
    return scenario.channel.build(scenario.resolved_radio, plan, scenario.seed, replication, heights_m)


class Simulation(ABC):
    """A run in progress. Add SimPy processes to `env`, `advance` it and look, then `finish` it."""

    output: InMemory | OnDisk
    is_steered = False  # by a user's code, so that the scenario alone would not repeat it

    def __init__(self, plan: Plan, replication: int, log: EventLog) -> None:
        self.plan, self.replication, self.log = plan, replication, log
        self.stream: Callable[[str], int] = partial(stream_key, plan.scenario.seed, replication)  # by purpose
        self.env = Environment(plan.end_ns)

    @property
    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """So far."""

    @abstractmethod
    def series(self) -> Columns:
        """Figures over time so far: `time_s`, from the plan's `series_times_ns`, then columns of numbers."""

    @abstractmethod
    def final_tables(self) -> Mapping[str, Columns]:
        """The state as it is now, as columns by table name."""

    def withheld(self) -> dict[str, str]:
        """For each figure that the summary leaves out as unsafe, why, and what to change."""
        return {}

    def projected_events(self, counts: Mapping[str, int]) -> Mapping[str, float]:
        """From the events logged so far, those at the end: for kinds that the plan cannot foresee."""
        return {}

    def close(self) -> None:  # noqa: B027
        """Settle what is still open when time is up."""

    @property
    def end_ns(self) -> int:
        return self.env.end_ns

    @property
    def now_ns(self) -> int:
        return min(self.env.now_ns, self.end_ns)

    @property
    def done(self) -> bool:
        return self.env.now_ns >= self.end_ns

    def allow_change(self) -> None:
        """Before any change from outside."""
        if self.done:
            raise InputError("this run has finished; start another")
        self.is_steered = True

    def random(self, purpose: str) -> np.random.Generator:
        """A NumPy generator for your own process, fixed by the seed, the replication and `purpose`."""
        return generator(self.stream(f"user {purpose}"))

    def stop(self) -> None:
        """End the run at the present instant."""
        self.is_steered |= not self.done
        self.env.halt()

    def advance(self, until_s: float) -> None:
        """Run every event before `until_s`, or before the end if that comes first."""
        if not isinstance(until_s, Real):
            raise InputError(f"cannot advance to {until_s!r}; give a number of seconds")
        if to_ns(until_s) < self.now_ns:
            raise InputError(f"cannot advance to {until_s} s: the time is already {self.env.now} s")
        self._advance_ns(to_ns(until_s))

    def table(self, kind: str) -> "pd.DataFrame":
        """The events of one kind so far, or another table as it stands."""
        if not isinstance(self.output, InMemory):
            raise InputError("events that stream to disk can be read once the run has finished")
        return self._snapshot(self.output.sink).table(kind)

    def run_to_end(self, progress: Callable[[float], None] | None = None) -> None:
        """`progress` is told the share done, now and then."""
        if progress:
            for step in range(1, _PROGRESS_STEPS):
                self._advance_ns(self.plan.end_ns * step // _PROGRESS_STEPS)
                progress(step / _PROGRESS_STEPS)
        self._advance_ns(self.end_ns)
        self.close()
        self.env.dismantle()

    def finish(self, progress: Callable[[float], None] | None = None) -> Run:
        """Run to the end, and return the result."""
        self.run_to_end(progress)
        with self.output.guard():
            run = self.output.complete(self._snapshot)
        for note in explain_withheld(run.withheld):
            warnings.warn(note, WithheldWarning, stacklevel=2)
        return run

    def _advance_ns(self, until_ns: int) -> None:
        with self.output.guard():
            if self.env.now_ns < min(until_ns, self.end_ns):
                self.env.run(self.env.at(min(until_ns, self.end_ns), PAUSE))

    def _snapshot(self, events: MemoryStore) -> Run:
        self.log.flush()
        plan, replication = self.plan, self.replication
        record = RunRecord(
            kind=plan.kind,
            engine=plan.engine,
            seed=plan.scenario.seed,
            replication=replication,
            elapsed_s=self.now_ns / 1e9,
            python_arguments=list(dict.fromkeys(plan.code.names() + ["processes"] * self.is_steered)),
            summary=self.summary,
            withheld=self.withheld(),
        )
        return Run(
            record,
            lambda: plan.scenario.model_copy(update={"replication": replication}),
            events,
            ComputedTables(lambda: {"series": self.series(), **self.final_tables()}),
            plan.inputs,
        )
