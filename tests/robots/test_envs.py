import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import netsim
from netsim.envs import ChannelsEnv, RobotsEnv
from tests.support import assert_share

CHANNEL = {
    "path_loss": {"model": "log_distance", "exponent": 3, "reference_loss_db": 40},
    "fading": {"model": "rayleigh"},
}
FIELD = {"duration_s": 3, "world": {"size_m": [50, 50]}, "agents": {"count": 4}, "channel": CHANNEL}
SLOTS = {"duration_s": 0.05, "agents": {"count": 4}, "spectrum": {"channels": 2, "slot_s": 0.001}}


@pytest.mark.parametrize(
    "make",
    [
        lambda: RobotsEnv(FIELD, signal_size=2),
        lambda: RobotsEnv(FIELD | {"access": {"protocol": "csma"}}),
        lambda: ChannelsEnv(SLOTS),
        lambda: ChannelsEnv(netsim.load_scenario("anti_coordination", {"duration_s": 0.02})),
    ],
)
def test_pettingzoos_own_tests_pass(make):
    parallel_api_test(make(), num_cycles=100)
    parallel_seed_test(make, num_cycles=20)


def test_robots_move_and_hear_the_signals_of_those_that_talk():
    env = RobotsEnv({"duration_s": 1, "agents": {"positions_m": [[0, 0], [5, 0]]}}, step_s=0.5, signal_size=1)
    env.reset()
    seen, rewards, _, is_over, _ = env.step({"agent_0": [1, 0, 1, 0.25], "agent_1": [0, -1, -1, 0.5]})
    np.testing.assert_array_equal(seen["agent_0"], [[1, 0.5, 0, 0], [0, 0, 0, 0]])
    np.testing.assert_array_equal(seen["agent_1"], [[1, 0, 0, 0.25], [1, 5, -0.5, 0]])
    assert (rewards, is_over["agent_0"]) == ({"agent_0": 0, "agent_1": 1}, False)


def test_random_channels_succeed_as_slotted_aloha_does():
    env, rng = ChannelsEnv(SLOTS | {"duration_s": 2}), np.random.default_rng(0)
    env.reset()
    successes = total = 0
    while env.agents:
        actions = dict(zip(env.agents, rng.integers(5, size=4), strict=True))
        seen, rewards, *_ = env.step(actions)
        successes, total = successes + rewards["agent_0"], total + sum(rewards.values())
        if (own := actions["agent_0"]) > 2:
            assert seen["agent_0"][0] == 3 + (own - 2 in actions.values())
    assert_share(int(successes), 2000, 0.4 * 0.8**3)
    assert env.simulation.finish().summary["successes"] == total
