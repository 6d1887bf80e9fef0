"""Faults that real logs have. Each is held to the fit of the same table, with the fault taken out."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import netsim
from tests.calibration.synthetic import survey
from tests.support import command

LOGS = Path(__file__).parent / "logs"
CLEAN, GPS = pd.read_csv(LOGS / "clean.csv"), pd.read_csv(LOGS / "gps.csv")
AT = {"transmitter_m": (5, 5)}


def assert_same_fit(fit, mended, **options):
    pd.testing.assert_frame_equal(fit.parameters, netsim.fit_channel(mended, **options).parameters, rtol=1e-5)


@pytest.mark.parametrize("name", ["unnamed_trailing_fields.txt", "utf16.txt", "cp1252.csv"])
def test_an_ordinary_file_is_read(name):
    assert_same_fit(netsim.fit_channel(LOGS / name, **AT), CLEAN, **AT)


@pytest.mark.parametrize(
    ("name", "option", "values"),
    [
        ("two_sheets.xlsx", "sheet", ["Morning"]),
        ("no_header.csv", "header", ["t,rssi,x,y"]),
        ("unsigned.csv", "unsigned", []),
    ],
)
def test_the_message_names_the_option_that_reads_a_file(name, option, values, capsys):
    with pytest.raises(netsim.InputError, match=rf"--{option} \({option}= in Python\)"):
        netsim.fit_channel(LOGS / name, **AT)
    assert command("fit", LOGS / name, "--transmitter", "5,5", f"--{option}", *values, "--json") == 0
    assert json.loads(capsys.readouterr().out) == pytest.approx(netsim.fit_channel(CLEAN, **AT).summary)


@pytest.mark.parametrize(("name", "values"), [("glitches.csv", "29, 42"), ("rssi_127.csv", "127")])
def test_impossible_readings_are_left_out_counted_and_named(name, values):
    with pytest.warns(netsim.ModelWarning, match=rf"2 readings of {values} dBm \(rows 13, 39\)"):
        fit = netsim.fit_channel(LOGS / name, **AT)
    assert fit.summary["rows_impossible"] == 2
    assert_same_fit(fit, CLEAN.drop([11, 37]), **AT)


@pytest.mark.parametrize("value", [0, -1, -20, -128, -9999, np.inf])
@pytest.mark.parametrize("rows", [[11], range(0, 60, 6)])
def test_any_stray_value_is_left_out(value, rows):
    with pytest.warns(netsim.ModelWarning, match="as impossible"):
        fit = netsim.fit_channel(
            CLEAN.assign(rssi=np.where(CLEAN.index.isin(rows), value, CLEAN["rssi"])), **AT
        )
    assert_same_fit(fit, CLEAN.drop(rows), **AT)


@pytest.mark.parametrize("marker", [-110, 0, 100])
def test_a_value_that_comes_where_signals_are_weak_is_nothing_received(marker):
    table = CLEAN.assign(rssi=CLEAN["rssi"].mask(CLEAN["rssi"] < -73, marker))
    with pytest.warns(netsim.ModelWarning, match=f"of {marker} dBm .* for nothing received"):
        fit = netsim.fit_channel(table, **AT)
    assert_same_fit(fit, table, nothing_received=marker, **AT)


def test_deep_fades_are_not_taken_for_glitches():
    rng = np.random.default_rng(0)
    distance_m = rng.uniform(1, 100, 1000)
    power_dbm = -40 - 30 * np.log10(distance_m) + 10 * np.log10(rng.exponential(size=1000))
    assert (
        netsim.fit_channel({"d": distance_m, "power": power_dbm}, distance="d").summary["rows_used"] == 1000
    )


def test_rows_without_a_fix_are_left_out_counted_and_named():
    with pytest.warns(netsim.ModelWarning, match=r"3 readings without a fix \(rows 2, 3, 4\)"):
        fit = netsim.fit_channel(LOGS / "gps_no_fix.csv", transmitter_deg=(40, -30))
    assert fit.summary["rows_without_position"] == 3
    assert_same_fit(fit, GPS[3:], transmitter_deg=(40, -30))

    with pytest.warns(netsim.ModelWarning, match="10 readings without a fix"):
        fit = netsim.fit_channel(LOGS / "zero_distance.csv", distance="distance")
    rest = pd.read_csv(LOGS / "zero_distance.csv")[10:]
    assert fit.summary["exponent"] == pytest.approx(
        np.polyfit(-10 * np.log10(rest["distance"]), rest["rssi"], 1)[0]
    )


@pytest.mark.parametrize("value", [0, 5, -9999])
def test_positions_in_meters_that_stand_for_none(value):
    table = CLEAN.copy()
    table.loc[:3, ["x", "y"]] = value
    with pytest.warns(netsim.ModelWarning, match="4 readings without a fix"):
        assert_same_fit(netsim.fit_channel(table, **AT), CLEAN[4:], **AT)


def test_readings_within_a_meter_keep_their_distances(tmp_path):
    table = pd.read_csv(LOGS / "under_one_meter.csv")
    exponent, power_dbm = np.polyfit(-10 * np.log10(table["distance"]), table["rssi"], 1)
    fit = netsim.fit_channel(LOGS / "under_one_meter.csv", distance="distance", tx_power_dbm=0)
    assert fit.summary["exponent"] == pytest.approx(exponent) == pytest.approx(2, abs=0.005)
    assert fit.summary["reference_power_dbm"] == pytest.approx(power_dbm)
    fit.save(tmp_path / "a.json")
    channel = {"fitted": tmp_path / "a.json", "shadowing": {"sigma_db": 0, "decorrelation_m": 1}}
    run_dbm = netsim.build_channel({"channel": channel}).mean_power_dbm([0, 0], [[0.2, 0], [4, 0]])
    assert run_dbm == pytest.approx(power_dbm - 10 * exponent * np.log10([0.2, 4]))
    floored = netsim.fit_channel(table, distance="distance", least_distance_m=1)
    assert floored.summary["exponent"] == pytest.approx(3.09, abs=0.005)


def test_power_that_stops_rising_near_the_radio_keeps_its_floor():
    distance_m = np.geomspace(0.05, 20, 200)
    power_dbm = -40 - 30 * np.log10(distance_m.clip(1)) + np.random.default_rng(0).normal(0, 2, 200)
    assert netsim.fit_channel({"d": distance_m, "power": power_dbm}, distance="d").least_distance_m == 1


def test_a_transmitters_height_asks_for_that_of_the_readings():
    with pytest.raises(netsim.InputError, match=r"readings need theirs.*--z.*--height-m"):
        netsim.fit_channel(GPS, transmitter_deg=(40, -30, 932))
    with pytest.raises(netsim.InputError, match="from one level"):
        netsim.fit_channel(GPS, transmitter_deg=(40, -30, 932), height_m=1.5)
    assert_same_fit(
        netsim.fit_channel(GPS, transmitter_deg=(40, -30, 932), height_m=932), GPS, transmitter_deg=(40, -30)
    )


def test_a_transmitter_in_the_unit_of_the_columns_is_refused():
    table = (CLEAN * [100, 100, 1]).set_axis(["x_cm", "y_cm", "rssi"], axis=1)
    assert_same_fit(netsim.fit_channel(table, **AT), CLEAN, **AT)
    with pytest.raises(netsim.InputError, match="in meters, as 5,5"):
        netsim.fit_channel(table, (500, 500))


def test_a_name_that_nearly_matches_is_named():
    with pytest.warns(netsim.ModelWarning, match=r"row 3, whose sender is 'north\.'"):
        netsim.fit_channel(LOGS / "near_name.csv", where={"sender": "north"}, **AT)
    with pytest.raises(netsim.InputError, match=r"'north' is nearly the earlier name 'north\.'"):
        netsim.fit_channel(LOGS / "near_name.csv", radio="sender", **AT)
    table = survey(0, 40).assign(sender=["ap1", "ap11"] * 20)
    assert netsim.fit_channel(table, (0, 0), where={"sender": "ap1"}).summary["rows_used"] == 20
