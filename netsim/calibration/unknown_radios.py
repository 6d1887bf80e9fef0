"""Which radios without a position can be fitted, and the table of what was found."""

import warnings

import numpy as np
import pandas as pd

from netsim.calibration.locating import Location
from netsim.calibration.options import LEAST_PLACES, LEAST_READINGS
from netsim.calibration.placing import Placed
from netsim.core.errors import InputError, ModelWarning
from netsim.core.tables.degrees import to_degrees

TOO_FEW = "too few readings"
_NAMES_SHOWN = 5


def too_rare(readings: pd.DataFrame, axes: list[str], unknown: list[str]) -> list[str]:
    """Those of the `unknown` radios that were not received often enough, at enough places, to be located."""
    received = readings[np.isfinite(readings["power"])]
    counts = received.groupby("radio")["power"].agg(["size", "nunique"])
    places = received.drop_duplicates(["radio", *axes[:2]]).groupby("radio").size()
    enough = counts.index[
        (counts["size"] >= LEAST_READINGS) & (counts["nunique"] > 1) & (places >= LEAST_PLACES)
    ]
    rare = sorted(set(unknown) - set(enough))
    if len(readings) and readings["radio"].isin(rare).all():
        raise InputError(
            f"too few rows to estimate a position: a radio needs {LEAST_READINGS} received readings that differ, "
            f"at {LEAST_PLACES} places, and the most heard has {max(counts['size'], default=0)} at "
            f"{max(places, default=0)}"
        )
    return rare


def estimates(placed: Placed, counts: pd.Series) -> pd.DataFrame:
    """A row for each radio that `counts` names. It warns of those whose positions cannot be told."""
    rows = {}
    for name, count in counts.items():
        x_m, y_m, _ = placed.radios_m.get(name, [np.nan] * 3)
        found = placed.located.get(name, Location(np.zeros(3), np.nan, np.nan, False))
        position = "estimated" if found.is_told else "unknown"
        if name not in placed.located:
            position = "given" if name in placed.radios_m else TOO_FEW
        rows[name] = x_m, y_m, found.radius_95_m, found.power_spread_db, count, position
    columns = ["x_m", "y_m", "radius_95_m", "power_spread_db", "readings", "position"]
    table = pd.DataFrame.from_dict(rows, orient="index", columns=columns)
    if placed.origin_deg:
        table["latitude"], table["longitude"] = to_degrees(
            placed.origin_deg, table[["x_m", "y_m"]].to_numpy()
        )
    if len(untold := table.index[table["position"] == "unknown"]):
        more = f" and {len(untold) - _NAMES_SHOWN} more" * (len(untold) > _NAMES_SHOWN)
        warnings.warn(
            f"the readings cannot tell the position of {', '.join(untold[:_NAMES_SHOWN])}{more}, which they may not "
            "surround; predictions near the readings still hold",
            ModelWarning,
            stacklevel=2,
        )
    return table
