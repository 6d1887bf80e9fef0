"""What a fit knows about a link: the line, what the readings nearby add to it, and how uncertain both are."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netsim.channel.building import TERMS, Building, measure_links
from netsim.channel.fitted.kriging import Scatter, Sites, places_of, radio_of, surrounding, weighted
from netsim.core.arrays import Bools, Floats, Ints
from netsim.core.errors import InputError

HANDOVER = 1 / 12  # in decorrelation distances: this near two radios, a link takes the mean of their answers
SAME_RADIO_M = 0.05  # an end this near a measured radio is that radio, and has its power
_LEAST_SHARE = 1e-3


class Regressors(NamedTuple):
    """What multiplies the line's coefficients: 1, −10 log10(distance / least), and minus each wall term."""

    least_m: float
    building: Building | None = None
    terms: tuple[str, ...] = ()

    def of_distances(self, distance_m: Floats) -> Floats:
        """For links that meet no wall."""
        design = np.zeros((len(distance_m), 2 + len(self.terms)))
        design[:, 0], design[:, 1] = 1, -10 * np.log10(np.maximum(distance_m / self.least_m, 1))
        return design

    def of_links(self, a_m: Floats, b_m: Floats) -> Floats:
        design = self.of_distances(np.linalg.norm(a_m - b_m, axis=-1))
        if self.building and self.terms:
            design[:, 2:] = -measure_links(self.building, a_m, b_m)[:, list(map(TERMS.index, self.terms))]
        return design


class Line(NamedTuple):
    """The mean reading of a typical radio, and each measured radio's offset from it."""

    coefficients: Floats  # the mean reading at the least distance, the exponent, and the walls' losses
    covariance: Floats
    power_spread_db: float  # the deviation of the offsets among radios
    offsets_db: Floats
    offset_variances: Floats  # if the coefficients were known
    offset_slopes: Floats  # [radio, coefficient]: how far an offset falls as a coefficient rises

    def residuals_db(self, columns: Floats, radio: Ints) -> Floats:
        """Of rows that are regressors and then a power."""
        return np.asarray(columns @ np.append(-self.coefficients, 1) - columns[:, 0] * self.offsets_db[radio])


class Belief(NamedTuple):
    """One plausible set of all the parameters."""

    scatter: Scatter
    line: Line

    def moments(self, design: Floats, evidence: Floats) -> tuple[Floats, Floats]:
        """The mean reading on each link, and its variance before fading."""
        line, lever = self.line, design - evidence[:, 2:]
        variance = (self.scatter.shadowing_db**2 + line.power_spread_db**2 - evidence[:, 1]).clip(0)
        variance = variance + ((lever @ line.covariance) * lever).sum(axis=1)
        return design @ line.coefficients + evidence[:, 0], variance

    def evidence(
        self, sites: Sites, means: Floats, places: Floats, neighbors: Ints, is_own: bool = True
    ) -> Floats:
        """What the readings say of a link from a measured radio to each place.

        The columns are what they add to the line, the variance that they remove, and the part of each regressor
        for which they stand in. Unless `is_own`, the link is from a typical radio in the measured one's place.
        """
        line, radio = self.line, radio_of(places)
        weights, explained = sites.weights(self.scatter, places, neighbors)
        near = weighted(weights, neighbors, means)
        unmeasured = is_own - near[:, 0]
        return np.column_stack(
            [
                line.residuals_db(near, radio) + is_own * line.offsets_db[radio],
                explained + is_own * line.power_spread_db**2 - unmeasured**2 * line.offset_variances[radio],
                near[:, :-1] + unmeasured[:, None] * line.offset_slopes[radio],
            ]
        )


@dataclass(frozen=True, eq=False)
class Posterior:
    regressors: Regressors
    radios_m: dict[str, Floats]  # none from distances alone
    sites: Sites
    means: Floats  # of each site: its regressors, and then its power
    beliefs: list[Belief]  # the best, and then equally likely ones that are spread as the posterior is
    has_heights: bool = True  # if not, the radios are level with whatever they talk to

    @cached_property
    def positions_m(self) -> Floats:
        return np.array(list(self.radios_m.values())).reshape(-1, 3)

    def sites_of(self, radio: int) -> Ints:
        return np.flatnonzero(radio_of(self.sites.places) == radio)

    def evidence(self, radio: int, points_m: Floats, beliefs: list[Belief], is_own: bool = True) -> Floats:
        """[belief, point, column] for links from one measured radio."""
        own, places = self.sites_of(radio), places_of(points_m, radio)
        neighbors = np.append(own, -1)[surrounding(self.sites.places[own], places)]
        return np.array(
            [belief.evidence(self.sites, self.means, places, neighbors, is_own) for belief in beliefs]
        )

    def no_evidence(self, links: int) -> Floats:
        return np.zeros((len(self.beliefs), links, self.means.shape[1] + 1))

    def reading(self, design: Floats, evidence: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of a new reading, with its fade and the uncertainty of every parameter."""
        moments = [belief.moments(design, own) for belief, own in zip(self.beliefs, evidence, strict=True)]
        mean_dbm = moments[0][0]
        variances = [
            variance + belief.scatter.fading_db**2 + (other_dbm - mean_dbm) ** 2
            for belief, (other_dbm, variance) in zip(self.beliefs, moments, strict=True)
        ]
        return mean_dbm, np.mean(variances[1:] or variances, axis=0)

    def likeness(self, ends_m: Floats) -> "Likeness":
        """How each end of a link resembles the measured radios.

        A drawn world follows the same rule: radios up to twice as far as the nearest have a share.
        """
        from scipy.spatial.distance import cdist

        squared_m2 = cdist(ends_m[:, :2], self.positions_m[:, :2], "sqeuclidean") + 1e-24
        least_m2 = squared_m2.min(axis=1)
        shares = (least_m2[:, None] / squared_m2 - 0.25).clip(0)
        near = np.exp(-np.sqrt(least_m2) / self.beliefs[0].scatter.decorrelation_m)
        shares = shares / shares.sum(axis=1, keepdims=True) * (near > _LEAST_SHARE)[:, None]
        above_m = (ends_m[:, 2:] - self.positions_m[:, 2]) * self.has_heights
        is_radio = ((squared_m2 + above_m**2 <= SAME_RADIO_M**2) & (shares > 0)).any(axis=1)
        return Likeness(near, np.stack([shares, shares * is_radio[:, None]], axis=1), is_radio)

    def check_height_is_meant(self, at_m: Floats, name: str) -> None:
        """Of a position that was given without a height."""
        for radio, own_m in self.radios_m.items() if self.has_heights else ():
            if np.linalg.norm((own_m - at_m)[:2]) <= SAME_RADIO_M < abs(own_m[2] - at_m[2]):
                raise InputError(
                    f"{name}: the measured radio {radio!r} is there, at a height of {own_m[2]:g} m; give that "
                    f"height for this radio, or another, such as {at_m[2]:g}, for a new one"
                )

    def evidence_from(self, source_m: Floats, points_m: Floats) -> Floats:
        """Like `evidence`, for a radio anywhere. Each end borrows from the measured radios near it."""
        source, points = self.likeness(source_m[None]), self.likeness(points_m)
        from_source, from_points = np.zeros((2, 2, *self.no_evidence(len(points_m)).shape))
        for is_own, radio in source.lenders():
            evidence = self.evidence(radio, points_m, self.beliefs, bool(is_own))
            from_source[is_own] += source.shares[0, is_own, radio] * evidence
        for is_own, radio in points.lenders():
            evidence = self.evidence(radio, source_m[None], self.beliefs, bool(is_own))
            from_points[is_own] += points.shares[:, is_own, radio, None] * evidence
        return blended(source, from_source, points, from_points)


class Likeness(NamedTuple):
    near: Floats  # how each end correlates with the nearest radio
    shares: Floats  # [end, as a typical radio or as itself, radio]: each radio's share in that
    is_radio: Bools

    def lenders(self) -> list[tuple[int, int]]:
        """The last two indices of the shares that any end has."""
        return [(is_own, radio) for is_own, radio in np.argwhere(self.shares.any(axis=0)).tolist()]

    def of(self, end: int) -> "Likeness":
        return Likeness(self.near[[end]], self.shares[[end]], self.is_radio[[end]])


def blended(a: Likeness, from_a: Floats, b: Likeness, from_b: Floats) -> Floats:
    """The evidence on links, from that of the radios near each end: as typical radios, and then as themselves.

    Shadows belong to the place, and fade out around it. Power belongs to the radio alone.
    """
    blend = np.maximum(a.near + b.near - 2 + HANDOVER, 0)
    evidence = np.zeros_like(from_a[0])
    for end, other, (typical, own) in ((a, b, from_a), (b, a, from_b)):
        of_place = end.near * (1 - other.near + blend) / (1 - a.near * b.near + 2 * blend)
        of_radio = end.is_radio / (1 + other.is_radio)
        for share, whole in ((of_place, typical), (of_radio, own - typical)):
            part = share[:, None] * whole
            part[..., 1] *= share  # a variance
            evidence += part
    return np.asarray(evidence)
