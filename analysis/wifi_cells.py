"""The scenarios that analysis/baselines/wifi_ns3.cc runs, for the validation, the benchmark and the tests."""

import numpy as np
from scipy import optimize

HIDDEN_PAIR_M = [[0, 0], [90, 0], [45, 0]]


def ring_m(stations, radius_m=2.0):
    """The last place is the middle."""
    angles = 2 * np.pi * np.arange(stations) / stations
    return [*(radius_m * np.column_stack([np.cos(angles), np.sin(angles)])).tolist(), [0, 0]]


def cell(positions_m, duration_s, warmup_s=0.0, standard="802.11a", flow=None, **access):
    """All send to the last. By default they are saturated."""
    return {
        "seed": 1,
        "duration_s": duration_s,
        "warmup_s": warmup_s,
        "log": {"events": "none"},
        "agents": {"positions_m": positions_m},
        "radio": {"standard": standard},
        "channel": {"path_loss": {"model": "log_distance", "exponent": 3, "reference_loss_db": 46.7}},
        "access": {"protocol": "wifi", **access},
        "traffic": {"destination": len(positions_m) - 1, "payload_bytes": 1472, **(flow or {})},
    }


def reference_cell(row):
    """For a row of tests/reference/wifi_cells_ns3.csv. There the sources stop a second before the end."""
    return cell(
        HIDDEN_PAIR_M if row.layout == "hidden" else ring_m(row.stations),
        row.duration_s - 1,
        row.warmup_s,
        row.standard,
        {"model": "poisson", "rate_hz": row.rate_hz, "queue_packets": row.queue_packets},
        rate_bps=row.mbps * 1e6,
        rts=bool(row.rts),
    )


def bianchi_bps(stations, success_s, collision_s, payload_bytes=1472, attempts=7):
    """Saturation goodput by Bianchi's model (IEEE JSAC 18, 2000), with a limit on attempts."""
    stages = np.arange(attempts)
    mean_slots = (np.minimum(16 * 2**stages, 1024) + 1) / 2

    def sends(collides):
        return np.sum(collides**stages) / np.sum(collides**stages * mean_slots)

    chance = sends(optimize.brentq(lambda p: 1 - (1 - sends(p)) ** (stations - 1) - p, 0, 1))
    idle, success = (1 - chance) ** stations, stations * chance * (1 - chance) ** (stations - 1)
    return (
        8 * payload_bytes * success / (idle * 9e-6 + success * success_s + (1 - idle - success) * collision_s)
    )
