"""Log-distance path loss."""

import math
from typing import Literal

from netsim.channel.carrier import Carrier
from netsim.channel.link_function import squared_distance_m2
from netsim.channel.path_loss.base import PathLoss, PathLossModel, compile_path_loss, free_space_loss_db
from netsim.core.arrays import Floats, Point
from netsim.core.errors import InputError
from netsim.core.settings import Decibels, setting

_MOST_DECADES_OF_GAIN = 2


class LogDistance(PathLossModel):
    """`reference_loss_db + 10 exponent log10(d / reference_distance_m)`, with d at least the reference."""

    model: Literal["log_distance"]
    exponent: float = setting(..., "2 in free space; 1.4 to 5.6 in real buildings.", ge=0, le=100)
    reference_loss_db: Decibels | None = setting(None, "By default, free space at `radio.frequency_hz`.")
    reference_distance_m: float = setting(1.0, "Shorter distances count as this one.", ge=1e-6, le=1e9)

    def build(self, carrier: Carrier, key: int) -> PathLoss:
        reference_db = self.reference_loss_db
        if reference_db is None:
            wavelength_m = carrier.wavelength_m("give it, or channel.path_loss.reference_loss_db")
            reference_db = free_space_loss_db(self.reference_distance_m, wavelength_m)
            if reference_db < 0:
                raise InputError(
                    f"channel.path_loss.reference_distance_m: {self.reference_distance_m:g} m is in the near "
                    f"field, where free space would be a gain; use a wavelength ({wavelength_m:.3g} m) or more"
                )
        if reference_db < 0:
            raise InputError(
                f"channel.path_loss.reference_loss_db: {reference_db:g} is a gain; give the transmit power less "
                "the power received at the reference distance, and put antenna gains in radio.tx_power_dbm"
            )
        return compile_path_loss(_loss_db, [reference_db, self.reference_distance_m, self.exponent])

    def build_fitted(self, knows_tx_power: bool) -> PathLoss:
        """Without the transmit power a fitted loss is only relative, and may be below 0."""
        reference_db, reference_m = self.reference_loss_db or 0.0, self.reference_distance_m
        if knows_tx_power and reference_db < 0:
            # A steep line through far readings passes 0 dB on its way in. It levels off there.
            if reference_db + 10 * self.exponent * _MOST_DECADES_OF_GAIN < 0:
                raise InputError(
                    "channel.fitted: more power was received than sent; fit again with the true --tx-power-dbm, "
                    "antenna gains included"
                )
            reference_db, reference_m = 0.0, reference_m * 10 ** (-reference_db / (10 * self.exponent))
        return compile_path_loss(_loss_db, [reference_db, reference_m, self.exponent])


def _loss_db(parameters: Floats, a: Point, b: Point) -> float:
    reference_db, reference_m, exponent = parameters[0], parameters[1], parameters[2]
    squared_ratio = squared_distance_m2(a, b) / reference_m**2
    return float(reference_db + 5 / math.log(10) * exponent * math.log(max(squared_ratio, 1.0)))
