import itertools
import json

import numpy as np
import pandas as pd
import pytest

import netsim
from netsim.planning import search
from tests.support import command, write_map

LOSS = {"model": "log_distance", "exponent": 3, "reference_loss_db": 60}
CHANNEL = {
    "path_loss": LOSS,
    "shadowing": {"sigma_db": 4, "decorrelation_m": 1},
    "fading": {"model": "rayleigh"},
}
ALLOWED_M = [(x_m, y_m) for x_m in (1.5, 5.5, 9.5, 14.5, 18.5) for y_m in (1.5, 4.5)]


@pytest.fixture
def rooms(tmp_path):
    drawing = "......#.....#....... " * 4 + "............#....... ......#............."
    return netsim.load_scenario(
        {"world": {"map": write_map(tmp_path, drawing)}, "channel": CHANNEL | {"wall_loss_db": 6}}
    )


def coverage(scenario, radios_m):
    return netsim.link_map(scenario, list(radios_m), step_m=1).summary["mean_link_probability"]


@pytest.mark.parametrize("most_sets", [5000, 0])
def test_a_placement_is_the_best_of_all_sets(rooms, monkeypatch, most_sets):
    monkeypatch.setattr(search, "_MOST_SETS", most_sets)  # at 0 it searches as it does in a large case
    sets = {own: coverage(rooms, [(0.5, 0.5), *own]) for own in itertools.combinations(ALLOWED_M, 2)}
    layout = netsim.place_radios(rooms, 2, existing_m=(0.5, 0.5), allowed_m=ALLOWED_M, step_m=1)
    summary = layout.summary
    assert tuple(map(tuple, layout.positions_m[:, :2])) == max(sets, key=sets.get)
    assert summary["expected_coverage"] == pytest.approx(max(sets.values()))
    # The interval's half is two standard errors.
    assert abs(summary["coverage"] - max(sets.values())) < 2.25 * (
        summary["coverage_high"] - summary["coverage"]
    )


def test_the_gain_is_that_in_the_scenarios_own_replications(rooms):
    layout = netsim.place_radios(rooms, 1, existing_m=(0.5, 0.5), routes_m=[(14, 1), (18, 1)], step_m=2)
    radios_m = np.vstack([layout.existing_m, layout.positions_m])[:, None]
    chances = np.array(
        [
            netsim.build_channel(rooms, world).link_probability(radios_m, [(15, 1), (17, 1)])
            for world in range(100)
        ]
    )
    assert layout.summary["gain"] == pytest.approx((chances.max(axis=1) - chances[:, 0]).mean())
    assert np.hypot(*layout.positions_m[0, :2] - [16, 1]) < 0.5


def test_a_target_takes_the_fewest_radios(rooms):
    best_of_two = max(coverage(rooms, own) for own in itertools.combinations(ALLOWED_M, 2))
    for target, count in ((best_of_two - 1e-6, 2), (best_of_two + 1e-6, 3)):
        summary = netsim.place_radios(rooms, target=target, allowed_m=ALLOWED_M, step_m=1).summary
        assert (summary["count"], summary["reaches_target"]) == (count, True)
    with pytest.warns(netsim.ModelWarning, match="no placement found reaches"):
        assert not netsim.place_radios(rooms, target=0.99, allowed_m=ALLOWED_M[:2]).summary["reaches_target"]


def test_allowed_positions_off_the_floor_are_pointed_out(rooms):
    with pytest.warns(netsim.ModelWarning, match=r"1 of 2 positions .* such as \(550, 150\)"):
        netsim.place_radios(rooms, 1, allowed_m=[(5.5, 1.5), (550, 150)], step_m=2)


def test_relays_under_rayleigh_fading_are_evenly_spaced():
    scenario = {"world": {"size_m": [24, 2]}, "channel": {"path_loss": LOSS, "fading": {"model": "rayleigh"}}}
    options = {"existing_m": (0, 1), "allowed_m": [(x_m, 1) for x_m in range(1, 24)]}

    def up(hops):
        return np.exp(-hops * (24 / hops) ** 3 / 10**2.5)

    for wish in ({"count": 5}, {"target": up(6) - 1e-4}):
        layout = netsim.place_relays(scenario, (24, 1), **options, **wish)
        assert layout.positions_m[:, 0].tolist() == [4, 8, 12, 16, 20]
        assert layout.summary["probability"] == pytest.approx(up(6))
    with pytest.warns(netsim.ModelWarning, match="no chain is up"):
        assert netsim.place_relays(scenario, (24, 1), **options, target=0.99).summary["count"] == 23


def test_the_command_reads_and_writes_positions(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sockets.csv").write_text("name;X (cm);Y (cm)\nhall;500;850\nlab;3500;1700\n\n")
    options = ["--allowed", "sockets.csv", "--route", "34,17;36,17", "--out", "a.png", "--json"]
    assert command("place", "office", "--count", 1, *options) == 0
    assert json.loads(capsys.readouterr().out)["positions_m"] == [[35, 17, 0]]
    assert pd.read_csv("a.csv").to_numpy().tolist() == [[35, 17, 0]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either --count"),
        ({"count": 0}, "count: must be"),
        ({"target": 90}, "probability from 0 to 1"),
        ({"count": 2, "allowed_m": [(1, 1), (1, 1)]}, "only 1 positions"),
        ({"count": 1, "routes_m": []}, "routes_m"),
        ({"count": 1, "step_m": 1e-4}, "step_m"),
    ],
)
def test_a_placement_that_cannot_be_made_is_refused(rooms, options, message):
    with pytest.raises(netsim.InputError, match=message):
        netsim.place_radios(rooms, **options)
