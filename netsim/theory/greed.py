"""What greedy agents earn, where a formula says."""

import math

import numpy as np

from netsim.mac.rational.cheats import Quota
from netsim.mac.rational.one_round import OneRound
from netsim.mac.rational.payoff import PayoffSettings
from netsim.mac.slotted.aloha import SlottedAlohaSettings
from netsim.mac.slotted.anti_coordination import AntiCoordinationSettings, ConstantBackoff
from netsim.mac.slotted.base import Sizes, SlottedAccess
from netsim.mac.slotted.folk import FolkSettings

_MOST_TERMS = 5_000_000


def greedy_figures(
    access: SlottedAccess, sizes: Sizes, payoff: PayoffSettings, greedy: int, quota: Quota
) -> dict[str, float]:
    """Payoffs per slot are those of the long run. Each greedy agent must have a channel to itself."""
    if not 0 < greedy <= sizes.channels or (payoff.surplus_value != 1 and sizes.signal_values > 1):
        return {}
    game = OneRound(sizes.agents, sizes.channels, payoff)
    if isinstance(access, AntiCoordinationSettings):
        return _against_backoff(access, game, sizes.signal_values, greedy, quota)
    if isinstance(access, FolkSettings) and not any(quota):
        return _against_mixes(game, greedy, game.best_probability, game.mixed_probability)
    if isinstance(access, SlottedAlohaSettings) and not any(quota):
        return _against_mixes(game, greedy, access.chance(sizes), access.chance(sizes))
    return {}


def _against_mixes(game: OneRound, greedy: int, first: float, later: float) -> dict[str, float]:
    payoff, honest = game.payoff, game.agents - greedy
    by_round = {"cheat": [payoff.of_access(game.clear_chance(mix, honest)) for mix in (first, later)]}
    if honest:
        spared = 1 - greedy / game.channels
        by_round["honest"] = [
            mix * payoff.of_access(spared * game.clear_chance(mix, honest - 1)) for mix in (first, later)
        ]
    figures = {}
    for name, (at_first, afterward) in by_round.items():
        figures[f"{name}_payoff_per_slot"] = afterward
        figures[f"{name}_value"] = at_first + afterward * payoff.discount / (1 - payoff.discount)
    return figures


def _against_backoff(
    access: AntiCoordinationSettings, game: OneRound, signal_values: int, greedy: int, quota: Quota
) -> dict[str, float]:
    """A greedy agent's channel never sounds free, so its rivals there only leave."""
    payoff, honest, backoff = game.payoff, game.agents - greedy, access.backoff
    if not isinstance(backoff, ConstantBackoff) or not 0 < backoff.probability < 1:
        return {}
    allowed = quota.share or min(quota.pairs / signal_values, 1) or 1
    figures = {"cheat_payoff_per_slot": float(payoff.of_access(allowed))}
    if any(quota):
        return figures
    if honest:
        figures["honest_payoff_per_slot"] = (game.best_welfare - greedy * payoff.success) / honest
    discount, staying = payoff.visit_discount(signal_values), 1 - backoff.probability
    # Past this many visits, the discounted chance of any rival is below rounding.
    terms = 1 + (40 + math.log(game.agents)) / -math.log(max(discount * staying, 1e-300))
    if terms <= _MOST_TERMS:
        visits = np.arange(math.ceil(terms))
        failing = discount**visits @ (1 - (1 - staying**visits / game.channels) ** honest)
        per_value = payoff.of_winning(signal_values) - (payoff.success - payoff.collision) * float(failing)
        figures["cheat_value"] = payoff.first_visits(signal_values) * per_value
    return figures
