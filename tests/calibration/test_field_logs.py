"""Readings that poses place, in files and in bags, and radios at unknown positions."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import netsim
from netsim import InputError, ModelWarning
from netsim.calibration.locating import locate
from tests.support import STANDARD_ERRORS, command, outside_data

RADIOS = {"north": (10, 26), "south": (21, 4)}
UNTOLD = "ignore:the readings cannot tell the position"


def drive_m(times_s):
    """A path of straight legs, one a second, across a square of 30 m."""
    corners_m = np.random.default_rng(0).uniform(0, 30, (101, 2))
    return np.column_stack([np.interp(times_s, np.arange(101), axis) for axis in corners_m.T])


def power_dbm(points_m, at_m, noise_db=2.0):
    noise = np.random.default_rng(at_m).standard_normal(len(points_m))
    return np.round(-35 - 28 * np.log10(np.linalg.norm(points_m - at_m, axis=1).clip(1)) + noise_db * noise)


POSES = pd.DataFrame(drive_m(np.arange(101)), columns=["x", "y"]).assign(time=1000.0 + np.arange(101))
TIMES_S = np.arange(0.25, 100, 0.5)
POINTS_M = drive_m(TIMES_S)
SCANS = pd.DataFrame({"time_ms": (1000 + TIMES_S) * 1000, "rssi": power_dbm(POINTS_M, RADIOS["north"])})


def test_readings_are_placed_between_poses_and_the_rest_are_counted():
    poses = POSES.drop(range(41, 46)).iloc[:-2].sample(frac=1, random_state=0)
    late = SCANS.assign(time_ms=SCANS["time_ms"] + 3000)
    fit = netsim.fit_channel(late, RADIOS["north"], poses=poses, clock_offset_s=-3, max_gap_s=5)
    placed = ((TIMES_S < 40) | (TIMES_S > 46)) & (TIMES_S < 98)
    np.testing.assert_allclose(fit.measurements.positions_m[:, :2], POINTS_M[placed], atol=1e-9)
    assert fit.summary["rows_without_position"] == 16


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"poses": POSES.assign(time=POSES["time"] + 3600)}, "from 4600 s to 4700 s.*--clock-offset-s"),
        ({"poses": POSES, "max_gap_s": 0.5}, "200 lie between poses over 0.5 s apart"),
        ({"poses": POSES.rename(columns={"time": "when"})}, "no column 'time'.*--pose-time"),
        ({"poses": POSES.assign(robot=np.arange(101) % 2)}, "holds 2 robots"),
        ({"poses": "absent.csv"}, "there is no file"),
        ({"max_gap_s": 3}, "needs --poses"),
        ({}, "--poses"),
    ],
)
def test_what_cannot_be_joined_is_explained(options, message):
    with pytest.raises(InputError, match=message):
        netsim.fit_channel(SCANS, RADIOS["north"], **options)


def test_poses_in_degrees_locate_a_radio_about_a_stated_origin():
    poses = {"time": POSES["time"], "lat": POSES["y"] / 110_574.3, "lon": 20 + POSES["x"] / 111_319.5}
    fit = netsim.fit_channel(SCANS, poses=poses, origin_deg=(0, 20))
    np.testing.assert_allclose(fit.measurements.positions_m[:, :2], POINTS_M, atol=1e-3)
    found = fit.radios.loc["rssi"]
    assert found["latitude"] * 110_574.3 == pytest.approx(26, abs=found["radius_95_m"])
    assert (found["longitude"] - 20) * 111_319.5 == pytest.approx(10, abs=found["radius_95_m"])
    with pytest.raises(InputError, match="--transmitter-deg"):
        netsim.fit_channel(SCANS, (0, 20), poses=poses)


@pytest.mark.parametrize("kind", ["bag", "mcap"])
def test_readings_come_from_any_field_of_a_bag(tmp_path, kind, capsys):
    from tests.bags import BagWriter, header

    powers = {name: power_dbm(POINTS_M, at_m) for name, at_m in RADIOS.items()}
    with BagWriter(tmp_path, kind) as bag:
        for pose in POSES.itertuples():
            bag.pose("/pose", pose.time, pose.x, pose.y, late_s=5000)  # as in a simulation
        for time_s, *levels in zip(1000 + TIMES_S, *powers.values(), strict=True):
            networks = [{"bssid": name, "rssi": int(own)} for name, own in zip(RADIOS, levels, strict=True)]
            bag.write("/scan", "survey/Scan", 7000, header=header(time_s), networks=networks)
            bag.write(
                "/lists", "survey/Lists", 7000, header=header(time_s), names=list(RADIOS), levels=levels
            )
            bag.write("/link", "std_msgs/Float32", time_s + 5000, data=levels[0])
    for options in ({"radio": "bssid"}, {"power": "levels", "radio": "names"}):
        measured = netsim.fit_channel(bag.path, RADIOS, **options).measurements
        np.testing.assert_array_equal(measured.power_dbm, np.column_stack(list(powers.values())).ravel())
        np.testing.assert_allclose(measured.positions_m[::2, :2], POINTS_M, atol=1e-6)
    for options in ({"topic": "/link"}, {"power": "levels[0]"}, {"where": {"networks.bssid": "north"}}):
        measured = netsim.fit_channel(bag.path, RADIOS["north"], **options).measurements
        np.testing.assert_array_equal(measured.power_dbm, powers["north"])
        np.testing.assert_allclose(measured.positions_m[:, :2], POINTS_M, atol=1e-6)
    assert command("fit", bag.path, "--topic", "/scan", "--power", "level") != 0
    assert "/scan has no field 'level'" in " ".join(capsys.readouterr().err.split())


def test_radios_are_located_and_the_rare_ones_are_listed(tmp_path, capsys):
    parts = [SCANS.assign(ap=name, rssi=power_dbm(POINTS_M, at_m)) for name, at_m in RADIOS.items()]
    parts[1]["rssi"] -= 15
    scans = pd.concat([*parts, SCANS[:4].assign(ap="phone")])
    fit = netsim.fit_channel(scans, poses=POSES, radio="ap")
    radios = fit.radios
    assert radios["position"].to_dict() == {
        "north": "estimated",
        "phone": "too few readings",
        "south": "estimated",
    }
    for name, at_m in RADIOS.items():
        assert (
            np.hypot(*(radios.loc[name, ["x_m", "y_m"]].to_numpy(float) - at_m))
            < radios.loc[name, "radius_95_m"]
            < 3
        )
    assert fit.summary["rows_filtered_out"] == 4
    given = netsim.fit_channel(scans, {"north": (10, 26)}, poses=POSES, radio="ap").radios
    assert given.loc["north", ["x_m", "y_m", "position"]].tolist() == [10, 26, "given"]
    with pytest.raises(InputError, match="'nort', which has no readings; did you mean 'north'"):
        netsim.fit_channel(scans, {"nort": (10, 26)}, poses=POSES, radio="ap")
    scans.to_csv(tmp_path / "scans.csv"), POSES.to_csv(tmp_path / "poses.csv")
    assert not command("fit", tmp_path / "scans.csv", "--poses", tmp_path / "poses.csv", "--radio", "ap")
    assert "phone" in capsys.readouterr().out


def test_two_names_of_one_access_point_can_be_saved_and_loaded(tmp_path):
    scans = pd.concat([SCANS.assign(ap="staff"), SCANS.assign(ap="guest")])
    fit = netsim.fit_channel(scans, poses=POSES, radio="ap", tx_power_dbm=15)
    fit.save(tmp_path / "channel.json")
    loaded = netsim.load_fit(tmp_path / "channel.json")
    pd.testing.assert_frame_equal(*(own.predict(POINTS_M, radio="guest") for own in (fit, loaded)), atol=1e-3)


def test_a_straight_drive_cannot_tell_the_side_but_predicts_along_itself():
    points_m = np.column_stack([np.linspace(0, 60, 200), np.zeros(200)])
    log = {"x": points_m[:, 0], "y": points_m[:, 1], "rssi": power_dbm(points_m, (30, 6))}
    with pytest.warns(ModelWarning, match="cannot tell the position of rssi"):
        fit = netsim.fit_channel(log)
    predicted = fit.predict(points_m)["mean_dbm"]
    assert np.sqrt(np.mean((predicted - power_dbm(points_m, (30, 6), noise_db=0)) ** 2)) < 1


def test_the_stated_radius_holds_the_radio():
    random, trials = np.random.default_rng(0), 150
    points_m = np.column_stack([random.uniform(0, 40, (100, 2)), np.zeros(100)])
    factor = np.linalg.cholesky(4**2 * np.exp(-cdist(points_m, points_m) / 6) + 3**2 * np.eye(100))
    held, radii_m = 0, []
    for at_m in random.uniform([-10, -10, 1], [50, 50, 3], (trials, 3)):
        levels = -30 * np.log10(np.linalg.norm(points_m - at_m, axis=1)) + factor @ random.standard_normal(
            100
        )
        found = locate(points_m, levels, np.array([[0, 0, 0], [40, 40, 0]]), is_level=True)
        held += np.hypot(*(found.position_m - at_m)[:2]) <= found.radius_95_m
        radii_m += [found.radius_95_m] * bool((abs(at_m[:2] - 20) < 15).all())
    assert held / trials >= 0.95 - STANDARD_ERRORS * np.sqrt(0.95 * 0.05 / trials)
    assert np.median(radii_m) < 6  # and not by being vast


@pytest.mark.filterwarnings(UNTOLD)
def test_one_drive_through_a_real_floor_predicts_the_next():
    folder, names = (
        outside_data("data/tokyo_wifi"),
        [f"ap{own}" for own in (1, 2, 4, 6, 7, 8, 11, 21, 24, 58)],
    )
    drives = []
    for drive in (1, 2):
        poses, scans = (pd.read_csv(folder / f"drive{drive}_{part}.csv") for part in ("poses", "scans"))
        places = {
            axis: np.interp(scans["time_ns"] / 1e9, poses["time_s"], poses[axis], np.nan, np.nan)
            for axis in "xy"
        }
        drives.append(scans.assign(**places).dropna().groupby("ap"))
    training = pd.concat([drives[0].get_group(name)[::10] for name in names])[["time_ns", "ap", "rssi"]]
    fit = netsim.fit_channel(training, poses=folder / "drive1_poses.csv", radio="ap")
    errors_db = [
        fit.predict(own[["x", "y"]].to_numpy(), radio=name)["mean_dbm"].to_numpy() - own["rssi"]
        for name, own in zip(names, map(drives[1].get_group, names), strict=True)
    ]
    assert np.mean([np.sqrt(np.mean(own**2)) for own in errors_db]) <= 1.02 * 3.22  # scikit-learn's


@pytest.mark.filterwarnings(UNTOLD)
def test_real_anchors_lie_within_their_stated_radii():
    folder = outside_data("data/warsaw_ble")
    anchors = pd.read_csv(folder / "anchors.csv")
    log = pd.read_csv(folder / "calibration_df.csv")[::10]
    found = netsim.fit_channel(log, power=[f"rssi_{own}" for own in anchors["id"]]).radios
    offsets_m = np.linalg.norm(found[["x_m", "y_m"]].to_numpy() - anchors[["x", "y"]].to_numpy(), axis=1)
    assert (offsets_m < found["radius_95_m"]).all()
