"""Pure ALOHA."""

from typing import Any, Literal, NamedTuple

from netsim.layers.layer import Layer
from netsim.layers.mac import MacContext, MacSettings, mac
from netsim.layers.node import Node


@mac
class Aloha(NamedTuple):
    channels: int

    def on_packet(self, node: Node, packet: Any) -> None:
        node.send(packet, node.below(0, self.channels))

    def on_sent(self, node: Node, frame: Any) -> None:
        node.finish(node.head())


class AlohaSettings(MacSettings):
    """Send each packet once, as soon as the radio is free, on a random channel."""

    senses = False
    protocol: Literal["aloha"]

    def build(self, context: MacContext) -> Layer:
        return Layer(Aloha(context.channels))
