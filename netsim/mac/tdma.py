"""Time division with a fixed schedule."""

from typing import Any, Literal, NamedTuple

import numpy as np

from netsim.core.arrays import Records
from netsim.core.errors import InputError
from netsim.layers.layer import Layer
from netsim.layers.mac import MacContext, MacSettings, mac
from netsim.layers.node import Node

_STATE = np.dtype([("offset_ns", "i8"), ("channel", "i8")])


@mac
class Tdma(NamedTuple):
    round_ns: int
    states: Records

    def on_packet(self, node: Node, packet: Any) -> None:
        node.set_timer(0, (self.states[node.agent]["offset_ns"] - node.now_ns) % self.round_ns)

    def on_timer(self, node: Node, timer: int) -> None:
        node.send(node.head(), self.states[node.agent]["channel"])

    def on_sent(self, node: Node, frame: Any) -> None:
        node.finish(node.head())


class TdmaSettings(MacSettings):
    """With L = ⌈nodes / channels⌉ slots in a round, the nth node that runs it owns slot n mod L on channel n div L."""

    senses, is_scheduled = False, True
    protocol: Literal["tdma"]

    def build(self, context: MacContext) -> Layer:
        check_frame_fits_slot(context)
        slots, states = -(-len(context.agents) // context.channels), context.new_states(_STATE)
        channels, own_slots = np.divmod(np.arange(len(context.agents)), slots)
        states["channel"][context.agents], states["offset_ns"][context.agents] = (
            channels,
            own_slots * context.slot_ns,
        )
        return Layer(Tdma(slots * context.slot_ns, states), timers=1)


def check_frame_fits_slot(context: MacContext) -> None:
    if context.slot_ns < context.longest_ns:
        raise InputError(
            f"spectrum.slot_s: a frame takes {context.longest_ns / 1e9:g} s; lengthen the slot, or remove this key"
        )
