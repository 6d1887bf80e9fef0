"""The options of a fit, which the command line and Python spell differently."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

LEAST_READINGS = 10
LEAST_PLACES = 5


@dataclass(frozen=True)
class Joining:
    """Where the poses are that place the readings. `fit_channel` describes each field."""

    poses: Any
    topic: str | None
    frame: str | None
    fixed_frame: str | None
    time: str | None
    pose_time: str | None
    max_gap_s: float
    clock_offset_s: float


@dataclass(frozen=True)
class Layout:
    """What a table's columns mean. `fit_channel` describes each field."""

    columns: Mapping[str, str | None]  # the names given for x, y, z, latitude, longitude, distance and radio
    powers: list[str]
    transmitter: Any
    in_degrees: bool
    height_m: float | None
    where: Mapping[str, Any]
    nothing_received: float | None
    missing: float | None
    floor_dbm: float | None
    unsigned: bool
    sheet: str | None
    header: Sequence[str] | None
    topics: list[str]
    joining: Joining | None
    origin_deg: tuple[float, float] | None


def option(keyword: str) -> str:
    """Both spellings, for a message."""
    return f"--{keyword.replace('_', '-')} ({keyword}= in Python)"
