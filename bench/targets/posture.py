"""Whether the joints come back when the tool does, beside the same QP with no posture."""

import numpy as np

from closed_paths import FLIP_DEG, closed_path, eased, follow, rms, smallest_step_kinematics
from targets.row import Row, figure
from teleop_bench import rig_settings
from xr_rm_sim.robots.catalog import find_robot
from xr_rm_teleop.robots.drivers import arm_kinematics

RM75 = {"home_deg": find_robot("rm75").home_deg, "tool_length_m": 0.16}
CR5 = {"robot": "cr5", "variant": "", "home_deg": find_robot("cr5").home_deg, "tool_length_m": 0.16}
AT_HOME, AWAY = (0, 0, 0, 0, 0, 0), (0.08, 0.12, -0.05, 0, 0.3, 0.3)
STARTS = (
    ("RM75, simulator's home", RM75, AT_HOME, 200),
    ("RM75, driven to a straight wrist", RM75, AWAY, 30),
    ("RM75, tool down", RM75 | {"home_deg": [0, 20, 0, 90, 0, 70, 0]}, AT_HOME, 30),
    ("CR5, simulator's home", CR5, AT_HOME, 200),
    ("CR5, tool down", CR5 | {"home_deg": [0, 0, -90, 0, 90, 0]}, AT_HOME, 30),
)
FIGURES = (("position error", "error_mm", "mm"), ("angle error", "error_deg", "°"), ("jerk", "jerk_rad_s3", "rad/s³"))
# Six joints leave no choice, so both solvers give the same figures, but for rounding.
SAME = 1.01


def closed_paths(_folder):
    for name, changes, away, count in STARTS:
        settings = rig_settings(**changes)
        ours, base = (_motions(settings, build, away, count) for build in (arm_kinematics, smallest_step_kinematics))
        changes_deg, base_deg = ([motion.change_deg for motion in motions] for motions in (ours, base))
        note = f"median {np.median(changes_deg):.2f}; no posture: {max(base_deg):.1f}, median {np.median(base_deg):.2f}"
        yield Row(f"{name}: largest joint change, {count} paths", max(changes_deg), "°", "≤", 5, note)
        yield Row(f"{name}: wrist flips", _flips(ours), "", "≤", 0, f"no posture: {_flips(base)}")
        for what, field, unit in FIGURES:
            value, limit = (rms([getattr(motion, field) for motion in motions]) for motions in (ours, base))
            yield Row(f"{name}: {what}, RMS", value, unit, "≤", limit * SAME, f"no posture: {figure(limit)}")


def _motions(settings, build, away, count):
    rate_hz = settings.control_rate_hz
    start_deg = follow(settings, build(settings), settings.home_deg, np.outer(eased(3, rate_hz), away)).joints_deg[-1]
    return [follow(settings, build(settings), start_deg, closed_path(seed, rate_hz)) for seed in range(count)]


def _flips(motions):
    return sum(motion.swing_deg[-3:].max() > FLIP_DEG for motion in motions)
