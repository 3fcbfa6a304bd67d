"""Measures ServoP from the real teleop process while slow Modbus calls run; docs/cr5.md has the command."""

import json
import math
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from std_srvs.srv import Trigger

from act_lifecycle.dds import use_loopback
from cr5_teleop import cr5_rig
from isolation import claim_domain
from xr_rm_sim.robots.cr5.controller import Cr5Controller

SECONDS, MODBUS_S, LIMIT_MS = 30, 0.045, 2.0
TIMED_TELEOP = """
import json, sys, time
from xr_rm_teleop.nodes import single_arm_velocity_teleop
from xr_rm_teleop.robots.cr5 import arm as dobot_arm
spans, plain = [], dobot_arm.DobotArm.send
def timed(self, command):
    started_ns = time.monotonic_ns()
    sent = plain(self, command)
    spans.append((started_ns, time.monotonic_ns()))
    return sent
dobot_arm.DobotArm.send = timed
single_arm_velocity_teleop.main()
open(sys.argv[1], "w").write(json.dumps(spans))
"""


def main() -> int:
    use_loopback()
    with claim_domain() as domain, tempfile.TemporaryDirectory() as folder, Cr5Controller() as controller:
        os.environ["ROS_DOMAIN_ID"] = str(domain)
        spans_file = Path(folder) / "spans.json"
        controller.inject(modbus_delay_s=MODBUS_S)
        with cr5_rig(Path(folder), domain, controller, ("-c", TIMED_TELEOP, str(spans_file))) as rig:
            rig.sample_where(lambda sample: "act arm enable" in sample.fault, "the link")
            rig.peer.call(Trigger, "/xr_rm/right_cr5/enable", Trigger.Request())
            rig.sample_where(lambda sample: sample.gripper_state == 1, "the gripper")
            rig.grip()
            started_s = time.monotonic()
            while (elapsed_s := time.monotonic() - started_s) < SECONDS:
                rig.headset.speed_m_s = 0.05 * math.cos(elapsed_s)
                rig.headset.right["axis"] = [-math.sin(3 * elapsed_s), 0.0]
                time.sleep(0.05)
            rig.teleop.terminate()
            rig.teleop.wait(10)
        starts_ms, ends_ms = np.array(json.loads(spans_file.read_text())).T / 1e6
        since_ns = int(started_s * 1e9)
        arrivals_ms = np.array([entry.time_ns for entry in controller.received("ServoP")]) / 1e6
        calls = len(controller.received("GetHoldRegs", "SetHoldRegs", since_ns=since_ns))
    print(f"{len(starts_ms)} targets; Modbus was busy for {calls * MODBUS_S / SECONDS:.0%} of the time ({calls} calls)")
    rows = {"send": ends_ms - starts_ms, "until read": arrivals_ms - starts_ms, "period": np.diff(arrivals_ms)}
    for name, values in rows.items():
        print(
            f"{name:10}  median {np.median(values):.2f}  p99 {np.percentile(values, 99):.2f}  most {max(values):.2f} ms"
        )
    return int(np.percentile(rows["send"], 99) >= LIMIT_MS)


if __name__ == "__main__":
    sys.exit(main())
