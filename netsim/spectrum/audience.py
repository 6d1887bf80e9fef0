"""Who can hear a frame, and at what mean power."""

import math
from typing import NamedTuple

import numpy as np

from netsim.channel.propagation import Propagation
from netsim.core.arrays import Floats, Int32s, Ints, Point, Records
from netsim.core.jit import rules
from netsim.core.numerics import logistic
from netsim.core.streams import uniform
from netsim.spectrum.places import Places
from netsim.spectrum.powers import kept_mean_mw, power_table
from netsim.spectrum.reach import Reach

_LINK = np.dtype([("node", "i4"), ("chance", "f4"), ("mean_mw", "f8")])
_MOST_KEPT_LINKS = 2**25
_FEW_NODES = 4000


@rules
class Audience(NamedTuple):
    """A frame's fade at a node is `uniform(frame's key, node)`, so links that it leaves down are skipped."""

    channel: Propagation
    places: Places
    reach: Reach
    keeps_links: bool  # nodes stand still, so each sender's links are worked out once
    links: Records
    link_ranges: Ints  # [sender]: start and end in `links`, or −1; the last row's end is the number in use
    ranks: Int32s  # by node, in strips across the world, so that near nodes have near ranks
    known_mw: Floats  # [sender]: to the nodes whose ranks are nearest its own
    # The result of `find`
    nodes: Int32s
    means_mw: Floats

    def mean_mw(self, sender: int, source: Point, node: int, at: Point) -> float:
        return kept_mean_mw(self.known_mw, sender, self.column_of(sender, node), self.channel, source, at)

    def column_of(self, sender: int, node: int) -> int:
        """In `known_mw`, if it lies within the table."""
        count, width = self.known_mw.shape
        return int(self.ranks[node] - max(min(self.ranks[sender] - (width >> 1), count - width), 0))

    def find(self, sender: int, at: Point, now_ns: int, key: int, power_scale: float) -> int:
        """Everyone whose mean power clears the threshold or whose fade may, and perhaps others."""
        ranges, nodes, means_mw = self.link_ranges, self.nodes, self.means_mw
        kept = self.keeps_links and power_scale <= 1
        if not kept or ranges[sender, 0] < 0:
            kept = kept and ranges[-1, 1] + len(ranges) <= len(self.links)
            count = len(self.places.noted_m)
            if self.reach.reach_m < math.inf and power_scale <= 1:
                count = self.places.list_within(self.reach, at, now_ns, key, not kept, nodes)
            else:
                for place in range(count):
                    nodes[place] = place
            for place in range(count):
                node = nodes[place]
                there = self.places.place_of(node, now_ns)
                means_mw[place] = self.mean_mw(sender, at, node, there) if node != sender else 0.0
            if not kept:
                return count
            self.keep_links(sender, count)
        count = 0
        for index in range(ranges[sender, 0], ranges[sender, 1]):
            link = self.links[index]
            nodes[count], means_mw[count] = link["node"], link["mean_mw"]
            count += uniform(key, link["node"]) < link["chance"]
        return count

    def keep_links(self, sender: int, count: int) -> None:
        ranges, least_chance = self.link_ranges, 1e-8 if self.reach.reach_m < math.inf else 0.0
        used = ranges[sender, 0] = ranges[-1, 1]
        for place in range(count):
            # A little generous, since a link that is kept is judged exactly later.
            margin_db = 10 * math.log10(self.means_mw[place] + 1e-300) - self.channel.sensitivity_dbm + 1e-4
            link = self.links[used]
            link["node"], link["mean_mw"] = self.nodes[place], self.means_mw[place]
            link["chance"] = 1.0 if margin_db >= 0 else logistic(self.channel.fading.log_odds_up(margin_db))
            used += link["chance"] > least_chance
        ranges[sender, 1] = ranges[-1, 1] = used

    def needs_room(self) -> bool:
        full = self.link_ranges[-1, 1] + len(self.link_ranges) > len(self.links)
        return bool(self.keeps_links & full & (len(self.links) < _MOST_KEPT_LINKS))


def make_audience(channel: Propagation, places: Places, reach: Reach, keeps_links: bool) -> Audience:
    count = len(places.noted_m)
    ranges = np.full((count + 1, 2), -1)
    ranges[-1] = 0
    links = np.empty(keeps_links * min(count * min(count + 2, 256), _MOST_KEPT_LINKS), _LINK)
    x_m, y_m, _ = places.noted_m.T
    ranks = np.lexsort((x_m, y_m // places.cell_m)).argsort().astype(np.int32)
    # A table that outgrows the processor's cache is slower than a bare path loss.
    pays = count <= _FEW_NODES or channel.shadowing.sigma_db or channel.wall_loss_db
    known_mw = power_table(count, count if keeps_links and pays else 0)
    found = np.zeros(count + 1, np.int32), np.zeros(count + 1)
    return Audience(channel, places, reach, keeps_links, links, ranges, ranks, known_mw, *found)


def with_room(audience: Audience) -> Audience:
    if not audience.needs_room():
        return audience
    links, used = np.empty(min(2 * len(audience.links), _MOST_KEPT_LINKS), _LINK), audience.link_ranges[-1, 1]
    links[:used] = audience.links[:used]
    return audience._replace(links=links)
