"""What the medium keeps for LoRa. `chirp_judge` has its rules."""

from typing import NamedTuple

import numpy as np

from netsim.core.arrays import Floats, Ints

FACTORS = range(7, 13)
FIRST_FACTOR, FACTOR_COUNT = FACTORS[0], len(FACTORS)
LEAST_SNR_DB = (-7.5, -10.0, -12.5, -15.0, -17.5, -20.0)
# [a frame's factor, that of the others]. Goursaud and Gorce, "Dedicated networks for IoT: PHY/MAC state of the
# art and challenges", EAI Endorsed Transactions on Internet of Things, 2015.
LEAST_SIR_DB = (
    (6, -16, -18, -19, -19, -20),
    (-24, 6, -20, -22, -22, -22),
    (-27, -27, 6, -23, -25, -25),
    (-30, -30, -30, 6, -26, -28),
    (-33, -33, -33, -33, 6, -29),
    (-36, -36, -36, -36, -36, 6),
)
DEMODULATORS = 8
_ROUNDING_DB = 1e-9  # so that a level set exactly at a threshold reaches it


class Chirps(NamedTuple):
    """A listener never sleeps. Each frame has a reception for every listener, in their order."""

    is_used: bool
    listeners: Ints
    demodulating_until_ns: Ints  # [listener, demodulator]
    least_snr: Floats  # these two are ratios of powers
    least_sir: Floats
    sums_mw: Floats  # scratch, by factor


def new_chirps(listeners: Ints | None) -> Chirps:
    """None stands for radios of another kind."""
    nodes = np.zeros(0, np.int64) if listeners is None else listeners
    return Chirps(
        is_used=listeners is not None,
        listeners=nodes,
        demodulating_until_ns=np.zeros((len(nodes), DEMODULATORS), np.int64),
        least_snr=10 ** ((np.array(LEAST_SNR_DB) - _ROUNDING_DB) / 10),
        least_sir=10 ** ((np.array(LEAST_SIR_DB) - _ROUNDING_DB) / 10),
        sums_mw=np.zeros(FACTOR_COUNT),
    )
