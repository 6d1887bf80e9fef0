import numpy as np


def flock(robot):
    """Match the velocity of the robots that were heard, draw near the far ones, and keep clear of the near."""
    gains = robot.parameters
    heading = robot.random.uniform(0, 2 * np.pi)
    velocity = gains["speed_m_per_s"] * np.array([np.cos(heading), np.sin(heading)])
    while True:
        here = robot.position_m
        robot.velocity_m_per_s = velocity
        robot.send((here, velocity), size_bytes=32)
        yield robot.env.timeout(gains["period_s"])
        if heard := robot.messages():
            places, velocities = np.array([message.payload for message in heard]).transpose(1, 0, 2)
            offsets = places - here
            distances = np.linalg.norm(offsets, axis=1, keepdims=True) + 1e-9
            pull = (offsets / distances * np.tanh(1 - gains["spacing_m"] / distances)).mean(axis=0)
            difference = velocities.mean(axis=0) - velocity
            robot.record("disagreement_m_per_s", np.linalg.norm(difference))
            velocity = velocity + gains["period_s"] * (gains["alignment_hz"] * difference + pull / 10)
            velocity *= gains["speed_m_per_s"] / np.linalg.norm(velocity)
        robot.record("neighbors", len(heard))
