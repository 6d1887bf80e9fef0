"""What all figures share."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes

# Okabe and Ito's palette, which people with any common color blindness can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW, GRAY = PALETTE = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#F0E442",
    "#999999",
)


def axes(ax: Axes | None) -> Axes:
    """The given axes, or those of a new figure."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    return ax


def label(ax: Axes, x: str, y: str) -> Axes:
    ax.set(xlabel=literal(x), ylabel=literal(y))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def colors(count: int) -> list[Any]:
    """Of lines that must be told apart. Yellow is too faint on white."""
    distinct = [color for color in PALETTE if color != YELLOW]
    return (
        distinct[:count] if count <= len(distinct) else list(colormaps["viridis"](np.linspace(0, 0.9, count)))
    )


def marker_area(agents: int) -> float:
    return float(np.clip(3000 / agents, 1, 36))


def literal(text: str) -> str:
    """A user's text, which Matplotlib must not read as mathematics."""
    return text.replace("$", r"\$")


def legend(ax: Axes, handles: Mapping[str, Artist], title: str) -> None:
    """Beside the axes, so that it hides no data. Without a title there is only one thing, and no legend."""
    if title:
        names = [literal(textwrap.fill(name, 30, max_lines=6)) for name in handles]
        place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
        ax.legend(
            handles.values(),
            names,
            title=literal(textwrap.fill(title, 30)),
            fontsize=8,
            title_fontsize=8,
            **place,
        )
