"""Robots in motion."""

from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes

from netsim.core.errors import InputError
from netsim.plots.motion import draw_bases
from netsim.plots.style import GRAY, RED, axes, marker_area
from netsim.plots.world import draw_plan
from netsim.results.run import Run
from netsim.results.tracks import Tracks, sample_tracks
from netsim.simulation.channels import floor_plan_of

_MAX_FRAMES, _MAX_AGENTS = 2000, 10_000


class Replay(FuncAnimation):
    """It plays in a notebook, and `save("team.gif")` writes it."""

    def _repr_html_(self) -> str:
        return self.to_jshtml()


def animation(run: Run, ax: Axes | None = None, *, frames: int = 100) -> Replay:
    """The agents on their map, at even instants. It needs the logged events that hold positions."""
    if not (isinstance(frames, int) and 2 <= frames <= _MAX_FRAMES):
        raise InputError(f"frames must be a whole number from 2 to {_MAX_FRAMES:,}, not {frames!r}")
    tracks = sample_tracks(run, frames, _MAX_AGENTS)
    if tracks is None:
        raise InputError('this run logged no positions; it needs placed agents, and log.events = "all"')
    stage = draw_stage(run, tracks, axes(ax))
    dots = stage.scatter([], [], s=marker_area(tracks.on.shape[1]), edgecolors="none", zorder=3)
    shown = f" (the first {_MAX_AGENTS:,} agents)" if tracks.agents_left_out else ""

    def draw(frame: int) -> list[Any]:
        dots.set(offsets=tracks.positions_m[frame], facecolor=np.where(tracks.on[frame], RED, GRAY))
        return [dots, stage.set_title(f"{tracks.times_s[frame]:,.6g} s{shown}")]

    draw(0)
    figure: Any = stage.figure
    if ax is None:
        from matplotlib import pyplot

        pyplot.close(figure)  # or a notebook would show a still beside the animation
    return Replay(figure, draw, frames, interval=100)


def draw_stage(run: Run, tracks: Tracks, ax: Axes) -> Axes:
    """The floor plan, or without one, empty axes that hold every track."""
    places_m = tracks.positions_m.reshape(-1, 2)
    ax.update_datalim(places_m[np.isfinite(places_m).all(axis=1)])
    draw_bases(run, ax)
    ax.autoscale_view()
    plan = floor_plan_of(run.scenario)
    if plan is None:
        ax.set_adjustable("datalim")
    return draw_plan(plan, ax)
