"""Groups, flows, and features that combine."""

import numpy as np
import pytest
from scipy import special

import netsim
from tests.support import assert_drivers_agree, assert_share

LOSS = {"path_loss": {"model": "log_distance", "exponent": 3, "reference_loss_db": 40}}
FADING = LOSS | {"fading": {"model": "rayleigh"}}
ALOHA = {"access": {"protocol": "aloha"}}


def chance(distance_m, tx_power_dbm=0):
    return np.exp(-(10 ** ((-85 - tx_power_dbm + 40 + 30 * np.log10(distance_m)) / 10)))


def periodic(source, destination, offset_s=0.0):
    return {
        "model": "periodic",
        "rate_hz": 50,
        "offset_s": offset_s,
        "source": source,
        "destination": destination,
    }


@pytest.mark.parametrize(
    ("name", "kind", "duration_s"),
    [("broadcast", "outcome", 1), ("coverage", "revision", 20), ("anti_coordination", "transmission", 0.05)],
)
def test_dividing_agents_into_groups_changes_nothing(name, kind, duration_s):
    whole = netsim.load_scenario(name, {"duration_s": duration_s, "warmup_s": 0})
    groups = {"few": {"count": 3}, "rest": {"count": whole.agents.count - 3}}
    divided = netsim.run(netsim.load_scenario(whole, {"agents.count": None, "groups": groups}))
    assert divided.table(kind).equals(netsim.run(whole).table(kind))
    assert divided.table("groups")["agents"].tolist() == [3, whole.agents.count - 3]


def test_links_are_asymmetric_and_results_come_by_flow():
    groups = {
        "loud": {"positions_m": [[0, 0]], "radio": {"tx_power_dbm": 6}},
        "quiet": {"positions_m": [[24, 0]], "height_m": 18},
    }
    flows = {"down": periodic("loud", "quiet"), "up": periodic("quiet", "loud", 0.01)}
    run = assert_drivers_agree(
        {"duration_s": 40, "groups": groups, "flows": flows, "channel": FADING} | ALOHA
    )
    table = run.table("flows").set_index("flow")
    assert_share(table["delivered"]["down"], 2000, chance(30, 6))
    assert_share(table["delivered"]["up"], 2000, chance(30))
    assert (
        table["goodput_bps"]["up"]
        == table["delivered"]["up"] * 800 / 40
        == run.summary["flows.up.goodput_bps"]
    )
    assert run.summary["groups.quiet.delivery_ratio"] == table["delivery_ratio"]["up"]


def test_two_protocols_share_the_air():
    groups = {
        "scheduled": {"count": 2, "access": {"protocol": "tdma"}},
        "random": {"count": 20} | ALOHA,
        "sink": {"count": 1} | ALOHA,
    }
    flows = {
        "steady": {"source": "scheduled", "destination": "sink"},
        "bursts": {"model": "poisson", "rate_hz": 2, "source": "random", "destination": "sink"},
    }
    flows = netsim.run({"duration_s": 60, "groups": groups, "flows": flows}).table("flows").set_index("flow")
    assert flows["delivered"]["bursts"] == 0  # the schedule leaves no gap
    assert flows["delivery_ratio"]["steady"] == pytest.approx(np.exp(-2 * 40 * 0.0032), abs=4 * 0.0043)


def test_two_protocols_share_the_slots():
    def group(count, probability):
        return {"count": count, "access": {"protocol": "slotted_aloha", "probability": probability}}

    groups = {"bold": group(1, 0.5), "shy": group(3, 0.1)}
    run = assert_drivers_agree({"duration_s": 10, "groups": groups, "spectrum": {"slot_s": 0.001}})
    successes = run.table("groups")["successes"]
    assert_share(successes[0], 10_000, 0.5 * 0.9**3)
    assert_share(successes[1], 10_000, 3 * 0.1 * 0.9**2 * 0.5)


def test_a_flood_is_measured_end_to_end():
    chain = {"positions_m": [[25 * hop, 0] for hop in range(5)]}
    scenario = {
        "duration_s": 20,
        "agents": chain,
        "channel": LOSS,
        "routing": {"protocol": "flood", "jitter_s": 0},
    }
    summary = assert_drivers_agree(scenario | ALOHA | {"traffic": periodic(0, 4) | {"rate_hz": 1}}).summary
    assert (summary["delivery_ratio"], summary["mean_hops"], summary["transmissions"]) == (1, 4, 80)
    assert summary["mean_delay_s"] == pytest.approx(4 * 0.0032)
    assert summary["mean_age_s"] == pytest.approx(0.5 + 4 * 0.0032, rel=0.01)


def test_a_team_learns_over_flooded_beacons():
    overrides = {
        "duration_s": 30,
        "warmup_s": 5,
        "radio.tx_power_dbm": -35,
        "traffic.rate_hz": 2,
        "access": {"protocol": "csma"},
    }
    direct = netsim.load_scenario("team_on_air", overrides)
    flooded = assert_drivers_agree(netsim.load_scenario(direct, {"routing.protocol": "flood"})).summary
    assert flooded["mean_hops"] > 1
    assert flooded["mean_nodes_reached"] > netsim.run(direct).summary["mean_nodes_reached"]


@pytest.mark.parametrize(
    "rest",
    [
        ALOHA | {"agents": {"positions_m": [[0, 0], [9, 0]]}, "traffic": periodic(0, 1)},
        {
            "agents": {"positions_m": [[0, 0]]},
            "access": {"protocol": "round_robin"},
            "spectrum": {"slot_s": 0.02, "base_station_m": [9, 0]},
        },
    ],
)
def test_an_agent_can_be_moved_in_three_dimensions(rest):
    simulation = netsim.start({"duration_s": 10, "channel": LOSS} | rest)
    simulation.advance(4)
    simulation.move(0, [0, 0, 100])
    simulation.advance(7)
    simulation.move(0, [0, 0, 1])
    summary = simulation.finish().summary
    assert summary.get("delivered", summary.get("successes")) == 350


def test_fades_last_from_frame_to_frame_as_clarkes_model_says():
    channel = LOSS | {"fading": {"model": "rayleigh", "doppler_hz": 5}}
    scenario = {
        "duration_s": 40,
        "agents": {"positions_m": [[0, 0], [0.5, 0]]},
        "traffic": periodic(0, 1),
        "channel": channel,
    }
    correlations = []
    for replication in range(30):
        power_mw = 10 ** (
            netsim.run(scenario | ALOHA, replication=replication).table("reception")["power_dbm"] / 10
        )
        correlations.append(power_mw.autocorr(2))
    error = np.std(correlations, ddof=1) / np.sqrt(30)
    assert abs(np.mean(correlations) - special.j0(2 * np.pi * 5 * 0.04) ** 2) < 4 * error


@pytest.mark.parametrize(
    ("name", "kind", "overrides"),
    [
        ("coverage", "revision", {"duration_s": 20, "warmup_s": 0}),
        (
            "broadcast",
            "transmission",
            {
                "duration_s": 0.2,
                "traffic": None,
                "access.protocol": "slotted_aloha",
                "spectrum.slot_s": 0.001,
                "spectrum.receiver_distance_m": 25,
            },
        ),
    ],
)
def test_lasting_fades_work_in_teams_and_slots(name, kind, overrides):
    fresh = netsim.load_scenario(name, overrides | {"channel.fading": {"model": "rayleigh"}})
    lasting = assert_drivers_agree(netsim.load_scenario(fresh, {"channel.fading.doppler_hz": 0.1}))
    assert not lasting.table(kind).equals(netsim.run(fresh).table(kind))


def test_a_cheat_gains_over_frames_as_it_does_in_slots():
    in_slots = netsim.load_scenario("greedy", {"spectrum.slot_s": 0.004, "duration_s": 8})
    plain = netsim.run(in_slots).summary
    framed = netsim.run(
        netsim.load_scenario(in_slots, {"groups": {"base": {"count": 1}}, "traffic": {"destination": "base"}})
    ).summary
    assert framed["cheat_payoff_per_slot"] > 1.5 * framed["honest_payoff_per_slot"]
    assert plain["cheat_payoff_per_slot"] > 1.5 * plain["honest_payoff_per_slot"]
