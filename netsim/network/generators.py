"""Users' protocols: starting each node's generator, and passing on to it what its MAC reports."""

from collections.abc import Mapping

import numpy as np

from netsim.core.environment import FIRST_AGENT, Process
from netsim.core.jit import boxed
from netsim.core.streams import branch
from netsim.mac.custom import UserProtocol, start_protocol
from netsim.network.driver import NetworkDriver
from netsim.network.generator_mac import SENT, GeneratorMac
from netsim.network.inboxes import Inboxes
from netsim.network.packet_radio import PacketRadio, Shared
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
        self._env, self._shared = (
            driver.env,
            Shared(driver, mac, boxed(mac), usual_bytes, set(), Inboxes(mac)),
        )
        # A memoryview gives Python's own numbers, several times faster than an array.
        self._heading, self._notices = mac.heading.data, mac.notices.view(np.int64).data
        count = len(driver.net.nodes)
        self._radios: dict[int, PacketRadio] = {}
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
        port = self._driver.net.port
        if (
            port.queues[agent]["length"]
            and (head := port.packets[port.queues[agent]["first"]])["is_announced"]
        ):
            radio.take_packet(int(head["origin"]), int(head["next_hop"]), int(head["created_ns"]))
        self._env.process(start_protocol(protocol, radio), f"the protocol of agent {agent}")

    def _pass_reports(self) -> None:
        heading, radios = self._heading, self._radios
        frames, _, notices, time_ns = heading
        if time_ns > self._env._now:
            self._env.skip_to(time_ns)
        if frames:
            self._shared.inboxes.fill()
            for agent in [agent for agent in self._shared.waiting if radios[agent].inbox]:
                radios[agent].answer_receive()
        heading[2] = 0
        for first in range(0, 4 * notices, 4):
            agent, origin, next_hop, created_ns = self._notices[first : first + 4]
            if (radio := radios.get(agent)) is None:
                continue
            if origin == SENT:
                radio.finish_sending()
            else:
                radio.take_packet(origin, next_hop, created_ns)
