"""Pure ALOHA."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from netsim.core.arrays import Ints
from netsim.core.errors import InputError
from netsim.core.settings import Whole, setting
from netsim.layers.layer import Layer
from netsim.layers.mac import MacContext, MacSettings, mac
from netsim.layers.node import Node
from netsim.mac import confirmed
from netsim.mac.duty_cycle import silent_until_ns
from netsim.phy.lora import LoraPhy


@mac
class Aloha(NamedTuple):
    channels: int

    def on_packet(self, node: Node, packet: Any) -> None:
        node.send(packet, node.below(0, self.channels))

    def on_sent(self, node: Node, frame: Any) -> None:
        node.finish(node.head())


@mac
class DutyCycledAloha(NamedTuple):
    channels: int
    duty_cycle: float
    silent_until_ns: Ints  # by agent

    def on_packet(self, node: Node, packet: Any) -> None:
        wait_ns = self.silent_until_ns[node.agent] - node.now_ns
        if wait_ns > 0:
            node.set_timer(0, wait_ns)
        else:
            node.send(packet, node.below(0, self.channels))

    def on_timer(self, node: Node, timer: int) -> None:
        self.on_packet(node, node.head())

    def on_sent(self, node: Node, frame: Any) -> None:
        self.silent_until_ns[node.agent] = silent_until_ns(node, frame, self.duty_cycle)
        node.finish(node.head())


class AlohaSettings(MacSettings):
    """Send each packet as soon as the radio is free, on a random channel."""

    senses = False
    protocol: Literal["aloha"]
    duty_cycle: float | None = setting(
        None,
        "The greatest share of time that a node sends, over all channels: at 0.01, it is silent for 99 airtimes "
        "after each frame, and its packets wait.",
        ge=1e-9,
        le=1,
    )
    acknowledge: bool = setting(False, "Under LoRa: whether uplinks are confirmed, as in LoRaWAN's class A.")
    max_retries: Whole = setting(7, "Of a confirmed uplink.", ge=0, le=1000)

    @property
    def extra_channels(self) -> int:
        return int(self.acknowledge)

    def build(self, context: MacContext) -> Layer:
        if self.duty_cycle is None:
            return Layer(Aloha(context.channels))
        rules = DutyCycledAloha(context.channels, self.duty_cycle, np.zeros(context.all_agents, np.int64))
        return Layer(rules, timers=1)

    @classmethod
    def build_all(cls, tables: Sequence[tuple[Self, Ints]], context: MacContext) -> list[tuple[Layer, Ints]]:
        """If any uplinks are confirmed, all nodes share one network server."""
        if not any(table.acknowledge for table, _ in tables):
            return super().build_all(tables, context)
        if not isinstance(context.phys[0], LoraPhy):
            raise InputError(
                'access.acknowledge: "aloha" confirms only LoRa uplinks; set radio.standard = "lora", or use "csma"'
            )
        if sum(len(agents) for _, agents in tables) < context.all_agents:
            raise InputError(
                'access.acknowledge: confirmed uplinks need access.protocol = "aloha" in every group'
            )
        states = context.new_states(confirmed.STATE)
        for table, agents in tables:
            states["duty_cycle"][agents] = table.duty_cycle or 1.0
            states["acknowledge"][agents], states["max_retries"][agents] = (
                table.acknowledge,
                table.max_retries,
            )
        rules = confirmed.ConfirmedAloha(context.channels, states)
        return [(Layer(rules, timers=1), np.arange(context.all_agents))]
