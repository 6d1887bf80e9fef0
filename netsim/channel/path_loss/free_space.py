"""Free-space path loss."""

import math
from typing import Literal

from netsim.channel.carrier import Carrier
from netsim.channel.link_function import squared_distance_m2
from netsim.channel.path_loss.base import PathLoss, PathLossModel, compile_path_loss, free_space_loss_db
from netsim.core.arrays import Floats, Point


class FreeSpace(PathLossModel):
    """Friis's `20 log10(4π d / λ)`, and never below 0 dB."""

    model: Literal["free_space"]

    def build(self, carrier: Carrier, key: int) -> PathLoss:
        return compile_path_loss(_loss_db, [carrier.wavelength_m("free-space loss depends on it")])


def _loss_db(parameters: Floats, a: Point, b: Point) -> float:
    return max(0.0, free_space_loss_db(math.sqrt(squared_distance_m2(a, b)), parameters[0]))
