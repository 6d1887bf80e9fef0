import gzip
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

import netsim
from tests.mobility.test_motion import at, tracks_of
from tests.support import outside_data

FILES = Path(__file__).parent / "traces"
CSV = "time_s,agent,x_m,y_m\n0,0,0.5,1\n0,1,5,5\n2,0,2.5,1\n4,1,5,1.25\n"
TUM = "# timestamp tx ty tz qx qy qz qw\n1500000000.5 1 2 3 0 0 0 1\n1500000002.5 3 2 1 0 0 0 1\n"
NS2 = """$node_(0) set X_ 0.0
$node_(0) set Y_ 0.0
$ns_ at 1.0 "$node_(0) setdest 10.0 0.0 2.0"
$ns_ at 3.0 "$node_(0) setdest 4.0 3.0 1.0"
$ns_ at 8.0 "$node_(0) set Z_ 1.5"
$ns_ at 9.0 "$node_(0) setdest 4.0 13.0 1.0"
$ns_ at 11.0 "$node_(0) setdest 99.0 99.0 0.0"
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("traces") / "trace.txt"

    def read(text, duration_s=1e6, **keys):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return tracks_of({"model": "trace", "file": path} | keys, duration_s=duration_s)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace(",", ";").replace(".", ","),
        CSV.replace(",", "\t"),
        "t,id,x,y\n0,zo\u00e9,0.5,1\n0,bo,5,5\n2,zoe\u0301,2.5,1\n4,bo,5,1.25\n",
        CSV.replace(",", "  "),
        "Second trial, hall B\n\n" + CSV.replace("\n2", "\n,,,\n\n2"),
        "Y (m), X (m), Robot, Time (s)\n1,2.5,ada,2\n1.25,5,bo,4\n1,0.5,ada,0\n5,5,bo,0\n",
    ],
)
def test_a_table_as_people_save_it(read, text):
    np.testing.assert_allclose(
        at(read(text), 1, 9), [[[1.5, 1, 0], [5, 4.0625, 0]], [[2.5, 1, 0], [5, 1.25, 0]]]
    )


def test_tum_starts_at_its_first_time_and_takes_an_offset(read):
    np.testing.assert_allclose(at(read(TUM, offset_m=[10, 0]), 0, 1)[:, 0], [[11, 2, 3], [12, 2, 2]])
    np.testing.assert_allclose(at(read(TUM, start_s=1500000001.5), 0)[:, 0], [[2, 2, 2]])


def test_an_ns2_order_ends_the_trip_in_progress(read):
    tracks = read(NS2)
    expected = [[0, 0, 0], [2, 0, 0], [4, 1, 0], [4, 3, 0], [4, 3, 1.5], [4, 5, 1.5]]
    np.testing.assert_allclose(at(tracks, 1, 2, 4, 7.9, 8, 50)[:, 0], expected, atol=1e-9)
    assert tracks.top_speed_m_per_s == np.inf


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("t x y power\n0 1 -60\n", "row 2: does not have the 4 cells"),
        ("time,x,y\n", "no positions"),
        ("time,east,y\n0,1,2\n", "no column 'x'.*motion.columns.x"),
        ("time,t,x,y\n0,0,1,2\n", "both 'time' and 't'.*motion.columns.time"),
        (CSV + "5,2,nan,2\n", "row 6, column agent: '2' has no row with a time and a fix"),
        ("t,id,x,y\n0,ann,1,2\n1,ann\tsmith,1,2\n2,ann,1,2\n", "row 3, column id: .* has a tab"),
        ("t,id,x,y\n0,ann,1,2\n1,ann\u200b,1,2\n2,ann,1,2\n", "row 3, column id: .* is nearly"),
        ((FILES / "markup_name.csv").read_text(), "row 4, column agent: 'rover' is nearly"),
        ("0,1,2\n1,2,3\n", "no header .*motion.header"),
        ("t,x,y\n0,8.0001,47\n1,8.0002,47\n", "motion.columns.latitude"),
        ("t,x,y\n45413.5,0,0\n45413.50001,1,0\n", "motion.time_unit"),
        ("t,x,y\n01/02/2024 23:59,0,0\n01/03/2024 00:01,1,0\n", "row 3.*day or its month first"),
        ("t,x,y\n23:59:59,0,0\n00:00:01,1,0\n", "row 3.*past midnight"),
        ("t,x,y\n2024-05-01 10:00:00,0,0\nlater,1,0\n", "row 3.*not a time"),
        ("0 1 1 2 2 2 3 3 3 4 4 4\n" * 2, "bonnmotion_2d"),
        ("0 1 1 5 2 2\n0 1 1 5 2 2 9\n", "line 2: is not whole waypoints"),
        (CSV + "5,1,inf,2\n", "row 6, column x_m: 'inf'"),
        (CSV + "5,1,3,5,2\n", "row 6: does not have the 4 cells"),
        ("t;x;y\n0;1.234;2\n1;1,5;2\n", "row 3, column x: '1,5' has a comma"),
        ("t;x;y\n0;1,204;2\n1;1,210;2\n", "row 2, column x: .*thousands"),
        ("t,x,y\n0,1,2\n5m,1,2\n", "row 3, column t: '5m'"),
        ("t,id,x,y\n0,ann,1,2\n1,ann,1,2\n2,Ann,1,2\n", "row 4, column id: 'Ann' is nearly"),
        ("t,id,x,y\n0,r 1,1,2\n1,r 1,1,2\n2,r\t1,1,2\n", "row 4, column id: .* is nearly"),
        ("t,id,x,y\n0,ann,1,2\n1,<b>ann</b>,1,2\n", "row 3, column id: .* is nearly"),
        ("t,x,y\n52000000000000,1,2\n", "motion.time_unit"),
        ("t,x,y,who\n" + "".join(f"{row // 2},1,2,{row % 2}\n" for row in range(20)), "columns.agent"),
        ("t,drone,x,y\n0,a,1,1\n0,b,900,1\n10,a,1,1\n10,b,900,1\n", "column 'drone'.*columns.agent"),
        ("t,uav,x,y\n" + "".join(f"{t},{t % 3},{t / 9},{t % 3}\n" for t in range(30)), "column 'uav'"),
        ("id,t,x,y\n1,0,1,2\n2,1,1,3\n", "numbers the rows"),
        (TUM + "1500000003 1 2 3 0", "row 4: does not have the 8 cells"),
        (NS2 + '$ns_ at 12 "$node_(0) setdest 1 2', "line 8"),
        (NS2 + '$ns_ at 12 "$node_(0) setdest 1 2 -1"', "negative"),
        (NS2 + '$ns_ at 12 "$node_(1) setdest 1 2 1"', "node 1 has no start"),
        (NS2 + "$node_(0) set X_ [expr 1 + 1]", "line 8.*not a movement"),
    ],
)
def test_a_bad_trace_names_its_file_and_fault(read, text, message):
    with pytest.raises(netsim.InputError, match=rf"trace\.txt: .*{message}"):
        read(text)


@given(
    st.lists(st.tuples(*[st.floats(-1e4, 1e4)] * 3), min_size=1, max_size=8),
    st.sampled_from(["csv", "semicolons", "tum", "ns2"]),
)
def test_every_format_gives_back_what_was_written(read, points_m, kind):
    if kind == "ns2":
        lines = ["$node_(0) set X_ 0", "$node_(0) set Y_ 0"] + [
            f'$ns_ at {time_s} "$node_(0) set {axis}_ {value!r}"'
            for time_s, point in enumerate(points_m)
            for axis, value in zip("XYZ", point, strict=True)
        ]
    else:
        lines = [f"{time_s} {x!r} {y!r} {z!r}" for time_s, (x, y, z) in enumerate(points_m)]
        lines = [f"{line} 0 0 0 1" for line in lines] if kind == "tum" else ["t x y z", *lines]
    marks = {"csv": {" ": ","}, "semicolons": {" ": ";", ".": ","}}.get(kind, {})
    tracks = read("\n".join(lines).translate(str.maketrans(marks)))
    np.testing.assert_allclose(at(tracks, *range(len(points_m)))[:, 0], points_m, atol=1e-9)


_DAMAGE = st.text(max_size=3) | st.sampled_from(["nan", "1e999", "-", '"', "\n", ",", "9" * 30, "True", "\0"])


@pytest.mark.parametrize("text", [CSV, TUM, NS2])
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 40), _DAMAGE), min_size=1, max_size=3))
def test_a_damaged_trace_is_refused_or_gives_sound_tracks(read, text, edits):
    for share, cut, insert in edits:
        place = int(share * len(text))
        text = text[:place] + insert + text[place + cut :]
    try:
        with warnings.catch_warnings(action="ignore", category=netsim.ModelWarning):
            tracks = read(text)
    except netsim.InputError:
        return
    assert np.isfinite(tracks.points_m).all()
    assert all((np.diff(own) >= 0).all() for own in np.split(tracks.times_ns, tracks.starts[1:-1]))


def test_a_trace_off_the_plan_is_pointed_out(tmp_path):
    (tmp_path / "a.csv").write_text(CSV)
    with pytest.warns(netsim.ModelWarning, match="2 of the trace's 4 positions"):
        tracks_of({"model": "trace", "file": tmp_path / "a.csv"}, {"world": {"size_m": [3, 3]}})


def test_the_measured_tum_path_passes_through_its_rows():
    path = outside_data("data/traces/fr2_desk_groundtruth.txt")
    rows = np.loadtxt(path)[::500]
    tracks = tracks_of({"model": "trace", "file": path})
    np.testing.assert_allclose(at(tracks, *rows[:, 0] - rows[0, 0])[:, 0], rows[:, 1:4], atol=1e-5)


def test_trips_end_when_bonnmotions_comments_say():
    path = outside_data("data/traces/bonnmotion.ns_movements")
    stops = np.array(re.findall(r"# \$ns_ at (\S+) .* setdest (\S+) (\S+)", path.read_text()), float)
    tracks = tracks_of({"model": "trace", "file": path})
    np.testing.assert_allclose(at(tracks, *stops[:, 0])[:, 0, :2], stops[:, 1:], atol=1e-6)
    assert (np.linalg.norm(at(tracks, *stops[:, 0] - 1)[:, 0, :2] - stops[:, 1:], axis=1) > 0.5).all()


@pytest.mark.parametrize(("a", "b"), [("0.1", "0.10"), (2**60, 2**60 + 1)])
def test_vehicles_whose_names_are_equal_as_floats_stay_apart(read, a, b):
    text = f"t,id,x,y\n0,{a},1,0\n1,{a},2,0\n1,{b},8,0\n2,{b},9,0\n"
    assert at(read(text), 0, 2)[..., 0].tolist() == [[1, 8], [2, 9]]


def test_a_lone_robots_other_columns_are_not_taken_for_agents(read):
    rows = (f"{t},{t},0,{['idle', 'busy'][t % 2]},{t // 2},{t // 10}\n" for t in range(30))
    assert len(read("t,x,y,status,pair,room\n" + "".join(rows)).cursors) == 1


def test_the_stops_of_a_repeated_route_are_not_taken_for_agents(read, tmp_path):
    assert len(read("t,x,y,stop\n0,33,8,dock\n20,3,8,shelf\n40,33,8,dock\n60,3,8,shelf\n").cursors) == 1
    roughly = "t,x,y,stop\n0,33,8,dock\n20,3,8,shelf\n40,33.1,8,dock\n60,3,8,shelf\n"
    (tmp_path / "a.csv").write_text(roughly)
    assert (
        len(tracks_of({"model": "trace", "file": tmp_path / "a.csv"}, {"agents": {"count": 1}}).cursors) == 1
    )


def from_file(name, **keys):
    return tracks_of({"model": "trace", "file": FILES / name} | keys, duration_s=4)


def walk(times, header="time"):
    """At 1 m/s along x, if the times are a second apart."""
    return f"{header};x;y\n" + "".join(f"{time};{x};0\n" for x, time in enumerate(times))


@pytest.mark.parametrize("name", ["time_ms.csv", "nanoseconds.csv", "nanoseconds.tum", "iso_times.csv"])
def test_times_in_other_units_and_dates(name):
    np.testing.assert_allclose(at(from_file(name), 0, 2, 3.5)[:, 0, 0], [0, 2, 3.5], atol=1e-6)


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (walk([0, 1e6, 2e6], "Time (µs)").encode("cp1252"), {}),
        (walk([0, 1 / 60, 2 / 60], "t_min").encode("utf-16"), {}),
        (walk([0, 1000, 2000], "uptimeMs"), {"columns": {"time": "uptimeMs"}}),
        (walk([0, 1000, 2000]), {"time_unit": "ms"}),
        (walk([1700000000000, 1700000001000, 1700000002000]), {}),
        (walk(["10:00:00", "10:00:01,0", "10:00:02"]), {}),
        (walk(["2024-05-01T23:59:59Z", "2024-05-02T02:00:00+02:00", "2024-05-02T00:00:01.0Z"]), {}),
        (walk([f"01.05.2024 10:00:0{second}" for second in range(3)]), {}),
        (walk([f"5/13/2024 10:00:0{second}" for second in range(3)]), {}),
        (walk([25200, 25201, 25202]), {}),
        (walk([3, 4, 5]), {}),
        ("t,x_cm,y\n0,0,0\n2,200,0\n", {}),
        ("0,0,0\n2,2,0\n", {"header": ["t", "x", "y"]}),
        ("# t x y z vx vy vz n\n0 0 0 0 1 0 0 7\n2 2 0 0 1 0 0 7\n", {}),
        ("%time,field.pose.position.x,field.pose.position.y\n17e17,0,0\n1700000002e9,2,0\n", {}),
        ("sec,nanosec,x,y\n1700000000,0,0,0\n1700000002,500000000,2.5,0\n", {}),
        ("timestep_time;vehicle_id;vehicle_x;vehicle_y\n0;;;\n9;f.0;0;0\n11;f.0;2;0\n", {}),
        ("25200 0 0 25202 2 0\n", {"format": "bonnmotion"}),
    ],
)
def test_a_walk_however_it_is_written(read, text, keys):
    np.testing.assert_allclose(at(read(text, 4, **keys), 0, 1.5)[:, 0], [[0, 0, 0], [1.5, 0, 0]], atol=1e-6)


def test_a_workbook_with_dates_and_a_packed_file(tmp_path):
    table = pd.DataFrame({"time": pd.date_range("2024-05-01", periods=3, freq="s"), "x": [0, 1, 2], "y": 0})
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        table.assign(x=9).to_excel(book, sheet_name="Parked")
        table.to_excel(book, sheet_name="Walk", startrow=2)
    motion = {"model": "trace", "file": tmp_path / "a.xlsx"}
    with pytest.raises(netsim.InputError, match=r"Parked, Walk.*motion\.sheet"):
        tracks_of(motion)
    assert at(tracks_of(motion | {"sheet": "Walk"}), 1.5)[0, 0, 0] == pytest.approx(1.5)
    (tmp_path / "a.movements.gz").write_bytes(gzip.compress(b"0 0 0 2 2 0\n"))
    assert at(tracks_of(motion | {"file": tmp_path / "a.movements.gz"}), 1.5)[0, 0, 0] == pytest.approx(1.5)


def test_rows_without_a_fix_are_skipped_and_counted(read):
    with pytest.warns(netsim.ModelWarning, match=r"skipped 1 of 5 rows.*\(row 3\)"):
        assert at(from_file("lost_tracking.tum"), 2)[0, 0, 0] == pytest.approx(2)
    rows = "0,47,8\n1700000000,47,8\n1700000001,0,0\n1700000002,,\n1700000003,47,8\n"
    with pytest.warns(netsim.ModelWarning, match=r"skipped 3 of 5 rows.*\(rows 2, 4, 5\)"):
        assert not at(read("t,lat,lon\n" + rows), 0, 1, 2).any()


@pytest.mark.parametrize(
    "columns", [{}, {"x": "longitude", "y": "latitude"}, {"x": "latitude", "y": "longitude"}]
)
def test_degrees_become_meters(columns):
    north_m = Geod(ellps="WGS84").inv(8, 47, 8, 47.0004)[2]
    np.testing.assert_allclose(
        at(from_file("degrees.csv", columns=columns), 4)[0, 0], [0, north_m, 0], atol=1e-6
    )
    shifted = from_file("degrees.csv", columns=columns, origin_deg=[47.0004, 8])
    np.testing.assert_allclose(at(shifted, 0)[0, 0], [0, -north_m, 0], atol=1e-6)


def test_altitudes_count_from_the_lowest(read):
    with pytest.warns(netsim.ModelWarning, match="lowest altitude, 932 m"):
        assert at(read("t,lat,lon,alt\n0,47,8,932\n9,47,8,1022\n"), 0, 5)[:, 0, 2] == pytest.approx([0, 50])


def test_bonnmotions_own_files():
    np.testing.assert_allclose(at(from_file("native.movements"), 2)[0], [[14, 10, 0], [44, 40, 0]])
    np.testing.assert_allclose(at(from_file("native_3d.movements"), 2)[0], [[14, 10, 1], [44, 40, 1]])


def test_a_run_that_would_end_before_anything_moves_is_refused(read):
    text = "t,x,y\n0,0,0\n25200,0,0\n25202,2,0\n"
    with pytest.raises(netsim.InputError, match=r"motion\.start_s: nothing moves until 25200 s"):
        read(text, 60)
    assert at(read(text, 60, start_s=25200), 1)[0, 0, 0] == pytest.approx(1)


@pytest.mark.parametrize("keys", [{"columns": {"x": "tx"}}, {"sheet": "A"}, {"origin_deg": [47, 8]}])
def test_a_key_that_the_file_has_no_use_for_is_refused(read, keys):
    with pytest.raises(netsim.InputError, match=rf"motion\.{next(iter(keys))}: .*remove"):
        read(TUM, **keys)


def test_agents_that_come_and_go_are_there_while_recorded(tmp_path):
    def presence_s(first_times, **keys):
        rows = [f"{first + step},car{first},{step},0\n" for first in first_times for step in range(5)]
        (tmp_path / "a.csv").write_text("t,id,x,y\n" + "".join(rows))
        scenario = netsim.load_scenario({"motion": {"model": "trace", "file": tmp_path / "a.csv"} | keys})
        return scenario.motion.build(scenario.agents, None, 100).presence_s

    assert presence_s([100, 110]).tolist() == [[0, 5], [10, 15]]
    assert presence_s([100, 110], present="always") is None
    assert presence_s([100, 101]) is None
    assert presence_s([100, 101], present="while_recorded").tolist() == [[0, 5], [1, 6]]
