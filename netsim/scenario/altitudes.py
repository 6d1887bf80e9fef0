"""One level for the heights of traces, of fixed radios and of a fitted channel."""

from typing import Any

from netsim.core.errors import InputError
from netsim.mobility.trace import Trace
from netsim.scenario.schema import Scenario

_OTHER_LEVEL_M = 50.0  # heights farther apart may be counted from the ground and from the sea


def on_one_level(scenario: Scenario) -> Scenario:
    """After a fit with heights, altitudes stay as they are. A level that is in doubt is refused."""
    fit = scenario.channel.fit if scenario.channel else None
    of_fit_m = fit.height_m if fit and fit.radios and fit.has_heights else None
    fixed_m = [at_m[2] for at_m in scenario.given_positions_m if len(at_m) > 2 and at_m[2] > _OTHER_LEVEL_M]
    if of_fit_m is None and not fixed_m:
        return scenario

    def leveled(motion: Any, height_m: float) -> Any:
        if not isinstance(motion, Trace) or motion.altitudes or not (range_m := motion.altitude_range_m()):
            return motion
        low_m, high_m = range_m
        doubt = f"motion.altitudes: the trace's are {low_m:g} to {high_m:g} m"
        as_given = 'if both are from one level, set this key to "as_given"'
        from_lowest = '"from_lowest" puts the lowest altitude at agents.height_m'
        if of_fit_m is not None:
            if _gap_m(of_fit_m - motion.offset_z_m, low_m, high_m) > _OTHER_LEVEL_M:
                raise InputError(
                    f"{doubt}, and the fit's readings at {of_fit_m:g} m; {as_given}; {from_lowest}"
                )
            return motion.model_copy(update={"altitudes": "as_given"})
        for z_m in fixed_m:
            lowered_m = _gap_m(z_m - motion.offset_z_m, height_m, height_m + high_m - low_m)
            if lowered_m > _gap_m(z_m, low_m, high_m) + _OTHER_LEVEL_M:
                raise InputError(f"{doubt}, and a fixed radio is at {z_m:g} m; {as_given}; {from_lowest}")
        return motion

    groups, every = dict(scenario.groups or {}), scenario.all_groups
    for name, group in groups.items():
        if (motion := leveled(group.motion, every[name].height_m)) is not group.motion:
            groups[name] = group.model_copy(update={"motion": motion})
    update = {"motion": leveled(scenario.motion, scenario.agents.height_m)}
    return scenario.model_copy(update=update | ({"groups": groups} if groups else {}))


def _gap_m(z_m: float, low_m: float, high_m: float) -> float:
    return max(low_m - z_m, z_m - high_m, 0.0)
