"""The recorder's modelled rig with a CR5, whose true motion is known at every instant."""

from types import SimpleNamespace

import numpy as np

from recorder_rig import START_NS, Camera, Rig

PERIOD_NS = 30_000_000
FEEDBACK_NS = 8_000_000
SEND_DELAY_NS = 1_000_000
UNIX_START_S = 1_800_000_000
LEAD_MM = 5.0


def seconds(time_ns):
    return (np.asarray(time_ns) - START_NS) / 1e9


def true_pose(time_ns):
    """mm and degrees. rx passes 180 after one second, and is not wrapped."""
    t = seconds(time_ns)
    return np.stack([100 + 40 * t, -400 + 10 * t, 300 - 20 * t, 170 + 10 * t, 12 + 0 * t, -30 + 0 * t], axis=-1)


def true_opening(time_ns):
    return np.clip(0.98 - 0.2 * (seconds(time_ns) - 0.2), 0.1, 0.98)


def quaternion(rx, ry, rz):
    """x y z w of Rz Ry Rx. Like a driver's, it has w >= 0, so its sign flips as rx passes 180."""
    halves = np.radians([rx, ry, rz]) / 2
    (cx, cy, cz), (sx, sy, sz) = np.cos(halves), np.sin(halves)
    xyzw = np.array(
        [
            sx * cy * cz - cx * sy * sz,
            cx * sy * cz + sx * cy * sz,
            cx * cy * sz - sx * sy * cz,
            cx * cy * cz + sx * sy * sz,
        ]
    )
    return xyzw if xyzw[3] >= 0 else -xyzw


def message(pose):
    return SimpleNamespace(
        position=SimpleNamespace(**dict(zip("xyz", pose[:3] / 1e3, strict=True))),
        orientation=SimpleNamespace(**dict(zip("xyzw", quaternion(*pose[3:]), strict=True))),
    )


class Cr5Rig(Rig):
    def __init__(self, data_root, size=(12, 16), **settings):
        super().__init__(data_root, robot="cr5", **settings)
        self.camera = Camera("AY3A131006E", 3_000_000, size=size)
        self.cameras = {"top": self.camera}
        self.gripper_period_ns = 95_000_000
        self._command = true_pose(START_NS)
        self.teleop.held |= {
            "control_period_s": PERIOD_NS / 1e9, "arm": "right_cr5", "takes_poses": True, "measures_gripper": True,
            "joint_names": [f"joint{n}" for n in range(1, 7)],
            "joint_lower_limits": [-3.0] * 6, "joint_upper_limits": [3.0] * 6,
        }  # fmt: skip

    def run(self, seconds, **fields):
        self.step(round(seconds * 1e9 / PERIOD_NS), **fields)

    def _next_sample(self, fields):
        self.now_ns = now_ns = self.now_ns + PERIOD_NS
        self.camera.run_until(now_ns)
        cycle = self.teleop.cycle(now_ns)
        feedback_ns, gripper_ns = now_ns - now_ns % FEEDBACK_NS, now_ns - now_ns % self.gripper_period_ns
        if cycle["command_sent"]:
            cycle["action_monotonic_ns"] = now_ns + SEND_DELAY_NS
            self._command = true_pose(now_ns + SEND_DELAY_NS) + np.array([LEAD_MM, 0, 0, 0, 0, 0])
        sec, nanosec = divmod(now_ns - START_NS, 10**9)
        cycle |= {
            "header": SimpleNamespace(stamp=SimpleNamespace(sec=UNIX_START_S + sec, nanosec=nanosec)),
            "q_actual": [0.01 * seconds(feedback_ns)] * 6, "q_target": cycle["q_target"][:6],
            "feedback_monotonic_ns": feedback_ns, "tcp_current": message(true_pose(feedback_ns)),
            "tcp_command": message(self._command),
            "gripper_monotonic_ns": gripper_ns, "gripper_state": float(true_opening(gripper_ns)),
        }  # fmt: skip
        return SimpleNamespace(**cycle | fields)
