"""LoRa, with coding rate 4/5, a preamble of 8 symbols and an explicit header, as LoRaWAN sends it."""

import numpy as np

from netsim.core.arrays import Records
from netsim.core.environment import NS_PER_S
from netsim.core.errors import InputError
from netsim.core.numerics import from_db
from netsim.phy.base import MODE, Phy
from netsim.phy.radio import RadioSettings
from netsim.phy.standards import LORA_BANDWIDTH_HZ
from netsim.spectrum.chirps import FACTOR_COUNT, FACTORS, FIRST_FACTOR, LEAST_SNR_DB

# Where each ladder of factors starts among a radio's modes
UPLINKS, DOWNLINKS = 1, 1 + FACTOR_COUNT
BLOCK_SYMBOLS = 5  # that code the bits of four
_BANDWIDTHS_HZ = (125e3, 250e3, 500e3)
_USUAL_MARGIN_DB = 10.0
_LEADING_SYMBOLS = 8 + 4.25 + 8  # the preamble, the synchronization, and the block that holds the header
_LONG_SYMBOL_NS = 16_000_000  # a longer one carries two bits fewer, against drift
_CHECK_SUM_BITS = 16  # which a downlink goes without


class LoraPhy(Phy):
    most_bytes = 255
    bandwidth_hz: float

    def __init__(self, radio: RadioSettings, frame_bytes: int) -> None:
        self.bandwidth_hz = radio.bandwidth_hz or LORA_BANDWIDTH_HZ
        if self.bandwidth_hz not in _BANDWIDTHS_HZ:
            raise InputError(
                f"radio.bandwidth_hz: lora does not have {self.bandwidth_hz:g}; use 125e3, 250e3 or 500e3"
            )
        for key in ("bitrate_bps", "threshold_db"):
            if key in radio.model_fields_set and getattr(radio, key) is not None:
                raise InputError(
                    f"radio.{key}: under lora it follows radio.spreading_factor; remove this key"
                )
        if frame_bytes > self.most_bytes:
            raise InputError(
                f"payload_bytes: a LoRa frame holds at most {self.most_bytes} bytes, not {frame_bytes}; shorten it"
            )
        self.adapts = radio.spreading_factor in (None, "auto")
        factor = radio.spreading_factor if isinstance(radio.spreading_factor, int) else FACTORS[-1]
        self._step = factor - FIRST_FACTOR
        follows_factor = {
            "threshold_db": LEAST_SNR_DB[self._step],
            "bitrate_bps": float(self.data_modes()["bitrate_bps"][::-1][self._step]),
        }
        super().__init__(radio.model_copy(update=follows_factor), frame_bytes)

    def modes(self) -> Records:
        """Its own, which is the slowest if it adapts, and then those of UPLINKS and DOWNLINKS."""
        uplinks = self._ladder(is_downlink=False)
        modes = np.concatenate([uplinks[[self._step]], uplinks, self._ladder(is_downlink=True)]).astype(MODE)
        if self.adapts:
            margin_db = self.radio.link_margin_db
            modes["link_margin"][0] = from_db(_USUAL_MARGIN_DB if margin_db is None else margin_db)
        return modes

    def data_modes(self) -> Records:
        return self._ladder(is_downlink=False)[::-1]

    def _ladder(self, is_downlink: bool) -> Records:
        """Semtech's formula for the airtime, with a block of symbols as the mode's symbol."""
        factors = np.array(FACTORS)
        symbol_ns = 2**factors * round(NS_PER_S / self.bandwidth_hz)
        modes = np.zeros(FACTOR_COUNT, MODE)
        modes["spreading_factor"], modes["is_downlink"] = factors, is_downlink
        modes["preamble_ns"], modes["symbol_ns"] = _LEADING_SYMBOLS * symbol_ns, BLOCK_SYMBOLS * symbol_ns
        modes["bits_per_symbol"] = 4 * (factors - 2 * (symbol_ns > _LONG_SYMBOL_NS))
        modes["extra_bits"] = 28 - 4 * factors + _CHECK_SUM_BITS * (not is_downlink)
        modes["bitrate_bps"] = 4 * factors * NS_PER_S / modes["symbol_ns"]
        return modes
