"""The steps of a motion check, and the conclusions and settings that follow from them. No ROS import."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from act_dataset.evaluation.tracking import Floats
from act_tools.motion_check.measure import Following, Stopping
from xr_rm_teleop.control.geometry import from_rpy_deg

AXIS, GRIPPER, TARGETS_STOP = "axis", "gripper", "targets_stop"
WAYS = {
    "forward": (1, 0, 0),
    "back": (-1, 0, 0),
    "left": (0, 1, 0),
    "right": (0, -1, 0),
    "up": (0, 0, 1),
    "down": (0, 0, -1),
}
"""In the operator's frame."""
_NOTICEABLE_STALL_S = 0.03
_LAG_MARGIN, _LAG_STEP_S, _LAG_RANGE_S = 1.5, 0.05, (0.1, 2.0)
_DRIFT_MM = 1.0


@dataclass(eq=False)
class Step:
    kind: str
    direction: Floats
    """A unit vector in the base frame."""
    ended: str = ""
    """Why the move did not finish. Empty if it did."""
    following: Following | None = None
    stopping: Stopping | None = None
    seen: str = ""
    """Which of WAYS the person saw, if any."""
    trace: dict[str, Any] = field(default_factory=dict)


@dataclass
class Findings:
    lines: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    """Of the arm, as they stand in a settings file."""


def conclude(steps: Sequence[Step]) -> Findings:
    """Moves that did not finish count for nothing."""
    finished, findings = [step for step in steps if not step.ended], Findings()
    plain = [step.following for step in finished if step.kind == AXIS and step.following]
    gripping = [step.following for step in finished if step.kind == GRIPPER and step.following]
    _directions(findings, [step for step in finished if step.seen])
    _lag(findings, [*plain, *gripping])
    findings.lines["gripper"] = _gripper_stall(plain, gripping)
    findings.lines["targets stop"] = _stopping(next((step.stopping for step in finished if step.stopping), None))
    return findings


def _directions(findings: Findings, steps: Sequence[Step]) -> None:
    if len(steps) < 3:
        findings.lines["directions"] = f"not measured: {len(steps)} of the 3 axes were named"
        return
    operator_from_base = sum(np.outer(WAYS[step.seen], step.direction) for step in steps)
    # The first match has the fewest turns. The base's yaw and the operator's look alike, so all of it is the latter.
    for pitch_deg, roll_deg, yaw_deg in itertools.product((0, 90, -90), (0, 180, 90, -90), (0, 180, 90, -90)):
        if np.allclose(from_rpy_deg(0, 0, yaw_deg).T @ from_rpy_deg(roll_deg, pitch_deg, 0), operator_from_base):
            names = {way: name for name, way in WAYS.items()}
            ways = [names[tuple(column)] for column in np.transpose(operator_from_base).astype(int).tolist()]
            findings.lines["directions"] = "the base's +x is {}, +y is {} and +z is {}".format(*ways)
            findings.settings |= {"mounting_rpy_deg": [roll_deg, pitch_deg, 0], "forward_yaw_deg": yaw_deg}
            return
    findings.lines["directions"] = (
        f"no mounting fits {', '.join(step.seen for step in steps)}; repeat the check from one place, and name the "
        "first half of each move. If the answers stay, check `variant` before you drive the arm"
    )


def _lag(findings: Findings, moves: Sequence[Following]) -> None:
    lags_s = [move.lag_s for move in moves if move.lag_s is not None]
    if not lags_s:
        findings.lines["lag"] = "not measured" + (": the tool did not follow its targets" if moves else "")
        return
    findings.lines["lag"] = (
        f"{1000 * np.median(lags_s):.0f} ms (from {1000 * min(lags_s):.0f} to {1000 * max(lags_s):.0f}); "
        f"feedback was up to {1000 * max(move.oldest_feedback_s for move in moves):.0f} ms old"
    )
    # Teleop faults an arm that answers later than the setting, so it must cover the worst case.
    worst_s = max(move.lag_s + (move.stall_s or 0) for move in moves if move.lag_s is not None)
    setting_s = np.clip(math.ceil(_LAG_MARGIN * worst_s / _LAG_STEP_S) * _LAG_STEP_S, *_LAG_RANGE_S)
    findings.settings["limits"] = {"arm_lag_s": round(float(setting_s), 2)}


def _gripper_stall(plain: Sequence[Following], gripping: Sequence[Following]) -> str:
    usual_s, with_gripper_s = _longest_delay_s(plain), _longest_delay_s(gripping)
    if usual_s is None or with_gripper_s is None:
        return "not measured" + (": it needs steady moves both with and without a command" if gripping else "")
    verdict = "a command stalls the arm" if with_gripper_s > usual_s + _NOTICEABLE_STALL_S else "no stall seen"
    return f"{verdict}: delays of up to {1000 * with_gripper_s:.0f} ms with a command, {1000 * usual_s:.0f} ms without"


def _longest_delay_s(moves: Sequence[Following]) -> float | None:
    """In the targets, the motion or the feedback."""
    return max(
        (
            max(move.stall_s, move.longest_send_gap_s, move.oldest_feedback_s)
            for move in moves
            if move.stall_s is not None
        ),
        default=None,
    )


def _stopping(stop: Stopping | None) -> str:
    if stop is None:
        return "not measured"
    if stop.drift_mm > _DRIFT_MM:
        return f"the arm does not hold: it still moved {stop.drift_mm:.1f} mm late in the silence; check its payload"
    return (
        f"the arm holds: it went {stop.travel_mm:.1f} mm further in {1000 * stop.settle_s:.0f} ms, overshot by "
        f"{stop.overshoot_mm:.1f} mm, and rests {stop.rest_error_mm:.1f} mm from its last target"
    )
