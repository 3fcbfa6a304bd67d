"""What the page shows and when it sounds. The caller passes the time in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from act_dataset.gripper import GripperState, GripperTracker, state_text
from act_lifecycle.interfaces.codes import UNLOADED, Source
from act_lifecycle.interfaces.control_sample import ControlSample
from act_lifecycle.interfaces.recorder_status import EpisodeOutcome, RecorderState, RecorderStatus

WARNING_S = 10.0
SILENCE_S = 1.0  # five missed heartbeats
_GRIP_AGAIN_S = 0.1  # Grip held this long without the clutch engaging means that it must be pressed again
_ONE_REJECTION_S = 2.0  # a rejection this soon after its warning makes no second sound
_SOUNDED_STATES = (RecorderState.ARMED, RecorderState.RECORDING, RecorderState.UNAVAILABLE)
_UNATTENDED_SOURCES = (Source.REPLAY, Source.POLICY)  # replay and policies may move the gripper in every cycle


@dataclass(frozen=True)
class Health:
    state: str
    fault: str
    details: Mapping[str, str]
    heard_s: float


class Board:
    """Calls `cue` with a sound's name at the moment that it is due."""

    def __init__(self, recorder: str, cameras: Sequence[str], goal: int | None, cue: Callable[[str], None]) -> None:
        self._recorder, self._cameras, self._goal, self._cue = recorder, list(cameras), goal, cue
        self._status: RecorderStatus | None = None
        self._outcome, self._reason = "", ""
        self._started_s: float | None = None
        self._rejection_warned_s: float | None = None
        self._warned = self._lost = self._grip_again = False
        self._health: dict[str, Health] = {}
        self._recorder_details: dict[str, str] = {}  # the recorder's details; the saved count is kept through a fault
        self._sample: ControlSample | None = None
        self._sampled_s = 0.0
        self._gripper = GripperTracker()
        self._unclutched_s: float | None = None

    def on_status(self, status: RecorderStatus, now_s: float) -> None:
        before = self._state
        if self._lost and status.state is RecorderState.UNAVAILABLE:
            before = RecorderState.UNAVAILABLE  # its silence has been sounded already
        # The first status is the latched one: it may be hours old.
        if before and (cue := self._status_cue(before, status, now_s)):
            self._cue(cue)
        if status.state is RecorderState.RECORDING and before is not RecorderState.RECORDING:
            self._started_s = now_s if before else None
            self._warned, self._rejection_warned_s = False, None
        if status.will_be_rejected:
            self._rejection_warned_s = now_s
            self._outcome, self._reason = "WILL BE REJECTED", status.detail
        elif status.outcome:
            self._outcome, self._reason = status.label, status.detail
        self._status = status

    def _status_cue(self, before: RecorderState, status: RecorderStatus, now_s: float) -> str | None:
        if status.will_be_rejected:
            return "rejected"
        if status.start_failed:
            return "discarded" if before is RecorderState.ARMED else "refused"
        if status.outcome:
            just_warned = self._rejection_warned_s is not None and now_s - self._rejection_warned_s < _ONE_REJECTION_S
            return None if status.outcome is EpisodeOutcome.REJECTED and just_warned else status.label.lower()
        return status.label.lower() if status.state in _SOUNDED_STATES and status.state is not before else None

    def on_sample(self, sample: ControlSample, now_s: float) -> None:
        before, self._sample, self._sampled_s = self._sample, sample, now_s
        self._gripper.update_from(sample)
        if before is None or before.boot_id != sample.boot_id:
            return
        # The recorder answers neither of these presses.
        pressed_b = sample.right_secondary and not before.right_secondary
        if pressed_b and (sample.right_grip or self._lost or self._state is RecorderState.UNAVAILABLE):
            self._cue("refused")
        asked = before.gripper_pending or before.gripper_target != sample.gripper_target
        done = sample.gripper_initialised and not (sample.gripper_pending or sample.gripper_failed)
        if asked and done and sample.source not in _UNATTENDED_SOURCES:
            self._cue("gripper")
        # During a fault a new press would do nothing, so ask for one only after the fault.
        if not sample.right_grip or sample.teleop_active or sample.control_fault:
            self._unclutched_s, self._grip_again = None, False
        elif self._unclutched_s is None:
            self._unclutched_s = now_s
        elif now_s - self._unclutched_s >= _GRIP_AGAIN_S and not self._grip_again:
            self._grip_again = True
            self._cue("grip_again")

    def on_health(self, node: str, health: Health) -> None:
        if node == self._recorder:
            self._recorder_details.update(health.details)
        if node == self._recorder or node in self._cameras:
            self._health[node] = health

    def tick(self, now_s: float) -> None:
        """Checks the timeouts: a silent recorder, and the end of the episode's time."""
        recorder = self._health.get(self._recorder)
        lost = recorder is not None and now_s - recorder.heard_s > SILENCE_S
        if lost and not self._lost and self._state is not RecorderState.UNAVAILABLE:
            self._cue("unavailable")
        self._lost = lost
        elapsed_s, limit_s = self._elapsed_s(now_s), self._limit_s
        if elapsed_s is not None and limit_s and not self._warned and elapsed_s >= limit_s - WARNING_S > 0:
            self._warned = True
            self._cue("ten_seconds")

    def view(self, now_s: float) -> dict[str, Any]:
        status = self._status
        if self._lost:
            status = RecorderStatus(RecorderState.UNAVAILABLE, detail="the recorder does not answer")
        elif (recorder := self._health.get(self._recorder)) and recorder.state == UNLOADED:
            status = RecorderStatus(RecorderState.UNAVAILABLE, detail="the recorder was unloaded by hand")
        sample = self._sample if now_s - self._sampled_s <= SILENCE_S else None
        teleop = "silent"
        if sample:
            teleop = sample.fault if sample.control_fault else "running"
        nodes = [{"name": "teleop", "ok": bool(sample and not sample.control_fault), "text": teleop}]
        return {
            "state": status.label if status else "WAITING",
            "detail": status.explanation if status else "for the recorder to start",
            "doomed": bool(status and status.will_be_rejected),
            "grip_again": bool(sample and self._grip_again),
            "obstacle": sample.obstacle if sample else "",
            "elapsed_s": self._elapsed_s(now_s),
            "limit_s": self._limit_s,
            "gripper": state_text(self._gripper.state, sample.gripper_state) if sample else GripperState.UNKNOWN.value,
            "goal": self._goal,
            "verdict": self._outcome,
            "reason": self._reason,
            "cameras": self._cameras,
            "nodes": nodes + [self._node(name, now_s) for name in (*self._cameras, self._recorder)],
            **{
                key: self._recorder_details.get(key, "") for key in ("saved", "takes_left", "task", "operator", "scene")
            },
        }

    @property
    def _state(self) -> RecorderState | None:
        return self._status.state if self._status else None

    @property
    def _limit_s(self) -> float | None:
        return float(self._recorder_details["max_duration_s"]) if "max_duration_s" in self._recorder_details else None

    def _elapsed_s(self, now_s: float) -> float | None:
        if self._state is not RecorderState.RECORDING or self._lost or self._started_s is None:
            return None
        return now_s - self._started_s

    def _node(self, name: str, now_s: float) -> dict[str, Any]:
        health = self._health.get(name)
        if health is None or now_s - health.heard_s > SILENCE_S:
            return {"name": name, "ok": False, "text": "silent"}
        fps = health.details.get("fps")
        text = health.fault or (f"{health.state}, {fps} fps" if fps else health.state)
        return {"name": name, "ok": health.state == "active" and not health.fault, "text": text}
