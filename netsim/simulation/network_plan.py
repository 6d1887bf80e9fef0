"""What the replications of a packet network share."""

import copy
from collections.abc import Sequence

import numpy as np

from netsim.apps.source import SATURATED
from netsim.core.environment import to_ns
from netsim.core.errors import InputError, required
from netsim.layers.mac import MacContext, MacSettings
from netsim.layers.port import TRANSMITTER
from netsim.layers.records import ALL_NODES
from netsim.mac.tdma import check_frame_fits_slot
from netsim.metrics.packet_counters import new_sources
from netsim.network.building import network_kinds
from netsim.phy.base import airtime_ns
from netsim.routing.direct import DirectSettings
from netsim.simulation.access import Access
from netsim.simulation.component import Setting
from netsim.simulation.flows import MESSAGE_FLOW, OWN_FLOW, list_flows, list_routings, message_flow
from netsim.simulation.roster import Roster
from netsim.spectrum.frames import EVERYONE
from netsim.spectrum.settings import SpectrumSettings

EXACT_NODES = 64  # up to this many, every link is worked out
MAX_LOCKS = 50_000_000  # nodes × channels


class NetworkPlan:
    def __init__(
        self, setting: Setting, roster: Roster, accesses: Sequence[Access], is_steered: bool
    ) -> None:
        """`is_steered` says that a game or a controller moves the agents."""
        self.setting, self.roster, self.accesses, self.is_steered = setting, roster, accesses, is_steered
        scenario, count = setting.scenario, roster.count
        self.spectrum = scenario.spectrum or SpectrumSettings()
        self.by_power = scenario.reception != "collision"
        self._check()
        self.has_generator = np.zeros(count, np.bool_)
        for access in accesses:
            self.has_generator |= access.members & bool(access.generator and not access.is_slotted)
        self.needs_simpy = "a protocol of your own" if self.has_generator.any() else None
        self.routings = list_routings(scenario, roster, setting.code.routing)
        self.flows = list_flows(scenario, roster, self.routings, self.has_generator)
        # Without any traffic of the scenario's, messages take the place of the default flow.
        self.has_default_flow = not (scenario.all_flows or self.has_generator.any() or scenario.learning)
        names = [flow.name for flow in self.flows]
        if self.has_default_flow and setting.controllers:
            names = []
        self.kinds = network_kinds([*names, MESSAGE_FLOW])
        self.event_kinds = list(self.kinds)
        self._choose_modes()

        sizes = [float(flow.states["size_bytes"][0]) for flow in self.flows]
        own_modes = self.modes[np.unique(self.transmitters["mode"])]
        longest_ns = max(airtime_ns(mode, max(sizes)) for mode in own_modes)
        # A user's frames may have any size.
        self.least_delay_ns = (
            1 if self.needs_simpy else min(airtime_ns(mode, min(sizes)) for mode in self.modes)
        )
        slot_ns = to_ns(self.spectrum.slot_s) if self.spectrum.slot_s else longest_ns
        bitrates_bps = self.modes["bitrate_bps"][self.transmitters["mode"]]
        self.context = MacContext(
            np.arange(count),
            count,
            self.spectrum.channels,
            bitrates_bps,
            int(max(sizes)),
            longest_ns,
            slot_ns,
            scenario.parameters or {},
        )
        for access in accesses:  # so that a bad setting is refused before any run
            if isinstance(access.settings, MacSettings):
                access.settings.build(self.context._replace(agents=np.flatnonzero(access.members)))
            elif access.is_slotted:
                check_frame_fits_slot(self.context)
        self._list_sources()

    def with_messages(self, replaces_default: bool) -> "NetworkPlan":
        """A copy whose last flow is that of controllers' messages."""
        plan, kept = copy.copy(self), [] if replaces_default else self.flows
        name = self.kinds.packet.categories["flow"][len(kept)]
        plan.flows = [
            *kept,
            message_flow(name, self.roster, first_source=sum(len(own.agents) for own in kept)),
        ]
        plan._list_sources()
        return plan

    def _check(self) -> None:
        scenario = self.setting.scenario
        if self.by_power:
            required(
                scenario.channel, "channel", f'spectrum.reception = "{scenario.reception}" needs a [channel]'
            )
        for key in ("base_station_m", "receivers_m", "receiver_distance_m"):
            if self.by_power and getattr(self.spectrum, key) is not None:
                raise InputError(
                    f"spectrum.{key}: frames go from node to node; remove it, and set traffic.destination"
                )
        for key in ("cheats", "enforcement"):
            if getattr(scenario, key) and not any(access.is_slotted for access in self.accesses):
                raise InputError(
                    f"{key}: payoffs and quotas are counted in slots, and this protocol has none; choose a slotted "
                    'one, or for nodes that ignore carrier sense, add a group with access.protocol = "aloha"'
                )
        if not np.any([access.members for access in self.accesses], axis=0).all():
            raise InputError("groups.base.access: missing; with frames, a base needs a protocol too")
        if self.roster.count * self.spectrum.channels > MAX_LOCKS:
            raise InputError(
                f"spectrum.channels: times the agents, it is past the limit of {MAX_LOCKS:,}; lower it"
            )

    def _choose_modes(self) -> None:
        """Each group's PHY adds its own."""
        phys = [group.phy for group in self.roster.groups]
        modes = [phy.modes() for phy in phys]
        by_group = np.zeros(len(phys), TRANSMITTER)
        by_group["mode"] = np.cumsum([0, *map(len, modes[:-1])])
        by_group["drawn_mw"] = [phy.radio.drawn_mw(phy.radio.tx_power_dbm) for phy in phys]
        self.modes, self.transmitters = (
            np.concatenate(modes).astype(modes[0].dtype),
            by_group[self.roster.group_of],
        )
        self.transmitters["tx_power_mw"] = self.roster.new_radios()["tx_power_mw"][: self.roster.count]

    def _list_sources(self) -> None:
        flows, count = self.flows, self.roster.count
        agents = np.concatenate([flow.agents for flow in flows])
        self.sources = new_sources(
            np.repeat(np.arange(len(flows)), [len(flow.agents) for flow in flows]), agents
        )
        self.destinations = np.concatenate(
            [flow.states["destination"][flow.agents] for flow in flows]
        )  # by source
        self.sources["header_bytes"] = self.roster.groups[0].phy.header_bytes
        self.sources["has_one_destination"] = ~np.isin(self.destinations, (EVERYONE, ALL_NODES))
        given = [flow for flow in flows if flow.name != OWN_FLOW] or flows
        self.to_everyone = any(flow.states["destination"][0] in (EVERYONE, ALL_NODES) for flow in given)
        self.relays = relays = np.zeros(count, np.bool_)
        for routing in self.routings:
            relays[routing.agents] = not isinstance(routing.settings, DirectSettings)
        self.may_send = relays | np.isin(np.arange(count), agents)
        # About how many frames are on the air at once, at most
        self.on_air = float(count)
        is_paced = not (relays.any() or any(flow.settings.law == SATURATED for flow in flows))
        if is_paced and not any(access.is_slotted for access in self.accesses):
            duties = sum(self.context.longest_ns / flow.states["mean_gap_ns"] for flow in flows)
            self.on_air = float(np.minimum(duties, 1).sum())
