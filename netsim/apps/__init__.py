"""What agents want to send: flows, and a team's beacons."""
