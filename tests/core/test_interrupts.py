"""Each test sends Ctrl-C into work that would outlast its patience many times over."""

import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import netsim
from netsim.core.interrupts import interruptible
from tests.support import ROOT, python

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it has no signal to send")

CROWDED_SLOTS = {
    "duration_s": 1000,
    "world": {"size_m": [3000, 3000]},
    "agents": {"count": 1500},
    "radio": {"frequency_hz": 2.4e9},
    "channel": {"path_loss": {"model": "log_distance", "exponent": 3.5}, "fading": {"model": "rayleigh"}},
    "spectrum": {"slot_s": 0.001, "reception": "sinr", "receiver_distance_m": 5},
    "access": {"protocol": "slotted_aloha", "probability": 0.9},
}


@pytest.fixture(autouse=True)
def _ctrl_c_as_on_a_terminal():
    """A shell starts a background job with it ignored."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


@pytest.mark.parametrize(
    ("scenario", "overrides"),
    [("rendezvous", {"agents.count": 2000}), (CROWDED_SLOTS, {})],
    ids=["team", "slots"],
)
def test_a_run_of_costly_steps_stops_within_a_second(scenario, overrides):
    simulation = netsim.start(netsim.load_scenario(scenario, overrides | {"log.events": "none"}))
    simulation.advance(0.002)  # compiles
    sent_s = []

    def press():
        sent_s.append(time.process_time())
        os.kill(os.getpid(), signal.SIGINT)

    threading.Timer(0.3, press).start()
    with pytest.raises(KeyboardInterrupt):
        simulation.finish()
    assert time.process_time() - sent_s[0] < 1  # processor time, which other programs do not stretch


def test_work_aside_gives_its_answer_or_its_error_under_the_callers_settings():
    assert interruptible(divmod)(7, 2) == (3, 1)
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        interruptible(np.log)(0.0)


def test_compiling_during_an_import_does_not_wait_for_that_import(tmp_path):
    (tmp_path / "early.py").write_text(
        "from netsim.core.interrupts import interruptible\nprint(interruptible(__import__)('early').__name__)"
    )
    assert python(f"import sys; sys.path.append({str(tmp_path)!r}); import early", timeout=60) == "early\n"


ENDLESS = """
import sys
from netsim.cli.stopping import stopping_promptly
from netsim.core.jit import kernel
from numba.extending import overload

@kernel
def spin(number):
    while number:
        number = number * 3 % 7
    return number

def slow():
    pass

@overload(slow)
def _compile_for_ever():
    print(flush=True)
    spin(1)

spin(0)
"""


@pytest.mark.parametrize(
    ("program", "exit_code"),
    [
        ("with stopping_promptly():\n    print(flush=True)\n    spin(1)", 130),
        ("with stopping_promptly():\n    kernel(lambda: slow())()", 130),
        ("try:\n    kernel(lambda: slow())()\nexcept KeyboardInterrupt:\n    sys.exit(7)", 7),
    ],
    ids=["a command in one long call", "a command that compiles", "a script that compiles"],
)
def test_ctrl_c_ends_what_would_never_return(program, exit_code):
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS + program], cwd=ROOT, stdout=subprocess.PIPE
    ) as child:
        try:
            child.stdout.readline()
            time.sleep(0.2)
            child.send_signal(signal.SIGINT)
            assert child.wait(30) == exit_code
        finally:
            child.kill()
