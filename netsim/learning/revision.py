"""One revision, for built-in games and users' alike."""

import math
from typing import NamedTuple

from netsim.core.arrays import Bools, Floats, Int32s, Ints
from netsim.core.clocks import Clocks
from netsim.core.events import Buffer, event_row
from netsim.core.jit import rule
from netsim.core.numerics import difference, logistic
from netsim.core.streams import below, branch, uniform
from netsim.games.actions import ActionSpace
from netsim.games.base import GameRules
from netsim.games.matrix import list_others
from netsim.learning.choice import switch_log_odds, trial_options
from netsim.learning.cooling import Cooling
from netsim.learning.links import Links
from netsim.learning.tally import TeamTally
from netsim.mobility.positions import Mobility

REVISION_ROW = event_row(
    old_action="i4",
    trial_action="i4",
    new_action="i4",
    heard="i4",
    missed="i4",
    believed_gain="f8",
    true_gain="f8",
    potential="f8",
)
_TRIAL, _CHOICE, _LINKS = range(3)  # the draws of one tick


class Team(NamedTuple):
    """Everything that a revision reads and changes."""

    game: GameRules
    space: ActionSpace
    links: Links
    cooling: Cooling
    balanced: bool
    weighs_all_actions: bool
    key: int
    clocks: Clocks
    actions: Ints
    mobility: Mobility
    placed_axes: int  # of a position that an action sets: none, x and y, or also the height
    on: Bools
    groups: Int32s  # by agent
    remembers: bool  # whether the unheard are taken to be where they were last heard
    memory: Int32s  # [agent, other]: the action last heard; empty unless it remembers or hears packets
    heard_ns: Ints  # [agent, other]: when a frame last came; empty unless it hears packets
    max_age_ns: int
    tally: TeamTally
    revisions: Buffer
    # Scratch
    relevant: Ints
    known: Ints
    believed: Ints
    weights: Floats


@rule
def revise(team: Team, agent: int, now_ns: int) -> None:
    """The agent's clock has ticked, and has been wound again."""
    if not team.on[agent]:
        return
    key = branch(branch(team.key, agent), team.clocks.ticks[agent])
    game, actions, old = team.game, team.actions, team.actions[agent]
    temperature = team.cooling.temperature_at(now_ns)
    move = below(key, _TRIAL, trial_options(team.space, team.balanced, agent, old))
    trial = team.space.move_target(agent, old, move) if move < team.space.move_count(agent, old) else old
    if team.weighs_all_actions and trial == old and team.space.counts[agent] > 1:
        trial = team.space.move_target(agent, old, 0)  # no one is relevant to staying

    relevant = game.find_relevant(actions, agent, trial, team.relevant)
    # Links that cannot matter are not drawn, unless they refresh a memory. That changes no other draw.
    recalls = team.memory.size > 0
    others = team.known if recalls else team.relevant
    candidates = list_others(agent, len(actions), others) if recalls else relevant
    if team.heard_ns.size:
        heard = known = _heard_lately(team, agent, now_ns, candidates)
    else:
        team.links.function.ask(actions, agent, others, candidates)
        heard = known = team.links.draw_links(
            team.mobility, team.on, branch(key, _LINKS), temperature, now_ns, agent, others, candidates
        )
    beliefs = actions
    if recalls:
        heard = _recall(team, agent, heard, relevant)
        beliefs, known = team.believed, candidates if team.remembers else known

    if team.weighs_all_actions:
        trial = _draw_among_all(team, agent, beliefs, others, known, temperature, uniform(key, _CHOICE))
    believed_gain = true_gain = game.utility_gain(beliefs, agent, trial, others, known)
    chance = 1.0 if team.weighs_all_actions else logistic(switch_log_odds(believed_gain, temperature))
    switched = (trial != old) & (uniform(key, _CHOICE) < chance)

    if (recalls or heard < relevant) and (switched or team.revisions.enabled):
        true_gain = game.utility_gain(actions, agent, trial, team.relevant, relevant)
    potential = team.tally.totals[0]["potential"]
    if switched:
        game.lift(agent, old)
        put(team, agent, trial)
        potential = game.potential_after(actions, potential, true_gain)
        team.tally.set_potential(now_ns, potential)
    team.tally.count_revision(now_ns, team.groups[agent], switched, heard, relevant - heard)

    if team.revisions.enabled:
        row = team.revisions.rows[team.revisions.claim()]
        row["time_ns"], row["agent"] = now_ns, agent
        row["old_action"], row["trial_action"], row["new_action"] = old, trial, actions[agent]
        row["heard"], row["missed"] = heard, relevant - heard
        row["believed_gain"], row["true_gain"], row["potential"] = believed_gain, true_gain, potential


@rule
def put(team: Team, agent: int, action: int) -> None:
    """Place an agent that is not in play."""
    team.actions[agent] = action
    team.game.place(agent, action)
    for axis in range(team.placed_axes):
        team.mobility.positions_m[agent, axis] = team.space.positions_m[
            team.space.first_row[agent] + action, axis
        ]


@rule
def _heard_lately(team: Team, agent: int, now_ns: int, count: int) -> int:
    """Like `Links.draw_links` on `team.known[:count]`, for those whose frames have come."""
    others, heard = team.known, 0
    for place in range(count):
        other = others[place]
        if now_ns - team.heard_ns[agent, other] <= team.max_age_ns:
            others[place] = others[heard]
            others[heard] = other
            heard += 1
    return heard


@rule
def _recall(team: Team, agent: int, heard: int, relevant: int) -> int:
    """Fill `team.believed` after hearing `team.known[:heard]`, and count the relevant agents among those."""
    believed = team.believed
    believed[:] = 0  # first as marks on those heard
    for place in range(heard):
        other = team.known[place]
        believed[other] = 1
        if not team.heard_ns.size:  # frames write to the memory as they arrive
            team.memory[agent, other] = team.actions[other]
    relevant_heard = 0
    for place in range(relevant):
        relevant_heard += believed[team.relevant[place]]
    for other in range(len(believed)):
        believed[other] = team.memory[agent, other]
    believed[agent] = team.actions[agent]
    return relevant_heard


@rule
def _draw_among_all(
    team: Team, agent: int, beliefs: Ints, others: Ints, known: int, temperature: float, draw: float
) -> int:
    """An action with probability proportional to exp(utility / temperature)."""
    weights, count = team.weights, team.space.counts[agent]
    best = total = 0.0
    for action in range(count):
        weights[action] = team.game.utility_gain(beliefs, agent, action, others, known)
        best = max(best, weights[action])
    for action in range(count):
        total += math.exp(switch_log_odds(difference(float(weights[action]), float(best)), temperature))
        weights[action] = total
    action = 0
    while weights[action] < draw * total:
        action += 1
    return action
