"""One slot on the air: from what each agent does to what each learns."""

from typing import NamedTuple

import numpy as np

from netsim.core.arrays import Indices, Int32s
from netsim.core.jit import rules
from netsim.spectrum.reception import interference_margin_mw
from netsim.spectrum.slot_links import SlotLinks

IDLE, TRANSMIT, MONITOR = range(3)
OUTCOMES = ("success", "collided", "too_weak", "jammed", "primary_user")
SUCCESS, COLLIDED, TOO_WEAK, JAMMED, PRIMARY_USER = range(len(OUTCOMES))
# A monitor finds a channel free, or else busy.
FREE, BUSY = SUCCESS, COLLIDED


@rules
class Air(NamedTuple):
    """By agent: `modes` and `channels` are chosen, and `outcomes` follow."""

    modes: Int32s
    channels: Indices
    outcomes: Int32s
    loads: Int32s  # transmitters by channel; valid for the channels that someone chose
    blocked: Int32s  # by channel: JAMMED, PRIMARY_USER, or 0

    def resolve_collisions(self, agents: Indices, count: int) -> None:
        """For `agents[:count]`."""
        for place in range(count):
            self.loads[self.channels[agents[place]]] = 0
        for place in range(count):
            self.loads[self.channels[agents[place]]] += self.modes[agents[place]] == TRANSMIT
        for place in range(count):
            agent = agents[place]
            channel = self.channels[agent]
            crowded = self.loads[channel] > (self.modes[agent] == TRANSMIT)
            self.outcomes[agent] = max(self.blocked[channel], crowded * COLLIDED)

    def resolve_sinr(self, agents: Indices, count: int, links: SlotLinks, key: int, time_ns: int) -> None:
        for place in range(count):
            links.first[self.channels[agents[place]]] = -1
        for place in range(count):
            agent = agents[place]
            if self.modes[agent] == TRANSMIT:
                links.following[agent] = links.first[self.channels[agent]]
                links.first[self.channels[agent]] = agent
        for place in range(count):
            agent = agents[place] + 0
            channel, transmits = self.channels[agent], self.modes[agent] == TRANSMIT
            outcome = self.blocked[channel]
            if not outcome and self.modes[agent] != IDLE:
                listener = links.receivers[agent] if transmits else agent
                radio = links.radios[listener]
                limit_mw = radio["carrier_sense_mw"]
                if transmits:
                    limit_mw = interference_margin_mw(radio, links.faded_mw(agent, listener, key, time_ns))
                heard_mw = links.interference_mw(channel, agent, listener, key, time_ns, limit_mw)
                if transmits:
                    outcome = TOO_WEAK if limit_mw < 0 else COLLIDED * (heard_mw > limit_mw)
                else:
                    outcome = BUSY * (heard_mw >= limit_mw)
            self.outcomes[agent] = outcome


def empty_air(agents: int, channels: int) -> Air:
    modes, outcomes, loads, blocked = (
        np.zeros(size, np.int32) for size in (agents, agents, channels, channels)
    )
    return Air(modes, np.zeros(agents, np.uint32), outcomes, loads, blocked)
