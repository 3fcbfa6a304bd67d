"""Smooth tool paths through the QP and the limiter, on a handed clock."""

import math
from dataclasses import dataclass

import numpy as np

from xr_rm_teleop.control.geometry import Pose, from_rotation_vector
from xr_rm_teleop.control.kinematics import Kinematics
from xr_rm_teleop.control.limiter import Limiter

SIZE_M, SIZE_RAD, DURATION_S = 0.10, math.radians(15), 6.0
FLIP_DEG = 120  # of any wrist joint, from its start


def smallest_step_kinematics(settings):
    """The baseline: the same QP with no posture."""
    robot = settings.description
    return Kinematics(robot.urdf(settings.variant, settings.tool_length_m), robot.elbow, robot.clearances)


def eased(seconds, rate_hz):
    """From 0 to 1 with the least jerk."""
    time = np.linspace(0, 1, round(seconds * rate_hz))
    return time**3 * (10 - 15 * time + 6 * time**2)


def closed_path(seed, rate_hz):
    """Rows of a shift and a rotation vector. The loop goes as far as SIZE_M and SIZE_RAD from its start."""
    angle = 2 * np.pi * eased(DURATION_S, rate_hz)
    waves = np.column_stack((np.sin(angle), 1 - np.cos(angle), np.sin(2 * angle) / 3, (1 - np.cos(2 * angle)) / 3))
    path = waves @ np.random.default_rng(seed).normal(size=(4, 6))
    for part, size in ((path[:, :3], SIZE_M), (path[:, 3:], SIZE_RAD)):
        part *= size / np.linalg.norm(part, axis=1).max()
    return path


@dataclass(frozen=True)
class Motion:
    joints_deg: np.ndarray
    error_mm: np.ndarray
    """From each command to that cycle's target, so lag counts."""
    error_deg: np.ndarray
    rate_hz: float

    @property
    def change_deg(self):
        return np.abs(self.joints_deg[-1] - self.joints_deg[0]).max()

    @property
    def swing_deg(self):
        """The farthest that each joint went from its start."""
        return np.abs(self.joints_deg - self.joints_deg[0]).max(axis=0)

    @property
    def jerk_rad_s3(self):
        return rms(np.diff(np.radians(self.joints_deg), 3, axis=0)) * self.rate_hz**3


def rms(values):
    return math.sqrt(np.mean(np.square(values)))


def follow(settings, kinematics, start_deg, path, rest_s=0.3):
    """`path` is relative to the tool's pose at the start. Its last row is held for `rest_s`."""
    limiter = Limiter(settings, kinematics)
    limiter.place(np.radians(start_deg))
    start, joints, errors = limiter.command.tcp, [limiter.command.q], []
    for row in (*path, *[path[-1]] * round(rest_s * settings.control_rate_hz)):
        target = Pose(start.position + row[:3], from_rotation_vector(row[3:]) @ start.rotation)
        goal = kinematics.solve(limiter.planned.q, limiter.limit_pose(target), limiter.lower, limiter.upper)
        command = limiter.toward(goal, sliding=True)
        joints.append(command.q)
        errors.append(command.tcp.distance_to(target))
    error_m, error_rad = np.transpose(errors)
    return Motion(np.degrees(joints), error_m * 1000, np.degrees(error_rad), settings.control_rate_hz)
