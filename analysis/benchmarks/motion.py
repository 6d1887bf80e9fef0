"""Traces, moving links, and the games of communication-aware robots."""

import tempfile
from pathlib import Path

import numpy as np

import netsim
from analysis.benchmarks.learning import revisions
from analysis.benchmarks.timing import costs, per_second, seconds, takes
from netsim.simulation.channels import floor_plan_of


def tracks_seconds(overrides):
    scenario = netsim.load_scenario("patrol", overrides)
    plan = floor_plan_of(scenario)
    return seconds(lambda: scenario.motion.build(scenario.agents, plan, scenario.duration_s).tracks(0))


def write_traces(folder, rows):
    """A path for each format. All but TUM have 100 agents."""
    x_m, y_m = np.random.default_rng(0).uniform(0, 100, (2, rows))
    time_s, agent = np.divmod(np.arange(rows), 100)
    table = np.column_stack([time_s, agent, x_m, y_m])
    starts = "\n".join(f"$node_({node}) set {axis}_ 0" for node in range(100) for axis in "XY")
    np.savetxt(folder / "CSV", table, "%d,%d,%.4f,%.4f", header="time_s,agent,x_m,y_m", comments="")
    np.savetxt(folder / "TUM", np.column_stack([np.arange(rows), x_m, y_m]), "%d %.4f %.4f 0 0 0 0 1")
    np.savetxt(
        folder / "ns-2", table, '$ns_ at %d "$node_(%d) setdest %.4f %.4f 2"', header=starts, comments=""
    )
    return sorted(folder.iterdir())


def measure(scale=1.0):
    rows, agents = int(1_000_000 * scale), int(100_000 * scale)
    with tempfile.TemporaryDirectory() as folder:
        for path in write_traces(Path(folder), rows):
            trace = {"motion": {"model": "trace", "file": path}, "world": None, "agents.count": None}
            yield takes(f"Reading {rows:,} lines of {path.name}", tracks_seconds(trace), "s")
    field = {"world": {"size_m": [100, 100]}, "channel.wall_loss_db": None}
    for place, world in (("an open field", field), ("the office", {})):
        work = f"300 s of random waypoint for {agents:,} agents in {place}"
        yield takes(work, tracks_seconds(world | {"agents.count": agents}), "s")

    def links(overrides, engine="auto"):
        return per_second(
            "patrol",
            {"agents.count": 20, "motion.step_s": 0.02, "duration_s": 300 * scale} | overrides,
            "link_samples",
            engine,
        )

    plain = links(field | {"channel.fading.along_route": False})
    for work, per_s in {
        "correlated fading": links(field),
        "correlated fading and walls": links({}),
        "those and a full log": links({"log.events": "all"}),
        "those on the `simpy` driver, log off": links({}, "simpy"),
        "300 robots, correlated fading": links(field | {"agents.count": 300, "duration_s": 2 * scale}),
    }.items():
        yield costs(f"Link samples: {work}", per_s, "20 robots, fresh fades", plain)

    hundred = {"agents.count": 100, "duration_s": 10_000 * scale}
    coverage = revisions("coverage", hundred)
    game = {"model": "connected_coverage", "sensing_radius_m": 2, "base_m": [32, 32], "link_weight": 5}
    yield costs(
        "`connected_coverage`", revisions("coverage", hundred | {"game": game}), "`coverage`", coverage
    )
    meeting = revisions("rendezvous", {"duration_s": 50_000 * scale})
    yield costs("`rendezvous`, 11 links a revision", meeting, "`coverage`", coverage)
