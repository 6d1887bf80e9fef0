"""What controllers record: as events, and as series."""

import dataclasses
import math
from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np

from netsim.core.arrays import Ints
from netsim.core.environment import NEVER_NS, Environment
from netsim.core.errors import InputError
from netsim.core.events import Columns, EventKind, EventLog, event_row

RECORD = EventKind("record", event_row(name="i2", value="f8"), {"name": ()})
MAX_NAMES = 1000
_HELD_ROWS = 2**14


class Measures:
    """A series holds the mean, over the robots that have recorded a name, of each one's latest value."""

    def __init__(self, env: Environment, log: EventLog, times_ns: Ints, taken: Collection[str]) -> None:
        """`taken` are the names of the run's own series."""
        self._env, self._log, self._taken = env, log, taken
        self._is_logged, self._rows = log.wants(RECORD), list[tuple[int, int, int, float]]()
        self._numbers: dict[str, int] = {}
        self._latest: list[dict[int, float]] = []  # by name and agent
        self._times_ns = [*times_ns.tolist(), NEVER_NS]
        self._samples: list[list[float]] = []  # by instant and name, of the names known then

    def record(self, agent: int, name: str, value: Any) -> None:
        now_ns = self._env._now
        if type(value) is not float:
            if not isinstance(value, Real | np.bool_):
                raise InputError(f"record({name!r}, ...): give one number, not {type(value).__name__}")
            value = float(value)
        while self._times_ns[len(self._samples)] < now_ns:
            self._samples.append(self._means())
        number = self._numbers.get(name) if isinstance(name, str) else None
        if number is None:
            number = self._add_name(name)
        self._latest[number][agent] = value
        if self._is_logged:
            self._rows.append((now_ns, agent, number, value))
            if len(self._rows) >= _HELD_ROWS:
                self.flush()

    def flush(self) -> None:
        if self._rows:
            rows, kind = (
                np.array(self._rows, RECORD.row),
                dataclasses.replace(RECORD, categories={"name": [*self._numbers]}),
            )
            self._log.add(kind, len(rows), **{column: rows[column] for column in RECORD.row.names or ()})
            self._rows.clear()

    def figures(self) -> dict[str, float | None]:
        means = zip(self._numbers, self._means(), strict=True)
        return {f"final_{name}": mean if math.isfinite(mean) else None for name, mean in means}

    def by_agent(self, count: int) -> Columns:
        """Each one's latest values."""
        return {
            f"final_{name}": np.array([latest.get(agent, math.nan) for agent in range(count)])
            for name, latest in zip(self._numbers, self._latest, strict=True)
        }

    def series(self, times_ns: Ints) -> Columns:
        """At some of its instants, none of them in the future."""
        table = np.full((len(self._times_ns), len(self._numbers)), math.nan)
        for row, means in zip(table, self._samples, strict=False):
            row[: len(means)] = means
        table[len(self._samples) :] = self._means()
        return dict(
            zip(self._numbers, table[np.searchsorted(self._times_ns, times_ns)].T.copy(), strict=True)
        )

    def _means(self) -> list[float]:
        return [sum(latest.values()) / len(latest) for latest in self._latest]

    def _add_name(self, name: str) -> int:
        if not (isinstance(name, str) and name):
            raise InputError(f"record: give a name first, as text, not {name!r}")
        if name in self._taken:
            raise InputError(f"record({name!r}, ...): the run's own results use this name; choose another")
        if len(self._numbers) == MAX_NAMES:
            raise InputError(
                f"record: more than the limit of {MAX_NAMES:,} names; the agent is recorded anyway"
            )
        self._latest.append({})
        return self._numbers.setdefault(name, len(self._numbers))
