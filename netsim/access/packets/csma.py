"""Unslotted CSMA/CA, with the timing of IEEE 802.15.4 (2006, section 7.5.1.4)."""

from typing import Literal, Self

from pydantic import model_validator

from netsim.access.packets import mac
from netsim.access.packets.mac import CHANNEL, OWN, UNICAST, Framing, Mac, PacketAccess, compile_mac, wait
from netsim.core.arrays import Ints
from netsim.core.environment import to_ns
from netsim.core.errors import InputError
from netsim.core.settings import Duration, Whole, setting
from netsim.core.streams import below

# By the bit rates of the standard's BPSK and O-QPSK radios
BITS_PER_SYMBOL = {20_000.0: 1, 40_000.0: 1, 100_000.0: 4, 250_000.0: 4}
# In symbols
BACKOFF_PERIOD, ASSESSMENT, TURNAROUND, SHORT_SPACING, LONG_SPACING = 20, 8, 12, 12, 40
# On the air, with the 6 bytes of the physical header
ACK_BYTES, MOST_BYTES_FOR_SHORT_SPACING, MOST_BYTES = 11, 24, 133

_SYMBOL_NS, _CHANNELS, _MIN_EXPONENT, _MAX_EXPONENT, _MAX_BACKOFFS, _MAX_RETRIES, _ACK_NS, _SPACING = range(8)
_PHASE, _BACKOFFS, _RETRIES = range(OWN, OWN + 3)
_BACKING_OFF, _TURNING, _AWAITING_ACK, _SPACING_OUT = range(4)


def _react(parameters: Ints, state: Ints, event: int, now_ns: int, key: int) -> int:
    symbol_ns, phase = parameters[_SYMBOL_NS], state[_PHASE]
    if event == mac.PACKET:
        state[CHANNEL], state[_BACKOFFS], state[_RETRIES] = below(key, 0, parameters[_CHANNELS]), 0, 0
    elif event == mac.BUSY:
        state[_BACKOFFS] += 1
        if state[_BACKOFFS] > parameters[_MAX_BACKOFFS]:
            return mac.GIVE_UP
    elif event == mac.CLEAR:
        state[_PHASE] = _TURNING
        return wait(state, TURNAROUND * symbol_ns)
    elif event == mac.SENT and state[UNICAST] and parameters[_ACK_NS]:
        state[_PHASE] = _AWAITING_ACK
        return wait(state, (BACKOFF_PERIOD + TURNAROUND) * symbol_ns + parameters[_ACK_NS])
    elif event != mac.TIMER:  # sent with no answer due, or acknowledged
        state[_PHASE] = _SPACING_OUT
        return wait(state, parameters[_SPACING] * symbol_ns)
    elif phase == _BACKING_OFF:
        return mac.SENSE
    elif phase == _TURNING:
        return mac.SEND
    elif phase == _SPACING_OUT or state[_RETRIES] == parameters[_MAX_RETRIES]:
        return mac.DONE
    else:  # no acknowledgment came
        state[_BACKOFFS], state[_RETRIES] = 0, state[_RETRIES] + 1
    state[_PHASE] = _BACKING_OFF
    exponent = min(parameters[_MIN_EXPONENT] + state[_BACKOFFS], parameters[_MAX_EXPONENT])
    return wait(state, (below(key, 1, 1 << exponent) * BACKOFF_PERIOD + ASSESSMENT) * symbol_ns)


class CsmaSettings(PacketAccess):
    """Back off at random, sense, and send if the channel is clear. The defaults are the standard's."""

    protocol: Literal["csma"]
    min_backoff_exponent: Whole = setting(3, "macMinBE.", ge=0, le=20)
    max_backoff_exponent: Whole = setting(5, "macMaxBE.", ge=0, le=20)
    max_backoffs: Whole = setting(
        4, "macMaxCSMABackoffs: one more busy channel is an access failure.", ge=0, le=1000
    )
    acknowledge: bool = setting(True, "Whether unicast frames are acknowledged, and sent again if not.")
    max_retries: Whole = setting(3, "macMaxFrameRetries.", ge=0, le=1000)
    symbol_s: Duration | None = setting(
        None,
        "The unit of all waits. By default the standard's, which has one only for its own rates and sizes.",
    )

    @model_validator(mode="after")
    def _exponents_rise(self) -> Self:
        if self.min_backoff_exponent > self.max_backoff_exponent:
            raise InputError("min_backoff_exponent: must be at most max_backoff_exponent")
        return self

    def build(self, framing: Framing) -> Mac:
        symbol_ns = self._symbol_ns(framing)
        ack_ns = max(to_ns(8 * ACK_BYTES / framing.bitrate_bps), 1) * self.acknowledge
        spacing = SHORT_SPACING if framing.packet_bytes <= MOST_BYTES_FOR_SHORT_SPACING else LONG_SPACING
        exponents = self.min_backoff_exponent, self.max_backoff_exponent
        limits = self.max_backoffs, self.max_retries
        built = compile_mac(_react, [symbol_ns, framing.channels, *exponents, *limits, ack_ns, spacing])
        return built._replace(
            ack_gap_ns=TURNAROUND * symbol_ns, ack_ns=ack_ns, sensing_ns=ASSESSMENT * symbol_ns
        )

    def least_packets_per_s(self, framing: Framing, senders: int) -> float:
        """As if one node sent alone, with every retry and the longest first back-off."""
        symbols = (2**self.min_backoff_exponent + 1) * BACKOFF_PERIOD + TURNAROUND + LONG_SPACING
        attempt_s = framing.airtime_s + 8 * ACK_BYTES / framing.bitrate_bps
        attempt_s += symbols * self._symbol_ns(framing) / 1e9
        return float(min(senders, 1) / (attempt_s * (1 + self.max_retries * self.acknowledge)))

    def _symbol_ns(self, framing: Framing) -> int:
        if self.symbol_s is not None:
            return to_ns(self.symbol_s)
        mend = "or for a radio of your own, give its timing as access.symbol_s"
        if framing.bitrate_bps not in BITS_PER_SYMBOL:
            raise InputError(
                'radio.bitrate_bps: "csma" is IEEE 802.15.4, not Wi-Fi, and has no timing at '
                f"{framing.bitrate_bps:g} bit/s; use 20e3, 40e3, 100e3 or 250e3, {mend}"
            )
        if framing.packet_bytes > MOST_BYTES:
            raise InputError(
                f'traffic.packet_bytes: "csma" is IEEE 802.15.4, whose frames have at most {MOST_BYTES} bytes '
                f"on the air; shorten them, {mend}"
            )
        return to_ns(BITS_PER_SYMBOL[framing.bitrate_bps] / framing.bitrate_bps)
