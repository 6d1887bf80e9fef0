"""A team's kinds of event, and the columns that users see in them."""

from functools import partial

from netsim.core.events import Columns, EventKind, event_row
from netsim.games.base import GameModel
from netsim.learning.revision import REVISION_ROW
from netsim.simulation.team_parts import TeamParts

_STATE_ROW = event_row(new_action="i4", x_m="f8", y_m="f8", on="?", potential="f8")
BASE_MOVE = EventKind("base_move", event_row(x_m="f8", y_m="f8", z_m="f8", potential="f8"))


def state_kind(name: str, parts: TeamParts) -> EventKind:
    return EventKind(name, _STATE_ROW, expand=partial(state_columns, parts))


def revision_kind(game: GameModel) -> EventKind:
    return EventKind("revision", REVISION_ROW, expand=partial(_revision_columns, game))


def state_columns(parts: TeamParts, columns: Columns) -> Columns:
    for name in {"new_action", "action"} & set(columns):
        columns[name] = parts.game.action_column(columns["agent"], columns[name])
    return {name: values for name, values in columns.items() if parts.is_placed or name[-2:] != "_m"}


def _revision_columns(game: GameModel, columns: Columns) -> Columns:
    agents = columns["agent"]
    for stage, prefix in (("old", "old_"), ("trial", "trial_"), ("new", "")):
        actions = columns[f"{stage}_action"]
        columns[f"{stage}_action"] = game.action_column(agents, actions)
        if game.has_positions:
            x_m, y_m, _ = game.positions_m(agents, actions).T
            columns |= {f"{prefix}x_m": x_m, f"{prefix}y_m": y_m}
    return columns
