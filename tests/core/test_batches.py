import itertools

import pandas as pd
import pytest

import netsim
from netsim.core import batches


class Clock:
    now_s = 0.0

    def __call__(self):
        return self.now_s


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(batches, "perf_counter", Clock())
    return batches.perf_counter


def call_times_s(runner, clock, steps, step_s):
    times_s = []

    def work(most):
        nonlocal steps
        taken = min(most, steps)
        steps -= taken
        times_s.append(1e-5 + taken * step_s)
        clock.now_s += times_s[-1]
        return steps > 0

    runner.run(work)
    assert steps == 0
    return times_s


@pytest.mark.parametrize("step_s", [1e-8, 1e-5, 0.003, 0.2])
def test_calls_are_short_and_few_whatever_a_step_costs(clock, step_s):
    times_s = call_times_s(batches.Batches(), clock, round(5 / step_s), step_s)
    assert max(times_s) < max(0.02, 1.01 * step_s)
    assert sum(times_s) < 5 * 1.005


def test_an_outside_event_may_make_steps_ten_thousand_times_dearer(clock):
    runner = batches.Batches()
    call_times_s(runner, clock, 10**7, 1e-7)
    assert max(call_times_s(runner, clock, 10**4, 1e-3)) < 0.5


@pytest.mark.parametrize("count", [0, 1, 17, 100_000])
def test_slices_cover_the_range_in_short_calls(clock, count):
    covered = []
    for part in batches.in_batches(count):
        covered += range(part.start, part.stop)
        clock.now_s += (part.stop - part.start) * 1e-4
        assert part.stop - part.start <= 200
    assert covered == list(range(count))


@pytest.mark.parametrize("events", ["all", "none"])
@pytest.mark.parametrize(
    ("name", "duration_s"), [("two_agent", 300), ("anti_coordination", 1), ("greedy", 1)]
)
def test_results_do_not_depend_on_the_batches(name, duration_s, events, monkeypatch):
    scenario = netsim.load_scenario(name, {"duration_s": duration_s, "warmup_s": 0, "log.events": events})
    usual = netsim.run(scenario)
    monkeypatch.setattr(batches, "perf_counter", itertools.count().__next__)  # every step takes a second
    singly = netsim.run(scenario)
    assert singly.summary == usual.summary
    for table in usual.table_names:
        pd.testing.assert_frame_equal(singly.table(table), usual.table(table), check_exact=True)
