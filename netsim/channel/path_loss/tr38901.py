"""What the models of 3GPP TR 38.901 share: the geometry of a link, and its line-of-sight state."""

import math
from typing import ClassVar, Literal

import numpy as np

from netsim.channel.link_function import LinkFunction, horizontal_m, squared_distance_m2
from netsim.channel.path_loss.base import TOO_LOW, PathLoss, PathLossModel, compile_path_loss
from netsim.channel.radio import RadioSettings
from netsim.channel.shadowing import WAVE_WORDS, ShadowingSettings, wave_sum
from netsim.core.arrays import Floats, Point
from netsim.core.errors import InputError, required
from netsim.core.jit import rule, words_from
from netsim.core.settings import setting

# Places in the parameters. A model's own come last.
GIGAHERTZ, FREQUENCY_DB, _STATE, _DECORRELATION, _WAVES = range(5)
OWN = _WAVES + WAVE_WORDS // 2
ROUNDED_LIGHT_M_PER_NS = 0.3  # as the report has it
_RANDOM = -1


class Tr38901Model(PathLossModel):
    highest_hz: ClassVar[float] = 100e9
    state_decorrelation_m: ClassVar[float]  # table 7.6.3.1-2

    line_of_sight: bool | Literal["random"] = setting(
        "random",
        '`true` or `false` for every link, or `"random"`: with the probability of table 7.4.2-1, '
        "fixed in each world and consistent in space.",
    )

    def compile(self, function: LinkFunction, radio: RadioSettings, key: int, *own: float) -> PathLoss:
        frequency_hz = required(radio.frequency_hz, "radio.frequency_hz", "TR 38.901 losses depend on it")
        if not 0.5e9 <= frequency_hz <= self.highest_hz:
            raise InputError(
                f"radio.frequency_hz: this path-loss model holds from 0.5e9 to {self.highest_hz / 1e9:g}e9, "
                f"not at {frequency_hz:g}; choose another model"
            )
        field = ShadowingSettings(sigma_db=1, decorrelation_m=self.state_decorrelation_m).build(key)
        state = _RANDOM if self.line_of_sight == "random" else self.line_of_sight
        shared = [frequency_hz / 1e9, 20 * math.log10(frequency_hz / 1e9), state, field.decorrelation_m]
        loss = compile_path_loss(function, [*shared, *np.zeros(OWN - _WAVES), *own])
        loss.parameters[_WAVES:OWN].view(np.int32)[:] = field.waves
        return loss


@rule
def geometry_m(a: Point, b: Point) -> tuple[float, float, float, float]:
    """The ground distance, the direct one (at least 1 m), and the heights of base station and terminal."""
    direct_m = math.sqrt(max(squared_distance_m2(a, b), 1.0))
    return horizontal_m(a, b), direct_m, max(a[2], b[2]), min(a[2], b[2])


@rule
def sees(parameters: Floats, a: Point, b: Point, probability: float) -> bool:
    """Whether the link has line of sight. A random state is a Gaussian field cut at `probability`."""
    if parameters[_STATE] != _RANDOM:
        return bool(parameters[_STATE])
    waves = words_from(parameters, _WAVES)
    return math.erfc(wave_sum(waves, parameters[_DECORRELATION], a, b) / math.sqrt(2)) <= 2 * probability


@rule
def street_probability(ground_m: float, scale_m: float) -> float:
    """Of line of sight in a city."""
    near = 18 / max(ground_m, 18.0)
    return near + math.exp(-ground_m / scale_m) * (1 - near)


@rule
def urban_clear_db(
    parameters: Floats, a: Point, b: Point, intercept_db: float, db_per_decade: float
) -> float:
    """The loss with line of sight in a city: one slope up to the breakpoint, and 40 dB a decade beyond."""
    _, direct_m, station_m, terminal_m = geometry_m(a, b)
    if terminal_m <= 1:  # the environment's height
        return TOO_LOW
    breakpoint_m = 4 * (station_m - 1) * (terminal_m - 1) * parameters[GIGAHERTZ] / ROUNDED_LIGHT_M_PER_NS
    near_m = min(direct_m, math.hypot(breakpoint_m, station_m - terminal_m))
    spreading_db = db_per_decade * math.log10(near_m) + 40 * math.log10(direct_m / near_m)
    return float(intercept_db + spreading_db + parameters[FREQUENCY_DB])
