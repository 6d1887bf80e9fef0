"""Fitting every radio of a real drive, with no position known."""

import warnings
from pathlib import Path

import netsim
from analysis.benchmarks.timing import seconds, takes

TOKYO = Path(__file__).parents[3] / "shared" / "data" / "tokyo_wifi"


def measure():
    if not TOKYO.exists():
        return

    def fit():
        with warnings.catch_warnings(action="ignore", category=netsim.ModelWarning):
            scans, poses = TOKYO / "drive1_scans.csv", TOKYO / "drive1_poses.csv"
            return netsim.fit_channel(scans, poses=poses, radio="ap").summary

    yield takes("Locate and fit the radios of 23,000 Wi-Fi readings", seconds(fit), "s", 60)
