import math
import shutil
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import netsim
from netsim.world.floor_plan import is_free, is_obstructed, walled_plan
from netsim.world.grid import Grid
from netsim.world.placement import Placement
from netsim.world.ros_map import MapFile
from netsim.world.settings import AgentSettings
from tests.support import ROOT, outside_data, write_map

MAPS = ROOT / "tests" / "cases" / "maps"
ROOMS = """
    ..#.....
    ..#..??.
    ..#..??.
    ..#.....
"""


@pytest.mark.parametrize("options", [{}, {"image": "plan.png"}, {"negate": 1}])
def test_row_zero_is_the_top_and_unknown_blocks(tmp_path, options):
    plan = MapFile(write_map(tmp_path, "#.. ..?", 0.5, (10, 20, 0), **options)).read()
    points = np.array([[10.2, 20.7], [10.2, 20.2], [11.2, 20.2], [11.2, 20.7], [9.9, 20.2]])
    assert is_free(plan, points).tolist() == [False, True, False, True, False]


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "I;16"])
def test_every_image_mode_gives_the_same_plan(tmp_path, mode):
    file = MapFile(write_map(tmp_path, ROOMS, image="plan.png"))
    expected, gray = file.read().free, Image.open(tmp_path / "plan.png")
    image = (
        Image.fromarray(np.asarray(gray).astype(np.uint16) * 257) if mode == "I;16" else gray.convert(mode)
    )
    image.save(tmp_path / "plan.png")
    assert (file.read().free == expected).all()


def test_yaw_turns_the_plan_about_its_origin(tmp_path):
    plan = MapFile(write_map(tmp_path, ".#.", origin=(5, 5, math.pi / 2))).read()
    assert Grid(plan, 1.0).centers_m(np.array([2])) == pytest.approx(np.array([[4.5, 7.5]]))
    assert plan.walls_along((4.5, 5.5, 0), (4.5, 7.5, 0), np.inf)[0] == pytest.approx(1, abs=0.2)


def test_nothing_slips_through_a_diagonal_wall(tmp_path):
    plan = MapFile(write_map(tmp_path, "#... .#.. ..#. ...#")).read()
    assert is_obstructed(plan.clearance, 1.5, 1.5, 2.5, 2.5)


@given(st.integers(0, 2**32))
def test_sight_matches_a_slab_test_of_each_pixel(seed):
    rng = np.random.default_rng(seed)
    free = rng.random((9, 12)) < 0.9
    a, b = rng.uniform(-3, 14, (2, 2))
    expected = False
    for y, x in np.argwhere(~free):
        limits = np.sort((np.array([[x, y], [x + 1, y + 1]]) - a) / (b - a), axis=0)
        expected |= max(0, *limits[0]) < min(1, *limits[1])
    clearance = walled_plan(free, 1.0).clearance
    assert is_obstructed(clearance, *a, *b) == is_obstructed(clearance, *b, *a) == expected


@given(st.integers(0, 2**32))
def test_long_strides_meet_the_walls_that_single_steps_do(seed):
    rng = np.random.default_rng(seed)
    marked = rng.random((40, 60)) > rng.choice([0, 0.005, 0.03])
    clearance = walled_plan(marked, 1.0).clearance
    # Half pixels put many lines along borders and through corners.
    for ends in (*rng.uniform(-5, 65, (20, 4)), *rng.integers(-2, 16, (40, 4)) * rng.choice([2.5, 4])):
        assert is_obstructed(clearance, *ends) == is_obstructed(np.sign(clearance), *ends)


def test_random_starts_lie_in_the_largest_region(tmp_path):
    plan = MapFile(write_map(tmp_path, ROOMS)).read()
    positions = Placement(plan, AgentSettings(), 500).positions_m(key=1)
    assert is_free(plan, positions).all()
    assert positions[:, 0].min() >= 3


def test_a_wall_thinner_than_a_cell_still_parts_regions(tmp_path):
    grid = Grid(MapFile(write_map(tmp_path, "...#..... " * 3)).read(), 3.0)
    assert grid.free.all()
    assert grid.regions[0] != grid.regions[1] == grid.regions[2] == grid.largest_region()


def test_the_willow_office_has_about_4100_connected_cells():
    grid = Grid(MapFile(outside_data("data/willow_map/willow-2010-02-18-0.10.yaml")).read(), 0.5)
    assert (grid.regions == grid.largest_region()).sum() == pytest.approx(4100, abs=100)


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("plan.pgm", lambda data: data[:-5], "cannot be read as an image"),
        ("plan.yaml", lambda data: data.replace(b"resolution", b"res"), "resolution"),
        ("plan.yaml", lambda data: data.replace(b"1.0", b".nan"), "resolution"),
        ("plan.yaml", lambda data: data.replace(b"plan.pgm", b"gone.pgm"), "gone.pgm"),
        ("plan.yaml", lambda data: data + b"mdoe: raw", "mdoe: unknown key; did you mean 'mode'"),
        ("plan.yaml", lambda data: data.replace(b"[0, ", b"["), "origin: list should have at least 3"),
        ("plan.yaml", lambda data: data + b"resolution: 2", "resolution: given 2 times"),
        ("plan.yaml", lambda data: data.replace(b"[0,", b"[1.0e+300,"), "origin"),
        ("plan.yaml", lambda data: data + b"made: 2020-13-45", "not valid YAML"),
        ("plan.yaml", lambda data: b"[", "not valid YAML"),
        ("plan.yaml", lambda data: b"", "not a ROS map"),
    ],
)
def test_a_damaged_map_is_named(tmp_path, file, damage, message):
    path = write_map(tmp_path, ROOMS)
    (tmp_path / file).write_bytes(damage((tmp_path / file).read_bytes()))
    with pytest.raises(netsim.InputError, match=message):
        MapFile(path).read()


def test_a_map_may_have_other_programs_keys(tmp_path):
    path = write_map(tmp_path, ".#")
    path.write_text(path.read_text() + "frame_id: map\nname: lab\n")
    assert MapFile(path).read().free.tolist() == [[True, False]]


def saved_room():
    """The floor that the saver of the sample maps saw."""
    return np.asarray(Image.open(MAPS / "room.pgm"))[::-1] == 254


def edited_map(folder, old, new):
    shutil.copy(MAPS / "room.pgm", folder)
    (folder / "room.yaml").write_text((MAPS / "thresh_0196.yaml").read_text().replace(old, new))
    return MapFile(folder / "room.yaml")


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("thresh_0196", None),
        ("mode_case", None),
        ("nan_yaw", None),
        ("thresh_025", "gray_is_floor"),
        ("absolute_image", "beside this file"),
        ("folder_in_image", "beside this file"),
    ],
)
def test_maps_as_savers_write_them_are_one_map(name, note):
    file = MapFile(MAPS / f"{name}.yaml")
    with pytest.warns(match=note) if note else warnings.catch_warnings(action="error"):
        plan = file.read()
    assert (plan.free == saved_room()).all()
    assert (plan.cos_yaw, plan.sin_yaw) == (1, 0)
    assert file.contents()["room.pgm"] == (MAPS / "room.pgm").read_bytes()


@pytest.mark.filterwarnings("ignore:.*beside this file")
@pytest.mark.parametrize(
    ("old", "new"),
    [("0.196", "0.0"), ("trinary", "SCALE"), ("0]", ".nan]"), ("room.pgm", r"C:\maps\room.pgm")],
)
def test_other_spellings_are_that_map_too(tmp_path, old, new):
    assert (edited_map(tmp_path, old, new).read().free == saved_room()).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["thresh_025", "thresh_0196"])
@pytest.mark.parametrize(("gray_is_floor", "free_pixels"), [(False, 741), (True, 741 + 5143)])
def test_a_scenario_says_whether_gray_is_floor(name, gray_is_floor, free_pixels):
    world = {"map": MAPS / f"{name}.yaml", "gray_is_floor": gray_is_floor}
    assert netsim.load_scenario({"world": world}).world.floor_plan().free.sum() == free_pixels


def test_a_drawing_with_a_gray_floor_keeps_its_threshold(tmp_path):
    file = edited_map(tmp_path, "0.196", "0.5")
    Image.fromarray(np.array([[0, 180, 180, 205, 255]], np.uint8)).save(tmp_path / "room.pgm")
    assert file.read().free.tolist() == [[False, True, True, True, True]]
