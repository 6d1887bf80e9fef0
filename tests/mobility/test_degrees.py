"""GPX, and the one origin of all that is given in degrees."""

import numpy as np
import pytest
from pyproj import Geod

import netsim
from netsim.mobility.tracks import positions_at
from netsim.scenario.degrees import in_meters

GLOBE = Geod(ellps="WGS84")


def write_gpx(path, *tracks):
    """Each track is a list of (second, latitude, longitude)."""
    point = '<trkpt lat="{1}" lon="{2}"><time>2025-06-01T12:00:{0:02}Z</time></trkpt>'
    body = "".join(
        f"<trk><trkseg>{''.join(point.format(*own) for own in track)}</trkseg></trk>" for track in tracks
    )
    path.write_text(
        f'<?xml version="1.0"?>\n<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">{body}</gpx>'
    )
    return path


def places_m(group, time_s):
    motion = group.motion.build(group, None, 10)
    return positions_at(motion.tracks(0), round(time_s * 1e9))


def test_tracks_at_one_time_are_agents_and_tracks_in_turn_are_one(tmp_path):
    first, later = [(0, 48, 11), (4, 48.001, 11)], [(6, 48.002, 11), (8, 48.003, 11)]
    north_m = GLOBE.inv(11, 48, 11, 48.001)[2]
    for tracks, expected in (([first, later], [1]), ([first, [(0, 48.002, 11), *later]], [1, 2])):
        motion = {"model": "trace", "file": write_gpx(tmp_path / "flight.gpx", *tracks)}
        (group,) = netsim.load_scenario({"motion": motion}).all_groups.values()
        np.testing.assert_allclose(places_m(group, 4)[:, 1], north_m * np.array(expected), atol=1e-3)
    (tmp_path / "flight.gpx").write_text((tmp_path / "flight.gpx").read_text()[:-30])
    with pytest.raises(netsim.InputError, match="not a whole GPX file"):
        places_m(group, 0)


@pytest.mark.parametrize("has_base", [False, True])
def test_groups_and_bases_share_one_origin(tmp_path, has_base):
    (tmp_path / "rover.csv").write_text("time,lat,lon\n0,48.002,11.003\n5,48.002,11.004\n")
    groups = {
        "drone": {
            "motion": {
                "model": "trace",
                "file": write_gpx(tmp_path / "a.gpx", [(0, 48, 11), (5, 48.001, 11)]),
            }
        },
        "rover": {"motion": {"model": "trace", "file": tmp_path / "rover.csv"}},
    }
    if has_base:
        groups["base"] = {"positions_deg": [[48.01, 11, 25]]}
    groups = in_meters(netsim.load_scenario({"groups": groups})).all_groups
    drone_m, rover_m = (places_m(groups[name], 0)[0] for name in ("drone", "rover"))
    assert np.linalg.norm(drone_m - rover_m) == pytest.approx(GLOBE.inv(11, 48, 11.003, 48.002)[2], abs=1e-3)
    if has_base:
        assert groups["base"].positions_m == [[0, 0, 25]]
        assert np.linalg.norm(drone_m) == pytest.approx(GLOBE.inv(11, 48, 11, 48.01)[2], abs=1e-3)


def test_a_trace_takes_the_origin_of_a_fit(tmp_path):
    random = np.random.default_rng(0)
    latitude, longitude = 48 + random.uniform(0, 1e-3, 60), 11 + random.uniform(0, 1e-3, 60)
    distance_m = GLOBE.inv(np.full(60, 11), np.full(60, 48), longitude, latitude)[2]
    log = {
        "lat": latitude,
        "lon": longitude,
        "rssi": -30 - 25 * np.log10(distance_m) + random.normal(0, 2, 60),
    }
    fit = netsim.fit_channel(log, transmitter_deg=(48, 11), tx_power_dbm=0)
    fit.save(tmp_path / "channel.json")
    flight = write_gpx(tmp_path / "a.gpx", [(0, 48.0005, 11.0002), (5, 48.001, 11)])
    motion = {"model": "trace", "file": flight, "base_deg": [48.0001, 11]}
    scenario = in_meters(
        netsim.load_scenario({"motion": motion, "channel": {"fitted": tmp_path / "channel.json"}})
    )
    np.testing.assert_allclose(scenario.motion.base_m, fit.to_meters(48.0001, 11))
    np.testing.assert_allclose(
        places_m(scenario.all_groups["agents"], 0)[0, :2], fit.to_meters(48.0005, 11.0002)
    )
