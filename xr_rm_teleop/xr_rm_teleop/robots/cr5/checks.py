"""Whether a CR5 may be sent poses, judged from its feedback."""

import math

import numpy as np

from xr_rm_teleop.control.geometry import Pose
from xr_rm_teleop.control.kinematics import Kinematics
from xr_rm_teleop.robots.cr5.model import cr5_clearances, cr5_urdf
from xr_rm_teleop.robots.cr5.protocol import Report
from xr_rm_teleop.robots.description import ArmProblem

QUEUE_STOPPED = ArmProblem(
    "motion queue",
    "the controller's motion queue is stopped, as it is after an alarm",
    "run `act arm enable`, which empties the queue and restarts it",
)
READY_MODES = (5, 7)

_CR5_MODELS = (0, 5, 115)  # 0: the firmware does not say
_AGREE_M, _AGREE_RAD = 0.002, math.radians(0.5)
_SINGULAR = math.sin(math.radians(1))
_MODES = {
    1: "the controller is starting; wait for it",
    2: "a brake is released; close it on the teach pendant",
    3: "the arm has no power; switch it on at the teach pendant",
    4: "the arm is not enabled; run `act arm enable`",
    6: "the arm is in drag mode; leave that mode",
    8: "the arm is recording a path; end that on the teach pendant",
    9: "the arm reports an alarm; remove the cause, then run `act arm clear` and `act arm enable`",
    10: "the arm is paused; stop its program on the teach pendant",
    11: "the arm is being jogged; let go of the teach pendant",
}


class Cr5Checks:
    """ServoP's poses are of the controller's current tool frame, in its current user frame.

    Those settings are left alone. The pose that it reports shows whether they mean our flange, our TCP, or neither.
    """

    def __init__(self, tool_length_m: float) -> None:
        self._kinematics, self._tool_length_m = Kinematics(cr5_urdf(tool_length_m)), tool_length_m
        self._offset_m: float | None = None  # from the controller's tool frame to our TCP, along z
        self._last_tcp: Pose | None = None

    def problem(self, report: Report) -> str:
        """Empty if there is none."""
        frames = self._match_frames(report)
        if report.model not in _CR5_MODELS:
            return f"the arm is Dobot model {report.model}, not a CR5; correct address"
        if report.mode not in READY_MODES:
            return _MODES.get(report.mode, f"the arm is in mode {report.mode}; see the teach pendant")
        if not report.queue_runs:
            return str(QUEUE_STOPPED)
        for name, clearance in cr5_clearances(report.q).items():
            if abs(clearance) < _SINGULAR:
                return f"the arm is at {name}; jog it clear with the teach pendant"
        return frames

    def for_controller(self, tcp: Pose) -> Pose | None:
        """The pose that puts our TCP there. None unless the last report agreed with our kinematics."""
        return None if self._offset_m is None else _back_along_z(tcp, self._offset_m)

    def _match_frames(self, report: Report) -> str:
        tcp, reported = self._kinematics.forward(report.q), report.pose
        # A moving arm's pose and joints need not be of quite the same instant.
        moved_m, turned_rad = (self._last_tcp or tcp).distance_to(tcp)
        self._last_tcp = tcp
        if self._offset_m is not None:
            off_m, off_rad = _back_along_z(tcp, self._offset_m).distance_to(reported)
            if off_m <= _AGREE_M + moved_m and off_rad <= _AGREE_RAD + turned_rad:
                return ""
        # The controller's tool frame is either the flange or our TCP: choose the one nearer to its reported pose.
        errors = {offset: _back_along_z(tcp, offset).distance_to(reported) for offset in (self._tool_length_m, 0.0)}
        offset_m = min(errors, key=lambda offset: errors[offset])
        off_m, off_rad = errors[offset_m]
        self._offset_m = offset_m if off_m <= _AGREE_M and off_rad <= _AGREE_RAD else None
        if self._offset_m is not None:
            return ""
        return (
            f"the controller's pose (user frame {report.user_frame}, tool frame {report.tool_frame}) is "
            f"{off_m * 1000:.0f} mm and {math.degrees(off_rad):.1f} degrees from "
            f"a CR5's {'flange' if offset_m else 'TCP'} at these joints, "
            f"limits {_AGREE_M * 1000:g} and {math.degrees(_AGREE_RAD):g}; "
            "select user frame 0 and tool frame 0 on the teach pendant"
        )


def _back_along_z(tcp: Pose, distance_m: float) -> Pose:
    return Pose(tcp.position - tcp.rotation @ np.array([0.0, 0.0, distance_m]), tcp.rotation)
