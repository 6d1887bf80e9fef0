"""What games on a grid share: an action is a cell, and a move is a step to one of four neighbors."""

from typing import Any

import numpy as np

from netsim.channel.channel import as_point
from netsim.core.arrays import Floats, Ints
from netsim.core.errors import InputError, required
from netsim.core.streams import uniforms
from netsim.games.actions import ActionSpace
from netsim.games.base import GameContext, GameModel
from netsim.world.grid import Grid
from netsim.world.placement import check_free, with_heights


class CellGameModel(GameModel):
    """Action a is `cells[a]`, one of the cells that a robot can walk to from where robots start."""

    def __init__(self, context: GameContext) -> None:
        agents = context.agents
        if agents.start_actions:
            raise InputError("agents.start_actions: this game's actions are places; use agents.positions_m")
        self.grid = grid = Grid(
            required(context.plan, "world", "this game is played in a [world]"), context.cell_m
        )
        starts = self._free_cells(with_heights(agents.positions_m or [], 0), "agents.positions_m")
        regions = grid.regions[starts] if len(starts) else grid.largest_region()
        self.cells = np.flatnonzero(np.isin(grid.regions, regions))
        self._starts = np.searchsorted(self.cells, starts)

        neighbors = grid.neighbors[self.cells]
        action_of_cell = np.zeros(grid.free.size, np.int32)
        action_of_cell[self.cells] = np.arange(len(self.cells))
        exits = (neighbors >= 0).sum(axis=1)
        count = agents.resolve_count()
        self.space = ActionSpace(
            counts=np.full(count, len(self.cells)),
            first_row=np.zeros(count, np.int64),
            most_moves=np.full(count, exits.max()),
            move_starts=np.append(0, np.cumsum(exits)).astype(np.int32),
            move_targets=action_of_cell[neighbors[neighbors >= 0]],
            positions_m=np.column_stack(
                [grid.centers_m(self.cells), np.full(len(self.cells), agents.height_m)]
            ),
        )

    def start_actions(self, key: int) -> Ints:
        if len(self._starts):
            return self._starts.copy()
        return (uniforms(key, self.agent_count) * len(self.cells)).astype(np.int64)

    def action_number(self, agent: int, action: Any) -> int:
        """From a position in meters. A cell has no height."""
        position_m = as_point(action, "position")
        cell = self._free_cells(position_m[None], "position")[0]
        number = min(int(np.searchsorted(self.cells, cell)), len(self.cells) - 1)
        if self.cells[number] != cell:
            raise InputError(f"position: no robot can walk to {action}; choose a place in the team's region")
        return number

    def action_label(self, agent: int, action: int) -> Any:
        return tuple(self.space.positions_m[action, :2].tolist())

    def _free_cells(self, positions_m: Floats, key: str) -> Ints:
        check_free(self.grid.plan, positions_m, key)
        cells = self.grid.cells_at(positions_m)
        for index in np.flatnonzero(self.grid.regions[cells] < 0)[:1]:
            raise InputError(
                f"{key}: number {index} is in a cell centered on a wall; move it, or lower world.cell_m"
            )
        return cells
