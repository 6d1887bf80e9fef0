"""A team's game, links and places from its scenario. The simulator and the theory both start here."""

from functools import cached_property, partial

import numpy as np

from netsim.core.arrays import Floats, Ints
from netsim.core.errors import InputError, required
from netsim.core.streams import stream_key
from netsim.games.base import GameContext, GameModel
from netsim.games.custom import Game
from netsim.learning.links import Links, PerfectLinks
from netsim.scenario import Scenario
from netsim.simulation.base import propagation_of
from netsim.simulation.fades import refuse_correlated_fading
from netsim.world.floor_plan import FloorPlan
from netsim.world.placement import Placement

MAX_REMEMBERING_AGENTS = 10_000


class TeamParts:
    def __init__(self, scenario: Scenario, plan: FloorPlan | None, game: Game | None) -> None:
        if game is not None and not isinstance(game, Game):
            raise InputError(f"game must be a netsim.Game, not {type(game).__name__}")
        self._scenario, self._plan = scenario, plan
        self.learning = required(scenario.learning, "learning", "a game needs a [learning] table")
        if scenario.links is None and scenario.channel is not None:
            raise InputError('links.model: missing; choose "channel" to use the [channel], or "perfect"')
        self.link_model = scenario.links or PerfectLinks(model="perfect")
        self.hears_packets = self.link_model.model == "packets"
        by_power = scenario.reception != "collision"
        self.uses_channel = self.link_model.model == "channel" or (self.hears_packets and by_power)
        if self.uses_channel:
            refuse_correlated_fading(scenario, "a team draws its links afresh each time")
        self.remembers = self.learning.unheard == "last_known"
        if (self.remembers or self.hears_packets) and scenario.agents.resolve_count(
            default=1
        ) > MAX_REMEMBERING_AGENTS:
            raise InputError(
                f'agents.count: "last_known" and "packets" take at most {MAX_REMEMBERING_AGENTS:,} agents'
            )

        source = game or required(scenario.game, "game", "add a [game], or pass game= in Python")
        cell_m = scenario.world.cell_m if scenario.world else 1.0
        own_channel = partial(propagation_of, scenario, plan, scenario.replication)
        # In the world of the scenario's own replication; `game_in` gives any other.
        self.game: GameModel = source.build(GameContext(scenario.agents, plan, cell_m, own_channel))
        if scenario.motion:
            raise InputError(
                "motion: a team moves by its game alone; remove [motion], or [game] and [learning]"
            )
        if self.learning.rule == "log_linear" and not self._unconstrained():
            raise InputError(
                'learning.rule: "log_linear" needs a game without limits on moves; use the binary rule'
            )
        if self.game.needs_full_hearing and not (self.link_model.lossless or self.remembers):
            raise InputError(
                f"links: lossy links need utilities for unheard agents; {self.game.needs_full_hearing}"
            )
        self.is_placed = self.game.has_positions or self.link_model.needs_positions or self.uses_channel

    def game_in(self, replication: int) -> GameModel:
        if replication == self._scenario.replication:
            return self.game
        return self.game.in_world(partial(propagation_of, self._scenario, self._plan, replication))

    def links(self, replication: int) -> Links:
        return self.link_model.build(
            propagation_of(self._scenario, self._plan, replication) if self.uses_channel else None
        )

    def positions_m(self, replication: int, actions: Ints) -> Floats:
        """(agents, 3). Where actions are not places, agents stand still; zeros if nothing needs them."""
        if self.game.has_positions:
            return self.game.positions_m(np.arange(len(actions)), actions)
        if not self.is_placed:
            return np.zeros((len(actions), 3))
        return self._placement.positions_m(stream_key(self._scenario.seed, replication, "position"))

    @cached_property
    def _placement(self) -> Placement:
        return Placement(self._plan, self._scenario.agents, self.game.agent_count)

    def _unconstrained(self) -> bool:
        space = self.game.space
        if not len(space.move_starts):
            return True
        first_rows, agents = np.unique(space.first_row, return_index=True)
        moves = np.add.reduceat(np.diff(space.move_starts).astype(np.int64), first_rows)
        return bool((moves == space.counts[agents] * (space.counts[agents] - 1)).all())
