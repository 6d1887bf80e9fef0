"""A network that sends packets in continuous time."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from netsim.access.changes import Change, presence_changes
from netsim.access.custom import PythonAccess
from netsim.access.packets import figures, orders, queues
from netsim.access.packets.backlog import Backlog, measure_backlog
from netsim.access.packets.building import FRAME, OUTCOME, PACKET, RECEPTION, NetworkDesign
from netsim.access.packets.carrier import FrameCarrier
from netsim.access.packets.driver import NetworkDriver
from netsim.access.packets.generators import Generators
from netsim.access.packets.mac import Framing, PacketAccess, ordered_mac
from netsim.access.packets.radio import airtime_ns
from netsim.access.packets.state import NO_GOSSIP, Gossip
from netsim.access.packets.traffic import FLOOD, SATURATED, SaturatedTraffic
from netsim.access.slotted import figures as slot_figures
from netsim.access.slotted.play import MONITORING, STRATEGY, SlotPlay
from netsim.channel.channel import Channel
from netsim.channel.settings import NO_CHANNEL
from netsim.core.arrays import Bools, Floats
from netsim.core.environment import NETWORK, NEVER_NS, Environment, to_ns
from netsim.core.errors import InputError
from netsim.core.events import Columns, EventLog
from netsim.core.streams import stream_key
from netsim.scenario import Scenario
from netsim.scenario.usage import KeyUse
from netsim.simulation import keys
from netsim.simulation.base import UserCode
from netsim.simulation.packet_counts import expected_counts, projected_counts
from netsim.simulation.shared_spectrum import CHANGE, SpectrumPlan, SpectrumSimulation
from netsim.simulation.slotted import slot_design
from netsim.simulation.unplayed import withheld_payoffs
from netsim.spectrum import oqpsk
from netsim.spectrum.audience import Audience, make_audience
from netsim.spectrum.frames import EVERYONE
from netsim.spectrum.neighbors import find_isolated
from netsim.spectrum.places import make_places
from netsim.spectrum.reach import UNBOUNDED, measure_reach
from netsim.spectrum.reception import receiver_of
from netsim.spectrum.slot_links import NO_LINKS
from netsim.world.tracks import Tracks, positions_at, standing_tracks

EXACT_NODES = 64  # up to this many, every link is worked out


def works_in_slots(scenario: Scenario, access: Any) -> bool:
    if isinstance(access, PythonAccess):
        return (
            bool(scenario.spectrum and scenario.spectrum.slot_s) if access.slotted is None else access.slotted
        )
    return not isinstance(access, PacketAccess)


class PacketPlan(SpectrumPlan):
    kind = "packets"

    def __init__(self, scenario: Scenario, code: UserCode, engine: str) -> None:
        super().__init__(scenario, code, engine)
        count, slotted = self.agent_count, works_in_slots(scenario, self.access)
        for key in ("cheats", "enforcement"):
            if getattr(scenario, key):
                raise InputError(f"{key}: works in slots without frames; remove it, or [traffic]")
        for key in ("base_station_m", "receivers_m", "receiver_distance_m"):
            if not self.ideal and getattr(self.spectrum, key) is not None:
                raise InputError(
                    f"spectrum.{key}: frames go from node to node; remove it, and set traffic.destination"
                )
        own = self.own_protocol is not None and not slotted
        traffic = scenario.traffic or SaturatedTraffic(model="saturated", senders=[] if own else None)
        frame_ns = airtime_ns(traffic.packet_bytes, scenario.radio.bitrate_bps)
        slot_ns = to_ns(self.spectrum.slot_s) if self.spectrum.slot_s else frame_ns
        if slot_ns < frame_ns and (slotted or self.access.protocol == "tdma"):
            raise InputError(
                f"spectrum.slot_s: a frame takes {frame_ns / 1e9:g} s; lengthen the slot, or remove this key"
            )
        self.framing = Framing(
            count, self.spectrum.channels, traffic.packet_bytes, scenario.radio.bitrate_bps, slot_ns
        )
        mac = self.access.build(self.framing) if isinstance(self.access, PacketAccess) else ordered_mac()
        self.radio = radio = scenario.resolved_radio
        self.detection_db = radio.least_sinr_db
        if scenario.reception == "oqpsk":
            if radio.bitrate_bps != oqpsk.BITRATE_BPS:
                raise InputError(
                    f'spectrum.reception: "oqpsk" is the error curve at {oqpsk.BITRATE_BPS} bit/s; at another '
                    'radio.bitrate_bps, use "sinr" with a radio.threshold_db'
                )
            if scenario.radio.threshold_db is None:
                self.detection_db = oqpsk.DETECTION_DB
        receiver = receiver_of(radio, self.detection_db, self.spectrum.capture)
        self.design = NetworkDesign(self.spectrum, radio, receiver, traffic, mac, count, frame_ns, own)
        built = self.design.traffic
        self.to_everyone = built.destinations[0] in (EVERYONE, FLOOD)
        # A node that never has a packet, such as a sink, takes no part in slots.
        self.contends = np.isfinite(built.mean_gap_ns) | (built.destinations == FLOOD)
        # About how many frames are on the air at once, at most
        is_paced = built.law != SATURATED and not (own or slotted or built.destinations[0] == FLOOD)
        self.on_air = float(np.minimum(frame_ns / built.mean_gap_ns, 1).sum()) if is_paced else count
        self.slots = slot_design(self, slot_ns, int(self.contends.sum())) if slotted else None
        self.settle_engine("a protocol of your own" if own else None)
        self.event_kinds = [
            CHANGE,
            RECEPTION,
            OUTCOME,
            PACKET,
            FRAME,
            *([MONITORING, STRATEGY] if slotted else []),
        ]

    def count_agents(self) -> int:
        scenario = self.scenario
        self.motion = scenario.motion and scenario.motion.build(
            scenario.agents, self.floor_plan, self.duration_s
        )
        return self.motion.agent_count if self.motion else super().count_agents()

    def list_changes(self) -> list[Change]:
        presence_s = self.motion.presence_s if self.motion else None
        return super().list_changes() + ([] if presence_s is None else presence_changes(presence_s))

    def new_simulation(self, replication: int, log: EventLog) -> "PacketSimulation":
        return PacketSimulation(self, replication, log)

    def tracks(self, replication: int) -> Tracks:
        if self.motion:
            return self.motion.tracks(stream_key(self.scenario.seed, replication, "motion"))
        return standing_tracks(self.positions_m(replication))

    def declare_keys(self, use: KeyUse, is_placed_by_team: bool = False) -> None:
        keys.use_spectrum(use, self.access, self.code.protocol is not None, self.own_protocol is not None)
        if self.slots:
            keys.use_slots(use, self.slots, over_frames=True)
        keys.use_frames(use, self.access, self.agent_count > EXACT_NODES and not is_placed_by_team)
        keys.use_changes(use)
        if not (self.ideal or is_placed_by_team):
            keys.use_places(use)
        if self.motion and not (self.ideal and self.motion.presence_s is None):
            keys.use_motion(use, watches_links=False)

    def expected_events(self) -> Mapping[str, float]:
        return expected_counts(self, placed=True)


class PacketSimulation(SpectrumSimulation):
    plan: PacketPlan

    def __init__(
        self,
        plan: PacketPlan,
        replication: int,
        log: EventLog,
        env: Environment | None = None,
        steered_m: Floats | None = None,
        gossip: Gossip = NO_GOSSIP,
    ) -> None:
        """Under a team, `env` is the team's, and `steered_m` its own array of positions."""
        super().__init__(plan, replication, log)
        self.env = env or self.env
        times = plan.end_ns, plan.warmup_ns, plan.series_times_ns
        net = plan.design.build(self._audience(steered_m), gossip, log, self.stream, *times)
        net.medium.radios["on"] = plan.present
        has_generators = bool(plan.own_protocol and not plan.slots)
        self.driver = NetworkDriver(
            self.env, log, net, runs_ahead=plan.engine == "compiled" or has_generators
        )
        self._on_ns, self._on_since_ns = np.zeros((2, plan.agent_count))
        self._last_backlog: Backlog | None = None  # once the run is over, and the queues are emptied
        self.generators: Generators | None = None
        self.play: SlotPlay | None = None
        if plan.slots:
            self.play = SlotPlay(
                plan.slots, self.env, log, self.stream, self._contenders(), NO_LINKS, may_skip=False
            )
            self.play.start(plan.engine, FrameCarrier(self.driver, self.play))
        elif plan.own_protocol:
            self.generators = Generators(
                self.driver, plan.own_protocol, plan.scenario.radio, self.stream("protocol")
            )
        if env is None:
            self.schedule_changes()

    @property
    def summary(self) -> dict[str, Any]:
        net, summary = self.driver.net, {}
        if self.plan.to_everyone:
            summary = figures.reach(net, self._backlog(), self._isolated())
        summary |= figures.summary(net, self.now_ns, self._energies_j())
        if self.generators:
            summary["inbox_overflows"] = self.generators.overflows
        if self.play:
            slotted = slot_figures.summary(self.play)
            if slot_figures.learns(self.play):
                summary["holdings_jain_index"] = slotted["jain_index"]
            summary |= {key: value for key, value in slotted.items() if key not in {*summary, "successes"}}
        return summary | dict.fromkeys(self.withheld())

    def withheld(self) -> dict[str, str]:
        reasons = figures.withheld(self.driver.net, self.now_ns, self._backlog())
        if self.plan.to_everyone and "delivery_ratio" in reasons:
            reasons["mean_nodes_reached"] = reasons["delivery_ratio"]
        if self.play and self.play.design.payoff:
            reasons |= withheld_payoffs(slot_figures.summary(self.play))
        return reasons

    def series(self) -> Columns:
        return figures.series(self.driver.net, self.now_ns)

    def final_tables(self) -> dict[str, Columns]:
        net = self.driver.net
        agents = figures.by_node(net, self.now_ns, self._energies_j(), self._backlog())
        if self.plan.to_everyone:
            agents |= figures.reach_by_node(net, self._backlog(), self._isolated())
        if not self.plan.ideal:
            agents["x_m"], agents["y_m"], _ = positions_at(net.medium.audience.places.tracks, self.now_ns).T
        tables = slot_figures.tables(self.play) if self.play else {}
        return tables | {"agents": tables.get("agents", {}) | agents}

    def projected_events(self, counts: Mapping[str, int]) -> Mapping[str, float]:
        return projected_counts(self.plan, self.driver.net, counts, placed=True)

    def close(self) -> None:
        if self._last_backlog is None:
            if self.play:
                self.play.land()
            self._last_backlog = self._backlog()
            self.driver.finish(self.now_ns)

    def set_present(self, agent: int, present: bool) -> None:
        """A node that leaves finishes the frame that it is sending, and gives its other packets up."""
        net = self.driver.net
        radio = net.medium.radios[agent]
        if present == radio["on"]:
            return
        self._on_ns[agent] = self._times_on_ns(agent)
        self._on_since_ns[agent] = self.now_ns
        radio["on"], radio["deaf_until_ns"] = present, max(radio["deaf_until_ns"], self.now_ns)
        if present and not net.nodes[agent]["length"]:
            queues.refill(net, agent, self.now_ns)
        elif not present and net.mac.ordered:
            self.driver.call(orders.order_retreat, agent, self.now_ns)
        self.driver.wake_at_next()
        if self.play:
            self._update_contender(self.play, agent)
        elif self.generators:
            self.generators.set_present(agent, present)

    def set_blocked(self, channel: int, cause: int) -> None:
        if self.play:
            self.play.land()
        state = self.driver.net.medium.channels[channel]
        state["blocked_until_ns"] = NEVER_NS if cause else min(state["blocked_until_ns"], self.now_ns)
        if self.play:
            self.play.set_blocked(channel, cause)

    def changes_are_over(self) -> None:
        """A run with packets lasts its whole duration, so that protocols compare over the same traffic."""

    def _audience(self, steered_m: Floats | None) -> Audience:
        plan, channel, reach = self.plan, NO_CHANNEL, UNBOUNDED
        if plan.ideal or steered_m is not None:
            tracks = standing_tracks(np.zeros((plan.agent_count, 3)))
        else:
            tracks = plan.tracks(self.replication)
        moving = tracks.top_speed_m_per_s > 0
        if not plan.ideal:
            channel = plan.world(self.replication)._replace(
                sensitivity_dbm=plan.radio.noise_dbm + plan.detection_db
            )
            if steered_m is not None:
                tracks = tracks._replace(points_m=steered_m)
            elif plan.agent_count > EXACT_NODES and not plan.spectrum.exact:
                reach = measure_reach(channel, tracks.points_m, moving, plan.on_air)
        stands = not (plan.ideal or moving) and steered_m is None
        return make_audience(channel, make_places(tracks, reach), reach, keeps_links=stands)

    def _backlog(self) -> Backlog:
        return self._last_backlog or measure_backlog(self.driver.net, self.now_ns)

    def _isolated(self) -> Bools:
        """By node: whether it is on, and no other that is on is its neighbor."""
        net = self.driver.net
        audience, on = net.medium.audience, net.medium.radios["on"]
        isolated = on.copy()
        if self.plan.ideal:
            return np.asarray(isolated & (on.sum() == 1))
        if audience.keeps_links and self.plan.steady.all() and not (self.is_steered or self.generators):
            # In a network that never changes, a broadcast with an intended receiver proves a neighbor.
            isolated &= net.flooding | ~net.ledger.outcomes.any(axis=1)
        if isolated.any():
            points_m = positions_at(audience.places.tracks, self.now_ns)[on]
            limits = self.plan.radio.sensitivity_dbm, audience.reach.reach_m
            isolated[on] = find_isolated(Channel(audience.channel, 0), points_m, isolated[on], *limits)
        return isolated

    def _contenders(self) -> Any:
        return self.driver.net.medium.radios["on"] & self.plan.contends

    def _update_contender(self, play: SlotPlay, agent: int) -> None:
        """One that joins in mid-slot waits for the next, or it would learn from a slot that it never played."""
        lands_ns, contends = play.land(), bool(self._contenders()[agent])
        if contends and lands_ns is not None:
            self.env.at(lands_ns, NETWORK).callbacks.append(lambda _: self._update_contender(play, agent))
        else:
            play.set_present(agent, contends)

    def _times_on_ns(self, agents: Any) -> Any:
        since_ns = np.maximum(self._on_since_ns[agents], self.plan.warmup_ns)
        return self._on_ns[agents] + self.driver.net.medium.radios["on"][agents] * np.maximum(
            self.now_ns - since_ns, 0
        )

    def _energies_j(self) -> Floats:
        on_ns = self._times_on_ns(slice(None))
        return figures.energies_j(self.driver.net, self.now_ns, self.plan.scenario.radio, on_ns)
