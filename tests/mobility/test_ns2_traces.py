import numpy as np
import pytest

import netsim
from netsim.mobility import ns2
from tests.simulation.test_motion_run import finished, within
from tests.support import assert_drivers_agree, outside_data


def sumo_text(departures_s, steps=5, step_s=1.0):
    """Cars that all drive 20 m a step along one road, with lines in the order that SUMO writes them."""
    lines = []
    for time_s, car, step in sorted(
        (first_s + step * step_s, car, step)
        for car, first_s in enumerate(departures_s)
        for step in range(steps)
    ):
        if not step:
            lines += [f"$node_({car}) set {axis}_ 0" for axis in "XYZ"]
        speed = 20 / step_s * (step > 0)
        lines.append(f'$ns_ at {time_s:.2f} "$node_({car}) setdest {20 * step} 0 {speed:.2f}"')
    return "\n".join(lines) + "\n"


@pytest.fixture
def cars(tmp_path):
    def scenario(departures_s, range_m=1000, **keys):
        (tmp_path / "cars.tcl").write_text(sumo_text(departures_s))
        motion = {"model": "trace", "file": tmp_path / "cars.tcl"} | keys
        return within(range_m, motion, 30, agents={"height_m": 1.5})

    return scenario


@pytest.mark.parametrize("first_s", [0, 25_200])
def test_cars_that_drive_one_at_a_time_have_no_link_but_to_the_base(cars, first_s):
    departures_s = first_s + np.array([0, 10, 20])
    run = assert_drivers_agree(cars(departures_s, base_m=[0, 0]))
    assert set(run.table("link")["other"]) == {-1}
    assert run.summary["link_samples"] == 3 * 50
    assert run.summary["base_up_fraction"] == run.summary["connected_fraction"] == 1
    assert run.summary["link_outages"] == run.summary["longest_base_outage_s"] == 0
    assert run.table("link_down")["time_s"].tolist() == [5, 15, 25]
    positions = run.table("position", agents=1)
    np.testing.assert_allclose(positions["time_s"], 10 + np.arange(50) / 10)
    np.testing.assert_allclose(positions["x_m"], np.maximum(20 * (positions["time_s"] - 11), 0), atol=1e-6)
    assert (positions["z_m"] == 1.5).all()

    run, reasons = finished(cars(departures_s))
    assert run.summary["link_samples"] == len(run.table("link_up")) == 0
    assert "No two ends" in reasons["link_up_fraction"]


def test_the_graph_holds_only_the_cars_on_the_road(cars):
    run = netsim.run(cars([0, 2, 4, 20]))
    graphs = run.table("connectivity").iloc[[10, 30, 45, 60, 80, 150]]
    assert graphs["links_up"].tolist() == [0, 1, 3, 1, 0, 0]
    assert graphs["components"].tolist() == [1, 1, 1, 1, 1, 0]
    np.testing.assert_allclose(graphs["algebraic_connectivity"], [0, 2, 3, 2, 0, 0])
    assert run.summary["link_samples"] == 30 + 30 + 10
    assert run.summary["mean_algebraic_connectivity"] == pytest.approx((4 * 2 + 3) / 5)


def test_presence_is_on_the_runs_clock(cars):
    scenario = netsim.load_scenario(cars([100, 110, 120], start_s=112))
    presence_s = scenario.motion.build(scenario.agents, None, 30).presence_s
    assert presence_s.tolist() == [[0, 0], [0, 3], [8, 13]]


def test_a_car_stays_for_one_of_sumos_steps_after_its_last_order():
    presence_s = ns2.read_ns2(sumo_text([7, 7.3], step_s=0.1), 0)[1]
    np.testing.assert_allclose(presence_s, [[7, 7.5], [7.3, 7.8]])


@pytest.mark.parametrize("name", ["bonnmotion.ns_movements", "ns2_scen-670x670-50-600-20-0.txt"])
def test_nodes_of_setdest_and_bonnmotion_are_always_there(name):
    knots, presence_s = ns2.read_ns2(outside_data(f"data/traces/{name}").read_text(), 1.5)
    assert presence_s is None
    assert knots[:, 1].min() == 0
    assert (knots[:, 4] == 1.5).all()


def test_a_height_of_0_holds_beside_other_heights():
    text = "".join(f"$node_({node}) set {axis}_ {node}\n" for node in (0, 7) for axis in "XYZ")
    assert ns2.read_ns2(text, 1.5)[0][:, 4].tolist() == [0, 7]


def test_a_file_reads_the_same_in_pieces(monkeypatch):
    text = sumo_text([0, 2, 4])
    whole = ns2.read_ns2(text, 0)[0]
    monkeypatch.setattr(ns2, "_BYTES_AT_ONCE", 100)
    assert (ns2.read_ns2(text, 0)[0] == whole).all()
    with pytest.raises(netsim.InputError, match="line 25:"):
        ns2.read_ns2(text + "exit", 0)
