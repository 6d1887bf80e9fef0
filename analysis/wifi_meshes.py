"""python -m analysis.wifi_meshes prints the table of docs/routing.md: routed flows beside those of ns-3."""

from pathlib import Path

import pandas as pd

import netsim

LAYOUTS = Path(__file__).parent / "baselines" / "layouts"
REFERENCE = Path(__file__).parents[1] / "tests" / "reference" / "wifi_meshes_ns3.csv"
FIGURES = ["delivery_ratio", "mean_hops", "mean_delay_s"]


def reference_rows():
    """What analysis/baselines/wifi_ns3.cc gave, as the mean over the versions of ns-3."""
    table = pd.read_csv(REFERENCE).drop(columns=["ns3", "runs"])
    options = [column for column in table if column not in FIGURES]
    return list(table.groupby(options, as_index=False).mean().itertuples())


def mesh(row):
    """Flow k goes from node k to the kth from the end. In ns-3 the sources stop a second before the end."""
    return {
        "seed": 1,
        "duration_s": row.duration_s - 1,
        "warmup_s": row.warmup_s,
        "log": {"events": "none"},
        "motion": {"model": "trace", "file": str(LAYOUTS / f"{row.layout}.ns2")},
        "radio": {"standard": "802.11a"},
        "channel": {"path_loss": {"model": "log_distance", "exponent": 3, "reference_loss_db": 46.7}},
        "access": {"protocol": "wifi", "rate_bps": 6e6},
        "routing": {"protocol": row.routing},
        "traffic": {
            "source": list(range(row.flows)),
            "destination": [row.nodes - 1 - flow for flow in range(row.flows)],
            "model": row.model,
            "rate_hz": row.rate_hz,
            "payload_bytes": row.payload_bytes,
            "queue_packets": 50,
        },
    }


def measure(row, replications):
    """The means of `FIGURES`, over the runs that give them."""
    scenario = netsim.load_scenario(mesh(row))
    summaries = [netsim.run(scenario, replication=number).summary for number in range(replications)]
    return pd.DataFrame(summaries)[FIGURES].astype(float).mean()


if __name__ == "__main__":
    print("| Layout | Protocol | Delivery | ns-3 | Hops | ns-3 | Delay in ms | ns-3 |\n|" + " --- |" * 8)
    for row in reference_rows():
        ours = measure(row, replications=10)
        print(
            f"| `{row.layout}` | `{row.routing}` | {ours.delivery_ratio:.3f} | {row.delivery_ratio:.3f} "
            f"| {ours.mean_hops:.2f} | {row.mean_hops:.2f} "
            f"| {1e3 * ours.mean_delay_s:.2f} | {1e3 * row.mean_delay_s:.2f} |"
        )
