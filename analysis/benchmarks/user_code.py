"""Users' own utilities and slotted protocols, compiled and in plain Python, beside the built-in ones."""

import time
from typing import NamedTuple

import netsim
from analysis.benchmarks.timing import costs, takes
from netsim import compiled
from netsim.mac.slotted import IDLE, TRANSMIT, below, uniform

SIDE, RADIUS = 64, 2  # in cells of 1 m, as in the bundled `coverage`


@compiled
def covered_alone(agent, action, heard):
    count = 0
    for dx in range(-RADIUS, RADIUS + 1):
        for dy in range(-RADIUS, RADIUS + 1):
            x, y = action[0] + dx, action[1] + dy
            if dx * dx + dy * dy <= RADIUS**2 and 0 < x < SIDE and 0 < y < SIDE:
                alone = True
                for other_x, other_y in heard.values():
                    alone &= (other_x - x) ** 2 + (other_y - y) ** 2 > RADIUS**2
                count += alone
    return count


@compiled
class Aloha(NamedTuple):
    probability: float = 0.04

    def choose(self, board, agent, key):
        mode = TRANSMIT if uniform(key, 2 * agent) < self.probability else IDLE
        return mode, below(key, 2 * agent + 1, board.channels())


def per_processor_second(scenario, counted, **code):
    netsim.run(netsim.load_scenario(scenario, {"duration_s": 1}), **code)
    rates = []
    for _ in range(3):
        started_s = time.process_time()
        count = netsim.run(scenario, **code).summary[counted]
        rates.append(count / (time.process_time() - started_s))
    return max(rates)


def measure():
    quiet = {"log.events": "none"}
    field = netsim.load_scenario("coverage", quiet)
    built_in = per_processor_second(field, "revisions")
    field = netsim.load_scenario(field, {"game": None})
    own = per_processor_second(
        field, "revisions", game=netsim.Game("cells", covered_alone, reach_m=2 * RADIUS)
    )
    yield costs("Your compiled coverage utility", own, "built in", built_in, 2)

    slots = {"duration_s": 200, "agents": {"count": 100}, "spectrum": {"channels": 4, "slot_s": 0.001}}
    aloha = netsim.load_scenario(slots, quiet | {"access.protocol": "slotted_aloha"})
    own = per_processor_second(netsim.load_scenario(slots, quiet), "slots", protocol=Aloha)
    yield costs("Your compiled slotted ALOHA", own, "built in", per_processor_second(aloha, "slots"), 2)

    team = {
        "duration_s": 1000,
        "world": {"size_m": [20, 20]},
        "agents": {"count": 40},
        "learning": {"temperature": 1},
    }
    plain = per_processor_second(
        netsim.load_scenario(team, quiet),
        "revisions",
        game=netsim.Game("cells", lambda agent, action, heard: 0.0),
    )
    yield takes("A revision of a plain Python game, 40 robots", 1e6 / plain, "µs")
