"""Discounted payoffs that a run has ended too soon to give."""

from collections.abc import Mapping
from typing import Any

from netsim.core.withholding import TOLERATED_SHARE

_DISCOUNTED = ("discounted_payoff", "value_per_agent", "cheat_value", "honest_value")
_REASON = (
    "the slots that were not played still weigh too much; lengthen duration_s, "
    "lower payoff.discount, or turn access.stop_when_converged off"
)


def withheld_payoffs(summary: Mapping[str, Any]) -> dict[str, str]:
    if summary.get("unplayed_weight", 0) <= TOLERATED_SHARE:
        return {}
    return {key: _REASON for key in _DISCOUNTED if key in summary}
