"""A packet summary gives a figure that is right, or none and the reason."""

import math

import numpy as np
import pytest

import netsim
from tests.support import command

pytestmark = pytest.mark.filterwarnings("ignore::netsim.WithheldWarning")
DELAYS = ["mean_delay_s", "median_delay_s", "p95_delay_s", "p99_delay_s"]


def tdma(count, rate_hz, duration_s, warmup_s=0, **traffic):
    traffic |= {"model": "poisson", "rate_hz": rate_hz, "destination": "sink"}
    times = {"duration_s": duration_s, "warmup_s": warmup_s, "log": {"events": "none"}}
    return times | {"agents": {"count": count}, "access": {"protocol": "tdma"}, "traffic": traffic}


@pytest.mark.parametrize(
    "scenario",
    [tdma(200, 2, 30), tdma(200, 10, 12, 5), tdma(200, 100, 12, 5), tdma(20, 100, 30, queue_packets=100_000)],
)
def test_figures_that_queued_packets_could_move_are_withheld(scenario):
    with pytest.warns(netsim.WithheldWarning, match="delivery_ratio.*lengthen duration_s"):
        run = netsim.run(scenario)
    assert set(run.withheld) == {"delivery_ratio", "mean_age_s", *DELAYS}
    assert all(run.summary[key] is None for key in run.withheld)
    assert run.table("agents")[["delivery_ratio", *DELAYS]].isna().all(axis=None)


@pytest.mark.parametrize("rate_hz", [2, 10])
def test_an_overloaded_schedule_gives_the_long_runs_figures_or_none(rate_hz):
    """A node sends once a round. The delay of the long run is the reference for the shorter ones."""
    ratio = 1 / (200 * 0.0032 * rate_hz)
    long = netsim.run(tdma(200, rate_hz, 1200, 200)).summary
    assert long["delivery_ratio"] == pytest.approx(ratio, rel=0.03)
    for duration_s in (10, 50, 150, 300, 500):
        for warmup_s in (0, duration_s / 3):
            summary = netsim.run(tdma(200, rate_hz, duration_s, warmup_s)).summary
            assert summary["delivery_ratio"] in (None, pytest.approx(ratio, rel=0.04))
            assert summary["mean_delay_s"] in (None, pytest.approx(long["mean_delay_s"], rel=0.07))


def test_a_look_in_mid_run_withholds_them_too():
    simulation = netsim.start(tdma(200, 2, 1000))
    simulation.advance(30)
    assert simulation.summary["delivery_ratio"] is None
    assert simulation.finish().summary["delivery_ratio"] == pytest.approx(0.78, rel=0.02)


def test_a_delay_does_not_leave_the_starved_out():
    scenario = tdma(5, 1, 20, 10) | {"traffic": {"destination": "sink"}}
    run = netsim.run(scenario | {"access": {"protocol": "anti_coordination"}})
    assert (run.summary["delivery_ratio"], run.summary["mean_delay_s"]) == (1, None)
    assert run.table("agents").mean_delay_s.dropna().tolist() == [pytest.approx(0.0032)]


def test_a_sweep_counts_withheld_figures_as_missing_and_keeps_the_reason(tmp_path):
    with pytest.warns(netsim.StudyWarning, match="delivery_ratio.*lengthen duration_s"):
        netsim.sweep(tdma(200, 2, 30), {"traffic.rate_hz": [0.1, 10]}, 3, out=tmp_path)
    study = netsim.load_study(tmp_path)
    rows = study.summary("delivery_ratio")
    assert (rows["missing"].tolist(), rows["mean"][0]) == ([0, 3], 1)
    assert math.isnan(rows["mean"][1])
    assert ["lengthen duration_s" in caveat for caveat in study.caveats()] == [True]


@pytest.mark.filterwarnings("ignore::netsim.StudyWarning")
def test_a_sweep_gives_no_mean_over_the_luckier_runs():
    study = netsim.sweep(tdma(11, 15, 1.2), {"traffic.rate_hz": [15, 1]}, 40)
    row = study.summary("mean_delay_s").iloc[0]
    assert 4 < row["missing"] < 36
    assert math.isnan(row["mean"])
    assert study.compare(1, "mean_delay_s")["mean"].isna().all()


@pytest.mark.filterwarnings("always::netsim.WithheldWarning")
def test_a_saved_run_and_its_report_keep_the_reason(tmp_path):
    with pytest.warns(netsim.WithheldWarning):
        netsim.run(tdma(200, 2, 30), out=tmp_path)
    assert "lengthen" in netsim.load_run(tmp_path).withheld["delivery_ratio"]
    assert command("report", tmp_path) == 0
    assert "No delivery_ratio, mean_delay_s" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_discounted_value_needs_the_slots_that_weigh():
    short, long = (
        netsim.run(netsim.load_scenario("market", {"duration_s": time_s})) for time_s in (0.02, 0.1)
    )
    assert (short.summary["value_per_agent"], list(long.withheld)) == (None, [])


@pytest.mark.parametrize("power_dbm", [0, -20, -40])
@pytest.mark.parametrize(
    "more", [{}, {"motion": {"model": "random_waypoint"}}, {"traffic.senders": [0, 1]}], ids=str
)
def test_a_broadcast_summary_leads_with_its_reach(power_dbm, more):
    overrides = {"agents.count": 100, "world.size_m": [177, 177], "radio.tx_power_dbm": power_dbm}
    overrides |= {"channel.shadowing": {"sigma_db": 6, "decorrelation_m": 5}, "duration_s": 20}
    scenario = netsim.load_scenario("broadcast", overrides | more)
    run = netsim.run(scenario)
    assert list(run.summary)[:2] == ["mean_nodes_reached", "isolated_nodes"]
    ends = run.table("agents")[["x_m", "y_m"]].to_numpy()
    powers_dbm = netsim.build_channel(scenario).mean_power_dbm(ends[:, None], ends)
    neighbors = ((powers_dbm >= -90) & ~np.eye(100, dtype=bool)).sum(axis=1)
    assert run.table("agents").isolated.tolist() == (neighbors == 0).tolist()
    assert run.summary["isolated_nodes"] == (neighbors == 0).sum()
    ended = (run.table("transmission").time_s <= 20 - 0.0032).sum()
    assert run.summary["mean_nodes_reached"] == pytest.approx(len(run.table("reception")) / ended)


@pytest.mark.parametrize(("power_dbm", "drawn_mw"), [(-25, 25.5), (0, 52.2), (20, 52.2 + 99 / 0.3)])
def test_energy_follows_the_transmit_power(power_dbm, drawn_mw):
    def protocol(radio):
        radio.tx_power_dbm = power_dbm
        while True:
            yield radio.send()

    scenario = {"duration_s": 1, "agents": {"count": 1}, "access": {"protocol": "aloha"}}
    built_in = netsim.run(scenario | {"radio": {"tx_power_dbm": power_dbm}})
    own = netsim.run(scenario, protocol=protocol)
    assert np.array([built_in.summary["energy_j"], own.summary["energy_j"]]) == pytest.approx(drawn_mw / 1000)
