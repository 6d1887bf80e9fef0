"""One picture of a run, with the panels that suit its kind."""

import math
from collections.abc import Callable
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from netsim.plots.motion import connectivity, message_counts, outages, recorded, tracks
from netsim.plots.spectrum import loss_map, losses, occupancy, rates, reach
from netsim.plots.team import potential, team
from netsim.results.run import Run

Panel = Callable[[Run, Axes], Axes]
_MOST_COLUMNS, _MOST_RECORDED = 3, 4


def panels(run: Run) -> dict[str, Panel]:
    """By title."""
    chosen: dict[str, Panel] = {}
    if "messages" in run.summary:
        chosen |= {"Tracks": tracks} if "tracks" in run.table_names else {}
        names = [
            name for name in run.columns("series") if f"final_{name}" in run.summary and name != "potential"
        ]
        for number, name in enumerate(names[:_MOST_RECORDED], 1):
            chosen[f"Recorded measure {number}"] = partial(recorded, name=name)
    if run.record.kind == "team":
        if "links" in run.table_names:
            chosen["The team at the end"] = team
        chosen["Potential over time"] = potential
    if run.record.kind == "slotted":
        if "occupancy" in run.table_names:
            chosen["Channels over time"] = occupancy
        chosen["Rates over time"] = rates
    if "mean_nodes_reached" in run.summary:
        chosen["How far the packets got"] = reach
    if "delivered" in run.summary:
        chosen |= {"What became of the packets": losses, "Rates over time": rates}
    if "loss" in run.table_names and run.scenario.reception != "collision":
        chosen["Where packets were lost"] = loss_map
    if run.record.kind == "motion":
        chosen = {"Tracks": tracks, "Connectivity over time": connectivity, "Outages": outages}
    return chosen or {"Messages": message_counts}


def overview(run: Run) -> Figure:
    """The picture that `netsim run --out` saves."""
    chosen = panels(run)
    rows, columns = math.ceil(len(chosen) / _MOST_COLUMNS), min(len(chosen), _MOST_COLUMNS)
    figure = Figure(figsize=(6.5 * columns, 4.8 * rows), dpi=120, layout="constrained")
    for number, (title, draw) in enumerate(chosen.items(), 1):
        draw(run, figure.add_subplot(rows, columns, number)).set_title(title)
    return figure
