"""Lists kinds of work, then times each that is named on its input. It uses only what release 0.1.0 has too."""

import json
import sys
import time
import warnings
from functools import partial

import netsim

warnings.simplefilter("ignore")


def relay(radio):
    while True:
        yield radio.send((yield radio.next_packet()))


def toss(radio):
    while True:
        yield radio.transmit(radio.agent % radio.channels) if radio.random.random() < 0.1 else radio.idle()


CHANNEL = netsim.load_scenario("broadcast").to_dict()["channel"]
FIRST = {"spectrum.capture": "first"} if hasattr(netsim, "WithheldWarning") else {}
LARGE = {"agents.count": 1000, "world.size_m": [560, 560], "duration_s": 20}
SLOTS = {"access.stop_when_converged": False, "duration_s": 10}
SINR = {
    "spectrum.reception": "sinr",
    "spectrum.receiver_distance_m": 10,
    "world.size_m": [150, 150],
    "channel": CHANNEL,
}
TRIVIAL = netsim.Game("cells", lambda agent, place, heard: 0.0)
WORK = {
    "`coverage`": ("coverage", {"duration_s": 5000}, {}),
    "`two_agent`": ("two_agent", {}, {}),
    "`office`": ("office", {"duration_s": 5000}, {}),
    "`connected_coverage`": ("connected_coverage", {}, {}),
    "Anti-coordination": ("anti_coordination", SLOTS | {"duration_s": 1000}, {}),
    "Slots under `sinr`": ("anti_coordination", SLOTS | SINR, {}),
    "`market`": ("market", {"duration_s": 300}, {}),
    "`broadcast`": ("broadcast", FIRST, {}),
    "`broadcast`, 1,000 nodes": ("broadcast", FIRST | LARGE, {}),
    "CSMA/CA": ("broadcast", FIRST | {"access.protocol": "csma"}, {}),
    "Moving nodes": ("broadcast", FIRST | {"motion": {"model": "random_waypoint"}, "duration_s": 30}, {}),
    "Flooding": ("broadcast", FIRST | {"traffic.destination": "flood", "traffic.senders": [0]}, {}),
    "Slotted ALOHA over frames": (
        "broadcast",
        FIRST | {"access": {"protocol": "slotted_aloha", "probability": 0.05}, "duration_s": 10},
        {},
    ),
    "`team_on_air`": ("team_on_air", FIRST, {}),
    "Link samples": ("patrol", {"motion.step_s": 0.02, "channel.fading.along_route": True}, {}),
    "A Python game, 40 robots": ("coverage", {"agents.count": 40, "duration_s": 150}, {"game": TRIVIAL}),
    "A Python slotted protocol": ("anti_coordination", SLOTS | {"duration_s": 1}, {"protocol": toss}),
    "A Python packet protocol": ("broadcast", FIRST | {"duration_s": 10}, {"protocol": relay}),
}


def sweep(name, overrides, replications):
    return partial(netsim.sweep, netsim.load_scenario(name, overrides), replications=replications, workers=1)


calls = {
    label: partial(netsim.run, netsim.load_scenario(name, overrides | {"log.events": "none"}), **code)
    for label, (name, overrides, code) in WORK.items()
}
calls["1,000 tiny runs"] = sweep("two_agent", {"duration_s": 5, "warmup_s": 0}, 1000)
calls["300 runs to convergence"] = sweep("anti_coordination", {}, 300)
print(json.dumps(list(calls)), flush=True)
for label in sys.stdin:
    started = time.process_time()
    calls[label.strip()]()
    print(time.process_time() - started, flush=True)
