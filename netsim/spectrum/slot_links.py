"""Powers between the agents of a slotted spectrum under `sinr`."""

from typing import NamedTuple

import numpy as np

from netsim.channel.propagation import NO_CHANNEL, Propagation
from netsim.core.arrays import Floats, Int32s, Records
from netsim.core.jit import rules
from netsim.core.numerics import point
from netsim.core.streams import branch, uniform
from netsim.spectrum.gains import gain_table, kept_mean_gain
from netsim.spectrum.reception import RADIO


@rules
class SlotLinks(NamedTuple):
    """A listener is any agent. Those that a shorthand implies, such as each sender's own receiver, come last."""

    channel: Propagation
    radios: Records
    positions_m: Floats
    receivers: Int32s  # by agent: whom it sends to
    known_gains: Floats  # [listener, agent]
    first: Int32s  # by channel, this slot's list of transmitters
    following: Int32s

    def faded_mw(self, agent: int, listener: int, key: int, time_ns: int) -> float:
        """With one fade per slot, transmitter and listener."""
        a, b = point(self.positions_m, agent), point(self.positions_m, listener)
        gain = kept_mean_gain(self.known_gains, listener, agent, self.channel, a, b)
        implied = listener - len(self.following)
        address = 2 * listener if implied < 0 else 2 * implied + 1  # the same however many agents there are
        fade = self.channel.fade(uniform(branch(key, agent), address), agent, listener, time_ns, a, b)
        return float(self.radios[agent]["tx_power_mw"] * gain * fade)

    def interference_mw(
        self, channel: int, agent: int, listener: int, key: int, time_ns: int, limit_mw: float
    ) -> float:
        """From everyone on the channel but `agent`, summed until it is past the limit."""
        total_mw, other = 0.0, self.first[channel] + 0
        while other >= 0 and total_mw <= limit_mw:
            if other != agent:
                total_mw += self.faded_mw(other, listener, key, time_ns)
            other = self.following[other] + 0
        return total_mw


def slot_links(
    channel: Propagation, radios: Records, positions_m: Floats, receivers: Int32s, channels: int
) -> SlotLinks:
    lists = np.zeros(channels, np.int32), np.zeros(len(receivers), np.int32)
    return SlotLinks(channel, radios, positions_m, receivers, gain_table(len(radios), len(receivers)), *lists)


def forget_gains(links: SlotLinks, agent: int) -> None:
    """It has moved."""
    links.known_gains[agent] = links.known_gains[:, agent : agent + 1] = 0


NO_LINKS = slot_links(NO_CHANNEL, np.zeros(0, RADIO), np.zeros((0, 3)), np.zeros(0, np.int32), 0)
