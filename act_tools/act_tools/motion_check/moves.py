"""The one move that every step makes, out along a base axis and back, and the bounds on it. No ROS import."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from act_dataset.evaluation.tracking import Floats, pose_errors
from act_dataset.gripper import asks_to_open
from act_dataset.poses import pose_values
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.control_sample import ControlSample

AXES = "xyz"
TRAVEL_M, SPEED_M_S = 0.04, 0.03
MAX_SHIFT_MM, MAX_JOINT_DEG = 55.0, 20.0
SILENCE_S = 2.5
"""Between the two legs of the move in which targets stop."""
REST_S = 1.0
"""How long to watch the arm after the last action."""
SEND_AHEAD_S = 0.1
_STROKE_S = TRAVEL_M / SPEED_M_S
_LEAD_S, _PAUSE_S = 0.3, 0.6
_SAG_MM, _SAG_DEG = 5.0, 1.0
_AT_REST_MM, _AT_REST_DEG = 1.0, 0.2


@dataclass(frozen=True, eq=False)
class Leg:
    """Actions that are sent as one chunk. Times are from the start of the move."""

    times_s: Floats
    poses: Floats
    gripper: Floats


class Move:
    """Says when each leg is due, and when the move must end early."""

    def __init__(self, start: ControlSample, legs: Sequence[Leg]) -> None:
        self.duration_s = float(legs[-1].times_s[-1]) + REST_S
        self.problem = ""
        """Why the move must end. Empty until then."""
        self._start, self._legs = start, list(legs)
        self._last_sent: ControlSample | None = None

    def due(self, time_s: float, sample: ControlSample) -> Leg | None:
        """The leg to send now, if any. Call often, with the time since the start and the newest sample."""
        if sample.command_sent:
            self._last_sent = sample
        self.problem = self.problem or _out_of_bounds(self._start, sample)
        if self.problem or not self._legs or time_s < self._legs[0].times_s[0] - SEND_AHEAD_S:
            return None
        if self._last_sent is not None:
            self.problem = _left_target(self._last_sent, sample)
        return None if self.problem else self._legs.pop(0)


def at_rest(earlier: ControlSample, later: ControlSample) -> bool:
    """A move that is planned from a moving arm would first jump back to where the arm was."""
    shift_mm, turn_deg = pose_errors(pose_values(earlier.tcp_current), pose_values(later.tcp_current))
    return not (earlier.command_sent or later.command_sent) and shift_mm <= _AT_REST_MM and turn_deg <= _AT_REST_DEG


def roomy_direction(sample: ControlSample, axis: int) -> Floats:
    """A unit vector along this base axis, toward the further wall of the workspace."""
    at_m, low_m, high_m = pose_values(sample.tcp_current)[axis], sample.workspace_min[axis], sample.workspace_max[axis]
    return np.asarray(np.eye(3)[axis] * (1.0 if high_m - at_m >= at_m - low_m else -1.0))


def direction_name(direction: Floats) -> str:
    return f"{'+' if direction.sum() > 0 else '-'}{AXES[int(abs(direction).argmax())]}"


def require_ready(sample: ControlSample) -> None:
    if sample.control_fault or not sample.feedback_valid:
        raise Refusal(f"not moving: {sample.fault or 'the arm does not report its joints'}")
    if sample.gripper_failed:  # any action would repeat the failed command
        raise Refusal("not moving: the gripper's last command failed; press Trigger until it works")
    at_m = np.array(pose_values(sample.tcp_current)[:3])
    outside_mm = 1000 * float(np.linalg.norm(at_m - at_m.clip(sample.workspace_min, sample.workspace_max)))
    if outside_mm > _SAG_MM:
        raise Refusal(f"not moving: the tool is {outside_mm:.0f} mm outside the workspace; drive it to the middle")


def out_and_back(sample: ControlSample, direction: Floats, *, work_gripper: bool = False) -> list[Leg]:
    """With `work_gripper`, the gripper is switched early on the way out, and switched back on the way back."""
    held = sample.gripper_target
    other = (0.0 if asks_to_open(held) else 1.0) if work_gripper else held
    durations_s = [0, _LEAD_S, _STROKE_S / 4, _STROKE_S * 3 / 4, _PAUSE_S, _STROKE_S / 4, _STROKE_S * 3 / 4]
    poses = _poses(sample, direction, [0, 0, 0.25, 1, 1, 0.75, 0])
    return [Leg(np.cumsum(durations_s), poses, np.array([held, held, other, other, other, held, held]))]


def out_silence_and_back(sample: ControlSample, direction: Floats) -> list[Leg]:
    """The actions run out at full speed, so teleop brakes and then sends the arm nothing until the way back."""
    times_s, gripper = np.cumsum([0, _LEAD_S, _STROKE_S]), np.full(3, sample.gripper_target)
    return [
        Leg(times_s, _poses(sample, direction, [0, 0, 1]), gripper),
        Leg(times_s + times_s[-1] + SILENCE_S, _poses(sample, direction, [1, 1, 0]), gripper),
    ]


def _out_of_bounds(start: ControlSample, sample: ControlSample) -> str:
    """Why the move is no longer small, or nothing. Near a singularity a short line needs large joint turns."""
    if not sample.command_sent:
        return ""
    turn_deg = math.degrees(np.abs(np.subtract(sample.q_target, start.q_actual)).max())
    shift_mm = pose_errors(pose_values(sample.tcp_command), pose_values(start.tcp_current))[0]
    if turn_deg <= MAX_JOINT_DEG and shift_mm <= MAX_SHIFT_MM:
        return ""
    return (
        f"the move reached {shift_mm:.0f} mm and {turn_deg:.0f} degrees at a joint, limits {MAX_SHIFT_MM:g} and "
        f"{MAX_JOINT_DEG:g}; start in the middle of the workspace, with the elbow and the wrist bent"
    )


def _left_target(last_sent: ControlSample, sample: ControlSample) -> str:
    """Why no more targets may follow a silence, or nothing. The arm would return to its path at full speed."""
    shift_mm, turn_deg = pose_errors(pose_values(last_sent.tcp_command), pose_values(sample.tcp_current))
    if shift_mm <= _SAG_MM and turn_deg <= _SAG_DEG:
        return ""
    return (
        f"the arm does not hold: with no targets it is {shift_mm:.1f} mm and {turn_deg:.1f} degrees from its last one, "
        f"limits {_SAG_MM:g} and {_SAG_DEG:g}, so it is not driven back; check its payload and install pose"
    )


def _poses(sample: ControlSample, direction: Floats, shares: list[float]) -> Floats:
    """From the last target if the arm is at it: starting from the feedback would add the sag at every move."""
    commanded, measured = pose_values(sample.tcp_command), pose_values(sample.tcp_current)
    shift_mm, turn_deg = pose_errors(commanded, measured)
    poses = np.tile(commanded if shift_mm <= _SAG_MM and turn_deg <= _SAG_DEG else measured, (len(shares), 1))
    poses[:, :3] += TRAVEL_M * np.outer(shares, direction)
    return poses
