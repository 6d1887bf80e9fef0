"""The options of a fit, which the command line and Python spell differently."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from netsim.core.errors import InputError
from netsim.core.tables.units import plain

LEAST_READINGS = 10
LEAST_PLACES = 5
_RADIO_COLUMNS = (
    r"(b?ssid|mac|ap|accesspoint|anchor|beacon|radio|transmitter|sender|gateway)(s|id|name|address)?"
)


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


def names_radios(column: str) -> bool:
    """Whether a column of this name usually tells which radio a reading is of."""
    return re.fullmatch(_RADIO_COLUMNS, plain(column)) is not None


def option(keyword: str) -> str:
    """Both spellings, for a message."""
    return f"--{keyword.replace('_', '-')} ({keyword}= in Python)"


@contextmanager
def in_options(option_of_key: Mapping[str, str]) -> Iterator[None]:
    """Poses and maps are read as a scenario's are, so their errors name its keys. This names a fit's options."""
    try:
        yield
    except InputError as error:
        text = str(error).removesuffix("; a relative path starts at the scenario's folder")
        error.args = (
            re.sub(r"\b(motion|world)(\.\w+)+", lambda key: option_of_key.get(key[0], key[0]), text),
        )
        raise
