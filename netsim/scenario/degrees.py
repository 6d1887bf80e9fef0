"""One origin for all that a scenario gives in degrees: traces, base stations and a fitted channel."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, TypeVar

from netsim.core.errors import InputError, ModelWarning
from netsim.core.settings import Settings
from netsim.mobility.trace import Trace
from netsim.scenario.altitudes import on_one_level
from netsim.scenario.schema import Scenario

_Table = TypeVar("_Table", bound=Settings | None)
_IN_METERS = {"positions_deg": "positions_m", "base_deg": "base_m", "position_deg": "position_m"}


def in_meters(scenario: Scenario) -> Scenario:
    """With every position in meters, and each trace's origin and level stated."""
    return on_one_level(_from_one_origin(scenario))


def _from_one_origin(scenario: Scenario) -> Scenario:
    groups = scenario.groups or {}
    tables: list[Any] = [scenario.agents, scenario.motion]
    tables += [table for group in groups.values() for table in (group, group.motion)]
    antennas = (scenario.channel.antennas if scenario.channel else None) or []
    tables += antennas
    fit = scenario.channel.fit if scenario.channel else None
    of_fit = fit.summary.get("origin_deg") if fit else None
    fixed = [point for table in tables for point in _given_deg(table)]
    traces = [own for own in tables if isinstance(own, Trace)]
    if not (fixed or (traces and of_fit) or any(own != traces[0] for own in traces)):
        return scenario

    starts = [(own, own.start_deg()) for index, own in enumerate(traces) if own not in traces[:index]]
    stated = [own.origin_deg for own in traces if own.origin_deg]
    origin = next(filter(None, [*stated, of_fit, *fixed, *(start for _, start in starts)]), None)
    if origin is None:
        return scenario
    first_start = next(filter(None, (start for _, start in starts)), None)
    if first_start and not (stated or of_fit):  # a fixed radio is the origin, so the trace must judge it
        for table in tables:
            for point in _given_deg(table)[:1]:
                _near(
                    first_start, point, next(key for key in _IN_METERS if getattr(table, key, None)), "trace"
                )
    if stated and of_fit and math.hypot(*_projected(of_fit, stated[0])) > 1:
        text = f"motion.origin_deg is not that of channel.fitted, {of_fit[0]:.7f}, {of_fit[1]:.7f}"
        warnings.warn(f"{text}, so the trace is shifted against the measurements", ModelWarning, stacklevel=1)

    def converted(table: _Table) -> _Table:
        if table is None:
            return table
        update: dict[str, Any] = {}
        for key, in_m in _IN_METERS.items():
            if (given := getattr(table, key, None)) is not None:
                if getattr(table, in_m) is not None:
                    raise InputError(f"give either {in_m} or {key}, not both")
                points_m = [_near(origin, point, key) for point in _given_deg(table)]
                update |= {key: None, in_m: points_m if isinstance(given[0], list) else points_m[0]}
        if isinstance(table, Trace):
            if next(start for own, start in starts if own == table):
                update["origin_deg"] = table.origin_deg or list(origin[:2])
            elif fixed:  # it has served for them
                update["origin_deg"] = None
        return table.model_copy(update=update) if update else table

    update: dict[str, Any] = {"agents": converted(scenario.agents), "motion": converted(scenario.motion)}
    if scenario.channel and antennas:
        update["channel"] = scenario.channel.model_copy(update={"antennas": [*map(converted, antennas)]})
    if groups:
        update["groups"] = {
            name: converted(group).model_copy(
                update={"motion": converted(group.motion)} if group.motion else {}
            )
            for name, group in groups.items()
        }
    return scenario.model_copy(update=update)


def _given_deg(table: Any) -> list[list[float]]:
    one = getattr(table, "base_deg", None) or getattr(table, "position_deg", None)
    return [one] if one else getattr(table, "positions_deg", None) or []


def _near(origin: Sequence[float], point: list[float], key: str, what: str = "origin") -> list[float]:
    if abs(point[0]) > 90 or not math.hypot(*(plane_m := _projected(origin, point))) < 1e6:
        raise InputError(
            f"{key}: {point[0]:g}, {point[1]:g} is not near the {what}; give latitude, then longitude"
        )
    return [*plane_m, *point[2:]]


def _projected(origin: Sequence[float], point: Sequence[float]) -> list[float]:
    from netsim.core.tables.degrees import project

    return list(project((origin[0], origin[1]), point[0], point[1]).tolist())
