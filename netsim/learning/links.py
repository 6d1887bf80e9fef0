"""Who hears whom at a revision. Every model gives a link's log-odds of being up."""

import math
from abc import abstractmethod
from typing import Annotated, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from netsim.channel.link_function import squared_distance_m2
from netsim.channel.propagation import NO_CHANNEL, Propagation
from netsim.core.arrays import Bools, Floats, Ints, Point
from netsim.core.jit import kernel, rules
from netsim.core.numerics import logistic, point
from netsim.core.settings import Duration, Probability, Settings, setting
from netsim.core.streams import uniform
from netsim.learning.choice import switch_log_odds
from netsim.mobility.positions import Mobility

FIXED, BY_TEMPERATURE, BY_DISTANCE, BY_CHANNEL = range(4)


@rules
class Links(NamedTuple):
    """One type for every model, so that a game compiles once."""

    law: int
    parameter: float  # log-odds, m, or radius
    channel: Propagation = NO_CHANNEL
    tx_power_dbm: Floats = np.zeros(0)  # by agent
    sensitivity_dbm: Floats = np.zeros(0)

    def log_odds_between(self, agent: int, other: int, a: Point, b: Point, temperature: float) -> float:
        """That the agent, at a, hears the other, at b."""
        if self.law == FIXED:
            return self.parameter
        if self.law == BY_TEMPERATURE:
            return switch_log_odds(self.parameter, temperature)
        if self.law == BY_CHANNEL:
            power_dbm = self.tx_power_dbm[other] + self.channel.mean_gain_db(a, b)
            return self.channel.fading.log_odds_up(power_dbm - self.sensitivity_dbm[agent])
        return math.inf if squared_distance_m2(a, b) <= self.parameter**2 * (1 + 1e-9) else -math.inf

    def draw_links(
        self,
        mobility: Mobility,
        on: Bools,
        key: int,
        temperature: float,
        now_ns: int,
        agent: int,
        others: Ints,
        count: int,
    ) -> int:
        """Draw the link from each of `others[:count]`. Those heard move to the front; return their number."""
        heard, has_ends = 0, self.law >= BY_DISTANCE
        a = b = mobility.position_at(agent, now_ns) if has_ends else (0.0, 0.0, 0.0)
        for place in range(count):
            other = others[place]
            if has_ends:
                b = mobility.position_at(other, now_ns)
            chance = logistic(self.log_odds_between(agent, other, a, b, temperature))
            up = on[other] & (
                self.channel.fade_draw(uniform(key, other), other, agent, now_ns, b, a) < chance
            )
            swap = heard if up else place
            others[place] = others[swap]
            others[swap] = other
            heard += up
        return heard


@kernel
def log_odds_of_pairs(links: Links, pairs: Ints, ends_m: Floats, temperature: float) -> Floats:
    """`pairs` are (links, 2), the listener first, and `ends_m` their (links, 2, 3) positions."""
    log_odds = np.empty(len(pairs))
    for pair in range(len(pairs)):
        a, b = point(ends_m[pair], 0), point(ends_m[pair], 1)
        log_odds[pair] = links.log_odds_between(pairs[pair, 0], pairs[pair, 1], a, b, temperature)
    return log_odds


class LinkModel(Settings):
    needs_positions: ClassVar[bool] = False

    @property
    def lossless(self) -> bool:
        return False

    @abstractmethod
    def build(self) -> Links:
        """Those BY_CHANNEL are yet to be given it."""


class PerfectLinks(LinkModel):
    """Everyone hears everyone."""

    model: Literal["perfect"]

    @property
    def lossless(self) -> bool:
        return True

    def build(self) -> Links:
        return Links(FIXED, math.inf)


class ConstantLinks(LinkModel):
    """Each link is up with one fixed probability."""

    model: Literal["constant"]
    probability: Probability = setting(..., "That a link is up.")

    @property
    def lossless(self) -> bool:
        return self.probability == 1

    def build(self) -> Links:
        from scipy.special import logit

        return Links(FIXED, float(logit(self.probability)))


class TemperatureLinks(LinkModel):
    """Links improve as learning cools: each is up with probability 1 / (1 + exp(−m / temperature))."""

    model: Literal["temperature"]
    m: float = setting(..., "The resistance of a link's failure.", ge=0)

    def build(self) -> Links:
        return Links(BY_TEMPERATURE, self.m)


class DiskLinks(LinkModel):
    """A link is up within a radius and down beyond it, whatever the walls."""

    needs_positions = True
    model: Literal["disk"]
    radius_m: float = setting(..., "Inclusive.", ge=0, le=1e12)

    def build(self) -> Links:
        return Links(BY_DISTANCE, self.radius_m)


class ChannelLinks(LinkModel):
    """A link is up when its power, with its fade, reaches noise plus threshold."""

    needs_positions = True
    model: Literal["channel"]

    def build(self) -> Links:
        return Links(BY_CHANNEL, 0.0)


class PacketLinks(LinkModel):
    """An agent is heard if a frame of its has arrived lately, and its action is the one in that frame."""

    model: Literal["packets"]
    max_age_s: Duration = setting(1.0, "How long after its arrival a frame still counts.")

    def build(self) -> Links:
        """Revisions do not draw these."""
        return Links(FIXED, math.inf)


LinkSettings = Annotated[
    PerfectLinks | ConstantLinks | TemperatureLinks | DiskLinks | ChannelLinks | PacketLinks,
    Field(discriminator="model"),
]
