"""Packets that every node passes on once. Each is followed until no copy of it is left."""

from typing import Any, NamedTuple

import numpy as np

from netsim.access.packets.ledger import DELIVERED, IN_FLIGHT, Ledger
from netsim.core.arrays import Int8s, Ints, Records
from netsim.core.errors import InputError
from netsim.core.jit import rules
from netsim.spectrum.frames import TOO_WEAK

MAX_BYTES = 2**31
_UNREACHED = -1


@rules
class Floods(NamedTuple):
    fates: Int8s  # [flood, node]: DELIVERED, why the last frame for it failed, or _UNREACHED
    copies: Ints  # in queues
    losses: Ints  # the outcome for nodes that no frame reached
    spare: Ints  # how many rows are spare, and then those rows

    def open_flood(self, origin: int) -> int:
        """With one copy."""
        flood = self.spare[self.spare[0]]
        self.spare[0] -= 1
        self.fates[flood] = _UNREACHED
        self.fates[flood, origin], self.copies[flood], self.losses[flood] = DELIVERED, 1, TOO_WEAK
        return int(flood)

    def note_loss(self, flood: int, outcome: int) -> None:
        """A copy will never be sent."""
        if self.losses[flood] != IN_FLIGHT:
            self.losses[flood] = outcome

    def release(self, packet: Any, ledger: Ledger, radios: Records, now_ns: int) -> None:
        """A copy is gone. After the last, those who never got the packet have their outcome, if they are on."""
        flood = packet["flood"]
        self.copies[flood] -= 1
        if not self.copies[flood]:
            for node in range(self.fates.shape[1]):
                fate, loss = self.fates[flood, node], self.losses[flood]
                if fate != DELIVERED and (fate != _UNREACHED or radios[node]["on"]):
                    ledger.settle(
                        packet, node, loss if fate == _UNREACHED or loss == IN_FLIGHT else fate, now_ns
                    )
            self.spare[0] += 1
            self.spare[self.spare[0]] = flood


def no_floods(nodes: int) -> Floods:
    return Floods(
        np.zeros((0, nodes), np.int8), np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(1, np.int64)
    )


def floods_with_room(floods: Floods) -> Floods:
    if floods.spare[0]:
        return floods
    rows, nodes = floods.fates.shape
    more = rows + 1
    if (rows + more) * nodes > MAX_BYTES:
        raise InputError(
            f"traffic: {rows:,} floods at once need over 2 GB; lower rate_hz, or name fewer senders"
        )
    spare = np.concatenate([[more], np.arange(rows, rows + more), np.zeros(rows, np.int64)])
    copies, losses = (np.pad(column, (0, more)) for column in (floods.copies, floods.losses))
    return Floods(np.pad(floods.fates, ((0, more), (0, 0))), copies, losses, spare)
