"""What a packet network counts as it runs, and the figures that follow."""
