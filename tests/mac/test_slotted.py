import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import netsim
from tests.support import assert_drivers_agree, assert_mean, assert_share, reference, summaries

BACKOFFS = [{"model": name} for name in ("constant", "linear", "exponential", "worst_agent_last")]
SINR = {
    "world.size_m": [60, 60],
    "spectrum.reception": "sinr",
    "spectrum.receiver_distance_m": 5,
    "radio": {"noise_dbm": -90, "threshold_db": 6},
    "channel": {
        "path_loss": {"model": "log_distance", "exponent": 3, "reference_loss_db": 40},
        "fading": {"model": "rayleigh"},
    },
}
CHANGES = [
    {"time_s": 0.0205, "action": "leave", "agents": [1]},
    {"time_s": 0.04, "action": "jam", "channels": [0]},
    {"time_s": 0.06, "action": "join", "agents": [1, 2]},
    {"time_s": 0.08, "action": "clear", "channels": [0]},
]


def slotted(agents, channels, values, overrides=None):
    sizes = {"agents.count": agents, "spectrum.channels": channels, "access.signal.values": values}
    return netsim.load_scenario(netsim.load_scenario("anti_coordination", sizes), overrides)


@pytest.mark.parametrize("row", list(reference("anti_coordination_convergence").itertuples()))
def test_mean_convergence_times_match_the_reference(row):
    scenario = slotted(
        row.agents, row.channels, row.signal_values, {"access.backoff.probability": row.backoff_probability}
    )
    assert_mean(summaries(scenario, 3000).convergence_slots, row.mean_slots)


@pytest.mark.parametrize(("agents", "channels", "values"), [(8, 2, 4), (20, 5, 2), (4, 4, 3)])
def test_the_mean_of_one_over_jain_matches_its_formula(agents, channels, values):
    pairs = channels * values
    assert_mean(
        1 / summaries(slotted(agents, channels, values), 1500).jain_index, (pairs + agents - channels) / pairs
    )


@pytest.mark.parametrize("backoff", BACKOFFS)
def test_identical_agents_get_equal_shares(backoff):
    scenario = slotted(5, 2, 3, {"access.backoff": backoff, "log.events": "none"})
    holdings = [netsim.run(scenario, replication=k).table("agents").holdings for k in range(300)]
    assert_mean(holdings, 2 * 3 / 5)


def plain_anti_coordination(agents, channels, values, chance, rng):
    """Slots to converge and Jain's index, by another route."""
    table, slots = rng.integers(channels, size=(values, agents)), 0
    while not all(len(set(held := row[row >= 0])) == len(held) == channels for row in table):
        row, holdings, slots = table[rng.integers(values)], (table >= 0).sum(axis=0), slots + 1
        before = row.tolist()
        for agent, channel in enumerate(before):
            if channel < 0:
                row[agent] = watched if (watched := rng.integers(channels)) not in before else -1
            elif before.count(channel) > 1 and rng.random() < chance(holdings[agent] / values):
                row[agent] = -1
    holdings = (table >= 0).sum(axis=0)
    return slots, holdings.mean() ** 2 / (holdings**2).mean()


@pytest.mark.parametrize(
    ("backoff", "chance"),
    [(BACKOFFS[1], lambda share: share), (BACKOFFS[2] | {"mu": 0.1}, lambda share: 0.1 ** (1 - share))],
)
def test_adaptive_backoff_matches_a_plain_simulation(backoff, chance):
    rng = np.random.default_rng(0)
    plain = np.array([plain_anti_coordination(5, 2, 3, chance, rng) for _ in range(800)])
    ours = summaries(slotted(5, 2, 3, {"access.backoff": backoff}), 800)[["convergence_slots", "jain_index"]]
    assert_mean(ours - plain, 0)


def test_the_worst_agent_stays():
    overrides = {"access.backoff": BACKOFFS[3], "access.signal.model": "cyclic", "access.signal.values": 6}
    summary = netsim.run(slotted(3, 1, 6, overrides)).summary
    assert (summary["convergence_slots"], summary["jain_index"]) == (6, 1)


@given(
    st.integers(1, 9), st.integers(1, 6), st.integers(1, 4), st.sampled_from(BACKOFFS), st.integers(0, 999)
)
def test_no_collision_follows_convergence(agents, channels, values, backoff, seed):
    overrides = {
        "seed": seed,
        "access.backoff": backoff,
        "access.stop_when_converged": False,
        "duration_s": 1.5,
    }
    run = netsim.run(slotted(agents, channels, values, overrides))
    sent, slots = run.table("transmission"), run.summary["convergence_slots"]
    after = sent[sent.slot >= slots]
    assert (after.outcome == "success").all()
    assert len(after) == (1500 - slots) * min(agents, channels)
    assert slots == 0 or run.table("strategy").time_s.max() == pytest.approx((slots - 1) * 0.001)
    assert set(run.table("strategies").itertuples(index=False)) == set(
        after[["agent", "signal", "channel"]].itertuples(index=False)
    )
    assert run.summary["successes"] == (sent.outcome == "success").sum()


@pytest.mark.parametrize("reception", [{}, SINR], ids=["collision", "sinr"])
@pytest.mark.parametrize(
    "overrides",
    [{"access.backoff": backoff} for backoff in BACKOFFS]
    + [{"access.protocol": name} for name in ("slotted_aloha", "round_robin", "random_convention", "bandit")]
    + [
        {"access.signal": {"model": "sequence", "sequence": [0, 2, 1, 1], "misread_probability": 0.05}},
        {"changes": None},
        {"access.stop_when_converged": False, "warmup_s": 0.0705},
    ],
    ids=str,
)
def test_the_drivers_agree(overrides, reception):
    assert_drivers_agree(slotted(5, 2, 3, {"duration_s": 0.3, "changes": CHANGES} | reception | overrides))


@pytest.mark.parametrize(("agents", "channels", "probability"), [(10, 1, 0.1), (12, 3, 0.6)])
def test_slotted_aloha_matches_its_formula(agents, channels, probability):
    access = {"protocol": "slotted_aloha", "probability": probability}
    runs = summaries(slotted(agents, channels, 1, {"access": access, "duration_s": 5}), 40)
    clear = (1 - probability / channels) ** (agents - 1)
    assert_mean(runs[["throughput", "collision_rate"]], [agents * probability / channels * clear, 1 - clear])


@pytest.mark.parametrize(
    "receivers", [{"base_station_m": [20, 20]}, {"receivers_m": [[9, 0], [30, 9], [0, 44], [9, 9]]}]
)
def test_slotted_aloha_under_rayleigh_matches_the_product_formula(receivers):
    positions = np.array([[0, 0], [30, 0], [0, 25], [22, 22]])
    spectrum = {"slot_s": 0.001, "reception": "sinr", **receivers}
    overrides = {"access": {"protocol": "slotted_aloha", "probability": 0.4}, "agents.positions_m": positions}
    overrides |= {"spectrum": spectrum, "radio": SINR["radio"], "channel": SINR["channel"], "duration_s": 100}
    agents = netsim.run(slotted(4, 1, 1, overrides | {"log.events": "none"})).table("agents")
    ears = np.broadcast_to(*receivers.values(), (4, 2))
    power = 1e-4 * np.linalg.norm(ears[:, None] - positions, axis=-1) ** -3
    signal, threshold = power.diagonal(), 10**0.6
    factors = 0.6 + 0.4 / (1 + threshold * (power - np.diag(signal)) / signal[:, None])
    assert_share(
        agents.successes, agents.transmissions, np.exp(-threshold * 1e-9 / signal) * factors.prod(axis=1)
    )


def test_distant_agents_reuse_a_channel():
    overrides = SINR | {
        "channel.fading": None,
        "world": None,
        "agents.positions_m": [[0, 0], [900, 0], [903, 0]],
    }
    del overrides["world.size_m"]
    overrides |= {"spectrum.receiver_distance_m": None, "spectrum.receivers_m": [[0, 5], [901, 5], [902, 5]]}
    run = netsim.run(slotted(3, 1, 1, overrides))
    assert run.summary["converged"]
    assert run.table("series").throughput.iloc[-1] == 2
    assert run.table("strategy").time_s.max() == pytest.approx(
        (run.summary["convergence_slots"] - 11) * 0.001
    )


def test_a_monitor_hears_by_the_channel():
    def protocol(radio):
        while True:
            yield radio.monitor() if radio.agent else radio.transmit()

    overrides = SINR | {
        "agents.positions_m": [[0, 0], [20, 0]],
        "radio.carrier_sense_dbm": -80,
        "duration_s": 5,
    }
    busy = netsim.run(slotted(2, 1, 1, overrides), protocol=protocol).table("monitor").busy
    assert_share(busy.sum(), 5000, math.exp(-1e-8 / (1e-4 / 20**3)))


def test_round_robin_is_the_ceiling():
    summary = netsim.run(slotted(5, 2, 1, {"access.protocol": "round_robin", "duration_s": 1})).summary
    assert [summary[key] for key in ("throughput", "collision_rate", "jain_index")] == [1, 0, 1]


def test_random_play_finds_a_convention_in_geometric_time():
    efficient = 4 * 3 * (0.5 / 2) ** 2 * 0.5**2
    assert_mean(
        summaries(slotted(4, 2, 1, {"access.protocol": "random_convention"}), 2000).convergence_slots,
        1 / efficient,
    )


def test_the_bandit_stays_within_its_regret_bound():
    overrides = {"access.protocol": "bandit", "access.stop_when_converged": False, "duration_s": 20}
    jam = [{"time_s": 0, "action": "jam", "channels": [0, 2]}]
    run = netsim.run(slotted(1, 3, 1, overrides | {"changes": jam}))
    failures, yields = (
        run.summary["transmissions"] - run.summary["successes"],
        20_000 - run.summary["transmissions"],
    )
    assert 0 < failures + yields / 2 < 2 * math.sqrt(20_000 * 4 * math.log(4))
    assert run.table("strategies").channel.tolist() == [1]


def test_signals_and_misreadings():
    signal = {"model": "sequence", "sequence": [2, 0, 0, 1], "misread_probability": 0.2}
    overrides = {"access.signal": signal, "access.stop_when_converged": False, "duration_s": 8}
    sent = netsim.run(slotted(1, 1, 1, overrides)).table("transmission")
    errors = np.bincount((sent.signal - np.tile([2, 0, 0, 1], 2000)) % 3)
    assert_share(errors, 8000, [0.8, 0.1, 0.1])


def test_a_team_recovers_from_a_primary_user_and_from_a_loss():
    changes = [
        {"time_s": 1, "action": "primary_user", "channels": [0]},
        {"time_s": 2, "action": "leave", "agents": [0]},
    ]
    run = netsim.run(slotted(6, 3, 4, {"changes": changes}))
    assert run.summary["convergence_slots"] < 1000
    assert run.summary["slots"] == 2000 + run.summary["recovery_slots"]
    held = run.table("strategies")
    assert (len(held), set(held.channel), 0 in set(held.agent)) == (8, {1, 2}, False)
    assert set(run.table("transmission", start_s=1).query("channel == 0").outcome) == {"primary_user"}


def test_what_cannot_converge_ends_on_time_and_says_so():
    summary = netsim.run(slotted(3, 1, 1, {"access.backoff.probability": 0, "duration_s": 0.5})).summary
    assert (summary["slots"], summary["converged"], summary["convergence_slots"]) == (500, False, None)


def own_anti_coordination(radio):
    for signal in range(radio.signal_values):
        radio.hold(signal, radio.random.integers(radio.channels))
    while True:
        signal = radio.signal
        if (channel := radio.held(signal)) is None:
            channel = radio.random.integers(radio.channels)
            if not (yield radio.monitor(channel)):
                radio.hold(signal, channel)
        elif not (yield radio.transmit(channel)) and radio.random.random() < 0.5:
            radio.hold(signal, None)


@pytest.mark.parametrize(("sizes", "mean_slots"), [((6, 2, 4), 27.69025604), ((2, 4, 1), 0.696969697)])
def test_a_users_protocol_has_the_same_metrics(sizes, mean_slots):
    assert_mean(summaries(slotted(*sizes), 400, protocol=own_anti_coordination).convergence_slots, mean_slots)


def test_a_users_protocol_comes_and_goes_and_can_be_named(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def turns(radio):\n while True:\n  yield radio.transmit()\n  yield radio.idle(9)"
    )
    access = {"protocol": "python", "source": f"{tmp_path}/mine.py:turns"}
    run = netsim.run(slotted(3, 1, 1, {"access": access, "changes": CHANGES, "duration_s": 0.075}))
    assert run.table("transmission").groupby("agent").slot.agg(list).tolist() == [
        list(range(0, 75, 10)),
        [0, 10, 20, 60, 70],
        [60, 70],
    ]
    assert "converged" not in run.summary


def test_tables_over_time_add_up():
    run = netsim.run(slotted(6, 3, 4))
    series, slots = run.table("series"), run.summary["slots"]
    spans = np.diff(series.time_s, prepend=0) / 0.001
    assert (series.throughput * spans).sum() / slots == pytest.approx(run.summary["throughput"])
    assert series.jain_index.iloc[-1] == run.summary["jain_index"]
    assert run.table("occupancy").groupby("time_s").throughput.mean().tolist() == pytest.approx(
        series.throughput.tolist()
    )
    unlogged = netsim.run(netsim.load_scenario(run.scenario, {"log.events": "none"}))
    for name in ("series", "agents", "strategies"):
        pd.testing.assert_frame_equal(run.table(name), unlogged.table(name))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"spectrum.channels": 0}, r"spectrum\.channels"),
        ({"access.backoff.probability": 1.5}, r"access\.backoff\.probability"),
        ({"spectrum.slot_s": None}, "slot_s: missing"),
        ({"spectrum.reception": "sinr"}, "channel: missing"),
        (SINR | {"spectrum.receiver_distance_m": None}, "base_station_m"),
        ({"changes": [{"time_s": 1, "action": "jam", "channels": [9]}]}, r"changes\[0\]\.channels"),
        ({"agents.count": 10**6, "access.signal.values": 10**6}, "limit"),
    ],
)
def test_bad_parameters_are_named(overrides, message):
    with pytest.raises(netsim.InputError, match=message):
        netsim.run(slotted(4, 2, 2, overrides))


@pytest.mark.parametrize(
    ("protocol", "message"),
    [(lambda radio: (yield radio.transmit(2)), "no channel 2"), (lambda radio: 1, "generator")],
)
def test_a_protocols_mistakes_are_named(protocol, message):
    with pytest.raises(netsim.InputError, match=message):
        netsim.run(slotted(4, 2, 2), protocol=protocol)
