"""A scenario's flows and routing, settled for its agents."""

import math
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from netsim.apps.flow import FlowModel, SaturatedFlow
from netsim.channel.propagation import Propagation
from netsim.core.arrays import Bools, Ints, Records
from netsim.core.errors import InputError
from netsim.layers.mac import MacContext, MacSettings
from netsim.layers.records import ALL_NODES
from netsim.layers.routing import RoutingContext, RoutingModel
from netsim.mac.wifi.settings import WifiSettings
from netsim.metrics.packet_counters import PacketCounters
from netsim.network.building import Placed
from netsim.network.driver import NetworkDriver
from netsim.routing.custom import PythonRouting
from netsim.routing.direct import DirectSettings
from netsim.routing.flood import FloodSettings
from netsim.routing.generator import GeneratorRouting
from netsim.scenario import Scenario
from netsim.simulation.access import Access
from netsim.simulation.component import Stage
from netsim.simulation.roster import Roster
from netsim.simulation.true_links import true_links
from netsim.spectrum.frames import EVERYONE, TOO_WEAK

if TYPE_CHECKING:
    from netsim.simulation.network_plan import NetworkPlan

OWN_FLOW = "protocol"  # of the frames that users' generators make themselves
MESSAGE_FLOW = "messages"  # of controllers, and of `Simulation.send`


class OutOfReachWarning(UserWarning):
    """A flow needs more than one hop, and has no routing."""


class Flow(NamedTuple):
    name: str
    settings: FlowModel
    states: Records  # by agent, for its application
    agents: Ints  # its sources


class Routing(NamedTuple):
    settings: RoutingModel
    agents: Ints


def list_routings(scenario: Scenario, roster: Roster, passed: Any) -> list[Routing]:
    """Groups that name one protocol run it together. `passed` is that of `routing=`."""
    if passed is not None:
        return [Routing(PythonRouting.of(passed), np.arange(roster.count))]
    usual: RoutingModel = DirectSettings(protocol="direct")
    given = [group.settings.routing for group in roster.groups]
    for name, flow in scenario.all_flows.items():
        if flow.destination == "flood" and "flood" not in roster.ranges:
            usual = FloodSettings(protocol="flood", jitter_s=flow.jitter_s)
            if any(given) or len(scenario.all_flows) > 1:
                raise InputError(
                    f'{_key(scenario, name)}.destination: "flood" is a shorthand for a lone flow without [routing]; '
                    'write "broadcast", with routing.protocol = "flood"'
                )
    chosen = [own or usual for own in given]
    kinds = [type(own) if own.reads_each_table else own for own in chosen]
    firsts = np.array([kinds.index(kind) for kind in kinds])[roster.group_of]
    return [Routing(chosen[first], np.flatnonzero(firsts == first)) for first in np.unique(firsts)]


def build_routings(plan: "NetworkPlan", stage: Stage, channel: Propagation) -> list[Placed]:
    """For one replication."""
    roster, macs = plan.roster, [access.settings for access in plan.accesses]
    context = RoutingContext(
        agents=np.zeros(0, np.int64),
        all_agents=roster.count,
        longest_ns=plan.context.longest_ns,
        key=stage.stream("jitter"),
        parameters=plan.context.parameters,
        group_of=roster.group_of,
        destinations=np.unique(plan.destinations).astype(np.int64),
        header_bytes=roster.groups[0].phy.header_bytes,
        frame_bytes=min(_longest_frame_bytes(access, plan.context) for access in plan.accesses),
        queue_packets=min(flow.settings.queue_packets or 0 for flow in plan.flows),
        is_acknowledged=all(
            isinstance(mac, WifiSettings) or getattr(mac, "acknowledge", False) for mac in macs
        ),
        tables=[group.settings.routing or plan.routings[0].settings for group in roster.groups],
        true_links=true_links(plan, channel, stage.agents.mobility),
    )
    return [
        Placed(own.settings.build(context._replace(agents=own.agents)), own.agents, stage.stream("routing"))
        for own in plan.routings
    ]


def attach_routers(routings: Sequence[Placed], driver: NetworkDriver) -> None:
    """Users' generators run on the driver's clock."""
    for own in routings:
        if isinstance(own.layer.rules, GeneratorRouting):
            own.layer.rules.routers.attach(driver.env, driver.wake_at_next)


def _longest_frame_bytes(access: Access, context: MacContext) -> float:
    context = context._replace(agents=np.flatnonzero(access.members))
    if isinstance(access.settings, MacSettings):
        return access.settings.longest_frame_bytes(context)
    return context.slot_bytes if access.is_slotted else math.inf


def warn_of_sources_out_of_reach(plan: "NetworkPlan", counters: PacketCounters) -> None:
    """After a run: of each flow with a source that has no routing, and lost most packets for want of power."""
    sources, outcomes = counters.sources, counters.outcomes
    is_far = 2 * outcomes[:, TOO_WEAK] > outcomes.sum(axis=1)
    is_far &= (sources["has_one_destination"] > 0) & ~(plan.relays | plan.is_bridged)[sources["agent"]]
    for number in np.unique(sources["flow"][is_far]):
        name, agents = plan.flows[number].name, sources["agent"][is_far & (sources["flow"] == number)]
        if name != OWN_FLOW:
            others = f" and {len(agents) - 1:,} more" if len(agents) > 1 else ""
            warnings.warn(
                f"{name if name == MESSAGE_FLOW else _key(plan.setting.scenario, name)}: the destination is out of "
                f"reach of one hop for most packets of agent {agents[0]}{others}, and there is no routing; "
                'to have others relay them, set routing.protocol, for example to "aodv"',
                OutOfReachWarning,
                stacklevel=1,
            )


def list_flows(
    scenario: Scenario, roster: Roster, routings: Sequence[Routing], has_generator: Bools
) -> list[Flow]:
    """Without any in the scenario, every node of a built-in protocol always has a broadcast to send."""
    given = scenario.all_flows
    if MESSAGE_FLOW in given:
        raise InputError(f"flows.{MESSAGE_FLOW}: controllers' messages have this name; choose another")
    if not given and not has_generator.all():
        senders = np.flatnonzero(~has_generator).tolist() if has_generator.any() else None
        given = {"traffic": SaturatedFlow(model="saturated", senders=senders)}
    header_bytes = roster.groups[0].phy.header_bytes
    flows = []
    for name, settings in given.items():
        try:
            states = settings.sources(roster.ranges, roster.count)
        except InputError as error:
            raise InputError(f"{_key(scenario, name)}.{error}") from None
        states["size_bytes"] = settings.frame_bytes(header_bytes)
        for routing in routings:
            if routing.settings.floods:
                destinations = states["destination"][routing.agents]
                states["destination"][routing.agents] = np.where(
                    destinations == EVERYONE, ALL_NODES, destinations
                )
        flows.append(Flow(name, settings, states, np.flatnonzero(np.isfinite(states["mean_gap_ns"]))))
    if has_generator.any():
        if OWN_FLOW in given:
            raise InputError(
                f"flows.{OWN_FLOW}: the frames of your own protocol have this name; choose another"
            )
        idle = SaturatedFlow(model="saturated", senders=[])
        flows.append(
            Flow(OWN_FLOW, idle, idle.sources(roster.ranges, roster.count), np.flatnonzero(has_generator))
        )
        flows[-1].states["size_bytes"] = (
            flows[0].states["size_bytes"] if given else idle.frame_bytes(header_bytes)
        )
    first = 0
    for flow in flows:
        flow.states["number"][flow.agents] = first + np.arange(len(flow.agents))
        first += len(flow.agents)
    return flows


def message_flow(name: str, roster: Roster, first_source: int) -> Flow:
    """Any agent may send, though none does by itself."""
    idle = SaturatedFlow(model="saturated", senders=[])
    states = idle.sources(roster.ranges, roster.count)
    states["number"] = first_source + np.arange(roster.count)
    return Flow(name, idle, states, np.arange(roster.count))


def _key(scenario: Scenario, flow: str) -> str:
    return f"flows.{flow}" if flow in (scenario.flows or ()) else "traffic"
