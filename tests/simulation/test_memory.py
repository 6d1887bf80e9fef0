import gc
import tracemalloc
import weakref

import pytest

import netsim
from netsim.results import stores

FEW = {"agents.count": 20, "world.size_m": [80, 80], "duration_s": 1}
LEAVES = [{"time_s": 0.5, "action": "leave", "agents": [1]}]


def relay(radio):
    while True:
        yield radio.send((yield radio.next_packet()))


def watcher(simulation):
    while True:
        yield simulation.env.timeout(0.3)


@pytest.mark.parametrize("engine", ["auto", "simpy"])
@pytest.mark.parametrize(
    ("name", "overrides", "code"),
    [
        ("coverage", {"duration_s": 1, "changes": LEAVES}, {"processes": [watcher]}),
        ("anti_coordination", {"duration_s": 0.05}, {}),
        ("patrol", {"duration_s": 1, "warmup_s": 0}, {}),
        ("broadcast", FEW, {}),
        ("broadcast", FEW | {"access": {"protocol": "slotted_aloha"}}, {}),
        ("broadcast", FEW | {"changes": LEAVES}, {"protocol": relay}),
        ("team_on_air", {"duration_s": 1, "warmup_s": 0}, {}),
    ],
)
def test_a_dropped_run_is_freed_without_the_cycle_collector(name, overrides, code, engine):
    """It comes round by the count of objects, not by their size: some ten runs would pile up in a loop."""
    scenario = netsim.load_scenario(name, overrides)
    netsim.run(scenario, engine, **code).table("series")  # compiling leaves cycles of its own
    gc.disable()
    try:
        simulation = netsim.start(scenario, engine, **code)
        run = simulation.finish()
        assert len(run.table("series"))
        parts = [weakref.ref(part) for part in (simulation, simulation.plan, simulation.log, run)]
        del simulation, run
        assert [part() for part in parts] == [None] * 4
    finally:
        gc.enable()


def test_a_long_log_spills_to_disk_and_reads_back_the_same(monkeypatch, tmp_path):
    scenario = netsim.load_scenario("broadcast", {"duration_s": 20})
    held = netsim.run(scenario)
    monkeypatch.setattr(stores, "MOST_BYTES_IN_MEMORY", 2**20)
    kept_bytes = []
    for duration_s in (20, 200):
        tracemalloc.start()
        spilled = netsim.run(netsim.load_scenario(scenario, {"duration_s": duration_s}))
        kept_bytes.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
    assert kept_bytes[1] - kept_bytes[0] < 2 * 2**20 < spilled.event_counts["outcome"]
    spilled = netsim.run(scenario)
    spilled.save(tmp_path / "saved")
    for kind in held.event_counts:
        assert spilled.table(kind).equals(held.table(kind))
        assert netsim.load_run(tmp_path / "saved").table(kind).equals(held.table(kind))
