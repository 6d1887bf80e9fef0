"""A user's protocol at every node: starting its generators, and passing the network's news on to them."""

from collections import deque

import numpy as np

from netsim.access.custom import UserProtocol, start_protocol
from netsim.access.packets.driver import NetworkDriver
from netsim.access.packets.radio import Delivery, PacketRadio
from netsim.channel.radio import RadioSettings
from netsim.core.environment import FIRST_AGENT, NS_PER_S, Process
from netsim.core.streams import branch


class Generators:
    def __init__(
        self, driver: NetworkDriver, protocol: UserProtocol, settings: RadioSettings, key: int
    ) -> None:
        self._driver, self._protocol, self._settings, self._key = driver, protocol, settings, key
        self._env, self._news = driver.env, driver.net.news
        count = len(driver.net.nodes)
        self._radios: dict[int, PacketRadio] = {}
        self._inboxes: list[deque[Delivery]] = [deque(maxlen=0)] * count
        self._waiting: set[int] = set()
        self._joins, self._earlier_overflows = [0] * count, 0
        driver.on_news = self._pass_news
        for agent in np.flatnonzero(driver.net.medium.radios["on"]).tolist():
            self._start(agent)

    @property
    def overflows(self) -> int:
        return self._earlier_overflows + sum(radio.overflows for radio in self._radios.values())

    def set_present(self, agent: int, present: bool) -> None:
        if present:
            self._joins[agent] += 1
            self._env.process(self._rejoin(agent, self._joins[agent]))
        elif agent in self._radios:
            self._radios[agent].retire()

    def _rejoin(self, agent: int, joins: int) -> Process:
        """The new generator starts once the network is through with the old one's last frame."""
        env, radio = self._env, self._driver.net.medium.radios[agent]
        yield env.at(env.now_ns, FIRST_AGENT)
        yield env.at(max(int(radio["deaf_until_ns"]), env.now_ns), FIRST_AGENT)
        if radio["on"] and joins == self._joins[agent]:
            self._start(agent)

    def _start(self, agent: int) -> None:
        self._earlier_overflows += self._radios[agent].overflows if agent in self._radios else 0
        key = branch(branch(self._key, agent), self._joins[agent])
        radio = self._radios[agent] = PacketRadio(self._driver, self._settings, agent, key, self._waiting)
        self._inboxes[agent] = radio.inbox
        self._env.process(start_protocol(self._protocol, radio), f"the protocol of agent {agent}")

    def _pass_news(self) -> None:
        news, radios = self._news, self._radios
        sender, time_ns, arrivals, notices = news.heading.tolist()
        if not (arrivals or notices):
            return
        news.heading.fill(0)
        self._env.skip_to(time_ns)
        if arrivals:
            receivers, inboxes = tuple(news.receivers[:arrivals].tolist()), self._inboxes
            delivery = (
                sender,
                *radios[sender].on_air,
                time_ns / NS_PER_S,
                receivers,
                news.powers_mw[:arrivals].copy(),
            )
            for agent in receivers:
                inboxes[agent].append(delivery)
            for agent in filter(self._waiting.__contains__, receivers) if self._waiting else ():
                radios[agent].answer_receive()
        for notice in news.notices[:notices].tolist() if notices else ():
            if notice >> 1 in radios:
                radios[notice >> 1].take_notice(notice & 1)
