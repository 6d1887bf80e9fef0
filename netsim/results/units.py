"""The unit of a column or a summary key, which its name carries."""

import re

_BY_SUFFIX = {
    "s": "s",
    "m": "m",
    "m2": "m²",
    "mps": "m/s",
    "hz": "Hz",
    "db": "dB",
    "dbm": "dBm",
    "mw": "mW",
    "w": "W",
    "j": "J",
    "bps": "bit/s",
    "bytes": "bytes",
    "slots": "slots",
    "rad": "rad",
    "deg": "degrees",
}
_IN_UTILITY = re.compile(r"(.*_)?(potential|utility|payoff|temperature)|(believed|true)_gain")
_OF_METRIC = {"mean", "low", "high"}


def name_and_unit(key: str) -> tuple[str, str]:
    """`radio.tx_power_dbm` gives `radio.tx_power` and `dBm`. A name without a unit gives an empty one."""
    name, _, suffix = re.sub(r"_m_per_s$", "_mps", key).rpartition("_")
    if re.search(r"(^|_)per$", name):  # a rate, whose name says of what
        return key, ""
    return (name, _BY_SUFFIX[suffix]) if name and suffix in _BY_SUFFIX else (key, "")


def unit(column: str) -> str:
    if column in _OF_METRIC:
        return "that of the metric"
    name = column.rpartition(".")[2]
    return name_and_unit(name)[1] or ("utility" if _IN_UTILITY.fullmatch(name) else "none")


def axis_label(key: str) -> str:
    name, own_unit = name_and_unit(key)
    name = name if "." in key else name.replace("_", " ")
    return f"{name} ({own_unit})" if own_unit else name
