"""The most probable scatter, by Fisher scoring on its logarithms, and how uncertain it is."""

import math
import warnings
from typing import NamedTuple

import numpy as np

from netsim.calibration.fades import GAUSSIAN, Fades, nakagami_with
from netsim.calibration.likelihood import Evaluation, Likelihood, Readings, group
from netsim.calibration.residuals import Residuals
from netsim.channel.fitted.kriging import Scatter, nearest
from netsim.channel.fitted.posterior import Belief
from netsim.core.arrays import Floats
from netsim.core.errors import ModelWarning

_UNPOOLED_READINGS = 600
_PILOT_CLUSTERS = 400
_NUDGE = 1e-5
_MOST_STEPS = 100
_TOLERANCE = 0.03  # in standard errors
# Of each logarithm. So wide a prior only keeps finite what the readings cannot tell.
_PRIOR_DEVIATION = 2.5
_LEAST, _MOST = np.log([1e-3, 1e-3, 1e-3]), np.log([100, 1e8, 100])


class Estimate(NamedTuple):
    likelihood: Likelihood
    best: Evaluation
    fades: Fades
    log_variances: Floats  # of the logarithms of the scatter; of the fading's alone without a spatial model
    alternatives: list[Belief]  # equally likely, and spread as the posterior is
    losses_are_weak_signals: bool


def estimate(readings: Readings, is_spatial: bool) -> Estimate:
    # In one order, so that the order of a file's rows changes nothing.
    readings = readings.subset(np.lexsort((*readings.columns.T, *readings.places.T)))
    if not is_spatial or len(readings.places) <= _UNPOOLED_READINGS:
        search = _Search(Likelihood(readings, 0.0 if is_spatial else None), readings)
    else:
        # How much may be pooled depends on the answer, so a sample gives a first one.
        search = _Search(Likelihood(_pilot_sample(readings), 0.0), readings)
        for _ in range(4):
            cell_m = _cell_m(readings, search.best.scatter)
            search = _Search(Likelihood(readings, cell_m), readings, search.logs)
            if cell_m <= search.best.scatter.decorrelation_m / 2:
                break
    residuals = Residuals(search.likelihood, search.best)
    log_variances = search.covariance.diagonal().astype(np.float64)
    fades = residuals.best_law(log_variances[-1]) if is_spatial else GAUSSIAN
    log_variances[-1] += residuals.variance_from_tails(fades)
    if not search.settled:
        warnings.warn("the fit did not settle, so its figures are rough", ModelWarning, stacklevel=2)
    floor_holds = residuals.losses_are_weak_signals()
    return Estimate(search.likelihood, search.best, fades, log_variances, search.alternatives(), floor_holds)


def _pilot_sample(readings: Readings) -> Readings:
    """Scattered readings for the long distances, each with some close to it for the short ones."""
    centers = np.random.default_rng(0).choice(len(readings.places), _PILOT_CLUSTERS, replace=False)
    close = nearest(readings.places, readings.places[centers], 16)[:, [3, 15]]
    return readings.subset(np.unique([centers, *close.T]))


def _cell_m(readings: Readings, scatter: Scatter) -> float:
    """The largest cell across which shadowing varies less than the noise of the cell's mean."""
    for share in 0.3 * 0.7 ** np.arange(20):
        cell_m = float(share * scatter.decorrelation_m)
        per_site = len(readings.places) / (group(readings.places, cell_m).max() + 1)
        if scatter.shadowing_db**2 * share <= scatter.fading_db**2 / per_site:
            return cell_m
    return 0.0


class _Search:
    def __init__(self, likelihood: Likelihood, readings: Readings, start: Floats | None = None) -> None:
        self.likelihood = likelihood
        self._free = slice(0, 3) if likelihood.is_spatial else slice(2, 3)
        design, power_dbm = readings.columns[:, :-1], readings.columns[:, -1]
        spread_db = max((power_dbm - design @ np.linalg.lstsq(design, power_dbm, rcond=None)[0]).std(), 1e-3)
        if readings.radios > 1:
            likelihood.power_spread_db = float(
                spread_db
            )  # a wide start, so that no offset passes for shadowing
        extent_m = max(float(np.linalg.norm(readings.places[:, :2].std(axis=0))), 1e-2)
        self._prior = np.log([0.7 * spread_db, extent_m / 4, 0.7 * spread_db])[self._free]
        starts = [self._prior if start is None else start]
        if start is None and likelihood.is_spatial:
            # Some with weak shadowing, as walls leave it. Without them, a very short one would stand in for fading.
            shares, shifts = ((0, 0), (-0.6, 0.25)), (-4.5, -3, -1.5, 0, 1.5)
            starts = [
                self._prior + np.array([slow, shift, fast]) for slow, fast in shares for shift in shifts
            ]
        self.logs = max(map(self._bounded, starts), key=lambda logs: self._evaluate(logs)[0])
        self._height, self.best = self._evaluate(self.logs)
        self.settled = any(self._step() < _TOLERANCE for _ in range(_MOST_STEPS))

    def alternatives(self) -> list[Belief]:
        """Two points on each axis of the posterior, drawn in where it falls faster than a Gaussian."""
        variances, axes = np.linalg.eigh(self.covariance)
        offsets, fall = (axes * np.sqrt(len(axes) * variances)).T, len(axes) / 2
        found = []
        for offset in [*offsets, *-offsets]:
            for _ in range(8):
                height, there = self._evaluate(self._bounded(self.logs + offset))
                if self._height - height < 1.5 * fall:
                    break
                offset = offset * max(0.6, math.sqrt(fall / (self._height - height)))
            found.append(Belief(there.scatter, there.line))
        return found

    def _bounded(self, logs: Floats) -> Floats:
        return np.clip(logs, _LEAST[self._free], _MOST[self._free])

    def _evaluate(self, logs: Floats) -> tuple[float, Evaluation]:
        """The log posterior, and the evaluation behind it."""
        values = np.array([0.0, 1.0, 0.0])
        values[self._free] = np.exp(logs)
        there = self.likelihood.evaluate(Scatter(*values.tolist()))
        return there.log_likelihood - (((logs - self._prior) / _PRIOR_DEVIATION) ** 2).sum() / 2, there

    def _step(self) -> float:
        """Climb once, and return how far the estimates moved, in standard errors."""
        line, logs, identity = self.best.line, self.logs, np.eye(len(self.logs))
        if self.likelihood.readings.censored.any():
            # The floor hides the deep fades, and a Gaussian in their place would understate their spread.
            fades = nakagami_with(self.best.scatter.fading_db) if self.likelihood.is_spatial else GAUSSIAN
            for _ in range(2):
                self.likelihood.update_stand_ins(self.best, fades)
                self._height, self.best = self._evaluate(logs)
        if self.likelihood.readings.radios > 1:
            self.likelihood.power_spread_db = float(self.likelihood.power_spreads_db(self.best)[0])
            self._height, self.best = self._evaluate(logs)
        heights, nudged = zip(*(self._evaluate(logs + _NUDGE * axis) for axis in identity), strict=True)
        information = self.likelihood.information(self.best, list(nudged), _NUDGE)
        information += identity / _PRIOR_DEVIATION**2
        self.covariance = np.linalg.inv(information)
        step = self.covariance @ (np.array(heights) - self._height) / _NUDGE
        step /= max(1, abs(step).max())
        for share in 0.4 ** np.arange(6):
            trial = self._bounded(logs + share * step)
            height, there = self._evaluate(trial)
            if height >= self._height:
                self.logs, self._height, self.best = trial, height, there
                break
        moved, shifted = self.logs - logs, self.best.line.coefficients - line.coefficients
        return math.sqrt(moved @ information @ moved + shifted @ np.linalg.solve(line.covariance, shifted))
