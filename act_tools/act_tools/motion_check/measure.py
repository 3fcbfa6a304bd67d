"""What the control samples of one move show. No ROS import."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.ndimage import median_filter

from act_dataset.evaluation.tracking import MIN_CYCLES, Floats, Track, evaluate
from act_dataset.poses import pose_values
from act_lifecycle.interfaces.control_sample import ControlSample
from act_tools.motion_check.moves import SILENCE_S, SPEED_M_S, TRAVEL_M

_STEADY_SHARE = 0.9  # of the move's speed
_SMOOTHED_CYCLES = 5
_AT_REST_MM = 0.5
_REST_WINDOW_S = 0.3
_STRAIGHT_SHARE = 0.25  # of the travel: the most that may be sideways


@dataclass(frozen=True)
class Following:
    travel_mm: float
    """The furthest that the tool was measured along the direction."""
    sideways_mm: float
    lag_s: float | None
    """From sending a target to the feedback that shows the arm there. None if the data cannot tell."""
    stall_s: float | None
    """The most that the arm fell further behind than usual, while its targets moved steadily."""
    longest_send_gap_s: float
    oldest_feedback_s: float

    @property
    def straight(self) -> bool:
        """Whether a person who watched the tool saw the direction that was asked for."""
        return self.travel_mm >= 1000 * TRAVEL_M / 2 and self.sideways_mm <= _STRAIGHT_SHARE * self.travel_mm


@dataclass(frozen=True)
class Stopping:
    """From the last target that teleop sent, until it sends again."""

    silence_s: float
    travel_mm: float
    """How much further the tool went."""
    settle_s: float
    overshoot_mm: float
    """Beyond where it came to rest."""
    rest_error_mm: float
    """Between where it came to rest and the last target."""
    drift_mm: float
    """In the second half of the silence."""


def following(samples: Sequence[ControlSample], direction: Floats) -> Following | None:
    """None if too few targets were sent."""
    driven = [each for each in samples if each.command_sent and each.feedback_valid]
    if len(driven) < MIN_CYCLES:
        return None
    track = _track(driven)
    lag_s = evaluate(track).lag_s
    shifts_mm = 1000 * (_positions_m(samples) - _positions_m(samples[:1]))
    along_mm = shifts_mm @ direction
    # Only between neighbouring cycles: a sample that this command missed is no gap in the stream.
    neighbours = np.diff([each.control_seq for each in driven]) == 1
    return Following(
        travel_mm=float(along_mm.max()),
        sideways_mm=float(np.linalg.norm(shifts_mm - np.outer(along_mm, direction), axis=1).max()),
        lag_s=lag_s,
        stall_s=None if lag_s is None else _stall_s(track, direction, lag_s),
        longest_send_gap_s=float(np.diff(track.sent_s)[neighbours].max(initial=0)),
        oldest_feedback_s=float((track.cycle_s - track.measured_s).max()),
    )


def stopping(samples: Sequence[ControlSample], direction: Floats) -> Stopping | None:
    """None unless the targets stopped for long enough, and then went on."""
    sending = np.flatnonzero([each.command_sent for each in samples])
    if len(sending) < MIN_CYCLES:
        return None
    pause = int(np.diff(sending).argmax())
    silent = samples[sending[pause] : sending[pause + 1]]
    times_s = np.array([each.control_monotonic_ns - silent[0].control_monotonic_ns for each in silent]) / 1e9
    if times_s[-1] < SILENCE_S / 2:
        return None
    positions_mm = median_filter(1000 * _positions_m(silent), (_SMOOTHED_CYCLES, 1), mode="nearest")
    rest_mm = positions_mm[times_s >= times_s[-1] - _REST_WINDOW_S].mean(axis=0)
    halfway_mm = positions_mm[times_s >= times_s[-1] / 2][: 2 * _SMOOTHED_CYCLES].mean(axis=0)
    offsets_mm = positions_mm - rest_mm
    return Stopping(
        silence_s=float(times_s[-1]),
        travel_mm=float(-offsets_mm[0] @ direction),
        settle_s=float(times_s[abs(offsets_mm @ direction) > _AT_REST_MM].max(initial=0)),
        overshoot_mm=float((offsets_mm @ direction).max(initial=0)),
        rest_error_mm=float(np.linalg.norm(rest_mm - 1000 * np.array(pose_values(silent[0].tcp_command)[:3]))),
        drift_mm=float(np.linalg.norm(rest_mm - halfway_mm)),
    )


def trace(samples: Sequence[ControlSample], direction: Floats) -> dict[str, Any]:
    """The move cycle by cycle, along its direction, so that a reader of the results can check the figures."""
    if not samples:
        return {}
    start_ns, start_m = samples[0].control_monotonic_ns, _positions_m(samples[:1])[0]

    def since_start_ms(time_ns: int) -> float | None:
        return round((time_ns - start_ns) / 1e6, 1) if time_ns >= 0 else None

    def along_mm(pose: Any) -> float:
        return round(1000 * float((pose_values(pose)[:3] - start_m) @ direction), 2)

    return {
        "sent_ms": [since_start_ms(each.action_monotonic_ns) for each in samples],
        "target_mm": [along_mm(each.tcp_command) for each in samples],
        "feedback_ms": [since_start_ms(each.feedback_monotonic_ns) for each in samples],
        "measured_mm": [along_mm(each.tcp_current) for each in samples],
        "gripper_target": [round(each.gripper_target, 3) for each in samples],
        "gripper_state": [round(each.gripper_state, 3) for each in samples],
    }


def _stall_s(track: Track, direction: Floats, lag_s: float) -> float | None:
    """At a steady speed, the distance by which the arm trails its targets is that speed times a delay.

    A controller that holds targets up, while it serves the gripper, shows only here: teleop still sends on time.
    """
    due_s, sent_m = track.measured_s - lag_s, track.sent_pose[:, :3] @ direction
    behind_m = np.interp(due_s, track.sent_s, sent_m) - track.measured_pose[:, :3] @ direction
    speeds_m_s = np.interp(due_s, track.sent_s, np.gradient(sent_m, track.sent_s))
    stalls_s = []
    for sign in (1, -1):  # each stroke against its own median, which removes sag and backlash
        delays_s = sign * behind_m[sign * speeds_m_s > _STEADY_SHARE * SPEED_M_S] / SPEED_M_S
        if len(delays_s) >= MIN_CYCLES:
            stalls_s.append(float(delays_s.max() - np.median(delays_s)))
    return max(stalls_s, default=None)


def _track(samples: Sequence[ControlSample]) -> Track:
    times_ns = [(each.control_monotonic_ns, each.action_monotonic_ns, each.feedback_monotonic_ns) for each in samples]
    cycle_s, sent_s, measured_s = (np.array(times_ns) - times_ns[0][0]).T / 1e9
    return Track(
        cycle_s,
        sent_s,
        measured_s,
        np.array([pose_values(each.tcp_raw_target) for each in samples]),
        np.array([pose_values(each.tcp_command) for each in samples]),
        np.array([pose_values(each.tcp_current) for each in samples]),
        np.array([each.gripper_target for each in samples]),
        np.array([each.gripper_state for each in samples]),
    )


def _positions_m(samples: Sequence[ControlSample]) -> Floats:
    return np.array([pose_values(each.tcp_current)[:3] for each in samples])
