"""Loads an episode for replay, and checks that a rig can replay it. No ROS import."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from act_dataset.finding import DataError
from act_dataset.layouts.detection import LayoutKind
from act_dataset.layouts.joint import TOOL_TARGET
from act_dataset.printable import printable
from act_dataset.quality.check import check_file
from act_dataset.reader import open_episode
from act_dataset.robots import Robot
from act_dataset.samples import robot_of
from act_dataset.trajectories import si_poses
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.control_sample import ControlSample

_JUMPS = ("position_jump", "rotation_jump")
# An episode may run right at its rig's speed limit and along its workspace bounds, and a sample's time is not exact.
_SPEED_ALLOWANCE = 1.1
_WORKSPACE_ALLOWANCE_M = 0.002
_JOINT_ALLOWANCE_RAD = 1e-4


@dataclass(frozen=True, eq=False)
class ReplayEpisode:
    robot: Robot
    arm: str
    simulated: bool
    times_s: NDArray[np.float64]
    actions: NDArray[np.float32]
    tcp: NDArray[np.float64]
    """Where each action put the tool: x y z in metres, then qx qy qz qw."""


def load_replay_episode(path: Path) -> ReplayEpisode:
    """Refuses a file that fails `act-data check`. Also refuses a pose jump, which is only a warning there."""
    try:
        with open_episode(path) as episode:
            robot = episode.robot
            if not robot.cartesian and episode.layout.kind is not LayoutKind.JOINT:
                raise DataError("other_robot", f"its robot is {robot.name}, and the file has no tool poses to check")
            verdict = check_file(path)
            if faults := [*verdict.findings, *(each for each in verdict.warnings if each.reason in _JUMPS)]:
                raise DataError(faults[0].reason, f"{faults[0]}; `act-data check` shows all that is wrong")
            tcp = si_poses(episode.action) if robot.cartesian else episode[TOOL_TARGET].astype(float)
            if not (np.isfinite(tcp).all() and (abs(np.linalg.norm(tcp[:, 3:], axis=1) - 1) < 0.01).all()):
                raise DataError("bad_layout", "/debug/tcp/final_target_pose holds something that is not a pose")
            arm = str(episode.attributes.get("arm", f"right_{robot.name}"))
            return ReplayEpisode(episode.robot, arm, episode.simulated, episode.sample_times_s, episode.action, tcp)
    except DataError as error:
        raise Refusal(printable(f"cannot replay {path}: {error}")) from None


def require_compatible(episode: ReplayEpisode, sample: ControlSample, rate: float) -> None:
    """Refuse an episode that this sample's rig cannot follow, because its limiter would change the motion."""
    if not robot_of(sample).same_arm(episode.robot) or sample.arm != episode.arm:
        raise Refusal(
            printable(f"the episode was recorded on {episode.arm}, not on {sample.arm}; replay it on its own arm")
        )
    if episode.simulated and not sample.simulated:
        raise Refusal(f"the episode is simulated and {sample.arm} is real; replay it on `act up --sim`")

    speeds = [
        ("the tool", np.linalg.norm(_velocity(episode, episode.tcp[:, :3]), axis=1).max(), sample.max_tcp_speed, "m/s")
    ]
    if not episode.robot.cartesian:
        joints = episode.actions[:, episode.robot.arm_dims].astype(float)
        limits = (sample.joint_lower_limits, sample.joint_upper_limits)
        _require_within(joints, *limits, _JOINT_ALLOWANCE_RAD, sample.joint_names, "rad")
        peak_deg_s = np.degrees(abs(_velocity(episode, joints)).max())
        speeds.append(("a joint", peak_deg_s, math.degrees(sample.max_joint_speed), "deg/s"))
    bounds = (sample.workspace_min, sample.workspace_max)
    _require_within(episode.tcp[:, :3], *bounds, _WORKSPACE_ALLOWANCE_M, [f"the tool's {axis}" for axis in "xyz"], "m")

    thing, peak, limit, unit = max(speeds, key=lambda speed: speed[1] / speed[2])
    if peak * rate > limit * _SPEED_ALLOWANCE:
        raise Refusal(
            f"at rate {rate:g} {thing} would reach {peak * rate:.3g} {unit}, and the rig's limit is {limit:.3g}; "
            f"use --rate {math.floor(100 * limit / peak) / 100:g} or less"
        )


def _require_within(values: NDArray[Any], low: Any, high: Any, allowance: float, names: Any, unit: str) -> None:
    beyond = np.maximum(np.asarray(low) - values, values - np.asarray(high))
    row, dim = np.unravel_index(beyond.argmax(), beyond.shape)
    if beyond[row, dim] > allowance:
        raise Refusal(
            f"{names[dim]} is {values[row, dim]:.3f} {unit} at sample {row}, outside this rig's {low[dim]:.3f} to "
            f"{high[dim]:.3f}; replay the episode on a rig set up as the one that recorded it"
        )


def _velocity(episode: ReplayEpisode, values: NDArray[Any]) -> NDArray[np.float64]:
    """Over several samples, so that one late cycle does not look like high speed."""
    span = min(5, len(values) - 1)
    return np.asarray((values[span:] - values[:-span]) / (episode.times_s[span:] - episode.times_s[:-span])[:, None])
