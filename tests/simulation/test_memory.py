import gc
import weakref

import pytest

import netsim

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


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("broadcast", {"duration_s": 1600}),
        ("broadcast", {"duration_s": 1e4, "traffic.destination": "neighbor"}),
        ("broadcast", {"duration_s": 1e3, "traffic": {"destination": "neighbor"}, "access.protocol": "csma"}),
        ("team_on_air", {"duration_s": 2e4}),
    ],
)
def test_a_log_whose_receptions_cannot_fit_is_refused_in_its_first_events(name, overrides):
    simulation = netsim.start(netsim.load_scenario(name, overrides))
    with pytest.raises(netsim.InputError, match="in memory"):
        simulation.finish()
    assert simulation.env.now < 0.03 * overrides["duration_s"]


def test_a_burst_at_the_start_is_not_taken_for_the_pace():
    traffic = {"model": "periodic", "rate_hz": 1e-3, "offset_s": 0}
    overrides = {
        "spectrum": {"reception": "collision"},
        "access.protocol": "tdma",
        "traffic": traffic,
        "duration_s": 2000,
    }
    counts = netsim.run(netsim.load_scenario("broadcast", overrides | {"agents.count": 500})).event_counts
    assert counts["reception"] == 2 * 500 * 499


SCATTERING = {
    "agents": {"positions_m": [[2500 + node % 15, 2500 + node // 15] for node in range(200)]},
    "world.size_m": [5000, 5000],
    "motion": {"model": "random_waypoint"},
    "duration_s": 10_000,
}
MOSTLY_FILLER = {
    "agents.count": 20,
    "spectrum": {"reception": "collision"},
    "access": {"protocol": "anti_coordination"},
    "traffic.rate_hz": 0.005,
    "duration_s": 6000,
    "log.events": ["reception"],
}


@pytest.mark.parametrize("overrides", [SCATTERING, *(MOSTLY_FILLER | {"seed": seed} for seed in range(3, 6))])
def test_a_log_that_will_fit_is_not_refused_for_its_first_pace(overrides):
    simulation = netsim.start(netsim.load_scenario("broadcast", overrides))
    simulation.advance(120)
    simulation.stop()
    assert simulation.finish().event_counts["reception"] > 500_000
