"""How far the arm is from where a run begins, and getting it there."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from act_dataset.evaluation.tracking import pose_errors
from act_dataset.poses import pose_values
from act_dataset.robots import Robot
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.control_sample import ControlSample
from act_policy_lifecycle.session.arm_session import Session
from act_policy_lifecycle.session.chunks import arm_targets
from act_policy_lifecycle.session.state import state_of

MAX_SHIFT_MM = 50.0
MAX_TURN_DEG = 10.0
MAX_JOINT_DEG = 10.0
_REACH_MM = 1000.0  # no joint's axis is further than this from the tool


@dataclass(frozen=True)
class Gap:
    shift_mm: float
    turn_deg: float
    joint: str
    """The one that differs most. A 7-joint arm can hold one tool pose with its elbow anywhere. Empty for an arm
    whose state is its tool pose."""
    joint_deg: float
    exact: bool
    """Otherwise the shift and the turn are upper bounds."""

    @property
    def near(self) -> bool:
        return self.shift_mm <= MAX_SHIFT_MM and self.turn_deg <= MAX_TURN_DEG and self.joint_deg <= MAX_JOINT_DEG

    def __str__(self) -> str:
        if not self.exact and self.joint_deg > MAX_JOINT_DEG:  # at this distance the bounds are too loose to help
            return f"{self.joint_deg:.1f} deg from the start pose at {self.joint} (limit {MAX_JOINT_DEG:g})"
        joint = f", with {self.joint} off by {self.joint_deg:.1f} deg (limit {MAX_JOINT_DEG:g})" if self.joint else ""
        return (
            f"{'' if self.exact else 'up to '}{self.shift_mm:.0f} mm and {self.turn_deg:.1f} deg from the start pose "
            f"(limits {MAX_SHIFT_MM:g} and {MAX_TURN_DEG:g}){joint}"
        )


def gap_to_start(
    robot: Robot, sample: ControlSample, start_state: ArrayLike, start_tcp: ArrayLike | None = None
) -> Gap:
    """Without `start_tcp` (x y z qx qy qz qw), the tool offset is the largest that the joint offsets allow."""
    start = np.asarray(start_state, float)
    if start.shape != (robot.width,) or not np.isfinite(start).all():
        raise Refusal(f"the start state must be {robot.width} finite numbers for a {robot.name}")
    if not sample.feedback_valid:
        raise Refusal(f"not moving: {sample.fault or 'the arm does not report its joints'}")
    if robot.cartesian:
        shift_mm, turn_deg = pose_errors(arm_targets(robot, start)[1], pose_values(sample.tcp_current))
        return Gap(float(shift_mm), float(turn_deg), "", 0.0, True)
    apart_rad = abs(arm_targets(robot, start)[1] - arm_targets(robot, state_of(robot, sample))[1])
    if start_tcp is None:
        shift_mm, turn_deg = apart_rad.sum() * _REACH_MM, np.degrees(apart_rad.sum())
    else:
        shift_mm, turn_deg = pose_errors(start_tcp, pose_values(sample.tcp_current))
    joint = robot.state_names[robot.arm_dims[int(apart_rad.argmax())]]
    return Gap(float(shift_mm), float(turn_deg), joint, float(np.degrees(apart_rad.max())), start_tcp is not None)


def go_to_start(
    session: Session, start_state: ArrayLike, start_tcp: ArrayLike | None = None, *, agreed: bool = False
) -> bool:
    """Return once the arm is near the start, with whether it had to move. Raises Refusal if that is cancelled.

    `agreed` skips the question, for a caller that already has the person's consent.
    """
    gap = gap_to_start(session.robot, session.link.sample, start_state, start_tcp)
    if gap.near:
        return False
    if not (agreed or session.keyboard.present):
        raise Refusal(f"cancelled: the arm is {gap}; drive it there, or run this in a terminal to have it moved")
    print(f"The arm is {gap}.", flush=True)
    if not (agreed or session.confirm("Move it there slowly? Check that the way is clear.")):
        raise Refusal("cancelled; the arm has not moved")
    print("Moving to the start pose. Any key, Ctrl+C or Grip stops the arm.", flush=True)
    kind, goal = arm_targets(session.robot, start_state)
    session.link.move_to(kind, goal.tolist())
    if start_tcp is not None:
        gap = gap_to_start(session.robot, session.link.sample, start_state, start_tcp)
        if not gap.near:
            raise Refusal(f"after the move the arm is still {gap}; check that its variant and tool are the episode's")
    return True
