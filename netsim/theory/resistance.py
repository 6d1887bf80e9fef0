"""The cold limit: resistances under lossy links, stochastic stability, and the paper's Lemma 1."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from netsim.core.arrays import Bools, Floats
from netsim.core.errors import InputError
from netsim.learning.links import BY_TEMPERATURE
from netsim.theory.arborescence import Trees
from netsim.theory.team import TeamModel

# One m; an array [agent, other] or [state, agent, other]; or a function m(agent, other, profile).
Constants = ArrayLike | Callable[[int, int, tuple[Any, ...]], float]


class _Line(NamedTuple):
    """The weight of one tree as a function of m."""

    base: float
    slope: float

    def at(self, m: float) -> float:
        return self.base + self.slope * m


class Resistances:
    """`m = None` stands for the scenario's own links."""

    def __init__(self, model: TeamModel) -> None:
        self._model, self._outcomes = model, model.outcomes
        self._firsts = model.outcomes.starts[:-1]
        self.tie = 1e-9 * float(abs(model.outcomes.gains).max(initial=0))

    def of_moves(self, m: Constants | None = None) -> Floats:
        return np.minimum.reduceat(self._model.regrets + self.of_links(m), self._firsts)

    def of_links(self, m: Constants | None) -> Floats:
        """For each outcome, the resistance of its links being up and down as they are."""
        links = self._model.links
        if m is None and links.law != BY_TEMPERATURE:
            # A chance that stays put as the team cools has no resistance, unless it is 0.
            log_odds = self._model.link_log_odds(1.0)
            never_up, never_down = (np.where(log_odds == end, np.inf, 0.0) for end in (-np.inf, np.inf))
            return self._outcomes.sum_links(never_up, never_down)
        if m is None and links.differ():
            constants = self._model.link_values
        else:
            constants = self._per_link(links.parameter if m is None else m)
        return self._outcomes.sum_links(np.zeros(len(constants)), constants)

    def trees(self, resistances: Floats) -> Trees:
        graph = self._model.graph
        return Trees(graph.count, graph.sources, graph.targets, resistances)

    def stable(self, trees: Trees) -> Bools:
        return trees.excess <= self.tie

    @cached_property
    def lossless(self) -> Floats:
        """Each move's resistance with every link up."""
        self._check_failures_listed()
        return self._model.regrets[self._firsts]

    @cached_property
    def shortfalls(self) -> Floats:
        """For each outcome, the right side of Lemma 1: how much easier the failures make its move."""
        return np.asarray(self._outcomes.spread(self.lossless) - self._model.regrets)

    @cached_property
    def sufficient_m(self) -> float:
        return float((self.shortfalls / np.maximum(self._failures, 1)).max(initial=0))

    def violations(self, m: Constants | None) -> Bools:
        """The outcomes that break Lemma 1."""
        return self.of_links(m) < self.shortfalls - self.tie

    def critical_m(self) -> float | None:
        """The least m past which only maximizers are stable. None if even perfect links leave others so.

        The lightest trees into the maximizers and into the rest weigh concave, piecewise linear functions of
        m, which may cross many times. From the sufficient m down, the first lies below its tangent, and the
        second meets that tangent once. Newton's steps find that place exactly, and no crossing lies above it.
        """
        if self._model.maximizers.all():
            return 0.0
        m = self.sufficient_m
        best, _, lead = self._lightest(m)
        if not lead > self.tie:
            return None
        _, rival_at_zero, lead_at_zero = self._lightest(0.0)
        while lead > self.tie and m > 0:
            tangent, rival, last = best, rival_at_zero, m
            m, lead = 0.0, lead_at_zero
            if rival.base - tangent.base > self.tie:
                break
            while rival.slope > tangent.slope:
                crossing = min((tangent.base - rival.base) / (rival.slope - tangent.slope), last)
                if crossing <= m:
                    break
                m = crossing
                best, rival, lead = self._lightest(m)
            if m == last:
                break
        return m

    @cached_property
    def _failures(self) -> Floats:
        return self.of_links(1.0)

    def _lightest(self, m: float) -> tuple[_Line, _Line, float]:
        """The lightest trees into a maximizer and into another state, and the first's lead."""
        model = self._model
        by_outcome = model.regrets + m * self._failures
        by_move = np.minimum.reduceat(by_outcome, self._firsts)
        easiest = np.where(by_outcome == self._outcomes.spread(by_move), np.arange(len(by_outcome)), -1)
        easiest = np.maximum.reduceat(easiest, self._firsts)
        trees = self.trees(by_move)
        lines, excesses = [], []
        for among in (model.maximizers, ~model.maximizers):
            excess = np.where(among, trees.excess, np.inf)
            excesses.append(float(excess.min()))
            if excesses[-1] == np.inf:
                lines.append(_Line(np.inf, 0.0))
                continue
            outcomes = easiest[trees.edges_into(int(np.argmin(excess)))]
            lines.append(_Line(float(model.regrets[outcomes].sum()), float(self._failures[outcomes].sum())))
        return lines[0], lines[1], excesses[1] - excesses[0]

    def _check_failures_listed(self) -> None:
        if not self._model.lists_every_failure:
            mend = self._model.game.needs_full_hearing or 'analyze with links.model = "temperature"'
            raise InputError(f"Lemma 1 needs the utilities under every failure of links; {mend}")

    def _per_link(self, m: Constants) -> Floats:
        self._check_failures_listed()
        model, count = self._model, self._model.game.agent_count
        where = model.moves.sources[model.link_moves], model.moves.agents[model.link_moves], model.link_others
        if callable(m):
            profiles = list(map(tuple, model.profiles.labels(np.arange(model.profiles.count))))
            links = zip(*(column.tolist() for column in where), strict=True)
            given = [m(agent, other, profiles[state]) for state, agent, other in links]
        try:
            if callable(m):
                constants = np.array(given, np.float64).reshape(len(given))
            else:
                table = np.asarray(m, np.float64)
                constants = np.broadcast_to(table, (model.profiles.count, count, count))[where]
            valid = (constants >= 0).all() and (callable(m) or table.ndim != 1)
        except (TypeError, ValueError):
            valid = False
        if not valid:
            raise InputError(
                "m: give numbers from 0: one, an array [agent, other] or [state, agent, other], "
                "or a function m(agent, other, profile)"
            )
        return constants
