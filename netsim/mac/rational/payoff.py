"""The [payoff] table."""

from typing import Any

from pydantic import field_validator

from netsim.core.errors import InputError
from netsim.core.settings import Probability, Settings, setting


class PayoffSettings(Settings):
    """What a slot pays an agent: 1 less the price for a success, γ for a failure, and 0 for yielding."""

    collision: float = setting(-0.5, "γ, below 0: what any failed transmission pays.", ge=-1e9)
    discount: float = setting(0.9, "δ, from 0 and below 1: the weight of a slot beside the one before.")
    price: float = setting(0.0, "Charged for each success.", ge=0, lt=1)
    surplus_value: Probability = setting(
        1.0,
        "What a success is worth under any signal value but the first that the agent succeeded under. "
        "A price of this or more limits demand to one pair.",
    )

    @field_validator("collision")
    @classmethod
    def _is_a_loss(cls, collision: float) -> float:
        if collision >= 0:
            raise InputError(f"γ must be below 0, such as -0.5, not {collision:g}")
        return collision

    @field_validator("discount")
    @classmethod
    def _shrinks(cls, discount: float) -> float:
        if not 0 <= discount < 1:
            raise InputError(f"δ must be at least 0 and less than 1, such as 0.9, not {discount:g}")
        return discount

    @property
    def success(self) -> float:
        return 1 - self.price

    @property
    def surplus(self) -> float:
        return self.surplus_value - self.price

    def of_access(self, success_chance: Any) -> Any:
        """The mean payoff of one transmission."""
        return success_chance * self.success + (1 - success_chance) * self.collision

    def visit_discount(self, signal_values: int) -> float:
        """The mean discount until a random signal next shows a given value."""
        return self.discount / (signal_values * (1 - self.discount) + self.discount)

    def first_visits(self, signal_values: int) -> float:
        """The mean discount at the first visit to a signal value, summed over the values."""
        return 1 + (signal_values - 1) * self.visit_discount(signal_values)

    def of_winning(self, signal_values: int) -> float:
        """The value of a success now and at every later visit to this signal value."""
        return self.success * (1 + self.discount / (signal_values * (1 - self.discount)))


DEFAULT_PAYOFF = PayoffSettings.model_construct()
