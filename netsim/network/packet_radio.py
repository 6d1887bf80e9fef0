"""The radio that a user's continuous-time protocol works with."""

import math
from collections import deque
from typing import Any, NamedTuple, NoReturn

import numpy as np
from simpy import Event

from netsim.core.environment import NS_PER_S
from netsim.core.errors import InputError, whole_below
from netsim.core.jit import Box
from netsim.core.numerics import from_db
from netsim.core.streams import generator
from netsim.network.driver import NetworkDriver
from netsim.network.generator_mac import HEAD_OF_QUEUE, GeneratorMac, order_frame, sense
from netsim.network.inboxes import Inboxes
from netsim.phy.radio import RadioSettings
from netsim.spectrum.frames import EVERYONE


class Packet(NamedTuple):
    """One from the scenario's [traffic]."""

    origin: int
    destination: int | None  # its next hop; None for all
    created_s: float


class Frame(NamedTuple):
    """One that has arrived."""

    sender: int
    payload: Any  # the very object that was sent
    channel: int
    power_dbm: float  # NaN under `collision`
    time_s: float


class Shared(NamedTuple):
    """What all the radios of a run have in common."""

    driver: NetworkDriver
    mac: GeneratorMac
    mac_box: Box[GeneratorMac]
    usual_bytes: float  # of a frame whose size is not given
    waiting: set[int]  # the agents that may be in `receive`
    inboxes: Inboxes


class PacketRadio:
    """Yield `send`, `receive` and `next_packet`. It hears only its own channel, and not while it sends."""

    # So that a misspelt setting is an error, and not a new attribute that changes nothing.
    __slots__ = (
        *("env", "agent", "agents", "channels", "inbox", "_driver", "_shared", "_settings", "_key"),
        *("_radio", "_random", "_channel", "_tx_power_dbm", "_power", "_sending", "_receiving"),
        *("_awaiting_packet", "_head", "_retired", "_accounted", "_last_overflows"),
    )

    def __init__(self, shared: Shared, settings: RadioSettings, agent: int, key: int) -> None:
        driver = shared.driver
        self.env, self.agent = driver.env, agent
        self.agents, self.channels = len(driver.net.nodes), len(driver.net.medium.channels)
        self._driver, self._shared, self._settings, self._key = driver, shared, settings, key
        self._radio = driver.net.medium.radios[agent]
        self.tx_power_dbm = settings.tx_power_dbm
        self._channel = self._radio["tuned"] = 0
        self.inbox = shared.inboxes.open(agent)
        self._sending: Event | None = None
        self._receiving: deque[Event] = deque()
        self._awaiting_packet: Event | None = None
        self._head: Packet | None = None  # of its queue, until that is sent
        self._random: np.random.Generator | None = None
        self._retired = False
        self._accounted = int(shared.mac.arrivals[agent])  # frames that were taken, or came before this radio
        self._last_overflows: int | None = None

    @property
    def random(self) -> np.random.Generator:
        """This node's own, fixed by the seed and the replication."""
        self._random = self._random or generator(self._key)
        return self._random

    @property
    def position_m(self) -> tuple[float, ...]:
        medium = self._driver.net.medium
        if not medium.by_power:
            raise InputError('nodes have no positions under spectrum.reception = "collision"')
        return tuple(map(float, medium.neighbors.grid.mobility.position_at(self.agent, self.env.now_ns)))

    @property
    def channel(self) -> int:
        """Set it to tune. A frame that is being received is lost."""
        return self._channel

    @channel.setter
    def channel(self, channel: int) -> None:
        if whole_below(channel, self.channels, "channel") != self._channel and not self._retired:
            self._channel = self._radio["tuned"] = int(channel)
            self._radio["deaf_until_ns"] = max(self._radio["deaf_until_ns"], self.env.now_ns)

    @property
    def tx_power_dbm(self) -> float:
        """Set it for the frames that follow."""
        return self._tx_power_dbm

    @tx_power_dbm.setter
    def tx_power_dbm(self, power_dbm: float) -> None:
        if not abs(power_dbm) <= 1000:
            raise InputError(f"tx_power_dbm must be from −1000 to 1000, not {power_dbm}")
        self._tx_power_dbm = power_dbm
        self._power = from_db(power_dbm), self._settings.drawn_mw(power_dbm)

    def busy(self) -> bool:
        """Carrier sense on this channel, at this instant."""
        return self._sending is not None or self._driver.call(
            sense, self.agent, self._channel, self.env.now_ns
        )

    def send(self, payload: Any = None, to: int | None = None, size_bytes: int | None = None) -> Event:
        """Send a frame now, to one node or to all. It ends with the frame.

        A packet from `next_packet` goes to its own destination, and leaves the queue.
        """
        if self._retired:
            return self.env.event()
        if self._sending is not None:
            raise InputError(f"agent {self.agent} is already sending; yield each send")
        destination = EVERYONE
        if payload is self._head and payload is not None:
            if to not in (None, payload.destination):
                raise InputError("a packet from next_packet goes to its own destination; leave `to` out")
            destination, self._head = HEAD_OF_QUEUE, None
        elif to is not None and (destination := whole_below(to, self.agents, "agent")) == self.agent:
            raise InputError(f"agent {to} cannot send to itself")
        if size_bytes is not None and not 0 < size_bytes <= 1e9:
            raise InputError(f"size_bytes must be above 0 and at most 1e9, not {size_bytes}")
        size = float(size_bytes or (destination != HEAD_OF_QUEUE) * self._shared.usual_bytes)
        order = self.agent, destination, self._channel, size, *self._power, self.env._now
        self._driver.set_alarm(self._driver.call(order_frame, self._shared.mac_box, *order))
        self._shared.inboxes.payloads[self.agent], self._sending = payload, Event(self.env)
        return self._sending

    def receive(self, timeout_s: float | None = None) -> Event:
        """Gives the oldest frame for this node that has not been taken, or None if none comes in time."""
        event = Event(self.env)
        if self._retired:
            return event
        if not self.inbox:
            self._shared.inboxes.fill()
        if self.inbox:
            return event.succeed(self._take())
        if self._receiving and not self._receiving[-1].callbacks:
            self._receiving.pop()
        self._receiving.append(event)
        self._shared.waiting.add(self.agent)
        self._shared.mac.is_waiting[self.agent] = True
        if timeout_s is not None:
            self.env.timeout(max(timeout_s, 0)).callbacks.append(lambda _: self._give_up(event))
        return event

    def next_packet(self) -> Event:
        """Gives the first packet in the queue of the scenario's [traffic], once there is one."""
        if self._head is not None and self._sending is None and not self._retired:
            return Event(self.env).succeed(self._head)
        self._awaiting_packet = Event(self.env)
        return self._awaiting_packet

    def transmit(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError("this protocol works in slots, but the run does not; set spectrum.slot_s")

    monitor = idle = transmit

    @property
    def overflows(self) -> int:
        """The frames that a full inbox has dropped."""
        if self._last_overflows is not None:
            return self._last_overflows
        self._shared.inboxes.fill()
        return int(self._shared.mac.arrivals[self.agent]) - self._accounted - len(self.inbox)

    def retire(self) -> None:
        """The node has left, so its generator gets no more answers."""
        self._retired, self._last_overflows = True, self.overflows

    def answer_receive(self) -> None:
        """For the driver, once a frame is in the inbox."""
        receiving = self._receiving
        # A wait that lost a race, as in `receive() | other`, has no one left behind it.
        while receiving and not receiving[0].callbacks:
            receiving.popleft()
        if receiving and not self._retired:
            receiving.popleft().succeed(self._take())
        if not receiving:
            self._shared.waiting.discard(self.agent)
            self._shared.mac.is_waiting[self.agent] = False

    def finish_sending(self) -> None:
        """For the driver, like the next."""
        if self._sending is not None and not self._retired:
            sent, self._sending = self._sending, None
            self.env.fire(sent)
            if self._awaiting_packet is not None and self._head is not None:
                self._offer_packet()

    def take_packet(self, origin: int, next_hop: int, created_ns: int) -> None:
        self._head = Packet(origin, None if next_hop == EVERYONE else next_hop, created_ns / NS_PER_S)
        if self._awaiting_packet is not None:
            self._offer_packet()

    def _take(self) -> Frame:
        sender, payload, channel, time_ns, receivers, powers_mw = self.inbox.popleft()
        self._accounted += 1
        return Frame(
            sender,
            payload,
            channel,
            10 * math.log10(powers_mw[receivers.index(self.agent)]),
            time_ns / NS_PER_S,
        )

    def _give_up(self, event: Event) -> None:
        if event in self._receiving and not self._retired:
            self._receiving.remove(event)
            event.succeed(None)

    def _offer_packet(self) -> None:
        if self._awaiting_packet is not None and self._sending is None and not self._retired:
            awaiting, self._awaiting_packet = self._awaiting_packet, None
            self.env.fire(awaiting, self._head)
