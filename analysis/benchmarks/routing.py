"""Routed flows over Wi-Fi beside ns-3, which needs what the `wifi` benchmark does, and a thousand nodes."""

import json
import subprocess
import tempfile
from pathlib import Path

from analysis.benchmarks.timing import faster, fresh_process, takes
from analysis.benchmarks.wifi import MODULES, SOURCE, warm_run
from analysis.wifi_meshes import LAYOUTS, mesh, reference_rows

TARGETS = {"mesh50": 50, "mesh200": 150}
# At the density and the speed of mesh200
THOUSAND = {
    "duration_s": 60,
    "world": {"size_m": [805, 805]},
    "agents": {"count": 1000},
    "motion": {"model": "random_waypoint", "speed_m_per_s": 1.5},
}


def ns3_seconds(program, row):
    """Of processor time, without its set-up."""
    options = {
        "trace": LAYOUTS / f"{row.layout}.ns2",
        "nodes": row.nodes,
        "flows": row.flows,
        "routing": row.routing,
    }
    options |= {
        "payload": row.payload_bytes,
        "hz": row.rate_hz,
        "duration": row.duration_s,
        "warmup": row.warmup_s,
    }
    printed = subprocess.check_output([program, *(f"--{key}={value}" for key, value in options.items())])
    return json.loads(printed)["cpu_s"]


def thousand_nodes():
    row = next(row for row in reference_rows() if (row.layout, row.routing) == ("mesh200", "aodv"))
    return mesh(row._replace(nodes=1000)) | THOUSAND


def measure():
    with tempfile.TemporaryDirectory() as folder:
        program, libraries = Path(folder) / "ns3", [f"-lns3-{name}" for name in MODULES]
        subprocess.run(["g++", "-O2", "-std=c++17", SOURCE, "-o", program, *libraries], check=True)
        for row in reference_rows():
            if row.layout in TARGETS:
                ours_per_s = (row.duration_s - 1) / warm_run(mesh(row))[1]
                theirs_per_s = row.duration_s / ns3_seconds(program, row)
                work = f"Simulated seconds of {row.nodes} walking nodes, `{row.routing}`"
                yield faster(work, ours_per_s, "ns-3", theirs_per_s, TARGETS[row.layout])
    work, scenario = "1,000 walking nodes, `aodv`, 40 flows", thousand_nodes()
    yield faster(
        f"Simulated seconds of {work}", scenario["duration_s"] / warm_run(scenario)[1], "real time", 1, 1
    )
    yield takes(work, fresh_process(f"import netsim; netsim.run({scenario!r})")[1], "MB", 2000)
