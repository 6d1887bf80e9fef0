"""Connected coverage and rendezvous, against potentials written out from their definitions."""

import itertools

import numpy as np
import pytest
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

import netsim
from netsim.simulation.channels import floor_plan_of
from netsim.simulation.team_parts import TeamParts
from tests.support import assert_drivers_agree, assert_mean, write_map

SMALL = {"world.size_m": [5, 3], "agents.count": 2, "duration_s": 300, "learning.temperature": 2}
WEAK = {"game.sensing_radius_m": 1, "game.base_m": [0, 0], "game.link_weight": 4, "radio.tx_power_dbm": -30}
CELLS_M = np.array(list(itertools.product(range(3), range(5))))[:, ::-1] + 0.5


def connected_potential(channel, positions_m, base_m=(0, 0)):
    covered = (cdist(positions_m, CELLS_M) <= 1).any(axis=0).sum()
    return covered + 4 * channel.link_probability(base_m, positions_m).sum()


def check_log(run, potential):
    """Each trial's true gain is the change in the potential, and is believed when all are heard."""
    positions_m = run.table("start")[["x_m", "y_m"]].to_numpy(copy=True)
    revisions = run.table("revision")
    for row in revisions.itertuples():
        before = potential(positions_m)
        positions_m[row.agent] = row.trial_x_m, row.trial_y_m
        assert row.true_gain == pytest.approx(potential(positions_m) - before, abs=1e-9)
        assert row.missed or row.believed_gain == row.true_gain
        positions_m[row.agent] = row.x_m, row.y_m
        assert row.potential == pytest.approx(potential(positions_m), abs=1e-9)
    assert (revisions["believed_gain"] != revisions["true_gain"]).any()


@pytest.mark.parametrize("replication", [0, 3])
def test_connected_coverage_is_a_potential_game_in_each_replications_world(replication):
    scenario = netsim.load_scenario("connected_coverage", SMALL | WEAK | {"radio.tx_power_dbm": -35})
    channel = netsim.build_channel(scenario, replication)
    run = assert_drivers_agree(scenario, replication=replication)
    check_log(run, lambda positions_m: connected_potential(channel, positions_m))
    expected = [connected_potential(channel, np.array(pair)) for pair in itertools.product(CELLS_M, repeat=2)]
    parts = TeamParts(scenario, floor_plan_of(scenario), None)
    assert parts.game.least_maximum > 0  # found for one world, it must not leak into another
    np.testing.assert_allclose(parts.game_in(replication).potentials, expected)
    assert parts.game_in(replication).least_maximum == pytest.approx(max(expected))
    own = TeamParts(run.scenario, floor_plan_of(scenario), None)
    np.testing.assert_allclose(own.game.potentials, expected)
    ends_m = run.table("agents")[["x_m", "y_m"]]
    np.testing.assert_allclose(
        run.table("base_links")["probability"], channel.link_probability([0, 0], ends_m)
    )


@pytest.mark.parametrize("walled", [False, True])
def test_rendezvous_is_a_potential_game_over_walking_distances(tmp_path, walled):
    drawing = "..... .###. ...#." if walled else "..... ..... ....."
    world = {"map": write_map(tmp_path, drawing, 0.3)} if walled else {"size_m": [1.5, 0.9]}
    overrides = {
        "world": world | {"cell_m": 0.3},
        "agents.count": 4,
        "duration_s": 100,
        "learning.temperature": 1,
    }
    scenario = netsim.load_scenario(
        "rendezvous", overrides | {"links": {"model": "constant", "probability": 0.7}}
    )
    cells_m = 0.3 * CELLS_M[np.array(list("".join(drawing.split()[::-1]))) == "."]
    walks_m = 0.3 * csgraph.shortest_path(cdist(cells_m, cells_m) < 0.31, unweighted=True)

    def potential(positions_m):
        cells = cdist(positions_m, cells_m).argmin(axis=1)
        return -walks_m[np.ix_(cells, cells)].sum() / 2

    check_log(assert_drivers_agree(scenario), potential)


@pytest.mark.parametrize("name", ["connected_coverage", "rendezvous"])
def test_perfect_links_give_the_gibbs_law(name):
    overrides = {
        "world": {"size_m": [5, 3]},
        "channel.wall_loss_db": None,
        "links.model": "perfect",
        "learning.trial": "balanced",
        "warmup_s": 200,
    }
    overrides |= SMALL | {"duration_s": 5000, "channel.seed": 4, "log.events": "none"}
    scenario = netsim.load_scenario(name, overrides | (WEAK if name != "rendezvous" else {}))
    channel, pairs = netsim.build_channel(scenario), np.array(list(itertools.product(CELLS_M, repeat=2)))
    potentials = np.array(
        [
            -abs(pair[0] - pair[1]).sum() if name == "rendezvous" else connected_potential(channel, pair)
            for pair in pairs
        ]
    )
    law = np.exp(potentials / 2) / np.exp(potentials / 2).sum()
    summaries = [netsim.run(scenario, replication=n).summary for n in range(40)]
    assert_mean(
        [[summary["mean_potential"], summary["maximizer_fraction"]] for summary in summaries],
        [law @ potentials, law[potentials > potentials.max() - 1e-9].sum()],
    )


def test_a_process_moves_the_base_and_the_team_follows():
    def carry(simulation):
        yield simulation.env.timeout(150)
        simulation.move_base([5, 3])
        simulation.switch_off(1)
        assert simulation.potential == pytest.approx(
            connected_potential(channel, simulation.positions_m[:1], [5, 3])
        )

    overrides = SMALL | WEAK | {"learning.temperature": 0.2, "channel.shadowing": None}
    scenario = netsim.load_scenario("connected_coverage", overrides)
    channel = netsim.build_channel(scenario)
    run = assert_drivers_agree(scenario, processes=[carry])
    late = run.table("revision", start_s=150)
    expected = [connected_potential(channel, [end_m], [5, 3]) for end_m in late[["x_m", "y_m"]].to_numpy()]
    np.testing.assert_allclose(late["potential"], expected)
    assert late[["x_m", "y_m"]].mode().iloc[0].tolist() == [3.5, 1.5]
    assert run.table("base_move").iloc[0, :4].tolist() == [150, -1, 5, 3]
    assert run.summary["maximizer_fraction"] is None
    assert netsim.run(scenario).table("base").iloc[0].tolist() == [0, 0, 0]


def test_robots_that_all_hear_meet_and_one_that_is_off_is_left_out():
    simulation = netsim.start(netsim.load_scenario("rendezvous", {"links.model": "perfect"}))
    simulation.switch_off(0)
    start_m = simulation.positions_m[0]
    assert simulation.finish().summary["maximizer_fraction"] > 0
    assert (simulation.positions_m[0] == start_m).all()


def test_what_these_games_need_is_asked_for(tmp_path):
    with pytest.raises(netsim.InputError, match="channel: missing"):
        netsim.run(netsim.load_scenario("connected_coverage", {"channel": None, "links.model": "perfect"}))
    parted = {"world.map": write_map(tmp_path, ".#."), "agents": {"positions_m": [[0.5, 0.5], [2.5, 0.5]]}}
    with pytest.raises(netsim.InputError, match="cannot meet"):
        netsim.run(netsim.load_scenario("rendezvous", parted))
    with pytest.raises(netsim.InputError, match="no base station"):
        netsim.start("rendezvous").move_base([1, 1])
