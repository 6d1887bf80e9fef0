"""The set of candidates with the greatest expected coverage.

A rough score, which takes the radios' shadows as independent, rates every candidate in one product of matrices.
It proposes sets, and the outlook's own probability decides among them.
"""

import functools
import itertools
import math

import numpy as np
from scipy import special

from netsim.core.arrays import Floats
from netsim.simulation.outlook import Outlook

Choice = tuple[int, ...]  # of candidates, in order
_MOST_SETS, _MOST_SET_POINTS = 5000, 4_000_000  # up to these, every set is tried
_FADE_LEVELS = 10
_LEAST_STD_DB = 0.5
_RADIOS_IN_RESTARTS = 60
_PROPOSALS = 8


class Search:
    def __init__(
        self, outlook: Outlook, existing_m: Floats, candidates_m: Floats, points_m: Floats, shares: Floats
    ) -> None:
        self._outlook, self._shares, self.candidates = outlook, shares, len(candidates_m)
        self._radios_m = np.vstack([candidates_m, existing_m])
        self._existing = list(range(len(candidates_m), len(self._radios_m)))
        parts = np.array_split(self._radios_m, len(self._radios_m) * len(points_m) // 500_000 + 1)
        self._mean_dbm, self._std_db = np.concatenate(
            [outlook.powers(part, points_m) for part in parts], axis=1
        )
        self.coverage = functools.cache(self._coverage)

        fading = outlook.channel.propagation.fading
        # Levels crowd toward the tails, since deep fades decide a coverage near 1.
        edges = np.r_[0, special.expit(np.linspace(-3, 5, _FADE_LEVELS - 1)) if fading.present else [], 1]
        fades_db = 10 * np.log10([fading.power_gain(draw) for draw in (edges[1:] + edges[:-1]) / 2])
        lack_db = (outlook.channel.sensitivity_dbm - self._mean_dbm).astype(np.float32)[
            ..., None
        ] - fades_db.astype(np.float32)
        lack_db /= self._std_db.clip(_LEAST_STD_DB)[..., None]
        # [radio, point and level]. Chances too small to matter would make subnormal products, which are slow.
        self._down = special.ndtr(lack_db.clip(-5, out=lack_db), out=lack_db).reshape(len(lack_db), -1)
        self._weights = np.outer(shares, np.diff(edges)).ravel()

    def best(self, count: int) -> Choice:
        if math.comb(self.candidates, count) <= min(_MOST_SETS, _MOST_SET_POINTS // len(self._shares)):
            return max(itertools.combinations(range(self.candidates), count), key=self.coverage)
        greedy: Choice = ()
        for _ in range(count):
            greedy = self.with_one_more(greedy)
        random = np.random.default_rng(0)
        starts = [
            random.choice(self.candidates, count, replace=False).tolist()
            for _ in range(_RADIOS_IN_RESTARTS // count)
        ]
        chosen = max([greedy, *map(self._swapped, [list(greedy), *starts])], key=self.coverage)
        for _ in range(max(_RADIOS_IN_RESTARTS // count // 3, 1)):
            before = chosen
            for radio in before:
                chosen = max(chosen, self.with_one_more(tuple(set(chosen) - {radio})), key=self.coverage)
            if chosen == before:
                break
        return chosen

    def with_one_more(self, chosen: Choice) -> Choice:
        proposed = np.argsort(self._rough_outages(list(chosen)))[
            : min(_PROPOSALS, self.candidates - len(chosen))
        ]
        return max((tuple(sorted((*chosen, int(radio)))) for radio in proposed), key=self.coverage)

    def _coverage(self, chosen: Choice) -> float:
        if not (radios := [*self._existing, *chosen]):
            return 0.0
        chances = self._outlook.probability(
            self._radios_m[radios], self._mean_dbm[radios], self._std_db[radios]
        )
        return float(self._shares @ chances)

    def _rough_outages(self, chosen: list[int]) -> Floats:
        """With each candidate added to these."""
        left = self._weights * self._down[[*self._existing, *chosen]].prod(axis=0, dtype=np.float64)
        outages: Floats = self._down[: self.candidates] @ np.maximum(left, 1e-25).astype(np.float32)
        outages[chosen] = np.inf
        return outages

    def _swapped(self, chosen: list[int]) -> Choice:
        """Each radio in turn moves to its best place, until none gains by moving."""
        unmoved = 0
        while unmoved < len(chosen):
            radio = chosen.pop(0)
            outages = self._rough_outages(chosen)
            moves = outages.min() < outages[radio] * (1 - 1e-4)
            chosen.append(int(outages.argmin()) if moves else radio)
            unmoved = 1 if moves else unmoved + 1
        return tuple(sorted(chosen))
