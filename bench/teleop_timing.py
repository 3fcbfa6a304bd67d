"""Measures the timing of teleop on the emulated controller; docs/teleop.md has the command."""

import json
import math
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from act_lifecycle.dds import use_loopback
from isolation import claim_domain
from teleop_bench import HOME_DEG
from teleop_processes import on_controller, teleop_rig
from xr_rm_sim.robots.rm75.controller import Rm75Controller

SECONDS = 20
FLOOD_COPIES = 115  # of each packet, which makes 10,000 a second
CYCLE, LATENCY = "cycle, from taking input to having published", "UDP packet to the controller"
# The arm slides along the fence for over a third of the time.
OBSTACLES = {
    "fence": {"shape": "box", "centre_m": [0.3, 0.19, 0.4], "size_m": [1.2, 0.1, 0.8]},
    "post": {"shape": "cylinder", "centre_m": [0.3, -0.3, 0.5], "radius_m": 0.02, "length_m": 1.0},
    "table": {"shape": "plane", "point_m": [0, 0, 0], "normal": [0, 0, 1]},
}
# The real entry point; the pacer is asked for the next start as soon as a cycle has published.
TIMED_TELEOP = """
import json, sys, time
from xr_rm_teleop.control import pacing
from xr_rm_teleop.nodes import single_arm_velocity_teleop
spans, plain = [], pacing.Pacer.next_start_ns
def timed(self, started_ns, *rest):
    spans.append((started_ns, time.monotonic_ns(), time.thread_time_ns()))
    return plain(self, started_ns, *rest)
pacing.Pacer.next_start_ns = timed
single_arm_velocity_teleop.main()
json.dump(spans, open(sys.argv[sys.argv.index("--params-file") + 1] + ".spans", "w"))
"""


def measure(rig, controller, folder, copies):
    rig.drive()
    rig.headset.awake = False
    processes = {"teleop": psutil.Process(rig.teleop.pid), "receiver": psutil.Process(rig.receiver.pid)}
    for process in processes.values():
        process.cpu_percent()
    began_ns, sent_ns, (x, y, _) = time.monotonic_ns(), {}, rig.headset.right["pos"]
    for index in range(SECONDS * 87):  # not 90 a second, so that packets meet every phase of the cycle
        time.sleep(max(began_ns + index * 1e9 / 87 - time.monotonic_ns(), 0) / 1e9)
        z = index * 1e-9  # names the packet
        packet = rig.headset.right | {"pos": [x + 0.08 * math.sin(index / 40), y, z]}
        sent_ns[z] = time.monotonic_ns()
        for data in [json.dumps(rig.headset.left).encode()] + [json.dumps(packet).encode()] * copies:
            rig.headset.udp.sendto(data, rig.headset.address)
    ended_ns = time.monotonic_ns()
    print("CPU:", ", ".join(f"{name} {process.cpu_percent():.1f}%" for name, process in processes.items()))
    rig.teleop.terminate()
    rig.teleop.wait(10)

    spans = np.array(json.loads((folder / "right_arm_teleop.yaml.spans").read_text()))
    spans = spans[(spans[:, 0] > began_ns) & (spans[:, 0] < ended_ns)]
    print(f"rate: {1e9 / np.diff(spans[:, 0]).mean():.2f} Hz")
    print(f"at an obstacle: {np.mean([bool(sample.obstacle) for sample in rig.samples]):.0%} of the cycles")
    commands = zip([s for s in rig.samples if s.command_sent], controller.received("movej_canfd"), strict=True)
    latencies = [got.time_ns - sent_ns.pop(z) for s, got in commands if (z := s.right_pose.position.z) and z in sent_ns]
    return {
        CYCLE: spans[:, 1] - spans[:, 0],
        "CPU time of a cycle": np.diff(spans[:, 2]),
        "period error": np.abs(np.diff(spans[:, 0]) - 1e9 / 90),
        LATENCY: latencies,
    }


def run(copies=1):
    """Times in ns, by name."""
    with claim_domain() as domain, tempfile.TemporaryDirectory() as folder, Rm75Controller(HOME_DEG) as controller:
        os.environ["ROS_DOMAIN_ID"] = str(domain)
        changes = on_controller(controller.port) | {"obstacles": OBSTACLES}
        with teleop_rig(Path(folder), domain, ("-c", TIMED_TELEOP), **changes) as rig:
            return measure(rig, controller, Path(folder), copies)


if __name__ == "__main__":
    use_loopback()
    for name, times_ns in run(FLOOD_COPIES if "--flood" in sys.argv else 1).items():
        print(f"{name}: median {np.median(times_ns) / 1e6:.2f} ms, p99 {np.percentile(times_ns, 99) / 1e6:.2f} ms")
