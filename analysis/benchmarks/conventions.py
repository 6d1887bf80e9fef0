"""Solving for a convention's equilibrium, and playing it."""

import netsim
from analysis.benchmarks.timing import command_seconds, costs, per_second, seconds, takes
from netsim.mac.rational.induction import solve_convention


def solving_s(agents, channels, values):
    sizes = {"agents.count": agents, "spectrum.channels": channels, "access.signal.values": values}
    scenario = netsim.load_scenario("market", sizes)

    def solve():
        solve_convention.cache_clear()
        netsim.analyze(scenario)

    return seconds(solve)


def measure():
    yield takes("Market equilibrium, N = 12, C = 3, K = 4", solving_s(12, 3, 4), "s", 1)
    yield takes("`netsim analyze market`, with start-up", command_seconds("analyze", "market"), "s")
    yield takes("Market equilibrium, N = 64, C = K = 8", solving_s(64, 8, 8), "s")
    long = {"duration_s": 1000}
    plain = per_second("market", long | {"access.protocol": "slotted_aloha", "payoff": None}, "slots")
    paid = per_second("market", long | {"access.protocol": "slotted_aloha"}, "slots")
    yield costs("Slots of ALOHA with payoffs, N = 12", paid, "without", plain)
    yield costs("Slots of `market`", per_second("market", long, "slots"), "ALOHA", plain)
