"""What selfish agents are paid, how they may cheat, and the equilibria that they can play."""
