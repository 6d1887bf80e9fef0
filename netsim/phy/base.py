"""What a PHY provides."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from netsim.core.arrays import Records
from netsim.core.curve import Curve, constant_curve
from netsim.core.environment import NS_PER_S
from netsim.core.jit import rule
from netsim.core.numerics import from_db
from netsim.phy.radio import RadioSettings
from netsim.spectrum.reception import ALL_CHANNELS, RADIO

# A way to send a frame
MODE = np.dtype([("bitrate_bps", "f8"), ("has_bit_errors", "?")], align=True)
# So that a level set exactly at a threshold in decibels still reaches it in milliwatts.
_ROUNDING = 1 - 1e-12


@rule
def airtime_ns(mode: Any, size_bytes: float) -> int:
    return max(int(np.rint(8 * size_bytes / mode["bitrate_bps"] * NS_PER_S)), 1)


class Phy:
    """One group's radio. This one is generic: it has one rate, and a frame arrives above a threshold."""

    header_bytes = 0  # that it adds to a flow's payload

    def __init__(self, radio: RadioSettings, frame_bytes: int) -> None:
        """`frame_bytes` is the size of a usual frame."""
        self.radio = radio  # with any defaults of this PHY filled in
        self.detection_db = radio.least_sinr_db  # the least SNR at which a frame is tried

    def modes(self) -> Records:
        """The first is the one that a frame has unless its MAC chooses another."""
        return np.array([(self.radio.bitrate_bps, False)], MODE)

    def log_bit_success(self) -> Curve:
        """Against the ratio of signal to noise and interference, for modes with bit errors."""
        return constant_curve(0)


def radio_records(phys: Sequence[Phy]) -> Records:
    """As the spectrum reads them."""
    radios = np.zeros(len(phys), RADIO)
    for record, phy in zip(radios, phys, strict=True):
        radio = phy.radio
        record["tx_power_mw"], record["noise_mw"] = from_db(radio.tx_power_dbm), from_db(radio.noise_dbm)
        record["threshold"] = from_db(phy.detection_db) * _ROUNDING
        record["carrier_sense_mw"] = from_db(radio.busy_dbm) * _ROUNDING
        record["neighbor_mw"] = from_db(radio.sensitivity_dbm) * _ROUNDING
        record["detection_dbm"] = radio.noise_dbm + phy.detection_db
    radios["tuned"], radios["sent_on"] = ALL_CHANNELS, -1
    return radios
