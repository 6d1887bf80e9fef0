"""Who hears whom at a revision. Every model gives a link's log-odds of being up."""

import math
from abc import abstractmethod
from typing import Annotated, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from netsim.channel.link_function import squared_distance_m2
from netsim.channel.propagation import Propagation, point
from netsim.channel.settings import NO_CHANNEL
from netsim.core.arrays import Bools, Floats, Ints
from netsim.core.errors import required
from netsim.core.jit import kernel, rules
from netsim.core.numerics import logistic
from netsim.core.settings import Duration, Probability, Settings, setting
from netsim.core.streams import uniform
from netsim.learning.choice import switch_log_odds

FIXED, BY_TEMPERATURE, BY_DISTANCE, BY_CHANNEL = range(4)


@rules
class Links(NamedTuple):
    """One type for every model, so that a game compiles once."""

    law: int
    parameter: float  # log-odds, m, or radius
    channel: Propagation = NO_CHANNEL

    def log_odds_between(self, positions_m: Floats, agent: int, other: int, temperature: float) -> float:
        if self.law == FIXED:
            return self.parameter
        if self.law == BY_TEMPERATURE:
            return switch_log_odds(self.parameter, temperature)
        a, b = point(positions_m, agent), point(positions_m, other)
        if self.law == BY_CHANNEL:
            return self.channel.link_log_odds(a, b)
        return math.inf if squared_distance_m2(a, b) <= self.parameter**2 * (1 + 1e-9) else -math.inf

    def draw_links(
        self,
        key: int,
        temperature: float,
        positions_m: Floats,
        on: Bools,
        agent: int,
        others: Ints,
        count: int,
    ) -> int:
        """Draw the link to each of `others[:count]`. Those heard move to the front; return their number."""
        heard = 0
        for place in range(count):
            other = others[place]
            chance = logistic(self.log_odds_between(positions_m, agent, other, temperature))
            up = on[other] & (uniform(key, other) < chance)
            swap = heard if up else place
            others[place] = others[swap]
            others[swap] = other
            heard += up
        return heard


@kernel
def log_odds_of_pairs(links: Links, positions_m: Floats, pairs: Ints, temperature: float) -> Floats:
    log_odds = np.empty(len(pairs))
    for pair in range(len(pairs)):
        log_odds[pair] = links.log_odds_between(positions_m, pairs[pair, 0], pairs[pair, 1], temperature)
    return log_odds


class LinkModel(Settings):
    needs_positions: ClassVar[bool] = False

    @property
    def lossless(self) -> bool:
        return False

    @abstractmethod
    def build(self, channel: Propagation | None) -> Links: ...


class PerfectLinks(LinkModel):
    """Everyone hears everyone."""

    model: Literal["perfect"]

    @property
    def lossless(self) -> bool:
        return True

    def build(self, channel: Propagation | None) -> Links:
        return Links(FIXED, math.inf)


class ConstantLinks(LinkModel):
    """Each link is up with one fixed probability."""

    model: Literal["constant"]
    probability: Probability = setting(..., "That a link is up.")

    @property
    def lossless(self) -> bool:
        return self.probability == 1

    def build(self, channel: Propagation | None) -> Links:
        from scipy.special import logit

        return Links(FIXED, float(logit(self.probability)))


class TemperatureLinks(LinkModel):
    """Links improve as learning cools: each is up with probability 1 / (1 + exp(−m / temperature))."""

    model: Literal["temperature"]
    m: float = setting(..., "The resistance of a link's failure.", ge=0)

    def build(self, channel: Propagation | None) -> Links:
        return Links(BY_TEMPERATURE, self.m)


class DiskLinks(LinkModel):
    """A link is up within a radius and down beyond it, whatever the walls."""

    needs_positions = True
    model: Literal["disk"]
    radius_m: float = setting(..., "Inclusive.", ge=0, le=1e12)

    def build(self, channel: Propagation | None) -> Links:
        return Links(BY_DISTANCE, self.radius_m)


class ChannelLinks(LinkModel):
    """A link is up when its power, with a fresh fade, reaches noise plus threshold."""

    needs_positions = True
    model: Literal["channel"]

    def build(self, channel: Propagation | None) -> Links:
        return Links(
            BY_CHANNEL, 0.0, required(channel, "channel", 'links.model = "channel" needs a [channel]')
        )


class PacketLinks(LinkModel):
    """An agent is heard if a frame of its has arrived lately, and its action is the one in that frame."""

    model: Literal["packets"]
    max_age_s: Duration = setting(1.0, "How long after its arrival a frame still counts.")

    def build(self, channel: Propagation | None) -> Links:
        """The links that a lone frame would meet. Revisions do not draw them."""
        return Links(BY_CHANNEL, 0.0, channel) if channel else Links(FIXED, math.inf)


LinkSettings = Annotated[
    PerfectLinks | ConstantLinks | TemperatureLinks | DiskLinks | ChannelLinks | PacketLinks,
    Field(discriminator="model"),
]
