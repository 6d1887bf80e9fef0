"""Addressed randomness: a draw is a function of its address, never of the draws before it.

An address is a path in a tree of SplitMix64 generators (Steele, Lea and Flood, 2014), for example
(seed, replication, purpose, agent, tick, other agent). A key stands for a path so far.
"""

import math
import zlib

import numpy as np

from netsim.core.arrays import Floats
from netsim.core.jit import kernel, scalar_rule


@scalar_rule
def branch(key: int, index: int) -> int:
    """The key one step down: output number `index` of the generator seeded with `key`."""
    bits = np.uint64(key) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]


@scalar_rule
def uniform(key: int, index: int) -> float:
    """Uniform on the open interval (0, 1)."""
    return (((branch(key, index) >> 12) & (2**52 - 1)) + 0.5) * 2.0**-52


@scalar_rule
def below(key: int, index: int, count: int) -> int:
    """Uniform on 0, ..., count − 1."""
    return int(uniform(key, index) * count)


@scalar_rule
def exponential(key: int, index: int) -> float:
    """Exponential with mean 1."""
    return -math.log(uniform(key, index))


def stream_key(seed: int, replication: int, purpose: str) -> int:
    """The key of everything drawn for one purpose in one replication."""
    return _third_branch(seed, replication, zlib.crc32(purpose.encode()))


@scalar_rule
def _third_branch(first: int, second: int, third: int) -> int:
    return branch(branch(branch(0, first), second), third)


@kernel
def uniforms(key: int, count: int) -> Floats:
    """Draws 0, ..., count − 1 of `key`."""
    draws = np.empty(count)
    for index in range(count):
        draws[index] = uniform(key, index)
    return draws


def generator(key: int) -> np.random.Generator:
    """A NumPy generator of its own for `key`, for users' code."""
    return np.random.Generator(np.random.Philox(key % 2**64))
