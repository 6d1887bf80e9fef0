import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from netsim.core.environment import FIRST_AGENT, FRAME_END, Environment
from netsim.core.event_queue import make_event_queue
from netsim.core.numerics import logistic
from netsim.core.streams import branch, stream_key, uniforms
from tests.support import assert_mean


def test_branch_is_splitmix64():
    published = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    assert [branch(0, index) % 2**64 for index in range(3)] == published


def test_neighboring_addresses_give_independent_uniform_draws():
    addresses = [(0, 0, "a"), (1, 0, "a"), (0, 1, "a"), (0, 0, "b")]
    first, *others = (uniforms(stream_key(*address), 50_000) for address in addresses)
    assert stats.kstest(first, "uniform").pvalue > 1e-5
    for other in (*others, np.roll(first, 1)):
        assert_mean((first - 0.5) * (other - 0.5), 0)


def test_time_does_not_drift():
    env = Environment()

    def frames():
        for _ in range(10_000):
            yield env.timeout(0.0032)

    env.run(env.process(frames()))
    assert (env.now, env.now_ns) == (32.0, 32_000_000_000)


def test_ties_go_to_frame_ends_then_outside_events_then_agents():
    env, order = Environment(), []
    events = {
        "agent 1": env.at(10**9, FIRST_AGENT + 1),
        "agent 0": env.at(10**9, FIRST_AGENT),
        "outside": env.timeout(1),
        "frame": env.at(10**9, FRAME_END),
    }
    for name, event in events.items():
        event.callbacks.append(lambda _, name=name: order.append(name))
    env.run(2)
    assert order == ["frame", "outside", "agent 0", "agent 1"]


@given(st.lists(st.integers(0, 5), min_size=1, max_size=20), st.randoms())
def test_agenda_gives_the_earliest_and_then_the_lowest(times, random):
    events = make_event_queue(np.array(times))
    for _ in range(10):
        assert (events.due_ns[1], events.owner[1]) == (min(times), np.argmin(times))
        index = random.randrange(len(times))
        times[index] = random.randrange(6)
        events.reschedule(index, times[index])


def test_logistic_keeps_both_tails():
    assert logistic(-150) == pytest.approx(7.175095973164411e-66, rel=1e-14, abs=0)
    assert (logistic(1e308), logistic(-np.inf), logistic(0)) == (1, 0, 0.5)
