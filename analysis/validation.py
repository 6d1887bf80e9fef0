"""python -m analysis.validation prints the table of docs/validation.md: known answers beside netsim's."""

import math
from pathlib import Path

import numpy as np
import pandas as pd

import netsim
from analysis.wifi_cells import bianchi_bps, cell, reference_cell, ring_m

REFERENCE = Path(__file__).parents[1] / "tests" / "reference"
FLAT = {"model": "log_distance", "exponent": 0, "reference_loss_db": 0}


def reference(name):
    return pd.read_csv(REFERENCE / f"{name}.csv")


def estimate(samples):
    return f"{np.mean(samples):.5g} ± {pd.Series(samples).sem():.1g}"


def runs(name, overrides, replications):
    return netsim.sweep(netsim.load_scenario(name, overrides), replications=replications).runs


def channel():
    for fading, known in (("rayleigh", {}), ("rician", {"k_db": 6}), ("nakagami", {"m": 0.75})):
        row = reference("link_probability").query(f"fading == {fading!r} and margin_db == 10").iloc[0]
        tables = {
            "radio": {"tx_power_dbm": -75},
            "channel": {"path_loss": FLAT, "fading": {"model": fading, **known}},
        }
        ours = netsim.build_channel(tables).link_probability([0, 0], [1, 1])
        yield f"Link probability, {fading}, 10 dB margin", "Quadrature", row.probability, f"{ours:.10g}"
    shadowed = netsim.load_scenario(
        {"channel": {"path_loss": FLAT, "shadowing": {"sigma_db": 1, "decorrelation_m": 5}}}
    )
    pairs = [
        netsim.build_channel(shadowed, world).mean_power_dbm([[0, 0], [5, 0]], [900, 0])
        for world in range(20_000)
    ]
    yield (
        "Shadowing correlation at one decorrelation distance",
        "1/e",
        1 / math.e,
        estimate(np.prod(pairs, axis=1)),
    )


def learning():
    laws = reference("two_agent_stationary_by_m").set_index(["temperature", "m"])
    known, source = laws.BL[0.7, 3], "400-digit solve"
    yield (
        "`two_agent` at its maximizer, simulated",
        source,
        known,
        estimate(runs("two_agent", {}, 30).maximizer_fraction),
    )
    yield (
        "The same, exact",
        source,
        known,
        f"{netsim.analyze('two_agent').summary['maximizer_probability']:.10g}",
    )
    cold = netsim.analyze(netsim.load_scenario("two_agent", {"learning.temperature": 0.02}))
    yield "Its rarest profile at τ = 0.02", source, laws.BR[0.02, 3], f"{cold.states.probability.min():.10g}"
    known = reference("two_agent_thresholds").set_index(["m", "target"]).temperature[3, 0.7]
    yield (
        "Its threshold temperature for 0.7",
        source,
        known,
        f"{netsim.design('two_agent', 0.7).summary['temperature']:.10g}",
    )


def slots():
    for agents, channels, values, chance, known in reference("anti_coordination_convergence").itertuples(
        index=False
    ):
        sizes = {"agents.count": agents, "spectrum.channels": channels, "access.signal.values": values}
        found = runs("anti_coordination", sizes | {"access.backoff.probability": chance}, 20_000)
        case = f"Slots to converge, N = {agents}, C = {channels}, K = {values}, p = {chance}"
        yield case, "Absorbing chain", known, estimate(found.convergence_slots)
    pairs = channels * values
    yield (
        "Mean of 1 / Jain in that last case",
        "(CK + N − C) / CK",
        (pairs + agents - channels) / pairs,
        estimate(1 / found.jain_index),
    )
    aloha = {
        "access": {"protocol": "slotted_aloha"},
        "agents.count": 10,
        "spectrum.channels": 1,
        "duration_s": 20,
    }
    yield (
        "Slotted ALOHA's throughput, N = 10",
        "N p (1 − p)^(N − 1)",
        0.9**9,
        estimate(runs("anti_coordination", aloha, 50).throughput),
    )
    row = reference("market_two_agents").iloc[1]
    market = {"agents": {"count": 2}, "payoff": {"collision": row.collision_payoff, "discount": row.discount}}
    market |= {"access": {"protocol": "market", "signal": {"model": "random", "values": 2}}}
    ours = netsim.analyze(market).summary["value_per_agent"]
    yield "Two-agent market's value, γ = −0.5, δ = 0.9", "Its equations", row.value_per_agent, f"{ours:.10g}"


def csma_star(senders, rate_hz, packets):
    """What analysis/baselines/csma_star_ns3.cc runs, with the defaults of ns-3's radio."""
    angles = 2 * np.pi * np.arange(senders) / senders
    return {
        "duration_s": packets / (senders * rate_hz),
        "log": {"events": "none"},
        "agents": {"positions_m": [[0, 0], *(5 * np.column_stack([np.cos(angles), np.sin(angles)]))]},
        "radio": {"noise_dbm": -106.99, "carrier_sense_dbm": -96.58},
        "channel": {"path_loss": {"model": "log_distance", "exponent": 3, "reference_loss_db": 46.6777}},
        "spectrum": {"reception": "oqpsk", "capture": "first"},
        "access": {"protocol": "csma"},
        "traffic": {"model": "poisson", "rate_hz": rate_hz, "destination": "sink", "queue_packets": 1000},
    }


def packets():
    pure = {
        "spectrum.reception": "collision",
        "traffic.destination": "neighbor",
        "traffic.rate_hz": 0.5 / 3.2,
    }
    yield (
        "Pure ALOHA's throughput at G = 0.5",
        "G exp(−2G)",
        0.5 / math.e,
        estimate(runs("broadcast", pure, 50).throughput),
    )
    for row in reference("csma_star_ns3").itertuples():
        found = runs(csma_star(row.senders, row.rate_hz, 20_000), {}, 10)
        case = f"CSMA/CA star, {row.senders} senders at {row.rate_hz} Hz"
        yield f"{case}: delivery ratio", "ns-3.48", row.delivery_ratio, estimate(found.delivery_ratio)
        yield (
            f"{case}: mean delay (ms)",
            "ns-3.48",
            1000 * row.mean_delay_s,
            estimate(1000 * found.mean_delay_s),
        )


def wifi():
    for row in reference("wifi_cells_ns3").query("ns3 == 3.37").itertuples():
        found = runs(reference_cell(row), {}, 5)
        senders = "hidden pair" if row.layout == "hidden" else f"{row.stations} × {row.rate_hz:g} Hz"
        case = f"{row.standard}, {senders} at {row.mbps:g} Mbit/s{' with RTS' * row.rts}"
        if row.mean_delay_s < 0.01:
            yield (
                f"{case}: mean delay (ms)",
                "ns-3.37",
                1000 * row.mean_delay_s,
                estimate(1000 * found.mean_delay_s),
            )
        else:
            yield (
                f"{case}: goodput (Mbit/s)",
                "ns-3.37",
                row.goodput_bps / 1e6,
                estimate(found.goodput_bps / 1e6),
            )
    for stations in (5, 20, 50):
        found = runs(cell(ring_m(stations, 0), 5, 1, rate_bps=54e6), {}, 5)
        known = round(bianchi_bps(stations, 326e-6, 282e-6) / 1e6, 2)
        case = f"802.11a, {stations} saturated at one place: goodput (Mbit/s)"
        yield case, "Bianchi's model", known, estimate(found.goodput_bps / 1e6)


if __name__ == "__main__":
    print("| Case | Known from | Known | netsim |\n| --- | --- | --- | --- |")
    for group in (channel, learning, slots, packets, wifi):
        for case, source, known, ours in group():
            print(f"| {case} | {source} | {known:.10g} | {ours} |")
