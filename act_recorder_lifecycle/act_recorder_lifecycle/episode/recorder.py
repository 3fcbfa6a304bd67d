"""The episode states: IDLE, ARMED, RECORDING and SAVING. Plain Python that is handed the time."""

from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Protocol

from act_dataset.finding import DataError, Finding
from act_dataset.quality.rules import GRIPPER_FAILED
from act_dataset.selection.marks import Mark
from act_dataset.storage.writer import EpisodeWriter, Outcome
from act_lifecycle.interfaces.codes import RecorderCommand
from act_lifecycle.interfaces.recorder_status import REASON_CANCELLED, EpisodeOutcome, RecorderStatus
from act_lifecycle.interfaces.recorder_status import RecorderState as State
from act_recorder_lifecycle.episode import preflight
from act_recorder_lifecycle.episode.buttons import DiscardHold, b_clicked
from act_recorder_lifecycle.episode.recording import Take
from act_recorder_lifecycle.episode.rollout import Rollout
from act_recorder_lifecycle.episode.samples import (
    HOMING,
    Sample,
    arm_fault,
    is_driven,
    lost_start,
    not_a_demonstration,
    spoiling_event,
)
from act_recorder_lifecycle.rows.provenance import started_at
from act_recorder_lifecycle.rows.scheme import Feeds
from act_recorder_lifecycle.settings import RecorderSettings
from act_recorder_lifecycle.storage.disk_worker import DiskWorker
from act_recorder_lifecycle.storage.task_storage import Storage

_OUTCOMES: dict[int, str | None] = {
    RecorderCommand.SAVE: None,
    RecorderCommand.SAVE_SUCCESS: "success",
    RecorderCommand.SAVE_FAILURE: "failure",
}
TICK_S = 0.1

_RESULT_WAIT_S = 0.2  # a result is announced once its file is in place, or after this long
_SAVE_DEADLINE_S = 10.0
_DEACTIVATE_WAIT_S = 2.0


class Listener(Protocol):
    def on_status(self, status: RecorderStatus) -> None: ...

    def on_warning(self, text: str) -> None:
        """May be called from the writer's thread."""

    def on_fault(self, fault: Finding) -> None: ...


@dataclass
class _Open:
    """The take in hand, from ARMED to its result."""

    take: Take
    writer: EpisodeWriter
    discard_hold: DiscardHold
    storage: Storage
    rollout: Rollout | None
    outcome: str | None = None
    driven: bool = False
    """Whether the arm was driven in the latest cycle that the episode was given."""
    cause: Finding | None = None
    """What rejects an episode that is still waiting for its gripper."""
    closed: bool = False
    """No more samples may be added."""
    started_at: str = ""
    deadline_ns: float = 0
    """While SAVING: for the gripper, and once `submitted` for the disk."""
    submitted: bool = False


class Recorder:
    """Lives for one activation; making it is the preflight. After a fault it does nothing more."""

    def __init__(
        self,
        settings: RecorderSettings,
        feeds: Feeds,
        sample: Sample,
        now_ns: int,
        listener: Listener,
        disk: DiskWorker,
    ) -> None:
        scheme = preflight.require_rig(settings, feeds, sample, now_ns)
        self.storage = Storage(settings, scheme.simulated, listener.on_warning, disk)
        self.state = State.IDLE
        self.fault: Finding | None = None
        self.bytes_per_s = scheme.rate_hz * scheme.layout.image_bytes
        self.longest_take_bytes = settings.max_duration_s * self.bytes_per_s
        self._settings = settings
        self._feeds = feeds
        self._disk = disk
        self._listener = listener
        self._sample = sample
        self._heard_ns = self._ticked_ns = now_ns
        self._open: _Open | None = None
        self._rollouts: Storage | None = None

    def relabel(self, settings: RecorderSettings) -> None:
        """Take up settings that differ only in operator and scene. A take that is open keeps its own."""
        self._settings = settings

    def on_sample(self, sample: Sample, now_ns: int) -> None:
        before, self._sample, self._heard_ns = self._sample, sample, now_ns
        if self.state is State.IDLE and b_clicked(before, sample):
            self._arm(now_ns, by_button=True)
        elif self._open and self.state is State.SAVING:
            self._follow_gripper(self._open, before, sample)
            self._go_on_saving(self._open, now_ns)
        elif self._open:
            self._follow(self._open, before, sample, now_ns)
        if self.state is State.IDLE and (fault := arm_fault(sample)):
            self.fail(fault)

    def on_command(self, command: int, now_ns: int) -> None:
        """Unlike B, a command is never an accident, so it counts with Grip held too."""
        if command in (RecorderCommand.START, RecorderCommand.START_ROLLOUT) and self.state is State.IDLE:
            self._arm(now_ns, by_button=False, rollout=command == RecorderCommand.START_ROLLOUT)
        elif command in _OUTCOMES and self._open and self.state is not State.SAVING:
            self._end(self._open, now_ns, _OUTCOMES[command])
        elif command == RecorderCommand.DISCARD and self._open and self.state is not State.SAVING:
            self._discard(self._open)
        else:
            self._listener.on_warning(
                f"command {command} is ignored while {self.state.name}; 1 starts, 2 saves, 0 discards"
            )

    def tick(self, now_ns: int) -> None:
        """Call every TICK_S. Finds the faults that no sample announces."""
        # If this process was held up, the samples of that time are still waiting to be read.
        if now_ns - self._ticked_ns > 3 * TICK_S * 1e9:
            self._heard_ns = now_ns
        self._ticked_ns = now_ns
        if self._open and self.state is State.SAVING:
            self._go_on_saving(self._open, now_ns)
        elif self.state is not State.UNAVAILABLE:
            try:
                preflight.require_cameras(self._feeds)
                if now_ns - self._heard_ns > self._settings.sample_timeout_s * 1e9:
                    raise preflight.samples_absent(self._settings)
                if self.state is not State.RECORDING:
                    self.storage.check()
            except DataError as error:
                self.fail(error.finding)

    def fail(self, fault: Finding) -> None:
        """End the take, and give up until the next activation."""
        if self.state is not State.UNAVAILABLE:
            self.fault = fault
            self._give_up(fault, _RESULT_WAIT_S)
            self._listener.on_fault(fault)

    def close(self, *, stopping: bool) -> None:
        """End the take and release the folder. One that is already SAVING is finished."""
        if stopping:
            cause = Finding("interrupted", "the recorder was stopped during the take")
        else:
            cause = Finding("deactivated", "the recorder was deactivated during the take")
        try:
            self._give_up(cause, _SAVE_DEADLINE_S if stopping else _DEACTIVATE_WAIT_S)
        finally:
            for storage in filter(None, (self._rollouts, self.storage)):
                storage.close(_SAVE_DEADLINE_S if stopping else _RESULT_WAIT_S)

    def _arm(self, now_ns: int, *, by_button: bool, rollout: bool = False) -> None:
        settings = self._settings.for_rollouts if rollout else self._settings
        try:
            scheme = preflight.require_rig(settings, self._feeds, self._sample, now_ns)
            preflight.require_start_state(self._sample, by_button=by_button, rollout=rollout)
            attributes = scheme.attributes()
            storage = self.storage
            if rollout:
                attributes["rollout"] = True
                storage = self._rollouts or Storage(settings, attributes["sim"], self._listener.on_warning, self._disk)
                self._rollouts = storage
            writer = storage.begin(scheme.layout, attributes)
        except DataError as error:
            self._enter(State.IDLE, error.finding)
        except OSError as error:
            self.fail(Finding("write_failed", f"no file can be made in {settings.task_folder}: {error}"))
        else:
            take = Take(scheme, attributes, writer.append)
            hold = DiscardHold(settings.discard_hold_s)
            self._open = _Open(take, writer, hold, storage, Rollout(now_ns) if rollout else None)
            self._enter(State.ARMED)

    def _follow(self, held: _Open, before: Sample, sample: Sample, now_ns: int) -> None:
        """One cycle while ARMED or RECORDING."""
        event = spoiling_event(before, sample)
        if not held.rollout:
            event = event or not_a_demonstration(sample)
        elif why := self._rollout_over(held, held.rollout, event, before, now_ns):
            if self.state is State.RECORDING:
                self._listener.on_warning(f"the rollout failed: {why}")
            self._end(held, now_ns, "failure", why)
            return
        wanted = not held.rollout or held.rollout.takes_samples
        starts = wanted and not event and is_driven(sample) and sample.action_valid and sample.command_sent
        if self.state is State.ARMED and starts:
            self._enter(State.RECORDING)
            held.started_at = started_at(sample)
            held.driven = True
            event = lost_start(before, sample)
        # An event after the last release is no part of the episode. One that cuts it short shows in its last row.
        if self.state is State.RECORDING and wanted and sample.boot_id == before.boot_id and (held.driven or not event):
            self._add(held, sample)
            if not (event or held.take.too_long):
                held.driven = is_driven(sample)
        if held.writer.failure:
            self.fail(held.writer.failure)
        elif event and event.reason == HOMING.reason and not held.driven and held.take.awaits_opening:
            self._end(held, now_ns, cause=event)
        elif flaw := event or held.take.flaw or held.take.too_long:
            cancelled = Finding(flaw.reason, f"cancelled: {flaw.detail}") if self.state is State.ARMED else None
            self._drop(held, flaw)
            self._enter(State.IDLE, cancelled)
        elif held.discard_hold.held_long_enough(before, sample):
            self._discard(held)
        elif b_clicked(before, sample):
            self._end(held, now_ns)

    def _rollout_over(self, held: _Open, rollout: Rollout, event: Finding | None, before: Sample, now_ns: int) -> str:
        """What would spoil a demonstration is how a rollout fails. It is kept, up to that moment."""
        if event:
            return event.detail
        if b_clicked(before, self._sample):
            return "B was pressed"
        why = rollout.update(self._sample, now_ns)
        full = rollout.takes_samples and held.take.nearly_full(self._sample)
        return why or ("it reached max_duration_s" if full else "")

    def _add(self, held: _Open, sample: Sample) -> None:
        slipped_before = held.take.slip
        held.take.add(sample)
        slip = held.take.slip
        if slip and not (slipped_before or held.take.flaw):
            self._enter(State.RECORDING, Finding(slip.reason, f"{slip}; finish it and it can be accepted"))

    def _discard(self, held: _Open) -> None:
        self._delete(held)
        self._listener.on_status(RecorderStatus(State.FINISHED, held.writer.number, EpisodeOutcome.DISCARDED))
        self._enter(State.IDLE)

    def _end(
        self, held: _Open, now_ns: int, outcome: str | None = None, why: str = "", cause: Finding | None = None
    ) -> None:
        """Save the episode, or with a `cause` reject it whole. `why` explains an end that came before its start."""
        if self.state is State.ARMED:
            self._delete(held)
            self._enter(State.IDLE, Finding(REASON_CANCELLED, f"cancelled: {why}" if why else "cancelled"))
            return
        held.take.end()
        held.outcome, held.cause = outcome, cause
        held.closed = bool(held.rollout) or (cause is not None and not held.take.lacks_opening)
        held.deadline_ns = now_ns + self._settings.gripper_wait_s * 1e9
        self._enter(State.SAVING)
        self._go_on_saving(held, now_ns)

    def _follow_gripper(self, held: _Open, before: Sample, sample: Sample) -> None:
        """One cycle while SAVING. Rows are still added, for an opening that was under way at the end."""
        if held.submitted:
            return
        event = spoiling_event(before, sample) or not_a_demonstration(sample)
        if sample.boot_id == before.boot_id and sample.gripper_failure_count != before.gripper_failure_count:
            held.cause, held.closed = GRIPPER_FAILED, True
        elif event and not held.closed:
            if held.take.awaits_opening and held.take.lacks_opening:
                # Homing leaves the rows true, so they go on to the opening, and a person can judge them.
                held.cause, held.closed = held.cause or event, event.reason != HOMING.reason
            elif held.cause is None:
                held.closed = True
        if not held.closed:
            held.take.add(sample)

    def _go_on_saving(self, held: _Open, now_ns: int) -> None:
        if not held.submitted:
            pending = self._sample.gripper_pending and not (held.rollout or (held.cause and held.closed))
            if (pending or (held.take.awaits_opening and not held.closed)) and now_ns < held.deadline_ns:
                return
            if pending:
                held.cause = held.cause or Finding(
                    "gripper_timeout", f"no reply from the gripper, limit {self._settings.gripper_wait_s:g} s"
                )
            self._submit_whole(held, held.cause)
            held.deadline_ns = now_ns + _SAVE_DEADLINE_S * 1e9
            wait([held.writer.outcome], _RESULT_WAIT_S)
        if held.writer.outcome.done():
            self._announce(held, None, 0)
            if held.writer.failure:
                self.fail(held.writer.failure)
            else:
                self._enter(State.IDLE)
        elif now_ns >= held.deadline_ns:
            self.fail(Finding("write_backlog", f"the disk has not finished the take, limit {_SAVE_DEADLINE_S:g} s"))

    def _give_up(self, cause: Finding, save_wait_s: float) -> None:
        held = self._open
        if held and (self.state is State.SAVING or (held.rollout and held.rollout.run_ended)):
            if self.state is not State.SAVING:
                held.outcome = "failure"
            if not held.submitted:
                self._submit_whole(held, held.cause)
            self._announce(held, None, save_wait_s)
        elif held:
            self._drop(held, cause)
        self.state = State.UNAVAILABLE

    def _drop(self, held: _Open, finding: Finding) -> None:
        """Reject an episode that has begun. After the last release it is whole, and trimmed as B would have."""
        if self.state is State.ARMED:
            self._delete(held)
            return
        held.outcome = "failure" if held.rollout else None
        if held.driven or held.take.flaw:
            held.take.flush()
            self._submit(held, finding, complete=False)
        else:
            self._submit_whole(held, finding)
        self._announce(held, finding, _RESULT_WAIT_S)

    def _delete(self, held: _Open) -> None:
        self._open = None
        held.writer.discard()
        wait([held.writer.outcome], _RESULT_WAIT_S)

    def _submit_whole(self, held: _Open, cause: Finding | None) -> None:
        held.take.trim()
        self._submit(held, cause or held.take.verdict(), complete=not held.take.flaw)

    def _submit(self, held: _Open, finding: Finding | None, *, complete: bool) -> None:
        # `complete` tells a whole pick that broke a rule from one that was cut short.
        attributes = {**held.take.summary(), "complete": complete, "started_at": held.started_at}
        held.writer.finish(held.take.count, attributes, finding, Mark(outcome=held.outcome) if held.outcome else None)
        held.submitted = True

    def _announce(self, held: _Open, finding: Finding | None, wait_s: float) -> None:
        """Give the take's result. If the disk is slow, give what is known; the log gets the rest later."""
        self._open = None
        future = held.writer.outcome
        outcome = future.result() if wait([future], wait_s).done else None
        number, path = held.writer.number, outcome.path if outcome else None
        if outcome and path and not outcome.finding:
            held.storage.count_saved(held.take.count * held.take.layout.image_bytes)
            self._listener.on_status(
                RecorderStatus(State.FINISHED, number, EpisodeOutcome.SAVED, path=path, detail=str(path))
            )
            return
        if finding := outcome.finding if outcome else finding:
            out_of_reach = not outcome.path if outcome else finding.reason == "storage_gone"
            lost = "; the take is lost" if out_of_reach else ""
            detail = str(Finding(finding.reason, finding.detail + lost))
            self._listener.on_status(
                RecorderStatus(State.FINISHED, number, EpisodeOutcome.REJECTED, finding.reason, path, detail)
            )
        future.add_done_callback(self._log_whereabouts)

    def _log_whereabouts(self, future: Future[Outcome]) -> None:
        outcome = future.result()
        if not outcome.path:
            self._listener.on_warning(
                "the take's file is out of reach; whatever the disk holds of it is recovered later"
            )
        else:
            self._listener.on_warning(f"the {'rejected' if outcome.finding else 'saved'} take is at {outcome.path}")

    def _enter(self, state: State, why: Finding | None = None) -> None:
        self.state = state
        number = self._open.writer.number if self._open else None
        reason, detail = (why.reason, why.detail) if why else ("", "")
        self._listener.on_status(RecorderStatus(state, number, reason=reason, detail=detail))
