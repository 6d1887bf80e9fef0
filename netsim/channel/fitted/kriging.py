"""Gaussian-process interpolation of shadowing from the nearest measured sites.

A site is a group of readings of one radio, taken close together. They share one value of shadowing, and
whatever the field varies among them counts as more noise.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from netsim.core.arrays import Floats, Ints
from netsim.core.jit import kernel, rule

# How many sites to take from all, and from ever thinner samples of them.
_BY_THINNING = {1: 24, 4: 16, 16: 12, 64: 8}
NEIGHBORS = sum(_BY_THINNING.values())
_RADIOS_APART_M = 1e13


class Scatter(NamedTuple):
    """How readings scatter about the path-loss line."""

    shadowing_db: float
    decorrelation_m: float
    fading_db: float

    def shared_variance(self, gap_m: Floats) -> Floats:
        """Of the shadowing that readings this far apart have in common."""
        return self.shadowing_db**2 * np.exp(-gap_m / self.decorrelation_m)

    def own_variance(self, gap_m: Floats) -> Floats:
        """Of the rest of one reading."""
        return self.fading_db**2 - self.shadowing_db**2 * np.expm1(-gap_m / self.decorrelation_m)


def places_of(positions_m: Floats, radio: Any, radius_m: Any = 0.0) -> Floats:
    """(count, 4): x, y, a third axis that keeps each radio's field apart from the others, and a radius."""
    columns = np.broadcast_arrays(positions_m[:, 0], positions_m[:, 1], radio * _RADIOS_APART_M, radius_m)
    return np.column_stack(columns)


def radio_of(places: Floats) -> Ints:
    return np.rint(places[:, 2] / _RADIOS_APART_M).astype(np.int64)


def nearest(places: Floats, targets: Floats, count: int, skip: int = 0) -> Ints:
    """(targets, at most count): the nearest places to each target, after the `skip` very nearest."""
    from scipy.spatial import KDTree

    ranks = np.arange(skip, min(skip + count, len(places))) + 1
    if not len(ranks):
        return np.zeros((len(targets), 0), np.int64)
    return np.ascontiguousarray(KDTree(places[:, :3]).query(targets[:, :3], ranks)[1], np.int64)


def surrounding(places: Floats, targets: Floats) -> Ints:
    """(targets, at most NEIGHBORS), ending in −1s: the nearest places, and some from farther off.

    The nearest alone may all lie on one stretch of a route. `places` must be in random order.
    """
    if len(places) <= NEIGHBORS:
        return nearest(places, targets, NEIGHBORS)
    samples = [nearest(places[: len(places) // thin], targets, count) for thin, count in _BY_THINNING.items()]
    found = np.sort(np.hstack(samples))
    found[:, 1:][found[:, 1:] == found[:, :-1]] = -1
    return -np.sort(-found)


class Sites(NamedTuple):
    places: Floats  # from `places_of`, with the root-mean-square radius of the readings
    gap_m: Floats  # the typical distance between two of the readings
    readings: Floats  # how many; a censored one counts for less than 1

    def noise_variance(self, scatter: Scatter) -> Floats:
        """Of each site's mean reading, about its shadowing."""
        return scatter.own_variance(self.gap_m) / self.readings

    def weights(self, scatter: Scatter, targets: Floats, neighbors: Ints) -> tuple[Floats, Floats]:
        """The weight of each neighbor's mean reading, and the variance that they explain at each target.

        A row of `neighbors` may end in −1s, which get no weight.
        """
        variances = scatter.shared_variance(self.gap_m) + self.noise_variance(scatter)
        sill, decorrelation_m = float(scatter.shadowing_db) ** 2, float(scatter.decorrelation_m)
        return _weights(self.places, variances, targets, neighbors, sill, decorrelation_m)


def weighted(weights: Floats, neighbors: Ints, values: Floats) -> Floats:
    """Each target's weighted sum of its neighbors' values, which may be rows."""
    return np.asarray(np.einsum("tk,tk...->t...", weights, values.take(neighbors, axis=0)))


@rule
def _correlation(near: Floats, one: int, other: int, decorrelation_m: float) -> float:
    # The radii lengthen the distance between centers to the mean distance between readings.
    squared_m2 = (near[one, 3] ** 2 + near[other, 3] ** 2) / 2
    for axis in range(3):
        squared_m2 += (near[one, axis] - near[other, axis]) ** 2
    return math.exp(-min(math.sqrt(squared_m2) / decorrelation_m, 100.0))


@kernel
def _weights(
    places: Floats, variances: Floats, targets: Floats, neighbors: Ints, sill: float, decorrelation_m: float
) -> tuple[Floats, Floats]:
    most = neighbors.shape[1]
    weights, explained = np.zeros(neighbors.shape), np.zeros(len(targets))
    near, factor = np.empty((most + 1, 4)), np.empty((most + 1, most + 1))
    for target in range(len(targets)):
        count = 0
        while count < most and neighbors[target, count] >= 0:
            for axis in range(4):
                near[count, axis] = places[neighbors[target, count], axis]
            count += 1
        for axis in range(4):
            near[count, axis] = targets[target, axis]
        # Cholesky's factor of the neighbors' covariance, with the target as a last row. Diagonal inverted.
        for row in range(count + 1):
            taken = 0.0
            for column in range(row):
                rest = sill * _correlation(near, row, column, decorrelation_m)
                for inner in range(np.uint64(column)):
                    rest -= factor[row, inner] * factor[column, inner]
                factor[row, column] = rest * factor[column, column]
                taken += factor[row, column] ** 2
            if row == count:
                explained[target] = taken
            else:
                left = variances[neighbors[target, row]] - taken
                factor[row, row] = 1 / math.sqrt(left) if left > 1e-10 * sill else 0.0
        for row in range(count - 1, -1, -1):
            weight = weights[target, row] = factor[count, row] * factor[row, row]
            for column in range(row):
                factor[count, column] -= weight * factor[row, column]
    return weights, explained
