"""Agents that come and go, and channels that are blocked and cleared."""

from netsim.access.slotted.base import SlotRules
from netsim.access.slotted.contest import Contest, read_signal
from netsim.access.slotted.strategies import NONE
from netsim.core.arrays import Bools, Ints
from netsim.core.jit import Box, kernel
from netsim.core.streams import branch


@kernel
def admit(box: Box[Contest], protocol: SlotRules, agents: Ints, key: int) -> None:
    contest = box.value
    for agent in agents:
        if agent < contest.stakes.terms[0]["greedy"]:
            for signal in range(contest.signal.values):
                contest.board.strategies.hold(signal, agent, agent % len(contest.board.air.blocked))
        else:
            protocol.join(contest.board, agent, branch(key, agent))


@kernel
def dismiss(box: Box[Contest], agent: int) -> None:
    contest = box.value
    for signal in range(contest.signal.values):
        contest.board.strategies.hold(signal, agent, NONE)


@kernel
def block(box: Box[Contest], channel: int, cause: int) -> None:
    """A cause of 0 clears the channel."""
    contest = box.value
    board = contest.board
    for signal in range(contest.signal.values):
        board.strategies.add_claim(signal, channel, int(cause > 0) - int(board.air.blocked[channel] > 0))
    board.air.blocked[channel] = cause


@kernel
def recount(box: Box[Contest], present: Bools, disturbed: bool) -> None:
    """After any of the above."""
    contest = box.value
    board, count = contest.board, 0
    contest.shortcut.credit(contest.tally)
    for agent in range(len(present)):
        board.agents[count] = agent
        count += present[agent]
    board.now[0]["present"] = count
    read_signal(contest, board.agents, count)
    for cause in board.air.blocked:
        count += cause > 0
    board.strategies.set_goal(count)
    contest.shortcut.restart(board)
    if disturbed:
        contest.convergence.note_disturbance(board.strategies, board.now[0]["slot"])
