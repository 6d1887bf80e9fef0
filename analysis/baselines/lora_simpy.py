"""Unconfirmed LoRa uplinks in bare SimPy, with netsim's rules and a process for each sensor."""

import math
import random

import simpy

from netsim.spectrum.chirps import DEMODULATORS, LEAST_SIR_DB, LEAST_SNR_DB

NOISE_MW = 10 ** ((-168 + 10 * math.log10(125e3)) / 10)
LEAST_MW = [NOISE_MW * 10 ** (snr_db / 10) for snr_db in LEAST_SNR_DB]
LEAST_SIR = [[10 ** (sir_db / 10) for sir_db in row] for row in LEAST_SIR_DB]
AIRTIMES_S = (0.056576, 0.102912, 0.185344, 0.370688, 0.741376, 1.318912)  # of 20 bytes


def survives(step, power_mw, gateway, start_s, others):
    for other_start_s, _, other_step, _ in others:
        at_s = max(other_start_s, start_s)
        sum_mw = sum(mw[gateway] for a, b, own, mw in others if own == other_step and a <= at_s < b)
        if sum_mw * LEAST_SIR[step][other_step] > power_mw:
            return False
    return True


def simulate(sensors_m, gateways_m, duration_s, rate_hz, channels=3, duty_cycle=0.01):
    """Returns the packets sent and delivered. The path loss is 7.7 dB at 1 m, with exponent 3.76."""
    env, draws, counts = simpy.Environment(), random.Random(1), [0, 0]
    on_air, demodulating = [{} for _ in range(channels)], [0] * len(gateways_m)

    def sensor(number, at_m):
        powers_mw = [10 ** ((14 - 7.7) / 10) * math.dist(at_m, there_m) ** -3.76 for there_m in gateways_m]
        step = sum(max(powers_mw) < 10 * least_mw for least_mw in LEAST_MW[:-1])
        in_reach = [gateway for gateway, power_mw in enumerate(powers_mw) if power_mw >= LEAST_MW[step]]
        airtime_s, arrival_s, free_s = AIRTIMES_S[step], 0.0, 0.0
        while True:
            arrival_s += draws.expovariate(rate_hz)
            start_s = max(arrival_s, free_s)
            yield env.timeout(start_s - env.now)
            frame, others = (start_s, start_s + airtime_s, step, powers_mw), []
            channel = on_air[int(draws.random() * channels)]
            for other, its_others in channel.values():
                others.append(other)
                its_others.append(frame)
            channel[number] = frame, others
            locked = [gateway for gateway in in_reach if demodulating[gateway] < DEMODULATORS]
            for gateway in locked:
                demodulating[gateway] += 1
            yield env.timeout(airtime_s)
            del channel[number]
            arrived = False
            for gateway in locked:
                demodulating[gateway] -= 1
                arrived = (
                    arrived or not others or survives(step, powers_mw[gateway], gateway, start_s, others)
                )
            counts[0] += 1
            counts[1] += arrived
            free_s = start_s + airtime_s / duty_cycle

    for number, at_m in enumerate(sensors_m):
        env.process(sensor(number, at_m))
    env.run(duration_s)
    return counts
