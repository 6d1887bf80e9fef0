"""Moving agents and their links."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from netsim.core.errors import InputError, suggest
from netsim.plots.style import BLUE, ORANGE, PALETTE, axes, label
from netsim.plots.world import draw_plan
from netsim.results.run import Run
from netsim.scenario.groups import BASE
from netsim.simulation.channels import floor_plan_of

_MOST_DRAWN_TURNS = 200_000


def tracks(run: Run, ax: Axes | None = None) -> Axes:
    """Where the first agents went, with a dot where each ended."""
    ax = axes(ax)
    places = run.table("tracks")
    if "messages" in run.summary and 0 < run.event_counts.get("position", 0) <= _MOST_DRAWN_TURNS:
        # Between even instants a driven robot would seem to cut through walls.
        turns = run.table("position", agents=places["agent"].unique().tolist())
        places = pd.concat([turns, places]).sort_values("time_s", kind="stable")
    for agent, track in places.groupby("agent"):
        color = PALETTE[agent % 6]  # the last two are too pale, and the gray of walls
        ax.plot(track["x_m"], track["y_m"], color=color, linewidth=0.8, alpha=0.7)
        ax.plot(
            *track[["x_m", "y_m"]].iloc[-1], "o", color=color, markersize=6, markeredgecolor="white", zorder=3
        )
    draw_bases(run, ax)
    return draw_plan(floor_plan_of(run.scenario), ax)


def draw_bases(run: Run, ax: Axes) -> None:
    """Those of `[groups.base]` where they ended, or the one that a shorthand gives."""
    agents = run.table("agents")
    if "group" in agents and "x_m" in agents and BASE in set(agents["group"]):
        places_m = agents.loc[agents["group"] == BASE, ["x_m", "y_m"]].to_numpy().tolist()
    elif "base" in run.table_names:
        places_m = run.table("base")[["x_m", "y_m"]].to_numpy().tolist()
    else:
        places_m = [run.scenario.motion.base_m] if run.scenario.motion and run.scenario.motion.base_m else []
    for x_m, y_m, *_ in places_m:
        draw_base(x_m, y_m, ax)


def recorded(run: Run, ax: Axes | None = None, *, name: str) -> Axes:
    """What controllers recorded under a name: the mean of each one's latest value."""
    ax, series = axes(ax), run.table("series")
    if name not in series:
        raise InputError(f"this run recorded no {name!r}; {suggest(name, list(series))}")
    ax.plot(series["time_s"], series[name], color=BLUE, linewidth=1.2)
    return label(ax, "time (s)", name)


def draw_base(x_m: float, y_m: float, ax: Axes) -> None:
    ax.plot(x_m, y_m, "^", color="black", markersize=10, markeredgecolor="white", zorder=4)
    ax.annotate("base", (x_m, y_m), xytext=(7, -3), textcoords="offset points", fontsize="small")


def connectivity(run: Run, ax: Axes | None = None) -> Axes:
    """The agents that reach the base (without one, the components) and the algebraic connectivity."""
    ax, series = axes(ax), run.table("series")
    counted = "reaching_base" if "reaching_base" in series else "components"
    names = {"reaching_base": "agents that reach the base", "components": "connected components"}
    ax.step(series["time_s"], series[counted], where="post", color=BLUE, linewidth=1.2)
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    label(ax, "time (s)", names[counted]).yaxis.label.set_color(BLUE)
    right = ax.twinx()
    right.step(series["time_s"], series["algebraic_connectivity"], where="post", color=ORANGE, linewidth=1)
    right.set_ylabel("algebraic connectivity", color=ORANGE)
    right.spines["top"].set_visible(False)
    ax.set_ylim(bottom=0)
    right.set_ylim(bottom=0)
    return ax


def outages(run: Run, ax: Axes | None = None) -> Axes:
    """How long the outages that began and ended in the run lasted."""
    ax, table = axes(ax), run.table("outages")
    if table.empty:
        text = "No outage began and ended in this run."
        if "link_outages" not in table:
            text = "This run cannot tell how long outages last."
        ax.text(0.5, 0.5, text, ha="center", transform=ax.transAxes)
    else:
        edges_s = [*table["least_s"], table["below_s"].iloc[-1]]
        curves = ("link_outages", ORANGE, "of a link"), ("base_outages", BLUE, "of every way to the base")
        for column, color, name in curves:
            if column in table:
                ax.stairs(table[column], edges_s, color=color, linewidth=1.5, label=name)
        ax.set(xscale="log", yscale="log", ylim=(0.7, None))
        ax.legend(frameon=False)
    return label(ax, "duration (s)", "outages")


def message_counts(run: Run, ax: Axes | None = None) -> Axes:
    """For a run that has nothing else to show."""
    ax, counts = axes(ax), [run.summary.get(key, 0) for key in ("messages", "messages_received")]
    ax.bar_label(ax.bar(["sent", "received"], counts, color=BLUE), [f"{count:,}" for count in counts])
    return label(ax, "", "messages")
