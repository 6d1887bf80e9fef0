import numpy as np
import pytest
from scipy import stats

import netsim
from netsim.channel.fading import Nakagami, Rayleigh, Rician
from tests.support import assert_mean, assert_share, reference, write_map

FLAT = {"model": "log_distance", "exponent": 0, "reference_loss_db": 0}
SHADOWED = {"channel": {"path_loss": FLAT, "shadowing": {"sigma_db": 6, "decorrelation_m": 5}}}
LINKS = list(reference("link_probability").itertuples())


def channel_with_margin(row, **more):
    parameter = {"rayleigh": {}, "rician": {"k_db": row.k_db_or_m}, "nakagami": {"m": row.k_db_or_m}}
    fading = {"model": row.fading, **parameter[row.fading]}
    radio = {"tx_power_dbm": row.margin_db, "noise_dbm": -10, "threshold_db": 10}
    return netsim.load_scenario({"radio": radio, "channel": {"path_loss": FLAT, "fading": fading, **more}})


@pytest.mark.parametrize("row", [row for row in LINKS if not row.shadowing_sigma_db])
def test_exact_and_sampled_links_match_the_reference(row):
    channel = netsim.build_channel(channel_with_margin(row))
    assert channel.link_probability([0, 0], [3, 4]) == pytest.approx(row.probability, rel=1e-8)
    up = channel.sample_power_dbm([0, 0], np.ones((100_000, 2))) >= 0
    assert_share(up.sum(), up.size, row.probability)


@pytest.mark.parametrize("row", [row for row in LINKS if row.shadowing_sigma_db])
def test_links_averaged_over_shadowing_match_the_reference(row):
    scenario = channel_with_margin(row, shadowing={"sigma_db": row.shadowing_sigma_db, "decorrelation_m": 1})
    a, b = np.random.default_rng(0).uniform(0, 1e4, (2, 3000, 2))
    worlds = [netsim.build_channel(scenario, world).link_probability(a, b).mean() for world in range(40)]
    assert_mean(worlds, row.probability)


@pytest.mark.parametrize(
    "law",
    [Rayleigh(model="rayleigh")]
    + [Rician(model="rician", k_db=k_db) for k_db in (-100, 3, 20, 40)]
    + [Nakagami(model="nakagami", m=m) for m in (0.5, 4, 10_000)],
)
def test_fading_tables_hold_far_into_both_tails(law):
    gain, table = law.distribution(), law.build()
    assert gain.mean() == pytest.approx(1)
    for tail in (1e-15, 1e-7, 1e-3, 0.02, 0.3):
        for least, log_odds in (
            (gain.isf(tail), stats.logistic.ppf(tail)),
            (gain.ppf(tail), stats.logistic.isf(tail)),
        ):
            assert table.log_odds_up(-10 * np.log10(least)) == pytest.approx(log_odds, abs=1e-5)
        assert table.power_gain(tail) == pytest.approx(gain.isf(tail), rel=1e-5)
        assert table.power_gain(1 - tail) == pytest.approx(gain.ppf(1 - (1 - tail)), rel=1e-4, abs=0)


def test_log_distance_starts_from_free_space_and_is_flat_inside_the_reference():
    tables = {
        "radio": {"frequency_hz": 2398339664},
        "channel": {"path_loss": {"model": "log_distance", "exponent": 3}},
    }
    ends = [[0, 0, 0], [0.5, 0, 0], [10, 0, 0], [0, 60, 80]]
    expected = -40.045997 - np.array([0, 0, 30, 60])
    assert netsim.build_channel(tables).mean_power_dbm([0, 0], ends) == pytest.approx(expected, abs=1e-5)
    with pytest.raises(netsim.InputError, match="frequency_hz"):
        netsim.build_channel({"channel": tables["channel"]})


def test_each_wall_costs_its_loss(tmp_path):
    world = {"map": write_map(tmp_path, "....#......?.... " * 8, 0.25)}
    channel = netsim.build_channel({"world": world, "channel": {"path_loss": FLAT, "wall_loss_db": 7}})
    assert channel.mean_power_dbm([0.2, 1], [[0.7, 1], [2, 1], [3.8, 1]]) == pytest.approx([0, -7, -14])


@pytest.mark.parametrize(
    "path_loss",
    [
        FLAT,
        {"model": "free_space"},
        {"model": "two_ray_ground"},
        {"model": "python", "function": abs},
        {"model": "3gpp_38901_inh_office", "line_of_sight": True},
    ],
)
def test_a_map_asks_what_its_walls_cost(path_loss):
    scenario = netsim.load_scenario("office", {"channel": {"path_loss": path_loss}})
    with pytest.raises(netsim.InputError, match="wall_loss_db: missing"):
        netsim.build_channel(scenario)
    answered = netsim.build_channel(netsim.load_scenario(scenario, {"channel.wall_loss_db": 0}))
    assert answered.propagation.wall_loss_db == 0


def test_the_indoor_model_has_its_walls_already():
    scenario = netsim.load_scenario("office", {"channel.path_loss": {"model": "3gpp_38901_inh_office"}})
    with pytest.raises(netsim.InputError, match="already includes"):
        netsim.build_channel(scenario)
    alone = netsim.build_channel(netsim.load_scenario(scenario, {"channel.wall_loss_db": None}))
    assert alone.propagation.wall_loss_db == 0


@pytest.mark.parametrize("world", [{}, {"world": {"size_m": [9, 9]}}])
def test_a_wall_loss_needs_a_map(world):
    with pytest.raises(netsim.InputError, match="wall_loss_db: there are no walls"):
        netsim.build_channel(world | {"channel": {"path_loss": FLAT, "wall_loss_db": 3}})


def test_shadowing_is_reciprocal_and_free_of_query_order():
    a, b = np.random.default_rng(0).uniform(-1e6, 1e6, (2, 500, 2))
    first = netsim.build_channel(SHADOWED).mean_power_dbm(a, b)
    assert (netsim.build_channel(SHADOWED).mean_power_dbm(b[::-1], a[::-1]) == first[::-1]).all()


def test_shadowing_across_seeds():
    scenario = netsim.load_scenario(SHADOWED)
    a = [[0, 0], [0, 0], [0, 0], [1, 0], [3, 4], [0, 12], [3, 0]]
    b = [[900, 0], [0, 0], [2, 0], [900, 0], [900, 0], [900, 0], [900, 4]]
    shadows = np.array(
        [netsim.build_channel(scenario, world).mean_power_dbm(a, b) / 6 for world in range(4000)]
    )
    assert_mean(shadows, 0)
    assert_mean(shadows**2, 1)
    assert_mean(shadows[:, :1] * shadows[:, 3:], np.exp(-np.array([1, 5, 12, 3 + 4]) / 5))
    assert stats.kstest(shadows[:, 0], "norm").pvalue > 1e-5


@pytest.mark.parametrize("seed", range(5))
def test_shadowing_within_one_seed(seed):
    channel = netsim.build_channel(SHADOWED | {"seed": seed})
    a = np.random.default_rng(0).uniform(0, 3000, (20_000, 2))
    here = channel.mean_power_dbm(a, [-500, -500])
    assert here.std() == pytest.approx(6, rel=0.1)
    for step_m in (1, 5, 15):
        moved = channel.mean_power_dbm(a + np.array([step_m, 0]), [-500, -500])
        assert np.corrcoef(here, moved)[0, 1] == pytest.approx(np.exp(-step_m / 5), abs=0.12)


def test_a_channel_seed_fixes_the_world():
    def power(overrides, replication):
        channel = netsim.build_channel(netsim.load_scenario(SHADOWED, overrides), replication)
        return channel.mean_power_dbm([0, 0], [9, 9])

    assert power({}, 0) != power({}, 1)
    assert power({"channel.seed": 4}, 0) == power({"channel.seed": 4, "seed": 8}, 1)


@pytest.mark.parametrize("bad", [[1], [np.nan, 0], "here", np.zeros((4, 2))])
def test_bad_positions_are_refused(bad):
    with pytest.raises(netsim.InputError, match="positions"):
        netsim.build_channel(SHADOWED).mean_power_dbm(bad, np.zeros((3, 2)))
