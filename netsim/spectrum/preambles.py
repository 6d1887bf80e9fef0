"""What the medium keeps for radios that find a frame by its preamble. `preamble_judge` has their rules."""

import math
from typing import Any, NamedTuple

import numpy as np

from netsim.core.arrays import Records
from netsim.core.jit import rule

MOST_PARTS = 64  # of a frame, each of which arrives or is lost by itself
# A sender's frame: its mode's error curve, and the bytes up to the end of each part
_PAYLOAD = np.dtype(
    [("log_errors", "f8"), ("error_slope", "f8"), ("parts", "i8"), ("ends_bytes", "f8", MOST_PARTS)]
)
_HEARD = np.dtype(
    # Until when the frames heard so far hold the channel busy, with and without those that started last
    [(name, "i8") for name in ("busy_until_ns", "earlier_until_ns", "last_start_ns")]
    # A bit for each part of the frame that has just ended
    + [(name, "i8") for name in ("lost_parts", "collided_parts")]
)


class PreambleRule(NamedTuple):
    detection_ns: int  # of frames that start this close together, only the strongest can be found
    least_sinr: float


class Preambles(NamedTuple):
    """The arrays are empty where radios have no such rule."""

    detection_ns: int
    least_sinr: float
    payloads: Records  # by sender
    heard: Records  # [node, channel]


def new_preambles(preamble_rule: PreambleRule | None, nodes: int, channels: int) -> Preambles:
    count = nodes if preamble_rule else 0
    heard = np.zeros((count, channels), _HEARD)
    heard["last_start_ns"] = -1
    return Preambles(*(preamble_rule or (0, 0.0)), np.zeros(count, _PAYLOAD), heard)


@rule
def errors_per_bit(curve: Any, sinr: float) -> float:
    """Of a mode or a payload, at a ratio of powers. So many bits arrive with probability exp(−bits × this)."""
    return math.exp(min(curve["log_errors"] - curve["error_slope"] * sinr, 0.0))
