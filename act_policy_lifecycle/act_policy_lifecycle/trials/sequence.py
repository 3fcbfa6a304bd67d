"""Runs trials in turn. The command owns each run and its heartbeat; the policy node only supplies actions."""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from act_lifecycle_msgs.msg import ActControlSample

from act_dataset.finding import DataError
from act_dataset.gripper import GripperTracker
from act_dataset.selection.marking import update_mark
from act_dataset.selection.marks import MAX_PROMPT_LETTERS
from act_dataset.storage.names import EVALUATIONS_FOLDER
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.codes import Source
from act_lifecycle.interfaces.recorder_status import RecorderStatus
from act_policy_lifecycle.inference.policy_loop import MAX_STEPS
from act_policy_lifecycle.inference.settings import PolicySettings
from act_policy_lifecycle.inference.step_log import Inference, StepLog
from act_policy_lifecycle.session.arm_link import Run
from act_policy_lifecycle.session.arm_session import Session
from act_policy_lifecycle.session.between_trials import Start, require_confirmation, return_to_start
from act_policy_lifecycle.session.keyboard import KEY_PRESSED
from act_policy_lifecycle.session.tracking import Tracker, tracked
from act_policy_lifecycle.trials.pick_end import PICKED, PickEnd
from act_policy_lifecycle.trials.remote import RemotePolicy, RemoteRecorder, claim_policy

_POLL_S = 0.05
_RECORDER_ENDED = "the recorder ended the episode"
_OUTCOMES = {True: "success", False: "failure", None: None}


@dataclass(frozen=True)
class Plan:
    settings: PolicySettings
    trials: int = 1
    start: Start | None = None
    """By default the server's start state, or else home."""
    record: bool = False
    end_on_release: bool = True
    out: Path | None = None
    """For evaluations and timing logs. By default the rollouts' task folder."""
    time_offset_s: float | None = None


@dataclass
class Trial:
    ended: str = ""
    success: bool | None = None
    """None if nobody judged it."""
    log: StepLog = field(default_factory=StepLog)
    recorded: RecorderStatus | None = None
    """The status that ended its rollout. None if it was not recorded."""
    evaluation: Path | None = None

    @property
    def saved_path(self) -> Path | None:
        """The rollout's file, if the recorder saved it."""
        return self.recorded.path if self.recorded and self.recorded.saved else None

    @property
    def completed(self) -> bool:
        """It ended as planned, whether or not it picked anything."""
        if self.ended == _RECORDER_ENDED:
            # During a run the recorder saves only at its length limit. A camera or disk fault makes it reject.
            return self.saved_path is not None
        return self.ended in (PICKED, MAX_STEPS, KEY_PRESSED)


def run_trials(
    session: Session,
    plan: Plan,
    *,
    judge: Callable[[], bool] | None = None,
    before_trial: Callable[[int], None] = lambda _number: None,
) -> list[Trial]:
    """Stops after a trial that is not `completed`. Raises Refusal when one cannot begin.

    `before_trial` gets its number, from 1, once the arm is at the start. `judge` is asked once it has ended.
    """
    settings = plan.settings.model_copy(update={"arm": session.link.arm_name})
    if not (settings.dry_run or session.link.sample.simulated or session.keyboard.present):
        raise Refusal("not moving: on a real arm a person confirms each move; run this in a terminal, or use --dry-run")
    trials: list[Trial] = []
    with claim_policy(session.node):
        policy, recorder = RemotePolicy(session.node), RemoteRecorder(session.node)
        for number in range(1, plan.trials + 1):
            _say(f"Trial {number} of {plan.trials}: warming up {settings.host}:{settings.port}.")
            with policy.configured(settings, session.cancelled) as report:
                terms = report["terms"]
                warm_up = " then ".join(f"{ms:.0f} ms" for ms in report["warm_up_ms"])
                _say(f"Replies took {warm_up}. {settings.mode}, {terms['fps']:g} Hz, prompt {terms['prompt']!r}.")
                if terms["warning"]:
                    _say(f"Warning: {terms['warning']}.")
                if not settings.dry_run:
                    return_to_start(session, plan.start or (terms["start_state"] and Start(terms["start_state"])))
                    before_trial(number)
                    require_confirmation(session, "Start the policy? Keep clear of the arm.")
                trial, tracker = _run(session, plan, policy, recorder, judge, terms["prompt"])
            trials.append(trial)
            _save_logs(session, plan, plan.out or recorder.rollouts_folder, trial, tracker, terms["prompt"])
            if trial.saved_path and _person_judges(session, trial):
                trial.success = _ask_outcome(session)
                _mark(trial.saved_path, outcome=_OUTCOMES[trial.success])
            if not trial.completed:
                break
            if trial.ended == KEY_PRESSED and number < plan.trials and not session.confirm("Go on to the next trial?"):
                break
    return trials


def _run(
    session: Session,
    plan: Plan,
    policy: RemotePolicy,
    recorder: RemoteRecorder,
    judge: Callable[[], bool] | None,
    prompt: str,
) -> tuple[Trial, Tracker | None]:
    trial, tracker = Trial(success=None if plan.settings.dry_run else False), None
    if plan.record:
        recorder.prepare_rollout()
    try:
        with ExitStack() as stack:
            run, pick = None, stack.enter_context(_watching_for_pick_end(session))
            if not plan.settings.dry_run:
                _say("Running. Any key, Ctrl+C or Grip stops the arm.")
                run = stack.enter_context(session.link.run(Source.POLICY))
                tracker = stack.enter_context(tracked(session, run))

            def over() -> str:
                if plan.record and recorder.stopped:
                    return _RECORDER_ENDED
                return PICKED if plan.end_on_release and pick.over else ""

            trial.ended = _follow(session, policy, run, trial.log, over)
            ended_ns = time.monotonic_ns()
            if run:
                run.ended = trial.ended
        if trial.ended == KEY_PRESSED:
            session.keyboard.forget()
        _say(f"Ended: {trial.ended}.")
        with suppress(Refusal):  # the node may be why it ended
            policy.deactivate()
            _log_inferences(policy.report(), trial.log)
        trial.log.end(ended_ns)
        if trial.completed and not plan.settings.dry_run:
            trial.success = judge() if judge else None
    finally:
        if plan.record:
            _save_rollout(session, recorder, trial, prompt)
    return trial, tracker


def _save_rollout(session: Session, recorder: RemoteRecorder, trial: Trial, prompt: str) -> None:
    """Save the rollout with its outcome. If a person will be asked, it is marked a failure until they answer."""
    # A person's takeover belongs in the rollout. The episode's own limit ends this wait.
    while session.link.sample.teleop_active and not (recorder.stopped or session.cancelled()):
        time.sleep(_POLL_S)
    trial.recorded = recorder.save(False if _person_judges(session, trial) else trial.success)
    if trial.saved_path:
        # A judge may be slower than the recorder, which then has saved a failure by itself.
        judged = {"outcome": "success"} if trial.success else {}
        _mark(trial.saved_path, prompt=prompt[:MAX_PROMPT_LETTERS], **judged)
    _say(trial.recorded.text)


def _follow(session: Session, policy: RemotePolicy, run: Run | None, log: StepLog, over: Callable[[], str]) -> str:
    """Keep the run alive until something ends it. Returns what did."""

    def waiting(duration_s: float = 0.0) -> str:
        if run:
            return "" if run.keep_alive(duration_s) else run.ended
        time.sleep(duration_s)
        return session.cancelled()

    try:
        policy.activate(run.id if run else 0, waiting)
        while not (why := waiting(_POLL_S) or over()):
            report = policy.report(waiting)
            _log_inferences(report, log)
            if report["ended"] or report["state"] != "active":
                return waiting(0.0 if report["fault"] else _POLL_S) or report["ended"] or "the policy node restarted"
    except Refusal as refusal:
        return str(refusal)
    return why


def _log_inferences(report: dict[str, list[dict[str, object]]], log: StepLog) -> None:
    for values in report["inferences"]:
        log.add(Inference(**values))  # type: ignore[arg-type]


@contextmanager
def _watching_for_pick_end(session: Session) -> Iterator[PickEnd]:
    pick, gripper = PickEnd(), GripperTracker()

    def update(sample: ActControlSample) -> None:
        pick.update(sample.control_monotonic_ns, sample.q_actual, gripper.update_from(sample))

    session.link.listeners.append(update)
    try:
        yield pick
    finally:
        session.link.listeners = [each for each in session.link.listeners if each is not update]


def _save_logs(session: Session, plan: Plan, folder: Path, trial: Trial, tracker: Tracker | None, prompt: str) -> None:
    _say(trial.log.summary())
    if tracker:
        about = {"prompt": prompt, "mode": plan.settings.mode, "rollout": trial.recorded.text if trial.recorded else ""}
        trial.evaluation = tracker.save(folder, plan.time_offset_s, **about)
    if not trial.log.steps:
        return
    spare_names = (folder / EVALUATIONS_FOLDER / f"timing_{number}.csv" for number in itertools.count())
    try:
        path = trial.evaluation.with_suffix(".csv") if trial.evaluation else None
        path = path or next(name for name in spare_names if not name.exists())
        path.parent.mkdir(parents=True, exist_ok=True)
        trial.log.write(path, session.robot.state_names)
    except OSError as error:
        raise Refusal(f"cannot write the timing log in {folder}: {error.strerror}; choose another --out") from None
    _say(f"Each step's action and timing: {path}")


def _person_judges(session: Session, trial: Trial) -> bool:
    return trial.success is None and session.keyboard.present


def _ask_outcome(session: Session) -> bool | None:
    """Asked after saving, so that no episode waits on it. An interrupted question leaves the failure."""
    question = "Did it succeed? [y/n, or Enter to leave it unmarked]"
    answer = "" if session.cancelled() else session.keyboard.ask(question, session.cancelled)
    unanswered = False if session.cancelled() else None
    return {"y": True, "yes": True, "n": False, "no": False}.get(answer.lower(), unanswered)


def _mark(path: Path, **changes: str | None) -> None:
    try:
        update_mark(path, **changes)
    except (DataError, OSError) as error:
        raise Refusal(f"{path} is saved, but its mark is not updated: {error}; use `act-data mark`") from None


def _say(text: str) -> None:
    print(text, flush=True)
