"""The options of a fit, which the command line and Python spell differently."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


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


def option(keyword: str) -> str:
    """Both spellings, for a message."""
    return f"--{keyword.replace('_', '-')} ({keyword}= in Python)"
