"""The frames that wait for users' generators to take them."""

from collections import deque
from typing import Any

import numpy as np

from netsim.core.arrays import Floats
from netsim.network.generator_mac import GeneratorMac

INBOX_FRAMES = 1000
# A frame's sender, payload, channel and time, and its receivers with their powers. All their inboxes hold this
# one tuple, so a frame that no one reads costs next to nothing.
Delivery = tuple[int, Any, int, int, list[int], Floats]


class Inboxes:
    def __init__(self, mac: GeneratorMac) -> None:
        self.payloads: list[Any] = [None] * len(mac.orders)  # of each node's last frame
        self._appends = [deque[Delivery](maxlen=0).append] * len(mac.orders)
        self._heading, self._heard = mac.heading.data, mac.heard.view(np.int64).data
        self._receivers, self._powers_mw = mac.receivers.data, mac.powers_mw

    def open(self, agent: int) -> deque[Delivery]:
        self.fill()
        inbox = deque[Delivery](maxlen=INBOX_FRAMES)
        self._appends[agent] = inbox.append
        return inbox

    def fill(self) -> None:
        """With the frames that the MAC has noted since the last call."""
        heading, appends, start = self._heading, self._appends, 0
        for first in range(0, 4 * heading[0], 4):
            sender, channel, time_ns, end = self._heard[first : first + 4]
            receivers = self._receivers[start:end].tolist()
            delivery = (
                sender,
                self.payloads[sender],
                channel,
                time_ns,
                receivers,
                self._powers_mw[start:end].copy(),
            )
            for agent in receivers:
                appends[agent](delivery)
            start = end
        heading[0] = heading[1] = 0
