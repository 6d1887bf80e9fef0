"""Which of a scenario's keys take effect. The parts of a run declare theirs, and the rest are reported."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from netsim.core.errors import InputError, located
from netsim.core.settings import Settings
from netsim.scenario.schema import Scenario


class UnusedKeyWarning(UserWarning):
    """A key has no effect with the models that the scenario chooses, though it would with others."""


class Unused(NamedTuple):
    # stray: no choice of model would use it. idle: another choice would. moot: what it asks for holds anyway.
    status: Literal["stray", "idle", "moot"]
    because: str


class KeyUse:
    """A table's entry holds for every key below it that has none of its own."""

    def __init__(self, scenario: Scenario, stray_because: str) -> None:
        self.scenario = scenario
        self._entries: dict[str, Unused | None] = {"": Unused("stray", stray_because)}

    def uses(self, *keys: str) -> None:
        """What one part uses is used, whatever others say."""
        self._entries |= dict.fromkeys(keys)

    def idle(self, *keys: str, because: str) -> None:
        self._note(keys, Unused("idle", because))

    def moot(self, *keys: str, because: str) -> None:
        self._note(keys, Unused("moot", because))

    def stray(self, *keys: str, because: str) -> None:
        self._note(keys, Unused("stray", because))

    def uses_if(self, condition: object, *keys: str, otherwise: str) -> None:
        """The keys are used, or else idle for this reason."""
        if condition:
            self.uses(*keys)
        else:
            self.idle(*keys, because=otherwise)

    def acts(self, key: str) -> bool:
        return self.why_unused(key) is None

    def why_unused(self, key: str) -> Unused | None:
        """None for a key that acts, or a table in which any does."""
        below = [name for name in _keys_in(self.scenario, given_only=False) if name.startswith(f"{key}.")]
        found = [self._entry(name) for name in (key, *below)]
        return None if None in found else found[0]

    def idle_keys(self) -> dict[str, str]:
        """The given keys that a choice of model leaves idle, with the reasons. A stray one is an error."""
        given = {key: self._entry(key) for key in _keys_in(self.scenario, given_only=True)}
        # A saved result lists every key, with the defaults of its day: only later changes were really given.
        if (changed := self.scenario.changed_since_saved) is not None:
            given = {key: why for key, why in given.items() if any(_within(key, own) for own in changed)}
        found: dict[str, dict[str, str]] = {"stray": {}, "idle": {}, "moot": {}}
        for key, why in given.items():
            if why:
                found[why.status][self._widest_alike(key, why)] = why.because
        if found["stray"]:
            raise InputError("\n".join(f"{line}; remove it" for line in _describe(found["stray"])))
        return found["idle"]

    def _note(self, keys: Iterable[str], why: Unused) -> None:
        for key in keys:
            self._entries.setdefault(key, why)

    def _entry(self, key: str) -> Unused | None:
        while key not in self._entries:
            key = key.rpartition(".")[0]
        return self._entries[key]

    def _widest_alike(self, key: str, why: Unused) -> str:
        """A table of which nothing is used is named once, and not key by key."""
        table = key.rpartition(".")[0]
        has_own_entries = any(name.startswith(f"{table}.") for name in self._entries)
        return self._widest_alike(table, why) if table and not has_own_entries else key


def report_keys(uses: Sequence[KeyUse], varied: Iterable[str] = ()) -> None:
    """For a run, or for the points of a sweep. Each idle key is named once."""
    idle: dict[str, str] = {}
    with located(uses[0].scenario.source):
        for use in uses:
            idle = use.idle_keys() | idle
        refuse_inert(uses, varied)
    for line in _describe(idle):
        warnings.warn(line, UnusedKeyWarning, stacklevel=3)


def refuse_inert(uses: Sequence[KeyUse], varied: Iterable[str] = ()) -> None:
    """Each key that is varied, or was set on the command line, must act at some point."""
    for key in (*varied, *uses[0].scenario.set_keys):
        if (why := uses[0].why_unused(key)) and not any(use.acts(key) for use in uses):
            raise InputError(f"{_describe({key: why.because})[0]}; change that, or leave this key alone")


def _describe(reasons: dict[str, str]) -> list[str]:
    keys_by_reason: dict[str, list[str]] = {}
    for key, because in reasons.items():
        keys_by_reason.setdefault(because, []).append(key)
    return [f"{', '.join(keys)}: no effect, since {because}" for because, keys in keys_by_reason.items()]


def _within(key: str, table: str) -> bool:
    return f"{key}.".startswith(f"{table}.")


def _keys_in(table: Settings, given_only: bool, prefix: str = "") -> Iterator[str]:
    """A key at its default changes nothing, so it does not count as given. An empty table does."""
    fields = type(table).model_fields
    for name, value in table:
        if value is None or (given_only and value == fields[name].default):
            continue
        if isinstance(value, Settings):
            yield from list(_keys_in(value, given_only, f"{prefix}{name}.")) or [prefix + name]
        elif name in table.model_fields_set or not given_only:
            yield prefix + name
