import json

import numpy as np
import pytest

import netsim
from tests.calibration.synthetic import covariance, line_dbm, survey
from tests.support import ROOT, assert_drivers_agree, assert_mean, command

TABLE = survey(0, 80, side_m=30)
STORED = ROOT / "tests" / "stored" / "fitted_channel_v1.json"


def scenario_of(path, **more):
    return netsim.load_scenario({"radio": {"tx_power_dbm": 7}, "channel": {"fitted": path, **more}})


def worlds(scenario, a, b, count=400):
    return np.array([netsim.build_channel(scenario, world).mean_power_dbm(a, b) for world in range(count)])


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    fit, path = netsim.fit_channel(TABLE, (0, 0), tx_power_dbm=7), tmp_path_factory.mktemp("fit") / "a.json"
    fit.save(path)
    return fit.summary, path


def test_links_to_the_radio_follow_the_gaussian_process_given_the_measurements(fitted):
    summary, path = fitted
    kernel = summary["shadowing_sigma_db"], summary["decorrelation_m"]
    measured_m = TABLE[["x", "y"]].to_numpy()
    new_m = np.array([*measured_m[:4], [8, 8], [-11, 3], [18, 0], [900, 0]])

    def mean_power_dbm(points_m):
        return line_dbm(points_m, summary["exponent"]) + 40 + summary["reference_power_dbm"]

    between = covariance(new_m, measured_m, *kernel)
    noise = summary["fading_sigma_db"] ** 2 * np.eye(len(TABLE))
    weights = between @ np.linalg.inv(covariance(measured_m, measured_m, *kernel) + noise)
    residual_db = TABLE["power"] - summary["fading_mean_db"] - mean_power_dbm(measured_m)
    expected_dbm = mean_power_dbm(new_m) + weights @ residual_db
    drawn_dbm = worlds(scenario_of(path), [0, 0], new_m)
    variance = kernel[0] ** 2 - (weights * between).sum(axis=1)
    assert_mean(drawn_dbm[:, 4:], expected_dbm[4:])
    assert_mean((drawn_dbm - expected_dbm)[:, 4:] ** 2, variance[4:])
    # Exactly where a reading was taken, the raster rounds off a peak. It may add 0.2 σ, as the manual says.
    assert (((drawn_dbm - expected_dbm) ** 2).mean(axis=0) - variance)[:4].max() < (0.2 * kernel[0]) ** 2

    # A link between two places far from the radio has the fitted parameters, and nothing more.
    elsewhere_db = worlds(scenario_of(path), [500, 0], [510, 0]) - mean_power_dbm([[10, 0]])
    assert_mean(elsewhere_db, 0)
    assert_mean(elsewhere_db**2, kernel[0] ** 2)


def test_a_fitted_world_is_reciprocal_and_continuous_at_the_radio(fitted):
    channel = netsim.build_channel(scenario_of(fitted[1]))
    a, b = np.random.default_rng(0).uniform(-20, 20, (2, 200, 2))
    a[:100], b[0] = 0, 0
    assert (channel.mean_power_dbm(a, b) == channel.mean_power_dbm(b, a)).all()
    assert np.std(channel.mean_power_dbm([0, 0], b) - channel.mean_power_dbm([0.001, 0], b)) < 0.3


def test_each_of_several_radios_has_its_own_measurements(tmp_path):
    wide = TABLE.assign(b=survey(1, 80, side_m=30)["power"].to_numpy() - 3)
    wide["b"] += line_dbm(wide[["x", "y"]] - [2, 0]) - line_dbm(survey(1, 80, side_m=30)[["x", "y"]])
    radios = {"power": (0, 0), "b": (2, 0)}
    fit = netsim.fit_channel(wide, radios, power=list(radios), tx_power_dbm=7)
    fit.save(tmp_path / "two.json")
    for name, position_m in radios.items():
        drawn_dbm = worlds(scenario_of(tmp_path / "two.json"), position_m, [[9, 9], [-5, 12]], 100)
        expected_dbm = fit.predict([[9, 9], [-5, 12]], radio=name)["mean_dbm"].to_numpy()
        assert_mean(drawn_dbm + fit.summary["fading_mean_db"], expected_dbm)


def test_power_is_continuous_between_radios_and_from_one_to_another(tmp_path):
    contents = json.loads(STORED.read_text())
    (radio,) = contents["radios"]
    contents["radios"] = [
        radio | {"name": name, "position_m": [x_m, 0.0, 0.0], "residual_db": [level_db] * len(radio["x_m"])}
        for name, x_m, level_db in [("a", 0.0, 15.0), ("b", 2.0, -15.0), ("c", 5.0, 15.0)]
    ]
    (tmp_path / "three.json").write_text(json.dumps(contents))
    channel = netsim.build_channel(scenario_of(tmp_path / "three.json"))
    millimeters = np.column_stack([np.arange(-1000, 6001) / 1000, np.zeros(7001)])
    # A step of shadowing is Gaussian, and six deviations bound 28,000 of them. The radios differ by 30 dB.
    sigma_db, decorrelation_m = contents["shadowing"].values()
    most_db = 6 * sigma_db * np.sqrt(2 * 0.001 / decorrelation_m) + 0.2
    for other_m in ([3, 8], [0, 0], [2, 0], [2.001, 0]):
        assert abs(np.diff(channel.mean_power_dbm(other_m, millimeters))).max() < most_db < 1.5


def test_a_team_runs_on_a_fitted_channel_and_repeats_from_its_own_copy(fitted, tmp_path):
    path = tmp_path / "channel.json"
    path.write_bytes(fitted[1].read_bytes())
    scenario = netsim.load_scenario("coverage", {"channel": {"fitted": path}, "duration_s": 5})
    assert scenario.channel.fading is not None
    assert set(scenario.to_dict()["channel"]) == {"fitted"}
    assert (
        netsim.load_scenario(scenario, {"channel.fitted": STORED}).channel.shadowing
        != scenario.channel.shadowing
    )
    run = assert_drivers_agree(scenario)
    run.save(tmp_path / "run")
    path.unlink()
    assert netsim.run(tmp_path / "run").summary == run.summary


def test_a_file_of_format_version_1_opens():
    saved = json.loads(STORED.read_text())
    scenario = scenario_of(STORED)
    assert scenario.channel.shadowing.sigma_db == saved["shadowing"]["sigma_db"]
    assert scenario.channel.fading.model == saved["fading"]["model"]
    (radio,) = saved["radios"]
    sites_m = np.column_stack([radio["x_m"], radio["y_m"]])
    line = line_dbm(sites_m, saved["path_loss"]["exponent"]) + 47 - saved["path_loss"]["reference_loss_db"]
    shadows = covariance(sites_m, sites_m, *saved["shadowing"].values())
    noise = saved["scatter_db"] ** 2 * np.eye(len(sites_m))
    expected_dbm = line + shadows @ np.linalg.solve(shadows + noise, radio["residual_db"])
    assert_mean(worlds(scenario, radio["position_m"], sites_m, 60), expected_dbm)


@pytest.mark.parametrize(
    ("more", "edit", "message"),
    [
        ({"wall_loss_db": 3}, str, "channel.wall_loss_db: .*already includes the walls"),
        ({"path_loss": {"model": "free_space"}}, str, "channel.path_loss: .*already gives it"),
        ({}, lambda text: text[:-50], "channel.fitted: .*not a whole JSON"),
        ({}, lambda text: text.replace('"format_version":1', '"format_version":3'), "upgrade netsim"),
        ({}, lambda text: text.replace('"y_m":[', '"y_m":[1,'), "damaged at radios.0"),
        ({}, lambda text: "[]", "not a fitted channel"),
    ],
)
def test_a_wrong_use_of_a_fitted_channel_is_refused(tmp_path, more, edit, message):
    (tmp_path / "a.json").write_text(edit(STORED.read_text()))
    with pytest.raises(netsim.InputError, match=message):
        scenario_of(tmp_path / "a.json", **more)


def test_a_fit_to_distances_asks_for_a_decorrelation_distance(tmp_path):
    fit = netsim.fit_channel(TABLE.assign(d=np.hypot(TABLE["x"], TABLE["y"])), distance="d", tx_power_dbm=7)
    fit.save(path := tmp_path / "a.json")
    with pytest.raises(netsim.InputError, match=r"channel\.shadowing: missing.*decorrelation_m"):
        scenario_of(path)
    channel = netsim.build_channel(scenario_of(path, shadowing={"sigma_db": 0, "decorrelation_m": 1}))
    assert channel.mean_power_dbm([0, 0], [6, 8]) == pytest.approx(fit.predict([10])["mean_dbm"][0])


def test_without_a_transmit_power_a_fit_serves_only_the_measured_one(fitted, tmp_path):
    with pytest.warns(netsim.ModelWarning, match="--tx-power-dbm"):
        netsim.fit_channel(TABLE, (0, 0)).save(path := tmp_path / "a.json")
    with pytest.warns(netsim.ModelWarning, match="power of the measurements"):
        channel = netsim.build_channel({"channel": {"fitted": path}})
    expected_dbm = netsim.build_channel(scenario_of(fitted[1])).mean_power_dbm([0, 0], [6, 8])
    assert channel.mean_power_dbm([0, 0], [6, 8]) == pytest.approx(expected_dbm)
    with pytest.raises(netsim.InputError, match=r"radio\.tx_power_dbm: .*--tx-power-dbm"):
        netsim.build_channel(scenario_of(path))
    team = netsim.load_scenario("coverage", {"channel": {"fitted": path}, "radio.tx_power_dbm": 0})
    with pytest.raises(netsim.InputError, match=r"designing .*--tx-power-dbm"):
        netsim.design(team, 0.5)


def test_the_map_of_a_fit_without_heights_is_the_same_at_any_height(fitted):
    raised = netsim.load_scenario(scenario_of(fitted[1]), {"agents.height_m": 3})
    expected_dbm = netsim.link_map(scenario_of(fitted[1]), step_m=2).mean_power_dbm
    assert netsim.link_map(raised, step_m=2).mean_power_dbm == pytest.approx(expected_dbm)


def test_fit_then_look_on_the_command_line(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE[:30].round(3).rename(columns={"power": "$^$"}).to_csv("log.csv")
    fit = ["fit", "log.csv", "--transmitter", "0,0", "--power", "$^$", "--out", "channel.json"]
    assert command(*fit, "--tx-power-dbm", "-4", "--json") == 0
    assert json.loads(capsys.readouterr().out) == netsim.fit_channel(TABLE[:30].round(3), (0, 0)).summary
    assert command(*fit, "--tx-power-dbm", "0") == 2
    assert "--overwrite" in capsys.readouterr().err

    (tmp_path / "site.toml").write_text('[channel]\nfitted = "channel.json"\n')
    assert command("map", "site.toml", "--step-m", "1") == 0
    written = {"channel.json", "channel.png", "link_map.png", "link_map.npz"}
    assert {path.name for path in tmp_path.iterdir()} == written | {"log.csv", "site.toml"}
    expected = netsim.link_map("site.toml", (0, 0), step_m=1).link_probability
    assert (np.load("link_map.npz")["link_probability"] == expected).all()


def test_a_loaded_scenario_follows_a_fit_that_is_saved_again(tmp_path):
    contents, path = json.loads(STORED.read_text()), tmp_path / "channel.json"
    path.write_text(json.dumps(contents))
    scenario = netsim.load_scenario({"channel": {"fitted": path}})
    before_dbm = netsim.build_channel(scenario).mean_power_dbm([0, 0], [3, 4])
    contents["path_loss"]["reference_loss_db"] += 7
    path.write_text(json.dumps(contents))
    assert netsim.build_channel(scenario).mean_power_dbm([0, 0], [3, 4]) == pytest.approx(before_dbm - 7)


def test_agents_are_by_default_at_the_height_of_a_fits_readings(tmp_path):
    netsim.fit_channel(TABLE, (0, 0, 6), height_m=1.5, tx_power_dbm=7).save(tmp_path / "fit.json")
    plain = netsim.load_scenario({"radio": {"tx_power_dbm": 7}})
    fitted = netsim.load_scenario(plain, {"channel.fitted": tmp_path / "fit.json"})
    assert netsim.build_channel(fitted).height_m == 1.5
    assert netsim.build_channel(netsim.load_scenario(fitted, {"agents.height_m": 0})).height_m == 0
