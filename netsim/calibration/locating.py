"""Where a radio is, from its readings alone: the posterior of its position, on cells that split where it is high.

Each cell's evidence is that of a log-distance line from there, with the radio's power, its exponent and the
size of the scatter integrated out, averaged over laws of shadowing. A radio that the readings do not
surround fits many places, and all of them count.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy import linalg, special
from scipy.spatial.distance import cdist

from netsim.calibration.likelihood import group
from netsim.channel.fitted.kriging import places_of
from netsim.core.arrays import Bools, Floats

_MOST_SITES = 120
_EXPONENT, _EXPONENT_DEVIATION = 2.7, 0.8  # of the prior
# The laws of shadowing: decorrelation distances, as shares of the readings' extent, and shares of the variance.
_DECORRELATIONS, _SHADOWED_SHARES = (0.02, 0.06, 0.18, 0.5), (0.15, 0.55, 0.85)
_LASTING_FADES = 0.2  # the share of the other variance that readings at one site have in common
_HEIGHTS = (0.01, 0.04, 0.12)  # above readings on one level, as shares of their extent
_FIRST_CELLS, _ROUNDS, _SPLIT_EACH_ROUND = 16, 7, 40
_THIN = 0.05  # readings this much narrower than long lie on one line


class Location(NamedTuple):
    position_m: Floats  # x, y and z
    radius_95_m: float  # of the horizontal circle around it that holds the radio with that probability
    power_spread_db: float  # how much the radio's power depends on where it is
    is_told: bool


class _Sites:
    """The readings, pooled where they are close, and whitened under each law of shadowing."""

    def __init__(self, positions_m: Floats, power_dbm: Floats) -> None:
        self.extent_m = float(np.linalg.norm(np.ptp(positions_m[:, :2], axis=0)))
        places, cell_m = places_of(positions_m, 0), self.extent_m / 200
        while True:
            places[:, 2] = np.floor((positions_m[:, 2] - positions_m[:, 2].min()) / cell_m)
            if (site := group(places, cell_m)).max() < _MOST_SITES:
                break
            cell_m *= 1.2
        counts = np.bincount(site)
        self.positions_m = np.column_stack([np.bincount(site, axis) / counts for axis in positions_m.T])
        self._squared_radii_m2 = (
            np.bincount(site, ((positions_m - self.positions_m[site]) ** 2).sum(axis=1)) / counts
        )
        self.power_dbm = np.bincount(site, power_dbm) / counts
        gaps_m = cdist(self.positions_m[:, :2], self.positions_m[:, :2])
        own = _LASTING_FADES + (1 - _LASTING_FADES) / counts
        self._laws = [
            _whitening(share * np.exp(-gaps_m / (reach * self.extent_m)) + np.diag((1 - share) * own))
            for reach, share in itertools.product(_DECORRELATIONS, _SHADOWED_SHARES)
        ]

    def decibels(self, radios_m: Floats) -> Floats:
        """(sites, radios): what the exponent multiplies."""
        squared_m2 = cdist(self.positions_m, radios_m, "sqeuclidean") + self._squared_radii_m2[:, None]
        return np.asarray(-5 * np.log10(squared_m2 + (self.extent_m / 200) ** 2))

    def log_evidence(self, radios_m: Floats) -> Floats:
        decibels, freedom, logs = self.decibels(radios_m), max(len(self.power_dbm) - 2, 1), []
        for whiten, log_volume in self._laws:
            design, power = whiten @ decibels, whiten @ self.power_dbm
            leverage = (design**2).sum(axis=0) + 1e-12
            exponent = power @ design / leverage
            misfit = (power @ power - exponent**2 * leverage).clip(0) + 1  # powers are rounded to about a dB
            doubt = misfit / freedom / leverage + _EXPONENT_DEVIATION**2
            surprise = (exponent - _EXPONENT) ** 2 / doubt + np.log(doubt * leverage)
            logs.append(-(freedom * np.log(misfit) + surprise + log_volume) / 2)
        return np.asarray(special.logsumexp(logs, axis=0))


def _whitening(covariance: Floats) -> tuple[Floats, float]:
    """What makes readings independent and removes their mean, and the log determinant that goes with it."""
    factor = linalg.cholesky(covariance, lower=True)
    whiten = linalg.solve_triangular(factor, np.eye(len(factor)), lower=True)
    mean = whiten.sum(axis=1)
    log_volume = 2 * np.log(factor.diagonal()).sum() + np.log(mean @ mean)
    return whiten - np.outer(mean, mean @ whiten) / (mean @ mean), float(log_volume)


def locate(positions_m: Floats, power_dbm: Floats, survey_m: Floats, is_level: bool) -> Location:
    """`survey_m` has the two corners of the box around all radios' readings. A level survey tells no height."""
    sites = _Sites(positions_m, power_dbm)
    radios_m, sides_m, chances = _posterior(sites, survey_m, is_level)
    decibels = sites.decibels(radios_m)
    # The line is to predict, so take the likely place whose line is nearest to the mean of all.
    shapes = decibels - decibels.mean(axis=0)
    likely = np.flatnonzero(_in_credible_set(chances / sides_m.prod(axis=1), chances, 0.5))
    best = likely[((shapes[:, likely] - (shapes @ chances)[:, None]) ** 2).sum(axis=0).argmin()]
    offsets_m = np.linalg.norm(radios_m[:, :2] - radios_m[best, :2], axis=1) + sides_m.min(axis=1) / 2
    radius_m = float(offsets_m[_in_credible_set(-offsets_m, chances, 0.95)].max())
    levels_db = _EXPONENT * decibels.mean(axis=0)
    spread_db = float(np.sqrt(chances @ (levels_db - levels_db[best]) ** 2))
    narrow_m2, wide_m2 = np.linalg.eigvalsh(np.cov(sites.positions_m[:, :2].T))
    # From one line, a radio and its mirror image look alike.
    is_told = radius_m < sites.extent_m / 2 and narrow_m2 > _THIN**2 * wide_m2
    return Location(radios_m[best], radius_m, spread_db, bool(is_told))


def _posterior(sites: _Sites, survey_m: Floats, is_level: bool) -> tuple[Floats, Floats, Floats]:
    """The centers of cells, their horizontal sides, and their chances."""
    center_m, scale_m = survey_m.mean(axis=0)[:2], np.linalg.norm(np.ptp(survey_m[:, :2], axis=0)) / 3
    lowest_m, highest_m = survey_m[:, 2]
    heights_m = highest_m + sites.extent_m * np.array(_HEIGHTS)
    if not is_level:
        # The ground is at 0, unless heights are above some distant level, such as the sea's.
        ground_m = min(lowest_m, 0) if lowest_m < sites.extent_m / 2 else lowest_m
        heights_m = np.append(np.linspace(ground_m, highest_m, 7), heights_m[1:])

    def to_meters(shares: Floats) -> Floats:
        """Quantiles of the prior: Student's t with two degrees of freedom, which reaches far outside."""
        shares = shares.clip(1e-4, 1 - 1e-4)
        return np.asarray(center_m + scale_m * (2 * shares - 1) / np.sqrt(2 * shares * (1 - shares)))

    def evaluated(cells: Floats) -> Floats:
        """A cell is the prior's two quantiles at its center, its height, its side, and then its log chance."""
        radios_m = np.column_stack([to_meters(cells[:, :2]), cells[:, 2]])
        return np.column_stack([cells[:, :4], sites.log_evidence(radios_m) + 2 * np.log(cells[:, 3])])

    steps = (np.arange(_FIRST_CELLS) + 0.5) / _FIRST_CELLS
    cells = evaluated(np.array(list(itertools.product(steps, steps, heights_m, [1 / _FIRST_CELLS]))))
    for _ in range(_ROUNDS):
        cells = cells[np.argsort(-cells[:, 4], kind="stable")]
        quarters = np.repeat(cells[:_SPLIT_EACH_ROUND], 4, axis=0)
        quarters[:, 3] /= 2
        quarters[:, :2] += (
            quarters[:, 3:4] / 2 * np.tile([[-1, -1], [-1, 1], [1, -1], [1, 1]], (_SPLIT_EACH_ROUND, 1))
        )
        cells = np.vstack([cells[_SPLIT_EACH_ROUND:], evaluated(quarters)])
    shares, halves = cells[:, :2], cells[:, 3:4] / 2
    sides_m = to_meters(shares + halves) - to_meters(shares - halves)
    return np.column_stack([to_meters(shares), cells[:, 2]]), sides_m.clip(1e-9), special.softmax(cells[:, 4])


def _in_credible_set(merits: Floats, chances: Floats, probability: float) -> Bools:
    """The cells of the highest merit that together have this probability."""
    order = np.argsort(-merits, kind="stable")
    last = order[min(int(np.searchsorted(np.cumsum(chances[order]), probability)), len(order) - 1)]
    return np.asarray(merits >= merits[last])
