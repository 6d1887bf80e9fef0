"""Which access point serves each station, and so where a packet goes next.

Access points share a wired backbone, and with it the knowledge of where every station is.
"""

from typing import NamedTuple

import numpy as np

from netsim.core.arrays import Ints, Records
from netsim.core.jit import rules
from netsim.layers.node import Node
from netsim.layers.records import NONE
from netsim.mac.wifi.timing import SCAN_TIMER
from netsim.spectrum.frames import EVERYONE

ROLES = ("adhoc", "station", "access_point")
ADHOC, STATION, ACCESS_POINT = range(len(ROLES))
NOBODY = -2  # in place of a receiver: the packet cannot be sent from here now
_LEAVING_SHARE = 0.5  # of the power that it takes to join, so that a station at the edge does not come and go

MEMBER = np.dtype(
    [(name, "i8") for name in ("scan_interval_ns", "gap_ns", "served_from_ns")]
    + [(name, "f8") for name in ("hysteresis", "joining_mw", "serving_mw", "best_mw")]
    + [(name, "i4") for name in ("role", "channel", "access_point", "best")]
)


@rules
class Association(NamedTuple):
    access_points: Ints
    members: Records  # by agent

    def start(self, node: Node) -> None:
        member = self.members[node.agent]
        member["access_point"] = node.agent if member["role"] == ACCESS_POINT else NONE
        if member["role"] != ADHOC:  # an access point looks just after its stations have
            node.set_timer(SCAN_TIMER, int(member["role"] == ACCESS_POINT))

    def scan(self, node: Node) -> None:
        member = self.members[node.agent]
        node.set_timer(SCAN_TIMER, member["scan_interval_ns"] + 0)
        if member["role"] == STATION:
            member["best_mw"] = member["serving_mw"] = -1.0
            for place in range(len(self.access_points)):
                node.measure(self.access_points[place])

    def note_power(self, node: Node, access_point: int, power_mw: float) -> bool:
        """Returns whether that ends the scan with a change of access point, or the loss of one."""
        member = self.members[node.agent]
        if power_mw > member["best_mw"]:
            member["best"], member["best_mw"] = access_point, power_mw
        if access_point == member["access_point"]:
            member["serving_mw"] = power_mw
        if access_point != self.access_points[-1]:
            return False
        can_stay = member["serving_mw"] >= _LEAVING_SHARE * member["joining_mw"]
        chosen = member["access_point"] + 0 if can_stay else NONE
        is_better = not can_stay or member["best_mw"] > member["hysteresis"] * member["serving_mw"]
        if is_better and member["best_mw"] >= member["joining_mw"]:
            chosen = member["best"] + 0
        if chosen == member["access_point"]:
            return False
        member["access_point"] = chosen
        member["served_from_ns"] = node.now_ns + member["gap_ns"] * (node.now_ns > 0)
        if chosen != NONE:
            member["channel"] = self.members[chosen]["channel"]
        node.report_roam(chosen, member["channel"] + 0)
        return True

    def gateway(self, node: Node, agent: int) -> int:
        """The access point through which the backbone reaches an agent, or NONE."""
        access_point = self.members[agent]["access_point"] + 0
        return access_point if access_point != NONE and node.port.on[agent] else NONE

    def served_from_ns(self, node: Node, next_hop: int) -> int:
        """The end of the last roam of the station on this hop."""
        is_down = self.members[node.agent]["role"] == ACCESS_POINT and next_hop != EVERYONE
        return int(self.members[next_hop if is_down else node.agent]["served_from_ns"])

    def receiver(self, node: Node, next_hop: int) -> int:
        member = self.members[node.agent]
        if member["role"] == STATION and member["access_point"] == NONE:
            return NOBODY
        if member["role"] == ADHOC or next_hop == EVERYONE:
            return next_hop
        if member["role"] == STATION:
            return int(member["access_point"] + 0)
        return next_hop if self.gateway(node, next_hop) == node.agent else NOBODY

    def is_elsewhere(self, node: Node, next_hop: int) -> bool:
        """Whether the packet belongs at another access point."""
        if self.members[node.agent]["role"] != ACCESS_POINT or next_hop == EVERYONE:
            return False
        gateway = self.gateway(node, next_hop)
        return gateway != NONE and gateway != node.agent
