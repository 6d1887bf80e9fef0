"""Two-ray ground path loss."""

import math
from typing import Literal

from netsim.channel.carrier import Carrier
from netsim.channel.link_function import squared_distance_m2
from netsim.channel.path_loss.base import (
    OUT_OF_RANGE,
    PathLoss,
    PathLossModel,
    compile_path_loss,
    free_space_loss_db,
)
from netsim.core.arrays import Floats, Point


class TwoRayGround(PathLossModel):
    """Free space up to `4π h₁ h₂ / λ`, then `20 log10(d² / (h₁ h₂))`. Both ends must be above λ / 2π."""

    model: Literal["two_ray_ground"]

    def build(self, carrier: Carrier, key: int) -> PathLoss:
        return compile_path_loss(_loss_db, [carrier.wavelength_m("two-ray loss depends on it")], _refusal)


def _refusal(a: Point, b: Point) -> str:
    return (
        f"an antenna at {min(a[2], b[2]):g} m is too low for two_ray_ground, which needs a sixth of a wavelength; "
        "raise it with agents.height_m or a third coordinate, or use log_distance with an exponent near 4"
    )


def _loss_db(parameters: Floats, a: Point, b: Point) -> float:
    if min(a[2], b[2]) < parameters[0] / (2 * math.pi):  # where the surface wave outweighs both rays
        return OUT_OF_RANGE
    squared_m2 = squared_distance_m2(a, b)
    direct_db = free_space_loss_db(math.sqrt(squared_m2), parameters[0])
    return max(0.0, direct_db, 20 * math.log10(squared_m2 / (a[2] * b[2])))
