"""The carrier frequency, which is all that a channel knows of the radios."""

from typing import NamedTuple

from netsim.core.errors import required

LIGHT_M_PER_S = 299_792_458.0


class Carrier(NamedTuple):
    frequency_hz: float | None

    def wavelength_m(self, why: str) -> float:
        return LIGHT_M_PER_S / required(self.frequency_hz, "radio.frequency_hz", why)
