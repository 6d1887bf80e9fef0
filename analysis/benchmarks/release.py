"""This code beside the last release: NETSIM_RELEASE names a checkout of that. Both are timed by the processor."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
SCRIPT = (ROOT / "analysis/baselines/released_work.py").read_text("utf-8")
FIRST_RUN = "import netsim, time; netsim.run('broadcast'); print(time.process_time())"


def printed_by(code, checkout, **variables):
    environment = os.environ | variables
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=checkout, env=environment, check=True, stdout=subprocess.PIPE
    )
    return json.loads(done.stdout)


def row(work, ours_s, released_s):
    return work, f"{ours_s:.3g} s", f"0.1.0: {released_s:.3g} s", f"costs {ours_s / released_s:.2f}×", ""


def measure():
    if not (release := os.environ.get("NETSIM_RELEASE")):
        return
    ours, released = (printed_by(SCRIPT, checkout) for checkout in (ROOT, release))
    for work in ours:
        yield row(work, ours[work], released[work])
    with tempfile.TemporaryDirectory() as empty:
        firsts_s = (printed_by(FIRST_RUN, checkout, NUMBA_CACHE_DIR=empty) for checkout in (ROOT, release))
        yield row("The first run of `broadcast`", *firsts_s)
