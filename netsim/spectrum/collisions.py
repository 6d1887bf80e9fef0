"""The judge of frames under `collision`: everyone hears everyone, and any overlap on a channel destroys."""

import math

from netsim.spectrum.frames import ARRIVED, COLLIDED, EVERYONE, RECEIVER_BUSY
from netsim.spectrum.medium import FRAME_ENDS, LIST_NEIGHBORS, Medium


def judge_by_collisions(medium: Medium, question: int, number: int, now_ns: int) -> float:
    first, count = medium.receptions.span[1], len(medium.radios)
    if question == LIST_NEIGHBORS:
        for node in range(count):
            if node != number and medium.on[node]:
                medium.note_reception(node, math.nan, ARRIVED, medium.on[node])
    elif question == FRAME_ENDS:
        frame = medium.frames.numbered(number)
        destroyed, receiver = medium.is_jammed(frame) or frame["overlapped"] > 0, frame["receiver"]
        only_one = destroyed and receiver != EVERYONE
        for node in range(receiver if only_one else 0, receiver + 1 if only_one else count):
            intended = medium.on[node] if receiver == EVERYONE else node == receiver
            verdict = COLLIDED if destroyed else ARRIVED if medium.listens(node, frame) else RECEIVER_BUSY
            if node != frame["sender"]:
                medium.note_reception(node, math.nan, verdict, intended)
    medium.hand_over_receptions(first)
    return 0.0
