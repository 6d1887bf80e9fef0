"""Scenarios whose links reach exactly `RANGE_M`, and their graphs by an independent computation."""

import math

import numpy as np
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

import netsim

RANGE_M = 50
PROTOCOLS = ["ideal", "olsr", "aodv", "tree", "epidemic"]
# TDMA has no collisions, so every loss is the routing's.
DISK = {
    "radio": {"tx_power_dbm": 0, "noise_dbm": -50 - 30 * math.log10(RANGE_M), "threshold_db": 10},
    "channel": {"path_loss": {"model": "log_distance", "exponent": 3.0, "reference_loss_db": 40}},
    "access": {"protocol": "tdma"},
}


def scenario(protocol, positions_m, traffic, changed=None, **tables):
    """`changed` has dotted keys."""
    placed = {"agents": {"positions_m": np.asarray(positions_m, float).tolist()}} if len(positions_m) else {}
    given = {
        "duration_s": 60,
        "routing": {"protocol": protocol},
        "traffic": {"model": "periodic", "rate_hz": 1} | traffic,
    }
    return netsim.load_scenario(DISK | placed | given | tables, changed or {})


def chain(nodes):
    return [[40 * node, 0] for node in range(nodes)]


def hops_between(positions_m):
    return shortest_path(cdist(positions_m, positions_m) <= RANGE_M, unweighted=True)


def connected_layout(seed, nodes, side_m):
    random = np.random.default_rng(seed)
    while True:
        positions_m = random.uniform(0, side_m, (nodes, 2))
        if np.isfinite(hops_between(positions_m)).all():
            return positions_m


def fates(run):
    """A row for each packet and receiver, with when the packet arose."""
    packets = run.table("packet").rename(columns={"agent": "origin", "time_s": "made_s"})
    return packets[["origin", "packet", "made_s"]].merge(run.table("outcome"), on=["origin", "packet"])
