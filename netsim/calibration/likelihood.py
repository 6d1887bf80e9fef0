"""The likelihood of readings under a line, correlated shadowing and independent fading.

Each radio has an offset of its own, drawn from a Gaussian and integrated out with the line.

Its cost is linear in the readings. Close ones are pooled into sites, and each site is conditioned only on
its nearest predecessors in a random order (Vecchia, 1988). A censored reading is replaced by a Gaussian
stand-in with the same effect on the posterior (expectation propagation; Minka, 2001).
"""

import math
from typing import NamedTuple

import numpy as np

from netsim.calibration.fades import Fades
from netsim.channel.fitted.kriging import Scatter, Sites, nearest, radio_of, weighted
from netsim.channel.fitted.posterior import Line
from netsim.core.arrays import Bools, Floats, Ints

_LEAST_PRECISION_SHARE = 1e-6
_DAMPING = 0.7
_ROWS_AT_ONCE = 2000
_WALL_PRIOR_DB = 100.0  # so wide that it only keeps finite a loss that the readings cannot tell
# The spreads of power among radios that are weighed, and the scale of their half-Cauchy prior.
_SPREADS_DB, _USUAL_SPREAD_DB = np.geomspace(0.05, 50, 100), 3.0


class Readings(NamedTuple):
    places: Floats
    columns: Floats  # the regressors, and then the power: the floor where censored
    censored: Bools
    radios: int  # some may have no reading here

    def subset(self, rows: Ints) -> "Readings":
        return Readings(self.places[rows], self.columns[rows], self.censored[rows], self.radios)


class Evaluation(NamedTuple):
    """Everything that follows from one `Scatter`."""

    scatter: Scatter
    log_likelihood: float  # restricted: the line is integrated out
    line: Line
    sites: Sites
    means: Floats  # of each site's columns
    surprises: Floats  # the means, less what earlier sites predict
    surprise_variance: Floats
    reading_variance: Floats  # about the site's shadowing


def group(places: Floats, cell_m: float) -> Ints:
    """A site number for each place: one for each square of this side, or at 0 for each distinct place."""
    x, y = np.floor((places[:, :2] - places[:, :2].min(axis=0)) / cell_m).T if cell_m else places[:, :2].T
    order = np.lexsort((x, y, places[:, 2]))
    changes = np.diff(np.stack([x, y, places[:, 2]])[:, order]).any(axis=0)
    site = np.empty(len(places), np.int64)
    site[order] = np.append(0, np.cumsum(changes))
    return site


class Likelihood:
    def __init__(self, readings: Readings, cell_m: float | None) -> None:
        """Without `cell_m` there is no spatial model, and every reading is a site with no neighbors."""
        self.readings, self.is_spatial = readings, cell_m is not None
        site = np.arange(len(readings.places)) if cell_m is None else group(readings.places, cell_m)
        self.site = site = np.random.default_rng(0).permutation(site.max() + 1)[site]
        self.counts = counts = np.bincount(site)
        self.places = self._sum(readings.places) / counts[:, None]
        self.places[site, 2] = readings.places[:, 2]
        self.radio, self.power_spread_db = radio_of(self.places), 0.0  # of each site; among the radios
        self._prior_precision = np.diag([0, 0, *[_WALL_PRIOR_DB**-2] * (readings.columns.shape[1] - 3)])
        squared_m2 = np.bincount(site, ((readings.places - self.places[site]) ** 2).sum(axis=1))
        self.places[:, 3] = np.sqrt(squared_m2 / counts)
        # The mean distance between points that fill a square is 0.9 of the root mean square.
        self._gap_m = np.sqrt(2 * squared_m2 / np.maximum(counts - 1, 1)) * (
            0.9 + 0.1 / np.maximum(counts - 1, 1)
        )
        self._neighbors = 0 if cell_m is None else 30 if len(counts) <= 5000 else 16
        self._earlier = _earlier_neighbors(self.places, self._neighbors)

        # A stand-in is a value in place of the floor, and a variance on top of the fading's.
        self.columns = readings.columns.copy()
        self._extra_variance = np.where(readings.censored, readings.columns[:, -1].var(), 0.0)
        self._censored = np.flatnonzero(readings.censored)
        # Fades can leave a reading more uncertain than any stand-in does. That excess enters the misfit.
        self._excess_variance, self._outside_variance = np.zeros((2, len(self._censored)))
        self._censored_sites = np.unique(site[self._censored])
        self._around_censored = self.others_near(self._censored_sites)

    def others_near(self, sites: Ints) -> Ints:
        return nearest(self.places, self.places[sites], self._neighbors, skip=1)

    def evaluate(self, scatter: Scatter) -> Evaluation:
        own = scatter.own_variance(self._gap_m)
        variance = own[self.site] + self._extra_variance
        precision = np.bincount(self.site, 1 / variance)
        means = self._sum(self.columns / variance[:, None]) / precision[:, None]
        sites = Sites(self.places, self._gap_m, precision * own)
        weights, explained = sites.weights(scatter, self.places, self._earlier)
        surprises = means - weighted(weights, self._earlier, means)
        surprise_variance = np.maximum(scatter.shared_variance(self._gap_m) - explained, 0) + 1 / precision

        within = self.columns - means[self.site]
        # The line comes from the means alone: within a site, shadowing has a slope that would pass for it.
        line, line_cost = self.fit_line(self.products(surprises, surprise_variance), self.power_spread_db)
        # From the residuals themselves: the products would lose the digits that finite differences need.
        misfit = (line.residuals_db(surprises, self.radio) ** 2 / surprise_variance).sum()
        misfit += (line.residuals_db(within, self.radio[self.site]) ** 2 / variance).sum()
        misfit += (self._excess_variance / (self._outside_variance + own[self.site[self._censored]])).sum()
        volume = np.log(surprise_variance * precision).sum() + np.log(variance).sum()
        log_likelihood = -(misfit + volume + line_cost) / 2
        return Evaluation(scatter, log_likelihood, line, sites, means, surprises, surprise_variance, variance)

    def products(self, surprises: Floats, surprise_variance: Floats) -> Floats:
        """[radio, column, column]: the weighted sums of squares and products, which are all that a line needs."""
        scaled = surprises / surprise_variance[:, None]
        return np.array(
            [
                [np.bincount(self.radio, one * other, self.readings.radios) for one in scaled.T]
                for other in surprises.T
            ]
        ).T

    def fit_line(self, products: Floats, spread_db: float) -> tuple[Line, float]:
        """The line for some radios, and what its priors and its freedom add to the misfit."""
        count = products.shape[1] - 1
        prior, level = self._prior_precision[:count, :count], products[:, 0]
        variances = spread_db**2 / (1 + spread_db**2 * level[:, 0])
        pooled = products.sum(axis=0) - (level.T * variances) @ level
        covariance = np.asarray(np.linalg.inv(pooled[:-1, :-1] + prior), np.float64)
        coefficients = covariance @ pooled[:-1, -1]
        pulls = level @ np.append(-coefficients, 1)
        cost = coefficients @ prior @ coefficients - np.linalg.slogdet(covariance)[1]
        cost += (variances * pulls**2 / (1 + spread_db**2 * level[:, 0])).sum()
        cost += np.log1p(spread_db**2 * level[:, 0]).sum()
        slopes = variances[:, None] * level[:, :-1]
        return Line(coefficients, covariance, spread_db, variances * pulls, variances, slopes), float(cost)

    def power_spreads_db(self, at: Evaluation) -> Floats:
        """How much the radios differ: the posterior's median and its 95% interval. One radio tells nothing."""
        if self.readings.radios == 1:
            return np.zeros(3)
        products, misfits = self.products(at.surprises, at.surprise_variance), []
        for spread_db in _SPREADS_DB:
            line, cost = self.fit_line(products, spread_db)
            to_residual = np.tile(np.append(-line.coefficients, 1), (len(products), 1))
            to_residual[:, 0] -= line.offsets_db
            misfits.append(cost + np.einsum("ri,rij,rj", to_residual, products, to_residual))
        chances = (
            np.exp((min(misfits) - np.array(misfits)) / 2)
            * _SPREADS_DB
            / (_USUAL_SPREAD_DB**2 + _SPREADS_DB**2)
        )
        return np.interp([0.5, 0.025, 0.975], (np.cumsum(chances) - chances / 2) / chances.sum(), _SPREADS_DB)

    def information(self, at: Evaluation, nudged: list[Evaluation], nudge: float) -> Floats:
        """Fisher's, for the parameters that were each changed by `nudge`."""
        freedom = 1 - at.sites.noise_variance(at.scatter)[self.site] / at.reading_variance
        slopes = np.array(
            [
                np.concatenate(
                    [
                        at.line.residuals_db(to.surprises - at.surprises, self.radio)
                        / np.sqrt(at.surprise_variance),
                        np.log(to.surprise_variance / at.surprise_variance) / math.sqrt(2),
                        np.log(to.reading_variance / at.reading_variance) * np.sqrt(freedom.clip(0) / 2),
                    ]
                )
                for to in nudged
            ]
        )
        return np.asarray(slopes @ slopes.T / nudge**2)

    def left_out(self, at: Evaluation, rows: Ints, sites: Ints, neighbors: Ints) -> tuple[Floats, Floats]:
        """The mean and variance of each of `rows` given the other readings. `sites` are theirs, sorted."""
        scatter, site = at.scatter, self.site[rows]
        residual_db = at.line.residuals_db(at.means, self.radio)
        own_db = at.line.residuals_db(self.columns[rows], self.radio[site])
        weights, explained = at.sites.weights(scatter, self.places[sites], neighbors)
        which = np.searchsorted(sites, site)
        outside_db = weighted(weights, neighbors, residual_db)[which]
        outside = (scatter.shared_variance(self._gap_m[sites]) - explained).clip(0)[which]
        site_precision, own_precision = (
            1 / at.sites.noise_variance(scatter)[site],
            1 / at.reading_variance[rows],
        )
        evidence = site_precision * residual_db[site] - own_precision * own_db
        shrink = 1 / (1 + outside * (site_precision - own_precision).clip(0))
        mean_dbm = self.columns[rows, -1] - own_db + (outside_db + outside * evidence) * shrink
        return mean_dbm, outside * shrink + scatter.own_variance(self._gap_m[site])

    def update_stand_ins(self, at: Evaluation, fades: Fades) -> None:
        """Move each toward what its floor adds to the other readings."""
        rows = self._censored
        mean_dbm, variance = self.left_out(at, rows, self._censored_sites, self._around_censored)
        offset_db = self.readings.columns[rows, -1] - mean_dbm
        parts = np.array_split(np.arange(len(rows)), len(rows) // _ROWS_AT_ONCE + 1)
        shift_db, left = np.hstack([fades.moments_below(offset_db[part], variance[part]) for part in parts])
        # The share of the variance that the stand-in removes. With Gaussian fades the bound is never reached.
        share = np.maximum(1 - left / variance, 0.6 * np.minimum(-shift_db / np.sqrt(variance), 1))
        share = share.clip(_LEAST_PRECISION_SHARE, 1 - _LEAST_PRECISION_SHARE)
        value_dbm = mean_dbm + shift_db / share
        own = at.reading_variance[rows] - self._extra_variance[rows]
        self._excess_variance = (left - variance * (1 - share)).clip(0)
        self._outside_variance = (variance - own).clip(0)
        old, new = (1 - _DAMPING) / at.reading_variance[rows], _DAMPING / (own + variance * (1 / share - 1))
        self.columns[rows, -1] = (old * self.columns[rows, -1] + new * value_dbm) / (old + new)
        self._extra_variance[rows] = (1 / (old + new) - own).clip(0)

    def _sum(self, columns: Floats) -> Floats:
        return np.column_stack([np.bincount(self.site, column) for column in columns.T])


def _earlier_neighbors(places: Floats, count: int) -> Ints:
    """(places, count): the nearest among those before each, then −1s."""
    earlier = np.full((len(places), count), -1)
    start = 1
    while count and start < len(places):
        stop = min(len(places), start + start // 2 + 1)
        near = nearest(places[:stop], places[start:stop], 2 * count)
        near[near >= np.arange(start, stop)[:, None]] = -1
        near = np.take_along_axis(near, np.argsort(near < 0, axis=1, kind="stable")[:, :count], axis=1)
        earlier[start:stop, : near.shape[1]] = near
        start = stop
    return earlier
