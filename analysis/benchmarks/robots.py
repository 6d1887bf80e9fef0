"""Controllers, stepping from outside, and users' MACs."""

import os
import subprocess
import sys
import time
from pathlib import Path

import netsim
from analysis.benchmarks.timing import costs, faster, takes
from netsim.mac.csma import Csma, CsmaSettings

CHANNEL = {
    "path_loss": {"model": "log_distance", "exponent": 3, "reference_loss_db": 40},
    "fading": {"model": "rayleigh"},
}
QUIET = {"log": {"events": "none"}, "channel": CHANNEL}
BASELINE = Path(os.environ.get("NETSIM_SHARED", "../shared")) / "baselines" / "flocking_gradysim.py"


def flock(robot):
    """The baseline's rule: head for the mean of the places that were heard."""
    yield robot.env.timeout(0.1 + robot.random.random() / 10)
    while True:
        if heard := [message.payload for message in robot.messages()]:
            x, y = (sum(place[axis] for place in heard) / len(heard) for axis in (0, 1))
            robot.goal_m = x, y
        robot.send(tuple(robot.position_m.tolist()))
        yield robot.env.timeout(0.1)


def processor_s(work):
    work()
    times_s = []
    for _ in range(3):
        started = time.process_time()
        work()
        times_s.append(time.process_time() - started)
    return min(times_s)


def step_eight_robots():
    simulation = netsim.start(
        QUIET | {"duration_s": 1e4, "world": {"size_m": [30, 30]}, "agents": {"count": 8}}
    )
    positions_m = simulation.positions_m
    for step in range(3000):
        simulation.set_positions(positions_m)
        for agent in range(8):
            simulation.send(agent, step, to=(agent + 1) % 8)
        simulation.step(0.1)


@netsim.compiled
class OwnCsma(Csma):
    """The built-in rules, by way of a user's class."""

    timers, sensing_ns = 2, 128_000

    @classmethod
    def build(cls, context):
        return cls(*CsmaSettings(protocol="csma").build(context).rules)


def measure():
    field = {
        "world": {"size_m": [100, 100]},
        "agents": {"count": 50},
        "controller": {"top_speed_m_per_s": 0.1},
    }
    scenario = netsim.load_scenario(QUIET | field | {"duration_s": 60, "radio": {"tx_power_dbm": -1.5}})
    summary = netsim.run(scenario, controller=flock).summary
    ours = summary["messages"] / processor_s(lambda: netsim.run(scenario, controller=flock))
    work = (
        f"50 flocking robots that each hear {summary['messages_received'] / summary['messages']:.0f}: steps"
    )
    if BASELINE.exists():
        done = subprocess.run(
            [sys.executable, BASELINE, "50", "30"], check=True, capture_output=True, text=True
        )
        yield faster(work, ours, "GrADyS-SIM", float(done.stdout.split()[-1]), 8)
    yield takes("`step` with 8 robots that each send a message", 3000 / processor_s(step_eight_robots), "/s")

    csma = netsim.load_scenario("broadcast", {"access.protocol": "csma", "log.events": "none"})
    frames = netsim.run(csma).summary["transmissions"]
    own, built_in = (
        frames / processor_s(lambda code=code: netsim.run(csma, protocol=code)) for code in (OwnCsma, None)
    )
    yield costs("A user's compiled CSMA/CA: frames", own, "the built-in one", built_in, 2)
