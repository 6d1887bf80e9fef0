"""What one trace file holds, and how several come to share a frame and a clock."""

import warnings
from typing import NamedTuple

import numpy as np

from netsim.core.arrays import Floats
from netsim.core.errors import InputError, ModelWarning

LEAST_DATE_S = 1e8  # later times are seconds since 1970
_LEAST_STEPS = 3
_FASTEST_CLIMB_M_PER_S, _LEAST_LEAP_M = 15.0, 10.0
_FASTEST_M_PER_S = 1e4  # a satellite makes 7,800


class Recording(NamedTuple):
    knots: Floats  # rows of agent, time, x, y and z
    format: str
    in_degrees: bool = False  # then latitude and longitude are in the places of x and y
    has_altitudes: bool = False  # then z is above some distant level, such as the sea's
    presence_s: Floats | None = None  # (agents, 2): when each appears and leaves, if the format tells
    clocks_s: Floats | None = None  # of a bag: rows of when a pose was received, and its stamp

    def in_order(self) -> "Recording":
        """By agent, and then by time."""
        return self._replace(knots=self.knots[np.lexsort((self.knots[:, 1], self.knots[:, 0]))])

    def with_3d_fixes(self, place: str) -> "Recording":
        """A GPS receiver writes an altitude of 0 while it has none. The knots must be in order."""
        if not (self.has_altitudes or self.in_degrees):
            return self
        agents, times_s, _, _, z_m = self.knots.T
        at_zero, is_same_agent = z_m == 0, np.diff(agents) == 0
        crosses = at_zero[1:] != at_zero[:-1]
        leaps = abs(np.diff(z_m)) > np.maximum(_FASTEST_CLIMB_M_PER_S * np.diff(times_s), _LEAST_LEAP_M)
        stretch = np.append(0, np.cumsum(crosses | ~is_same_agent))
        steps = np.flatnonzero(crosses & leaps & is_same_agent)
        lacking = at_zero & np.isin(stretch, stretch[np.append(steps, steps + 1)])
        if lacking.any():
            text = f"skipped {lacking.sum():,} of {len(z_m):,} positions, whose altitude of 0 means no 3D fix"
            warnings.warn(f"{place}: {text}", ModelWarning, stacklevel=2)
        return self._replace(knots=self.knots[~lacking])

    def steps(self) -> tuple[Floats, Floats]:
        """The start and the duration of each, from one knot of an agent to its next."""
        own = np.diff(self.knots[:, 0]) == 0
        return self.knots[:-1, 1][own], np.diff(self.knots[:, 1])[own]

    def lengths_m(self) -> Floats:
        """Of those steps."""
        squares_m2 = sum(np.diff(axis) ** 2 for axis in self.knots[:, 2:].T)
        return np.asarray(np.sqrt(squares_m2)[np.diff(self.knots[:, 0]) == 0])

    def presence(self, present: str | None) -> Floats | None:
        """When each agent appears and leaves, or None if all are always there."""
        if present == "always":
            return None
        if self.presence_s is not None or (present is None and self.format != "csv"):
            return self.presence_s
        firsts = np.flatnonzero(np.diff(self.knots[:, 0], prepend=-1))
        lasts = np.append(firsts[1:], len(self.knots)) - 1
        durations_s = self.steps()[1]
        step_s = np.median(durations_s) if len(durations_s) else 0.0
        spans_s = self.knots[np.column_stack([firsts, lasts]), 1] + [0, step_s]
        # Traffic is logged at every step, and some of it has gone before the rest comes. Waypoints are not.
        logged = lasts - firsts >= _LEAST_STEPS
        is_log = logged.any() and np.isclose(durations_s, step_s, rtol=0.5).mean() >= 0.9
        if present is None and not (is_log and spans_s[logged, 0].max() >= spans_s[logged, 1].min()):
            return None
        if present is None:  # one row at the start places a fixed node
            spans_s[(firsts == lasts) & (spans_s[:, 0] == spans_s[:, 0].min()), 1] = np.inf
        return np.asarray(spans_s)


def to_meters(recordings: list[Recording], origin_deg: list[float] | None, height_m: float | None) -> None:
    """In place: degrees become meters east and north of the origin, and the lowest altitude any `height_m`."""
    in_degrees = [own.knots for own in recordings if own.in_degrees]
    if origin_deg and not in_degrees:
        raise InputError("motion.origin_deg: no trace has latitudes and longitudes; remove this key")
    if in_degrees:
        from netsim.core.tables.degrees import project

        latitude, longitude = origin_deg or in_degrees[0][0, 2:4].tolist()
        for knots in in_degrees:
            knots[:, 2:4] = project((latitude, longitude), knots[:, 2], knots[:, 3])
            if origin_deg and np.hypot(knots[:, 2], knots[:, 3]).min() > 1e6:
                raise InputError(
                    "motion.origin_deg: is over 1,000 km from the trace; give latitude, longitude"
                )
    with_altitudes = [own.knots for own in recordings if own.has_altitudes]
    if with_altitudes and height_m is not None:
        lowest_m = min(knots[:, 4].min() for knots in with_altitudes)
        for knots in with_altitudes:
            knots[:, 4] += height_m - lowest_m
        if abs(lowest_m - height_m) > 1:
            text = (
                f"the trace's lowest altitude, {lowest_m:g} m, is taken to be at agents.height_m; "
                'to use altitudes as they stand, set motion.altitudes = "as_given"'
            )
            warnings.warn(text, ModelWarning, stacklevel=2)


def check_pace(recording: Recording) -> None:
    """Spreadsheets count time in days, and then a whole walk passes within one step of the run."""
    if 0 < (span_s := np.ptp(recording.knots[:, 1])) < 1:
        durations_s, lengths_m = recording.steps()[1], recording.lengths_m()
        if lengths_m[durations_s > 0].sum() > _FASTEST_M_PER_S * durations_s.sum():
            raise InputError(f"covers {lengths_m.sum():.3g} m in {span_s:.3g} s; set motion.time_unit")


def usual_start_s(recordings: list[Recording], duration_s: float) -> float:
    """The first time, unless the trace's own clock seems to start with it: before 0, or within a step of 0."""
    first_s = float(min(own.knots[:, 1].min() for own in recordings))
    starts_s, durations_s = np.hstack([own.steps() for own in recordings])
    lengths_m = np.concatenate([own.lengths_m() for own in recordings])
    step_s = np.median(durations_s) if len(durations_s) else 0.0
    from_first = any(own.format in {"tum", "ns2", "bag"} for own in recordings)
    start_s = first_s if from_first or first_s > min(step_s, duration_s / 2) else 0.0
    if lengths_m.any() and (moving_s := starts_s[lengths_m > 0].min()) >= start_s + duration_s:
        raise InputError(
            f"motion.start_s: nothing moves until {moving_s:.12g} s, after this run has ended; set it to that "
            f"time, or to {start_s:.12g} to run with everyone standing"
        )
    return start_s
