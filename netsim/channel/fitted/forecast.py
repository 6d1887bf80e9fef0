"""A fit's knowledge of very many links at once. The readings' evidence is interpolated from a lattice."""

import functools
import math
from collections.abc import Iterator

import numpy as np

from netsim.channel.fitted.posterior import Posterior, blended
from netsim.core.arrays import Floats

_STEPS_PER_DECORRELATION = 5
_REACH = 5  # in decorrelation distances; a reading says nothing of places beyond
_MOST_NODES = 2**19  # of all radios


class _Lattice:
    """One radio's evidence, worked out at each node when a link first needs it."""

    def __init__(self, posterior: Posterior, radio: int, is_own: bool) -> None:
        self._posterior, self._radio, self._is_own = posterior, radio, is_own
        sites_m = posterior.sites.places[posterior.sites_of(radio), :2]
        decorrelation_m = posterior.beliefs[0].scatter.decorrelation_m
        self._corner_m = sites_m.min(axis=0) - _REACH * decorrelation_m
        size_m = np.ptp(sites_m, axis=0) + 2 * _REACH * decorrelation_m
        least_step_m = math.sqrt(size_m.prod() * len(posterior.radios_m) / _MOST_NODES)
        self._step_m = max(decorrelation_m / _STEPS_PER_DECORRELATION, least_step_m)
        self._shape = np.ceil(size_m / self._step_m).astype(int) + 1
        self._evidence = np.full((self._shape.prod(), posterior.means.shape[1] + 1), np.nan)

    def evidence(self, points_m: Floats) -> Floats:
        place = np.clip((points_m[:, :2] - self._corner_m) / self._step_m, 0, self._shape - 1.001)
        (x, y), (right, up) = place.astype(int).T, (place % 1).T
        rows = self._shape[1]
        nodes = (x * rows + y)[:, None] + np.array([0, 1, rows, rows + 1])
        if len(new := np.unique(nodes[np.isnan(self._evidence[nodes, 0])])):
            nodes_m = self._corner_m + self._step_m * np.column_stack(np.divmod(new, rows))
            self._evidence[new] = self._posterior.evidence(
                self._radio, nodes_m, self._posterior.beliefs[:1], self._is_own
            )[0]
        shares = np.column_stack([(1 - right) * (1 - up), (1 - right) * up, right * (1 - up), right * up])
        return np.asarray(np.einsum("pn,pnc->pc", shares, self._evidence[nodes]))


class Forecast:
    def __init__(self, posterior: Posterior) -> None:
        self.posterior = posterior
        self._lattice = functools.cache(lambda is_own, radio: _Lattice(posterior, radio, bool(is_own)))

    def beyond_path_loss(self, sources_m: Floats, points_m: Floats) -> Iterator[tuple[Floats, Floats]]:
        """For each source: the mean gain in dB from walls and shadowing, and the variance of the whole gain."""
        posterior, belief = self.posterior, self.posterior.beliefs[0]
        sources, points = posterior.likeness(sources_m), posterior.likeness(points_m)
        at_points = {lender: self._lattice(*lender).evidence(points_m) for lender in sources.lenders()}
        at_sources = np.zeros((*sources.shares.shape, posterior.means.shape[1] + 1))
        for is_own, radio in points.lenders():
            at_sources[:, is_own, radio] = self._lattice(is_own, radio).evidence(sources_m)
        for source, shares in enumerate(sources.shares):
            from_points = points.shares.swapaxes(0, 1) @ at_sources[source]
            from_source = np.zeros_like(from_points)
            for lender in sources.of(source).lenders():
                from_source[lender[0]] += shares[lender] * at_points[lender]
            design = posterior.regressors.of_links(sources_m[source], points_m)
            evidence = blended(sources.of(source), from_source, points, from_points)
            mean_db, variance = belief.moments(design, evidence)
            yield mean_db - design[:, :2] @ belief.line.coefficients[:2], variance
