"""The folk equilibrium: the best symmetric mix, held up by punishment."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Literal

from netsim.core.errors import ModelWarning
from netsim.mac.rational.one_round import OneRound
from netsim.mac.rational.payoff import PayoffSettings
from netsim.mac.slotted.aloha import SlottedAloha
from netsim.mac.slotted.base import RationalAccess, Sizes


class FolkSettings(RationalAccess):
    """Play the best symmetric mix. After a slot with a cheat in it, play the mixed equilibrium for ever."""

    protocol: Literal["folk"]

    def builder(self, sizes: Sizes, payoff: PayoffSettings) -> Callable[[], SlottedAloha]:
        game = OneRound(sizes.contenders, sizes.channels, payoff)
        if not game.sustains_folk:
            warnings.warn(
                f"payoff.discount: below {game.least_folk_discount:.6g}, the folk strategy is no equilibrium",
                ModelWarning,
                stacklevel=1,
            )
        return partial(SlottedAloha, game.best_probability, game.mixed_probability)
