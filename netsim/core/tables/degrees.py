"""Latitudes and longitudes."""

from typing import Any

import numpy as np

from netsim.core.arrays import Bools, Floats
from netsim.core.errors import InputError
from netsim.core.tables.units import split_unit, words_of

LATITUDE_NAMES = "latitude lat gpslat gpslatitude"
LONGITUDE_NAMES = "longitude lon lng long gpslon gpslng gpslongitude"
_ASTRAY_DEG = 1.0


def angle_named(name: str, otherwise: str = "an angle") -> str | None:
    """Which angle a column holds, if its name shows that it holds one."""
    if split_unit(name, "length")[1]:  # such as a lateral offset, lat_m
        return None
    for angle, usual in (("latitude", LATITUDE_NAMES), ("longitude", LONGITUDE_NAMES)):
        if set(words_of(name)) & set(usual.split()):
            return angle
    return otherwise if split_unit(name, "angle")[1] else None


def has_fix(latitude: Floats, longitude: Floats) -> Bools:
    """A receiver without one writes zeros, or a value that is off the globe."""
    is_fix = (abs(latitude) <= 90) & (abs(longitude) <= 360) & (np.hypot(latitude, longitude) > 1e-4)
    for angle in (latitude, longitude):
        # One zero is a real place only if other rows come near the equator, or the prime meridian.
        others = abs(angle[is_fix & (angle != 0)])
        if others.size and others.min() > _ASTRAY_DEG and others.size >= is_fix.sum() / 2:
            is_fix &= angle != 0
    return np.asarray(is_fix)


def project(origin_deg: tuple[float, float], latitude: Any, longitude: Any) -> Floats:
    """(..., 2) meters east and north of the origin: azimuthal equidistant, on WGS 84."""
    return np.stack(_plane(origin_deg)(longitude, latitude), axis=-1)


def to_degrees(origin_deg: tuple[float, float], points_m: Floats) -> tuple[Floats, Floats]:
    """The inverse of `project`: latitudes and longitudes."""
    longitude, latitude = _plane(origin_deg)(points_m[..., 0], points_m[..., 1], inverse=True)
    return latitude, longitude


def _plane(origin_deg: tuple[float, float]) -> Any:
    from pyproj import Proj

    if abs(origin_deg[0]) > 90:
        raise InputError(f"{origin_deg[0]:g} is no latitude; give latitude, then longitude")
    return Proj(proj="aeqd", ellps="WGS84", lat_0=origin_deg[0], lon_0=origin_deg[1])
