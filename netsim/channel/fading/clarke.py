"""Fades that are correlated along a route or in time, with Clarke's spectrum. No link keeps any state.

A link's field is h = Σₘ exp(i (kₘ·a + lₘ·b + ωₘ t + φₘ)) / √M: waves from all sides at both ends.
In height the waves have the same spread as along the ground, so a move in any direction fades as often.
Each link has its own phases and its own turn of the directions. The rank of |h|² is a uniform draw, from
which any law makes its gain.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from netsim.channel.shadowing import TURN
from netsim.core.arrays import Floats, Point
from netsim.core.environment import NS_PER_S
from netsim.core.jit import rule, rules
from netsim.core.streams import branch, uniform

# A prime, so that no few of the evenly spaced directions cancel, which would set links apart for ever.
WAVES = 67
# Cosines and sines end to end, for one end, the other end and time, each in an order of its own.
_ANGLES = 2 * np.pi / WAVES * np.outer([1, 29, 18], np.arange(WAVES))
# Then cosines for the two heights, turned so that no two waves have the same one, or opposite ones.
_RISES = np.cos(2 * np.pi / WAVES * (np.outer([4, 23], np.arange(WAVES)) + 1 / 8))
_DIRECTIONS = np.append(np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1), _RISES)


@rule
def _turned(x: float, y: float, draw: float) -> tuple[float, float]:
    if x == 0 and y == 0:
        return 0.0, 0.0
    cosine, sine = math.cos(2 * math.pi * draw), math.sin(2 * math.pi * draw)
    return x * cosine - y * sine, x * sine + y * cosine


_UNIT = 2**21


@rule
def _sine(phase: Any) -> np.int32:
    """_UNIT · sin(2π phase / TURN), to 1e-5. A library call here would not vectorize."""
    x = np.float32(np.int32(phase)) * np.float32(2 / TURN)
    square = x * x
    series = np.float32(-0.06370705 * _UNIT) * square + np.float32(0.51750804 * _UNIT)
    series = (series * square + np.float32(-2.02477698 * _UNIT)) * square + np.float32(3.14152129 * _UNIT)
    return np.int32(x * (np.float32(1) - square) * series)


@rules
class FadeProcess(NamedTuple):
    """The draws behind the fades of all links in one replication."""

    key: int
    waves_per_m: float = 0.0  # 0 where moving changes no fade
    doppler_hz: float = 0.0
    directions: Floats = _DIRECTIONS

    def fade_draw(self, agent: int, other: int, time_ns: int, a: Point, b: Point) -> float:
        """For `Fading.power_gain`, with `agent` at a and `other` at b. It is the same in both directions.

        Without any correlation, each instant has a fresh draw.
        """
        if other < agent:
            agent, other, a, b = other, agent, b, a
        key = branch(branch(self.key, agent), other)
        if self.waves_per_m == 0 and self.doppler_hz == 0:
            return uniform(key, time_ns)
        ax, ay = _turned(a[0] * self.waves_per_m, a[1] * self.waves_per_m, uniform(key, WAVES))
        bx, by = _turned(b[0] * self.waves_per_m, b[1] * self.waves_per_m, uniform(key, WAVES + 1))
        tx, ty = _turned(time_ns / NS_PER_S * self.doppler_hz, 0.0, uniform(key, WAVES + 2))
        az, bz = a[2] * self.waves_per_m, b[2] * self.waves_per_m
        table, real, imaginary = self.directions, np.int32(0), np.int32(0)
        for wave in range(WAVES):
            turns = table[wave] * ax + table[wave + WAVES] * ay
            turns += table[wave + 2 * WAVES] * bx + table[wave + 3 * WAVES] * by
            turns += table[wave + 4 * WAVES] * tx + table[wave + 5 * WAVES] * ty
            turns += table[wave + 6 * WAVES] * az + table[wave + 7 * WAVES] * bz
            phase = np.int32(np.int32((turns - np.floor(turns) - 0.5) * TURN) + np.int32(branch(key, wave)))
            real = np.int32(real + _sine(phase + np.int32(TURN // 4)))
            imaginary = np.int32(imaginary + _sine(phase))
        power = (float(real) ** 2 + float(imaginary) ** 2) / (WAVES * float(_UNIT) ** 2)
        # A finite sum is not quite Gaussian. This takes away the part of the difference that falls as 1 / M.
        power += power * (power - 2) / (4 * WAVES)
        return min(max(math.exp(-power), 2.0**-53), 1 - 2.0**-53)

    def missed_per_step(self, probability: float, squared_speeds: float, step_s: float) -> float:
        """How many outages samples miss in a step, on a link that is up with this probability.

        `squared_speeds` is the sum over its two ends, in (m/s)².
        """
        if not 0 < probability < 1:
            return 0.0
        squared_doppler_hz2 = self.waves_per_m**2 * squared_speeds + self.doppler_hz**2
        # Rice's rate of level crossings.
        outages = step_s * probability * math.sqrt(-2 * math.pi * squared_doppler_hz2 * math.log(probability))
        if not outages:
            return 0.0
        # Lengths of the rarer state follow Rayleigh's law. This has its limits for short and for long ones.
        mean_steps = min(probability, 1 - probability) / outages
        return outages / (1 + 12 / math.pi * mean_steps**2)
