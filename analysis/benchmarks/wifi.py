"""A Wi-Fi cell beside ns-3, which needs a C++ compiler and Debian's libns3-dev and libgsl-dev, and a fleet."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import netsim
from analysis.benchmarks.timing import faster
from analysis.wifi_cells import cell, ring_m

SOURCE = Path(__file__).parents[1] / "baselines" / "wifi_ns3.cc"
MODULES = (
    "core",
    "network",
    "mobility",
    "propagation",
    "wifi",
    "internet",
    "aodv",
    "olsr",
    "traffic-control",
)
TARGETS = {20: 40, 50: 60}  # by stations


def warm_run(scenario):
    """The summary, and the least processor time of a few whole runs with the log off."""
    scenario, times_s = netsim.load_scenario(scenario, {"log.events": "none"}), []
    for _ in range(4):
        started = time.process_time()
        summary = netsim.run(scenario).summary
        times_s.append(time.process_time() - started)
    return summary, min(times_s)


def ns3_frames_per_s(program, stations):
    """Its sources stop before the end, so frames are compared, and not simulated seconds."""
    layout = program.with_suffix(".ns2")
    layout.write_text(
        "".join(
            f"$node_({node}) set X_ {x_m + 10:.3f}\n$node_({node}) set Y_ {y_m + 10:.3f}\n"
            for node, (x_m, y_m) in enumerate(ring_m(stations))
        )
    )
    options = {"trace": layout, "nodes": stations + 1, "flows": stations, "sink": 1, "mbps": 54, "poisson": 1}
    options |= {"hz": 6000 / stations, "duration": 2, "warmup": 0.5}
    printed = json.loads(
        subprocess.check_output([program, *(f"--{key}={value}" for key, value in options.items())])
    )
    return printed["frames"] / printed["cpu_s"]


def measure():
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "ns3"
        libraries = [f"-lns3-{name}" for name in MODULES]
        subprocess.run(["g++", "-O2", "-std=c++17", SOURCE, "-o", program, *libraries], check=True)
        for stations, target in TARGETS.items():
            summary, time_s = warm_run(cell(ring_m(stations), 6, rate_bps=54e6))
            ours_per_s = (summary["transmissions"] + summary["acknowledgments"]) / time_s
            work = f"Frames of {stations} saturated 802.11a stations"
            yield faster(work, ours_per_s, "ns-3", ns3_frames_per_s(program, stations), target)
    fleet = netsim.load_scenario("video_fleet")
    yield faster(
        "Simulated seconds of `video_fleet`", fleet.duration_s / warm_run(fleet)[1], "real time", 1, 10
    )
