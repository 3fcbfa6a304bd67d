"""The episode states: IDLE, ARMED, RECORDING and SAVING. Plain Python: the caller passes the time in."""

from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Protocol

from act_dataset.finding import DataError, Finding
from act_dataset.quality.rules import GRIPPER_FAILED
from act_dataset.selection.marks import Mark
from act_dataset.storage.writer import EpisodeWriter, Outcome
from act_lifecycle.interfaces.codes import RecorderCommand
from act_lifecycle.interfaces.control_sample import ControlSample
from act_lifecycle.interfaces.recorder_status import REASON_CANCELLED, EpisodeOutcome, RecorderStatus
from act_lifecycle.interfaces.recorder_status import RecorderState as State
from act_recorder_lifecycle.episode import preflight
from act_recorder_lifecycle.episode.buttons import DiscardHold, b_clicked
from act_recorder_lifecycle.episode.recording import EpisodeRows
from act_recorder_lifecycle.episode.rollout import Rollout
from act_recorder_lifecycle.episode.samples import (
    HOMING,
    arm_fault,
    interrupting_event,
    is_driven,
    lost_start,
    not_a_demonstration,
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
class _OpenEpisode:
    """The current episode, from ARMED to its result."""

    rows: EpisodeRows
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
    """Runs the episode states for one activation. The constructor runs the preflight checks. A fault stops it."""

    def __init__(
        self,
        settings: RecorderSettings,
        feeds: Feeds,
        sample: ControlSample | None,
        now_ns: int,
        listener: Listener,
        disk: DiskWorker,
    ) -> None:
        scheme = preflight.require_rig(settings, feeds, sample, now_ns)
        assert sample is not None  # require_rig refuses None
        self.storage = Storage(settings, scheme.simulated, listener.on_warning, disk)
        self.state = State.IDLE
        self.fault: Finding | None = None
        self.bytes_per_s = scheme.rate_hz * scheme.layout.image_bytes
        self.longest_episode_bytes = settings.max_duration_s * self.bytes_per_s
        self._settings = settings
        self._feeds = feeds
        self._disk = disk
        self._listener = listener
        self._sample = sample
        self._received_ns = self._ticked_ns = now_ns
        self._open: _OpenEpisode | None = None
        self._rollouts: Storage | None = None

    def relabel(self, settings: RecorderSettings) -> None:
        """Use settings that differ only in operator and scene. An open episode keeps its own."""
        self._settings = settings

    def on_sample(self, sample: ControlSample, now_ns: int) -> None:
        before, self._sample, self._received_ns = self._sample, sample, now_ns
        if self.state is State.IDLE and b_clicked(before, sample):
            self._prepare(now_ns, by_button=True)
        elif self._open and self.state is State.SAVING:
            self._record_gripper_cycle(self._open, before, sample)
            self._continue_saving(self._open, now_ns)
        elif self._open:
            self._record_cycle(self._open, before, sample, now_ns)
        if self.state is State.IDLE and (fault := arm_fault(sample)):
            self.fail(fault)

    def on_command(self, command: int, now_ns: int) -> None:
        """Unlike B, a command is never an accident, so it counts with Grip held too."""
        if command in (RecorderCommand.START, RecorderCommand.START_ROLLOUT) and self.state is State.IDLE:
            self._prepare(now_ns, by_button=False, rollout=command == RecorderCommand.START_ROLLOUT)
        elif command in _OUTCOMES and self._open and self.state is not State.SAVING:
            self._end(self._open, now_ns, _OUTCOMES[command])
        elif command == RecorderCommand.DISCARD and self._open and self.state is not State.SAVING:
            self._discard(self._open)
        else:
            self._listener.on_warning(
                f"command {command} is ignored while {self.state.name}; 1 starts, 2 saves, 0 discards"
            )

    def tick(self, now_ns: int) -> None:
        """Call every TICK_S. Finds the faults that no sample reports."""
        # If this process was delayed, the samples of that time are still waiting to be read.
        if now_ns - self._ticked_ns > 3 * TICK_S * 1e9:
            self._received_ns = now_ns
        self._ticked_ns = now_ns
        if self._open and self.state is State.SAVING:
            self._continue_saving(self._open, now_ns)
        elif self.state is not State.UNAVAILABLE:
            try:
                preflight.require_cameras(self._feeds)
                if now_ns - self._received_ns > self._settings.sample_timeout_s * 1e9:
                    raise preflight.samples_absent(self._settings)
                if self.state is not State.RECORDING:
                    self.storage.check()
            except DataError as error:
                self.fail(error.finding)

    def fail(self, fault: Finding) -> None:
        """End the episode, and stay unavailable until the next activation."""
        if self.state is not State.UNAVAILABLE:
            self.fault = fault
            self._abort(fault, _RESULT_WAIT_S)
            self._listener.on_fault(fault)

    def close(self, *, stopping: bool) -> None:
        """End the episode and release the folder. One that is already SAVING is finished."""
        if stopping:
            cause = Finding("interrupted", "the recorder was stopped during the episode")
        else:
            cause = Finding("deactivated", "the recorder was deactivated during the episode")
        try:
            self._abort(cause, _SAVE_DEADLINE_S if stopping else _DEACTIVATE_WAIT_S)
        finally:
            for storage in filter(None, (self._rollouts, self.storage)):
                storage.close(_SAVE_DEADLINE_S if stopping else _RESULT_WAIT_S)

    def _prepare(self, now_ns: int, *, by_button: bool, rollout: bool = False) -> None:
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
            rows = EpisodeRows(scheme, attributes, writer.append)
            hold = DiscardHold(settings.discard_hold_s)
            self._open = _OpenEpisode(rows, writer, hold, storage, Rollout(now_ns) if rollout else None)
            self._enter(State.ARMED)

    def _record_cycle(self, episode: _OpenEpisode, before: ControlSample, sample: ControlSample, now_ns: int) -> None:
        """One cycle while ARMED or RECORDING."""
        event = interrupting_event(before, sample)
        if not episode.rollout:
            event = event or not_a_demonstration(sample)
        elif why := self._rollout_over(episode, episode.rollout, event, before, now_ns):
            if self.state is State.RECORDING:
                self._listener.on_warning(f"the rollout failed: {why}")
            self._end(episode, now_ns, "failure", why)
            return
        wanted = not episode.rollout or episode.rollout.accepts_samples
        starts = wanted and not event and is_driven(sample) and sample.action_valid and sample.command_sent
        if self.state is State.ARMED and starts:
            self._enter(State.RECORDING)
            episode.started_at = started_at(sample)
            episode.driven = True
            event = lost_start(before, sample)
        # An event after the last release is no part of the episode. One that cuts it short shows in its last row.
        if (
            self.state is State.RECORDING
            and wanted
            and sample.boot_id == before.boot_id
            and (episode.driven or not event)
        ):
            self._add(episode, sample)
            if not (event or episode.rows.too_long):
                episode.driven = is_driven(sample)
        if episode.writer.failure:
            self.fail(episode.writer.failure)
        elif event and event.reason == HOMING.reason and not episode.driven and episode.rows.awaits_opening:
            self._end(episode, now_ns, cause=event)
        elif cause := event or episode.rows.fatal_finding or episode.rows.too_long:
            cancelled = Finding(cause.reason, f"cancelled: {cause.detail}") if self.state is State.ARMED else None
            self._reject(episode, cause)
            self._enter(State.IDLE, cancelled)
        elif episode.discard_hold.held_long_enough(before, sample):
            self._discard(episode)
        elif b_clicked(before, sample):
            self._end(episode, now_ns)

    def _rollout_over(
        self, episode: _OpenEpisode, rollout: Rollout, event: Finding | None, before: ControlSample, now_ns: int
    ) -> str:
        """Why the rollout is over, or nothing. An event that rejects a demonstration saves a rollout as a failure."""
        if event:
            return event.detail
        if b_clicked(before, self._sample):
            return "B was pressed"
        why = rollout.update(self._sample, now_ns)
        full = rollout.accepts_samples and episode.rows.nearly_full(self._sample)
        return why or ("it reached max_duration_s" if full else "")

    def _add(self, episode: _OpenEpisode, sample: ControlSample) -> None:
        earlier_finding = episode.rows.timing_finding
        episode.rows.add(sample)
        finding = episode.rows.timing_finding
        if finding and not (earlier_finding or episode.rows.fatal_finding):
            self._enter(State.RECORDING, Finding(finding.reason, f"{finding}; finish it and it can be accepted"))

    def _discard(self, episode: _OpenEpisode) -> None:
        self._delete(episode)
        self._listener.on_status(RecorderStatus(State.FINISHED, episode.writer.number, EpisodeOutcome.DISCARDED))
        self._enter(State.IDLE)

    def _end(
        self,
        episode: _OpenEpisode,
        now_ns: int,
        outcome: str | None = None,
        why: str = "",
        cause: Finding | None = None,
    ) -> None:
        """Save the episode, or with a `cause` reject it whole. `why` explains an end that came before its start."""
        if self.state is State.ARMED:
            self._delete(episode)
            self._enter(State.IDLE, Finding(REASON_CANCELLED, f"cancelled: {why}" if why else "cancelled"))
            return
        episode.rows.end()
        episode.outcome, episode.cause = outcome, cause
        episode.closed = bool(episode.rollout) or (cause is not None and not episode.rows.lacks_opening)
        episode.deadline_ns = now_ns + self._settings.gripper_wait_s * 1e9
        self._enter(State.SAVING)
        self._continue_saving(episode, now_ns)

    def _record_gripper_cycle(self, episode: _OpenEpisode, before: ControlSample, sample: ControlSample) -> None:
        """One cycle while SAVING. Rows are still added, for an opening that was under way at the end."""
        if episode.submitted:
            return
        event = interrupting_event(before, sample) or not_a_demonstration(sample)
        if sample.boot_id == before.boot_id and sample.gripper_failure_count != before.gripper_failure_count:
            episode.cause, episode.closed = GRIPPER_FAILED, True
        elif event and not episode.closed:
            if episode.rows.awaits_opening and episode.rows.lacks_opening:
                # Rows stay valid during homing, so record up to the opening. A person can then judge them.
                episode.cause, episode.closed = episode.cause or event, event.reason != HOMING.reason
            elif episode.cause is None:
                episode.closed = True
        if not episode.closed:
            episode.rows.add(sample)

    def _continue_saving(self, episode: _OpenEpisode, now_ns: int) -> None:
        if not episode.submitted:
            pending = self._sample.gripper_pending and not (episode.rollout or (episode.cause and episode.closed))
            if (pending or (episode.rows.awaits_opening and not episode.closed)) and now_ns < episode.deadline_ns:
                return
            if pending:
                episode.cause = episode.cause or Finding(
                    "gripper_timeout", f"no reply from the gripper, limit {self._settings.gripper_wait_s:g} s"
                )
            self._submit_trimmed(episode, episode.cause)
            episode.deadline_ns = now_ns + _SAVE_DEADLINE_S * 1e9
            wait([episode.writer.outcome], _RESULT_WAIT_S)
        if episode.writer.outcome.done():
            self._report_outcome(episode, None, 0)
            if episode.writer.failure:
                self.fail(episode.writer.failure)
            else:
                self._enter(State.IDLE)
        elif now_ns >= episode.deadline_ns:
            self.fail(Finding("write_backlog", f"the disk has not finished the episode, limit {_SAVE_DEADLINE_S:g} s"))

    def _abort(self, cause: Finding, save_wait_s: float) -> None:
        episode = self._open
        if episode and (self.state is State.SAVING or (episode.rollout and episode.rollout.run_ended)):
            if self.state is not State.SAVING:
                episode.outcome = "failure"
            if not episode.submitted:
                self._submit_trimmed(episode, episode.cause)
            self._report_outcome(episode, None, save_wait_s)
        elif episode:
            self._reject(episode, cause)
        self.state = State.UNAVAILABLE

    def _reject(self, episode: _OpenEpisode, finding: Finding) -> None:
        """Reject the episode. If Grip is released it counts as whole, and is trimmed as if B were pressed."""
        if self.state is State.ARMED:
            self._delete(episode)
            return
        episode.outcome = "failure" if episode.rollout else None
        if episode.driven or episode.rows.fatal_finding:
            episode.rows.flush()
            self._submit(episode, finding, complete=False)
        else:
            self._submit_trimmed(episode, finding)
        self._report_outcome(episode, finding, _RESULT_WAIT_S)

    def _delete(self, episode: _OpenEpisode) -> None:
        self._open = None
        episode.writer.discard()
        wait([episode.writer.outcome], _RESULT_WAIT_S)

    def _submit_trimmed(self, episode: _OpenEpisode, cause: Finding | None) -> None:
        episode.rows.trim()
        self._submit(episode, cause or episode.rows.first_finding(), complete=not episode.rows.fatal_finding)

    def _submit(self, episode: _OpenEpisode, finding: Finding | None, *, complete: bool) -> None:
        # `complete` is true for a whole pick, even one that broke a rule, and false for one that was cut short.
        attributes = {**episode.rows.summary(), "complete": complete, "started_at": episode.started_at}
        episode.writer.finish(
            episode.rows.count, attributes, finding, Mark(outcome=episode.outcome) if episode.outcome else None
        )
        episode.submitted = True

    def _report_outcome(self, episode: _OpenEpisode, finding: Finding | None, wait_s: float) -> None:
        """Report the episode's outcome. If the disk is slow, report what is known and log the rest later."""
        self._open = None
        future = episode.writer.outcome
        outcome = future.result() if wait([future], wait_s).done else None
        number, path = episode.writer.number, outcome.path if outcome else None
        if outcome and path and not outcome.finding:
            episode.storage.count_saved(episode.rows.count * episode.rows.layout.image_bytes)
            self._listener.on_status(
                RecorderStatus(State.FINISHED, number, EpisodeOutcome.SAVED, path=path, detail=str(path))
            )
            return
        if outcome:
            finding = outcome.finding
        if finding:
            out_of_reach = not outcome.path if outcome else finding.reason == "storage_gone"
            lost = "; the episode is lost" if out_of_reach else ""
            detail = str(Finding(finding.reason, finding.detail + lost))
            self._listener.on_status(
                RecorderStatus(State.FINISHED, number, EpisodeOutcome.REJECTED, finding.reason, path, detail)
            )
        future.add_done_callback(self._log_file_location)

    def _log_file_location(self, future: Future[Outcome]) -> None:
        outcome = future.result()
        if not outcome.path:
            self._listener.on_warning(
                "the episode's file is out of reach; whatever the disk holds of it is recovered later"
            )
        else:
            self._listener.on_warning(f"the {'rejected' if outcome.finding else 'saved'} episode is at {outcome.path}")

    def _enter(self, state: State, why: Finding | None = None) -> None:
        self.state = state
        number = self._open.writer.number if self._open else None
        reason, detail = (why.reason, why.detail) if why else ("", "")
        self._listener.on_status(RecorderStatus(state, number, reason=reason, detail=detail))
