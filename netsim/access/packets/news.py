"""What users' generators must be told before the network goes on: all of it from one timer."""

from typing import NamedTuple

import numpy as np

from netsim.core.arrays import Floats, Ints
from netsim.core.jit import rules

_TIMER, _TIME_NS, _ARRIVALS, _NOTICES = range(4)


@rules
class News(NamedTuple):
    """Without rows unless generators are listening."""

    heading: Ints  # the timer's number, which for a frame's end is its sender; its time; and the two counts
    receivers: Ints  # of the frame that has ended
    powers_mw: Floats
    notices: (
        Ints  # twice a node that has a packet at the head of its queue; plus 1 if its frame has been sent
    )
    arrivals: Ints  # by node, in the whole run

    def is_waiting(self) -> bool:
        return bool(self.heading[_ARRIVALS] | self.heading[_NOTICES])

    def note_timer(self, timer: int, now_ns: int) -> None:
        self.heading[_TIMER], self.heading[_TIME_NS] = timer, now_ns

    def note_arrival(self, node: int, power_mw: float) -> None:
        if len(self.receivers):
            self.receivers[self.heading[_ARRIVALS]], self.powers_mw[self.heading[_ARRIVALS]] = node, power_mw
            self.heading[_ARRIVALS] += 1
            self.arrivals[node] += 1

    def notify(self, node: int, has_sent: bool) -> None:
        if len(self.receivers):
            self.notices[self.heading[_NOTICES]] = 2 * node + has_sent
            self.heading[_NOTICES] += 1


def no_news(listeners: int) -> News:
    heading, receivers, notices, arrivals = (
        np.zeros(size, np.int64) for size in (4, listeners, 2 * listeners, listeners)
    )
    return News(heading, receivers, np.zeros(listeners), notices, arrivals)
