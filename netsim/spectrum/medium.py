"""The air in continuous time: frames start, overlap and end, and half-duplex radios hear them or not."""

import math
from typing import Any, NamedTuple

import numpy as np

from netsim.core.arrays import Ints, Records
from netsim.core.curve import Curve, constant_curve
from netsim.core.environment import NS_PER_S
from netsim.core.jit import prefetch, rules
from netsim.core.streams import uniform
from netsim.spectrum.audience import Audience, with_room
from netsim.spectrum.frames import (
    ARRIVED,
    COLLIDED,
    EVERYONE,
    FRAME,
    HEARING,
    RECEIVER_BUSY,
    TOO_WEAK,
    Ring,
    empty_ring,
    ring_with_room,
)
from netsim.spectrum.interference import Interference, interference_for, power_at
from netsim.spectrum.oqpsk import log_bit_success
from netsim.spectrum.reception import Receiver

ALL_CHANNELS = -1
_STRONGER = 1 + 1e-9  # so that rounding does not decide between equal powers
_CACHED_POWERS = 2_000_000  # as many as stay in the processor's cache
_RADIO = np.dtype([("deaf_until_ns", "i8"), ("tuned", "i4"), ("sent_on", "i4"), ("on", "?")], align=True)
_LOCK = np.dtype([("frame", "i8"), ("start_ns", "i8"), ("end_ns", "i8"), ("power_mw", "f8")])
_CHANNEL = np.dtype(
    [
        (name, "i8")
        for name in ("busy_until_ns", "longest", "last_start_ns", "earlier_until_ns", "blocked_until_ns")
    ]
)


@rules
class Medium(NamedTuple):
    ideal: bool  # the collision model: everyone hears everyone, and no powers are worked out
    receiver: Receiver
    bits_per_ns: float  # 0 unless frames are judged by bit errors
    log_bit_success: Curve
    audience: Audience
    interference: Interference
    frames: Ring
    hearings: Ring
    longest_ns: Ints  # one entry: the longest airtime or sensing so far, for which an ended frame is kept
    radios: Records
    locks: Records  # [node, channel]
    channels: Records

    def begin(
        self,
        sender: int,
        channel: int,
        now_ns: int,
        end_ns: int,
        key: int,
        power_scale: float,
        destination: int,
    ) -> int:
        """Put a frame on the air, and return its number."""
        frames, hearings, state = self.frames, self.hearings, self.channels[channel]
        self.longest_ns[0] = max(self.longest_ns[0], end_ns - now_ns)
        while (
            frames.span[0] < frames.span[1]
            and frames.numbered(frames.span[0])["end_ns"] <= now_ns - self.longest_ns[0]
        ):
            hearings.span[0] += frames.numbered(frames.span[0])["hearings"]
            frames.span[0] += 1
        number = frames.span[1]
        frames.span[1] += 1
        frame = frames.numbered(number)
        frame["sender"], frame["destination"], frame["channel"] = sender, destination, channel
        frame["start_ns"], frame["end_ns"], frame["key"], frame["power_scale"] = (
            now_ns,
            end_ns,
            key,
            power_scale,
        )
        frame["x_m"], frame["y_m"], frame["z_m"] = self.audience.places.place_of(sender, now_ns)
        radio = self.radios[sender]
        radio["deaf_until_ns"], radio["sent_on"] = max(radio["deaf_until_ns"], end_ns), channel

        # Any other frame still on the air overlaps the one that lasts longest, and is marked already.
        frame["overlapped"] = state["busy_until_ns"] > now_ns
        if frame["overlapped"]:
            frames.numbered(state["longest"])["overlapped"] = True
        if state["last_start_ns"] < now_ns:
            state["last_start_ns"], state["earlier_until_ns"] = now_ns, state["busy_until_ns"]
        if end_ns > state["busy_until_ns"]:
            state["busy_until_ns"], state["longest"] = end_ns, number

        frame["first_hearing"] = hearings.span[1]
        if not self.ideal:
            self.reach_listeners(frame, number)
        frame["hearings"] = hearings.span[1] - frame["first_hearing"]
        return int(number)

    def reach_listeners(self, frame: Any, number: int) -> None:
        audience, now_ns, destination = self.audience, frame["start_ns"], frame["destination"]
        at, scale = (frame["x_m"], frame["y_m"], frame["z_m"]), frame["power_scale"]
        unreached = destination != EVERYONE
        for place in range(audience.find(frame["sender"], at, now_ns, frame["key"], scale)):
            node, mean_mw = audience.nodes[place], audience.means_mw[place] * scale
            power_mw = mean_mw * audience.channel.fading.power_gain(uniform(frame["key"], node))
            intended = self.expects(node, mean_mw) if destination == EVERYONE else node == destination
            unreached &= not intended
            if self.receiver.bearable_mw(power_mw) < 0:
                if intended:
                    self.note_hearing(node, power_mw, TOO_WEAK, True)
                continue
            verdict = self.lock_on(node, frame, number, power_mw)
            if intended | (verdict == ARRIVED):
                self.note_hearing(node, power_mw, verdict, intended)
        if unreached:
            self.note_hearing(destination, 0.0, TOO_WEAK, True)

    def lock_on(self, node: int, frame: Any, number: int, power_mw: float) -> int:
        """ARRIVED if the node starts to decode this frame, which takes it from any other. Otherwise why not."""
        if not self.listens(node, frame):
            return RECEIVER_BUSY
        lock, now_ns = self.locks[node, frame["channel"]], frame["start_ns"]
        keeps = lock["power_mw"] * _STRONGER >= power_mw
        if self.receiver.locks_first:
            keeps |= lock["start_ns"] < now_ns
            keeps &= lock["start_ns"] >= self.radios[node]["deaf_until_ns"]
        if keeps & (lock["end_ns"] > now_ns):
            return self.lost_to_another()
        lock["frame"], lock["power_mw"] = number, power_mw
        lock["start_ns"], lock["end_ns"] = now_ns, frame["end_ns"]
        return ARRIVED

    def lost_to_another(self) -> int:
        """The verdict on a frame whose receiver decodes another."""
        return RECEIVER_BUSY if self.receiver.locks_first else COLLIDED

    def expects(self, node: int, mean_mw: float) -> bool:
        """Whether a broadcast with this mean power is intended for the node."""
        return bool((mean_mw >= self.receiver.neighbor_mw) & self.radios[node]["on"])

    def listens(self, node: int, frame: Any) -> bool:
        """Whether the node has been able to hear this frame from its start until now."""
        radio = self.radios[node]
        tuned = (radio["tuned"] == ALL_CHANNELS) | (radio["tuned"] == frame["channel"])
        return bool(radio["on"] & tuned & (radio["deaf_until_ns"] <= frame["start_ns"]))

    def note_hearing(self, node: int, power_mw: float, verdict: int, intended: bool) -> None:
        hearing = self.hearings.numbered(self.hearings.span[1])
        hearing["node"], hearing["power_mw"], hearing["verdict"], hearing["intended"] = (
            node,
            power_mw,
            verdict,
            intended,
        )
        self.hearings.span[1] += 1

    def finish(self, number: int) -> tuple[int, int]:
        """Judge a frame at its end. Returns the range of its hearings, which hold until the next call."""
        frame, hearings = self.frames.numbered(number), self.hearings
        jammed = self.channels[frame["channel"]]["blocked_until_ns"] > frame["start_ns"]
        first, end = frame["first_hearing"], frame["first_hearing"] + frame["hearings"]
        if self.ideal:
            destroyed, destination, first = (
                jammed or frame["overlapped"] > 0,
                frame["destination"],
                hearings.span[1],
            )
            only_one = destroyed and destination != EVERYONE
            for node in range(
                destination if only_one else 0, destination + 1 if only_one else len(self.radios)
            ):
                intended = self.radios[node]["on"] if destination == EVERYONE else node == destination
                verdict = COLLIDED if destroyed else ARRIVED if self.listens(node, frame) else RECEIVER_BUSY
                if node != frame["sender"]:
                    self.note_hearing(node, math.nan, verdict, intended)
            end, hearings.span[1] = hearings.span[1], first
            return first, end

        radius_m2 = -1.0
        for index in range(first, end):
            hearing = hearings.numbered(index)
            if hearing["verdict"] == ARRIVED:
                node = hearing["node"]
                if not self.listens(node, frame):
                    hearing["verdict"] = RECEIVER_BUSY
                elif self.locks[node, frame["channel"]]["frame"] != number:
                    hearing["verdict"] = self.lost_to_another()
                elif jammed:
                    hearing["verdict"] = COLLIDED
                elif frame["overlapped"] or self.bits_per_ns:
                    at = self.audience.places.place_of(node, frame["start_ns"])
                    radius_m2 = max(radius_m2, (at[0] - frame["x_m"]) ** 2 + (at[1] - frame["y_m"]) ** 2)
        if radius_m2 >= 0:
            self.interference.survey(self.frames, number, self.audience, radius_m2, self.receiver.noise_mw)
            if self.audience.known_mw.size > _CACHED_POWERS:
                self.fetch_powers(frame)
            for index in range(first, end):
                hearing = hearings.numbered(index)
                if hearing["verdict"] == ARRIVED:
                    hearing["verdict"] = self.judge_signal(frame, hearing["node"], hearing["power_mw"])
        return first, end

    def fetch_powers(self, frame: Any) -> None:
        """Start loading those from the frames close by to this one's receivers, which would else come one by one."""
        audience, interference = self.audience, self.interference
        at, slight_mw = (frame["x_m"], frame["y_m"]), audience.reach.slight_share * self.receiver.noise_mw / 2
        for place in range(interference.counts[0]):
            other = self.frames.numbered(interference.near[place]["frame"])
            if (
                audience.reach.expected_at((other["x_m"] - at[0]) ** 2 + (other["y_m"] - at[1]) ** 2)
                > slight_mw
            ):
                for index in range(frame["first_hearing"], frame["first_hearing"] + frame["hearings"]):
                    column = audience.column_of(other["sender"], self.hearings.numbered(index)["node"])
                    prefetch(audience.known_mw[other["sender"]], column)

    def judge_signal(self, frame: Any, node: int, signal_mw: float) -> int:
        noise_mw, by_bits = self.receiver.noise_mw, self.bits_per_ns > 0
        # The error curve has no threshold, but it is steep around a ratio of 1.
        bearable_mw = signal_mw / 2 if by_bits else self.receiver.bearable_mw(signal_mw)
        at = self.audience.places.place_of(node, frame["start_ns"])
        fatal_mw = math.inf if by_bits else bearable_mw
        if (
            not self.receiver.locks_first
        ):  # a stronger frame may have lost its own lock, and still be on the air
            fatal_mw = min(fatal_mw, signal_mw * _STRONGER)
        # In a crowded network only strong links survive, and rarely: they get no more leeway than weak ones.
        scale_mw = min(bearable_mw, noise_mw, signal_mw)
        bound_mw = self.interference.gather(self.frames, self.audience, node, at, scale_mw, fatal_mw)
        if bound_mw == math.inf:
            return COLLIDED
        if not by_bits and bound_mw <= bearable_mw:
            return ARRIVED
        peak_mw, integral = self.interference.sweep(signal_mw, noise_mw, self.log_bit_success)
        if not by_bits:
            return COLLIDED * (peak_mw > bearable_mw)
        log_draw = math.log(uniform(frame["key"], -2 - node)) / self.bits_per_ns
        if log_draw < integral:
            return ARRIVED
        alone = self.log_bit_success.value_at(signal_mw / noise_mw) * (frame["end_ns"] - frame["start_ns"])
        return COLLIDED if log_draw < alone else TOO_WEAK

    def sounds_busy_at(self, node: int, channel: int, since_ns: int, time_ns: int) -> bool:
        """Carrier sense, at any instant from `since_ns` on. A frame that starts at `time_ns` is not heard yet."""
        state = self.channels[channel]
        if state["blocked_until_ns"] > since_ns:
            return True
        occupied = (
            state["busy_until_ns"] if state["last_start_ns"] < time_ns else state["earlier_until_ns"]
        ) > since_ns
        if self.ideal or not occupied:
            return bool(occupied)
        at, partial = self.audience.places.place_of(node, time_ns), self.interference.near
        leeway = (self.audience.reach.slight_share * self.receiver.busy_mw) ** 2
        steady_mw, count = 0.0, 0
        for number in range(self.frames.span[0], self.frames.span[1]):
            frame = self.frames.numbered(number)
            if (frame["channel"] == channel) & (frame["start_ns"] < time_ns) & (since_ns < frame["end_ns"]):
                power_mw, leeway = power_at(self.audience, frame, node, at, leeway)
                if (frame["start_ns"] <= since_ns) & (time_ns <= frame["end_ns"]):
                    steady_mw += power_mw
                else:
                    partial[count]["frame"], partial[count]["power_mw"] = number, power_mw
                    count += 1
        return self.receiver.sounds_busy(steady_mw + self.peak_mw(partial, count, since_ns))

    def peak_mw(self, heard: Records, count: int, since_ns: int) -> float:
        """The greatest sum of `heard[:count]`, which are in the order of their starts. It comes at one of those."""
        peak_mw = 0.0
        for last in range(count):
            at_ns, total_mw = max(self.frames.numbered(heard[last]["frame"])["start_ns"], since_ns), 0.0
            for place in range(last + 1):
                lasts = self.frames.numbered(heard[place]["frame"])["end_ns"] > at_ns
                total_mw += heard[place]["power_mw"] * lasts
            peak_mw = max(peak_mw, total_mw)
        return peak_mw

    def needs_room(self) -> bool:
        return self.audience.needs_room() or not (
            self.frames.fits(1) & self.hearings.fits(len(self.radios) + 1)
        )


def make_medium(
    reception: str, channels: int, receiver: Receiver, bitrate_bps: float, audience: Audience, sensing_ns: int
) -> Medium:
    count, by_bits = len(audience.places.noted_m), reception == "oqpsk"
    radios, states = np.zeros(count, _RADIO), np.zeros(channels, _CHANNEL)
    radios["tuned"], radios["on"], states["last_start_ns"] = ALL_CHANNELS, True, -1
    return Medium(
        ideal=reception == "collision",
        receiver=receiver,
        bits_per_ns=by_bits * bitrate_bps / NS_PER_S,
        log_bit_success=log_bit_success() if by_bits else constant_curve(0),
        audience=audience,
        interference=interference_for(16),
        frames=empty_ring(FRAME),
        hearings=empty_ring(HEARING),
        longest_ns=np.full(1, sensing_ns),
        radios=radios,
        locks=np.zeros((count * (reception != "collision"), channels), _LOCK),
        channels=states,
    )


def medium_with_room(medium: Medium) -> Medium:
    """Compiled code cannot allocate, so its driver calls this whenever `needs_room` says so."""
    frames = ring_with_room(medium.frames, 1)
    return medium._replace(
        audience=with_room(medium.audience),
        interference=interference_for(len(frames.rows)),
        frames=frames,
        hearings=ring_with_room(medium.hearings, len(medium.radios) + 1),
    )
