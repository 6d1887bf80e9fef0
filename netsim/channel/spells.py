"""How long things stay up and down, from samples at even steps."""

import math
from typing import Any, NamedTuple

import numpy as np

from netsim.core.arrays import Bools, Ints, Records
from netsim.core.environment import NS_PER_S
from netsim.core.jit import rules

_TOTALS = np.dtype(
    [(name, "i8") for name in ("samples", "up", "begun", "ended", "ended_steps", "longest_steps")]
)
_BINS = 62


@rules
class Spells(NamedTuple):
    """Of many links, or of many agents' ways to the base. Time counts in steps."""

    first_counted: int  # the first step after the warm-up
    up: Bools
    since: Ints
    totals: Records  # one record
    histogram: Ints  # whole outages of 1, 2 to 3, 4 to 7, ... steps

    def note_sample(self, index: int, step: int, up: bool) -> int:
        """Take a sample. If it ends a spell, return the spell's steps; otherwise 0."""
        totals, counted = self.totals[0], step >= self.first_counted
        totals["samples"] += counted
        totals["up"] += counted & up
        if up == self.up[index]:
            return 0
        since = self.since[index]
        self.up[index], self.since[index] = up, step
        totals["begun"] += counted & (step > 0) & (not up)
        if up:
            totals["longest_steps"] = max(totals["longest_steps"], step - max(since, self.first_counted))
            if since >= max(self.first_counted, 1):  # its start was seen too
                totals["ended"] += 1
                totals["ended_steps"] += step - since
                self.histogram[int(math.log2(step - since + 0.5))] += 1
        return int(step - since)


def new_spells(count: int, first_counted: int) -> Spells:
    up, since = np.zeros(count, np.bool_), np.zeros(count, np.int64)
    return Spells(first_counted, up, since, np.zeros(1, _TOTALS), np.zeros(_BINS, np.int64))


def summarize_spells(spells: Spells, name: str, now_ns: int, step_ns: int) -> dict[str, Any]:
    """So far. The longest outage may be one that still lasts."""
    samples, up, begun, ended, ended_steps, longest = spells.totals.item()
    still_down = int(spells.since[~spells.up].min(initial=now_ns // step_ns + 1))
    longest_ns = max(longest * step_ns, now_ns - max(still_down, spells.first_counted) * step_ns)
    return {
        f"{name}_up_fraction": up / samples if samples else None,
        f"{name}_outages": begun,
        f"mean_{name}_outage_s": ended_steps * step_ns / ended / NS_PER_S if ended else None,
        f"longest_{name}_outage_s": longest_ns / NS_PER_S if samples else None,
    }
