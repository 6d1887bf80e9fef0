import numpy as np
import pytest

import netsim
from tests.support import command, write_map

CHANNEL = {"path_loss": {"model": "log_distance", "exponent": 3, "reference_loss_db": 60}}


def test_a_map_is_rayleighs_law_behind_the_walls(tmp_path):
    world = {"map": write_map(tmp_path, ".......#............ " * 8, 0.25, (10, -1, 0))}
    channel = CHANNEL | {"wall_loss_db": 7, "fading": {"model": "rayleigh"}}
    links = netsim.link_map(
        {"world": world, "channel": channel, "agents": {"height_m": 1}}, (10, 0, 3), step_m=1
    )
    x_m, y_m = np.meshgrid(np.arange(5) + 0.5, [-0.5, 0.5])
    power_dbm = -60 - 15 * np.log10(x_m**2 + y_m**2 + 4) - 7 * (x_m > 2)
    assert (links.x_m.tolist(), links.y_m.tolist()) == ((x_m[0] + 10).tolist(), [-0.5, 0.5])
    assert links.mean_power_dbm == pytest.approx(power_dbm)
    assert links.link_probability == pytest.approx(np.exp(-(10 ** ((-85 - power_dbm) / 10))))
    assert links.free.all()
    assert links.summary["mean_link_probability"] == pytest.approx(links.link_probability.mean())


def test_the_summary_leaves_out_points_in_walls(tmp_path):
    world, channel = {"map": write_map(tmp_path, "..#..")}, CHANNEL | {"wall_loss_db": 40}
    links = netsim.link_map({"world": world, "channel": channel}, (0.5, 0.5), step_m=1)
    assert links.free.tolist() == [[True, True, False, True, True]]
    assert links.summary["mean_link_probability"] == 0.5


def test_several_radios_give_the_best_link(tmp_path):
    sources_m = [(5, 8.5), (35, 17, 2.5), (20, 3)]
    links = netsim.link_map("office", sources_m, step_m=1)
    alone = [netsim.link_map("office", source_m, step_m=1) for source_m in sources_m]
    powers_dbm = np.array([own.mean_power_dbm for own in alone])
    assert (links.mean_power_dbm == powers_dbm.max(axis=0)).all()
    assert (links.best_source == powers_dbm.argmax(axis=0)).all()
    assert (links.link_probability == np.max([own.link_probability for own in alone], axis=0)).all()
    assert links.summary["fraction_best_from_1"] == (powers_dbm.argmax(axis=0) == 1)[links.free].mean()

    radios = ["--from", "5,8.5", "--from", "35,17,2.5", "--from", "20,3"]
    assert command("map", "office", *radios, "--step-m", 1, "--out", tmp_path / "best.png") == 0
    assert (np.load(tmp_path / "best.npz")["best_source"] == links.best_source).all()


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("map office --from 1,1 --step-m 1 --step-m=2", "--step-m: given 2 times"),
        ("route office --transmitter 1,1 --transmitter 2,2 --via 3,3 --via 4,4", "--transmitter: given 2"),
        ("run two_agent --seed 1 --seed 2", "--seed: given 2 times"),
        ("run two_agent --set duration_s=1 --set duration_s=2", "--set duration_s: given twice"),
        ("sweep two_agent --seed 1 --set seed=2", "--seed: also given"),
    ],
)
def test_no_repeated_option_is_dropped(capsys, arguments, named):
    assert command(*arguments.split()) == 2
    assert named in capsys.readouterr().err


def test_a_map_shows_the_world_of_its_replication():
    links = netsim.link_map("office", (5, 8.5), replication=3)
    points_m = np.stack(np.meshgrid(links.x_m, links.y_m), axis=-1)
    assert (
        links.link_probability == netsim.build_channel("office", 3).link_probability((5, 8.5), points_m)
    ).all()


@pytest.mark.parametrize(
    ("scenario", "options", "message"),
    [
        ("office", {}, "--from"),
        ("office", {"source_m": (0, 0), "step_m": 1e-4}, "past the limit"),
        ("office", {"source_m": (0, 0), "step_m": 0}, "positive"),
        ({"channel": CHANNEL}, {"source_m": (0, 0)}, "world: missing"),
    ],
)
def test_a_map_that_cannot_be_made_is_refused(scenario, options, message):
    with pytest.raises(netsim.InputError, match=message):
        netsim.link_map(scenario, **options)
