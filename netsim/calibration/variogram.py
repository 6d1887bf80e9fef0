"""How the difference between two residuals grows with the distance between them."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from netsim.calibration.estimation import Estimate
from netsim.channel.fitted.kriging import nearest, radio_of

_SAMPLE = 2000
_BINS = 20


def variogram(estimate: Estimate) -> pd.DataFrame:
    """Over pairs of received readings of one radio: all pairs of a sample, and each with its nearest."""
    readings, scatter = estimate.likelihood.readings, estimate.best.scatter
    readings = readings.subset(np.flatnonzero(~readings.censored))
    places, residual_db = (
        readings.places,
        estimate.best.line.residuals_db(readings.columns, radio_of(readings.places)),
    )
    rows = np.random.default_rng(0).permutation(len(places))[:_SAMPLE]
    lag_m, squared = pdist(places[rows, :3]), pdist(residual_db[rows, None], "sqeuclidean")
    if len(rows) < len(places):
        near = nearest(places, places[rows], 40, skip=1)
        lag_m = np.append(lag_m, np.linalg.norm(places[near] - places[rows, None], axis=-1))
        squared = np.append(squared, (residual_db[near] - residual_db[rows, None]) ** 2)
    extent_m = float(np.linalg.norm(np.ptp(places[:, :2], axis=0)))
    longest_m = min(max(6 * scatter.decorrelation_m, np.quantile(lag_m, 0.02)), 0.6 * extent_m)
    pairs = pd.DataFrame({"distance_m": lag_m, "semivariance_db2": squared / 2})[lag_m < longest_m]
    bins = pairs.groupby((pairs["distance_m"] * _BINS / longest_m).astype(int).to_numpy())
    table = bins.mean().assign(pairs=bins.size()).reset_index(drop=True)
    return table.assign(model_db2=scatter.own_variance(table["distance_m"].to_numpy()))
