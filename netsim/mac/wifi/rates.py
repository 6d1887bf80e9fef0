"""Which mode a frame goes in.

Each acknowledgment reports the SNR of the frame that it answers. The sender takes the fastest mode that loses under
1% there, keeps a margin that grows with its losses, and steps down while frames go unanswered. Losses alone
would not do: they cannot tell collisions from a weak link, and slowing down only makes collisions longer.
"""

from typing import Any, NamedTuple

import numpy as np

from netsim.core.arrays import Floats, Int32s, Records
from netsim.core.jit import rules

MOST_PEERS = 256  # that a node remembers
_RISE_SHARE = 0.25  # a report of a better SNR is believed slowly, and one of a worse at once
_HEADROOM_DB = 10.0  # no more is counted above the fastest mode, so that a link that breaks is soon followed
_STEP_DOWN_DB = 5.0  # for each unanswered frame in a row after the first
_MARGIN_UP_DB, _MARGIN_DOWN_DB, _MOST_MARGIN_DB = 0.5, 0.05, 4.0

# What two groups' radios have in common. A fixed rate is a ladder of one mode.
LADDER = np.dtype(
    [(name, "i4") for name in ("slowest", "fastest", "most_packets", "most_bytes", "always_delimits")]
)
LINK = np.dtype([("peer", "i4"), ("misses", "i4"), ("snr_db", "f8"), ("margin_db", "f8")])


@rules
class Rates(NamedTuple):
    groups: Int32s  # by agent
    ladders: Records  # [sender's group, receiver's group]
    needed_db: Floats  # by mode
    links: Records  # [agent, peer modulo their number]

    def ladder(self, agent: int, peer: int) -> Any:
        return self.ladders[self.groups[agent], self.groups[peer]]

    def link(self, agent: int, peer: int) -> Any:
        return self.links[agent, peer % self.links.shape[1]]

    def choose(self, agent: int, peer: int) -> int:
        """The slowest, for a peer that has never answered."""
        ladder, link = self.ladder(agent, peer), self.link(agent, peer)
        mode = ladder["fastest"] + 0
        if link["peer"] != peer:
            return int(ladder["slowest"] + 0)
        snr_db = min(link["snr_db"], self.needed_db[mode] + _HEADROOM_DB) - link["margin_db"]
        snr_db -= _STEP_DOWN_DB * max(link["misses"] - 1, 0)
        while mode > ladder["slowest"] and self.needed_db[mode] > snr_db:
            mode -= 1
        return int(mode)

    def note_answer(self, agent: int, peer: int, snr_db: float, lost_share: float) -> None:
        link = self.link(agent, peer)
        if link["peer"] != peer:
            link["peer"], link["snr_db"], link["margin_db"] = peer, snr_db, 0.0
        link["misses"] = 0
        link["snr_db"] = min(snr_db, link["snr_db"] + _RISE_SHARE * (snr_db - link["snr_db"]))
        self.move_margin(link, lost_share)

    def note_silence(self, agent: int, peer: int) -> None:
        link = self.link(agent, peer)
        if link["peer"] == peer:
            link["misses"] = min(link["misses"] + 1, 100)
            self.move_margin(link, 1.0)

    def move_margin(self, link: Any, lost_share: float) -> None:
        step_db = _MARGIN_UP_DB * lost_share - _MARGIN_DOWN_DB * (1 - lost_share)
        link["margin_db"] = min(max(link["margin_db"] + step_db, 0.0), _MOST_MARGIN_DB)
