"""Link probability and power over an area."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from netsim.core.arrays import Floats
from netsim.core.errors import InputError, suggest
from netsim.plots.style import RED, axes
from netsim.plots.world import draw_plan
from netsim.simulation.link_map import LinkMap

_QUANTITIES: dict[str, tuple[str, dict[str, Any]]] = {
    "link_probability": ("link probability", {"cmap": "viridis", "vmin": 0, "vmax": 1}),
    "mean_power_dbm": ("mean power (dBm)", {"cmap": "magma"}),
    "mean_dbm": ("mean reading (dBm)", {"cmap": "magma"}),
}


def link_map(links: LinkMap, ax: Axes | None = None, quantity: str = "link_probability") -> Axes:
    """A link map's `link_probability`, `mean_power_dbm` or `best_source`, under the walls."""
    if quantity not in (held := ("link_probability", "mean_power_dbm", "best_source")):
        raise InputError(f"a link map has no {quantity!r}; {suggest(quantity, held)}")
    ax = axes(ax)
    draw_field(getattr(links, quantity), quantity, links.x_m, links.y_m, links.step_m, links.source_m, ax)
    return draw_plan(links.plan, ax)


def link_map_overview(links: LinkMap) -> Figure:
    """The picture that `netsim map` saves."""
    if links.source_m.ndim == 1:
        figure = Figure(figsize=(13, 4.8), dpi=120, layout="constrained")
        left, right = figure.subplots(1, 2)
        title = f"Links from ({links.source_m[0]:g}, {links.source_m[1]:g})"
    else:
        figure = Figure(figsize=(18, 4.8), dpi=120, layout="constrained")
        left, right, last = figure.subplots(1, 3)
        link_map(links, last, "best_source").set_title("Strongest radio")
        title = f"Best link from {len(links.source_m)} radios"
    link_map(links, left).set_title(title)
    link_map(links, right, "mean_power_dbm").set_title("Power before fading")
    return figure


def draw_field(
    values: Floats, quantity: str, x_m: Floats, y_m: Floats, step_m: float, source_m: Floats, ax: Axes
) -> None:
    """Values on a grid with its color bar, and a star at each source."""
    sources_m = np.atleast_2d(source_m)
    count, ticks = len(sources_m), None
    colors: dict[str, Any]
    if quantity == "best_source":
        palette = ListedColormap(colormaps["Set3"](np.arange(count) % colormaps["Set3"].N))
        name, colors = (
            "radio",
            {"cmap": palette, "vmin": -0.5, "vmax": count - 0.5, "interpolation": "nearest"},
        )
        ticks = MaxNLocator(integer=True, min_n_ticks=1)
    else:
        name, colors = _QUANTITIES[quantity]
    extent = (x_m[0] - step_m / 2, x_m[-1] + step_m / 2, y_m[0] - step_m / 2, y_m[-1] + step_m / 2)
    image = ax.imshow(values, origin="lower", extent=extent, **colors)
    ax.figure.colorbar(image, ax=ax, label=name, shrink=0.8, ticks=ticks)
    ax.plot(*sources_m.T[:2], "*", color=RED, markersize=14, markeredgecolor="white", zorder=4)
    if quantity == "best_source":
        for source, (at_x_m, at_y_m, _) in enumerate(sources_m):
            ax.annotate(str(source), (at_x_m, at_y_m), xytext=(7, 5), textcoords="offset points", zorder=4)
