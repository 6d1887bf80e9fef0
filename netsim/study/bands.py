"""Many runs' series, as a mean and a band over time."""

import numpy as np
import pandas as pd

from netsim.simulation.component import SERIES_STEPS
from netsim.study.statistics import half_width


def band(rows: pd.DataFrame, name: str, confidence: float) -> pd.DataFrame:
    """From rows in order of replication and time. A run counts only until it ends."""
    replications, times_s, values = (rows[column].to_numpy() for column in ("replication", "time_s", name))
    starts = np.flatnonzero(np.diff(replications)) + 1
    run_times_s = np.split(times_s, starts)
    grid_s = max(run_times_s, key=lambda own_s: own_s[-1])
    if not all(np.array_equal(own_s, grid_s[: len(own_s)]) for own_s in run_times_s):
        grid_s = np.linspace(times_s.min(), times_s.max(), SERIES_STEPS + 1)
    aligned = pd.DataFrame(
        np.array(
            [
                np.interp(grid_s, own_s, own, left=np.nan, right=np.nan)
                for own_s, own in zip(run_times_s, np.split(values, starts), strict=True)
            ]
        )
    )
    mean, runs = aligned.mean(), aligned.count()
    half = half_width(aligned.std(), runs.where(runs > 1), confidence)
    ended = np.searchsorted(np.sort([own_s[-1] for own_s in run_times_s]), grid_s)
    return pd.DataFrame(
        {
            "time_s": grid_s,
            "mean": mean,
            "low": mean - half,
            "high": mean + half,
            "runs": runs,
            "ended": ended,
        }
    )
