"""A learning team."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from netsim.core.errors import InputError
from netsim.plots.motion import draw_bases
from netsim.plots.style import BLUE, GRAY, RED, SKY, axes, label, marker_area
from netsim.plots.world import draw_mask, draw_plan
from netsim.results.run import Run
from netsim.simulation.channels import floor_plan_of
from netsim.world.grid import Grid

_FAINTEST_LINK = 0.05


def team(run: Run, ax: Axes | None = None) -> Axes:
    """Where the team ended: its robots, the cells that they cover, and their likely links to near ones."""
    agents = run.table("agents")
    if "x_m" not in agents:
        raise InputError("this run's agents have no positions to draw")
    ax, plan, world = axes(ax), floor_plan_of(run.scenario), run.scenario.world
    if plan and world and "covered" in run.table_names:
        grid = Grid(plan, world.cell_m)
        covered = np.zeros_like(grid.free)
        covered.flat[grid.cells_at(run.table("covered").to_numpy())] = True
        draw_mask(covered, grid.cell_m, plan, ax, (SKY, 0.3), zorder=1)

    positions_m = agents[["x_m", "y_m"]].to_numpy()
    links = run.table("links")
    links = links[links["probability"] >= _FAINTEST_LINK]
    lines = LineCollection(
        list(positions_m[links[["agent", "other"]].to_numpy()]), cmap="viridis_r", linewidths=1.3
    )
    lines.set(array=links["probability"].to_numpy(), clim=(0, 1), zorder=2)
    ax.add_collection(lines)
    ax.figure.colorbar(lines, ax=ax, label="link probability", shrink=0.7)
    size = marker_area(len(agents))
    ax.scatter(
        agents["x_m"], agents["y_m"], s=size, c=np.where(agents["on"], RED, GRAY), edgecolors="none", zorder=3
    )
    draw_bases(run, ax)
    return draw_plan(plan, ax)


def potential(run: Run, ax: Axes | None = None) -> Axes:
    """The potential, sampled over time."""
    ax, series = axes(ax), run.table("series")
    ax.plot(series["time_s"], series["potential"], color=BLUE, linewidth=1.2)
    if series["potential"].isna().all():
        ax.text(0.5, 0.5, "This game has no known potential.", ha="center", transform=ax.transAxes)
    return label(ax, "time (s)", "potential")
