import numpy as np
import pytest

import netsim
from analysis.wifi_cells import bianchi_bps, cell, reference_cell, ring_m
from tests.support import assert_mean, reference

pytestmark = pytest.mark.filterwarnings("ignore::netsim.WithheldWarning")
LOGGED = {"log": {"events": "all"}}
CELLS = reference("wifi_cells_ns3")


def frames_us(scenario):
    frames = netsim.run(scenario | LOGGED).table("transmission")
    frames["start"], frames["end"] = (
        np.round(frames.time_s * 1e6),
        np.round((frames.time_s + frames.airtime_s) * 1e6),
    )
    return frames.assign(gap=frames.start - frames.end.cummax().shift(fill_value=0))


@pytest.mark.parametrize("row", CELLS.itertuples(), ids=lambda row: "-".join(map(str, row[1:7])))
def test_goodput_and_delay_are_those_of_ns3(row):
    summary = netsim.run(reference_cell(row)).summary
    if row.layout == "hidden" and not row.rts:  # versions of ns-3 differ by a quarter
        assert 1.1e6 < summary["goodput_bps"] < 1.8e6
    else:
        assert summary["goodput_bps"] == pytest.approx(
            row.goodput_bps, rel=0.05 if row.standard == "802.11a" else 0.1
        )
    if row.mean_delay_s < 0.01:
        assert summary["mean_delay_s"] == pytest.approx(row.mean_delay_s, rel=0.15)


@pytest.mark.parametrize("stations", [2, 5, 20, 50])
@pytest.mark.parametrize("rts", [False, True])
def test_saturation_follows_bianchi(stations, rts):
    """The model is an approximation, to a few percent. It has no capture, so all stand in one place."""
    success_us, collision_us = 34 + 248 + 16 + 28 + rts * (52 + 16 + 44 + 16), 34 + (52 if rts else 248)
    summary = netsim.run(cell(ring_m(stations, 0), 5, 1, rate_bps=54e6, rts=rts)).summary
    assert summary["goodput_bps"] == pytest.approx(
        bianchi_bps(stations, success_us / 1e6, collision_us / 1e6), rel=0.04
    )


def test_one_slow_station_drags_the_others_down():
    scenario = cell(ring_m(3, 0), 30, rate_bps=54e6)
    del scenario["agents"]
    scenario["groups"] = {
        "slow": {"positions_m": [[0, 0]], "access": {"rate_bps": 6e6}},
        "fast": {"positions_m": [[0, 0]] * 3},
    }
    goodputs_bps = netsim.run(scenario).table("agents").goodput_bps[:3].to_numpy()
    # Each wins as often as the others. The slow one is in two of three collisions between two.
    success_us, collision_us = 50 + (2072 + 44 + 2 * (248 + 28)) / 3, 34 + (2 * 2072 + 248) / 3
    assert goodputs_bps.sum() == pytest.approx(bianchi_bps(3, success_us / 1e6, collision_us / 1e6), rel=0.04)
    assert goodputs_bps == pytest.approx(goodputs_bps.mean(), rel=0.1)


def test_a_lone_station_waits_difs_and_a_uniform_back_off():
    frames = frames_us(cell(ring_m(1), 1, rate_bps=54e6))
    assert set(frames.query("frame == 'acknowledgment'").gap) == {16}
    slots = (frames.query("frame == 'data'").gap[1:] - 34) / 9
    assert set(slots) == set(range(16))
    assert_mean(slots, 7.5)


@pytest.mark.filterwarnings("ignore:.*out of reach")
def test_the_window_doubles_through_seven_attempts():
    frames = frames_us(cell([[0, 0], [500, 0]], 5, rate_bps=54e6))
    slots = ((frames.gap[7 : len(frames) // 7 * 7] - 45 - 34) / 9).to_numpy().reshape(-1, 7)
    assert set(frames.groupby("packet").size()[:-1]) == {7}
    assert_mean(slots, [7.5, 15.5, 31.5, 63.5, 127.5, 255.5, 511.5])


@pytest.mark.parametrize(
    ("rate_bps", "least_us"), [(6e6, 16 + 44 + 34), (54e6, 16 + 44 + 34), (24e6, 16 + 28 + 34)]
)
def test_a_node_that_cannot_hear_the_ack_keeps_clear_by_nav_or_eifs(rate_bps, least_us):
    """Node 1 hears node 0 at 13 dB, which is too little for 54 Mbit/s, and never hears the sink."""
    scenario = cell([[0, 0], [-48, 0], [10, 0]], 2, rate_bps=rate_bps)
    scenario["traffic"]["source"] = 0
    scenario["flows"] = {"other": {"source": 1, "destination": "broadcast", "payload_bytes": 10}}
    frames = frames_us(scenario).query("frame == 'data'")
    gaps = (frames.start - frames.end.shift())[(frames.agent == 1) & (frames.agent.shift() == 0)]
    is_clean = (frames.gap.shift() > 0)[gaps.index] & (gaps > 0)
    assert gaps[is_clean].min() in (least_us, least_us + 9)


def test_a_broadcast_goes_once_at_the_basic_rate():
    flow = {"destination": "broadcast", "source": 0, "model": "periodic", "rate_hz": 50}
    frames = frames_us(cell(ring_m(2), 1, standard="802.11ax", flow=flow, rts=True))
    assert list(frames.packet) == list(range(50))
    assert set(frames.end - frames.start) == {2076}


@pytest.mark.parametrize(("standard", "mbps"), [("802.11n", 65), ("802.11n", 6.5), ("802.11ax", 143.4)])
def test_an_aggregate_holds_what_its_limits_allow(standard, mbps):
    frames = frames_us(cell(ring_m(1), 0.1, standard=standard, rate_bps=mbps * 1e6)).query("frame == 'data'")
    longest_bytes = min(65_535 if standard == "802.11n" else 1e9, (5484 - 44) * mbps / 8)
    assert set(frames.packet.diff()[1:]) == {min(longest_bytes // 1544, 64)}
    assert (frames.end - frames.start).max() <= 5484


@pytest.mark.parametrize(
    ("priority", "aifs_us", "window", "burst"),
    [("background", 79, 15, 1), ("best_effort", 43, 15, 1), ("video", 34, 7, 9), ("voice", 34, 3, 4)],
)
def test_each_priority_has_its_own_wait_window_and_burst(priority, aifs_us, window, burst):
    """An exchange takes 296 µs, and a transmit opportunity is 3,008 µs for video and 1,504 for voice."""
    gaps = (
        frames_us(cell(ring_m(1), 1, flow={"priority": priority}, rate_bps=54e6)).query("frame == 'data'").gap
    )
    assert set(gaps[gaps > 16]) == {aifs_us + 9 * slots for slots in range(window + 1)}
    assert set(np.diff(np.flatnonzero(gaps > 16))) == {burst}


def test_voice_passes_a_full_queue_of_its_own_node():
    scenario = cell(ring_m(3), 3, 1, flow={"model": "poisson", "rate_hz": 3000}, rate_bps=54e6)
    calls = {"model": "periodic", "rate_hz": 50, "destination": 3, "payload_bytes": 160}
    scenario["flows"] = {"urgent": calls | {"priority": "voice"}, "plain": calls}
    flows = netsim.run(scenario).table("flows").set_index("flow")
    assert flows.delivery_ratio["urgent"] == 1
    assert flows.mean_delay_s["urgent"] < 0.001
    assert flows.queue_full["plain"] > 100


def test_the_busy_share_and_the_rates_agree_with_the_log():
    run = netsim.run(cell(ring_m(5, 20), 1, channel=1) | LOGGED | {"spectrum": {"channels": 2}})
    frames = run.table("transmission")
    ends_s = np.minimum(frames.time_s + frames.airtime_s, 1).cummax()
    busy_s = (ends_s - np.maximum(frames.time_s, ends_s.shift(fill_value=0))).sum()
    assert list(run.table("channels").busy_share) == pytest.approx([0, busy_s])
    assert (
        run.table("rates").query("rate_bps == 54e6").transmissions.sum()
        == np.isclose(frames.airtime_s, 248e-6).sum()
    )


def test_mixed_radios_use_what_they_have_in_common():
    scenario = cell(ring_m(3), 1, 0.5, "802.11ax")
    del scenario["agents"]
    radios = [{"standard": "802.11a"}, {"standard": "802.11n", "streams": 2}, {"streams": 1}, {"streams": 2}]
    scenario["groups"] = {
        name: {"positions_m": [[0, 0]], "radio": own} for name, own in zip("abcd", radios, strict=True)
    }
    fastest_bps = netsim.run(scenario).table("rates").groupby("agent").rate_bps.max()
    assert list(fastest_bps) == pytest.approx([54e6, 130e6, 143.4e6], rel=1e-3)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"radio.standard": None}, "radio.standard: .* needs it"),
        ({"radio.bandwidth_hz": 40e6}, "802.11a does not have .* use 20e6"),
        ({"radio.bitrate_bps": 54e6}, "set access.rate_bps"),
        ({"access.rate_bps": 54}, "no rate of 54 bit/s; use one of 6e6"),
        ({"access.role": "station"}, "stations need a group"),
        ({"access.channel": 1}, "channels count from 0 to 0"),
        ({"access.roam_gap_s": 1}, "only a role of"),
        ({"traffic.payload_bytes": 2269}, "at most 2,268"),
        ({"access.protocol": "aloha", "traffic.priority": "voice"}, "traffic.priority: only"),
        ({"access.role": "access_point"}, "cannot be saturated"),
        ({"groups": {"motes": {"positions_m": [[0, 0]], "radio": {"standard": "802.15.4"}}}}, "top-level"),
    ],
)
def test_what_cannot_work_is_refused(overrides, message):
    with pytest.raises(netsim.InputError, match=message):
        netsim.run(netsim.load_scenario(cell(ring_m(1), 1), overrides))
