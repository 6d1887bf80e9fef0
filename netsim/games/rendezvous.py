"""Robots gather, at no agreed place."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from netsim.core.arrays import Bools, Int32s, Ints
from netsim.core.errors import InputError
from netsim.core.interrupts import interruptible
from netsim.core.jit import rules
from netsim.games.actions import ActionSpace
from netsim.games.base import GameContext, GameTable
from netsim.games.cells import CellGameModel

MAX_WALLED_CELLS = 45_000  # walks between them all take 4 GB
MAX_ROBOTS = 10_000
_MANY_ROBOTS = 200
_F = TypeVar("_F", bound=Callable[..., Any])


@rules
class Rendezvous(NamedTuple):
    cell_m: float
    space: ActionSpace
    places: Int32s  # [action]: row and column
    walks: NDArray[
        np.uint16
    ]  # [action, action]: 1 + steps, a row found when first needed; empty without walls
    queue: Int32s  # scratch
    placed: Bools

    def survey_from(self, action: int) -> None:
        """Fill the action's row of `walks`, breadth first."""
        walks, space = self.walks, self.space
        if not walks.size or walks[action, action]:
            return
        walks[action, action], self.queue[0], queued = 1, action, 1
        for place in range(len(walks)):
            cell = self.queue[place]
            for move in range(space.move_starts[cell], space.move_starts[cell + 1]):
                near = space.move_targets[move]
                if not walks[action, near]:
                    walks[action, near], self.queue[queued] = walks[action, cell] + 1, near
                    queued += 1

    def steps_between(self, surveyed: int, action: int) -> int:
        if self.walks.size:
            return int(np.int64(self.walks[surveyed, action]) - 1)
        places = self.places
        return int(
            abs(places[surveyed, 0] - places[action, 0]) + abs(places[surveyed, 1] - places[action, 1])
        )

    def place(self, agent: int, action: int) -> None:
        self.placed[agent] = True

    def lift(self, agent: int, action: int) -> None:
        self.placed[agent] = False

    def prefetch(self, action: int) -> None:
        pass

    def find_relevant(self, actions: Ints, agent: int, trial: int, found: Ints) -> int:
        count = 0
        for other in range(len(actions) if trial != actions[agent] else 0):
            if self.placed[other] and other != agent:
                found[count] = other
                count += 1
        return count

    def utility_gain(self, actions: Ints, agent: int, trial: int, heard: Ints, heard_count: int) -> float:
        action, saved = actions[agent], 0
        self.survey_from(action)
        self.survey_from(trial)
        for place in range(heard_count):
            there = actions[heard[place]]
            saved += self.steps_between(action, there) - self.steps_between(trial, there)
        return saved * self.cell_m

    def potential_at(self, actions: Ints) -> float:
        steps = 0
        for agent in range(len(actions)):
            if self.placed[agent]:
                self.survey_from(actions[agent])
                for other in range(agent):
                    steps -= self.placed[other] * self.steps_between(actions[agent], actions[other])
        return steps * self.cell_m

    def potential_after(self, actions: Ints, before: float, true_gain: float) -> float:
        """In whole steps, so that rounding does not build up."""
        return round((before + true_gain) / self.cell_m) * self.cell_m


class RendezvousSettings(GameTable):
    """A utility is minus the walks to all robots heard. The potential is minus those between all pairs."""

    model: Literal["rendezvous"]

    def build(self, context: GameContext) -> "RendezvousModel":
        return RendezvousModel(context)


class RendezvousModel(CellGameModel):
    def __init__(self, context: GameContext) -> None:
        if context.agents.resolve_count() > MAX_ROBOTS:
            raise InputError(f"agents.count: rendezvous takes at most {MAX_ROBOTS:,} robots")
        super().__init__(context)
        if np.ptp(self.grid.regions[self.cells]):
            raise InputError("agents.positions_m: walls part the robots, so they cannot meet; move them")
        self._walled_cells = len(self.cells) if self.grid.plan.free.size else 0
        if self._walled_cells > MAX_WALLED_CELLS:
            raise InputError(
                f"world.cell_m: rendezvous on a map takes at most {MAX_WALLED_CELLS:,} cells, "
                f"not {len(self.cells):,}; use larger cells"
            )
        self._places = np.column_stack(np.divmod(self.cells, self.grid.free.shape[1])).astype(np.int32)

    def entry(self, compiled: _F) -> _F:
        """The potential takes a survey of the map from every robot."""
        return interruptible(compiled, self.agent_count > _MANY_ROBOTS)

    def new_rules(self) -> Rendezvous:
        cells = self._walled_cells
        walks, queue = np.zeros((cells, cells), np.uint16), np.zeros(cells, np.int32)
        placed = np.zeros(self.agent_count, np.bool_)
        return Rendezvous(self.grid.cell_m, self.space, self._places, walks, queue, placed)

    @cached_property
    def least_maximum(self) -> float:
        """The maximum is 0, with all in one cell, and the next best is a whole step less."""
        return -self.grid.cell_m / 2
