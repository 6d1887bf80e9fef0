"""The 2.4 GHz O-QPSK radio of IEEE 802.15.4, with the bit errors of annex E of its 2006 edition."""

import functools
import math

import numpy as np

from netsim.core.arrays import Floats, Records
from netsim.core.curve import Curve, tabulate
from netsim.core.errors import InputError
from netsim.phy.base import Phy
from netsim.phy.radio import RadioSettings

BITRATE_BPS = 250_000
DETECTION_DB = -5.0  # the least SNR at which a receiver tries a frame, as in ns-3
CARRIER_SENSE_DB = 10.0  # over the noise


class Oqpsk(Phy):
    header_bytes = 17  # 6 of the physical header, 9 of the MAC's with short addresses, and 2 of the check sum

    def __init__(self, radio: RadioSettings, frame_bytes: int) -> None:
        defaults = {
            "threshold_db": half_delivery_db(frame_bytes),
            "carrier_sense_dbm": radio.noise_dbm + CARRIER_SENSE_DB,
        }
        unset = {key: value for key, value in defaults.items() if getattr(radio, key) is None}
        super().__init__(radio.model_copy(update=unset), frame_bytes)
        if radio.threshold_db is None:
            self.detection_db = DETECTION_DB

    def modes(self) -> Records:
        if self.radio.bitrate_bps != BITRATE_BPS:
            raise InputError(
                f'spectrum.reception: "oqpsk" is the error curve at {BITRATE_BPS} bit/s; at another '
                'radio.bitrate_bps, use "sinr" with a radio.threshold_db'
            )
        modes = super().modes()
        modes["has_bit_errors"] = True
        return modes

    def log_bit_success(self) -> Curve:
        return _log_bit_success()


def bit_error_rate(sinr: Floats) -> Floats:
    """At a ratio of powers, not of decibels."""
    terms = [(-1) ** k * math.comb(16, k) * np.exp(20 * sinr * (1 / k - 1)) for k in range(2, 17)]
    return np.asarray(np.sum(terms, axis=0) / 30)


@functools.cache
def _log_bit_success() -> Curve:
    """ln(1 − BER) against the ratio. Past the table's end an error is rarer than one bit in 1e34."""
    return tabulate(lambda sinr: np.log1p(-bit_error_rate(sinr)), 0, 8, 4096)


@functools.cache
def half_delivery_db(frame_bytes: int) -> float:
    """The SNR at which a lone frame arrives half the time."""
    snr_db = np.linspace(DETECTION_DB, 6, 1101)
    log_success = 8 * frame_bytes * np.log1p(-bit_error_rate(10 ** (snr_db / 10)))
    return float(np.interp(math.log(0.5), log_success, snr_db))
