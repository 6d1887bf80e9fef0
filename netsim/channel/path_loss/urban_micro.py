"""Urban street canyon path loss, from tables 7.4.1-1 and 7.4.2-1 of 3GPP TR 38.901."""

import math
from typing import Literal

from netsim.channel.carrier import Carrier
from netsim.channel.link_function import horizontal_m
from netsim.channel.path_loss.base import OUT_OF_RANGE, PathLoss
from netsim.channel.path_loss.cellular import (
    CellularModel,
    covers,
    is_station,
    street_probability,
    urban_spreading_db,
)
from netsim.channel.path_loss.tr38901 import FREQUENCY_DB, geometry_m, sees, shadow_fading_db, shadowing_by
from netsim.channel.shadowing import Shadowing
from netsim.core.arrays import Floats, Point
from netsim.core.jit import rule


class UrbanMicro(CellularModel):
    """TR 38.901 UMi street canyon, up to 5 km: a base station at 8 to 12 m, and a terminal at 1.5 to 22.5 m."""

    station_heights_m = (8.0, 12.0)  # around the report's 10 m
    model: Literal["3gpp_38901_umi"]

    def build(self, carrier: Carrier, key: int) -> PathLoss:
        return self.compile(_loss_db, carrier, key)

    def own_shadowing(self, loss: PathLoss) -> Shadowing:
        return shadowing_by(_shadow_db, loss)


@rule
def _in_sight(parameters: Floats, a: Point, b: Point) -> bool:
    return sees(parameters, a, b, street_probability(horizontal_m(a, b), 36.0, 18.0), 50.0)


@rule
def street_loss_db(parameters: Floats, a: Point, b: Point) -> float:
    _, direct_m, high_m, low_m = geometry_m(a, b)
    frequency_db = float(parameters[FREQUENCY_DB])
    clear_db = 32.4 + urban_spreading_db(parameters, a, b, 21.0, 1.0) + frequency_db
    if _in_sight(parameters, a, b):
        return clear_db
    terminal_m = high_m if is_station(parameters, low_m) and not is_station(parameters, high_m) else low_m
    blocked_db = 22.4 + 35.3 * math.log10(direct_m) + 21.3 * frequency_db / 20 - 0.3 * (terminal_m - 1.5)
    return max(clear_db, blocked_db)


@rule
def street_shadow_db(parameters: Floats, a: Point, b: Point) -> float:
    return shadow_fading_db(parameters, a, b, _in_sight(parameters, a, b), (4.0, 10.0), (7.82, 13.0))


def _loss_db(parameters: Floats, a: Point, b: Point) -> float:
    return street_loss_db(parameters, a, b) if covers(parameters, a, b) else OUT_OF_RANGE


def _shadow_db(parameters: Floats, a: Point, b: Point) -> float:
    return street_shadow_db(parameters, a, b)
