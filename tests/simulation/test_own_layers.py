"""Users' MACs and routing protocols, as classes."""

from typing import NamedTuple

import numpy as np
import pytest

import netsim

STAR = {
    "duration_s": 5,
    "agents": {"count": 11},
    "traffic": {"model": "poisson", "rate_hz": 8, "destination": "sink"},
}


def aloha():
    class Aloha(NamedTuple):
        channels: int = 1

        def on_packet(self, node, packet):
            node.send(packet, node.below(0, self.channels))

        def on_sent(self, node, frame):
            node.finish(node.head())

    return Aloha


@pytest.mark.parametrize("mark", [lambda model: model, netsim.compiled])
def test_a_users_aloha_gives_the_log_of_the_built_in_one(mark):
    own, built_in = (
        netsim.run(STAR, protocol=mark(aloha())),
        netsim.run(STAR | {"access": {"protocol": "aloha"}}),
    )
    assert own.summary == built_in.summary
    assert own.table("outcome").equals(built_in.table("outcome"))


def persistent():
    class OnePersistent(NamedTuple):
        told: np.ndarray

        @classmethod
        def build(cls, context):
            return cls(np.zeros(context.all_agents, np.int64))

        def on_packet(self, node, packet):
            node.watch(0)

        def on_channel(self, node, busy):
            self.told[node.agent] += 1
            if not busy:
                node.unwatch()
                node.send(node.head(), 0)

        def on_sent(self, node, frame):
            node.finish(node.head())

    return OnePersistent


def test_a_mac_that_waits_for_silence_starts_only_when_the_air_is_free():
    run = netsim.run(STAR, protocol=persistent())
    gaps_s = np.diff(run.table("transmission")["time_s"]).round(9)
    assert ((gaps_s <= 1e-9) | (gaps_s >= 0.0032)).all()
    assert (gaps_s == 0.0032).sum() > 20
    assert (
        netsim.run(STAR, protocol=netsim.compiled(persistent())).table("outcome").equals(run.table("outcome"))
    )


@pytest.mark.parametrize("mark", [lambda model: model, netsim.compiled])
def test_a_users_routing_relays_over_a_built_in_mac(mark):
    class Downhill(NamedTuple):
        step: int = 1

        def on_send(self, node, packet):
            node.forward(packet, node.agent - self.step, 0)

        def on_receive(self, node, packet):
            if not node.is_destination(packet):
                self.on_send(node, packet)

    traffic = {"model": "periodic", "rate_hz": 1, "offset_s": 0, "source": 10, "destination": 0}
    run = netsim.run(STAR | {"traffic": traffic, "access": {"protocol": "csma"}}, routing=mark(Downhill))
    assert (run.summary["mean_hops"], run.summary["delivered"]) == (10, 5)


def test_mistakes_are_named():
    class Misspelt(aloha()):
        def on_send(self, node, frame):
            pass

    class Raising(aloha()):
        def on_sent(self, node, frame):
            raise ZeroDivisionError

    @netsim.compiled
    class Uncompilable(aloha()):
        def on_sent(self, node, frame):
            node.finish(node.tail())

    with pytest.raises(netsim.InputError, match="on_send answers no event"):
        netsim.run(STAR, protocol=Misspelt)
    with pytest.raises(ZeroDivisionError):
        netsim.run(STAR, protocol=Raising)
    with pytest.raises(netsim.InputError, match=r"test_own_layers.py, line \d+ \(node.finish"):
        netsim.run(STAR, protocol=Uncompilable)
