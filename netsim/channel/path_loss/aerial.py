"""Air-to-ground path loss, from tables B-1 to B-3 of 3GPP TR 36.777. Near the ground it is that of TR 38.901."""

import math
from collections.abc import Iterable
from typing import ClassVar, Literal, Self

from netsim.channel.carrier import Carrier
from netsim.channel.link_function import horizontal_m
from netsim.channel.path_loss.base import OUT_OF_RANGE, PathLoss, free_space_loss_db
from netsim.channel.path_loss.cellular import (
    CELL_OWN,
    PEER_LINKS,
    cell_limits,
    is_station,
    street_probability,
)
from netsim.channel.path_loss.rural_macro import RuralSurroundings, rural_loss_db, rural_shadow_db
from netsim.channel.path_loss.tr38901 import (
    FREQUENCY_DB,
    GIGAHERTZ,
    ROUNDED_LIGHT_M_PER_NS,
    Tr38901Model,
    geometry_m,
    sees,
    shadow_fading_db,
    shadowing_by,
)
from netsim.channel.path_loss.urban_macro import macro_loss_db, macro_shadow_db
from netsim.channel.path_loss.urban_micro import street_loss_db, street_shadow_db
from netsim.channel.shadowing import Shadowing
from netsim.core.arrays import Floats, Point
from netsim.core.jit import rule
from netsim.core.settings import setting

_AREA = CELL_OWN + 2  # its place in the parameters, after a rural area's buildings and streets
_MICRO, _MACRO, _RURAL, _OPEN_AIR = range(4)
_HIGHEST_M, _LOWEST_M = 300.0, -0.5  # a logged take-off is not quite at 0
_ROOFS_M, _RURAL_ROOFS_M = 22.5, 10.0  # a terminal above them is aerial
_STATION = "A link's end at just this height is a base station, and any other is a terminal."


class _Aerial(Tr38901Model):
    area: ClassVar[int]

    station_height_m: float
    peer_links: bool | None = setting(
        None,
        "Allows links between terminals, which the report lacks: free space above 22.5 m, and else UMi-AV. "
        "By default, if the scenario places a base station.",
    )

    def among(self, heights_m: Iterable[float]) -> Self:
        if self.peer_links is None and self.station_height_m in heights_m:
            return self.model_copy(update={"peer_links": True})
        return self

    def build(self, carrier: Carrier, key: int) -> PathLoss:
        station_m = self.station_height_m
        limits = cell_limits((station_m, station_m), (_LOWEST_M, _HIGHEST_M), math.inf, self.peer_links)
        surroundings_m = [getattr(self, name, 0.0) for name in RuralSurroundings.model_fields]
        return self.compile(_loss_db, carrier, key, *limits, *surroundings_m, self.area)

    def own_shadowing(self, loss: PathLoss) -> Shadowing:
        return shadowing_by(_shadow_db, loss)

    @classmethod
    def refusal(cls, a: Point, b: Point) -> str:
        usual_m, longest_km = cls.model_fields["station_height_m"].default, 10 if cls.area == _RURAL else 4
        sight = ", in sight above 100 m" * (cls.area == _MACRO)
        return (
            f"a link of {horizontal_m(a, b):.0f} m between heights of {a[2]:g} and {b[2]:g} m is outside this "
            f"model, which links a base station at station_height_m (by default {usual_m:g}) with a terminal at "
            f"0 to {_HIGHEST_M:g} m{sight}, up to {longest_km} km; set that key to the station's height, allow "
            "links between terminals with peer_links = true, or use free_space"
        )


class AerialUrbanMicro(_Aerial):
    """TR 36.777 UMi-AV, up to 4 km: a base station below the roofs, and a drone at 0 to 300 m."""

    area = _MICRO
    model: Literal["3gpp_36777_umi_av"]
    station_height_m: float = setting(10.0, _STATION, ge=8, le=12)


class AerialUrbanMacro(_Aerial):
    """TR 36.777 UMa-AV, up to 4 km: a base station above the roofs, and a drone at 0 to 300 m."""

    area = _MACRO
    model: Literal["3gpp_36777_uma_av"]
    station_height_m: float = setting(25.0, _STATION, ge=22.5, le=30)


class AerialRuralMacro(RuralSurroundings, _Aerial):
    """TR 36.777 RMa-AV, up to 10 km: a base station on a mast, and a drone at 0 to 300 m."""

    area = _RURAL
    highest_hz = 30e9
    model: Literal["3gpp_36777_rma_av"]
    station_height_m: float = setting(35.0, _STATION, ge=10, le=150)


@rule
def _link(parameters: Floats, a: Point, b: Point) -> tuple[int, float, bool]:
    """Whose formulas the link follows, the height of its terminal, and whether that is aerial."""
    high_m, low_m = max(a[2], b[2]), min(a[2], b[2])
    if is_station(parameters, high_m) or is_station(parameters, low_m):
        area, terminal_m = int(parameters[_AREA]), low_m if is_station(parameters, high_m) else high_m
        return area, terminal_m, terminal_m > (_RURAL_ROOFS_M if area == _RURAL else _ROOFS_M)
    return _OPEN_AIR if low_m > _ROOFS_M else _MICRO, high_m, high_m > _ROOFS_M


@rule
def _off_the_ground(parameters: Floats, end: Point) -> Point:
    """Below the lowest terminal of TR 38.901, as at take-off, the loss is that at its height."""
    return end[0], end[1], max(end[2], 1.0 if parameters[_AREA] == _RURAL else 1.5)


@rule
def _sight_probability(area: int, ground_m: float, height_m: float) -> float:
    decades = math.log10(height_m)
    if area == _MICRO:
        return street_probability(ground_m, 233.98 * decades - 0.95, max(294.05 * decades - 432.94, 18.0))
    if area == _MACRO and height_m <= 100:
        return street_probability(ground_m, 4300 * decades - 3800, max(460 * decades - 700, 18.0))
    if area == _RURAL and height_m <= 40:
        scale_m = max(15021 * decades - 16053, 1000.0)
        return street_probability(ground_m, scale_m, max(1350.8 * decades - 1602, 18.0))
    return 1.0


@rule
def _in_sight(parameters: Floats, a: Point, b: Point, area: int, height_m: float) -> bool:
    chance = _sight_probability(area, horizontal_m(a, b), height_m)
    return sees(parameters, a, b, chance, 60.0 if area == _RURAL else 50.0)


@rule
def _aerial_loss_db(parameters: Floats, area: int, in_sight: bool, direct_m: float, height_m: float) -> float:
    decades, height_decades, frequency_db = (
        math.log10(direct_m),
        math.log10(height_m),
        parameters[FREQUENCY_DB],
    )
    at_1_m_db = free_space_loss_db(1.0, ROUNDED_LIGHT_M_PER_NS / parameters[GIGAHERTZ])
    if area == _MACRO:
        if in_sight:
            return float(28 + 22 * decades + frequency_db)
        return -17.5 + (46 - 7 * height_decades) * decades + at_1_m_db if height_m <= 100 else OUT_OF_RANGE
    if area == _RURAL:
        clear_db = max(23.9 - 1.8 * height_decades, 20.0) * decades + at_1_m_db
        blocked_db = -12 + (35 - 5.3 * height_decades) * decades + at_1_m_db
    elif area == _MICRO:
        clear_db = max(
            at_1_m_db + 20 * decades, 30.9 + (22.25 - 0.5 * height_decades) * decades + frequency_db
        )
        blocked_db = 32.4 + (43.2 - 7.6 * height_decades) * decades + frequency_db
    else:
        return at_1_m_db + 20 * decades
    return clear_db if in_sight else max(clear_db, blocked_db)


def _loss_db(parameters: Floats, a: Point, b: Point) -> float:
    ground_m, _, high_m, low_m = geometry_m(a, b)
    is_allowed = (
        is_station(parameters, high_m) or is_station(parameters, low_m) or parameters[PEER_LINKS] != 0
    )
    longest_m = 10_000.0 if parameters[_AREA] == _RURAL else 4000.0
    if not is_allowed or low_m < _LOWEST_M or high_m > _HIGHEST_M or ground_m > longest_m:
        return OUT_OF_RANGE
    a, b = _off_the_ground(parameters, a), _off_the_ground(parameters, b)
    area, height_m, is_aerial = _link(parameters, a, b)
    if is_aerial:
        in_sight = _in_sight(parameters, a, b, area, height_m)
        return _aerial_loss_db(parameters, area, in_sight, geometry_m(a, b)[1], height_m)
    if area == _RURAL:
        return rural_loss_db(parameters, a, b)
    return macro_loss_db(parameters, a, b) if area == _MACRO else street_loss_db(parameters, a, b)


def _shadow_db(parameters: Floats, a: Point, b: Point) -> float:
    a, b = _off_the_ground(parameters, a), _off_the_ground(parameters, b)
    area, height_m, is_aerial = _link(parameters, a, b)
    if not is_aerial:
        if area == _RURAL:
            return rural_shadow_db(parameters, a, b)
        return macro_shadow_db(parameters, a, b) if area == _MACRO else street_shadow_db(parameters, a, b)
    # The report gives no decorrelation distances for the air, so they are those of the ground.
    if area == _RURAL:
        clear, blocked = (4.2 * math.exp(-0.0046 * height_m), 37.0), (6.0, 120.0)
    elif area == _MACRO:
        clear, blocked = (4.64 * math.exp(-0.0066 * height_m), 37.0), (6.0, 50.0)
    elif area == _MICRO:
        clear, blocked = (max(5 * math.exp(-0.01 * height_m), 2.0), 10.0), (8.0, 13.0)
    else:
        return 0.0
    return shadow_fading_db(parameters, a, b, _in_sight(parameters, a, b, area, height_m), clear, blocked)
