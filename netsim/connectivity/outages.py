"""Figures from sampled spells, and which of them the sampling step or the ends of the run leave in doubt."""

import math

from netsim.connectivity.spells import Spells, cut_outages
from netsim.core.numerics import ratio
from netsim.core.withholding import Figures

TOLERANCE = 0.04  # how far a figure that is given may be off


def share_doubt(changes: int, samples: int, step_s: float) -> str | None:
    """Of a share of time. Each change may lie anywhere between two samples."""
    error = math.sqrt(changes / 12) / max(samples, 1)
    if error <= TOLERANCE:
        return None
    return f"There are too few samples to tell this share of the time; {_lower_step(step_s, error)}."


def missed_outages_doubt(spells: Spells, step_s: float, expected_missed: float = 0.0) -> str | None:
    """Whether too many spells fall between samples, which makes outages seem fewer and longer.

    If short spells are of all lengths alike, one is missed for every two that a single sample sees. That
    cannot tell of spells far shorter than a step, so theory gives `expected_missed` for fades.
    """
    totals = spells.totals[0]
    missed_share = max(totals["brief"] / 2, expected_missed) / max(totals["begun"], 1)
    if missed_share <= TOLERANCE:
        return None
    return f"Outages come and go between samples; {_lower_step(step_s, missed_share)}."


def outage_figures(spells: Spells, name: str, step_s: float, unresolved: str | None) -> Figures:
    """So far. `unresolved` says why the samples do not show the outages, if they do not."""
    samples, up, begun, ended, longest, _ = spells.totals.item()
    down, cut = samples - up, cut_outages(spells)
    # Time down over outages. The mean of the whole ones would be low, since the ends cut long ones more often.
    outages = (begun + ended) / 2
    mean_steps = ratio(down, outages)
    fraction_key, count_key = f"{name}_up_fraction", f"{name}_outages"
    mean_key, longest_key = f"mean_{name}_outage_s", f"longest_{name}_outage_s"
    values = {
        fraction_key: ratio(up, samples),
        count_key: begun if samples else None,
        mean_key: mean_steps and mean_steps * step_s,
        longest_key: longest * step_s if samples else None,
    }

    doubts = {fraction_key: share_doubt(begun + ended, samples, step_s)}
    if unresolved:
        doubts |= dict.fromkeys((count_key, mean_key, longest_key), unresolved)
    elif down:
        too_coarse = "Outages last too few steps to be timed; {}."
        if longest and 1 / longest > TOLERANCE:
            doubts[longest_key] = too_coarse.format(_lower_step(step_s, 1 / longest))
        if outages and (error := math.sqrt(outages) / down) > TOLERANCE:
            doubts[mean_key] = too_coarse.format(_lower_step(step_s, error))
        # An outage longer than any that was seen whole might last for any time.
        if len(cut) / 2 > TOLERANCE * outages or cut[cut > longest].sum() > TOLERANCE * down:
            doubts[mean_key] = f"Too much of the outages is cut off by {_CUTS}."
        if (longest_cut := cut.max(initial=0)) > (1 + TOLERANCE) * longest:
            doubts[longest_key] = (
                f"The longest, of {longest_cut * step_s:.3g} s or more, is cut off by {_CUTS}."
            )
    return Figures(values, {key: doubt for key, doubt in doubts.items() if doubt})


_CUTS = (
    "the start or the end of the run, or of an agent's presence; "
    "raise duration_s if the outages do end, or else use the share of time up"
)


def _lower_step(step_s: float, error: float) -> str:
    """For an error that is in proportion to the step: a round step at which it is safely tolerable."""
    enough_s = step_s * 0.6 * TOLERANCE / error
    unit_s = 10.0 ** math.floor(math.log10(enough_s))
    return f"lower motion.step_s to about {max(int(enough_s / unit_s), 1) * unit_s:g}"
