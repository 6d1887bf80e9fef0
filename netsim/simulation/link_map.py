"""The best link from one or several radios to everywhere in a scenario's world."""

import math
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from netsim.channel.channel import as_point
from netsim.core.arrays import Bools, Floats, Int32s
from netsim.core.destination import replacing
from netsim.core.errors import InputError, located, required
from netsim.scenario import Scenario, ScenarioSource, load_scenario
from netsim.scenario.usage import refuse_inert
from netsim.simulation.api import build_channel
from netsim.simulation.channels import floor_plan_of
from netsim.simulation.keys import use_in_map
from netsim.world.floor_plan import FloorPlan, corners_m, is_free

FORMAT_VERSION = 1
MAX_POINTS = 25_000_000
_USUAL_STEPS = 400  # along the longer side
_POINTS_AT_ONCE = 2**16


@dataclass(frozen=True, eq=False)
class LinkMap:
    """Arrays are [row, column], at `y_m[row]` and `x_m[column]`: the centers of squares of side `step_m`."""

    source_m: Floats  # (3,), or (radios, 3) for several
    step_m: float
    x_m: Floats
    y_m: Floats
    mean_power_dbm: Floats
    link_probability: Floats
    best_source: Int32s  # the radio with the most mean power, which the two above are for
    free: Bools  # on the plan, and clear of its walls
    plan: FloorPlan | None

    @property
    def summary(self) -> dict[str, float | None]:
        """Over the free points."""
        chances = self.link_probability[self.free]
        shares = {
            "mean_link_probability": chances,
            "fraction_above_50_percent": chances > 0.5,
            "fraction_above_90_percent": chances > 0.9,
        }
        if self.source_m.ndim > 1:
            best = self.best_source[self.free]
            shares |= {f"fraction_best_from_{source}": best == source for source in range(len(self.source_m))}
        size = {"rows": len(self.y_m), "columns": len(self.x_m), "step_m": self.step_m}
        return size | {key: float(values.mean()) if values.size else None for key, values in shares.items()}

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the arrays as an .npz file, for `numpy.load`."""
        arrays = {key: value for key, value in vars(self).items() if key != "plan"}
        with replacing(path, overwrite) as draft, draft.open("wb") as file:
            np.savez(file, format_version=FORMAT_VERSION, **arrays)


def link_map(
    scenario: ScenarioSource,
    source_m: ArrayLike | None = None,
    *,
    step_m: float | None = None,
    replication: int | None = None,
) -> LinkMap:
    """The mean power and the link probability between `source_m` and every point at `agents.height_m`.

    source_m: a position, or several for the best link of each point. By default, a fitted channel's radios.
    step_m: by default, 1/400 of the longer side.
    """
    scenario = load_scenario(scenario)
    channel = build_channel(scenario, replication)
    plan = floor_plan_of(scenario)
    with located(scenario.source):
        refuse_inert([use_in_map(scenario, along_route=False)])
        sources_m = _sources_m(
            _measured_radios_m(scenario) if source_m is None else source_m, channel.height_m
        )
        outline_m = _outline_m(scenario, plan)
        low_m, size_m = outline_m.min(axis=0), np.ptp(outline_m, axis=0)
        step_m = float(size_m.max() / _USUAL_STEPS if step_m is None else step_m)
        if not 1e-9 <= step_m < math.inf:
            raise InputError(f"step_m: must be a positive number of meters, not {step_m}")
        counts = np.ceil(size_m / step_m - 1e-9).clip(1)
        if counts.prod() > MAX_POINTS:
            raise InputError(
                f"step_m: {counts.prod():.3g} points, past the limit of {MAX_POINTS:,}; use a larger step"
            )
        x_m, y_m = (low + (np.arange(count) + 0.5) * step_m for low, count in zip(low_m, counts, strict=True))
        shape = len(y_m), len(x_m)
        power_dbm, best, free = np.full(shape, -np.inf), np.zeros(shape, np.int32), np.ones(shape, np.bool_)
        at_once = _POINTS_AT_ONCE // len(x_m) + 1
        for row in range(0, len(y_m), at_once):
            rows = slice(row, row + at_once)
            points_m = np.stack(np.meshgrid(x_m, y_m[rows]), axis=-1)
            for source, at_m in enumerate(sources_m):
                own_dbm = channel.mean_power_dbm(at_m, points_m)
                best[rows][own_dbm > power_dbm[rows]] = source
                np.maximum(power_dbm[rows], own_dbm, out=power_dbm[rows])
            if plan is not None:
                free[rows] = is_free(plan, points_m)
    source_m = sources_m if len(sources_m) > 1 else sources_m[0]
    return LinkMap(source_m, step_m, x_m, y_m, power_dbm, channel.probability_at(power_dbm), best, free, plan)


def _sources_m(given: Any, height_m: float) -> Floats:
    """(radios, 3) from one position or several, each with a height or without."""
    given = np.asarray(given) if hasattr(given, "__array__") else given  # a table by its rows
    several = np.iterable(given) and any(map(np.iterable, given))
    return np.array([as_point(at_m, "source", height_m) for at_m in (given if several else [given])])


def _measured_radios_m(scenario: Scenario) -> list[list[float]]:
    fit = scenario.channel.fit if scenario.channel else None
    if fit is None or not fit.radios:
        raise InputError("say where the links start, with --from X,Y (source_m= in Python)")
    return [radio.position_m[: 3 if fit.has_heights else 2] for radio in fit.radios]


def _outline_m(scenario: Scenario, plan: FloorPlan | None) -> Floats:
    """Of the world, or without one, around where a fitted channel was measured."""
    fit = scenario.channel.fit if scenario.channel else None
    if plan is None and fit and fit.radios:
        places_m = np.vstack([[at.position_m[:2], *zip(at.x_m, at.y_m, strict=True)] for at in fit.radios])
        margin_m = 0.05 * np.ptp(places_m, axis=0).max()
        return np.array([places_m.min(axis=0) - margin_m, places_m.max(axis=0) + margin_m])
    return corners_m(required(plan, "world", "a link map covers a [world]; give its size_m or map"))
