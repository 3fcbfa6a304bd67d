"""What a control sample tells the recorder: who drives, and what has gone wrong."""

from collections import deque

from act_dataset.finding import DataError, Finding
from act_dataset.quality.rules import GRIPPER_FAILED, SEND_FAILED
from act_lifecycle.interfaces.codes import Source
from act_lifecycle.interfaces.control_sample import ControlSample

HOMING = Finding("initial_pose_command_during_episode", "A was pressed; press B before A")


def require_joint_count(sample: ControlSample, needed: int, *fields: str) -> None:
    for field in fields:
        if (count := len(getattr(sample, field))) != needed:
            raise DataError("bad_shape", f"{field} has {count} joints, need {needed}")


def is_autonomous(sample: ControlSample) -> bool:
    return sample.source in (Source.REPLAY, Source.POLICY)


def is_driven(sample: ControlSample) -> bool:
    """Whether this cycle's motion is part of a task, rather than a pause or homing."""
    return bool(sample.source == Source.OPERATOR and sample.teleop_active) or is_autonomous(sample)


def arm_fault(sample: ControlSample) -> Finding | None:
    return Finding("control_fault", f"arm fault: {sample.fault or 'no cause given'}") if sample.control_fault else None


def interrupting_event(before: ControlSample, sample: ControlSample) -> Finding | None:
    """An event between two samples that ends an episode. The counters show it even if messages were lost."""
    if sample.boot_id != before.boot_id:
        return Finding("teleop_restarted", "the control samples now come from another process")
    if sample.right_primary_count != before.right_primary_count or sample.source == Source.HOMING:
        return HOMING
    if sample.send_failure_count != before.send_failure_count:
        return Finding(SEND_FAILED.reason, sample.fault or SEND_FAILED.detail)
    if sample.control_fault or sample.control_fault_count != before.control_fault_count:
        return arm_fault(sample) or Finding("control_fault", "the arm had a brief fault; see teleop's log")
    if sample.gripper_failure_count != before.gripper_failure_count:
        return GRIPPER_FAILED
    return None


def not_a_demonstration(sample: ControlSample) -> Finding | None:
    if is_autonomous(sample):
        return Finding("not_a_demonstration", "a replay or a policy drove the arm; use `act policy --record`")
    return None


def lost_start(before: ControlSample, first: ControlSample) -> Finding | None:
    """Finds a gap just before the first sample. It may hide the real start, and the rows cannot show it."""
    if first.control_seq == before.control_seq + 1:
        return None
    return Finding("control_sample_lost", f"first cycle {first.control_seq} follows {before.control_seq}")


class SampleRate:
    """How many samples arrived in the last second. One thread notes them and any may ask."""

    def __init__(self) -> None:
        self._times_ns: deque[int] = deque(maxlen=1000)

    def note(self, sample: ControlSample) -> None:
        self._times_ns.append(sample.control_monotonic_ns)

    def hz(self, now_ns: int) -> float:
        recent = [time_ns for time_ns in self._times_ns.copy() if now_ns - time_ns < 1e9]
        if not recent or recent[-1] <= recent[0]:
            return 0.0
        return (len(recent) - 1) * 1e9 / (recent[-1] - recent[0])
