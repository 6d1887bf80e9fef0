import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import netsim
from netsim.world.motion.tables import TraceColumns, parse_csv
from tests.support import outside_data
from tests.world.test_motion import at, tracks_of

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

    def read(text, **keys):
        path.write_bytes(text.encode())
        return tracks_of({"model": "trace", "file": path} | keys, duration_s=1e6)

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
        (CSV + "#N/A,1,2,2\n", "row 6, column time_s: '#N/A'"),
        ("t x y power\n0 1 -60\n", "row 2: does not have the 4 cells"),
        ("time,x,y\n", "no positions"),
        ("time,east,y\n0,1,2\n", "column for x"),
        ("time,t,x,y\n0,0,1,2\n", "could be time"),
        (CSV + "5,1,3", "row 6, column y_m: an empty cell"),
        (CSV + "5,1,nan,2\n", "row 6, column x_m: 'nan'"),
        (CSV + "5,1,inf,2\n", "row 6, column x_m: 'inf'"),
        (CSV + "5,1,3,5,2\n", "row 6: does not have the 4 cells"),
        ("t;x;y\n0;1.234;2\n1;1,5;2\n", "row 3, column x: '1,5' has a comma"),
        ("t;x;y\n0;1,204;2\n1;1,210;2\n", "row 2, column x: .*thousands"),
        ("t,x,y\n0,1,2\n5m,1,2\n", "row 3, column t: '5m'"),
        ("t,id,x,y\n0,ann,1,2\n1,ann,1,2\n2,Ann,1,2\n", "row 4, column id: 'Ann' is nearly"),
        ("t,id,x,y\n0,r 1,1,2\n1,r 1,1,2\n2,r\t1,1,2\n", "row 4, column id: .* is nearly"),
        ("t,id,x,y\n0,ann,1,2\n1,<b>ann</b>,1,2\n", "row 3, column id: .* is nearly"),
        ("t,x,y\n1700000000000,1,2\n", "give seconds"),
        ("t,x,y\n5000000,1,2\n", "start_s"),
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
def test_vehicles_whose_names_are_equal_as_floats_stay_apart(a, b):
    text = f"t,id,x,y\n0,{a},1,0\n1,{a},2,0\n1,{b},8,0\n2,{b},9,0\n"
    assert parse_csv(text, TraceColumns(), 0)[:, [0, 2]].tolist() == [[0, 1], [0, 2], [1, 8], [1, 9]]


def test_a_lone_robots_other_columns_are_not_taken_for_agents(read):
    rows = (f"{t},{t},0,{['idle', 'busy'][t % 2]},{t // 2},{t // 10}\n" for t in range(30))
    assert len(read("t,x,y,status,pair,room\n" + "".join(rows)).cursors) == 1


def test_the_stops_of_a_repeated_route_are_not_taken_for_agents(read):
    assert len(read("t,x,y,stop\n0,33,8,dock\n20,3,8,shelf\n40,33,8,dock\n60,3,8,shelf\n").cursors) == 1
    roughly = "t,x,y,stop\n0,33,8,dock\n20,3,8,shelf\n40,33.1,8,dock\n60,3,8,shelf\n"
    assert not parse_csv(roughly, TraceColumns(), 0, is_lone=True)[:, 0].any()
