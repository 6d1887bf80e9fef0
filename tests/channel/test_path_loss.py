import math

import numpy as np
import pytest
from scipy import stats

import netsim
from netsim.channel.path_loss.log_distance import LogDistance
from netsim.channel.path_loss.urban_macro import UrbanMacro
from tests.support import assert_drivers_agree, assert_mean, assert_share, reference

ROWS = [row for row in reference("propagation").itertuples() if row.quantity == "rx_power"]
OFF = {"sigma_db": 0}
INH, UMI, UMA, RMA = (f"3gpp_38901_{name}" for name in ("inh_office", "umi", "uma", "rma"))


def scenario_of(path_loss, frequency_hz=5e9, tx_power_dbm=0, shadowing=OFF):
    radio = {"frequency_hz": frequency_hz, "tx_power_dbm": tx_power_dbm}
    return netsim.load_scenario({"radio": radio, "channel": {"path_loss": path_loss, "shadowing": shadowing}})


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row.model}-{row.Index}")
def test_received_power_matches_the_reference(row):
    model = {"model": row.model.replace("friis", "free_space")}
    if row.model == "log_distance":
        model |= {"exponent": 3, "reference_loss_db": 40.045997}
    elif row.model.startswith("3gpp"):
        model["line_of_sight"] = row.condition == "LOS"
    frequency_hz = None if math.isnan(row.frequency_hz) else row.frequency_hz
    channel = netsim.build_channel(scenario_of(model, frequency_hz, row.tx_power_dbm))
    a, b = [0, 0, row.h_tx_m], [row.distance_2d_m, 0, row.h_rx_m]
    power_dbm = channel.mean_power_dbm(a, b)
    assert power_dbm == channel.mean_power_dbm(b, a)
    power = 10 ** (power_dbm / 10 - 3) if row.unit == "W" else power_dbm
    assert power == pytest.approx(row.expected, abs=row.tolerance)


def sight(model, a, b, worlds):
    clear = scenario_of(model | {"line_of_sight": True})
    clear_dbm, scenario = netsim.build_channel(clear).mean_power_dbm(a, b), scenario_of(model)
    return np.array(
        [netsim.build_channel(scenario, world).mean_power_dbm(a, b) == clear_dbm for world in range(worlds)]
    )


@pytest.mark.parametrize(
    ("model", "heights_m", "by_distance"),
    [
        ({"model": "3gpp_38901_inh_office"}, (3, 1), {1: 1, 5: 0.4455, 30: 0.1556}),
        ({"model": "3gpp_38901_inh_office", "office": "open"}, (3, 1), {5: 1, 30: 0.7025, 100: 0.4244}),
        ({"model": "3gpp_38901_umi"}, (10, 1.5), {18: 1, 50: 0.5196, 200: 0.0935}),
        ({"model": "3gpp_38901_uma"}, (25, 1.5), {18: 1, 50: 0.6494, 200: 0.1280}),
        ({"model": "3gpp_38901_uma"}, (25, 22), {200: 0.4162}),
        ({"model": "3gpp_38901_rma"}, (35, 1.5), {10: 1, 200: 0.8270, 2000: 0.1367}),
    ],
)
def test_a_random_line_of_sight_has_the_reports_probability(model, heights_m, by_distance):
    b = [[distance_m, 0, heights_m[1]] for distance_m in by_distance]
    assert_share(sight(model, [0, 0, heights_m[0]], b, 1000).sum(axis=0), 1000, list(by_distance.values()))


def test_line_of_sight_is_consistent_in_space():
    turns = np.array([0, 1, 20, 150]) / 700
    b = np.column_stack([700 * np.cos(turns), 700 * np.sin(turns), np.full(4, 1.5)])
    seen = sight({"model": "3gpp_38901_rma"}, [0, 0, 35], b, 2000)
    cut, correlations = stats.norm.ppf(math.exp(-0.69)), np.exp(-np.linalg.norm(b[1:] - b[0], axis=1) / 60)
    both = [stats.multivariate_normal(cov=[[1, rho], [rho, 1]]).cdf([cut, cut]) for rho in correlations]
    assert_share((seen[:, :1] & seen[:, 1:]).sum(axis=0), 2000, both)


def shadow_fading_db(model, a, b):
    by_name, bare = (netsim.build_channel(scenario_of(model, shadowing=given)) for given in (None, OFF))
    assert (by_name.mean_power_dbm(a, b) == by_name.mean_power_dbm(b, a)).all()
    return by_name.mean_power_dbm(a, b) - bare.mean_power_dbm(a, b)


def level_steps(length_m, count, seed):
    turns = np.random.default_rng(seed).uniform(0, 2 * np.pi, count)
    return length_m * np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])


def scattered_links(heights_m, distance_m, count=4000):
    """Far apart and in every direction, so that they are nearly independent in one world."""
    a = np.random.default_rng(0).uniform([0, 0, heights_m[0]], [1e6, 1e6, heights_m[0]], (count, 3))
    return a, a + level_steps(distance_m, count, 1) + [0, 0, heights_m[1] - heights_m[0]]


@pytest.mark.parametrize(
    ("name", "in_sight", "heights_m", "distance_m", "sigma_db", "decorrelation_m"),
    [
        (INH, True, (3, 1), 100, 3, 10),
        (INH, False, (3, 1), 100, 8.03, 6),
        (UMI, True, (10, 1.5), 500, 4, 10),
        (UMI, False, (10, 1.5), 500, 7.82, 13),
        (UMA, True, (25, 1.5), 500, 4, 37),
        (UMA, False, (25, 1.5), 500, 6, 50),
        (RMA, True, (35, 1.5), 1000, 4, 37),
        (RMA, True, (35, 1.5), 8000, 6, 37),
        (RMA, False, (35, 1.5), 2000, 8, 120),
    ],
)
def test_each_state_has_the_reports_shadow_fading(
    name, in_sight, heights_m, distance_m, sigma_db, decorrelation_m
):
    a, b = scattered_links(heights_m, distance_m)
    ends = np.array([b, b + level_steps(decorrelation_m, len(b), 2)])
    here, moved = shadow_fading_db({"model": name, "line_of_sight": in_sight}, a, ends) / sigma_db
    assert_mean(here, 0)
    assert_mean(here**2, 1)
    assert_mean(here * moved, math.exp(-1))


def test_shadow_fading_follows_a_random_state():
    a, b = scattered_links((10, 1.5), 50)
    clear_dbm, drawn_dbm = (
        netsim.build_channel(scenario_of({"model": UMI, "line_of_sight": state})).mean_power_dbm(a, b)
        for state in (True, "random")
    )
    outage, seen = shadow_fading_db({"model": UMI}, a, b) < -5, clear_dbm == drawn_dbm
    assert_share(outage[seen].sum(), seen.sum(), stats.norm.cdf(-5 / 4))
    assert_share(outage[~seen].sum(), (~seen).sum(), stats.norm.cdf(-5 / 7.82))


def test_given_shadowing_replaces_the_reports():
    a, b = scattered_links((10, 1.5), 50)
    given, bare = (
        netsim.build_channel(scenario_of({"model": UMI}, shadowing=shadowing)).mean_power_dbm(a, b)
        for shadowing in ({"sigma_db": 2, "decorrelation_m": 5}, OFF)
    )
    assert_mean((given - bare) ** 2, 4)


def test_a_high_terminal_draws_its_environment_height():
    a, b = scattered_links((25, 22.5), 1200)
    channel = netsim.build_channel(scenario_of({"model": UMA, "line_of_sight": True}, 1e9))
    losses_db, counts = np.unique(-channel.mean_power_dbm(a, b).round(3), return_counts=True)
    # Surroundings of 1 or 12 m leave the breakpoint beyond the link.
    breakpoints_m = np.array([min(1200, 4 * (25 - at) * (22.5 - at) / 0.3) for at in (1, 15, 18, 21)])
    assert losses_db == pytest.approx(
        28 + 40 * math.log10(1200) - 9 * np.log10(breakpoints_m**2 + 2.5**2), abs=0.01
    )
    odds = 0.95**1.5 * 1.25 * 12**3 * math.exp(-1200 / 150)
    assert_share(counts[1:], len(a), odds / (1 + odds) / 4)


def test_a_terminal_may_be_above_its_street_station():
    channel = netsim.build_channel(scenario_of({"model": UMI, "line_of_sight": False}, 1e9))
    expected_db = 22.4 + 35.3 * math.log10(math.hypot(200, 10)) - 0.3 * (20 - 1.5)
    assert channel.mean_power_dbm([0, 0, 10], [200, 0, 20]) == pytest.approx(-expected_db)


@pytest.mark.parametrize(
    ("name", "heights_m", "distance_m", "mend"),
    [
        ("two_ray_ground", (10, 0), 50, r"agents\.height_m"),
        ("two_ray_ground", (10, 0.001), 50, "log_distance"),
        (UMI, (10, 0), 50, r"agents\.height_m"),
        (UMI, (1.01, 1.01), 100, "at 1.01 and 1.01 m .* two_ray_ground or log_distance$"),
        (UMI, (1.5, 1.5), 100, "two_ray_ground.*peer_links"),
        (UMI, (25, 1.5), 100, "base station at 8 to 12 m"),
        (UMI, (10, 1.5), 6000, "6000 m .* log_distance"),
        (UMA, (25, 120), 500, "free_space"),
        (UMA, (1.5, 120), 500, "free_space"),
        (RMA, (1.5, 1.5), 500, "two_ray_ground"),
        (RMA, (35, 0.3), 500, "terminal at 1 to 10 m"),
        (RMA, (35, 1.5), 6000, "5 km"),
        (INH, (3, 1), 200, "150 m.* log_distance"),
        (INH, (1, 40), 20, "one floor"),
    ],
)
def test_a_link_outside_a_models_range_is_refused(name, heights_m, distance_m, mend):
    channel = netsim.build_channel(scenario_of({"model": name}))
    with pytest.raises(netsim.InputError, match=mend):
        channel.mean_power_dbm([0, 0, heights_m[0]], [distance_m, 0, heights_m[1]])


@pytest.mark.parametrize("name", [UMA, RMA])
def test_terminals_in_a_cell_hear_each_other_as_in_a_street(name):
    a, b = scattered_links((1.5, 1.5), 80, 50)
    own, street = (
        netsim.build_channel(scenario_of({"model": model, "peer_links": True}, shadowing=None))
        for model in (name, UMI)
    )
    assert (own.mean_power_dbm(a, b) == street.mean_power_dbm(a, b)).all()
    with pytest.raises(netsim.InputError, match="outside this model"):
        own.mean_power_dbm([0, 0, 0.5], [80, 0, 0.5])


def test_a_base_station_makes_a_cell():
    assert UrbanMacro(model=UMA).among([25, 1.5]).peer_links
    assert not UrbanMacro(model=UMA).among([1.5]).peer_links
    assert not UrbanMacro(model=UMA, peer_links=False).among([25]).peer_links


@pytest.mark.parametrize(
    ("frequency_hz", "mend"), [(2440, "2440e6"), (2.44e6, "2440000e3"), (2.44e12, "2.44e9")]
)
def test_a_frequency_in_another_unit_is_refused(frequency_hz, mend):
    for model in ({"model": "free_space"}, {"model": "log_distance", "exponent": 2}, {"model": UMI}):
        with pytest.raises(netsim.InputError, match=f"radio.frequency_hz: .*{mend}"):
            netsim.build_channel(scenario_of(model, frequency_hz))


@pytest.mark.parametrize(
    "model",
    [
        {"model": "log_distance", "exponent": 2, "reference_loss_db": -40},
        {"model": "log_distance", "exponent": 2, "reference_distance_m": 0.001},
        {"model": "python", "function": lambda distance_m: -40 - distance_m},
    ],
)
def test_a_gain_is_refused(model):
    with pytest.raises(netsim.InputError, match=r"a gain|0 dB or more"):
        netsim.build_channel(scenario_of(model)).mean_power_dbm([0, 0], [10, 0])


def test_a_users_logarithm_levels_off_at_no_loss():
    model = {"model": "python", "function": lambda distance_m: 40 + 20 * math.log10(distance_m + 1e-9)}
    assert netsim.build_channel(scenario_of(model)).mean_power_dbm([0, 0], [0, 0]) == 0


@pytest.mark.parametrize(("knows_tx_power", "near_dbm"), [(True, 0), (False, 20)])
def test_a_fitted_line_is_a_gain_only_if_its_power_is_unknown(knows_tx_power, near_dbm):
    line = LogDistance(model="log_distance", exponent=4, reference_loss_db=-20)
    channel = netsim.build_channel(scenario_of({"model": "free_space"}))
    channel.propagation = channel.propagation._replace(path_loss=line.build_fitted(knows_tx_power))
    assert channel.mean_power_dbm([0, 0], [[1, 0], [100, 0]]) == pytest.approx([near_dbm, -60])


def test_a_frequency_outside_the_report_is_refused():
    with pytest.raises(netsim.InputError, match=r"radio\.frequency_hz"):
        netsim.build_channel(scenario_of({"model": "3gpp_38901_rma"}, 60e9))


def test_agents_stand_at_their_height():
    overrides = {"channel.path_loss.model": "two_ray_ground", "radio.frequency_hz": 2.4e9, "duration_s": 5}
    with pytest.raises(netsim.InputError, match="too low"):
        netsim.run(netsim.load_scenario("coverage", overrides))
    assert_drivers_agree(netsim.load_scenario("coverage", overrides | {"agents.height_m": 0.3}))


def test_a_users_function_runs_like_the_built_in_one(tmp_path):
    def by_distance(distance_m):
        return float(np.interp(math.log10(max(distance_m, 1)), [0, 4], [50, 170]))

    (tmp_path / "mine.py").write_text(
        "import math\ndef loss(a, b):\n    return 50 + 30 * math.log10(max(math.dist(a, b), 1))\n"
    )
    models = [
        {"model": "log_distance", "exponent": 3, "reference_loss_db": 50},
        {"model": "python", "function": f"{tmp_path / 'mine.py'}:loss"},
        {"model": "python", "function": by_distance},
    ]
    scenarios = [
        netsim.load_scenario("coverage", {"channel.path_loss": model, "duration_s": 5}) for model in models
    ]
    built_in, named, passed = (assert_drivers_agree(scenario) for scenario in scenarios)
    assert built_in.summary == named.summary == passed.summary

    named.save(tmp_path / "named")
    passed.save(tmp_path / "passed")
    (tmp_path / "mine.py").unlink()
    assert netsim.run(tmp_path / "named").summary == netsim.load_run(tmp_path / "passed").summary
    with pytest.raises(netsim.InputError, match="by_distance> was passed in Python"):
        netsim.run(tmp_path / "passed")


def interrupted(distance_m):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (
            lambda distance_m: math.log10(distance_m),
            netsim.InputError,
            r"between \(1.0, 2.0, 0.0\).*ValueError",
        ),
        (lambda distance_m: math.nan, netsim.InputError, "the loss is nan"),
        (lambda a, b: None, netsim.InputError, "TypeError"),
        (lambda a, b, c: 0, netsim.InputError, "must be a function of"),
        (interrupted, KeyboardInterrupt, None),
    ],
)
def test_a_failure_in_a_users_function_stops_the_work(function, error, message):
    with pytest.raises(error, match=message):
        netsim.build_channel(scenario_of({"model": "python", "function": function})).mean_power_dbm(
            [1, 2], [1, 2]
        )
