"""From settings to a network at time 0."""

from collections.abc import Callable

import numpy as np

from netsim.access.packets import state
from netsim.access.packets.floods import no_floods
from netsim.access.packets.ledger import OUTCOME_ROW, OUTCOMES, new_ledger
from netsim.access.packets.mac import STATE_SIZE, Mac
from netsim.access.packets.news import no_news
from netsim.access.packets.orders import first_timers
from netsim.access.packets.state import FRAME_KINDS, Gossip, Network
from netsim.access.packets.traffic import FLOOD, NEAREST, Traffic, TrafficModel
from netsim.channel.radio import RadioSettings
from netsim.core.arrays import Ints
from netsim.core.clocks import make_agenda
from netsim.core.errors import InputError
from netsim.core.events import EventKind, EventLog
from netsim.spectrum.audience import Audience
from netsim.spectrum.medium import make_medium
from netsim.spectrum.reception import Receiver
from netsim.spectrum.settings import SpectrumSettings

MAX_PLACES = 50_000_000  # nodes × the length of a queue, and nodes × channels

PACKET = EventKind("packet", state.PACKET_ROW, gaps=["destination"])
FRAME = EventKind(
    "transmission", state.FRAME_ROW, {"frame": FRAME_KINDS}, gaps=["destination", "origin", "packet"]
)
RECEPTION = EventKind("reception", state.RECEPTION_ROW, {"frame": FRAME_KINDS})
OUTCOME = EventKind("outcome", OUTCOME_ROW, {"outcome": OUTCOMES})


class NetworkDesign:
    """What the replications of a packet network share."""

    def __init__(
        self,
        spectrum: SpectrumSettings,
        radio: RadioSettings,
        receiver: Receiver,
        traffic: TrafficModel,
        mac: Mac,
        count: int,
        airtime_ns: int,
        notifies: bool,
    ) -> None:
        for key, size in (
            ("traffic.queue_packets", traffic.queue_packets),
            ("spectrum.channels", spectrum.channels),
        ):
            if count * size > MAX_PLACES:
                raise InputError(f"{key}: times the agents, it is past the limit of {MAX_PLACES:,}; lower it")
        self._spectrum, self._radio, self._mac, self._notifies = spectrum, radio, mac, notifies
        self._count, self._capacity, self._airtime_ns = count, traffic.queue_packets, airtime_ns
        self._receiver = receiver
        self.traffic = traffic.build(count, airtime_ns)

    def build(
        self,
        audience: Audience,
        gossip: Gossip,
        log: EventLog,
        stream: Callable[[str], int],
        end_ns: int,
        warmup_ns: int,
        sample_times_ns: Ints,
    ) -> Network:
        spectrum, radio, count = self._spectrum, self._radio, self._count
        traffic = self._with_neighbors(audience)
        nodes = np.zeros(count, state.NODE)
        nodes["airtime_ns"], nodes["power_scale"], nodes["ack_to"] = self._airtime_ns, 1, -1
        nodes["drawn_mw"] = radio.drawn_mw(radio.tx_power_dbm)
        queues = np.zeros((count + 1, self._capacity + 1), state.PACKET)
        queues["settled"][:, -1], queues["flood"][:, -1] = True, -1
        keys = stream("arrival"), stream("access"), stream("frame"), stream("jitter")
        least_delay_ns = 1 if self._notifies else self._airtime_ns  # a user's frames may have any size
        return Network(
            medium=make_medium(
                str(spectrum.reception),
                spectrum.channels,
                self._receiver,
                radio.bitrate_bps,
                audience,
                self._mac.sensing_ns,
            ),
            mac=self._mac,
            mac_states=np.zeros((count, STATE_SIZE), np.int64),
            traffic=traffic,
            airtime_ns=self._airtime_ns,
            end_ns=end_ns,
            keys=keys,
            agenda=make_agenda(first_timers(traffic, keys[0])),
            nodes=nodes,
            queues=queues,
            floods=no_floods(count),
            flooding=bool(traffic.destinations[0] == FLOOD),
            ledger=new_ledger(
                count, warmup_ns, least_delay_ns, sample_times_ns, log.buffer(OUTCOME, 2 * count)
            ),
            gossip=gossip,
            packet_log=log.buffer(PACKET),
            frame_log=log.buffer(FRAME),
            reception_log=log.buffer(RECEPTION, 2 * count),
            news=no_news(count * self._notifies),
        )

    def _with_neighbors(self, audience: Audience) -> Traffic:
        """Nodes that stand still have one neighbor for good."""
        traffic, numbers = self.traffic, np.arange(self._count)
        if traffic.destinations[0] != NEAREST or self._count == 1:
            return traffic
        if self._spectrum.reception == "collision":
            return traffic._replace(destinations=np.roll(numbers, -1).astype(np.int32))
        if not audience.keeps_links:
            return traffic
        from scipy.spatial import KDTree

        first, second = KDTree(audience.places.noted_m).query(audience.places.noted_m, 2)[1].T
        return traffic._replace(destinations=np.where(first == numbers, second, first).astype(np.int32))
