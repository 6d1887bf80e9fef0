"""The signal that all agents see at the start of a slot."""

from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from netsim.core.arrays import Ints
from netsim.core.jit import rules
from netsim.core.settings import Probability, Settings, Whole, setting
from netsim.core.streams import below, uniform

MAX_VALUES = 1_000_000


@rules
class Signal(NamedTuple):
    values: int
    sequence: Ints  # repeated for ever; empty for a random signal
    misread_probability: float

    def value_in(self, slot: int, key: int) -> int:
        return (
            int(self.sequence[slot % len(self.sequence)])
            if len(self.sequence)
            else below(key, 0, self.values)
        )

    def as_read(self, value: int, key: int, agent: int) -> int:
        """A misread value is any other, with equal chances."""
        if self.values == 1 or uniform(key, 2 * agent) >= self.misread_probability:
            return value
        return (value + 1 + below(key, 2 * agent + 1, self.values - 1)) % self.values


class _SignalModel(Settings):
    misread_probability: Probability = setting(
        0.0, "That an agent reads another value, in each slot on its own."
    )


class CountedSignal(_SignalModel):
    """`random` shows a uniform, independent value in each slot; `cyclic` counts up, as in time division."""

    model: Literal["random", "cyclic"]
    values: Whole = setting(..., "K, the number of values.", ge=1, le=MAX_VALUES)

    def build(self) -> Signal:
        return Signal(
            self.values, np.arange(self.values * (self.model == "cyclic")), self.misread_probability
        )


class SequenceSignal(_SignalModel):
    """Your own sequence, repeated. K is its largest value plus 1."""

    model: Literal["sequence"]
    sequence: list[Annotated[Whole, Field(ge=0, lt=MAX_VALUES)]] = setting(
        ..., "A value per slot.", min_length=1
    )

    def build(self) -> Signal:
        return Signal(max(self.sequence) + 1, np.array(self.sequence), self.misread_probability)


SignalSettings = Annotated[CountedSignal | SequenceSignal, Field(discriminator="model")]
NO_SIGNAL = CountedSignal(model="random", values=1)
