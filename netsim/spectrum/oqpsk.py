"""Bit errors of the 2.4 GHz O-QPSK radio of IEEE 802.15.4 (2006 edition, annex E)."""

import functools
import math

import numpy as np

from netsim.core.arrays import Floats
from netsim.core.curve import Curve, tabulate

BITRATE_BPS = 250_000
DETECTION_DB = -5.0  # the least SNR at which a receiver tries a frame, as in ns-3
CARRIER_SENSE_DB = 10.0  # over the noise


def bit_error_rate(sinr: Floats) -> Floats:
    """At a ratio of powers, not of decibels."""
    terms = [(-1) ** k * math.comb(16, k) * np.exp(20 * sinr * (1 / k - 1)) for k in range(2, 17)]
    return np.asarray(np.sum(terms, axis=0) / 30)


@functools.cache
def log_bit_success() -> Curve:
    """ln(1 − BER) against the ratio. Past the table's end an error is rarer than one bit in 1e34."""
    return tabulate(lambda sinr: np.log1p(-bit_error_rate(sinr)), 0, 8, 4096)


def half_delivery_db(frame_bytes: int) -> float:
    """The SNR at which a lone frame arrives half the time."""
    snr_db = np.linspace(DETECTION_DB, 6, 1101)
    log_success = 8 * frame_bytes * np.log1p(-bit_error_rate(10 ** (snr_db / 10)))
    return float(np.interp(math.log(0.5), log_success, snr_db))
