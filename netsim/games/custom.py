"""A user's own game, in plain Python."""

import itertools
import math
import warnings
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from netsim.channel.channel import as_points
from netsim.core.arrays import Floats, Ints
from netsim.core.errors import InputError, ModelWarning
from netsim.core.files import PythonObject
from netsim.core.jit import kernel
from netsim.core.numerics import difference
from netsim.core.settings import setting
from netsim.games.base import GameContext, GameModel, GameTable, NamedGameModel, least_maximum
from netsim.games.cells import CellGameModel
from netsim.games.matrix import list_others
from netsim.games.potential import derive_potential, potential_mismatch

# Python is slow to call, so a run lists fewer profiles than for a built-in game.
_MAX_LISTED_PROFILES = 20_000
_list_others = kernel(list_others)


@dataclass(frozen=True)
class Game:
    """A game of your own. Actions are any hashable values.

    actions: a list of actions for each agent; or "cells", for robots that step between the cells of the
        scenario's [world], where an action is a cell's center (x, y) in meters.
    utility(agent, action, heard): where `heard` maps each other agent that was heard to its action.
    potential(profile): of a tuple of actions. Left out, it is derived for a small potential game.
    moves(agent, action): the actions that one move reaches. Left out, all.
    position(agent, action): x, y and optionally height in meters, for links that depend on position.
    """

    actions: Sequence[Sequence[Hashable]] | Literal["cells"]
    utility: Callable[[int, Any, dict[int, Any]], float]
    potential: Callable[[tuple[Any, ...]], float] | None = None
    moves: Callable[[int, Any], Iterable[Hashable]] | None = None
    position: Callable[[int, Any], Sequence[float]] | None = None

    def build(self, context: GameContext) -> "PythonGame":
        if not isinstance(self.actions, str):
            return _ListedGame(self, context)
        if self.actions != "cells" or self.moves or self.position:
            raise InputError(
                'actions: give a list for each agent, or "cells" with neither moves nor position'
            )
        return _CellGame(self, context)


class PythonGameSettings(GameTable):
    """A `netsim.Game` in a file of yours. Running the scenario runs that file."""

    model: Literal["python"]
    source: PythonObject = setting(..., '`"file.py:name"`.')

    def build(self, context: GameContext) -> "PythonGame":
        game = self.source.load()
        if not isinstance(game, Game):
            raise InputError(f"game.source: {self.source} is not a netsim.Game")
        return game.build(context)


class PythonGame(GameModel):
    """Both the model and its rules, since it keeps no state."""

    compiles = False
    _game: Game
    _labels: list[list[Any]]

    @cached_property
    def _small(self) -> bool:
        return self.log10_profiles <= math.log10(_MAX_LISTED_PROFILES)

    def new_rules(self) -> "PythonGame":
        return self

    def place(self, agent: int, action: int) -> None:
        pass

    def prefetch(self, action: int) -> None:
        pass

    def lift(self, agent: int, action: int) -> None:
        pass

    def find_relevant(self, actions: Ints, agent: int, trial: int, found: Ints) -> int:
        return _list_others(agent, len(actions), found)

    def utility_gain(self, actions: Ints, agent: int, trial: int, heard: Ints, heard_count: int) -> float:
        labels, numbers = self._labels, actions.tolist()
        if trial == numbers[agent]:
            return 0.0
        known = {other: labels[other][numbers[other]] for other in heard[:heard_count].tolist()}
        return difference(
            self._utility(int(agent), labels[agent][trial], known.copy()),
            self._utility(int(agent), labels[agent][numbers[agent]], known),
        )

    def potential_at(self, actions: Ints) -> float:
        if self._game.potential:
            return self._given_potential(tuple(map(list.__getitem__, self._labels, actions.tolist())))
        if self._small and self.potentials is not None:
            profile = 0
            for action, own in zip(actions.tolist(), self._labels, strict=True):
                profile = profile * len(own) + action
            return float(self.potentials[profile])
        return math.nan

    def potential_after(self, actions: Ints, before: float, true_gain: float) -> float:
        return self.potential_at(actions)

    @cached_property
    def potentials(self) -> Floats | None:
        shape = tuple(self.space.counts)
        profiles = list(itertools.product(*self._labels))
        utilities = np.array(
            [[self._full_utility(agent, profile) for profile in profiles] for agent in range(len(shape))]
        ).reshape(-1, *shape)
        if self._game.potential:
            potential = np.array([self._given_potential(profile) for profile in profiles]).reshape(shape)
        else:
            potential = derive_potential(utilities)
        if mismatch := potential_mismatch(utilities, potential, self._labels):
            fault = (
                "the game's potential does not fit its utilities"
                if self._game.potential
                else "not a potential game"
            )
            warnings.warn(f"{fault}: {mismatch}", ModelWarning, stacklevel=2)
            if not self._game.potential:
                return None
        return potential.ravel()

    @cached_property
    def least_maximum(self) -> float:
        return least_maximum(self.potentials) if self._small and self.potentials is not None else math.nan

    def _full_utility(self, agent: int, profile: tuple[Any, ...]) -> float:
        others = dict(enumerate(profile))
        return self._utility(agent, others.pop(agent), others)

    def _utility(self, agent: int, label: Any, heard: dict[int, Any]) -> float:
        return _finite(self._game.utility(agent, label, heard), "utility", agent, label, heard)

    def _given_potential(self, profile: tuple[Any, ...]) -> float:
        assert self._game.potential
        return _finite(self._game.potential(profile), "potential", profile)


class _ListedGame(PythonGame, NamedGameModel):
    def __init__(self, game: Game, context: GameContext) -> None:
        self._labels = [own.tolist() if isinstance(own, np.ndarray) else list(own) for own in game.actions]
        super().__init__(self._labels, context.agents)
        self._game = game
        positions_m = np.zeros((0, 3))
        if game.position:
            if context.agents.positions_m:
                raise InputError(
                    "agents.positions_m: this game's actions set positions; use agents.start_actions"
                )
            places = [game.position(agent, label) for agent, own in enumerate(self._labels) for label in own]
            positions_m = np.ascontiguousarray(
                as_points(places, "the game's position()", context.agents.height_m)
            )
        self.space = self.names.space(game.moves, positions_m)


class _CellGame(PythonGame, CellGameModel):
    def __init__(self, game: Game, context: GameContext) -> None:
        super().__init__(context)
        self._game = game
        self._labels = [list(map(tuple, self.space.positions_m[:, :2].tolist()))] * self.agent_count


def _finite(value: Any, function: str, *arguments: Any) -> float:
    try:
        if math.isfinite(value):
            return float(value)
    except TypeError:
        pass
    call = f"{function}({', '.join(map(repr, arguments))})"
    raise InputError(f"the game's {call} returned {value!r}; it must return a finite number")
