"""GPX, which GPS loggers, phones and flight apps export."""

import warnings
from datetime import UTC

import gpxpy
import numpy as np

from netsim.core.errors import InputError, ModelWarning
from netsim.core.tables.degrees import has_fix
from netsim.mobility.recording import Recording


def parse_gpx(text: str, place: str, height_m: float) -> Recording:
    """Each track is an agent, unless the tracks follow one another in time, as one logger's do."""
    try:
        tracks = gpxpy.parse(text.lstrip()).tracks
    except (gpxpy.gpx.GPXException, ValueError) as error:
        raise InputError(f"not a whole GPX file ({error}); export it again") from None
    rows = [
        (
            number,
            point.time.replace(tzinfo=point.time.tzinfo or UTC).timestamp() if point.time else None,
            point.latitude,
            point.longitude,
            point.elevation,
        )
        for number, track in enumerate(tracks)
        for segment in track.segments
        for point in segment.points
    ]
    knots = np.array(rows, np.float64).reshape(-1, 5)
    has_altitudes = bool(np.isfinite(knots[:, 4]).any())
    if not has_altitudes:
        knots[:, 4] = height_m
    kept = np.isfinite(knots[:, [1, 4]]).all(axis=1)
    kept &= has_fix(knots[:, 2], knots[:, 3])
    if not kept.any():
        raise InputError("has no track points with a time and a fix; export the recorded track, not a route")
    if not kept.all():
        text = f"skipped {(~kept).sum():,} of {len(kept):,} points, which lack a time, a fix or an elevation"
        warnings.warn(f"{place}: {text}", ModelWarning, stacklevel=2)
    knots = knots[kept]
    if (np.diff(knots[:, 1])[np.diff(knots[:, 0]) != 0] >= 0).all():
        knots[:, 0] = 0
    return Recording(knots, "gpx", True, has_altitudes)
