"""Users' protocols: starting each node's generator, and passing on to it what its MAC reports."""

from collections import deque
from collections.abc import Mapping

from netsim.core.environment import FIRST_AGENT, NS_PER_S, Process
from netsim.core.jit import boxed
from netsim.core.streams import branch
from netsim.mac.custom import UserProtocol, start_protocol
from netsim.network.driver import NetworkDriver
from netsim.network.generator_mac import GeneratorMac
from netsim.network.packet_radio import Delivery, PacketRadio, Shared
from netsim.phy.radio import RadioSettings


class Generators:
    def __init__(
        self,
        driver: NetworkDriver,
        mac: GeneratorMac,
        protocols: Mapping[int, tuple[UserProtocol, RadioSettings]],
        usual_bytes: float,
        key: int,
    ) -> None:
        """`protocols` has each agent that a generator plays."""
        self._driver, self._mac, self._protocols, self._key = driver, mac, protocols, key
        self._env, self._shared = driver.env, Shared(driver, mac, boxed(mac), usual_bytes, set())
        count = len(driver.net.nodes)
        self._radios: dict[int, PacketRadio] = {}
        self._inboxes: list[deque[Delivery]] = [deque(maxlen=0)] * count
        self._joins, self._earlier_overflows = [0] * count, 0
        driver.on_pause.append(self._pass_reports)
        for agent in filter(driver.net.port.on.__getitem__, protocols):
            self._start(agent)

    @property
    def overflows(self) -> int:
        return self._earlier_overflows + sum(radio.overflows for radio in self._radios.values())

    def switch(self, agent: int, on: bool) -> None:
        if on and agent in self._protocols:
            self._joins[agent] += 1
            self._env.process(self._rejoin(agent, self._joins[agent]))
        elif agent in self._radios:
            self._radios[agent].retire()

    def _rejoin(self, agent: int, joins: int) -> Process:
        """The new generator starts once the network is through with the old one's last frame."""
        env, radio = self._env, self._driver.net.medium.radios[agent]
        yield env.at(env.now_ns, FIRST_AGENT)
        yield env.at(max(int(radio["deaf_until_ns"]), env.now_ns), FIRST_AGENT)
        if self._driver.net.port.on[agent] and joins == self._joins[agent]:
            self._start(agent)

    def _start(self, agent: int) -> None:
        self._earlier_overflows += self._radios[agent].overflows if agent in self._radios else 0
        key, (protocol, settings) = (
            branch(branch(self._key, agent), self._joins[agent]),
            self._protocols[agent],
        )
        radio = self._radios[agent] = PacketRadio(self._shared, settings, agent, key)
        self._inboxes[agent] = radio.inbox
        self._env.process(start_protocol(protocol, radio), f"the protocol of agent {agent}")

    def _pass_reports(self) -> None:
        mac, radios, waiting = self._mac, self._radios, self._shared.waiting
        sender, time_ns, arrivals, notices = mac.heading.tolist()
        if not (arrivals or notices):
            return
        mac.heading.fill(0)
        self._env.skip_to(time_ns)
        if arrivals:
            receivers, inboxes = tuple(mac.receivers[:arrivals].tolist()), self._inboxes
            sent = (
                radios[sender].on_air
                if sender in radios
                else (None, int(self._driver.net.port.frames[sender]["channel"]))
            )
            delivery = sender, *sent, time_ns / NS_PER_S, receivers, mac.powers_mw[:arrivals].copy()
            for agent in receivers:
                inboxes[agent].append(delivery)
            for agent in filter(waiting.__contains__, receivers) if waiting else ():
                radios[agent].answer_receive()
        for notice in mac.notices[:notices].tolist() if notices else ():
            if notice >> 1 in radios:
                radios[notice >> 1].take_notice(notice & 1)
