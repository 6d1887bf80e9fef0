"""The OFDM radios of IEEE 802.11a, n and ax, with one user to a frame."""

import math
from typing import NamedTuple

import numpy as np

from netsim.core.arrays import Records
from netsim.core.errors import InputError
from netsim.core.numerics import from_db
from netsim.phy.base import MODE, Phy
from netsim.phy.radio import RadioSettings
from netsim.phy.standards import WIFI_BANDWIDTH_HZ, WIFI_STANDARDS, wider_db
from netsim.spectrum.preambles import PreambleRule

# In 20 MHz
PREAMBLE_DBM, ENERGY_DBM = -82.0, -62.0
PREAMBLE_SINR_DB, PREAMBLE_DETECTION_NS = 4.0, 4000
_SERVICE_AND_TAIL_BITS = 22
_CURVE_BYTES = 1536


class Coding(NamedTuple):
    """A modulation with a code rate. The two points of its error curve are for frames of 1,536 bytes."""

    bits_per_subcarrier: float
    half_loss_db: float
    percent_loss_db: float


# Fitted to ns-3's tables for white noise: convolutional codes, and for 1024-QAM, LDPC
_MCS = (
    Coding(1 / 2, 0.30, 1.59),
    Coding(2 * 1 / 2, 3.30, 4.61),
    Coding(2 * 3 / 4, 5.79, 7.11),
    Coding(4 * 1 / 2, 8.95, 10.46),
    Coding(4 * 3 / 4, 12.09, 13.55),
    Coding(6 * 2 / 3, 16.28, 17.91),
    Coding(6 * 3 / 4, 17.61, 19.23),
    Coding(6 * 5 / 6, 18.90, 20.48),
    Coding(8 * 3 / 4, 22.82, 24.70),
    Coding(8 * 5 / 6, 24.30, 26.10),
    Coding(10 * 3 / 4, 26.40, 27.23),
    Coding(10 * 5 / 6, 28.45, 29.30),
)


class Format(NamedTuple):
    """One standard's frames."""

    codings: tuple[Coding, ...]
    subcarriers: dict[float, int]  # that carry data, by bandwidth
    most_streams: int
    preamble_ns: int
    training_ns: int  # more, for each stream
    symbol_ns: int  # without its guard interval
    guard_intervals_s: tuple[float, ...]


_FORMATS = (
    # In a wider channel it is sent in every 20 MHz at once.
    Format((_MCS[0], Coding(3 / 4, 2.27, 3.86), *_MCS[1:7]), {20e6: 48}, 1, 20_000, 0, 3200, (0.8e-6,)),
    Format(_MCS[:8], {20e6: 52, 40e6: 108}, 2, 32_000, 4000, 3200, (0.8e-6, 0.4e-6)),
    Format(_MCS, {20e6: 234, 40e6: 468, 80e6: 980}, 2, 36_000, 8000, 12_800, (0.8e-6, 1.6e-6, 3.2e-6)),
)


class WifiPhy(Phy):
    header_bytes = 64  # 8 of UDP, 20 of IP, 8 of LLC, 24 of the MAC's header and 4 of its check sum
    preamble_rule = PreambleRule(PREAMBLE_DETECTION_NS, from_db(PREAMBLE_SINR_DB))
    queue_packets = 256
    bandwidth_hz: float

    def __init__(self, radio: RadioSettings, frame_bytes: int) -> None:
        self.generation = WIFI_STANDARDS.index(str(radio.standard))
        own = _FORMATS[self.generation]
        self.bandwidth_hz, self.streams = radio.bandwidth_hz or WIFI_BANDWIDTH_HZ, radio.streams or 1
        self._guard_interval_s = radio.guard_interval_s or own.guard_intervals_s[0]
        for key, value, choices in (
            ("bandwidth_hz", self.bandwidth_hz, own.subcarriers),
            ("streams", self.streams, range(1, own.most_streams + 1)),
            ("guard_interval_s", self._guard_interval_s, own.guard_intervals_s),
        ):
            if value not in choices:
                listed = " or ".join(
                    f"{choice / 1e6:g}e6" if choice > 1e6 else f"{choice:g}" for choice in choices
                )
                raise InputError(f"radio.{key}: {radio.standard} does not have {value:g}; use {listed}")
        width_db = wider_db(self.bandwidth_hz)
        defaults = {
            "threshold_db": max(PREAMBLE_DBM + width_db - radio.noise_dbm, PREAMBLE_SINR_DB),
            "carrier_sense_dbm": ENERGY_DBM + width_db,
        }
        unset = {key: value for key, value in defaults.items() if getattr(radio, key) is None}
        super().__init__(radio.model_copy(update=unset), frame_bytes)

    def modes(self) -> Records:
        """That of `bitrate_bps`, and then every ladder that it can use with some other radio."""
        ladders = [self._ladder(*kind) for kind in self._kinds()]
        usual = ladders[0][ladders[0]["bitrate_bps"] == self.radio.bitrate_bps]
        if not len(usual):
            raise InputError(
                "radio.bitrate_bps: must be a rate of 802.11a, from 6e6 to 54e6; "
                'under access.protocol = "wifi", remove it and set access.rate_bps'
            )
        return np.concatenate([usual, *ladders]).astype(MODE)

    def ladder(self, generation: int, streams: int) -> range:
        """Among `modes`, from slow to fast: those for a peer of this generation and these streams."""
        generation = min(generation, self.generation)
        kind = generation, min(streams, self.streams, _FORMATS[generation].most_streams)
        before = self._kinds()[: self._kinds().index(kind)]
        first = 1 + sum(len(_FORMATS[earlier].codings) for earlier, _ in before)
        return range(first, first + len(_FORMATS[generation].codings))

    def data_modes(self) -> Records:
        return self.modes()[self.ladder(self.generation, self.streams)]

    def _kinds(self) -> list[tuple[int, int]]:
        return [
            (generation, streams)
            for generation in range(self.generation + 1)
            for streams in range(1, min(self.streams, _FORMATS[generation].most_streams) + 1)
        ]

    def _ladder(self, generation: int, streams: int) -> Records:
        form = _FORMATS[generation]
        guard_s = self._guard_interval_s if generation == self.generation else form.guard_intervals_s[0]
        subcarriers = form.subcarriers.get(self.bandwidth_hz) or max(form.subcarriers.values())
        bits, half_db, percent_db = np.transpose(form.codings)
        modes = np.zeros(len(bits), MODE)
        modes["preamble_ns"] = form.preamble_ns + streams * form.training_ns
        modes["symbol_ns"] = form.symbol_ns + round(guard_s * 1e9)
        modes["bits_per_symbol"] = np.floor(bits * subcarriers * streams + 1e-9)
        modes["bitrate_bps"] = modes["bits_per_symbol"] * 1e9 / modes["symbol_ns"]
        modes["extra_bits"], modes["has_bit_errors"] = _SERVICE_AND_TAIL_BITS, True
        # A code's errors fall exponentially with the ratio of powers, so two points fix the curve.
        half, percent = (math.log(-math.log1p(-loss) / (8 * _CURVE_BYTES)) for loss in (0.5, 0.01))
        modes["error_slope"] = (half - percent) / (10 ** (percent_db / 10) - 10 ** (half_db / 10))
        modes["log_errors"] = half + modes["error_slope"] * 10 ** (half_db / 10)
        return modes
