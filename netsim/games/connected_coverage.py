"""Coverage that also values each robot's link to a base station."""

import copy
import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from netsim.core.arrays import Bools, Floats, Ints
from netsim.core.jit import kernel, rules
from netsim.core.numerics import difference, logistic, point
from netsim.core.settings import Position, setting
from netsim.games.base import GameContext, GameRules, Uplinks
from netsim.games.coverage import Coverage, CoverageModel, SensingTable
from netsim.games.tiles import ABSENT


@rules
class ConnectedCoverage(NamedTuple):
    coverage: Coverage
    link_weight: float
    uplinks: Uplinks
    positions_m: Floats  # by action
    are_alike: Bools  # one entry: whether the robots have one height and one budget, and so share `chances`
    chances: Floats  # by action, that the link to the base is up; NaN until first needed

    def base_chance(self, agent: int, action: int) -> float:
        """Of the best link, if there are several bases."""
        if math.isnan(self.chances[action]) or not self.are_alike[0]:
            links, margin_db = self.uplinks, -math.inf
            at = self.positions_m[action, 0], self.positions_m[action, 1], links.heights_m[agent]
            for base in range(len(links.bases_m)):
                gain_db = links.channel.mean_gain_db(point(links.bases_m, base), at)
                margin_db = max(margin_db, gain_db + links.budgets_db[agent, base])
            self.chances[action] = logistic(links.channel.fading.log_odds_up(margin_db))
        return float(self.chances[action])

    def place(self, agent: int, action: int) -> None:
        self.coverage.place(agent, action)

    def lift(self, agent: int, action: int) -> None:
        self.coverage.lift(agent, action)

    def prefetch(self, action: int) -> None:
        self.coverage.prefetch(action)

    def find_relevant(self, actions: Ints, agent: int, trial: int, found: Ints) -> int:
        return self.coverage.find_relevant(actions, agent, trial, found)

    def utility_gain(self, actions: Ints, agent: int, trial: int, heard: Ints, heard_count: int) -> float:
        covered = self.coverage.utility_gain(actions, agent, trial, heard, heard_count)
        return difference(
            covered,
            self.link_weight * (self.base_chance(agent, actions[agent]) - self.base_chance(agent, trial)),
        )

    def potential_at(self, actions: Ints) -> float:
        links = 0.0
        for agent in range(len(actions)):
            if self.coverage.occupancy.following[agent] != ABSENT:
                links += self.base_chance(agent, actions[agent])
        return self.coverage.potential_at(actions) + self.link_weight * links

    def potential_after(self, actions: Ints, before: float, true_gain: float) -> float:
        return before + true_gain


class ConnectedCoverageSettings(SensingTable):
    """Coverage, plus `link_weight` times the probability of each robot's link to a base, by the [channel]."""

    model: Literal["connected_coverage"]
    base_m: Position | None = setting(
        None, "Short for a group `base` of one agent here, which has no number."
    )
    link_weight: float = setting(..., "What a sure link is worth, in cells of weight 1.", ge=0, le=1e100)

    def build(self, context: GameContext) -> "ConnectedCoverageModel":
        return ConnectedCoverageModel(self, context)


class ConnectedCoverageModel(CoverageModel):
    _uplinks: Uplinks  # once it is `in_world`

    def __init__(self, settings: ConnectedCoverageSettings, context: GameContext) -> None:
        self._settings = settings
        super().__init__(settings, context)

    def in_world(self, uplinks: Callable[[], Uplinks]) -> Self:
        game = copy.copy(self)
        game._uplinks = uplinks()
        for found_in_another_world in ("potentials", "least_maximum"):
            vars(game).pop(found_in_another_world, None)
        return game

    def new_rules(self) -> ConnectedCoverage:
        links = self._uplinks
        links = links._replace(heights_m=links.heights_m.copy(), bases_m=links.bases_m.copy())
        coverage, chances = self.new_coverage(), np.empty(len(self.cells))
        rules = ConnectedCoverage(
            coverage,
            self._settings.link_weight,
            links,
            self.space.positions_m,
            np.zeros(1, np.bool_),
            chances,
        )
        forget_chances(rules)
        return rules

    def final_tables(self, rules: GameRules, actions: Ints) -> dict[str, dict[str, Any]]:
        assert isinstance(rules, ConnectedCoverage)
        base = dict(zip(("x_m", "y_m", "z_m"), rules.uplinks.bases_m.T.copy(), strict=True))
        links = {
            "agent": np.arange(len(actions), dtype=np.int32),
            "probability": _base_chances(rules, actions),
        }
        return super().final_tables(rules.coverage, actions) | {"base": base, "base_links": links}


def forget_chances(rules: ConnectedCoverage) -> None:
    """After a base has moved, or a robot's height has changed."""
    links = rules.uplinks
    rules.are_alike[0] = (links.heights_m == links.heights_m[0]).all() and (
        links.budgets_db == links.budgets_db[0]
    ).all()
    rules.chances[:] = math.nan


@kernel
def _base_chances(rules: ConnectedCoverage, actions: Ints) -> Floats:
    """A robot that is switched off has no link."""
    chances = np.zeros(len(actions))
    for agent in range(len(actions)):
        if rules.coverage.occupancy.following[agent] != ABSENT:
            chances[agent] = rules.base_chance(agent, actions[agent])
    return chances
