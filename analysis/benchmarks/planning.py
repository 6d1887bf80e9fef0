"""Maps, placement, paths and frames in the Willow Garage office. Times are the processor's."""

import time
from pathlib import Path

import netsim
from analysis.benchmarks.timing import costs, takes
from netsim.planning.path import plan_path
from netsim.planning.placement import place_radios

WILLOW = Path(__file__).parents[3] / "shared" / "data" / "willow_map" / "willow-2010-02-18-0.10.yaml"
RADIOS_M = [(39.1, 43.4), (15.2, 29.1), (31.8, 16.4)]
SITE = {
    "world": {"map": WILLOW},
    "radio": {"frequency_hz": 2.44e9, "tx_power_dbm": 0},
    "channel": {
        "path_loss": {"model": "log_distance", "exponent": 2.0},
        "shadowing": {"sigma_db": 5.0, "decorrelation_m": 3.0},
        "fading": {"model": "rician", "k_db": 3.0},
        "wall_loss_db": 5.0,
    },
}
FRAMES = {
    "duration_s": 60,
    "agents.count": 150,
    "motion": {"model": "random_waypoint", "speed_m_per_s": 1.0},
    "access": {"protocol": "aloha"},
    "traffic": {"model": "poisson", "rate_hz": 1.0, "packet_bytes": 100, "destination": "broadcast"},
    "log.events": "none",
}


def processor_seconds(work):
    """Of the second call."""
    work()
    started = time.process_time()
    work()
    return time.process_time() - started


def frames_per_s(overrides):
    scenario = netsim.load_scenario(netsim.load_scenario(SITE, FRAMES), overrides)
    return 150 * scenario.duration_s / processor_seconds(lambda: netsim.run(scenario))


def frames():
    for name, shadowing in {"with": SITE["channel"]["shadowing"], "without": None}.items():
        walled, open_floor = (
            frames_per_s({"channel.shadowing": shadowing, "channel.wall_loss_db": loss_db})
            for loss_db in (5, 0)
        )
        yield costs(
            f"Frames among 150 moving nodes in walls, {name} shadowing", walled, "no walls", open_floor, 3
        )


def plans():
    yield takes("A map for three radios", processor_seconds(lambda: netsim.link_map(SITE, RADIOS_M)), "s", 2)
    yield takes("Placing five radios", processor_seconds(lambda: place_radios(SITE, 5)), "s", 30)
    path_s = processor_seconds(lambda: plan_path(SITE, *RADIOS_M[:2], radios_m=RADIOS_M, probability=0.5))
    yield takes("A path across the office", path_s, "s", 2)


def measure(scale=1.0):
    if WILLOW.exists():
        yield from plans()
        yield from frames()
