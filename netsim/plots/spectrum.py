"""A shared spectrum."""

import numpy as np
from matplotlib.axes import Axes

from netsim.core.errors import InputError, suggest
from netsim.layers.records import OUTCOMES
from netsim.plots.style import BLUE, GRAY, GREEN, RED, axes, label
from netsim.plots.world import floor_plan
from netsim.results.run import Run

_RATES = {
    "throughput": ("throughput", BLUE),
    "collision_rate": ("collision rate", RED),
    "jain_index": ("Jain's index", GREEN),
    "delivery_ratio": ("delivery ratio", GREEN),
}


def occupancy(run: Run, ax: Axes | None = None) -> Axes:
    """Channels against time, colored by the share of the time that each carried something that arrived."""
    if "occupancy" not in run.table_names:
        raise InputError('this run has no occupancy table; run it with log.events other than "none"')
    ax, grid = axes(ax), run.table("occupancy").pivot(index="channel", columns="time_s", values="throughput")
    if not grid.empty:
        edges = np.append(0, grid.columns), np.arange(len(grid) + 1) - 0.5
        mesh = ax.pcolormesh(
            *edges, grid, vmin=0, vmax=max(1, grid.to_numpy().max()), cmap="viridis", rasterized=True
        )
        ax.figure.colorbar(mesh, ax=ax, label="throughput of the channel")
    ax.locator_params(axis="y", integer=True, min_n_ticks=1)
    return _time_axis(run, label(ax, "time (s)", "channel"))


def rates(run: Run, ax: Axes | None = None) -> Axes:
    """Throughput, collisions, and fairness or delivery over time."""
    ax, series = axes(ax), run.table("series")
    for column, (name, color) in _RATES.items():
        if column in series:
            ax.plot(series["time_s"], series[column], color=color, linewidth=1.2, label=name)
    if (
        (slots := run.summary.get("convergence_slots"))
        and run.scenario.spectrum
        and run.scenario.spectrum.slot_s
    ):
        ax.axvline(slots * run.scenario.spectrum.slot_s, color="0.3", linestyle=":", label="converged")
    ax.legend(
        framealpha=0.9,
        edgecolor="none",
        title="did not converge" if run.summary.get("converged") is False else None,
    )
    ax.set_ylim(bottom=0)
    return _time_axis(run, label(ax, "time (s)", "ratio"))


def losses(run: Run, ax: Axes | None = None) -> Axes:
    """The share of (packet, intended receiver) pairs with each outcome."""
    if "delivered" not in run.summary:
        raise InputError("this run has no packets to draw")
    ax, counts = axes(ax), np.array([run.summary[outcome] for outcome in OUTCOMES])
    names = [outcome.replace("_", " ") for outcome in OUTCOMES]
    bars = ax.barh(names, counts / max(counts.sum(), 1), color=[GREEN, *[RED] * (len(names) - 2), GRAY])
    ax.bar_label(bars, [f"{count:,}" for count in counts], padding=3)
    ax.set(xlim=(0, 1.15), xticks=np.linspace(0, 1, 6), ylim=(len(names) - 0.5, -0.5))
    return label(ax, "share of (packet, intended receiver) pairs", "")


def loss_map(run: Run, ax: Axes | None = None, flow: str | None = None) -> Axes:
    """Where packets were lost, by cause: for those from an access point, at the station that they were for."""
    if "loss" not in run.table_names or run.scenario.reception == "collision":
        raise InputError(
            "this run has no places of losses; they need a radio.standard, a [channel] and the log"
        )
    lost, agents, names = run.table("loss"), run.table("agents"), list(run.table("flows")["flow"])
    if flow is not None:
        if flow not in names:
            raise InputError(f"there is no flow {flow!r}; {suggest(flow, names)}")
        lost = lost[lost["flow"] == flow]
    wired = [
        name for name, group in run.scenario.all_groups.items() if getattr(group.access, "is_wired", False)
    ]
    access_points = agents[agents["group"].isin(wired)] if wired else agents[:0]
    is_down = lost["agent"].isin(access_points["agent"])
    x_m, y_m = (lost[axis].mask(is_down, lost[f"destination_{axis}"]) for axis in ("x_m", "y_m"))
    ax = floor_plan(run.scenario, ax)
    for outcome, count in lost["outcome"].value_counts().items():  # the rarest last, on top
        if count:
            own, name = lost["outcome"] == outcome, f"{str(outcome).replace('_', ' ')}: {count:,}"
            color = f"C{OUTCOMES.index(outcome) - 1}"
            ax.scatter(
                x_m[own], y_m[own], s=10, color=color, linewidths=0, label=name, zorder=2, rasterized=True
            )
    if len(access_points):
        ax.scatter(
            access_points["x_m"], access_points["y_m"], marker="^", color="k", label="access point", zorder=3
        )
    if len(lost) or len(access_points):
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=3, frameon=False)
    return ax


def reach(run: Run, ax: Axes | None = None) -> Axes:
    """For broadcasts and floods: the senders, by how many nodes a packet of theirs reached on average."""
    if "mean_nodes_reached" not in run.summary:
        raise InputError("this run has no broadcasts or floods to draw")
    ax, nodes = axes(ax), run.table("agents")
    reached = nodes["mean_nodes_reached"].dropna()
    most = max(int(np.ceil(reached.max())), 1) if len(reached) else 1
    ax.hist(reached, np.linspace(-0.5, most + 0.5, min(most + 1, 40) + 1).tolist(), color=BLUE)
    lines = [f"{run.summary['isolated_nodes']:,} of {len(nodes):,} nodes have no neighbor"]
    if (mean := run.summary["mean_nodes_reached"]) is not None:
        lines.insert(0, f"a packet reached {mean:.3g} nodes")
    ax.text(0.98, 0.98, "\n".join(lines), ha="right", va="top", transform=ax.transAxes)
    ax.margins(y=0.2)
    ax.locator_params(integer=True)
    return label(ax, "nodes reached by a packet, on average", "senders")


def _time_axis(run: Run, ax: Axes) -> Axes:
    """Learning that is over early in a long run shows only on a logarithmic axis."""
    times_s, slots = run.table("series")["time_s"], run.summary.get("convergence_slots")
    if slots and slots < run.summary["slots"] / 10 and "recovered" not in run.summary:
        ax.set(xscale="log", xlim=(times_s.iloc[0], times_s.iloc[-1]))
    return ax
