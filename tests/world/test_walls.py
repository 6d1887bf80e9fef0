import numpy as np
import pytest

import netsim
from netsim.world.floor_plan import is_free, walled_plan
from tests.support import outside_data

FINE_M = (0.03, 0.05, 0.1)


def walls_between(plan, ax_m, ay_m, bx_m, by_m):
    return plan.walls_along((ax_m, ay_m, 0), (bx_m, by_m, 0), np.inf)[0]


def pixel_centers_m(width_m, height_m, pixel_m):
    y_m, x_m = (np.mgrid[: round(height_m / pixel_m), : round(width_m / pixel_m)] + 0.5) * pixel_m
    return x_m, y_m


def lengthwise(blocked, pixel_m, ys_m):
    plan = walled_plan(~blocked, pixel_m)
    return np.array([walls_between(plan, 1, y_m, 23, y_m) for y_m in ys_m])


@pytest.mark.parametrize("pixel_m", [0.02, 0.05, 0.07, 0.1, 0.14, 0.25])
@pytest.mark.parametrize("thickness_m", [0, 0.3])
def test_a_thin_wall_crossed_squarely_is_one_wall(pixel_m, thickness_m):
    rng = np.random.default_rng(0)
    x_m, y_m = pixel_centers_m(6, 6, pixel_m)
    for angle in np.radians([0, 22, 45, 90]):
        across, along = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        drawn_m = max(thickness_m, 1.001 * pixel_m * across.max())  # at least a line of single pixels
        depth_m = (x_m - 3) * across[0] + (y_m - 3) * across[1] - 0.013
        plan = walled_plan((depth_m < 0) | (depth_m >= drawn_m), pixel_m)
        for before_m, after_m, aside_m in rng.uniform([0.3, 0.3, -0.7], [2, 2, 0.7], (8, 3)):
            a, b = (3 + aside_m * along + way_m * across for way_m in (-before_m, drawn_m + after_m))
            assert walls_between(plan, *a, *b) == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize("pixel_m", FINE_M)
def test_a_corridor_has_two_walls_and_a_door_none(pixel_m):
    x_m, y_m = pixel_centers_m(8, 8, pixel_m)
    walls = (abs(x_m - 3.05) < 0.05) | (abs(x_m - 4.25) < 0.05)
    plan = walled_plan(~walls | (abs(y_m - 6) < 0.45), pixel_m)
    assert walls_between(plan, 1, 2, 7, 2) == walls_between(plan, 1, 1, 7, 4) == pytest.approx(2)
    assert walls_between(plan, -1e9, 2, 1e9, 2) == pytest.approx(2)
    assert walls_between(plan, 1, 6, 7, 6) == walls_between(plan, 3.65, 0.5, 3.65, 7.5) == 0
    assert walls_between(plan, -5, 20, 30, 20) == walls_between(plan, 3.05, 2, 3.05, 2) == 0
    # A radio 8 cm from a wall, with links away from it, along it and through it.
    beside = [walls_between(plan, 2.92, 2, *end) for end in ((1, 1), (2.92, 5), (3.65, 2))]
    assert beside == pytest.approx([0, 0, 1], abs=0.05)


@pytest.mark.parametrize("pixel_m", FINE_M)
def test_a_scanned_warehouse(pixel_m):
    rng = np.random.default_rng(0)
    x_m, y_m = pixel_centers_m(24, 6, pixel_m)
    length, speckle = (abs(x_m - 12) < 9) & (y_m > 2), rng.random(x_m.shape) < 0.4
    rack, ragged = length & (y_m < 3), length & (y_m < rng.normal(3, 0.05, x_m.shape[1]))
    box, posts = (abs(x_m - 12) < 0.4) & (abs(y_m - 2.5) < 0.4), rack & (x_m % 1 < 0.1) & (y_m > 2.9)
    assert lengthwise(ragged, pixel_m, np.linspace(2.95, 3.4, 16)).max() < 2
    assert not lengthwise(posts, pixel_m, [2.95]).any()
    for scanned in (box, box & speckle):
        assert 1 <= lengthwise(scanned, pixel_m, np.linspace(2, 3, 11)).max() < 1.5
    for scanned in (rack, rack & speckle):
        assert lengthwise(scanned, pixel_m, [2.5]) == pytest.approx(1 + 18 / 4, abs=0.3)


def test_a_small_move_in_the_willow_office_changes_little():
    world = {"map": outside_data("data/willow_map/willow-2010-02-18-0.10.yaml")}
    path_loss = {"model": "log_distance", "exponent": 2, "reference_loss_db": 40}
    channel = netsim.build_channel({"world": world, "channel": {"path_loss": path_loss, "wall_loss_db": 6}})
    rng = np.random.default_rng(0)
    a, turns = rng.uniform(0, 60, (200_000, 2)), rng.uniform(0, 2 * np.pi, (2, 200_000))
    link, move = np.stack([np.cos(turns), np.sin(turns)], axis=-1)
    ends = np.array([a, a + 10 * link, a + 10 * link + 0.07 * move])
    a, b, moved = ends[
        :, is_free(netsim.load_scenario({"world": world}).world.floor_plan(), ends).all(axis=0)
    ]
    power_dbm = channel.mean_power_dbm(a, b)
    assert (power_dbm == channel.mean_power_dbm(b, a)).all()
    assert power_dbm.mean() < -60 - 6
    assert np.quantile(abs(channel.mean_power_dbm(a, moved) - power_dbm), 0.99) <= 4
