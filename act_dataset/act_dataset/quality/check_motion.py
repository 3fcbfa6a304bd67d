"""Jumps, speed and workspace. Their limits belong to a rig, so exceeding one is only a warning."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from act_dataset.finding import Finding
from act_dataset.layouts.detection import LayoutKind
from act_dataset.layouts.joint import TOOL_POSE, TOOL_TARGET
from act_dataset.reader import Episode
from act_dataset.robots import ROBOTS

# A rig drives right at its speed limit and along the edge of its workspace, and a sample's time is not exact.
_SPEED_ALLOWANCE = 1.25
_WORKSPACE_ALLOWANCE_MM = 2.0


@dataclass(frozen=True)
class MotionLimits:
    """A jump is the change from one sample to the next."""

    max_jump_mm: float = 50.0
    max_jump_deg: float = 10.0
    max_gripper_jump: float = math.inf
    max_speed_mm_s: float = math.inf
    max_joint_speed_rad_s: float = math.inf
    workspace_mm: tuple[float, ...] = (-math.inf, math.inf) * 3
    """The least and greatest x, then y, then z."""

    @classmethod
    def of(cls, episode: Episode, overrides: Mapping[str, Any]) -> "MotionLimits":
        """The caller's limits, else those of the rig that recorded the file, else the robot's defaults."""
        attributes = episode.attributes
        stated: dict[str, Any] = {}
        if "max_tcp_speed" in attributes:
            stated["max_speed_mm_s"] = float(attributes["max_tcp_speed"]) * 1e3
        if "max_joint_speed" in attributes:
            stated["max_joint_speed_rad_s"] = float(attributes["max_joint_speed"])
        if "workspace_min" in attributes and "workspace_max" in attributes:
            corners_m = np.array([attributes["workspace_min"], attributes["workspace_max"]], float)
            stated["workspace_mm"] = tuple(corners_m.T.reshape(6) * 1e3)
        defaults = ROBOTS.get(episode.robot.name, episode.robot).motion_limits
        return cls(**{**defaults, **stated, **overrides})


def motion_warnings(episode: Episode, limits: MotionLimits) -> Iterator[Finding]:
    robot, times_s = episode.robot, episode.sample_times_s
    angles = [dim for dim in robot.arm_dims if robot.units[dim] != "mm"]
    in_radians = robot.units[angles[0]] == "rad"
    turns = np.maximum(_steps(episode.state[:, angles]), _steps(episode.action[:, angles])).max(axis=1)
    yield from _peak("rotation_jump", np.degrees(turns) if in_radians else turns, limits.max_jump_deg, " deg")
    if not robot.binary_gripper:
        # Only the measured opening: a command may well step.
        opening_steps = _steps(episode.state[:, robot.gripper_dims]).max(axis=1)
        yield from _peak("gripper_jump", opening_steps, limits.max_gripper_jump, "")
    if in_radians:
        speeds = _rates(episode.action[:, angles], times_s).max(axis=1)
        yield from _peak("joint_speed", speeds, limits.max_joint_speed_rad_s, " rad/s", _SPEED_ALLOWANCE)

    if robot.cartesian:
        measured_mm, target_mm = episode.state[:, :3], episode.action[:, :3]
    elif episode.layout.kind is LayoutKind.JOINT:
        measured_mm, target_mm = (episode[path][:, :3].astype(float) * 1e3 for path in (TOOL_POSE, TOOL_TARGET))
    else:
        return
    jumps_mm = np.maximum(*(np.linalg.norm(_steps(path), axis=1) for path in (measured_mm, target_mm)))
    yield from _peak("position_jump", jumps_mm, limits.max_jump_mm, " mm")
    speeds = np.linalg.norm(_rates(measured_mm, times_s), axis=1)
    allowance = _SPEED_ALLOWANCE if "max_tcp_speed" in episode.attributes else 1
    yield from _peak("tool_speed", speeds, limits.max_speed_mm_s, " mm/s", allowance)
    for axis, name in enumerate("xyz"):
        low, high = limits.workspace_mm[2 * axis : 2 * axis + 2]
        values = np.concatenate([measured_mm[:, axis], target_mm[:, axis]])
        beyond = np.maximum(low - values, values - high)
        if beyond[worst := beyond.argmax()] > _WORKSPACE_ALLOWANCE_MM:
            where = f"{name} {values[worst]:.0f} mm at sample {worst % episode.count}"
            yield Finding("outside_workspace", f"{where}, limits {low:g} to {high:g}")


def _steps(values: NDArray[Any]) -> NDArray[np.float64]:
    return abs(np.diff(values.astype(float), axis=0))


def _rates(values: NDArray[Any], times_s: NDArray[np.float64]) -> NDArray[np.float64]:
    """Over three intervals, so that one late reading is not mistaken for speed. Row i ends at sample i + 1."""
    start = np.maximum(np.arange(1, len(values)) - 3, 0)
    seconds = np.maximum(times_s[1:] - times_s[start], 1e-3)
    return np.asarray(abs(values[1:].astype(float) - values[start]) / seconds[:, None])


def _peak(reason: str, values: NDArray[Any], limit: float, unit: str, allowance: float = 1) -> Iterator[Finding]:
    if over := int((values > limit * allowance).sum()):
        worst = int(np.nanargmax(values))
        others = f"; {over} samples over" if over > 1 else ""
        yield Finding(reason, f"{values[worst]:.4g}{unit} at sample {worst + 1}, limit {limit:g}{others}")
