"""Components to a run: one table of agents, and whichever of a team, a network, slots and link sampling it needs."""
