"""The spaces, sizes and timers that the parts of the MAC share."""

import numpy as np

SLOT_NS, SIFS_NS = 9000, 16_000
ANSWER_TIMEOUT_NS = SIFS_NS + SLOT_NS + 20_000  # by then an answer's preamble must have come
SLOWEST_ACK_NS = 44_000
LONGEST_FRAME_NS = 5_484_000
RTS_BYTES, CTS_BYTES, ACK_BYTES, BLOCK_ACK_BYTES = 20.0, 14.0, 14.0, 32.0
QOS_BYTES, DELIMITER_BYTES = 2, 4
MOST_PACKET_BYTES = 2304 + 28  # with the MAC's header and check sum

RESPONSE_TIMER, EXCHANGE_TIMER, ACCESS_TIMER, SCAN_TIMER, REVIEW_TIMER, TIMERS = range(6)

_CATEGORY = np.dtype([(name, "i8") for name in ("aifs_ns", "least_window", "most_window", "txop_ns")])
# By priority, from background to voice
EDCA = np.array(
    [
        (SIFS_NS + 7 * SLOT_NS, 15, 1023, 0),
        (SIFS_NS + 3 * SLOT_NS, 15, 1023, 0),
        (SIFS_NS + 2 * SLOT_NS, 7, 15, 3_008_000),
        (SIFS_NS + 2 * SLOT_NS, 3, 7, 1_504_000),
    ],
    _CATEGORY,
)
DCF = np.array([(SIFS_NS + 2 * SLOT_NS, 15, 1023, 0)] * len(EDCA), _CATEGORY)
