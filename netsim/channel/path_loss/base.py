"""What a path-loss model provides, and how rules call it."""

import ctypes
import functools
import math
from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from netsim.channel.carrier import Carrier
from netsim.channel.link_function import LinkFunction, address_of, in_floats
from netsim.channel.shadowing import NO_SHADOWING, Shadowing
from netsim.core.arrays import Floats, Point
from netsim.core.errors import InputError
from netsim.core.jit import CallbackError, call_address, failure, rule, rules
from netsim.core.settings import Settings

# A function called by address cannot raise. A model returns this for a link that it does not cover.
OUT_OF_RANGE = math.inf


@rules
class PathLoss(NamedTuple):
    address: int
    parameters: Floats
    refusal_address: int = 0  # of a callback that says why a link is out of range
    is_directed: bool = False  # by antennas, so that distance alone bounds nothing

    def loss_db(self, a: Point, b: Point) -> float:
        loss_db = float(call_address(self.address, (self.parameters, in_floats(a), in_floats(b))))
        if not loss_db < OUT_OF_RANGE:
            if loss_db == OUT_OF_RANGE:
                call_address(self.refusal_address, in_floats(a) + in_floats(b))
            raise CallbackError()
        return loss_db


def compile_path_loss(
    function: LinkFunction, parameters: ArrayLike, refusal: Callable[[Point, Point], str] | None = None
) -> PathLoss:
    """`refusal` words the error for a link at which `function` returns OUT_OF_RANGE."""
    refusal_address = callback_address(_refusal_callback(refusal)) if refusal else 0
    return PathLoss(address_of(function), np.array(parameters, np.float64), refusal_address)


def callback_address(callback: Any) -> int:
    return ctypes.cast(callback, ctypes.c_void_p).value or 0


@functools.cache  # compiled code holds only its address, so it must never be freed
def _refusal_callback(refusal: Callable[[Point, Point], str]) -> Any:
    def refuse(*coordinates: Any) -> float:
        failure.error = InputError(f"channel.path_loss: {refusal(coordinates[:3], coordinates[3:])}")
        return 0.0

    return ctypes.CFUNCTYPE(*[ctypes.c_double] * 7)(refuse)


@rule
def free_space_loss_db(distance_m: float, wavelength_m: float) -> float:
    """Friis's equation for isotropic antennas."""
    return 20 * math.log10(4 * math.pi * distance_m / wavelength_m)


class PathLossModel(Settings):
    @abstractmethod
    def build(self, carrier: Carrier, key: int) -> PathLoss:
        """`key` addresses whatever is random in this world's loss."""

    def own_shadowing(self, loss: PathLoss) -> Shadowing:
        """What goes with the `loss` that it built, unless the scenario gives `channel.shadowing`."""
        return NO_SHADOWING

    def among(self, heights_m: Iterable[float]) -> Self:
        """The model for a network with antennas that stand at these heights."""
        return self

    def check_wall_loss(self, wall_loss_db: float | None) -> None:
        """On a floor plan."""
        if wall_loss_db is None:
            raise InputError(
                "channel.wall_loss_db: missing; say what a wall of world.map costs, such as 3 for plasterboard "
                "or 12 for concrete at 2.4 GHz, or 0 if the path loss allows for walls already"
            )
