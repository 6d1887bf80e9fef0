"""Several flows at once, and flows through access points."""

import pytest

import netsim

WIFI = {
    "duration_s": 4,
    "warmup_s": 1,
    "radio": {"standard": "802.11n"},
    "channel": {"path_loss": {"model": "log_distance", "exponent": 3.0, "reference_loss_db": 46.7}},
    "access": {"protocol": "wifi"},
}
PAIR = WIFI | {"agents": {"positions_m": [[0, 0], [3, 0]]}}
BULK = {"source": 1, "destination": 0, "payload_bytes": 1472}


def paced(source, destination):
    return {"model": "periodic", "rate_hz": 50, "source": source, "destination": destination}


def site(stations_m, access_points_m, **own):
    stations = {"positions_m": stations_m, "access": {"role": "station"}}
    access_points = {"positions_m": access_points_m, "access": {"role": "access_point"} | own}
    return WIFI | {"groups": {"sta": stations, "ap": access_points}, "spectrum": {"channels": 2}}


def test_equal_flows_of_one_node_get_equal_shares_and_each_counts_its_frames():
    flows = netsim.run(PAIR | {"duration_s": 20, "flows": {"a": BULK, "b": BULK, "c": paced(1, 0)}}).table(
        "flows"
    )
    assert flows["goodput_bps"][0] == pytest.approx(flows["goodput_bps"][1], rel=0.03)
    assert flows["transmissions"][2] == pytest.approx(19 * 50, abs=3)


def test_a_starved_flow_has_the_whole_run_as_its_gap():
    flows = {name: BULK | {"priority": name} for name in ("voice", "background")}
    assert netsim.run(PAIR | {"flows": flows}).summary["longest_gap_s"] == 3


def test_the_backbone_finds_the_station_of_a_group_that_is_served():
    scenario = site([[5, 0], [200, 0]], [[0, 0], [300, 0]]) | {"traffic": paced(3, "sta")}
    assert netsim.run(scenario).summary["delivery_ratio"] == 1


def test_a_station_without_coverage_does_not_withhold_the_delays_of_the_others():
    scenario = site([[5, 0], [500, 0], [0, 5]], [[0, 0], [100, 0]]) | {"traffic": paced("sta", "ap")}
    assert netsim.run(scenario).summary["mean_delay_s"] < 1e-3


def test_a_broadcast_is_intended_only_for_its_channel():
    scenario = site([[0, 1], [10, 1], [1, 1]], [[0, 0], [10, 0]]) | {"traffic": paced(0, "broadcast")}
    assert netsim.run(scenario).summary["delivery_ratio"] == 1


def test_messages_cross_the_backbone_once():
    simulation = netsim.start(site([[5, 0], [295, 0]], [[0, 0], [300, 0]]))
    simulation.step(1)
    for receiver in (1, 3):
        simulation.send(0, to=receiver)
    assert sorted(message.receiver for message in simulation.step(1)) == [1, 3]


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        (site([[5, 0]], [[0, 0]], roam_gap_s=0.5) | {"traffic": paced(0, 1)}, "roam_gap_s"),
        (site([[5, 0]], [[0, 0]]) | {"routing": {"protocol": "flood"}}, "access points relay"),
        (PAIR | {"traffic": {"packet_bytes": 30}}, "headers alone"),
        (
            WIFI
            | {"groups": {"a": {"count": 1, "routing": {"protocol": "olsr"}}, "b": {"count": 1}}}
            | {"traffic": paced("a", "b"), "world": {"size_m": [9, 9]}},
            'does not run "olsr"',
        ),
    ],
)
def test_what_could_not_work_is_refused(scenario, message):
    with pytest.raises(netsim.InputError, match=message):
        netsim.run(scenario)
