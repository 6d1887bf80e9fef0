"""Each feature at a usual size and at ten times that, to find the one that is out of line with its work."""

import tempfile

import netsim
from analysis.benchmarks.timing import command_seconds, per_second, seconds, takes
from netsim.core.text import toml_value

CHANNEL = netsim.load_scenario("broadcast").to_dict()["channel"]
AVOID = netsim.Game("cells", lambda agent, place, heard: place not in heard.values())


def robots(scale):
    return {"agents.count": 100 * scale, "world.size_m": [64 * scale**0.5] * 2, "duration_s": 3000 / scale}


def slots(scale):
    sizes = {"agents.count": 64 * scale, "spectrum.channels": 8 * scale, "duration_s": 20 / scale}
    return sizes | {"access.stop_when_converged": False}


def sinr_slots(scale):
    spectrum = {"spectrum.reception": "sinr", "spectrum.receiver_distance_m": 10}
    return slots(scale) | spectrum | {"world.size_m": [150 * scale**0.5] * 2, "channel": CHANNEL}


def nodes(scale):
    return {"agents.count": 100 * scale, "world.size_m": [177 * scale**0.5] * 2, "duration_s": 500 / scale}


def fading(**law):
    return lambda scale: robots(scale) | {"channel.fading": law}


def changed(sizes, overrides):
    return lambda scale: sizes(scale) | overrides


# What is counted, the bundled scenario, and its overrides at a scale
FEATURES = {
    "Rayleigh fading": ("revisions", "coverage", fading(model="rayleigh")),
    "Rician fading": ("revisions", "coverage", fading(model="rician", k_db=6)),
    "Nakagami fading": ("revisions", "coverage", fading(model="nakagami", m=2)),
    "Walls": (
        "revisions",
        "office",
        lambda scale: {"agents.count": 20 * scale, "duration_s": 10_000 / scale**2},
    ),
    "`last_known`": (
        "revisions",
        "coverage",
        lambda scale: robots(scale) | {"learning.unheard": "last_known", "duration_s": 500 / scale**2},
    ),
    "A team on the air": (
        "transmissions",
        "team_on_air",
        lambda scale: {
            "agents.count": 16 * scale,
            "world.size_m": [20 * scale**0.5] * 2,
            "duration_s": 100 / scale,
            "warmup_s": 0,
        },
    ),
    "Slots under `sinr`": ("transmissions", "anti_coordination", sinr_slots),
    "The bandit": (
        "transmissions",
        "anti_coordination",
        lambda scale: slots(scale) | {"access": {"protocol": "bandit"}},
    ),
    "O-QPSK reception": ("transmissions", "broadcast", changed(nodes, {"spectrum.reception": "oqpsk"})),
    "Flooding": (
        "transmissions",
        "broadcast",
        changed(nodes, {"traffic.destination": "flood", "traffic.senders": [0]}),
    ),
    "Slotted ALOHA over frames": (
        "transmissions",
        "broadcast",
        lambda scale: (
            nodes(scale) | {"access": {"protocol": "slotted_aloha", "probability": 0.05}, "duration_s": 50}
        ),
    ),
}


def both_sizes(work, rates):
    usual, large = rates
    return work, f"{usual:,.0f}/s", f"ten times the agents: {large:,.0f}/s", f"costs {usual / large:.2f}×", ""


def own_code_per_s(name, overrides, counted, **code):
    scenario = netsim.load_scenario(name, overrides | {"log.events": "none"})
    return netsim.run(scenario, **code).summary[counted] / seconds(
        lambda: netsim.run(scenario, **code), 1, warm=False
    )


def relay(radio):
    while True:
        yield radio.send((yield radio.next_packet()))


def toss(radio):
    while True:
        yield radio.transmit(radio.agent % radio.channels) if radio.random.random() < 0.1 else radio.idle()


def features():
    for work, (counted, name, overrides) in FEATURES.items():
        yield both_sizes(
            f"{work}: {counted}", [per_second(name, overrides(scale), counted) for scale in (1, 10)]
        )
    team = [{"agents.count": 10 * scale, "duration_s": 1000 / scale} for scale in (1, 10)]
    yield both_sizes(
        "Your own game: revisions",
        [own_code_per_s("coverage", keys, "revisions", game=AVOID) for keys in team],
    )
    short = [slots(scale) | {"duration_s": 2 / scale} for scale in (1, 10)]
    rates = [
        own_code_per_s("anti_coordination", keys, "slots", protocol=toss) * keys["agents.count"]
        for keys in short
    ]
    yield both_sizes("Your own slotted protocol: turns", rates)
    short = [nodes(scale) | {"duration_s": 100 / scale} for scale in (1, 10)]
    yield both_sizes(
        "Your own packet protocol: frames",
        [own_code_per_s("broadcast", keys, "transmissions", protocol=relay) for keys in short],
    )


def logs(folder):
    for millions in (1, 10):
        run = netsim.run(netsim.load_scenario("coverage", {"duration_s": 10_000 * millions}))
        size = f"{millions} million events"
        yield takes(f"`run.events`, {size}", seconds(lambda run=run: run.events, 1, warm=False), "s")
        yield takes(
            f"`run.save`, {size}",
            seconds(lambda run=run: run.save(folder, overwrite=True), 1, warm=False),
            "s",
        )
        streamed_s = seconds(
            lambda run=run: netsim.run(run.scenario, out=folder, overwrite=True), 1, warm=False
        )
        yield takes(f"A run with `out=`, {size}", streamed_s, "s")
        yield takes(f"`netsim report`, {size}", command_seconds("report", folder, repeats=1, warm=False), "s")


def commands():
    for work in ("`last_known`", "Slots under `sinr`", "Flooding"):
        _, name, overrides = FEATURES[work]
        sets = [f"--set={key}={toml_value(value)}" for key, value in overrides(10).items()]
        yield takes(
            f"`netsim run`: {work}, at the larger size", command_seconds("run", name, *sets, repeats=1), "s"
        )


def measure():
    yield from features()
    with tempfile.TemporaryDirectory() as folder:
        yield from logs(folder)
    yield from commands()
