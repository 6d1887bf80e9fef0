"""How well a fit predicts what it has not seen: readings, areas and whole radios held out."""

from typing import Any

import numpy as np
import pandas as pd

from netsim.calibration.estimation import Estimate
from netsim.calibration.likelihood import group
from netsim.calibration.wall_terms import supported
from netsim.channel.fitted.kriging import NEIGHBORS, radio_of, surrounding
from netsim.channel.fitted.posterior import Belief, Posterior
from netsim.core.arrays import Floats, Ints

_FOLDS = 5
_MOST_HELD_OUT = 3000
_NORMAL_95 = 1.959964


def cross_validate(estimate: Estimate, posterior: Posterior) -> dict[str, Any]:
    """Errors on received readings. The few parameters are not fitted again for each one held out."""
    likelihood, line = estimate.likelihood, estimate.best.line
    readings = likelihood.readings
    received = np.flatnonzero(~readings.censored)
    line_error_db = line.residuals_db(readings.columns, radio_of(readings.places))[received]
    rows = np.random.default_rng(0).permutation(received)[:_MOST_HELD_OUT]
    site, held = likelihood.site[rows], readings.subset(rows)

    def errors_db(neighbors: Ints) -> tuple[Floats, Floats]:
        known = posterior.sites, posterior.means, held.places, neighbors
        evidence = np.array([belief.evidence(*known) for belief in posterior.beliefs])
        mean_dbm, variance = posterior.reading(held.columns[:, :-1], evidence)
        return held.columns[:, -1] - mean_dbm, np.sqrt(variance)

    error_db, deviation_db = errors_db(likelihood.others_near(site))
    far_rmse_db = None
    if likelihood.is_spatial:
        squares = group(likelihood.places, 2 * estimate.best.scatter.decorrelation_m)
        fold = np.random.default_rng(0).permutation(squares.max() + 1)[squares] % _FOLDS
        neighbors = np.full((len(rows), NEIGHBORS), -1)
        for left_out in np.unique(fold[site]):
            kept, targets = np.flatnonzero(fold != left_out), fold[site] == left_out
            near = surrounding(likelihood.places[kept], held.places[targets])
            neighbors[targets, : near.shape[1]] = np.append(kept, -1)[near]
        far_rmse_db = _rms(errors_db(neighbors)[0])
    else:
        # Least squares has a closed form for the error of a line fitted without the reading.
        design = held.columns[:, :2]
        leverage = ((design @ line.covariance) * design).sum(axis=1) / estimate.best.scatter.fading_db**2
        error_db /= (1 - leverage).clip(1e-3)
    return {
        "cv_rmse_db": _rms(error_db),
        "cv_coverage": float((abs(error_db) <= _NORMAL_95 * deviation_db).mean()),
        "cv_block_rmse_db": far_rmse_db,
        "line_rmse_db": _rms(line_error_db),
    }


def hold_out_radios(estimate: Estimate) -> pd.DataFrame:
    """Each radio's received readings, against the line and the walls that the others give.

    `estimate` has every wall term, so that each turn chooses its own. The scatter is not fitted again.
    """
    likelihood, best = estimate.likelihood, estimate.best
    readings, spread_db = likelihood.readings, likelihood.power_spread_db
    products, rows = likelihood.products(best.surprises, best.surprise_variance), []
    for radio in range(len(products)):
        others = np.delete(products, radio, axis=0)
        columns = readings.columns[(radio_of(readings.places) == radio) & ~readings.censored]
        # The others may all be at one distance, and then give no exponent.
        if not len(columns) or np.linalg.matrix_rank(others.sum(axis=0)[:2, :2]) < 2:
            rows.append((np.nan, np.nan))
            continue
        line = likelihood.fit_line(others, spread_db)[0]
        kept = supported(line.coefficients, line.covariance)
        line = likelihood.fit_line(others[:, [*kept, -1]][:, :, [*kept, -1]], spread_db)[0]
        mean_dbm, variance = Belief(best.scatter, line).moments(
            columns[:, kept], np.zeros((1, 2 + len(kept)))
        )
        error_db, deviation_db = columns[:, -1] - mean_dbm, np.sqrt(variance + best.scatter.fading_db**2)
        rows.append((_rms(error_db), (abs(error_db) <= _NORMAL_95 * deviation_db).mean()))
    return pd.DataFrame(rows, columns=["held_out_rmse_db", "held_out_coverage"])


def _rms(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2)))
