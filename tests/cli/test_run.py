import errno
import json

import pandas as pd
import pytest
from matplotlib.figure import Figure

import netsim
from netsim.scenario.bundled import bundled_scenarios
from tests.support import command, python


def test_json_is_all_that_is_printed(capsys):
    options = [
        "--seed",
        5,
        "--set",
        "duration_s=50",
        "--set",
        "links.model=constant",
        "--set",
        "links.probability=.5",
    ]
    assert command("run", "two_agent", "--json", *options) == 0
    overrides = {"seed": 5, "duration_s": 50, "links": {"model": "constant", "probability": 0.5}}
    assert (
        json.loads(capsys.readouterr().out)
        == netsim.run(netsim.load_scenario("two_agent", overrides)).summary
    )


@pytest.mark.parametrize("name", bundled_scenarios())
def test_every_example_can_be_written_run_and_drawn(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert command("examples", name) == 0
    assert command("examples", name) == 2
    assert command("run", f"{name}.toml", "--set", "duration_s=3", "--set", "warmup_s=0", "--out", "out") == 0
    assert (tmp_path / "out" / "picture.png").stat().st_size > 10_000
    assert len(netsim.load_run("out").events) > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["covrage"], "did you mean 'coverage'"),
        (["coverage", "--set", "seed"], "KEY=VALUE"),
        (["coverage", "--set", "world.size_m=[1,"], "not valid TOML"),
        (["coverage", "--engine", "compile"], "did you mean 'compiled'"),
    ],
)
def test_bad_input_exits_with_2(capsys, arguments, message):
    assert command("run", *arguments) == 2
    assert message in capsys.readouterr().err


def test_the_command_line_starts_without_heavy_imports():
    assert python("import sys, netsim.cli; print({'numpy', 'pydantic'} & set(sys.modules))") == "set()\n"


@pytest.mark.parametrize(
    ("writer", "arguments"),
    [
        ((Figure, "savefig"), ["run", "--out", ".", "--set", "duration_s=5"]),
        ((pd.DataFrame, "to_parquet"), ["analyze", "--states", "states.parquet"]),
    ],
)
def test_a_full_disk_leaves_no_part_of_a_file(tmp_path, monkeypatch, capsys, writer, arguments):
    def fill_the_disk(_, path):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(*writer, fill_the_disk)
    assert command(*arguments, "two_agent") == 1
    assert "make room" in capsys.readouterr().err
    assert {path.name for path in tmp_path.iterdir()} <= {"manifest.json", "events", "tables"}


def test_a_routes_length_does_not_depend_on_its_spacing(capsys):
    ends = ["--transmitter=35,17", "--via=33,8.5", "--via=2,8.5"]
    assert command("route", "patrol", *ends, "--spacing-m=8", "--json") == 0
    assert json.loads(capsys.readouterr().out)["length_m"] == 31
