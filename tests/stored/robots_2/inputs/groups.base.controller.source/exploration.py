import itertools

import numpy as np


def explore(robot):
    """Visit the nearest square that no one is known to have seen, and go home to report when out of touch."""
    side_m, home_m = robot.parameters["square_m"], robot.position_m
    centers = (
        (np.array(square) + 0.5) * side_m for square in itertools.product(range(int(50 / side_m)), repeat=2)
    )
    unseen = {tuple(center.tolist()) for center in centers if robot.can_reach(center)}
    seen, in_touch_s = set(), 0
    while True:
        for message in robot.messages():
            seen |= message.payload
            if message.sender in robot.groups["base"]:
                in_touch_s = robot.env.now
        unseen -= seen
        if not unseen or robot.env.now - in_touch_s > robot.parameters["patience_s"]:
            robot.goal_m = home_m
        elif robot.goal_m is None or tuple(robot.goal_m.tolist()) not in unseen:
            places = np.array(sorted(unseen))
            costs = np.linalg.norm(places - robot.position_m, axis=1) * robot.random.uniform(
                1, 3, len(places)
            )
            robot.goal_m = places[costs.argmin()]
        goal_m = robot.goal_m
        robot.send(seen, size_bytes=50)  # a bit for each square
        yield robot.tick()
        if robot.goal_m is None:
            seen |= {tuple(goal_m.tolist())} & unseen


def collect(base):
    """Keep what the scouts report, and pass it on."""
    known = set()
    while True:
        known = known.union(*(message.payload for message in base.messages()))
        base.record("reported_m2", len(known) * base.parameters["square_m"] ** 2)
        base.send(known, size_bytes=50)
        yield base.tick()
