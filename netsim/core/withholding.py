"""Figures that a run is too short or too coarse to give. They are missing, with a reason."""

from collections.abc import Mapping
from typing import Any, NamedTuple

TOLERATED_SHARE = 0.03  # by which the end of a run, or its sampling, may move a figure that is given


class WithheldWarning(UserWarning):
    """A figure of the summary is missing, since it could be far off. The message says what to change."""


class Figures(NamedTuple):
    """By summary key."""

    values: dict[str, Any]
    doubts: dict[str, str]  # why a value is withheld


def explain_withheld(reasons: Mapping[str, str]) -> list[str]:
    """A sentence for each reason, from the reason for each summary key."""
    keys_by_reason: dict[str, list[str]] = {}
    for key, reason in reasons.items():
        keys_by_reason.setdefault(reason, []).append(key)
    return [f"No {', '.join(keys)}: {reason}" for reason, keys in keys_by_reason.items()]
