"""Telling readings of a channel from glitches, and from the values that loggers write in place of one."""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats

from netsim.calibration.options import option
from netsim.core.arrays import Bools, Floats
from netsim.core.errors import InputError

_WEAKEST_DBM, _STRONGEST_DBM = -200, 30  # far below thermal noise in 1 Hz; a watt, which burns a receiver
# A stray reading is this far from the line, in deviations and in dB, and this far past all the others.
_STRAY_DEVIATIONS = 5
_STRAY_ABOVE_DB, _STRAY_BELOW_DB = 25, 40  # fades reach deep, but never high
_STRAY_GAP_DB = 15
_LEAST_MARKERS = 5
_BINS = 30
_SIGNIFICANT = 3.84  # twice the log-likelihood that one more parameter must gain: a test at 5%


class Verdict(NamedTuple):
    impossible: Bools
    nothing_received: Bools  # a value in place of a reading, which comes where signals are weak


def screen(power_dbm: Floats, distance_m: Floats) -> Verdict:
    impossible = (power_dbm < _WEAKEST_DBM) | (power_dbm > _STRONGEST_DBM)
    negative = power_dbm[~impossible & (power_dbm < 0)]
    if len(np.unique(negative)) > len(np.unique(power_dbm[~impossible & (power_dbm >= 0)])):
        impossible |= (power_dbm >= 0) & (negative.max() < -_STRAY_GAP_DB)
    if (piled_dbm := _pile_at_the_bottom(power_dbm[~impossible])) is not None:
        impossible |= power_dbm == piled_dbm
    if (~impossible).sum() >= 2 * _LEAST_MARKERS:
        impossible[~impossible] = _strays(*residuals_db(power_dbm[~impossible], distance_m[~impossible]))
    lost = np.zeros(len(power_dbm), np.bool_)
    levels, counts = np.unique(power_dbm[impossible], return_counts=True)
    for level in levels[counts >= _LEAST_MARKERS] if not impossible.all() else ():
        own = power_dbm == level
        if stats.mannwhitneyu(distance_m[own], distance_m[~impossible], alternative="greater").pvalue < 0.01:
            lost |= own
    return Verdict(impossible & ~lost, lost)


def check_is_dbm(power_dbm: Floats, distance_m: Floats) -> None:
    """By the distinct values, since one that stands for no reading may fill most rows."""
    levels = np.unique(power_dbm[np.isfinite(power_dbm)])
    if len(levels) < 3 or np.median(levels) <= 0:
        return
    finite = np.isfinite(power_dbm)
    if _line(power_dbm[finite], np.log10(distance_m[finite]))[0] > 0:
        raise InputError(
            f"the readings are positive, such as {np.median(levels):g}, and rise with distance; if they are "
            f"dBm without the minus sign, or losses, say so with {option('unsigned')}"
        )
    if np.median(levels) > _STRONGEST_DBM:
        raise InputError(
            f"readings such as {np.median(levels):g} cannot be dBm; convert them, or put their unit in the "
            f"column's name, as in power_mw. If they lack only the minus sign, use {option('unsigned')}"
        )


def residuals_db(power_dbm: Floats, distance_m: Floats) -> tuple[Floats, float]:
    """About a line that stray readings do not move, and their deviation."""
    decades = np.log10(distance_m)
    slope_db, intercept_dbm = _line(power_dbm, decades)
    residual_db = power_dbm - intercept_dbm - slope_db * decades
    return residual_db, float(stats.median_abs_deviation(residual_db, scale="normal"))


def misfit(power_dbm: Floats, distance_m: Floats) -> float:
    """Of the least-squares line, as −2 × its log-likelihood, less a constant."""
    design = np.column_stack([np.ones(len(distance_m)), np.log10(distance_m)])
    residual_db = power_dbm - design @ np.linalg.lstsq(design, power_dbm, rcond=None)[0]
    return len(power_dbm) * math.log(np.mean(residual_db**2) + 1e-12)


def least_distance_m(power_dbm: Floats, distance_m: Floats, reference_m: float) -> float:
    """Within which power rises no further: the reference distance, unless nearer readings show otherwise.

    Both happen. Power follows the line down to centimeters, but not below a radio whose height is not given.
    """
    if distance_m.min() >= reference_m:
        return reference_m
    tried_m = np.geomspace(reference_m, distance_m.min(), 12)
    misfits = np.array([misfit(power_dbm, np.maximum(distance_m, least_m)) for least_m in tried_m])
    will_do = misfits <= misfits.min() + _SIGNIFICANT
    return float(tried_m[0 if will_do[0] else -1 if will_do[-1] else misfits.argmin()])


def _line(power_dbm: Floats, decades: Floats) -> tuple[float, float]:
    """Theil and Sen's, through the medians of bins of distance, so that a long stop counts only once."""
    edges = np.linspace(decades.min() - 0.01, decades.max() + 0.01, _BINS + 1)
    medians = stats.binned_statistic(decades, [decades, power_dbm], "median", edges).statistic
    at, median_dbm = medians[:, ~np.isnan(medians[0])]
    slope_db = float(stats.theilslopes(median_dbm, at).slope) if len(at) > 2 else 0.0
    return slope_db, float(np.median(power_dbm - slope_db * decades))


def _strays(residual_db: Floats, deviation_db: float) -> Bools:
    strays = np.zeros(len(residual_db), np.bool_)
    for outward_db, least_db in ((residual_db, _STRAY_ABOVE_DB), (-residual_db, _STRAY_BELOW_DB)):
        ranked_db = np.sort(outward_db)
        is_far = ranked_db[1:] > max(least_db, _STRAY_DEVIATIONS * deviation_db)
        for first_db in ranked_db[1:][is_far & (np.diff(ranked_db) > _STRAY_GAP_DB)][:1]:
            strays |= outward_db >= first_db
    return strays


def _pile_at_the_bottom(power_dbm: Floats) -> float | None:
    """The weakest value, if it is far more common than those next to it."""
    levels, counts = np.unique(power_dbm, return_counts=True)
    if len(levels) <= 10 or counts[0] < max(_LEAST_MARKERS, len(power_dbm) / 100):
        return None
    gap_db = levels[1] - levels[0]
    times_as_common = 0 if gap_db > _STRAY_GAP_DB else 2 if gap_db > 3 else 5
    return float(levels[0]) if counts[0] > times_as_common * counts[1] else None
