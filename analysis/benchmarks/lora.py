"""A day of LoRa: a thousand sensors beside a bare SimPy script, and a hundred thousand."""

import time

import netsim
from analysis.baselines.lora_simpy import simulate
from analysis.benchmarks.timing import faster, fresh_process, takes
from analysis.benchmarks.wifi import warm_run


def day(sensors, size_m, gateways_m):
    changes = {"groups.meters.count": sensors, "groups.gateways.positions_m": gateways_m}
    changes |= {"world.size_m": size_m, "channel.shadowing": None, "flows.readings.payload_bytes": 20}
    return changes | {"duration_s": 86400, "log.events": "none"}


def measure():
    gateways_m = [[1500, 2000, 15], [4500, 2000, 15]]
    town = netsim.load_scenario("lora_city", day(1000, [6000, 4000], gateways_m))
    summary, time_s = warm_run(town)
    sensors_m = netsim.run(town).table("agents")[["x_m", "y_m", "z_m"]].to_numpy()[:1000].tolist()
    started = time.process_time()
    sent, delivered = simulate(sensors_m, gateways_m, 86400, 0.00167)
    theirs_per_s = sent / (time.process_time() - started)
    assert abs(delivered / sent - summary["delivery_ratio"]) < 0.005
    yield faster("Packets of 1,000 LoRa sensors", summary["packets"] / time_s, "bare SimPy", theirs_per_s, 20)

    gateways_m = [[1500 + 3000 * column, 2000 + 4000 * row, 15] for column in range(5) for row in range(4)]
    city = day(100_000, [15_000, 16_000], gateways_m)
    time_s, peak_mb = fresh_process(f"import netsim; netsim.run(netsim.load_scenario('lora_city', {city}))")
    yield takes("A day of 100,000 sensors and 20 gateways", time_s, "s", 120)
    yield takes("Its memory", peak_mb, "MB", 2000)
