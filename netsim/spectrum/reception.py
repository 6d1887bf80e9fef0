"""When a signal is decoded and when a channel sounds busy: the same rules for slots and for frames."""

from typing import NamedTuple

from netsim.channel.radio import RadioSettings
from netsim.core.jit import rules
from netsim.core.numerics import from_db

# So that a level set exactly at a threshold in decibels still reaches it in milliwatts.
_ROUNDING = 1 - 1e-12


@rules
class Receiver(NamedTuple):
    noise_mw: float
    threshold: float  # a power ratio
    busy_mw: float
    neighbor_mw: float = 0.0  # the least mean power at which a broadcast is intended for a node
    locks_first: bool = False

    def bearable_mw(self, signal_mw: float) -> float:
        """The most summed interference that the signal survives. Negative if noise alone is too much."""
        return signal_mw / self.threshold - self.noise_mw

    def sounds_busy(self, signals_mw: float) -> bool:
        return signals_mw >= self.busy_mw


def receiver_of(radio: RadioSettings, detection_db: float | None = None, capture: str = "ideal") -> Receiver:
    """`detection_db` is the least SNR at which a frame is tried, if that is not the radio's threshold."""
    return Receiver(
        noise_mw=from_db(radio.noise_dbm),
        threshold=from_db(radio.least_sinr_db if detection_db is None else detection_db) * _ROUNDING,
        busy_mw=from_db(radio.busy_dbm) * _ROUNDING,
        neighbor_mw=from_db(radio.sensitivity_dbm) * _ROUNDING,
        locks_first=capture == "first",
    )
