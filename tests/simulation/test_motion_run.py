import re

import numpy as np
import pytest
from scipy.sparse import csgraph

import netsim
from tests.support import assert_drivers_agree, assert_mean, assert_share, command, outside_data


def within(range_m, motion, duration_s, **more):
    """Links that are up exactly within a range."""
    path_loss = {"model": "log_distance", "exponent": 2, "reference_loss_db": 85 - 20 * np.log10(range_m)}
    return {"duration_s": duration_s, "motion": motion, "channel": {"path_loss": path_loss}} | more


def test_a_shuttle_loses_its_base_for_the_time_that_geometry_gives():
    motion = {
        "model": "waypoints",
        "routes_m": [[[0, 0], [15, 0]]],
        "repeat": "back_and_forth",
        "base_m": [0, 0],
    }
    run = assert_drivers_agree(within(10.02, motion, 108))
    np.testing.assert_allclose(run.table("link_down")["time_s"], [10.1, 40.1, 70.1, 100.1])
    np.testing.assert_allclose(run.table("link_up")["after_s"], [np.nan, 9.9, 9.9, 9.9])
    for name in ("link", "base"):
        assert run.summary[f"{name}_outages"] == 4
        assert run.summary[f"mean_{name}_outage_s"] == run.summary[f"longest_{name}_outage_s"] == 9.9
        assert run.summary[f"{name}_up_fraction"] == pytest.approx(1 - (3 * 9.9 + 7.9) / 108)
    assert run.table("outages").iloc[-1].tolist() == [6.4, 12.8, 3, 3]
    cut = netsim.run(within(10.02, motion, 44, warmup_s=17)).summary
    assert (cut["link_outages"], cut["mean_link_outage_s"], cut["longest_link_outage_s"]) == (1, None, 3.9)


@pytest.mark.parametrize(
    ("pairs", "range_m", "expected"), [("all", 1.5, 2 - 2 * np.cos(np.pi / 6)), ("all", 9, 6), ("base", 9, 1)]
)
def test_a_path_a_clique_and_a_star_have_their_algebraic_connectivity(pairs, range_m, expected):
    motion = {
        "model": "waypoints",
        "routes_m": [[[x, 0]] for x in range(1, 6)],
        "base_m": [0, 0],
        "pairs": pairs,
    }
    summary = netsim.run(within(range_m, motion, 1)).summary
    assert summary["mean_algebraic_connectivity"] == pytest.approx(expected)
    assert summary["base_up_fraction"] == summary["connected_fraction"] == 1


def test_every_figure_follows_from_the_log_and_the_channel():
    scenario = netsim.load_scenario("patrol", {"duration_s": 20, "warmup_s": 5, "radio.tx_power_dbm": -15})
    run = assert_drivers_agree(scenario, replication=2)
    links, graphs = run.table("link"), run.table("connectivity")
    steps = np.rint(links["time_s"] / 0.02).astype(int)
    positions_m = run.table("position")[["x_m", "y_m"]].to_numpy().reshape(1000, 6, 2)
    positions_m = np.concatenate([positions_m, np.full((1000, 1, 2), [35, 17])], axis=1)
    ends = positions_m[steps, links["agent"]], positions_m[steps, links["other"]]
    channel = netsim.build_channel(scenario, 2)
    np.testing.assert_allclose(links["mean_power_dbm"], channel.mean_power_dbm(*ends))
    np.testing.assert_allclose(links["probability"], channel.link_probability(*ends))
    assert (links["up"] == (links["power_dbm"] >= -85)).all()

    joined = np.zeros((1000, 7, 7))
    joined[steps, links["agent"], links["other"]] = joined[steps, links["other"], links["agent"]] = links[
        "up"
    ]
    second = np.array([np.linalg.eigvalsh(csgraph.laplacian(graph))[1] for graph in joined])
    parts = np.array([csgraph.connected_components(graph)[1] for graph in joined])
    reaches = parts[:, :6] == parts[:, 6:]
    np.testing.assert_allclose(graphs["algebraic_connectivity"], second, atol=1e-9)
    assert (graphs["reaching_base"] == reaches.sum(axis=1)).all()
    assert (run.table("series")["links_up"][:-1] == graphs["links_up"].to_numpy()[::5]).all()
    assert 0 < run.summary["connected_fraction"] == (second[250:] > 1e-9).mean() < 1
    assert run.summary["mean_algebraic_connectivity"] == pytest.approx(second[250:].mean())
    for name, up in (("base", reaches), ("link", links["up"].to_numpy().reshape(1000, 21))):
        text = " ".join("".join(map(str, own)) for own in up[249:].T.astype(int))
        whole = [len(outage) for outage in re.findall("(?<=1)0+(?=1)", text)]
        assert run.summary[f"{name}_up_fraction"] == up[250:].mean()
        assert run.summary[f"{name}_outages"] == text.count("10")
        assert run.summary[f"mean_{name}_outage_s"] == pytest.approx(0.02 * np.mean(whole))


def standing_pair(fading, step_s, duration_s):
    """At a margin of 3 dB."""
    motion = {"model": "waypoints", "routes_m": [[[0, 0]], [[10, 0]]], "step_s": step_s}
    return netsim.load_scenario(within(10 * np.sqrt(2), motion, duration_s), {"channel.fading": fading})


def test_uncorrelated_fades_are_fresh_at_each_step():
    summary, up = netsim.run(standing_pair({"model": "rayleigh"}, 0.01, 500)).summary, np.exp(-0.5)
    assert_share(round(summary["link_up_fraction"] * 50_000), 50_000, up)
    assert_share(summary["link_outages"], round(summary["link_up_fraction"] * 50_000), 1 - up)


def test_outages_last_as_long_as_clarkes_model_says():
    scenario = standing_pair({"model": "rayleigh", "doppler_hz": 10}, 0.001, 20)
    means_s = [netsim.run(scenario, replication=n).summary["mean_link_outage_s"] for n in range(40)]
    assert_mean(means_s, np.expm1(0.5) / (np.sqrt(0.5) * 10 * np.sqrt(2 * np.pi)))


def test_a_step_that_misses_fades_is_pointed_out():
    with pytest.warns(netsim.ModelWarning, match="step_s"):
        netsim.start(netsim.load_scenario("patrol", {"motion.step_s": 0.5}))


def test_links_change_as_often_as_setdest_counted():
    path = outside_data("data/traces/ns2_scen-670x670-50-600-20-0.txt")
    text = path.read_text()
    motion = {"model": "trace", "file": path, "step_s": 0.02, "start_s": 600}
    end_s = np.ceil(float(re.findall(r"\$ns_ at (\S+)", text)[-1]))
    run = netsim.run(within(250, motion, end_s - 600, log={"events": ["link_up", "link_down"]}))
    assert run.events["after_s"].count() == int(re.search(r"Link Changes: (\d+)", text)[1])


@pytest.mark.parametrize("engine", ["compiled", "simpy"])
def test_a_process_sees_the_present_and_can_stop_the_run(engine):
    def until_parted(simulation):
        yield simulation.env.timeout(0.05)
        while simulation.links_up.tolist() == [[0, 1]]:
            yield simulation.env.timeout(1)
        assert simulation.positions_m[1, 0] == pytest.approx(5.05)
        simulation.stop()

    motion = {"model": "waypoints", "routes_m": [[[0, 0]], [[0, 0], [50, 0]]]}
    run = netsim.run(within(4.55, motion, 60), engine, processes=[until_parted])
    assert (run.record.elapsed_s, run.summary["link_samples"]) == (5.05, 51)


def test_a_saved_run_repeats_from_its_own_copies_of_the_traces(tmp_path):
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for file, x_m in zip(files, (1, 20), strict=True):
        file.write_text(f"t,x,y\n0,0,0\n10,{x_m},0\n")
    run = netsim.run(within(8, {"model": "trace", "file": files}, 10), out=tmp_path / "out")
    for file in files:
        file.unlink()
    assert command("run", tmp_path / "out", "--out", tmp_path / "again") == 0
    assert netsim.load_run(tmp_path / "again").summary == run.summary
    assert (tmp_path / "again" / "picture.png").exists()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"channel": None}, "channel: missing"),
        ({"links": {"model": "disk", "radius_m": 5}}, "links.model"),
        ({"agents.count": 1, "motion.base_m": None}, "no link"),
        ({"agents.count": 100_000}, "at most 3,000"),
        ({"duration_s": 1e6}, "log.events"),
        (
            {"game": {"model": "rendezvous"}, "learning.temperature": 1, "links.model": "perfect"},
            "motion: a team",
        ),
    ],
)
def test_what_cannot_run_is_refused(overrides, message):
    with pytest.raises(netsim.InputError, match=message):
        netsim.run(netsim.load_scenario("patrol", overrides))


def test_positions_without_a_height_are_at_the_agents_height(tmp_path):
    (tmp_path / "a.csv").write_text("t,x,y\n0,3,4\n")
    (tmp_path / "a.ns").write_text("$node_(0) set X_ 3\n$node_(0) set Y_ 4\n")
    more = {"world": {"size_m": [9, 9]}, "agents": {"count": 1, "height_m": 1.5}}
    traces = [{"model": "trace", "file": path} for path in tmp_path.iterdir()]
    for motion in [*traces, {"model": "waypoints", "routes_m": [[[3, 4]]]}, {"model": "random_waypoint"}]:
        scenario = within(8, motion | {"base_m": [0, 0]}, 0.1, **more)
        run = netsim.run(scenario)
        x_m, y_m, z_m = run.table("position").iloc[0, 2:]
        assert z_m == 1.5
        assert run.table("link")["distance_m"][0] == pytest.approx(np.hypot(x_m, y_m))
    assert netsim.route_power(scenario, [0, 0, 5.5], [[3, 0], [4, 0]])["distance_m"][0] == 5


def test_an_outage_lasts_no_longer_than_the_run():
    motion = {"model": "waypoints", "routes_m": [[[50, 0]]], "base_m": [0, 0], "step_s": 3}
    summary = netsim.run(within(10, motion, 10)).summary
    assert summary["longest_link_outage_s"] == summary["longest_base_outage_s"] == 10
