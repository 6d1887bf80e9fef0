"""What the outdoor models of TR 38.901 share: base stations, terminals, and the heights that each may have."""

import math
from collections.abc import Iterable
from typing import ClassVar, Self

from netsim.channel.carrier import Carrier
from netsim.channel.link_function import LinkFunction, horizontal_m
from netsim.channel.path_loss.base import PathLoss
from netsim.channel.path_loss.tr38901 import GIGAHERTZ, OWN, ROUNDED_LIGHT_M_PER_NS, Tr38901Model, geometry_m
from netsim.core.arrays import Floats, Point
from netsim.core.jit import rule
from netsim.core.settings import setting

# Places in the parameters. Each range of heights takes two, and a model's own come last.
_STATION, _TERMINAL, _LONGEST, PEER_LINKS, CELL_OWN = OWN, OWN + 2, OWN + 4, OWN + 5, OWN + 6
_ROUNDING_M = 1e-6  # of a height along a track


class CellularModel(Tr38901Model):
    station_heights_m: ClassVar[tuple[float, float]]
    terminal_heights_m: ClassVar[tuple[float, float]] = (1.5, 22.5)

    peer_links: bool | None = setting(
        None,
        "Allows links that the report lacks: between terminals, which follow UMi, and between base stations. "
        "By default, if `agents.positions_m` has a base station.",
    )

    def among(self, heights_m: Iterable[float]) -> Self:
        """In a cell, terminals cannot help hearing each other."""
        low_m, high_m = self.station_heights_m
        if self.peer_links is None and any(low_m <= height_m <= high_m for height_m in heights_m):
            return self.model_copy(update={"peer_links": True})
        return self

    @property
    def longest_m(self) -> float:
        return 5000.0

    def compile(self, function: LinkFunction, carrier: Carrier, key: int, *own: float) -> PathLoss:
        limits = cell_limits(self.station_heights_m, self.terminal_heights_m, self.longest_m, self.peer_links)
        return super().compile(function, carrier, key, *limits, *own)

    @classmethod
    def refusal(cls, a: Point, b: Point) -> str:
        low_m, high_m = sorted((a[2], b[2]))
        ranges_m = cls.station_heights_m, cls.terminal_heights_m
        station, terminal = ([low <= end_m <= high for end_m in (low_m, high_m)] for low, high in ranges_m)
        if not (any(station) and any(terminal) and all(map(max, station, terminal))):
            peers = ", or allow such links in a cell with peer_links = true" * (all(station) or all(terminal))
            fits = (
                "free_space or a 3gpp_36777 model for a link in the air"
                if high_m > 30
                else "two_ray_ground or log_distance"
            )
            stations, terminals = (f"{low:g} to {high:g} m" for low, high in ranges_m)
            return (
                f"antennas at {low_m:g} and {high_m:g} m are outside this model, which links a base station at "
                f"{stations} with a terminal at {terminals}; set heights with agents.height_m or a third "
                f"coordinate, or use {fits}{peers}"
            )
        return (
            f"a link of {horizontal_m(a, b):.0f} m is outside this model, which holds up to 5 km (RMa with "
            "line_of_sight = true: 10 km); use log_distance or two_ray_ground"
        )


def cell_limits(
    stations_m: tuple[float, float],
    terminals_m: tuple[float, float],
    longest_m: float,
    peer_links: bool | None,
) -> tuple[float, ...]:
    """The parameters up to CELL_OWN."""
    return *stations_m, *terminals_m, longest_m, bool(peer_links)


@rule
def _within(parameters: Floats, place: int, height_m: float) -> bool:
    return bool(parameters[place] - _ROUNDING_M <= height_m <= parameters[place + 1] + _ROUNDING_M)


@rule
def is_station(parameters: Floats, height_m: float) -> bool:
    return _within(parameters, _STATION, height_m)


@rule
def covers(parameters: Floats, a: Point, b: Point) -> bool:
    ground_m, _, high_m, low_m = geometry_m(a, b)
    high_station, low_station = is_station(parameters, high_m), is_station(parameters, low_m)
    high_terminal, low_terminal = (
        _within(parameters, _TERMINAL, high_m),
        _within(parameters, _TERMINAL, low_m),
    )
    in_report = (high_station and low_terminal) or (low_station and high_terminal)
    peers = (high_station and low_station) or (high_terminal and low_terminal)
    return bool(ground_m <= parameters[_LONGEST] and (in_report or (peers and parameters[PEER_LINKS] != 0)))


@rule
def street_probability(ground_m: float, scale_m: float, clear_m: float) -> float:
    """Of line of sight among buildings. It is certain up to `clear_m`."""
    near = clear_m / max(ground_m, clear_m)
    return near + math.exp(-ground_m / scale_m) * (1 - near)


@rule
def urban_spreading_db(
    parameters: Floats, a: Point, b: Point, db_per_decade: float, surroundings_m: float
) -> float:
    """With line of sight in a city: one slope up to the breakpoint, and 40 dB a decade beyond."""
    _, direct_m, high_m, low_m = geometry_m(a, b)
    # A rural terminal may be lower than any in a city.
    above_m2 = max(high_m - surroundings_m, 0.5) * max(low_m - surroundings_m, 0.5)
    breakpoint_m = 4 * above_m2 * parameters[GIGAHERTZ] / ROUNDED_LIGHT_M_PER_NS
    near_m = min(direct_m, math.hypot(breakpoint_m, high_m - low_m))
    return db_per_decade * math.log10(near_m) + 40 * math.log10(direct_m / near_m)
