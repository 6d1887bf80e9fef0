import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import typeof
from scipy import sparse
from scipy.sparse import csgraph

import netsim
from netsim.mobility.tracks import make_tracks, positions_at, standing_tracks
from netsim.simulation.channels import floor_plan_of
from netsim.world.floor_plan import is_free, to_world
from tests.support import assert_mean, assert_share, write_map

MAZE = """
..........#...
.########.#.#.
.#......#...#.
.#.####.#####.
.#....#.......
.####.########
......#......#
"""
MEAN_TRIP = (2 + np.sqrt(2) + 5 * np.arcsinh(1)) / 15  # in a unit square


def tracks_of(motion, base=None, duration_s=100.0, key=1, **overrides):
    scenario = netsim.load_scenario(base or {}, {"motion": motion} | overrides)
    return scenario.motion.build(scenario.agents, floor_plan_of(scenario), duration_s).tracks(key)


def at(tracks, *times_s):
    """[time, agent, axis]"""
    return np.array([positions_at(tracks, round(time_s * 1e9)) for time_s in times_s])


@given(st.integers(0, 10**6), st.lists(st.floats(-5, 30), min_size=1, max_size=30))
def test_positions_are_numpys_interpolation_in_any_order_of_asking(seed, asked_s):
    random = np.random.default_rng(seed)
    counts = random.integers(1, 20, 4)
    times_s = [np.cumsum(random.uniform(0.1, 2, count)) for count in counts]
    points_m = [random.normal(size=(count, 3)) for count in counts]
    tracks = make_tracks(counts, np.concatenate(times_s), np.vstack(points_m))
    expected = [
        [np.interp(asked_s, own_s, axis) for axis in own_m.T]
        for own_s, own_m in zip(times_s, points_m, strict=True)
    ]
    np.testing.assert_allclose(at(tracks, *asked_s), np.transpose(expected, (2, 0, 1)), atol=1e-6)
    assert typeof(tracks) == typeof(standing_tracks(np.zeros((2, 3))))


@pytest.mark.parametrize(
    ("repeat", "expected"),
    [("never", [[6, 8], [6, 8]]), ("loop", [[3, 4], [3, 0]]), ("back_and_forth", [[6, 3], [3, 0]])],
)
def test_waypoints_keep_their_speed_pauses_and_repeats(repeat, expected):
    routes_m = [[[0, 0], [6, 0], [6, 8]], [[1, 2, 3]]]
    motion = {"model": "waypoints", "routes_m": routes_m, "speed_m_per_s": 2, "pause_s": 1, "repeat": repeat}
    tracks = tracks_of(motion)
    positions_m = at(tracks, 1.5, 3.9, 6, 11.5, 15.5 if repeat != "loop" else 16.5)
    np.testing.assert_allclose(positions_m[:, 0, :2], [[3, 0], [6, 0], [6, 4], *expected], atol=1e-8)
    assert (positions_m[:, 1] == [1, 2, 3]).all()
    assert tracks.top_speed_m_per_s == pytest.approx(2)


def test_random_trips_in_a_square_have_the_known_length_and_speeds():
    motion = {"model": "random_waypoint", "speed_m_per_s": [1, 3], "pause_s": 2, "standing": [0]}
    tracks = tracks_of(motion, {"world": {"size_m": [10, 10]}, "agents": {"count": 5000}})
    first = tracks.starts[1:-1] + 1  # the end of the first pause, where the second trip begins
    first += (tracks.points_m[first] != tracks.points_m[first - 1]).any(axis=1)
    lengths_m = np.linalg.norm(tracks.points_m[first + 1] - tracks.points_m[first], axis=1)
    assert_mean(lengths_m / (tracks.times_ns[first + 1] - tracks.times_ns[first]) * 1e9, 2)
    later = first[:, None] + np.arange(2, 12, 2)
    later_m = np.linalg.norm(tracks.points_m[later + 1] - tracks.points_m[later], axis=2)
    assert_mean(later_m.mean(axis=1), 10 * MEAN_TRIP)
    np.testing.assert_allclose(tracks.times_ns[first + 2] - tracks.times_ns[first + 1], 2e9, atol=1)
    assert tracks.starts[1] == 1
    assert (tracks.times_ns[tracks.starts[2:] - 1] >= 100e9).all()


def speeds_at(tracks, time_s):
    return np.linalg.norm(np.diff(at(tracks, time_s, time_s + 1e-4), axis=0)[0], axis=1) / 1e-4


def test_speeds_and_pauses_are_steady_from_the_start():
    motion = {"model": "random_waypoint", "speed_m_per_s": [0.1, 3], "pause_s": 2}
    tracks = tracks_of(motion, {"world": {"size_m": [10, 10]}, "agents": {"count": 20_000}})
    walk_s = 10 * MEAN_TRIP * np.log(30) / 2.9
    for time_s in (0, 1, 5, 90):
        speeds = speeds_at(tracks, time_s)
        assert_share((speeds == 0).sum(), len(speeds), 2 / (walk_s + 2))
        assert_mean(speeds[speeds > 0], 2.9 / np.log(30))


def test_given_starts_hold_and_speeds_do_not_decay_from_them():
    starts_m = np.random.default_rng(0).uniform(0, 10, (2000, 2))
    motion = {"model": "random_waypoint", "speed_m_per_s": [0.1, 3]}
    tracks = tracks_of(motion, {"world": {"size_m": [10, 10]}, "agents": {"positions_m": starts_m.tolist()}})
    np.testing.assert_allclose(at(tracks, 0)[0, :, :2], starts_m)
    for time_s in (0, 99):
        assert_mean(speeds_at(tracks, time_s), 2.9 / np.log(30))


def test_on_a_map_the_start_is_like_any_later_time(tmp_path):
    base = {"world": {"map": write_map(tmp_path, MAZE)}, "agents": {"count": 10_000}}
    tracks = tracks_of({"model": "random_waypoint", "speed_m_per_s": [1, 4], "pause_s": 1}, base)

    def state(time_s):
        x_m, y_m, _ = at(tracks, time_s)[0].T
        speeds = speeds_at(tracks, time_s)
        return np.column_stack([x_m, y_m, x_m**2, y_m**2, x_m > 11, speeds, speeds == 0])

    assert_mean(state(0) - state(99), 0)
    assert_mean(state(3) - state(99), 0)


def test_a_track_depends_on_its_key_but_not_on_the_others_or_the_duration():
    def first_agents(count, duration_s, key):
        tracks = tracks_of({"model": "random_waypoint"}, "office", duration_s, key, **{"agents.count": count})
        return at(tracks, 0, 20, 49)[:, :3]

    assert (first_agents(3, 50.0, 1) == first_agents(40, 500.0, 1)).all()
    assert (first_agents(3, 50.0, 1) != first_agents(3, 50.0, 2))[..., :2].all()


@pytest.mark.parametrize("origin", [(0, 0, 0), (-3, 7, 0.6)])
def test_wanderers_reach_every_free_pixel_and_enter_no_wall(tmp_path, origin):
    base = {"world": {"map": write_map(tmp_path, MAZE, 0.5, origin)}, "agents": {"count": 300}}
    tracks = tracks_of({"model": "random_waypoint", "pause_s": 1}, base)
    plan = floor_plan_of(netsim.load_scenario(base))
    assert is_free(plan, at(tracks, *np.arange(0, 100, 0.03))).all()
    assert tracks.top_speed_m_per_s == pytest.approx(1, rel=1e-4)
    goals_m = tracks.points_m[1:][(np.diff(tracks.points_m, axis=0) == 0).all(axis=1)]
    x_m, y_m = plan.to_local(goals_m[:, 0], goals_m[:, 1])
    visits = np.bincount((y_m // 0.5 * 14 + x_m // 0.5).astype(int), minlength=98).reshape(7, 14)
    reachable = plan.free.copy()
    reachable[0, 7:] = False
    assert not visits[~reachable].any()
    assert_share(visits[reachable], len(goals_m), 1 / reachable.sum())


def test_ways_around_walls_are_no_longer_on_average_than_the_shortest_along_the_axes():
    plan = floor_plan_of(netsim.load_scenario("office"))
    rows, columns = plan.free.shape
    lattice = sparse.kronsum(sparse.eye_array(columns, k=1), sparse.eye_array(rows, k=1)).tocsr()
    free = np.flatnonzero(plan.free)
    ends = np.random.default_rng(0).choice(len(free), 101, replace=False)
    steps = csgraph.dijkstra(lattice[free][:, free], directed=False, indices=ends[0])[ends[1:]]
    ends_m = to_world(plan, (np.column_stack(np.divmod(free[ends], columns)[::-1]) + 0.5) * plan.pixel_m)
    routes_m = [[ends_m[0].tolist(), end_m.tolist()] for end_m in ends_m[1:]]
    tracks = tracks_of({"model": "waypoints", "routes_m": routes_m}, "office", **{"agents.count": None})
    ratios = tracks.times_ns[tracks.starts[1:] - 1] / 1e9 / (steps * plan.pixel_m)
    assert ratios.min() > 0.7  # no way can beat the diagonal
    assert ratios.mean() < 1
    assert is_free(plan, at(tracks, *np.arange(0, 70, 0.02))).all()
    np.testing.assert_allclose(at(tracks, 1000)[0, :, :2], ends_m[1:])


@pytest.mark.parametrize(
    ("motion", "overrides", "message"),
    [
        ({"model": "waypoints", "routes_m": [[[0.5, 0.5], [1.5, 1.5]]]}, {}, r"routes_m\[0\].*in a wall"),
        ({"model": "waypoints", "routes_m": [[[0.5, 0.5], [8.5, 0.5]]]}, {}, "walls cut number 1 off"),
        ({"model": "waypoints", "routes_m": [[[0.5, 0.5]]]}, {"agents.count": 2}, "must agree"),
        ({"model": "waypoints", "routes_m": [[[0.5, 0.5]]], "speed_m_per_s": [1, 2]}, {}, "one speed"),
        ({"model": "random_waypoint", "speed_m_per_s": [0, 1]}, {}, "speed_m_per_s"),
        ({"model": "random_waypoint", "standing": [2]}, {"agents.count": 2}, "standing"),
        ({"model": "random_waypoint", "speed_m_per_s": 1e6}, {"agents.count": 1000}, "limit"),
        ({"model": "random_waypoint"}, {"agents.positions_m": [[0.5, 0.5], [8.5, 0.5]]}, "one region"),
    ],
)
def test_bad_motion_is_refused(tmp_path, motion, overrides, message):
    with pytest.raises(netsim.InputError, match=message):
        tracks_of(motion, {"world": {"map": write_map(tmp_path, MAZE)}}, **overrides)


def test_a_leg_above_the_walls_is_straight(tmp_path):
    base = {"world": {"map": write_map(tmp_path, MAZE), "wall_height_m": 3}}
    route_m = [[0.5, 0.5, 0], [0.5, 0.5, 4], [6.5, 0.5, 4], [8.5, 0.5, 4], [8.5, 0.5, 0]]
    tracks = tracks_of({"model": "waypoints", "routes_m": [route_m]}, base)
    np.testing.assert_allclose(at(tracks, 2, 11, 14)[:, 0], [[0.5, 0.5, 2], [7.5, 0.5, 4], [8.5, 0.5, 2]])
