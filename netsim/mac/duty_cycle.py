"""The regulator's limit on the share of time that a radio sends."""

from typing import Any

from netsim.core.jit import rule
from netsim.layers.node import Node


@rule
def silent_until_ns(node: Node, frame: Any, duty_cycle: float) -> int:
    """For the node's frame that has just ended."""
    airtime_ns = node.airtime_in_ns(frame["mode"] + 0, frame["size_bytes"])
    return node.now_ns + int(min(airtime_ns * (1 / duty_cycle - 1) + 0.5, 2e18))
