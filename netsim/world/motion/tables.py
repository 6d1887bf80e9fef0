"""Traces with a row for each position: CSV and TUM. Only reading one imports pandas."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from netsim.core.arrays import Floats, Ints
from netsim.core.errors import InputError
from netsim.core.settings import Settings, setting

if TYPE_CHECKING:
    from netsim.core.tables import Header

_USUAL_NAMES = {
    "time": ("times", "time", "t", "ts", "timestamp", "timestamps", "timesec", "seconds"),
    "x": ("xm", "x", "tx", "posx"),
    "y": ("ym", "y", "ty", "posy"),
    "z": ("zm", "z", "tz", "posz", "heightm", "height"),
    "agent": ("agent", "id", "node", "robot", "vehicle", "agentid", "nodeid", "robotid", "vehicleid"),
}
_NOT_OF_A_NAME = r"\s|[*`]|<[^>]*>|\x1b\[[\d;]*m"  # spaces, and markup or colors left from pasting
_TUM_COLUMNS = ("timestamp", "tx", "ty", "tz", "qx", "qy", "qz", "qw")


class TraceColumns(Settings):
    """Letter case, spaces and punctuation in a name do not matter."""

    time: str | None = setting(None, "Seconds. By default `time_s`, `time`, `t` or `timestamp`.")
    x: str | None = setting(None, "Meters. By default `x_m` or `x`.")
    y: str | None = setting(None, "Meters. By default `y_m` or `y`.")
    z: str | None = setting(None, "Meters. By default `z_m`, `z` or `height_m`, or else `agents.height_m`.")
    agent: str | None = setting(None, "By default `agent`, `id`, `node` or `robot`; without one, one agent.")


def parse_tum(text: str) -> Floats:
    """Rows of agent, time, x, y and z. The orientation is only checked, to show a cut-off line."""
    from netsim.core.tables import SPACES, Header

    places = {role: place for place, role in enumerate(("time", *_TUM_COLUMNS[1:]))}
    _, found, _ = _read(re.sub(r"#.*", "", text), Header(0, SPACES, list(_TUM_COLUMNS)), places)
    return np.column_stack([np.zeros(len(found)), found.iloc[:, :4]])


def parse_csv(text: str, columns: TraceColumns, height_m: float, is_lone: bool = False) -> Floats:
    """Rows of agent, time, x, y and z. `is_lone` says that the scenario has one agent."""
    agents, found, unused = _read(text, *_find_header(text, columns))
    knots = np.column_stack(
        [agents, found["time"], found["x"], found["y"], found.get("z", np.full(len(found), height_m))]
    )
    if not columns.agent:
        _check_agents(knots, {} if is_lone else unused)
    return knots


def _check_agents(knots: Floats, unused: Any) -> None:
    """The usual names can miss the agent's column, or take a row's number for it."""
    agents, instants = (len(np.unique(knots[:, column])) for column in (0, 1))
    if agents == 1 and instants < 0.75 * len(knots) - 1:
        raise InputError("many rows share a time; if there are several agents, set motion.columns.agent")
    if agents == len(knots) and instants > 1:
        raise InputError("each row has its own agent; if that column only numbers the rows, rename it")
    for name, column in unused.items() if agents == 1 else ():
        if _untangles(knots, column.factorize()[0]):
            mend = "if it names the agents, set motion.columns.agent; if there is one agent, set agents.count = 1"
            raise InputError(f"positions jump to and fro with the column {name!r}; {mend}")


def _untangles(knots: Floats, labels: Ints) -> bool:
    """Whether rows of several labels take turns, and each label's rows lie much closer than the rows in turn."""
    groups = len(np.unique(labels))
    if not 1 < groups <= len(knots) / 2:
        return False
    in_turn, by_label = np.argsort(knots[:, 1], kind="stable"), np.lexsort((knots[:, 1], labels))
    steps_m, own_steps_m = (
        np.linalg.norm(np.diff(knots[rows, 2:], axis=0), axis=1) for rows in (in_turn, by_label)
    )
    take_turns = np.count_nonzero(np.diff(labels[in_turn])) >= 1.5 * groups
    own_step_m = own_steps_m[np.diff(labels[by_label]) == 0].mean()
    names_places = (
        not own_step_m and np.diff(knots[in_turn, 1]).all()
    )  # such as the stops of a repeated route
    return bool(take_turns and own_step_m < steps_m.mean() / 3 and not names_places)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _roles(names: list[str], columns: TraceColumns) -> dict[str, list[int]]:
    """The places of the columns that could have each role."""
    wanted = {role: (_plain(given),) if given else _USUAL_NAMES[role] for role, given in columns}
    places = {role: [at for at, name in enumerate(names) if _plain(name) in wanted[role]] for role in wanted}
    return {role: own for role, own in places.items() if own}


def _find_header(text: str, columns: TraceColumns) -> tuple["Header", dict[str, int]]:
    """The header, and the place of each role."""
    from netsim.core.tables import possible_headers

    needed = {"time", "x", "y"} | {role for role, given in columns if given}
    missing = needed
    for header in possible_headers(text):
        roles = _roles(header.names, columns)
        if needed <= set(roles):
            for role, own in roles.items():
                if len(own) > 1:
                    raise InputError(
                        f"row {header.row}: both {header.names[own[0]]!r} and {header.names[own[1]]!r} "
                        f"could be {role}; rename one, or set motion.columns.{role}"
                    )
            return header, {role: own[0] for role, own in roles.items()}
        missing = min(missing, needed - set(roles), key=len)
    raise InputError(
        f"no header names a column for {' and '.join(sorted(missing))}; start with a line such as "
        "time_s,agent,x_m,y_m, or set motion.columns or motion.format"
    )


def _read(text: str, header: "Header", places: dict[str, int]) -> tuple[Floats, Any, Any]:
    """Each row's agent, a table of numbers with a column for each other role, and the columns with no role."""
    from netsim.core.tables import as_numbers, refuse, rows_below

    def by_role(rows: Any) -> Any:
        table = rows[list(places.values())].set_axis(list(places), axis=1)
        table.attrs = {"names": {role: header.names[place].strip() for role, place in places.items()}}
        return table

    units = {role: "s" if role == "time" else "m" for role in places if role != "agent"}
    rows = rows_below(text, header)
    table, unused = by_role(rows), rows.drop(columns=list(places.values()))
    agents = np.zeros(len(table))
    if "agent" in places:
        refuse(table, "agent", table["agent"].isna(), "names no agent; fill it in, or delete the row")
        # As floats, SUMO's vehicles 0.1 and 0.10 would be one, and so would two long serial numbers.
        ids = table["agent"]
        are_names = ids.dtype.kind == "f" and ((ids % 1 != 0) | (ids.abs() >= 2**53)).any()
        agents = _agent_numbers(by_role(rows_below(text, header, str)) if are_names else table)
    if any(table[role].dtype.kind not in "fiu" for role in units):
        table = by_role(rows_below(text, header, str))  # beside decimal commas, a point could mark thousands
    numbers = as_numbers(table, units)
    for role in units:
        why = "is not a number within ±1e10; give seconds and meters, or delete the row"
        refuse(table, role, ~(numbers[role].abs() <= 1e10), why)
    return agents, numbers, unused.rename(columns=lambda place: header.names[place].strip())


def _agent_numbers(table: Any) -> Floats:
    """Whole numbers keep their order. Names count in the order that they first appear."""
    from netsim.core.tables import as_text, refuse

    if table["agent"].dtype.kind in "fiu":
        return np.asarray(table["agent"].factorize(sort=True)[0], np.float64)
    labels = as_text(table["agent"]).str.normalize("NFC")
    numbers, names = labels.factorize()
    plain = names.str.normalize("NFKC").str.casefold().str.rstrip(".")
    respelled = names[plain.str.replace(_NOT_OF_A_NAME, "", regex=True).duplicated()]
    why = "is nearly the name of an earlier agent; spell the two alike, or rename one"
    refuse(table, "agent", labels.isin(respelled), why)
    return np.asarray(numbers, np.float64)
