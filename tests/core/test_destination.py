import errno
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import netsim
from netsim.core import destination
from tests.support import ROOT

WRITER = """
import pathlib, sys
from netsim.core.destination import DraftFolder
draft = DraftFolder(pathlib.Path(sys.argv[1]))
(draft.path / "half.parquet").touch()
print(flush=True)
sys.stdin.read()
"""


def short_run(out):
    return netsim.run(netsim.load_scenario("two_agent", {"duration_s": 10}), out=out, overwrite=True)


def test_the_next_run_clears_what_a_killed_one_left_and_spares_a_live_one(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path], cwd=ROOT, **pipes) as writer:
        writer.stdout.readline()
        short_run(tmp_path)
        assert len(list(tmp_path.rglob("half.parquet"))) == 1
        writer.kill()
    short_run(tmp_path)
    assert not list(tmp_path.glob(".*"))


def test_a_draft_without_a_lock_is_cleared_but_no_link_is_followed(tmp_path):
    (tmp_path / "out/.unfinished-old/events").mkdir(parents=True)
    (tmp_path / "mine").mkdir()
    (tmp_path / "out/.unfinished-link").symlink_to(tmp_path / "mine")
    short_run(tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").glob(".*")] == [".unfinished-link"]
    assert not list((tmp_path / "mine").iterdir())


def test_writers_in_one_folder_leave_each_other_alone(tmp_path):
    def write(number):
        with destination.replacing(tmp_path / str(number), overwrite=False) as draft:
            draft.write_text(str(number))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write, range(100)))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        str(n): str(n) for n in range(100)
    }


def test_without_locks_a_run_is_saved_and_no_draft_is_cleared(tmp_path, monkeypatch):
    def unsupported(_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(destination, "_locked", unsupported)
    (tmp_path / ".unfinished-theirs").mkdir()
    assert short_run(tmp_path).summary == netsim.load_run(tmp_path).summary
    assert [path.name for path in tmp_path.glob(".*")] == [".unfinished-theirs"]
