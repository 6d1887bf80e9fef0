"""What the shape of the residuals tells: the fading law, and whether censoring looks like a floor."""

import math

import numpy as np

from netsim.calibration.fades import GAUSSIAN, LEAST_SPREAD_DB, Fades, nakagami_with, rician_with
from netsim.calibration.likelihood import Evaluation, Likelihood
from netsim.channel.fading.rayleigh import Rayleigh

_MOST_READINGS = 4000
_PARAMETER_COST = 1.92  # the log-likelihood that one more parameter must gain: a test at 5%
_ABOVE_FLOOR_DB = 6


class Residuals:
    """A sample of the readings, each beside what the others predict for it."""

    def __init__(self, likelihood: Likelihood, at: Evaluation) -> None:
        rows = np.random.default_rng(0).permutation(len(likelihood.site))[:_MOST_READINGS]
        sites = np.unique(likelihood.site[rows])
        self._mean_dbm, self._variance = likelihood.left_out(at, rows, sites, likelihood.others_near(sites))
        self._power_dbm, self._censored = (
            likelihood.readings.columns[rows, -1],
            likelihood.readings.censored[rows],
        )
        self._spread_db = at.scatter.fading_db
        self._received = int((~likelihood.readings.censored).sum())

    def best_law(self, gaussian_variance: float) -> Fades:
        """Among those with the fitted spread, whose logarithm has this variance if fades are Gaussian."""
        if self._spread_db < LEAST_SPREAD_DB:
            return GAUSSIAN
        rayleigh, candidates = Fades(Rayleigh(model="rayleigh")), [nakagami_with(self._spread_db)]
        if self._spread_db**2 < rayleigh.variance:
            candidates.append(rician_with(self._spread_db))
        error = math.sqrt(gaussian_variance + self.variance_from_tails(rayleigh))
        if abs(math.log(rayleigh.variance / self._spread_db**2)) / 2 < 2.5 * error:
            candidates.append(rayleigh)
            if abs(self._spread_db**2 / rayleigh.variance - 1) < 0.2:  # the others then have its shape too
                return rayleigh
        return max(
            candidates, key=lambda fades: self._log_likelihood(fades) + _PARAMETER_COST * (fades is rayleigh)
        )

    def variance_from_tails(self, fades: Fades) -> float:
        """What tails heavier than a Gaussian's add to the variance of the logarithm of the spread."""
        return fades.excess_kurtosis / (4 * self._received)

    def losses_are_weak_signals(self) -> bool:
        """If so, many others arrive only just above the floor."""
        if not self._censored.any():
            return True
        floor_dbm = self._power_dbm[self._censored][0]
        below, within = (
            GAUSSIAN.chance_below(level_dbm - self._mean_dbm, self._variance).sum()
            for level_dbm in (floor_dbm, floor_dbm + _ABOVE_FLOOR_DB)
        )
        seen = (self._power_dbm[~self._censored] < floor_dbm + _ABOVE_FLOOR_DB).sum()
        return bool(within - below <= 20 or seen >= (within - below) / 3)

    def _log_likelihood(self, fades: Fades) -> float:
        offset_db, censored = self._power_dbm - self._mean_dbm, self._censored
        below = fades.chance_below(offset_db[censored], self._variance[censored])
        chances = np.append(below, fades.density(offset_db[~censored], self._variance[~censored]))
        # The small constant keeps one wild reading from deciding.
        return float(np.log(chances + 1e-5).sum())
