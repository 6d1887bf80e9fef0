"""A user's slotted protocol as a class, compiled and not."""

from typing import NamedTuple

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import netsim
from netsim import compiled
from netsim.mac.slotted import IDLE, NONE, SUCCESS, TRANSMIT, below, uniform

SLOTS = {"duration_s": 0.3, "agents": {"count": 4}, "spectrum": {"channels": 4, "slot_s": 0.001}}


class Aloha(NamedTuple):
    probability: float

    @staticmethod
    def build(sizes, parameters):
        return Aloha(parameters["probability"])

    def choose(self, board, agent, key):
        mode = TRANSMIT if uniform(key, 2 * agent) < self.probability else IDLE
        return mode, below(key, 2 * agent + 1, board.channels())


@compiled
class CompiledAloha(Aloha):
    @staticmethod
    def build(sizes, parameters):
        return CompiledAloha(parameters["probability"])


class Sticky(NamedTuple):
    wins: np.ndarray = np.zeros(4, np.int64)

    def choose(self, board, agent, key):
        held = board.strategies.table[0, agent]
        return TRANSMIT, below(key, agent, board.channels()) if held == NONE else held

    def observe(self, board, agent, key):
        if board.air.outcomes[agent] == SUCCESS:
            self.wins[agent] += 1
            if self.wins[agent] == 3:
                board.strategies.hold(0, agent, board.air.channels[agent])


@compiled
class CompiledSticky(Sticky):
    pass


@pytest.mark.parametrize("engine", ["compiled", "simpy"])
@pytest.mark.parametrize("protocol", [Aloha, CompiledAloha])
def test_an_aloha_of_your_own_gives_the_built_in_log(protocol, engine):
    built_in = netsim.run(SLOTS | {"access": {"protocol": "slotted_aloha", "probability": 0.4}})
    own = netsim.run(SLOTS | {"parameters": {"probability": 0.4}}, engine, protocol=protocol)
    assert_frame_equal(own.events, built_in.events)


def test_a_class_learns_and_starts_each_run_afresh():
    first, second, plain = (
        netsim.run(SLOTS, protocol=own) for own in (CompiledSticky, CompiledSticky, Sticky)
    )
    assert first.summary["converged"]
    assert_frame_equal(first.events, second.events)
    assert_frame_equal(first.events, plain.events)


def test_a_class_runs_in_a_sweep_on_workers():
    vary = {"parameters.probability": [0.3, 1.0]}
    own = netsim.sweep(SLOTS, vary, 3, workers=2, protocol=CompiledAloha)
    aloha = SLOTS | {"access": {"protocol": "slotted_aloha"}}
    built_in = netsim.sweep(aloha, {"access.probability": [0.3, 1.0]}, 3)
    assert own.runs["successes"].tolist() == built_in.runs["successes"].tolist()


@pytest.mark.parametrize("mark", [compiled, lambda model: model])
def test_a_channel_that_does_not_exist_is_refused(mark):
    class Beyond(NamedTuple):
        def choose(self, board, agent, key):
            return TRANSMIT, agent + 1

    with pytest.raises(netsim.InputError, match="a channel from 0"):
        netsim.run(SLOTS, protocol=mark(Beyond))


def test_a_class_that_cannot_be_played_is_refused():
    class Short(NamedTuple):
        def choose(self, agent):
            return IDLE, 0

    with pytest.raises(netsim.InputError, match=r"must take \(self, board, agent, key\)"):
        netsim.run(SLOTS, protocol=Short)
    with pytest.raises(netsim.InputError, match="not an instance"):
        netsim.run(SLOTS, protocol=Aloha(0.5))


def test_a_misspelt_method_is_refused():
    class Misspelt(Aloha):
        def observed(self, board, agent, key):
            pass

    with pytest.raises(netsim.InputError, match="did you mean 'observe'"):
        netsim.run(SLOTS, protocol=Misspelt)


@pytest.mark.parametrize(
    "tables",
    [
        {"cheats": {"count": 1, "strategy": "greedy"}},
        {"traffic": {"model": "poisson", "rate_hz": 200, "packet_bytes": 10}},
    ],
)
def test_a_class_plays_beside_cheats_and_over_frames_as_the_built_in_does(tables):
    built_in = netsim.run(SLOTS | tables | {"access": {"protocol": "slotted_aloha", "probability": 0.4}})
    own = netsim.run(SLOTS | tables | {"parameters": {"probability": 0.4}}, protocol=CompiledAloha)
    assert_frame_equal(own.events, built_in.events)
