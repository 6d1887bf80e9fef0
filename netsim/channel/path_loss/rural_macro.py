"""Rural macrocell path loss, from tables 7.4.1-1 and 7.4.2-1 of 3GPP TR 38.901."""

import math
from typing import Literal

from netsim.channel.carrier import Carrier
from netsim.channel.link_function import horizontal_m
from netsim.channel.path_loss.base import OUT_OF_RANGE, PathLoss, free_space_loss_db
from netsim.channel.path_loss.cellular import CELL_OWN, CellularModel, covers, is_station
from netsim.channel.path_loss.tr38901 import (
    FREQUENCY_DB,
    GIGAHERTZ,
    ROUNDED_LIGHT_M_PER_NS,
    geometry_m,
    sees,
    shadow_fading_db,
    shadowing_by,
)
from netsim.channel.path_loss.urban_micro import street_loss_db, street_shadow_db
from netsim.channel.shadowing import Shadowing
from netsim.core.arrays import Floats, Point
from netsim.core.jit import rule
from netsim.core.settings import Settings, setting


class RuralSurroundings(Settings):
    building_height_m: float = setting(5.0, "The average height of buildings.", ge=5, le=50)
    street_width_m: float = setting(20.0, "The average width of streets.", ge=5, le=50)


class RuralMacro(RuralSurroundings, CellularModel):
    """TR 38.901 RMa, up to 5 km (10 km in sight): a base station at 10 to 150 m, and a terminal at 1 to 10 m."""

    highest_hz = 30e9
    station_heights_m = (10.0, 150.0)
    terminal_heights_m = (1.0, 10.0)
    model: Literal["3gpp_38901_rma"]

    @property
    def longest_m(self) -> float:
        return 10_000.0 if self.line_of_sight is True else super().longest_m

    def build(self, carrier: Carrier, key: int) -> PathLoss:
        return self.compile(_loss_db, carrier, key, self.building_height_m, self.street_width_m)

    def own_shadowing(self, loss: PathLoss) -> Shadowing:
        return shadowing_by(_shadow_db, loss)


@rule
def _in_sight(parameters: Floats, a: Point, b: Point) -> bool:
    return sees(parameters, a, b, math.exp((10 - horizontal_m(a, b)) / 1000), 60.0)


@rule
def _breakpoint_m(parameters: Floats, a: Point, b: Point) -> float:
    return float(2 * math.pi * (a[2] * b[2]) * parameters[GIGAHERTZ] / ROUNDED_LIGHT_M_PER_NS)


@rule
def rural_shadow_db(parameters: Floats, a: Point, b: Point) -> float:
    if not is_station(parameters, max(a[2], b[2])):
        return street_shadow_db(parameters, a, b)
    clear_sigma_db = 4.0 if horizontal_m(a, b) <= _breakpoint_m(parameters, a, b) else 6.0
    return shadow_fading_db(
        parameters, a, b, _in_sight(parameters, a, b), (clear_sigma_db, 37.0), (8.0, 120.0)
    )


@rule
def rural_loss_db(parameters: Floats, a: Point, b: Point) -> float:
    ground_m, direct_m, station_m, terminal_m = geometry_m(a, b)
    if not is_station(parameters, station_m):
        return street_loss_db(parameters, a, b)
    building_m, street_m = parameters[CELL_OWN], parameters[CELL_OWN + 1]
    wavelength_m, breakpoint_m = (
        ROUNDED_LIGHT_M_PER_NS / parameters[GIGAHERTZ],
        _breakpoint_m(parameters, a, b),
    )
    near_m = direct_m if ground_m <= breakpoint_m else breakpoint_m
    clutter = building_m**1.72
    clear_db = float(
        free_space_loss_db(near_m, wavelength_m)
        + min(0.03 * clutter, 10.0) * math.log10(near_m)
        - min(0.044 * clutter, 14.77)
        + 0.002 * math.log10(building_m) * near_m
        + 40 * math.log10(direct_m / near_m)
    )
    if _in_sight(parameters, a, b):
        return clear_db
    blocked_db = float(
        161.04
        - 7.1 * math.log10(street_m)
        + 7.5 * math.log10(building_m)
        - (24.37 - 3.7 * (building_m / station_m) ** 2) * math.log10(station_m)
        + (43.42 - 3.1 * math.log10(station_m)) * (math.log10(direct_m) - 3)
        + parameters[FREQUENCY_DB]
        - (3.2 * math.log10(11.75 * terminal_m) ** 2 - 4.97)
    )
    return max(clear_db, blocked_db)


def _loss_db(parameters: Floats, a: Point, b: Point) -> float:
    return rural_loss_db(parameters, a, b) if covers(parameters, a, b) else OUT_OF_RANGE


def _shadow_db(parameters: Floats, a: Point, b: Point) -> float:
    return rural_shadow_db(parameters, a, b)
