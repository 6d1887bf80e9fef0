import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import netsim
from netsim.calibration.fades import Fades
from netsim.channel.fading import Rayleigh
from tests.calibration import synthetic
from tests.calibration.synthetic import covariance, line_dbm, survey
from tests.support import assert_mean, assert_share, outside_data


def design(points_m):
    return np.column_stack([np.ones(len(points_m)), (line_dbm(points_m, 1) - synthetic.POWER_DBM)])


def dense(table, sigma_db, decorrelation_m, fading_db):
    """Generalized least squares with the whole covariance matrix, and its restricted log-likelihood."""
    points_m, power_dbm = table[["x", "y"]].to_numpy(), table["power"].to_numpy()
    whole = covariance(points_m, points_m, sigma_db, decorrelation_m) + fading_db**2 * np.eye(len(table))
    inverse, x = np.linalg.inv(whole), design(points_m)
    information = x.T @ inverse @ x
    line = np.linalg.solve(information, x.T @ inverse @ power_dbm)
    residual = power_dbm - x @ line
    volume = np.linalg.slogdet(whole)[1] + np.linalg.slogdet(information)[1]
    return -(residual @ inverse @ residual + volume) / 2, line, np.linalg.inv(information), inverse


def errors(fit):
    return (fit.parameters["high"] - fit.parameters["low"]).to_numpy() / (2 * 1.96)


def test_the_estimate_is_that_of_the_exact_likelihood():
    table = survey(0, 300)
    fit = netsim.fit_channel(table, (0, 0))
    best = optimize.minimize(lambda logs: -dense(table, *np.exp(logs))[0], np.log([6, 5, 3]), tol=1e-3)
    exact = [*dense(table, *np.exp(best.x))[1], *np.exp(best.x)]
    exact[0] -= fit.summary["fading_mean_db"]
    assert (abs(fit.parameters["estimate"] - exact) < 0.25 * errors(fit)).all()


def test_pooled_readings_give_the_exact_line_errors_and_predictions():
    table = survey(1, 1500, side_m=16, fading=5.0)
    fit = netsim.fit_channel(table, (0, 0))
    scatter = fit.parameters["estimate"].to_numpy()[2:]
    _, line, line_covariance, inverse = dense(table, *scatter)
    error = np.sqrt(line_covariance[1, 1])
    assert fit.summary["exponent"] == pytest.approx(line[1], abs=0.5 * error)
    assert errors(fit)[1] == pytest.approx(error, rel=0.15)

    points_m, new_m = table[["x", "y"]].to_numpy(), np.random.default_rng(0).uniform(-10, 10, (200, 2))
    between = covariance(new_m, points_m, *scatter[:2])
    mean_dbm = design(new_m) @ line + between @ inverse @ (table["power"] - design(points_m) @ line)
    known_db = np.sqrt(scatter[0] ** 2 + scatter[2] ** 2 - (between @ inverse * between).sum(axis=1))
    predicted = fit.predict(new_m)
    assert np.std((predicted["mean_dbm"] - mean_dbm) / known_db) < 0.1
    assert (predicted["std_db"] / known_db).between(0.99, 1.08).all()


@pytest.mark.parametrize("floor_dbm", [None, -82])
def test_intervals_and_predictions_hold_at_their_stated_rates(floor_dbm):
    gain = stats.gamma(2.5, scale=1 / 2.5)
    truth = np.array([-40, 3, 6, 5, 10 / np.log(10) * np.sqrt(special.polygamma(1, 2.5))])
    estimates, covered, inside, surprises = [], [], [], []
    for seed in range(30):
        table = survey(seed, 300, fading=gain)
        train, test = table[:200].copy(), table[200:]
        if floor_dbm:
            train.loc[train["power"] < floor_dbm, "power"] = 0
        fit = netsim.fit_channel(train, (0, 0), nothing_received=0, floor_dbm=floor_dbm, threshold_dbm=-80)
        estimate, low, high = fit.parameters.to_numpy().T
        estimates.append(estimate[:3])
        covered.append((low <= truth) & (truth <= high))
        predicted = fit.predict(test[["x", "y"]]).set_axis(test.index)
        inside.append((abs(test["power"] - predicted["mean_dbm"]) < 1.96 * predicted["std_db"]).mean())
        surprises.append(((test["power"] >= -80) - predicted["link_probability"]).mean())
    assert_mean(estimates, truth[:3])
    assert_share(np.sum(covered, axis=0), 30, 0.95)
    assert_share(np.sum(covered), 150, 0.95)
    assert_mean(inside, 0.95)
    assert_mean(surprises, 0)


@pytest.mark.parametrize(
    ("gain", "model", "spread_db", "floor_dbm"),
    [
        (stats.expon(), "rayleigh", synthetic.RAYLEIGH_DB, None),
        (stats.expon(), "rayleigh", synthetic.RAYLEIGH_DB, -80),
        (stats.ncx2(2, 6, scale=1 / 8), "rician", None, None),
        (stats.gamma(2, scale=1 / 2), "nakagami", None, None),
    ],
)
def test_the_fading_law_is_recovered(gain, model, spread_db, floor_dbm):
    rng = np.random.default_rng(0)
    table = pd.concat([survey(0, 100, fading=0.0)] * 40)
    fades_db = 10 * np.log10(gain.rvs(len(table), random_state=rng))
    fit = netsim.fit_channel(table.assign(power=table["power"] + fades_db), (0, 0), floor_dbm=floor_dbm)
    if floor_dbm is None:  # with most readings lost, a Nakagami law near m = 1 may do as well
        assert fit.summary["fading_model"] == model
    assert fit.summary["fading_sigma_db"] == pytest.approx(
        spread_db or fades_db.std(), abs=4.5 * errors(fit)[4]
    )
    # The reference is the mean power, which fading leaves as it is, and not the mean reading in dB.
    unfaded = netsim.fit_channel(table[:100], (0, 0))
    offset_db = fit.summary["reference_power_dbm"] - fit.line_dbm(np.ones(1))[0]
    offset_error = 2 * offset_db * errors(fit)[4] / fit.summary["fading_sigma_db"]  # it goes as the square
    assert offset_db == pytest.approx(-fit.summary["fading_mean_db"])
    assert offset_db == pytest.approx(-gain.expect(lambda g: 10 * np.log10(g)), abs=4.5 * offset_error)
    assert fit.summary["exponent"] == pytest.approx(unfaded.summary["exponent"], abs=errors(fit)[1])


def test_fades_below_a_floor_have_the_moments_of_a_sample():
    rng = np.random.default_rng(0)
    fades = Fades(Rayleigh(model="rayleigh"))
    assert (fades.mean_db, fades.variance**0.5) == pytest.approx((-2.5068, synthetic.RAYLEIGH_DB), abs=0.01)
    values = 10 * np.log10(rng.exponential(size=200_000)) + 2.5068 + 2 * rng.standard_normal(200_000)
    (mean,), (variance,) = fades.moments_below(np.array([-3.0]), np.array([fades.variance + 4]))
    assert_mean(values[values < -3], mean)
    assert_mean((values[values < -3] - mean) ** 2, variance)


@pytest.mark.parametrize("exponent", [1.4, 5.6])
def test_distances_alone_give_least_squares(exponent):
    table = survey(0, exponent=exponent)
    distance_m = np.hypot(table["x"], table["y"]).clip(1)
    fit = netsim.fit_channel({"d": distance_m, "power": table["power"]}, distance="d")
    line = stats.linregress(-10 * np.log10(distance_m), table["power"])
    assert fit.summary["exponent"] == pytest.approx(line.slope)
    assert fit.summary["reference_power_dbm"] == pytest.approx(line.intercept)
    assert errors(fit)[1] == pytest.approx(line.stderr, rel=0.02)
    assert fit.summary["decorrelation_m"] is None
    assert fit.summary["cv_rmse_db"] > fit.summary["line_rmse_db"]
    assert fit.predict([10])["mean_dbm"][0] == pytest.approx(line.intercept - 10 * line.slope)


def test_censored_distances_give_the_tobit_estimate():
    rng = np.random.default_rng(0)
    decibels = rng.uniform(0, 20, 1000)
    power_dbm = -40 - 3 * decibels + 7 * rng.standard_normal(1000)
    lost = power_dbm < -75

    def misfit(values):
        law = stats.norm(values[0] - values[1] * decibels, values[2])
        return -np.where(lost, law.logcdf(-75), law.logpdf(power_dbm)).sum()

    table = {"d": 10 ** (decibels / 10), "power": np.where(lost, -100, power_dbm)}
    fit = netsim.fit_channel(table, distance="d", nothing_received=-100, floor_dbm=-75)
    exact = optimize.minimize(misfit, [-40, 3, 7])
    assert (abs(fit.parameters["estimate"] - exact.x) < 0.15 * errors(fit)).all()
    # By differences, since the optimizer's own estimate of the curvature depends on its path.
    steps = 1e-3 * np.eye(3)
    curvature = [
        [sum(s * t * misfit(exact.x + s * a + t * b) for s in (1, -1) for t in (1, -1)) / 4e-6 for a in steps]
        for b in steps
    ]
    assert errors(fit) == pytest.approx(np.sqrt(np.linalg.inv(curvature).diagonal()), rel=0.15)
    assert fit.summary["rows_censored"] == lost.sum()


def test_losses_that_are_not_weak_signals_are_left_out():
    table = survey(0, 600, side_m=20)
    table.loc[::3, "power"] = -100
    with pytest.warns(netsim.ModelWarning, match="do not look like weak signals"):
        fit = netsim.fit_channel(table, (0, 0), nothing_received=-100, floor_dbm=-95)
    assert fit.summary["rows_impossible"] == 200
    pd.testing.assert_frame_equal(fit.parameters, netsim.fit_channel(table, (0, 0), missing=-100).parameters)


def test_cross_validation_foretells_the_error_at_new_places():
    table = survey(0, 1200)
    fit = netsim.fit_channel(table[:600], (0, 0))
    error_db = fit.predict(table[["x", "y"]][600:])["mean_dbm"] - table["power"][600:].to_numpy()
    summary = fit.summary
    assert summary["cv_rmse_db"] == pytest.approx(np.sqrt(np.mean(error_db**2)), rel=4.5 / np.sqrt(600))
    assert summary["cv_rmse_db"] < summary["cv_block_rmse_db"] < summary["line_rmse_db"]
    variogram = fit.variogram()
    assert variogram["semivariance_db2"].to_numpy() == pytest.approx(variogram["model_db2"], rel=0.3)


@pytest.mark.parametrize(("anchor", "peer_db"), list(enumerate([4.76, 4.74, 4.03, 5.19, 4.32, 5.02], 1)))
def test_real_measurements_are_predicted_as_well_as_by_an_exact_gaussian_process(anchor, peer_db):
    folder, power = outside_data("data/warsaw_ble"), f"rssi_{anchor}"
    table = pd.read_csv(folder / "calibration_df.csv").dropna(subset=power)
    position_m = pd.read_csv(folder / "anchors.csv", index_col="id").loc[anchor, ["x", "y"]]
    test = table.drop(table.index[::20])
    predicted = netsim.fit_channel(table[::20], position_m, power=power).predict(test[["x", "y"]])
    error_db = predicted["mean_dbm"] - test[power].to_numpy()
    assert np.sqrt(np.mean(error_db**2)) <= 1.02 * peer_db
    assert 0.92 <= (abs(error_db) < 1.96 * predicted["std_db"]).mean() <= 0.98
