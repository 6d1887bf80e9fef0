"""The [cheats] and [enforcement] tables."""

from typing import Literal, NamedTuple, Self

from pydantic import model_validator

from netsim.core.errors import InputError
from netsim.core.files import PythonObject
from netsim.core.settings import Settings, Whole, setting


class CheatSettings(Settings):
    """Agents that do not follow the slotted protocol."""

    count: Whole = setting(1, "How many: agents 0, 1 and so on. With 0, the run to compare with.", ge=0)
    strategy: Literal["greedy", "python"] = setting(
        "greedy",
        "`greedy`: agent i transmits in every slot, on channel i modulo C. `python`: a generator of yours.",
    )
    source: PythonObject | None = setting(
        None, 'For `python`: `"file.py:name"`. Left out, pass `protocol=` in Python.'
    )

    @model_validator(mode="after")
    def _source_is_used(self) -> Self:
        if self.source and self.strategy != "python":
            raise InputError('source: needs strategy = "python"')
        return self

    @property
    def greedy(self) -> int:
        return self.count if self.strategy == "greedy" else 0

    def check_count(self, agents: int) -> None:
        if self.count > agents:
            raise InputError(f"cheats.count: there are only {agents} agents")


class Quota(NamedTuple):
    """One of `pairs` and `share` is in force, and the other is 0."""

    pairs: int = 0
    share: float = 0.0
    burst: float = 0.0


class EnforcementSettings(Settings):
    """A monitor that jams a channel for the slot when an agent uses it beyond its quota.

    By default the quota is a fair part: ⌈CK / N⌉ pairs if K > 1 and CK ≥ N, or else a share of C / N.
    """

    quota_pairs: Whole | None = setting(
        None, "The (signal value, channel) pairs that an agent may use.", ge=1, le=10**9
    )
    quota_share: float | None = setting(
        None, "In place of pairs: the successes that an agent may have per slot.", gt=0, le=1
    )
    burst: float = setting(5.0, "With a share: how many successes an agent may save up.", ge=2, le=1e9)

    @model_validator(mode="after")
    def _one_quota(self) -> Self:
        if self.quota_pairs and self.quota_share:
            raise InputError("give only one of quota_pairs and quota_share")
        return self

    def quota(self, agents: int, channels: int, signal_values: int) -> Quota:
        pairs = channels * signal_values
        if self.quota_pairs or (not self.quota_share and signal_values > 1 and pairs >= agents):
            return Quota(pairs=self.quota_pairs or -(-pairs // agents))
        return Quota(share=self.quota_share or min(channels / agents, 1.0), burst=self.burst)
