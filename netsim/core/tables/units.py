"""The units that a column's name or a cell may state."""

import math
import re
import unicodedata
from typing import Literal

import numpy as np

from netsim.core.arrays import Floats

Quantity = Literal["length", "time", "angle", "power"]


def _spelled(sizes: dict[str, float]) -> dict[str, float]:
    return {spelling: size for spellings, size in sizes.items() for spelling in spellings.split()}


# How many make a meter, a second, a degree or a milliwatt.
UNITS: dict[Quantity, dict[str, float]] = {
    "length": _spelled(
        {
            "m meter meters metre metres": 1,
            "dm": 10,
            "cm centimeters centimetres": 100,
            "mm millimeters millimetres": 1000,
            "km kilometers kilometres": 1e-3,
            "in inch inches": 1 / 0.0254,
            "ft foot feet": 1 / 0.3048,
            "yd yards": 1 / 0.9144,
            "mi mile miles": 1 / 1609.344,
            "nmi": 1 / 1852,
        }
    ),
    "time": _spelled(
        {
            "s sec secs second seconds": 1,
            "ms msec msecs millis millisec millisecond milliseconds": 1e3,
            "us μs usec usecs micros microsec microsecond microseconds": 1e6,
            "ns nsec nsecs nanos nanosec nanosecond nanoseconds": 1e9,
            "min mins minute minutes": 1 / 60,
            "h hr hrs hour hours": 1 / 3600,
            "d day days": 1 / 86400,
        }
    ),
    "angle": _spelled({"deg degree degrees °": 1, "rad radians": math.pi / 180, "e7 dege7": 1e7}),
    "power": _spelled(
        {
            "dbm db mw milliwatts": 1,
            "dbw w watt watts": 1e-3,
            "uw μw microwatts": 1e3,
            "nw": 1e6,
            "pw": 1e9,
        }
    ),
}
# Inside a name these are more likely words, as in "distance in hall" and "t_min_gap".
_ONLY_AT_THE_END = {"in", "mi", "us", "min", "h", "d", "w", "nw"}


def words_of(name: str) -> list[str]:
    """Of `pos_x_mm`, `Pos X (mm)` or `posXMm`, in lower case."""
    name = re.sub(r"(?i)^(t|time|timestamp|[xyz]|dist|distance)([mun]s|[mck]m|ft)$", r"\1 \2", name)
    name = re.sub(r"(?i)db[mw]|(?<![a-z])[munpμ]w|dege7", lambda unit: f" {unit[0].lower()}", _normal(name))
    return re.findall(r"[^\W_]+|°", re.sub(r"(?<=[a-z])(?=[A-Z])|(?=[A-Z][a-z])", " ", name).casefold())


def plain(name: str) -> str:
    return "".join(words_of(name))


def split_unit(name: str, quantity: Quantity) -> tuple[str, str | None]:
    """The plain name without its unit, and the unit if it states one."""
    words = words_of(name)
    for place in reversed(range(len(words))):
        is_last = place == len(words) - 1
        may_be_unit = (is_last or words[place] not in _ONLY_AT_THE_END) and (place or len(words[0]) > 1)
        if may_be_unit and words[place] in UNITS[quantity]:
            rest = [word for word in words[:place] + words[place + 1 :] if word != "in"]
            return "".join(rest), words[place]
    return "".join(words), None


def converted(values: Floats, quantity: Quantity, unit: str | None) -> Floats:
    """In meters, seconds, degrees or dBm. No power at all is −inf, and a negative one +inf."""
    if unit is None:
        return values
    size = UNITS[quantity][unit]
    if quantity != "power":
        return values / size
    if unit.startswith("db"):
        return values - 10 * math.log10(size)
    with np.errstate(divide="ignore"):
        return np.where(values < 0, np.inf, 10 * np.log10(abs(values) / size))


def _normal(name: str) -> str:
    return unicodedata.normalize("NFKC", name)  # one letter for micro, and one for each accented letter
