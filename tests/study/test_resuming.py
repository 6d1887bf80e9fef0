import json
import shutil
import subprocess
import sys

import psutil
import pytest

import netsim
from netsim.core.digests import digest
from tests.study.support import VARY, assert_same, scripted, small, wait_until
from tests.support import ROOT, python, write_map


@pytest.fixture
def runs_file(tmp_path, monkeypatch):
    monkeypatch.setenv("RUNS_FILE", str(path := tmp_path / "started.txt"))
    path.touch()
    return path


def sweep(out, replications=8, **options):
    return netsim.sweep(small(), VARY, replications, out=out, processes=[scripted], **options)


def interrupt(monkeypatch, *arguments, **options):
    with monkeypatch.context() as patch:
        patch.setenv("INTERRUPT_AT", "5")
        with pytest.raises(KeyboardInterrupt):
            sweep(*arguments, **options)


def test_ctrl_c_loses_only_the_run_in_progress(tmp_path, runs_file, monkeypatch):
    interrupt(monkeypatch, tmp_path / "out")
    with pytest.raises(netsim.InputError, match="unfinished sweep"):
        netsim.load_study(tmp_path / "out")
    resumed = sweep(tmp_path / "out")
    assert runs_file.read_text().split() == list("012345" + "567" + "01234567")
    assert_same(resumed, netsim.sweep(small(), VARY, 8))
    assert_same(resumed, netsim.load_study(tmp_path / "out"))
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["manifest.json", "tables"]


def test_a_killed_sweep_resumes_and_leaves_no_worker_behind(tmp_path, runs_file, monkeypatch):
    call = f"netsim.sweep(small(), VARY, 400, 2, out={str(tmp_path / 'out')!r}, processes=[scripted])"
    with monkeypatch.context() as patch:
        patch.setenv("SLEEP_S", "0.1")
        process = subprocess.Popen(
            [sys.executable, "-c", f"from tests.study.support import *; {call}"], cwd=ROOT
        )
    try:
        wait_until(lambda: len(runs_file.read_text().split()) >= 30)
        with pytest.raises(netsim.InputError, match="another sweep is running"):
            sweep(tmp_path / "out", 400, overwrite=True)
        workers = psutil.Process(process.pid).children()
    finally:
        process.kill()
        process.wait()
    assert len(workers) >= 2

    def has_ended(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(has_ended, workers)))
    runs_file.write_text("")
    assert_same(sweep(tmp_path / "out", 400), netsim.sweep(small(), VARY, 400))
    assert len(runs_file.read_text().split()) <= 800 - 15


def test_a_finished_sweep_is_reused_extended_and_never_cut(tmp_path, runs_file):
    out = tmp_path / "out"
    assert_same(sweep(out, 2), sweep(out, 2))
    assert_same(sweep(out, 3), netsim.sweep(small(), VARY, 3))
    assert runs_file.read_text().split() == list("010122")
    with pytest.raises(netsim.InputError, match="already holds 3 replications"):
        sweep(out, 2)
    assert len(netsim.load_study(out).runs) == 6


def test_failed_runs_are_tried_again(tmp_path, runs_file, monkeypatch):
    monkeypatch.setenv("FAIL_AT", "1")
    with pytest.warns(netsim.StudyWarning, match="MemoryError"):
        sweep(tmp_path / "out", 3)
    monkeypatch.delenv("FAIL_AT")
    assert_same(sweep(tmp_path / "out", 3), netsim.sweep(small(), VARY, 3))
    assert runs_file.read_text().split() == list("01201211")


def test_a_sweep_to_a_precision_resumes_to_the_same_table(tmp_path, runs_file, monkeypatch):
    precision = {"revisions": 1.5}
    interrupt(monkeypatch, tmp_path / "out", precision=precision)
    assert_same(
        sweep(tmp_path / "out", precision=precision), netsim.sweep(small(), VARY, precision=precision)
    )


def test_an_old_result_lasts_until_its_replacement_is_whole(tmp_path, runs_file, monkeypatch):
    out = tmp_path / "out"
    old = netsim.sweep(small(seed=9), VARY, 2, out=out)
    interrupt(monkeypatch, out, overwrite=True)
    with pytest.warns(UserWarning, match="a later sweep here is unfinished"):
        assert_same(netsim.load_study(out), old)
    assert_same(sweep(out), netsim.load_study(out))


@pytest.mark.parametrize("finished", [False, True])
def test_another_sweep_is_refused(finished, tmp_path, runs_file, monkeypatch):
    out = tmp_path / "out"
    sweep(out) if finished else interrupt(monkeypatch, out)
    for scenario, vary, processes, culprit in (
        (small(seed=2), VARY, [scripted], "differs in seed;"),
        (small(), {"learning.temperature": [0.5, 2]}, [scripted], "differs in the varied values;"),
        (small(), VARY, [], "differs in your processes"),
    ):
        with pytest.raises(netsim.InputError, match=culprit):
            netsim.sweep(scenario, vary, 8, out=out, processes=processes)
    assert len(sweep(out).runs) == 16


def test_a_saved_run_is_not_replaced_unasked(tmp_path):
    netsim.run(small(), out=tmp_path)
    with pytest.raises(netsim.InputError, match="already holds a result"):
        netsim.sweep(small(), out=tmp_path)
    assert not (tmp_path / "unfinished.sqlite").exists()
    with pytest.raises(netsim.InputError, match="holds a run, not a sweep"):
        netsim.load_study(tmp_path)


def test_a_changed_map_is_refused_and_a_saved_study_keeps_its_own(tmp_path):
    (tmp_path / "maps").mkdir()
    plan = write_map(tmp_path / "maps", "...... ..#... ......")
    scenario = netsim.load_scenario("office", {"duration_s": 5, "agents.count": 3})
    study = netsim.sweep(scenario, {"world.map": [plan]}, 2, out=tmp_path / "out")
    write_map(tmp_path / "maps", "...... ...#.. ......")
    with pytest.raises(netsim.InputError, match="differs in the input files"):
        netsim.sweep(scenario, {"world.map": [plan]}, 2, out=tmp_path / "out")
    shutil.rmtree(tmp_path / "maps")
    saved = netsim.load_study((tmp_path / "out").rename(tmp_path / "moved"))
    assert (
        netsim.run(saved.scenario(0), replication=1).summary["mean_potential"]
        == study.runs["mean_potential"][1]
    )


def test_damage_is_named(tmp_path):
    netsim.sweep(small(), VARY, 2).save(tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"counts": [2, 3]}))
    with pytest.raises(netsim.InputError, match="does not fit"):
        netsim.load_study(tmp_path)
    (tmp_path / "unfinished.sqlite").write_text("not a database" * 100)
    with pytest.raises(netsim.InputError, match=r"unfinished\.sqlite: damaged"):
        netsim.sweep(small(), out=tmp_path)


CODE = """
import logging, math, numpy as np, scipy.stats
LAW, LOG = scipy.stats.norm(0, 9), logging.getLogger("mine")
PRICE, TABLE = 2, np.arange(3)
class Tax:
    rate = 0.25
    def of(self, x): return self.rate * x
tax = Tax()
def cost(action): return PRICE * TABLE[action] + math.sqrt(tax.of(1)) + (action in {"a", "b", "c"})
def make(bonus): return lambda action: LOG.info("") or LAW.std() + sum(bonus - cost(action) for _ in range(1))
utility = make(7)
"""


def digest_of(code):
    exec(code, names := {})
    return digest(names["utility"])


def test_code_is_known_by_what_it_does_in_any_process():
    elsewhere = python(f"from netsim.core.digests import digest\n# moved\n{CODE}\nprint(digest(utility))")
    assert elsewhere.strip() == digest_of(CODE)
    for old, new in (
        ("= 2,", "= 3,"),
        ("arange(3)", "arange(4)"),
        ("(7)", "(8)"),
        ("0, 9", "0, 1"),
        ("- cost", "+ cost"),
        ("25", "5"),
    ):
        assert digest_of(CODE.replace(old, new)) != digest_of(CODE)
