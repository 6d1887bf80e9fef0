"""Times that are written as dates, as a time of day, or as a count of some unit since 1970."""

import warnings

import numpy as np
import pandas as pd

from netsim.core.arrays import Floats

_RECENT_S = 0.9e9, 2.5e9  # from 1998 to 2049
_TIME_OF_DAY = r"\d{1,3}:\d\d:\d\d(?:\.\d+)?"


def unit_since_1970(times: Floats) -> str | None:
    """The unit, if any, in which these counts are recent dates."""
    known = times[np.isfinite(times)]
    middle = np.median(known) if known.size else 0.0
    sizes = {"ms": 1e3, "us": 1e6, "ns": 1e9}
    return next((unit for unit, size in sizes.items() if _RECENT_S[0] < middle / size < _RECENT_S[1]), None)


def readings_of(texts: pd.Series) -> list[pd.Series]:
    """Seconds, with NaN for what is no time. There are two readings if day and month may be swapped."""
    texts = texts.str.replace(r"(?<=:\d\d),", ".", regex=True)
    if (is_clock := texts.str.fullmatch(_TIME_OF_DAY)).iloc[0]:
        return [pd.to_timedelta(texts.where(is_clock), errors="coerce").dt.total_seconds()]
    first = texts.iloc[0]
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # that the day cannot come first
        guesses = [pd.tseries.api.guess_datetime_format(first, dayfirst=order) for order in (True, False)]
    forms = ["ISO8601"] if first[:4].isdigit() else [form for form in dict.fromkeys(guesses) if form]
    dates = [pd.to_datetime(texts, format=form, utc=True, errors="coerce") for form in forms or ["ISO8601"]]
    fewest = min(own.isna().sum() for own in dates)
    return [
        (own - pd.Timestamp(0, tz="UTC")).dt.total_seconds() for own in dates if own.isna().sum() == fewest
    ]
