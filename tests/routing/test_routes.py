"""The paths that the protocols find, and how soon they find new ones."""

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

import netsim
from netsim.simulation.routings import OutOfReachWarning
from tests.routing.layouts import PROTOCOLS, RANGE_M, chain, connected_layout, fates, hops_between, scenario
from tests.support import assert_drivers_agree, assert_share

pytestmark = pytest.mark.filterwarnings("ignore::netsim.core.withholding.WithheldWarning")
END_TO_END = ["ideal", "olsr", "aodv", "tree"]
FAST_RADIO = {"radio.bitrate_bps": 1e7}


def settled(run, after_s):
    return fates(run).query("made_s > @after_s and outcome != 'in_flight'")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("protocol", END_TO_END)
def test_routes_on_a_fixed_graph_are_shortest(protocol, seed):
    # Over 64 nodes, so that a set takes several words.
    positions_m = connected_layout(seed, 70, 260)
    traffic = {"source": list(range(12)), "destination": list(range(69, 57, -1))}
    found = settled(netsim.run(scenario(protocol, positions_m, traffic, FAST_RADIO)), after_s=35)
    detours = found.hops - hops_between(positions_m)[found.origin, found.agent]
    assert len(found) > 280
    assert (found.outcome == "delivered").all()
    assert detours.min() == 0
    # AODV keeps the way that the first copy of a request came by.
    assert detours.mean() <= (0.15 * found.hops.mean() if protocol == "aodv" else 0)


@pytest.mark.parametrize("protocol", END_TO_END)
def test_a_group_is_reached_at_its_nearest_member(protocol):
    line_m = chain(9)
    groups = {"robots": {"positions_m": line_m[1:-1]}, "sinks": {"positions_m": [line_m[0], line_m[-1]]}}
    traffic = {"source": [0, 1, 5, 6], "destination": "sinks"}
    found = settled(netsim.run(scenario(protocol, [], traffic, groups=groups)), after_s=20)
    assert (found.outcome == "delivered").all()
    assert set(zip(found.origin, found.agent, found.hops, strict=True)) == {
        (0, 7, 1),
        (1, 7, 2),
        (5, 8, 2),
        (6, 8, 1),
    }


# Seconds until the loss is noticed, and then until the news has spread or a search has ended
@pytest.mark.parametrize(
    ("protocol", "access", "limit_s"),
    [
        ("ideal", "tdma", 0.1),
        ("olsr", "tdma", 6 + 2 * 2 + 5 + 1),
        ("aodv", "tdma", 2 + 1),
        ("aodv", "csma", 1),
        ("tree", "tdma", 8 + 3),
        ("tree", "csma", 3 * 1.25),
    ],
)
def test_a_route_heals_after_its_relay_dies(protocol, access, limit_s):
    # A ring: 0-1-2-3 is the short way, and 0-4-5-6-7-3 the long one.
    angles = np.radians([0, 45, 90, 135, -45, -90, -135, -180])
    ring_m = 55 * np.column_stack([np.cos(angles), np.sin(angles)]) + 60
    changes = [{"time_s": 30, "action": "leave", "agents": [2]}]
    traffic = {"source": 0, "destination": 3, "rate_hz": 4}
    ring = scenario(protocol, ring_m, traffic, {"access.protocol": access}, changes=changes)
    found = settled(netsim.run(ring), after_s=20)
    before, after = found.query("made_s < 29.8"), found.query("made_s > 30 + @limit_s")
    for part, hops in ((before, 3), (after, 5)):
        arrived = part.query("outcome == 'delivered'")
        # Under CSMA, hidden nodes collide now and then, which loses a packet or sends it the long way.
        assert (arrived.hops == hops).sum() >= len(part) * (1 if access == "tdma" else 0.85)
    assert after.query("outcome == 'delivered'").made_s.min() < 30.6 + limit_s


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_relay_that_is_dropped_during_the_run_bridges_a_gap(protocol):
    def drop_relay(simulation):
        simulation.switch_off(2)
        yield simulation.env.timeout(30)
        simulation.move(2, [40, 0])
        simulation.switch_on(2)

    gap = scenario(protocol, [[0, 0], [80, 0], [0, 1]], {"source": 0, "destination": 1})
    found = fates(netsim.run(gap, processes=[drop_relay]))
    assert found.query("outcome == 'delivered'").time_s.min() > 30
    assert set(found.query("45 < made_s < 55").hops) == {2}
    assert set(found.query("made_s < 5").outcome) == {"delivered" if protocol == "epidemic" else "no_route"}


@pytest.mark.parametrize(
    "access", [{"protocol": "aloha"}, {"protocol": "slotted_aloha", "probability": 0.3}], ids=str
)
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_it_works_over_a_mac_that_neither_senses_nor_acknowledges(protocol, access):
    line = scenario(protocol, chain(4), {"source": 3, "destination": 0}, access=access)
    arrived = fates(netsim.run(line)).query("20 < made_s < 50 and outcome == 'delivered'")
    assert len(arrived) > 0.8 * 30
    assert set(arrived.hops) == {3}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_controllers_messages_are_routed(protocol):
    heard = []

    def report(robot):
        while True:
            if robot.agent == 3 and 20 <= robot.env.now < 30:
                robot.send(robot.env.now, to=0, size_bytes=250)
            heard.extend((robot.agent, message.payload) for message in robot.messages())
            yield robot.env.timeout(1)

    silent = scenario(protocol, chain(4), {"rate_hz": 0, "destination": 0})
    netsim.run(silent, controller=report)
    assert sorted(heard) == [(0, sent_s) for sent_s in range(20, 30)]


@pytest.mark.parametrize("protocol", ["flood", "epidemic"])
def test_a_teams_beacons_reach_those_beyond_one_hop(protocol):
    def share_missed(routing):
        changed = {"routing.protocol": routing, "access.protocol": "tdma"}
        changed |= {"radio": {"tx_power_dbm": -19}, "game.sensing_radius_m": 7, "channel.fading": None}
        changed |= {"traffic.rate_hz": 0.1, "links.max_age_s": 40, "duration_s": 60, "warmup_s": 0}
        revisions = netsim.run(netsim.load_scenario("team_on_air", changed)).table("revision", start_s=50)
        return revisions.missed.sum() / (revisions.missed + revisions.heard).sum()

    assert share_missed(protocol) < share_missed("direct") / 2


@pytest.mark.parametrize("protocol", END_TO_END)
def test_a_packet_ends_at_the_hop_limit(protocol):
    traffic = {"source": [0, 1], "destination": 4}
    found = settled(netsim.run(scenario(protocol, chain(5), traffic, {"routing.hop_limit": 3})), after_s=25)
    assert set(zip(found.origin, found.outcome, strict=True)) == {(0, "hop_limit"), (1, "delivered")}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_path_can_be_read_from_the_log_of_either_driver(protocol):
    run = assert_drivers_agree(scenario(protocol, chain(4), {"source": 0, "destination": 3}, duration_s=25))
    frames = run.table("transmission").query("origin == 0 and packet == 18")
    assert list(zip(frames.agent, frames.next_hop, strict=True)) == [(0, 1), (1, 2), (2, 3)]
    assert (run.summary["control_frames"] > 0) == (protocol != "ideal")


@pytest.mark.parametrize("protocol", ["olsr", "aodv", "tree"])
def test_a_link_that_works_one_way_is_avoided(protocol):
    groups = {
        "loud": {"positions_m": [[0, 0]], "radio": {"tx_power_dbm": 10}},
        "quiet": {"positions_m": [[40, 0], [80, 0]]},
    }
    one_way = scenario(
        protocol, [], {"source": 0, "destination": 2}, {"access.protocol": "csma"}, groups=groups
    )
    arrived = settled(netsim.run(one_way), after_s=20).query("outcome == 'delivered'")
    assert len(arrived) > 35
    assert set(arrived.hops) == {2}


def test_olsr_sends_at_the_rates_of_its_rfc_and_only_mprs_pass_topology_on():
    run = netsim.run(scenario("olsr", chain(4), {"source": 0, "destination": 3}, duration_s=600))
    frames = run.table("transmission").query("frame == 'control' and time_s > 20")
    sent_bytes = frames.groupby("agent").airtime_s.sum() * 250e3 / 8
    # An end of the chain sends only HELLOs of one address, every 2 s less a jitter of up to 0.5 s.
    gaps_s = frames.query("agent == 0").time_s.diff().dropna()
    assert gaps_s.between(1.5 - 0.02, 2 + 0.02).all()
    assert sent_bytes[0] == pytest.approx((len(gaps_s) + 1) * (4 + 12 + 4 + 4 + 4))
    # The middle two have two link codes and two addresses, and each sends the TCs of both.
    assert sent_bytes[1] == pytest.approx(580 / 1.75 * (4 + 32) + 2 * 580 / 4.75 * (4 + 24), rel=0.03)


def test_aodv_searches_in_widening_rings_and_then_gives_up():
    traffic = {"source": 0, "destination": 1, "rate_hz": 0.01, "offset_s": 1}
    run = netsim.run(scenario("aodv", [[0, 0], [200, 0]], traffic))
    waits_s = [0.24, 0.4, 0.56, 0.72, 2.8, 5.6, 11.2]
    assert np.diff(run.table("transmission").time_s) == pytest.approx(waits_s[:-1], abs=0.02)
    outcome = run.table("outcome").iloc[0]
    assert (outcome.outcome, outcome.time_s) == ("no_route", pytest.approx(1 + sum(waits_s)))


def test_a_message_longer_than_a_frame_is_sent_in_fragments():
    # A HELLO of about 25 neighbors takes four of these frames.
    positions_m = connected_layout(0, 40, 90)
    traffic = {"source": [0, 1, 2, 3], "destination": [39, 38, 37, 36], "packet_bytes": 32}
    run = netsim.run(scenario("olsr", positions_m, traffic, FAST_RADIO))
    found = settled(run, after_s=30)
    assert run.table("transmission").airtime_s.max() == pytest.approx(32 * 8 / 1e7)
    assert (found.hops == hops_between(positions_m)[found.origin, found.agent]).all()
    with pytest.raises(netsim.InputError, match=r"lengthen spectrum\.slot_s"):
        netsim.run(scenario("olsr", chain(2), {"destination": 0, "packet_bytes": 10}))


def test_ideal_delivers_as_the_likeliest_path_does_under_fading():
    positions_m = connected_layout(1, 15, 120)
    traffic = {"source": list(range(1, 15)), "destination": 0, "rate_hz": 10}
    faded = scenario("ideal", positions_m, traffic, FAST_RADIO | {"channel.fading.model": "rayleigh"})
    # Under Rayleigh fading, a link is up with probability exp(−(distance / range)³).
    best = np.exp(-shortest_path((cdist(positions_m, positions_m) / RANGE_M) ** 3)[1:, 0])
    agents = netsim.run(faded).table("agents")[1:]
    assert_share(agents.delivered.to_numpy(), (agents.packets - agents.in_flight).to_numpy(), best)


@pytest.mark.parametrize("protocol", ["ideal", "tree"])
def test_two_good_links_are_preferred_to_one_poor_one(protocol):
    # By expected transmissions: 2 × exp(2 × 0.5³) = 2.6 against exp(2) = 7.4.
    changed = {"channel.fading.model": "rayleigh", "access.protocol": "csma", "warmup_s": 20}
    run = netsim.run(scenario(protocol, [[0, 0], [25, 0], [50, 0]], {"source": 0, "destination": 2}, changed))
    assert run.summary["mean_hops"] > 1.8


@pytest.mark.parametrize(
    ("radio", "access", "reach_m"),
    [
        # At these distances a frame is detected, but over nine in ten are lost to bit errors.
        ({"standard": "802.11a"}, {"protocol": "wifi", "rate_bps": 54e6}, 70),
        ({"standard": "802.15.4", "noise_dbm": -95}, {"protocol": "csma"}, 86),
    ],
)
def test_ideal_knows_the_radios_error_curve(radio, access, reach_m):
    line_m = [[0, 0], [reach_m / 2, 0], [reach_m, 0]]
    line = scenario("ideal", line_m, {"source": 0, "destination": 2}, radio=radio, access=access)
    summary = netsim.run(line).summary
    assert (summary["mean_hops"], summary["delivery_ratio"]) == (2, 1)


def test_a_saturated_source_resumes_when_ideal_has_a_route_again():
    changes = [{"time_s": 1, "action": "join", "agents": [1]}]
    traffic = {"source": 0, "destination": 2}
    line = scenario(
        "ideal", chain(3), {}, {"traffic": traffic | {"model": "saturated"}}, changes=changes, duration_s=3
    )
    assert netsim.run(line).summary["delivered"] > 150


def test_a_flow_that_needs_routing_and_has_none_is_told_so(recwarn):
    netsim.run(scenario("direct", chain(3), {"source": 0, "destination": 1}))
    assert not [each for each in recwarn if each.category is OutOfReachWarning]
    with pytest.warns(OutOfReachWarning, match=r"traffic: .* agent 2, .* routing\.protocol"):
        netsim.run(scenario("direct", chain(3), {"destination": 0}))
