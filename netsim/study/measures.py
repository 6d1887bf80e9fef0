"""A user's own metrics: functions that turn a finished run into a number."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from netsim.core.errors import InputError, located
from netsim.core.files import PythonObject
from netsim.core.user_functions import takes
from netsim.results.run import Run

Measures = dict[str, Callable[[Any], Any]]


def checked_measures(metrics: Mapping[str, Any] | None, taken: Iterable[str]) -> Measures:
    """Each is a function, or "file.py:name". `taken` are the other columns of the table of runs."""
    if not isinstance(metrics, Mapping | None):
        raise InputError('metrics must map names to functions of a run, such as {"score": lambda run: ...}')
    measures: Measures = {}
    for name, given in (metrics or {}).items():
        if not (isinstance(name, str) and name):
            raise InputError(f"metrics: a name must be text, not {name!r}")
        with located(f"metric {name!r}"):
            measures[name] = (
                PythonObject.locate(given, Path.cwd()).load() if isinstance(given, str) else given
            )
            if not takes(measures[name], 1):
                raise InputError('must be a function that takes the run, or "file.py:name"')
    check_names(measures, taken)
    return measures


def check_names(measures: Measures, taken: Iterable[str]) -> None:
    for name in sorted(measures.keys() & set(taken)):
        raise InputError(f"metric {name!r}: the table of runs has that column already; choose another name")


def measured(measures: Measures, result: Any, summary: Mapping[str, Any]) -> dict[str, Any]:
    """The summary, then each metric of the result."""
    check_names(measures, summary)
    values = dict(summary)
    for name, measure in measures.items():
        try:
            value = measure(result)
        except Exception as error:
            raise InputError(f"metric {name!r} raised {type(error).__name__}: {error}") from error
        if not isinstance(value, Real | np.bool_ | None):
            kind = type(value).__name__
            raise InputError(f"metric {name!r} returned a {kind}; return one number, True or False, or None")
        values[name] = (
            None if value is None else bool(value) if isinstance(value, bool | np.bool_) else float(value)
        )
    return values


class UnloggedRun(Run):
    """A run under `log.events = "none"`, whose empty log a metric must not mistake for one without events."""

    def __init__(self, run: Run) -> None:
        vars(self).update(vars(run))

    def _refuse(self) -> NoReturn:
        raise InputError("no events were logged; remove log.events, or list the kinds that the metric reads")

    events = event_counts = property(_refuse)
