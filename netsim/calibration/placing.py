"""Where each reading was taken, and how far from its radio."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from netsim.calibration.options import Layout, option
from netsim.channel.channel import as_points
from netsim.core.arrays import Bools, Floats, Ints
from netsim.core.errors import InputError
from netsim.core.tables.degrees import has_fix, project

_NINES = [999, 9999, 99999, 999999]  # what loggers write for both x and y when they know neither
_NEGLIGIBLE_HEIGHT = 0.2  # of the typical distance, which it lengthens by 2%


class Placed(NamedTuple):
    distance_m: Floats
    positions_m: Floats | None  # (readings, 3), or None from distances alone
    radio: Ints
    radios_m: dict[str, Floats]  # by name, in the order that `radio` counts
    origin_deg: tuple[float, float] | None  # the latitude and longitude of (0, 0)


def is_fix(axes: pd.DataFrame) -> Bools:
    """False where a row holds what stands for no position. An empty cell is not judged here."""
    if "distance" in axes:
        return np.asarray(~(axes["distance"] <= 0))
    if "latitude" in axes:
        return has_fix(axes["latitude"].to_numpy(), axes["longitude"].to_numpy())
    return np.asarray(~((axes["x"] == axes["y"]) & np.isin(np.trunc(abs(axes["x"])), _NINES)))


def place(axes: pd.DataFrame, radio_names: np.ndarray, layout: Layout) -> Placed:
    """`axes` has a row for each reading."""
    radios, radio = np.unique(radio_names, return_inverse=True)
    if "distance" in axes or not len(axes):
        return Placed(axes.iloc[:, 0].to_numpy(), None, radio, {}, None)
    given = [_transmitter(layout, name) for name in radios.tolist()]
    radios_m = np.array([np.append(point, 0)[:3] for point in given])
    positions_m, origin_deg = as_points(axes.to_numpy(), "positions", layout.height_m or 0.0), None
    if layout.in_degrees:
        origin_deg = float(radios_m[0, 0]), float(radios_m[0, 1])
        for points in (radios_m, positions_m):
            points[:, :2] = project(origin_deg, points[:, 0], points[:, 1])
    across_m = np.linalg.norm((positions_m - radios_m[radio])[:, :2], axis=1)
    if layout.in_degrees and across_m.min() > 1e5:
        raise InputError("every reading is over 100 km from the transmitter; give it as latitude, longitude")

    if radios_m[:, 2].any() and "z" not in axes and layout.height_m is None:
        raise InputError(
            "the transmitter has a height, so the readings need theirs, from the same level: name a column "
            f"with {option('z')}, or give one for all with {option('height_m')}"
        )
    if any(len(point) == 2 for point in given):
        varies = np.ptp(np.nan_to_num(positions_m[:, 2])) > _NEGLIGIBLE_HEIGHT * np.median(across_m)
        if varies or layout.columns["z"] or layout.height_m is not None or radios_m[:, 2].any():
            raise InputError("the readings have heights, so the transmitter needs one too: X,Y,Z")
        positions_m[:, 2] = 0
    distance_m = np.linalg.norm(positions_m - radios_m[radio], axis=1)
    return Placed(
        distance_m, positions_m, radio, dict(zip(radios.tolist(), radios_m, strict=True)), origin_deg
    )


def _transmitter(layout: Layout, name: str) -> Floats:
    """Two or three numbers, as they were given."""
    given = layout.transmitter
    if isinstance(given, Mapping):
        by_name = {str(key).casefold(): position for key, position in given.items()}
        if name.casefold() not in by_name:
            raise InputError(
                f"the radio {name!r} has no position; add --transmitter {name}=X,Y, or use --where"
            )
        given = by_name[name.casefold()]
    elif len(layout.powers) > 1:
        raise InputError(f"each --power column needs its own position, such as --transmitter {name}=X,Y")
    position = as_points(given, "transmitter")
    if position.ndim != 1:
        raise InputError("transmitter: give one position, or a dict of them by the radio's name")
    return position[: np.size(given)]
