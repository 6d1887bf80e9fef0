"""What slotted and packet runs share: their tables, and the changes that they undergo."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from netsim.access import AccessSettings
from netsim.access.changes import Change, in_order, late_agents
from netsim.access.custom import PythonAccess, UserProtocol
from netsim.access.slotted.base import SignaledAccess
from netsim.channel.propagation import Propagation
from netsim.core.arrays import Floats
from netsim.core.errors import required, whole_below
from netsim.core.events import EventKind, event_row
from netsim.core.streams import stream_key
from netsim.scenario import Scenario
from netsim.simulation.base import Plan, Simulation, UserCode
from netsim.simulation.changes import schedule_changes
from netsim.simulation.fades import refuse_correlated_fading
from netsim.spectrum.settings import SpectrumSettings
from netsim.spectrum.slots import JAMMED, PRIMARY_USER
from netsim.world.placement import Placement

_ACTIONS = ("join", "leave", "jam", "primary_user", "clear")


CHANGE = EventKind(
    "change", event_row(change="i1", channel="i4"), {"change": _ACTIONS}, gaps=["agent", "channel"]
)


def access_of(scenario: Scenario, code: UserCode) -> AccessSettings:
    """A protocol passed in Python takes the place of the scenario's, and keeps its signal."""
    access = scenario.access
    if code.protocol is None or isinstance(access, PythonAccess):
        return required(access, "access", "add an [access] table with a protocol")
    kept = (
        {key: getattr(access, key) for key in SignaledAccess.model_fields}
        if isinstance(access, SignaledAccess)
        else {}
    )
    return PythonAccess(protocol="python", **kept)


class SpectrumPlan(Plan):
    def __init__(self, scenario: Scenario, code: UserCode, engine: str) -> None:
        super().__init__(scenario, code, engine)
        spectrum = scenario.spectrum or SpectrumSettings()
        self.spectrum = spectrum.model_copy(update={"reception": scenario.reception})
        self.access = access_of(scenario, code)
        self.agent_count = self.count_agents()
        self.ideal = self.spectrum.reception == "collision"
        if not self.ideal:
            required(
                scenario.channel,
                "channel",
                f'spectrum.reception = "{self.spectrum.reception}" needs a [channel]',
            )
            refuse_correlated_fading(scenario, "each frame or slot draws its own fades")
        self.changes = in_order(self.list_changes(), self.agent_count, self.spectrum.channels)
        self.present = np.ones(self.agent_count, np.bool_)
        self.present[late_agents(self.changes)] = False
        self.steady = np.ones(self.agent_count, np.bool_)  # present throughout, as far as the scenario says
        self.steady[[agent for change in self.changes for agent in change.agents]] = False
        self.own_protocol: UserProtocol | None = code.protocol
        if isinstance(self.access, PythonAccess) and code.protocol is None:
            self.own_protocol = required(
                self.access.source, "access.source", "name it, or pass protocol="
            ).load()

    def count_agents(self) -> int:
        return self.scenario.agents.resolve_count()

    def list_changes(self) -> list[Change]:
        return self.scenario.changes or []

    def world(self, replication: int) -> Propagation:
        return required(self.propagation(replication), "channel", "add a [channel]")

    def positions_m(self, replication: int) -> Floats:
        return self._placement.positions_m(stream_key(self.scenario.seed, replication, "position"))

    @cached_property
    def _placement(self) -> Placement:
        return Placement(self.floor_plan, self.scenario.agents, self.agent_count)


class SpectrumSimulation(Simulation):
    """A user's process can switch agents off and on, and jam and clear channels."""

    plan: SpectrumPlan

    def switch_off(self, agent: int) -> None:
        """The agent leaves."""
        self._change("leave", agent=whole_below(agent, self.plan.agent_count, "agent"))

    def switch_on(self, agent: int) -> None:
        """The agent joins, and starts afresh."""
        self._change("join", agent=whole_below(agent, self.plan.agent_count, "agent"))

    def jam(self, channel: int, primary_user: bool = False) -> None:
        """Everything sent on the channel fails, and it sounds busy, until `clear`."""
        self._change_channel("primary_user" if primary_user else "jam", channel)

    def clear(self, channel: int) -> None:
        self._change_channel("clear", channel)

    @abstractmethod
    def set_present(self, agent: int, present: bool) -> None: ...

    @abstractmethod
    def set_blocked(self, channel: int, cause: int) -> None:
        """`cause` is JAMMED, PRIMARY_USER, or 0 to clear."""

    @abstractmethod
    def changes_are_over(self) -> None: ...

    def schedule_changes(self) -> None:
        schedule_changes(self, self.plan.changes, self.changes_are_over)

    def _change_channel(self, action: str, channel: int) -> None:
        self._change(action, channel=whole_below(channel, self.plan.spectrum.channels, "channel"))

    def _change(self, action: str, agent: int = -1, channel: int = -1) -> None:
        self.allow_change()
        self.log.add(
            CHANGE, 1, time_ns=self.now_ns, agent=agent, change=_ACTIONS.index(action), channel=channel
        )
        if agent >= 0:
            self.set_present(agent, action == "join")
        else:
            self.set_blocked(channel, {"jam": JAMMED, "primary_user": PRIMARY_USER, "clear": 0}[action])
