"""Motion that was recorded, or that another program made."""

import re
import warnings
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from netsim.core.arrays import Floats
from netsim.core.errors import InputError, ModelWarning, located
from netsim.core.files import MAX_FILE_MB, InputFile, check_size, read_text
from netsim.core.settings import MAX_TIME_S, Position, setting
from netsim.world.floor_plan import FloorPlan, is_free
from netsim.world.motion.base import FixedMotion, Motion, MotionModel, check_knots
from netsim.world.motion.ns2 import parse_ns2
from netsim.world.motion.tables import TraceColumns, parse_csv, parse_tum
from netsim.world.placement import with_heights
from netsim.world.settings import AgentSettings
from netsim.world.tracks import make_tracks

_LEAST_DATE_S = 1e8  # later times are seconds since 1970


class Trace(MotionModel):
    """Positions from files, joined by straight lines. The files are parsed, never executed."""

    model: Literal["trace"]
    file: InputFile | Annotated[list[InputFile], Field(min_length=1)] = setting(
        ..., "A trace, or a list of traces whose agents follow one another."
    )
    format: Literal["csv", "tum", "ns2"] | None = setting(None, "By default, each file's lines tell.")
    columns: TraceColumns = setting(TraceColumns(), "The names of a CSV file's columns, if unusual.")
    start_s: float | None = setting(
        None,
        "The trace's time at which the run starts. By default 0, but the first time for TUM files and for "
        "times since 1970.",
        ge=-1e10,
        le=1e10,
    )
    offset_m: Position = setting([0.0, 0.0], "Added to every position.")

    def build(self, agents: AgentSettings, plan: FloorPlan | None, duration_s: float) -> Motion:
        files = self.file if isinstance(self.file, list) else [self.file]
        formats, tables = zip(*(self._read(file, agents) for file in files), strict=True)
        counts = np.concatenate([np.unique(table[:, 0], return_counts=True)[1] for table in tables])
        check_knots(counts.sum())
        knots = np.vstack(tables)
        first_s, start_s = knots[:, 1].min(), self.start_s
        if start_s is None:
            start_s = first_s if "tum" in formats or first_s > _LEAST_DATE_S else 0.0
        times_s, points_m = knots[:, 1] - start_s, knots[:, 2:] + with_heights([self.offset_m], 0)
        for file, kind, table in zip(files, formats, tables, strict=True):
            since_s, until_s = table[:, 1].min() - start_s, table[:, 1].max() - start_s
            latest_s = np.inf if kind == "ns2" else MAX_TIME_S  # a slow trip may end at any time
            if not (-MAX_TIME_S <= since_s < duration_s and 0 <= until_s <= latest_s):
                raise InputError(
                    f"{file}: lasts from {since_s:g} s to {until_s:g} s of a run of {duration_s:g} s; "
                    "give times in seconds on one clock, and set motion.start_s to where the run starts"
                )
        if plan and (blocked := np.flatnonzero(~is_free(plan, points_m))).size:
            x_m, y_m, _ = points_m[blocked[0]]
            text = (
                f"{len(blocked):,} of the trace's {len(points_m):,} positions, such as "
                f"({x_m:g}, {y_m:g}), are in a wall or outside the world; "
                "if the two have different origins, set motion.offset_m"
            )
            warnings.warn(text, ModelWarning, stacklevel=2)
        return FixedMotion(make_tracks(counts, times_s, points_m), agents)

    def _read(self, file: InputFile, agents: AgentSettings) -> tuple[str, Floats]:
        """The format, and rows of agent, time, x, y and z, by agent and then by time."""
        with located(file):
            check_size(file.path, MAX_FILE_MB, "thin it out")
            text = read_text(file.path)
            if not text.strip():
                raise InputError("is empty")
            kind = self.format or _format_of(text)
            if kind == "csv":
                knots = parse_csv(text, self.columns, agents.height_m, agents.count == 1)
            else:
                knots = parse_ns2(text, agents.height_m) if kind == "ns2" else parse_tum(text)
            if not len(knots):
                raise InputError("holds no positions")
        return kind, knots[np.lexsort((knots[:, 1], knots[:, 0]))]


def _format_of(text: str) -> str:
    if "$node_(" in text:
        return "ns2"
    first_line = re.search(r"^[ \t]*[^#\s].*", text, re.MULTILINE)
    return (
        "tum"
        if first_line and re.fullmatch(r"\s*(?:[-+.\deE]+\s+){7}[-+.\deE]+\s*", first_line[0])
        else "csv"
    )
