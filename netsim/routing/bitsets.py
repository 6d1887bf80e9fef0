"""Sets of whole numbers, as one bit each in a row of 64-bit words."""

import numpy as np

from netsim.core.arrays import Ints
from netsim.core.jit import count_ones, lowest_one, rule


def words_for(count: int) -> int:
    return -(-count // 64)


@rule
def contains(words: Ints, member: int) -> bool:
    return bool(words[member >> 6] >> (member & 63) & 1)


@rule
def include(words: Ints, member: int) -> None:
    words[member >> 6] |= 1 << (member & 63)


@rule
def exclude(words: Ints, member: int) -> None:
    words[member >> 6] &= ~(1 << (member & 63))


@rule
def count_common(words: Ints, others: Ints) -> int:
    count = 0
    for place in range(len(words)):
        count += count_ones(np.uint64(words[place] & others[place]))
    return count


@rule
def lowest_member(word: int, place: int) -> int:
    """Of the word at this place in its row."""
    return 64 * place + lowest_one(np.uint64(word))
