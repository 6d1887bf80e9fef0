"""Rows with nothing received that no weak signal explains: the radio was idle, or had lost its connection.

As censored readings they would pass for shadows tens of decibels deep.
"""

import warnings
from collections.abc import Callable

import numpy as np

from netsim.calibration.fit import ChannelFit
from netsim.calibration.measurements import Measurements
from netsim.calibration.options import option
from netsim.core.errors import InputError, ModelWarning
from netsim.core.tables.table import name_rows

_LEAST_CHANCE = 0.05  # of a signal below the floor, for a loss to count as one


def fit_without_dropouts(measured: Measurements, fit_to: Callable[[Measurements], ChannelFit]) -> ChannelFit:
    fit = fit_to(measured)
    if fit.losses_are_weak_signals:
        return fit
    received_only, dropouts = fit_to(measured.without(measured.censored)), np.zeros_like(measured.censored)
    names: list[str | None] = [*measured.radios_m] or [None]
    for index, name in enumerate(names):
        rows = measured.censored & ((measured.radio == index) | (name is None))
        points_m = (measured.distance_m if measured.positions_m is None else measured.positions_m)[rows]
        predicted = received_only.predict(points_m, radio=name, threshold_dbm=fit.floor_dbm)
        dropouts[rows] = predicted["link_probability"] > 1 - _LEAST_CHANCE
    fit = fit_to(measured.without(dropouts))
    if not fit.losses_are_weak_signals:
        raise InputError(
            "the rows with nothing received do not look like weak signals, since few readings lie just above "
            f"the floor. If the radio was idle for some, leave those out with {option('where')}, or all with "
            f"{option('missing')}; or give the real floor with {option('floor_dbm')}"
        )
    warnings.warn(
        f"left out {dropouts.sum():,} of {measured.censored.sum():,} readings with nothing received "
        f"({name_rows(measured.rows[dropouts])}), which do not look like weak signals: the power around them "
        "is far above the floor, so the radio was idle or disconnected",
        ModelWarning,
        stacklevel=3,
    )
    return fit
