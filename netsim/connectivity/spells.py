"""How long things stay up and down, from samples at even steps."""

import math
from typing import NamedTuple

import numpy as np

from netsim.core.arrays import Bools, Ints, Records
from netsim.core.jit import rules

_TOTALS = np.dtype(
    [
        ("samples", "i8"),
        ("up", "i8"),
        ("begun", "i8"),  # outages
        ("ended", "i8"),
        ("longest_whole", "i8"),  # of the outages that were seen both to begin and to end
        ("brief", "i8"),  # whole spells, up or down, that one sample alone saw
    ]
)
_BINS = 62
FIRST_SAMPLE = -1


@rules
class Spells(NamedTuple):
    """Of many links, or of many agents' ways to the base. Time counts in steps."""

    first_counted: int  # the first step after the warm-up
    up: Bools
    since: Ints  # the first step of the present spell
    until: Ints  # the step after its last sample, or 0 before any
    has_changed: Bools  # after the warm-up, so that the present spell was seen to begin
    opening_outage: Ints  # the steps of one that was seen to end, but not to begin
    totals: Records  # one record
    histogram: Ints  # whole outages of 1, 2 to 3, 4 to 7, ... steps

    def note_sample(self, index: int, step: int, up: bool) -> int:
        """Take a sample. If it ends a spell, return the spell's steps; otherwise 0, or FIRST_SAMPLE."""
        totals, counted = self.totals[0], step >= self.first_counted
        totals["samples"] += counted
        totals["up"] += counted & up
        is_first, self.until[index] = not self.until[index], step + 1
        if up == self.up[index] and not is_first:
            return 0
        steps = step - self.since[index]
        self.up[index], self.since[index] = up, step
        if is_first:
            return FIRST_SAMPLE
        if counted:
            is_whole, self.has_changed[index] = self.has_changed[index], True
            totals["ended"] += up
            totals["begun"] += not up
            totals["brief"] += is_whole & (steps == 1)
            if up and is_whole:
                totals["longest_whole"] = max(totals["longest_whole"], steps)
                self.histogram[int(math.log2(steps + 0.5))] += 1
            elif up:
                self.opening_outage[index] = min(steps, step - self.first_counted)
        return int(steps)

    def note_leaving(self, index: int, step: int) -> int:
        """An end has left, so no sample follows. If a spell up ends with that, return its steps."""
        if not self.up[index]:
            return 0
        steps = step - self.since[index]
        self.up[index], self.since[index] = False, step
        return int(steps)


def new_spells(count: int, first_counted: int) -> Spells:
    up, has_changed = np.zeros((2, count), np.bool_)
    since, until, opening_outage = np.zeros((3, count), np.int64)
    totals, histogram = np.zeros(1, _TOTALS), np.zeros(_BINS, np.int64)
    return Spells(first_counted, up, since, until, has_changed, opening_outage, totals, histogram)


def cut_outages(spells: Spells) -> Ints:
    """The steps seen of each outage that the start, the present, or an agent's coming or going cuts short."""
    lasting = (spells.until - np.maximum(spells.since, spells.first_counted))[~spells.up]
    return np.append(spells.opening_outage[spells.opening_outage > 0], lasting[lasting > 0])
