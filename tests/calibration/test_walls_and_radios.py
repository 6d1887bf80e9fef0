import json

import numpy as np
import pandas as pd
import pytest
from scipy import linalg

import netsim
from tests.calibration.synthetic import covariance, line_dbm
from tests.support import ROOT, STANDARD_ERRORS, assert_mean, outside_data, write_map

RADIOS_M = {"a": (2, 2), "b": (12, 9), "c": (22, 3), "d": (16, 1)}
OFFSETS_DB = np.array([0, 5, -4, 0])
WALLS_X_M, WALLS_M = np.array([5, 10, 14, 19]), np.array([0.1, 0.6, 0.1, 0.3])


def true_dbm(source_m, points_m, wall_db, wall_db_per_m):
    """Across a row of rooms."""
    crossed = (source_m[0] < WALLS_X_M) != (points_m[:, :1] < WALLS_X_M)
    slant = np.linalg.norm(points_m - source_m, axis=1) / abs(points_m[:, 0] - source_m[0])
    return (
        line_dbm(points_m - source_m, 2)
        - wall_db * crossed.sum(axis=1)
        - wall_db_per_m * (crossed @ WALLS_M) * slant
    )


def survey(seed, wall_db, wall_db_per_m=0.0):
    rng = np.random.default_rng(seed)
    points_m = rng.uniform(0, [24, 10], (200, 2))
    points_m = points_m[(abs(points_m[:, :1] - WALLS_X_M - WALLS_M / 2) > WALLS_M / 2 + 0.3).all(axis=1)]
    table = pd.DataFrame(points_m, columns=["x", "y"])
    scatter = np.linalg.cholesky(covariance(points_m, points_m, 2, 2) + 4 * np.eye(len(table)))
    for (name, at_m), offset_db in zip(RADIOS_M.items(), OFFSETS_DB, strict=True):
        table[name] = (
            true_dbm(at_m, points_m, wall_db, wall_db_per_m)
            + offset_db
            + scatter @ rng.standard_normal(len(table))
        )
    return table


@pytest.fixture(scope="module")
def rooms(tmp_path_factory):
    row = np.full(240, ".")
    for x_m, thickness_m in zip(WALLS_X_M, WALLS_M, strict=True):
        row[10 * x_m : 10 * x_m + round(10 * thickness_m)] = "#"
    return write_map(tmp_path_factory.mktemp("rooms"), ("".join(row) + " ") * 100, 0.1)


def fit_to(table, **options):
    return netsim.fit_channel(table, RADIOS_M, power=list(RADIOS_M), tx_power_dbm=0, **options)


@pytest.fixture(scope="module")
def fitted(rooms):
    fit = fit_to(survey(0, 4, 10), map=rooms)
    fit.save(path := rooms.with_name("fit.json"))
    return fit, path


def assert_within_errors(rows, expected):
    estimate, low, high = np.asarray(rows).T
    assert (abs(estimate - expected) < STANDARD_ERRORS * (high - low) / 3.92).all(), rows


def test_a_fit_recovers_the_walls_and_each_radios_power(fitted):
    fit = fitted[0]
    assert_within_errors(fit.parameters.loc[["exponent", "wall_loss_db", "wall_loss_db_per_m"]], [2, 4, 10])
    assert_within_errors(
        fit.radios.filter(like="reference_power_dbm"), OFFSETS_DB - 40 - fit.summary["fading_mean_db"]
    )
    assert fit.summary["wall_loss_db_high"] - fit.summary["wall_loss_db_low"] < 3
    assert fit.summary["power_spread_db_low"] < OFFSETS_DB.std(ddof=1) < fit.summary["power_spread_db_high"]


def test_terms_are_seldom_kept_where_walls_cost_nothing(rooms):
    # Each of the four terms passes its one-sided test at 2.5%, so four fits of eight are beyond chance.
    fits = [fit_to(survey(seed, 0)[:70], map=rooms) for seed in range(8)]
    assert sum(fit.parameters.index.str.contains("loss_db").any() for fit in fits) < 4


def test_offsets_and_predictions_are_those_of_the_exact_gaussian_process():
    table = survey(1, 0)[:25]  # so few that every site is conditioned on all of its radio's
    fit, points_m = fit_to(table), table[["x", "y"]].to_numpy()
    belief = fit._posterior.beliefs[0]
    (sigma_db, decorrelation_m, fading_db), spread_db = belief.scatter, belief.line.power_spread_db
    new_m = np.array([[7.0, 7], [40, 40]])

    def design(at_m, ends_m):
        return np.column_stack([np.ones(len(ends_m)), line_dbm(ends_m - at_m, 1) + 40])

    own = covariance(points_m, points_m, sigma_db, decorrelation_m) + spread_db**2 + fading_db**2 * np.eye(25)
    inverse = np.linalg.inv(linalg.block_diag(*[own] * 4))
    columns, power_dbm = (
        np.vstack([design(at_m, points_m) for at_m in RADIOS_M.values()]),
        table[list(RADIOS_M)].T.to_numpy().ravel(),
    )
    uncertainty = np.linalg.inv(columns.T @ inverse @ columns)
    line = uncertainty @ columns.T @ inverse @ power_dbm
    between = np.zeros((2, 100))
    between[:, 25:50] = covariance(new_m, points_m, sigma_db, decorrelation_m) + spread_db**2
    lever = design(RADIOS_M["b"], new_m) - between @ inverse @ columns
    variance = (
        sigma_db**2
        + spread_db**2
        - (between @ inverse @ between.T - lever @ uncertainty @ lever.T).diagonal()
    )
    evidence = fit._posterior.evidence(1, new_m, [belief])[0]
    mean_dbm, found = belief.moments(design(RADIOS_M["b"], new_m), evidence)
    assert mean_dbm == pytest.approx(lever @ line + between @ inverse @ power_dbm, abs=0.02)
    assert found == pytest.approx(variance, rel=0.01)


def test_a_saved_fit_predicts_what_the_fit_did(fitted):
    fit, saved, points_m = fitted[0], netsim.load_fit(fitted[1]), [[3, 3], [12, 9], [21, 8]]
    for radio in ({"radio": "b"}, {"transmitter_m": (7, 5)}):
        pd.testing.assert_frame_equal(
            saved.predict(points_m, **radio), fit.predict(points_m, **radio), atol=1e-4
        )
    pd.testing.assert_frame_equal(saved.radios, fit.radios)
    assert saved.summary == fit.summary
    by_position = fit.predict(points_m[::2], transmitter_m=RADIOS_M["b"])
    pd.testing.assert_frame_equal(by_position, fit.predict(points_m[::2], radio="b"), atol=0.05)


def test_runs_and_maps_have_the_fitted_walls_and_powers(fitted):
    fit, scenario = fitted[0], netsim.load_scenario({"channel": {"fitted": fitted[1]}})
    worlds = [netsim.build_channel(scenario, world) for world in range(100)]
    for source_m in (RADIOS_M["b"], (7, 5)):
        links = netsim.link_map(scenario, source_m, step_m=6)
        points_m = np.column_stack([links.x_m, np.full(4, 3)])
        expected_dbm = (
            fit.predict(points_m, transmitter_m=source_m)["mean_dbm"].to_numpy()
            - fit.summary["fading_mean_db"]
        )
        assert_mean([world.mean_power_dbm(source_m, points_m) for world in worlds], expected_dbm)
        assert links.mean_power_dbm[0] == pytest.approx(
            expected_dbm, abs=0.2 * fit.summary["shadowing_sigma_db"]
        )
    spreads_db = [
        netsim.link_map(scenario, at_m, step_m=2).power_std_db.mean() for at_m in (RADIOS_M["b"], (7, 5))
    ]
    assert spreads_db[0] < fit.summary["shadowing_sigma_db"] < spreads_db[1]


def test_a_log_in_another_frame_is_refused(rooms):
    moved = survey(0, 4).eval("x = x + 100")
    with pytest.raises(netsim.InputError, match="in the map's frame"):
        netsim.fit_channel(moved, (102, 2), power="a", map=rooms)


@pytest.mark.parametrize("version", [1, 2])
def test_stored_fits_predict_their_line_far_from_the_readings(version):
    path = ROOT / "tests" / "stored" / f"fitted_channel_v{version}.json"
    saved = json.loads(path.read_text())["summary"]
    far = netsim.load_fit(path).predict([[1000, 500]], transmitter_m=(900, 500))
    expected_dbm = saved["reference_power_dbm"] + saved["fading_mean_db"] - 20 * saved["exponent"]
    assert far["mean_dbm"][0] == pytest.approx(expected_dbm)


def test_each_warsaw_anchor_is_predicted_from_the_other_five():
    folder = outside_data("data/warsaw_ble")
    log, anchors = pd.read_csv(folder / "calibration_df.csv"), pd.read_csv(folder / "anchors.csv")
    radios_m = {f"rssi_{row.id}": (row.x, row.y) for row in anchors.itertuples()}
    errors = []
    for held, at_m in radios_m.items():
        others = {name: own_m for name, own_m in radios_m.items() if name != held}
        fit = netsim.fit_channel(log[::20], others, power=list(others), map=folder / "flat.yaml")
        rows = log.dropna(subset=held)[::5]
        predicted = fit.predict(rows[["x", "y"]], transmitter_m=at_m)
        error_db = rows[held].to_numpy() - predicted["mean_dbm"]
        errors.append([np.sqrt((error_db**2).mean()), (abs(error_db) < 1.96 * predicted["std_db"]).mean()])
    rmse_db, coverage = np.mean(errors, axis=0)
    assert rmse_db < 5.7
    assert 0.92 < coverage < 0.98
