"""Worlds that agree with the measurements, by Matheron's rule.

Draw a free world, imitate the measurements in it, and interpolate by how much the real ones differ. The sum
of the free world and that correction is a draw from the Gaussian process given the measurements. The
correction is kept on a raster for each radio, so a link costs the same however many readings there were.
"""

import math
import warnings

import numpy as np

from netsim.channel.fitted.file import FittedChannel, MeasuredRadio
from netsim.channel.fitted.kriging import Scatter, Sites, places_of, surrounding
from netsim.channel.fitted.posterior import HANDOVER, SAME_RADIO_M
from netsim.channel.link_function import address_of
from netsim.channel.shadowing import Shadowing
from netsim.core.arrays import Floats, Point
from netsim.core.errors import ModelWarning
from netsim.core.jit import kernel, rule
from netsim.core.streams import branch, generator

_STEPS_PER_DECORRELATION = 12
_REACH = 5  # in decorrelation distances; a measurement says nothing of places beyond
_MOST_NODES = 2**19  # of all radios
_NODES_AT_ONCE = 2**15
# The parameters: the decorrelation distance, the number of radios, whether heights count, a header for
# each radio, then the rasters.
_HEADERS = 3
_X, _Y, _Z, _WEST, _SOUTH, _STEP, _COLUMNS, _ROWS, _OFFSET, _START, _HEADER_SIZE = range(11)


class _Raster:
    """One radio's kriging weights, from its sites to the nodes of a grid around them."""

    def __init__(self, radio: MeasuredRadio, scatter: Scatter, most_nodes: int) -> None:
        from scipy import sparse
        from scipy.spatial import KDTree

        self.radio, self._residual_db = radio, np.array(radio.residual_db)
        self._sites_m = sites_m = np.column_stack([radio.x_m, radio.y_m])
        places = places_of(sites_m, 0, np.array(radio.radius_m))
        sites = Sites(places, np.array(radio.gap_m), np.array(radio.readings))
        self._noise_db = np.sqrt(sites.noise_variance(scatter))

        reach_m = _REACH * scatter.decorrelation_m
        corner_m, size_m = sites_m.min(axis=0) - reach_m, np.ptp(sites_m, axis=0) + 2 * reach_m
        step_m = max(
            scatter.decorrelation_m / _STEPS_PER_DECORRELATION, math.sqrt(size_m.prod() / most_nodes)
        )
        if step_m > scatter.decorrelation_m / 2:
            warnings.warn(
                f"channel.fitted: the measured area is so large that worlds follow the readings only on a "
                f"grid of {step_m:.3g} m; fit a smaller area",
                ModelWarning,
                stacklevel=2,
            )
        columns, rows = np.ceil(size_m / step_m).astype(int) + 1
        self.header = [*radio.position_m, *corner_m, step_m, columns, rows, radio.offset_db]
        nodes_m = corner_m + step_m * np.indices((rows, columns))[::-1].reshape(2, -1).T
        self._reached = np.isfinite(KDTree(sites_m).query(nodes_m, distance_upper_bound=reach_m)[0])
        self._blocks = []
        reached = places_of(nodes_m[self._reached], 0)
        for targets in np.array_split(reached, len(reached) // _NODES_AT_ONCE + 1):
            neighbors = surrounding(places, targets)
            weights = sites.weights(scatter, targets, neighbors)[0].astype(np.float32)
            starts = np.arange(len(targets) + 1, dtype=np.int32) * neighbors.shape[1]
            entries = weights.ravel(), neighbors.clip(0).astype(np.int32).ravel(), starts
            self._blocks.append(sparse.csr_array(entries, (len(targets), len(places))))

    def correction_db(self, free: Shadowing, key: int) -> Floats:
        imitated_db = _shadows_db(free, self.radio.position_m[0], self.radio.position_m[1], self._sites_m)
        imitated_db += self._noise_db * generator(key).standard_normal(len(imitated_db))
        missing_db = (self._residual_db - imitated_db).astype(np.float32)
        correction_db = np.zeros(len(self._reached))
        correction_db[self._reached] = np.concatenate([block @ missing_db for block in self._blocks])
        return correction_db


def conditioned(free: Shadowing, fit: FittedChannel, key: int) -> Shadowing:
    """The world `free`, bent to the measurements."""
    if not fit._rasters:
        scatter = Scatter(free.sigma_db, free.decorrelation_m, fit.scatter_db)
        fit._rasters = [_Raster(radio, scatter, _MOST_NODES // len(fit.radios)) for radio in fit.radios]
    corrections = [
        raster.correction_db(free, branch(key, index)) for index, raster in enumerate(fit._rasters)
    ]
    starts = np.cumsum([_HEADERS + _HEADER_SIZE * len(corrections), *map(len, corrections[:-1])])
    headers = [[*raster.header, start] for raster, start in zip(fit._rasters, starts, strict=True)]
    parameters = np.concatenate(
        [[free.decorrelation_m, len(headers), fit.has_heights], *headers, *corrections]
    )
    return free._replace(correction_address=address_of(_correction_db), correction=parameters)


@kernel
def _shadows_db(free: Shadowing, x_m: float, y_m: float, sites_m: Floats) -> Floats:
    shadows_db = np.empty(len(sites_m))
    for site in range(len(sites_m)):
        shadows_db[site] = free.shadow_db((x_m, y_m, 0.0), (sites_m[site, 0], sites_m[site, 1], 0.0))
    return shadows_db


@rule
def _squared_gap_m2(parameters: Floats, header: int, end: Point) -> float:
    """Never quite 0, so that it may divide."""
    return float((end[0] - parameters[header + _X]) ** 2 + (end[1] - parameters[header + _Y]) ** 2 + 1e-24)


@rule
def _interpolate(parameters: Floats, header: int, end: Point) -> float:
    x = (end[0] - parameters[header + _WEST]) / parameters[header + _STEP]
    y = (end[1] - parameters[header + _SOUTH]) / parameters[header + _STEP]
    columns = int(parameters[header + _COLUMNS])
    if not (0 <= x < columns - 1 and 0 <= y < parameters[header + _ROWS] - 1):
        return 0.0
    node, right, up = int(parameters[header + _START]) + int(y) * columns + int(x), x - int(x), y - int(y)
    below = parameters[node] * (1 - right) + parameters[node + 1] * right
    above = parameters[node + columns] * (1 - right) + parameters[node + columns + 1] * right
    return float(below * (1 - up) + above * up)


@rule
def _from_radios(parameters: Floats, end: Point, other: Point) -> tuple[float, float, float, bool]:
    """How the link correlates with one from the radio nearest to `end`, and the correction of such a link.
    Then that radio's offset, and whether `end` is the radio itself.

    Radios up to twice as far as the nearest have a share, so that one hands over to the next without a jump.
    """
    stop, least_m2 = _HEADERS + _HEADER_SIZE * int(parameters[1]), math.inf
    for header in range(_HEADERS, stop, _HEADER_SIZE):
        least_m2 = min(least_m2, _squared_gap_m2(parameters, header, end))
    total_db, offset_db, shares, is_radio = 0.0, 0.0, 0.0, False
    for header in range(_HEADERS, stop, _HEADER_SIZE):
        gap_m2 = _squared_gap_m2(parameters, header, end)
        share = least_m2 / gap_m2 - 0.25
        if share > 0:
            total_db += share * _interpolate(parameters, header, other)
            offset_db += share * parameters[header + _OFFSET]
            if gap_m2 + parameters[2] * (end[2] - parameters[header + _Z]) ** 2 <= SAME_RADIO_M**2:
                is_radio = True
            shares += share
    return math.exp(-math.sqrt(least_m2) / parameters[0]), total_db / shares, offset_db / shares, is_radio


def _correction_db(parameters: Floats, a: Point, b: Point) -> float:
    """In full for a link with an end at a radio, and fading out as shadowing does when that end moves off."""
    near_a, from_a_db, offset_a_db, a_is_radio = _from_radios(parameters, a, b)
    near_b, from_b_db, offset_b_db, b_is_radio = _from_radios(parameters, b, a)
    # Shadows belong to the place, but power to the radio alone.
    offset_db = (a_is_radio * offset_a_db + b_is_radio * offset_b_db) / (1 + (a_is_radio and b_is_radio))
    # With a radio at each end there are two answers. Within a step of the raster, they meet at their mean.
    blend = max(0.0, near_a + near_b - 2 + HANDOVER)
    total_db = near_a * (1 - near_b + blend) * from_a_db + near_b * (1 - near_a + blend) * from_b_db
    return offset_db + total_db / (1 - near_a * near_b + 2 * blend)
