"""Placements and paths, over the link probability that they rest on."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from netsim.core.arrays import Floats
from netsim.planning.layout import RadioLayout
from netsim.planning.path import PlannedPath
from netsim.plots.link_map import link_map
from netsim.plots.style import BLUE, RED, label


def placement(layout: RadioLayout, ax: Axes | None = None) -> Axes:
    """The link probability from all the radios. The new ones are ringed."""
    ax = link_map(layout.link_map, ax)
    for line_m in layout.lines_m:
        _draw_line(line_m, ax)
    ax.plot(
        *layout.positions_m.T[:2],
        "o",
        markersize=19,
        markerfacecolor="none",
        markeredgecolor="black",
        zorder=4,
    )
    ax.set_title(f"New radios are ringed\nover {layout.link_map.over}")
    return ax


def planned_path(path: PlannedPath, ax: Axes | None = None) -> Axes:
    """The waypoints, over the link probability."""
    ax = link_map(path.link_map, ax)
    _draw_line(path.waypoints_m, ax)
    for name, (x_m, y_m, _) in zip(("start", "goal"), path.waypoints_m[np.array([0, -1])], strict=True):
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
        ax.annotate(name, (x_m, y_m), xytext=(6, 6), textcoords="offset points", bbox=box, zorder=5)
    return ax


def placement_overview(layout: RadioLayout) -> Figure:
    """The picture that `netsim place` saves."""
    figure = Figure(figsize=(8, 6), dpi=120, layout="constrained")
    placement(layout, figure.subplots())
    return figure


def path_overview(path: PlannedPath) -> Figure:
    """The picture that `netsim path` saves."""
    figure = Figure(figsize=(13, 4.8), dpi=120, layout="constrained")
    left, right = figure.subplots(1, 2)
    planned_path(path, left)
    right.plot(path.profile["walked_m"], path.profile["link_probability"], color=BLUE)
    right.set(ylim=(0, 1.02), title=f"{path.summary['outage_fraction']:.1%} of the way is expected in outage")
    label(right, "distance walked (m)", "link probability")
    return figure


def _draw_line(line_m: Floats, ax: Axes) -> None:
    ax.plot(*line_m.T[:2], ".-", color=RED, linewidth=1.8, zorder=3)
