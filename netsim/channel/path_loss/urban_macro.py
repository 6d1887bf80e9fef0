"""Urban macrocell path loss, from tables 7.4.1-1 and 7.4.2-1 of 3GPP TR 38.901."""

import math
from typing import Literal

from netsim.channel.carrier import Carrier
from netsim.channel.path_loss.base import OUT_OF_RANGE, PathLoss
from netsim.channel.path_loss.cellular import (
    CellularModel,
    covers,
    is_station,
    street_probability,
    urban_spreading_db,
)
from netsim.channel.path_loss.tr38901 import (
    FREQUENCY_DB,
    SURROUNDINGS,
    geometry_m,
    sees,
    shadow_fading_db,
    shadowing_by,
    uniform_field,
)
from netsim.channel.path_loss.urban_micro import street_loss_db, street_shadow_db
from netsim.channel.shadowing import Shadowing
from netsim.core.arrays import Floats, Point
from netsim.core.jit import rule

_STATE_DECORRELATION_M = 50.0


class UrbanMacro(CellularModel):
    """TR 38.901 UMa, up to 5 km: a base station at 20 to 30 m, and a terminal at 1.5 to 22.5 m."""

    station_heights_m = (20.0, 30.0)  # around the report's 25 m
    model: Literal["3gpp_38901_uma"]

    def build(self, carrier: Carrier, key: int) -> PathLoss:
        return self.compile(_loss_db, carrier, key)

    def own_shadowing(self, loss: PathLoss) -> Shadowing:
        return shadowing_by(_shadow_db, loss)


@rule
def _over_roofs(ground_m: float, terminal_m: float) -> float:
    """The report's C: how much likelier a terminal above 13 m is to be seen over the roofs."""
    if terminal_m <= 13 or ground_m <= 18:
        return 0.0
    raised = ((min(terminal_m, 23.0) - 13) / 10) ** 1.5
    return float(raised * 1.25 * (ground_m / 100) ** 3 * math.exp(-ground_m / 150))


@rule
def _in_sight(parameters: Floats, a: Point, b: Point) -> bool:
    ground_m, _, _, terminal_m = geometry_m(a, b)
    chance = street_probability(ground_m, 63.0, 18.0) * (1 + _over_roofs(ground_m, terminal_m))
    return sees(parameters, a, b, chance, _STATE_DECORRELATION_M)


@rule
def _surroundings_m(parameters: Floats, a: Point, b: Point) -> float:
    """The environment's height: 1 m or, at odds of C, one of 12, 15, ... up to 1.5 m below the terminal."""
    ground_m, _, _, terminal_m = geometry_m(a, b)
    odds = _over_roofs(ground_m, terminal_m)
    if terminal_m < 13.5 or not odds:
        return 1.0
    share = uniform_field(parameters, a, b, SURROUNDINGS, _STATE_DECORRELATION_M) * (1 + odds) / odds
    return 12.0 + 3 * math.floor(share * ((terminal_m - 10.5) // 3)) if share < 1 else 1.0


@rule
def macro_loss_db(parameters: Floats, a: Point, b: Point) -> float:
    _, direct_m, station_m, terminal_m = geometry_m(a, b)
    if not is_station(parameters, station_m):
        return street_loss_db(parameters, a, b)
    frequency_db = float(parameters[FREQUENCY_DB])
    clear_db = (
        28 + urban_spreading_db(parameters, a, b, 22.0, _surroundings_m(parameters, a, b)) + frequency_db
    )
    if _in_sight(parameters, a, b):
        return clear_db
    return max(clear_db, 13.54 + 39.08 * math.log10(direct_m) + frequency_db - 0.6 * (terminal_m - 1.5))


@rule
def macro_shadow_db(parameters: Floats, a: Point, b: Point) -> float:
    if not is_station(parameters, max(a[2], b[2])):
        return street_shadow_db(parameters, a, b)
    return shadow_fading_db(parameters, a, b, _in_sight(parameters, a, b), (4.0, 37.0), (6.0, 50.0))


def _loss_db(parameters: Floats, a: Point, b: Point) -> float:
    return macro_loss_db(parameters, a, b) if covers(parameters, a, b) else OUT_OF_RANGE


def _shadow_db(parameters: Floats, a: Point, b: Point) -> float:
    return macro_shadow_db(parameters, a, b)
