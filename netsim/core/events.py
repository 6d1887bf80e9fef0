"""The event log: rules fill typed buffers, which are emptied into memory or into files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

import numpy as np

from netsim.core.arrays import Ints, Records
from netsim.core.environment import NS_PER_S
from netsim.core.errors import InputError, suggest
from netsim.core.jit import rules
from netsim.core.settings import Settings, setting

if TYPE_CHECKING:
    import pyarrow as pa

BUFFER_ROWS = 2**17
Columns = dict[str, Any]


class LogSettings(Settings):
    """What is logged. Summaries do not depend on it."""

    events: Literal["all", "none"] | list[str] | None = setting(
        None, '`"all"` (the default for a run), `"none"` (the default for a sweep), or a list of kinds.'
    )


def event_row(**columns: str) -> np.dtype[np.void]:
    """The record that a rule fills for an event: `time_ns`, `agent`, then these columns and types."""
    return np.dtype([("time_ns", "i8"), ("agent", "i4"), *columns.items()], align=True)


def named(codes: Any, names: Sequence[str]) -> "pa.DictionaryArray":
    """A categorical column from codes into `names`. A negative code is a missing value."""
    import pyarrow as pa

    indices = pa.array(np.asarray(codes, np.int32), mask=np.asarray(codes) < 0)
    return pa.DictionaryArray.from_arrays(indices, pa.array(names, pa.string()))


@dataclass(frozen=True, eq=False)
class EventKind:
    """One table of the log. Rows stay compact until they are read or saved."""

    name: str
    row: np.dtype[np.void]
    categories: Mapping[str, Sequence[str]] = field(default_factory=dict)  # names of a column's codes
    expand: Callable[[Columns], Columns] | None = None  # any further step to the columns that users see
    gaps: Sequence[str] = ()  # columns in which a negative number is a missing value

    def to_arrow(self, rows: Records) -> "pa.Table":
        import pyarrow as pa

        columns: Columns = {"time_s": rows["time_ns"] / NS_PER_S}
        for name in (self.row.names or ())[1:]:
            values = rows[name].copy()
            if name in self.gaps:
                values = pa.array(values, mask=values < 0)
            columns[name] = named(values, self.categories[name]) if name in self.categories else values
        return pa.table(self.expand(columns) if self.expand else columns)


@rules
class Buffer(NamedTuple):
    """Where rules write one kind of event: `if buffer.enabled: row = buffer.rows[buffer.claim()]`."""

    rows: Records
    used: Ints
    enabled: bool

    def claim(self) -> int:
        index = int(self.used[0])
        if index == len(self.rows):
            raise IndexError("an event buffer was not flushed in time")
        self.used[0] = index + 1
        return index

    def has_room(self, rows: int) -> bool:
        """If not, the driver must flush the log before it goes on."""
        return not self.enabled or int(self.used[0]) + rows <= len(self.rows)


class Sink(Protocol):
    def write(self, kind: EventKind, rows: Records) -> None:
        """Take `rows`, which the caller will overwrite."""


class EventLog:
    """The buffers of one run. Each kind is written in time order."""

    def __init__(self, kinds: Sequence[EventKind], sink: Sink) -> None:
        self.kinds = kinds
        self._sink = sink
        self._buffers: list[tuple[EventKind, Buffer]] = []
        for kind in self.kinds:
            sink.write(kind, np.empty(0, kind.row))

    def wants(self, kind: EventKind) -> bool:
        return any(own.name == kind.name and own.row == kind.row for own in self.kinds)

    def buffer(self, kind: EventKind, burst: int = 1) -> Buffer:
        """The kind's buffer, where one step of a rule writes at most `burst` rows."""
        enabled = self.wants(kind)
        buffer = Buffer(
            np.empty(BUFFER_ROWS + burst if enabled else 0, kind.row), np.zeros(1, np.int64), enabled
        )
        if enabled:
            self._buffers.append((kind, buffer))
        return buffer

    def add(self, kind: EventKind, count: int, **columns: Any) -> None:
        """Log `count` rows from Python, for a kind that has no buffer."""
        if self.wants(kind):
            rows = np.zeros(count, kind.row)
            for name, values in columns.items():
                rows[name] = values
            self._sink.write(kind, rows)

    def flush(self) -> None:
        for kind, buffer in self._buffers:
            if buffer.used[0]:
                self._sink.write(kind, buffer.rows[: buffer.used[0]])
                buffer.used[0] = 0


def select_kinds(kinds: Sequence[EventKind], wanted: str | Sequence[str]) -> list[EventKind]:
    """The kinds that `log.events` asks for."""
    if isinstance(wanted, str):
        return list(kinds) if wanted == "all" else []
    names = [kind.name for kind in kinds]
    for name in wanted:
        if name not in names:
            raise InputError(f"log.events: this run has no {name!r} events; {suggest(name, names)}")
    return [kind for kind in kinds if kind.name in wanted]
