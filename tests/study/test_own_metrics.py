"""Users' metrics in sweeps, and sweeps of exact answers."""

import json

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import netsim
from netsim.study.job import Finished, FinishedRun
from netsim.study.ledger import Ledger, to_batch
from tests.support import command

VARY = {"links.m": [0.5, 3]}
METRICS = {
    "ticks": lambda run: len(run.table("revision")),
    "ends_on_top": lambda run: run.table("agents")["action"][0] == "T",
    "never": lambda run: None,
}


def two_agent(**overrides):
    return netsim.load_scenario("two_agent", {"duration_s": 20, "warmup_s": 0} | overrides)


def test_metrics_read_the_events_and_get_intervals():
    study = netsim.sweep(two_agent(), VARY, 8, metrics=METRICS)
    assert study.runs["ticks"].tolist() == study.runs["revisions"].tolist()
    assert_frame_equal(*(study.summary(name).drop(columns="metric") for name in ("ticks", "revisions")))
    assert study.runs["ends_on_top"].dtype == bool
    assert study.summary("never")["missing"].tolist() == [8, 8]


def test_workers_dask_and_a_resumed_sweep_give_the_same_metrics(tmp_path):
    distributed = pytest.importorskip("distributed")
    whole = netsim.sweep(two_agent(), VARY, 4, metrics=METRICS)
    netsim.sweep(two_agent(), VARY, 2, workers=2, metrics=METRICS, out=tmp_path)
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None) as client:
        netsim.sweep(two_agent(), VARY, 4, metrics=METRICS, out=tmp_path, scheduler=client)
    assert_frame_equal(netsim.load_study(tmp_path).runs, whole.runs)
    with pytest.raises(netsim.InputError, match="differs in your metric 'never'"):
        netsim.sweep(two_agent(), VARY, 4, metrics=METRICS | {"never": lambda run: 1}, out=tmp_path)


@pytest.mark.parametrize(
    ("events", "metric", "message"),
    [
        ("none", lambda run: len(run.events), "no events were logged"),
        (["start"], METRICS["ticks"], "is it in log.events"),
        ("all", lambda run: run.table("agents")["action"], "returned a Series"),
        ("all", lambda run: 1 / 0, "metric 'own' raised ZeroDivisionError"),
    ],
)
def test_a_metric_that_fails_says_why(events, metric, message):
    with pytest.warns(netsim.StudyWarning, match=message):
        study = netsim.sweep(two_agent(**{"log.events": events}), replications=2, metrics={"own": metric})
    assert study.failed == 2


@pytest.mark.parametrize(
    "metrics",
    [{"switches": len}, {"replication": len}, {"links.m": len}, {"own": 3}, [len], {"own": "no.py:f"}],
)
def test_bad_metrics_are_refused_before_any_run(metrics):
    with pytest.raises(netsim.InputError, match="metric"):
        netsim.sweep(two_agent(), VARY, metrics=metrics)


def test_the_command_takes_metrics_from_a_file(tmp_path, capsys):
    (tmp_path / "own.py").write_text("def length(run):\n    return run.scenario.parameters['k'] * 2\n")
    own = f"{tmp_path}/own.py:length"
    options = ["--vary", "parameters.k=1,4", "--set", "duration_s=5", "--set", "warmup_s=0", "--workers", "1"]
    assert command("sweep", "two_agent", *options, "--metric", own, "--metric", f"again={own}", "--json") == 0
    rows = json.loads(capsys.readouterr().out)["summary"]
    assert [row["mean"] for row in rows if row["metric"] in {"length", "again"}] == [2, 2, 8, 8]


def test_a_series_that_only_some_runs_have_does_not_depend_on_the_batches():
    series = {0: {"time_s": np.arange(2.0)}, 1: {"time_s": np.arange(2.0), "own": np.ones(2)}}

    def gathered(batches):
        ledger = Ledger(1)
        for numbers in batches:
            runs = [FinishedRun(number, None, {}, {}) for number in numbers]
            ledger.add(to_batch(Finished(0, runs, {number: series[number] for number in numbers})))
        return ledger.series(0, 2)

    for table in (gathered([[0, 1]]), gathered([[1], [0]])):
        assert table["own"].null_count == 0
        np.testing.assert_array_equal(table["own"], [np.nan, np.nan, 1, 1])


def test_a_sweep_analyzes_each_point(tmp_path):
    metrics = {"first": lambda analysis: analysis.states["probability"][0]}
    netsim.sweep("two_agent", VARY, analyze=True, metrics=metrics, out=tmp_path)
    study = netsim.load_study(tmp_path)
    for m, (_, row) in zip(VARY["links.m"], study.runs.iterrows(), strict=True):
        exact = netsim.analyze(netsim.load_scenario("two_agent", {"links.m": m}))
        assert row["maximizer_probability"] == exact.summary["maximizer_probability"]
        assert row["first"] == exact.states["probability"][0]
    assert study.summary("irreducible")["low"].isna().all()
    with pytest.raises(netsim.InputError, match="another sweep"):
        netsim.sweep("two_agent", VARY, metrics=metrics, out=tmp_path)
    with pytest.raises(netsim.InputError, match="simulates nothing"):
        netsim.sweep("two_agent", VARY, analyze=True, processes=[print])


def test_a_controller_is_swept_with_its_parameters_records_and_series(tmp_path):
    def count(robot):
        while True:
            robot.record("m/s", robot.parameters["gain"] * robot.env.now)
            yield robot.env.timeout(1)

    scenario, vary = {"duration_s": 4, "agents": {"count": 2}}, {"parameters.gain": [1, 3]}
    metrics = {"records": lambda run: len(run.table("record"))}
    netsim.sweep(scenario, vary, 2, controller=count, metrics=metrics, out=tmp_path)
    study = netsim.sweep(scenario, vary, 3, workers=2, controller=count, metrics=metrics, out=tmp_path)
    assert study.runs["records"].tolist() == [8] * 6
    last = study.series("m/s").groupby("parameters.gain").last()
    assert last[["mean", "low", "high", "runs"]].to_numpy().tolist() == [[3, 3, 3, 3], [9, 9, 9, 3]]
    assert "series_m%2Fs.csv" in [path.name for path in study.export(tmp_path / "csv")]
