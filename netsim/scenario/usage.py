"""Which of a scenario's keys take effect. The parts of a run declare theirs, and the rest are reported."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

from netsim.core.errors import InputError, located
from netsim.core.settings import Settings
from netsim.scenario.groups import OWN_TABLES
from netsim.scenario.overrides import NAMED_TABLES
from netsim.scenario.schema import Scenario


class UnusedKeyWarning(UserWarning):
    """A key has no effect with the models that the scenario chooses, though it would with others."""


class Unused(NamedTuple):
    # stray: no choice of model would use it. idle: another choice would. moot: what it asks for holds anyway.
    status: Literal["stray", "idle", "moot"]
    because: str


_PRECEDENCE = (None, "moot", "idle", "stray")


class KeyUse:
    """The claims for one group, and perhaps one flow. A table's holds for each key below it that has none."""

    def __init__(
        self, scenario: Scenario, stray_because: str, group: str | None = None, flow: str | None = None
    ) -> None:
        self.scopes = {"groups": group, "flows": flow}
        seen: dict[str, Any] = {}
        if group:
            settings = scenario.all_groups[group]
            seen = {"agents": settings} | {key: getattr(settings, key) for key in OWN_TABLES}
        # As this group sees it, with this flow as its [traffic]
        self.scenario = scenario.model_copy(update=seen | {"traffic": scenario.all_flows.get(flow or "")})
        self.whole = scenario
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

    def entry(self, key: str) -> Unused | None:
        while key not in self._entries:
            key = key.rpartition(".")[0]
        return self._entries[key]

    def inherits(self, key: str) -> bool:
        """Whether a key of the top level reaches this group."""
        table, name, *_ = f"{key}.".split(".")
        group = (self.whole.groups or {}).get(self.scopes["groups"] or "")
        if table == "traffic":
            return self.scopes["flows"] in (None, "traffic")
        if group is None or table not in (*OWN_TABLES, "agents") or not name:
            return True
        own = group if table == "agents" else getattr(group, table)
        seen, top = (
            getattr(getattr(scenario, table), name, None) for scenario in (self.scenario, self.whole)
        )
        return own is None or (name not in own.model_fields_set and seen == top)

    def _note(self, keys: Iterable[str], why: Unused) -> None:
        for key in keys:
            self._entries.setdefault(key, why)


class ScenarioUse:
    """A key acts if it does for any group or flow that it reaches."""

    def __init__(self, *claims: KeyUse) -> None:
        self.scenario, self._claims = claims[0].whole, claims

    def acts(self, key: str) -> bool:
        return self.why_unused(key) is None

    def why_unused(self, key: str) -> Unused | None:
        """None for a key that acts, or a table in which any does."""
        found = self._entries_within(key)
        return None if None in found else found[0]

    def idle_keys(self) -> dict[str, str]:
        """The given keys that a choice of model leaves idle, with the reasons. A stray one is an error."""
        given = {key: self.why_unused(key) for key in _keys_in(self.scenario, given_only=True)}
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

    def _entry(self, key: str) -> Unused | None:
        kind, name, inner = [*key.split(".", 2), "", ""][:3]
        if kind in NAMED_TABLES:
            table = (
                "traffic." if kind == "flows" else "" if inner.partition(".")[0] in OWN_TABLES else "agents."
            )
            claims = [own for own in self._claims if own.scopes[kind] == name] or list(self._claims)
            key = f"{table}{inner or 'count' * (kind == 'groups')}".rstrip(".")
        else:
            claims = [own for own in self._claims if own.inherits(key)]
        found = [own.entry(key) for own in claims] or [Unused("idle", "every group gives its own")]
        return min(found, key=lambda why: _PRECEDENCE.index(why and why.status))

    def _entries_within(self, key: str) -> list[Unused | None]:
        below = [name for name in self._all_keys if name.startswith(f"{key}.")]
        return [self._entry(name) for name in (key, *below)]

    @cached_property
    def _all_keys(self) -> list[str]:
        return list(_keys_in(self.scenario, given_only=False))

    def _widest_alike(self, key: str, why: Unused) -> str:
        """A table of which nothing is used is named once, and not key by key."""
        table = key.rpartition(".")[0]
        return self._widest_alike(table, why) if table and set(self._entries_within(table)) == {why} else key


def report_keys(uses: Sequence[ScenarioUse], varied: Iterable[str] = ()) -> None:
    """For a run, or for the points of a sweep. Each idle key is named once."""
    idle: dict[str, str] = {}
    with located(uses[0].scenario.source):
        for use in uses:
            idle = use.idle_keys() | idle
        refuse_inert(uses, varied)
    for line in _describe(idle):
        warnings.warn(line, UnusedKeyWarning, stacklevel=3)


def refuse_inert(uses: Sequence[ScenarioUse], varied: Iterable[str] = ()) -> None:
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
        if isinstance(value, dict) and name in NAMED_TABLES:
            for key, inner in value.items():
                yield from _keys_in(inner, given_only, f"{prefix}{name}.{key}.")
        elif isinstance(value, Settings):
            if given_only and name not in table.model_fields_set:  # a group has it from the top level
                continue
            yield from list(_keys_in(value, given_only, f"{prefix}{name}.")) or [prefix + name]
        elif name in table.model_fields_set or not given_only:
            yield prefix + name
