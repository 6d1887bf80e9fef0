"""Powers between the agents and receivers of a slotted spectrum under `sinr`."""

from typing import NamedTuple

import numpy as np

from netsim.channel.propagation import Propagation, point
from netsim.channel.radio import RadioSettings
from netsim.channel.settings import NO_CHANNEL
from netsim.core.arrays import Floats, Int32s
from netsim.core.errors import InputError
from netsim.core.jit import rules
from netsim.core.streams import branch, uniform, uniforms
from netsim.spectrum.powers import kept_mean_mw, power_table
from netsim.spectrum.reception import Receiver, receiver_of
from netsim.spectrum.settings import SpectrumSettings
from netsim.world.placement import with_heights


@rules
class SlotLinks(NamedTuple):
    """An ear is a row of `positions_m`: the agents come first, then their receivers or the base station."""

    channel: Propagation
    receiver: Receiver
    positions_m: Floats
    known_mw: Floats  # [ear, agent]
    first: Int32s  # by channel, this slot's list of transmitters
    following: Int32s

    def receiver_row(self, agent: int) -> int:
        return min(len(self.following) + agent, len(self.positions_m) - 1)

    def faded_mw(self, agent: int, ear: int, key: int) -> float:
        """With one fade per slot, transmitter and ear."""
        ends = point(self.positions_m, agent), point(self.positions_m, ear)
        mean_mw = kept_mean_mw(self.known_mw, ear, agent, self.channel, ends[0], ends[1])
        receiver = ear - len(self.following)
        address = 2 * ear if receiver < 0 else 2 * receiver + 1  # the same however many agents there are
        return float(mean_mw * self.channel.fading.power_gain(uniform(branch(key, agent), address)))

    def interference_mw(self, channel: int, agent: int, ear: int, key: int, limit_mw: float) -> float:
        """From everyone on the channel but `agent`, summed until it is past the limit."""
        total_mw, other = 0.0, self.first[channel]
        while other >= 0 and total_mw <= limit_mw:
            if other != agent:
                total_mw += self.faded_mw(other, ear, key)
            other = self.following[other]
        return total_mw


NO_LINKS = SlotLinks(
    NO_CHANNEL,
    Receiver(0.0, 1.0, 0.0),
    np.zeros((0, 3)),
    np.zeros((0, 0)),
    np.zeros(0, np.int32),
    np.zeros(0, np.int32),
)


def slot_links(
    spectrum: SpectrumSettings,
    radio: RadioSettings,
    channel: Propagation,
    agents_m: Floats,
    height_m: float,
    key: int,
) -> SlotLinks:
    count = len(agents_m)
    if spectrum.base_station_m:
        receivers_m = with_heights([spectrum.base_station_m], height_m)
    elif spectrum.receivers_m is not None:
        receivers_m = with_heights(spectrum.receivers_m, height_m)
        if len(receivers_m) != count:
            raise InputError(
                f"spectrum.receivers_m: lists {len(receivers_m)}; give one for each of {count} agents"
            )
    elif spectrum.receiver_distance_m is not None:
        angles = 2 * np.pi * uniforms(key, count)
        receivers_m = agents_m + spectrum.receiver_distance_m * np.column_stack(
            [np.cos(angles), np.sin(angles), 0 * angles]
        )
    else:
        raise InputError(
            'spectrum: slots under "sinr" need base_station_m, receivers_m or receiver_distance_m; '
            'or to leave the [channel] out, set reception = "collision"'
        )
    positions_m = np.concatenate([agents_m, receivers_m])
    lists = np.zeros(spectrum.channels, np.int32), np.zeros(count, np.int32)
    return SlotLinks(channel, receiver_of(radio), positions_m, power_table(len(positions_m), count), *lists)
