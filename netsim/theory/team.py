"""A learning team as rates between profiles, at any temperature and link quality."""

import contextlib
import copy
import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import log_expit

from netsim.channel.channel import Channel
from netsim.core.arrays import Bools, Floats, Ints
from netsim.core.errors import InputError
from netsim.core.interrupts import interruptible
from netsim.core.jit import kernel
from netsim.core.numerics import difference
from netsim.core.streams import stream_key
from netsim.games.base import least_maximum, measure_gain
from netsim.games.custom import Game
from netsim.learning.choice import switch_log_odds
from netsim.learning.links import Links, log_odds_of_pairs, log_odds_of_values, values_of_links
from netsim.scenario import Scenario, load_scenario
from netsim.scenario.usage import refuse_inert
from netsim.simulation.channels import asks_for_lasting_fades, floor_plan_of
from netsim.simulation.keys import use_in_analysis
from netsim.simulation.team_parts import TeamParts
from netsim.theory.chain import Chain
from netsim.theory.logs import log_sums
from netsim.theory.moves import Outcomes, list_gains, list_moves, starts_of, survey
from netsim.theory.profiles import MAX_STATES, SIMULATE, Profiles
from netsim.theory.symmetry import MoveGraph

# By whether the game is built in.
MAX_MOVES = {True: 12_000_000, False: 3_000_000}
MAX_OUTCOMES = {True: 40_000_000, False: 6_000_000}
_SPARE_SHARE = 0.05  # of that limit, spent on outcomes that only Lemma 1 needs


class TeamModel:
    """`vary_links` lists every link as up and as down, also those that are certain in this scenario."""

    def __init__(self, scenario: Scenario, game: Game | None, vary_links: bool) -> None:
        _check_is_chain(scenario)
        self._scenario, replication = scenario, scenario.replication
        self.parts = parts = TeamParts(scenario, floor_plan_of(scenario), game)
        refuse_inert([use_in_analysis(scenario, parts, game is not None)])
        self.game, self.notes = parts.game, list[str]()
        vary_links = vary_links and not self.game.needs_full_hearing
        self.temperature = parts.learning.cooling(1.0).start
        self.rates_hz = np.full(self.game.agent_count, parts.players.clock_rate_hz, np.float64)
        start = self.game.start_actions(stream_key(scenario.seed, replication, "start"))
        self.profiles = profiles = Profiles(self.game, self.rates_hz, start)
        self.start = np.full(profiles.count, 1 / profiles.count)
        if parts.players.start_actions or (self.game.has_positions and parts.players.positions_m):
            self.start = profiles.certain(int(start @ profiles.strides))

        move_count = profiles.move_count()
        self._check_size(move_count, MAX_MOVES, "moves between them")
        if not self.game.is_built_in and (vary_links or _has_random_links(scenario)):
            self._check_size(move_count * 2 ** min(len(start) - 1, 64), MAX_OUTCOMES)
        self.links = parts.links(replication)
        balanced = parts.learning.trial == "balanced"
        self.moves = list_moves(
            self.game.space, balanced, profiles.actions, profiles.movers, profiles.strides, move_count
        )
        self._weighs_all = parts.learning.rule == "log_linear"
        potentials, self.true_gains, counts, others = self._on_rules(survey)
        self._set_potentials(potentials)
        if self._weighs_all and len(others):
            counts, others = self._pool_links(counts, others)
        self._starts_m = parts.new_table(
            replication, np.ones(parts.roster.size, np.bool_)
        ).mobility.positions_m
        self._list_outcomes(counts, others, vary_links)
        self.graph = MoveGraph(profiles.shape, self.moves.sources, self.moves.targets, self.maximizers)

    def with_links(self, links: Links) -> "TeamModel":
        """Of a model made with `vary_links`."""
        model = copy.copy(self)
        model.links = links
        return model

    def at_power(self, power_dbm: float) -> "TeamModel":
        if self.game.is_built_in:
            # A built-in game's utilities may read the channel too.
            return TeamModel(load_scenario(self._scenario, {"radio.tx_power_dbm": power_dbm}), None, True)
        tx_power_dbm = np.where(self._takes_top_power, power_dbm, self.links.tx_power_dbm)
        return self.with_links(self.links._replace(tx_power_dbm=tx_power_dbm))

    def link_log_odds(self, temperature: float) -> Floats:
        """For each link of each move."""
        if self.links.differ():
            return log_odds_of_values(self.links, self.link_values, temperature)
        return log_odds_of_pairs(self.links, self._pairs, self._ends_m, temperature)[self._pair_of_link]

    def link_needs_dbm(self) -> Floats:
        """For each pair of places, the transmit power at which its mean power reaches the threshold."""
        gains_db = Channel(self.links.channel).mean_gain_db(self._ends_m[:, 0], self._ends_m[:, 1])
        return np.asarray(self.links.sensitivity_dbm[self._pairs[:, 0]] - gains_db)

    @property
    def _takes_top_power(self) -> Bools:
        """By agent: whether `radio.tx_power_dbm` sets its power, and not its group."""
        own = [(self._scenario.groups or {}).get(name) for name in self.parts.roster.names]
        takes = [
            not (group and group.radio and "tx_power_dbm" in group.radio.model_fields_set) for group in own
        ]
        return np.resize(np.array(takes)[self.parts.roster.group_of], len(self.links.tx_power_dbm))

    def chain(self, temperature: float) -> Chain:
        """The paper's equation 2, in continuous time."""
        outcomes, link_log_odds = self.outcomes, self.link_log_odds(temperature)
        log_chances = outcomes.sum_links(log_expit(link_log_odds), log_expit(-link_log_odds))
        if self._weighs_all:
            revisions, best = self._revisions, self._best_gains
            weights = _choice_log_odds(outcomes.gains, best[revisions], temperature)
            staying = _choice_log_odds(np.zeros(len(best)), best, temperature)
            log_chances += weights - np.logaddexp(log_sums(weights, revisions, len(best)), staying)[revisions]
            trials_hz = self.rates_hz[self.moves.agents]
        else:
            log_chances += log_expit(
                _choice_log_odds(outcomes.gains, np.zeros(len(log_chances)), temperature)
            )
            trials_hz = self.rates_hz[self.moves.agents] / self.moves.options
        log_rates = np.log(trials_hz) + np.logaddexp.reduceat(log_chances, outcomes.starts[:-1])
        return Chain(self.graph, log_rates, self.potentials)

    @cached_property
    def regrets(self) -> Floats:
        """For each outcome, how far the move falls short of the best choice: its resistance."""
        best = self._best_gains[self._revisions] if self._weighs_all else np.maximum(self.outcomes.gains, 0)
        return best - self.outcomes.gains

    def equilibria(self) -> tuple[Bools, Bools]:
        """The profiles where no agent gains by any action, and those where none gains by one move."""
        profiles = self.profiles
        local = np.bincount(self.moves.sources[self.true_gains > 0], minlength=profiles.count) == 0
        nash = local.copy()
        if not self.game.space.is_constrained():
            return nash, local
        if self.game.is_built_in:
            # Built-in rules score only the moves that they allow, but have an exact potential.
            table = self.potentials.reshape(profiles.shape)
            slack = table.max() - least_maximum(self.potentials)
            for axis in range(table.ndim):
                nash &= (table >= table.max(axis, keepdims=True) - slack).ravel()
            return nash, local
        rules, everyone = self.game.new_rules(), np.arange(self.game.agent_count)
        for state in np.flatnonzero(local):
            actions = profiles.actions[state].astype(np.int64)
            nash[state] = not any(
                measure_gain(rules, actions, agent, trial, np.delete(everyone, agent)) > 0
                for agent, count in zip(profiles.movers.tolist(), profiles.shape, strict=True)
                for trial in range(count)
            )
        return nash, local

    @cached_property
    def _turns(self) -> Ints:
        """For each move, a number that is shared by one agent's moves from one profile."""
        return np.unique(self.moves.sources * len(self.rates_hz) + self.moves.agents, return_inverse=True)[1]

    @cached_property
    def _revisions(self) -> Ints:
        """For each outcome, a number that is shared by those of one turn with the same links down."""
        starts = self.outcomes.starts
        first_of_turn = starts[np.searchsorted(self._turns, self._turns)]
        shifts = self.outcomes.spread(first_of_turn - starts[:-1])
        return np.unique(np.arange(starts[-1]) + shifts, return_inverse=True)[1]

    @cached_property
    def _best_gains(self) -> Floats:
        best = np.zeros(self._revisions.max(initial=-1) + 1)
        np.maximum.at(best, self._revisions, self.outcomes.gains)
        return best

    def _on_rules(self, compiled: Callable[..., Any], *arguments: Any) -> Any:
        entry = interruptible(compiled, not self.game.calls_python)
        return entry(self.game.new_rules(), self.profiles.actions, self.moves, *arguments)

    def _check_size(self, size: float, limits: dict[bool, int], what: str = "link outcomes") -> None:
        if size > (limit := limits[self.game.is_built_in]):
            raise InputError(
                f"the game has {self.profiles.count:,} states and {size:.3g} {what}, past the limit of "
                f"{limit:,} for exact analysis; use fewer agents or actions, or {SIMULATE}"
            )

    def _set_potentials(self, potentials: Floats) -> None:
        game, counts = self.game, self.game.space.counts
        threshold = math.nan
        if game.log10_profiles <= math.log10(MAX_STATES) + 1e-9:
            if (listed := game.potentials) is not None:
                potentials = listed[self.profiles.actions @ (len(listed) // np.cumprod(counts))]
                threshold = least_maximum(listed)
        elif not math.isnan(game.least_maximum):
            threshold = game.least_maximum
        elif not math.isnan(threshold := least_maximum(potentials)):
            self.notes.append("The maximizers are the best profiles with the fixed agents where they are.")
        self.potentials, self.maximizers = potentials, potentials >= threshold
        self.has_potential = not math.isnan(threshold)
        if not self.has_potential:
            self.notes.append("The game has no known potential, and so no maximizers.")
        elif not self.maximizers.any():
            self.notes.append("The agents with a clock rate of 0 keep the team from every maximizer.")

    def _pool_links(self, counts: Ints, others: Ints) -> tuple[Ints, Ints]:
        """One draw of the links scores all of an agent's actions, so its moves share their links."""
        pooled = csr_array(
            (np.ones(len(others)), (np.repeat(self._turns, counts), others)),
            (self._turns[-1] + 1, len(self.rates_hz)),
        )[self._turns]
        return np.diff(pooled.indptr).astype(np.int64), pooled.indices.astype(np.int64)

    def _list_pairs(self, link_moves: Ints, ends: Ints) -> None:
        """Links between the same places and the same kinds of radio are worked out once."""
        axes, space = self.parts.placed_axes, self.game.space
        places = rows = ends
        if axes:
            rows = space.first_row[ends] + self.profiles.actions[self.moves.sources[link_moves], ends]
            kinds = np.unique(
                np.column_stack(
                    [
                        self.parts.roster.group_of[: len(self.rates_hz)],
                        self._starts_m[: len(self.rates_hz), 2],
                    ]
                ),
                axis=0,
                return_inverse=True,
            )[1]
            places = kinds.ravel()[ends] * len(space.positions_m) + rows
        codes = places[0] * (places.max(initial=0) + 1) + places[1]
        _, firsts, self._pair_of_link = np.unique(codes, return_index=True, return_inverse=True)
        self._pairs = np.ascontiguousarray(ends[:, firsts].T)
        self._ends_m = self._starts_m[self._pairs]
        if axes:
            self._ends_m[..., :axes] = space.positions_m[rows[:, firsts].T][..., :axes]

    def _list_outcomes(self, counts: Ints, others: Ints, vary_links: bool) -> None:
        link_moves = np.repeat(np.arange(len(counts)), counts)
        ends = np.stack([self.moves.agents[link_moves], others]).astype(np.int64)
        self._list_pairs(link_moves, ends)
        # For each link of each move, its own probability or m, if the links differ
        self.link_values = np.zeros(0)
        if self.links.differ():
            states, pairs = self.moves.sources[link_moves], np.ascontiguousarray(ends.T)
            self.link_values = values_of_links(self.links, self.profiles.actions, states, pairs)
        log_odds = self.link_log_odds(1.0)

        def outcomes_of(varied: Bools) -> Outcomes:
            bits = np.bincount(link_moves[varied], minlength=len(counts))
            self._check_size(np.exp2(bits.clip(max=64)).sum(), MAX_OUTCOMES)
            starts = starts_of(1 << bits)
            gains = self._on_rules(list_gains, starts_of(counts), others, varied, log_odds > 0, starts)
            return Outcomes(starts_of(bits), starts, gains)

        varied, outcomes = np.isfinite(log_odds) | vary_links, None
        spare = np.exp2(counts.clip(max=64)).sum() <= MAX_OUTCOMES[self.game.is_built_in] * _SPARE_SHARE
        if spare and not varied.all() and not self.game.needs_full_hearing:
            # A user's utility need not be defined for links that cannot fail.
            with contextlib.suppress(*(() if self.game.is_built_in else (Exception,))):
                outcomes = outcomes_of(np.ones_like(varied))
                varied[:] = True
        self.outcomes = outcomes or outcomes_of(varied)
        self.lists_every_failure = bool(varied.all())
        self.link_moves, self.link_others = link_moves[varied], others[varied]
        self._pair_of_link = self._pair_of_link[varied]
        if self.links.differ():
            self.link_values = self.link_values[varied]


def _check_is_chain(scenario: Scenario) -> None:
    learning = scenario.learning
    if learning and learning.unheard == "last_known":
        raise InputError(
            'learning.unheard: with "last_known" the team is not a chain on action profiles; '
            f'use "ignore", or {SIMULATE}'
        )
    if learning and learning.rule != "best_reply" and not isinstance(learning.temperature, float):
        raise InputError(
            f"learning.temperature: a cooling schedule has no stationary law; give one number, or {SIMULATE}"
        )
    if any(group.motion and group.motion.model != "static" for group in scenario.all_groups.values()):
        raise InputError(
            f"motion: links that change with time leave no chain on action profiles; remove it, or {SIMULATE}"
        )
    if scenario.links and scenario.links.model == "channel" and asks_for_lasting_fades(scenario):
        raise InputError(
            "channel.fading: fades that last leave no chain on action profiles; "
            f"remove along_route and doppler_hz, or {SIMULATE}"
        )
    if scenario.links and str(scenario.links.model) == "packets":
        raise InputError(
            'links.model: with "packets" the team is not a chain on action profiles; '
            f'use "channel", or {SIMULATE}'
        )


def _has_random_links(scenario: Scenario) -> bool:
    if scenario.links is None or scenario.links.model in {"perfect", "disk"}:
        return False
    if scenario.links.model == "constant":
        return isinstance(chance := scenario.links.probability, float) and 0 < chance < 1
    return scenario.links.model != "channel" or bool(scenario.channel and scenario.channel.fading)


@kernel
def _choice_log_odds(gains: Floats, rivals: Floats, temperature: float) -> Floats:
    log_odds = np.empty(len(gains))
    for outcome in range(len(gains)):
        log_odds[outcome] = switch_log_odds(difference(gains[outcome], rivals[outcome]), temperature)
    return log_odds
