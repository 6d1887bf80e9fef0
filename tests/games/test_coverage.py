import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import netsim
from netsim.world.floor_plan import is_obstructed
from netsim.world.ros_map import MapFile
from tests.support import write_map


def coverage(world, radius_m, overrides):
    changes = {"world": world, "game.sensing_radius_m": radius_m, "links.model": "perfect", "duration_s": 15}
    return netsim.load_scenario("coverage", changes | overrides)


@given(st.integers(0, 2**32), st.sampled_from([0, 1, 2.3, 5, 40]), st.booleans(), st.booleans())
def test_every_logged_figure_matches_plain_sets(tmp_path, seed, radius_m, walled, weighted):
    rng = np.random.default_rng(seed)
    free = rng.random((9, 18)) > 0.12 * walled
    path = write_map(tmp_path, " ".join("".join(".#"[int(not open_)] for open_ in row) for row in free[::-1]))
    plan = MapFile(path).read()
    weights = rng.integers(3, size=free.shape) * 0.1 if weighted else np.ones(free.shape)
    overrides = {"seed": seed, "agents.count": 5, "duration_s": 3, "learning.temperature": 3}
    overrides |= {"links": {"model": "disk", "radius_m": 4}, "links.model": "disk"}
    overrides |= {"game.importance": weights[::-1]} if weighted else {}
    run = netsim.run(coverage({"map": path} if walled else {"size_m": [18, 9]}, radius_m, overrides))

    cells, seen = [(x + 0.5, y + 0.5) for y, x in np.argwhere(free).tolist()], {}

    def view(at):
        if at not in seen:
            near = (cell for cell in cells if np.hypot(cell[0] - at[0], cell[1] - at[1]) <= radius_m)
            seen[at] = {cell for cell in near if not is_obstructed(plan.clearance, *at, *cell)}
        return seen[at]

    def worth(places):
        return sum(weights[int(y), int(x)] for x, y in set().union(*map(view, places)))

    at = list(run.table("start")[["x_m", "y_m"]].itertuples(index=False, name=None))
    for row in run.table("revision").itertuples():
        old, trial = at[row.agent], (row.trial_x_m, row.trial_y_m)
        assert old == (row.old_x_m, row.old_y_m)
        assert np.abs(np.subtract(old, trial)).sum() <= 1
        assert not is_obstructed(plan.clearance, *old, *trial)
        others = at[: row.agent] + at[row.agent + 1 :]
        heard = [place for place in others if np.hypot(*np.subtract(place, old)) <= 4]
        changed = {(x, y) for x, y in view(old) ^ view(trial) if weights[int(y), int(x)]}
        assert row.heard == sum(bool(view(place) & changed) for place in heard)
        assert row.heard + row.missed == sum(bool(view(place) & changed) for place in others)
        assert row.believed_gain == pytest.approx(worth([trial, *heard]) - worth([old, *heard]), abs=1e-9)
        assert row.true_gain == pytest.approx(worth([trial, *others]) - worth(at), abs=1e-9)
        at[row.agent] = (row.x_m, row.y_m)
        assert row.potential == pytest.approx(worth(at), abs=1e-9)
    assert set(run.table("covered").itertuples(index=False, name=None)) == {
        (x, y) for x, y in set().union(*map(view, at)) if weights[int(y), int(x)]
    }


def test_an_importance_image_has_its_top_row_first(tmp_path):
    Image.fromarray(np.array([[255], [51]], np.uint8)).save(tmp_path / "worth.png")
    overrides = {"game.importance": tmp_path / "worth.png", "agents": {"positions_m": [[1, 3.5]]}}
    simulation = netsim.start(coverage({"size_m": [4, 4]}, 0, overrides))
    assert simulation.potential == 1
    simulation.move(0, [1, 0.5])
    assert simulation.potential == pytest.approx(0.2)


def test_the_radius_is_inclusive_despite_rounding():
    scenario = coverage({"size_m": [2, 2], "cell_m": 0.1}, 0.3, {"agents": {"positions_m": [[1, 1]]}})
    assert netsim.start(scenario).potential == 29


@pytest.mark.parametrize("position", [[1.5, 0.5], [-1, 0.5]])
def test_a_robot_in_a_wall_or_outside_is_refused(tmp_path, position):
    scenario = coverage({"map": write_map(tmp_path, ".#.")}, 1, {"agents": {"positions_m": [position]}})
    with pytest.raises(netsim.InputError, match=r"agents\.positions_m: number 0"):
        netsim.run(scenario)


def test_a_thin_world_with_a_vast_margin_is_refused():
    overrides = {"world": {"size_m": [100_000, 1]}, "game.sensing_radius_m": 250}
    with pytest.raises(netsim.InputError, match="50,000,000 cells"):
        netsim.run(netsim.load_scenario("coverage", overrides))
