"""`act doctor --motion`: asks, moves the arm of a running rig through a run, and reports."""

import time
from array import array
from collections import deque
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import yaml
from act_lifecycle_msgs.msg import ActControlSample, ActionChunk

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.codes import Source
from act_lifecycle.interfaces.names import ArmNames
from act_policy_lifecycle.session.arm_link import ArmLink, Run
from act_policy_lifecycle.session.arm_session import Session, arm_session
from act_tools.motion_check import measure, moves
from act_tools.motion_check.findings import AXIS, GRIPPER, TARGETS_STOP, WAYS, Step, conclude
from act_tools.motion_check.results import write_results

_WATCH_S = 0.02
_REST_WINDOW_S, _REST_DEADLINE_S = 0.3, 3.0
_MAX_SAMPLES = 10_000
_AGAIN, _OTHER = "again", "other"
_INTRODUCTION = f"""\
Each step moves the tool {1000 * moves.TRAVEL_M:g} mm at {1000 * moves.SPEED_M_S:g} mm/s, and back. \
Only "y" starts a step; anything else skips it.
Stand as you do when you drive the arm, with the emergency stop in reach. Any key, Ctrl+C or Grip stops the arm."""
_QUESTIONS = {
    AXIS: "Move along the base's {}, and back? Watch which way it goes first.",
    GRIPPER: "Move along {} and back, while the gripper closes and opens? Keep fingers clear; what it holds will drop.",
    TARGETS_STOP: f"Move along {{}}, send no targets for about {moves.SILENCE_S:g} s, and move back?",
}


def check_motion(arm: str | None) -> int:
    """0 unless it ends early."""
    path = Path(f"motion-check-{datetime.now():%Y%m%d-%H%M%S}.json")
    with arm_session(arm, option="--motion") as session:
        if not session.keyboard.present:
            raise Refusal("not moving: a person must confirm each move; run this in a terminal")
        steps: list[Step] = []
        ended = "the command did not finish"
        write_results(path, session.link.sample, steps, ended)
        kind_of_arm = "simulated" if session.link.sample.simulated else "REAL"
        print(f"This moves the {kind_of_arm} arm {session.link.arm_name}, with the running rig's settings.")
        print(_INTRODUCTION)
        try:
            for kind, axis in ((AXIS, 0), (AXIS, 1), (AXIS, 2), (GRIPPER, 0), (TARGETS_STOP, 0)):
                _do_step(session, steps, kind, axis)
                write_results(path, session.link.sample, steps, ended)
            ended = ""
        except Refusal as refusal:
            ended = str(refusal)
            raise
        finally:
            _print_findings(session.link.arm_name, steps)
            write_results(path, session.link.sample, steps, ended)
            print(f"Saved {path}. It holds no address or path; please send it to the project.")
    return 0


def _do_step(session: Session, steps: list[Step], kind: str, axis: int) -> None:
    """Adds a step for each move. Raises Refusal if the check must end."""
    if kind == GRIPPER and not session.link.sample.gripper_initialised:
        print("Skipping the gripper: there is none, or it has had no command yet (press Trigger).")
        return
    while True:
        moves.require_ready(session.link.sample)
        step = Step(kind, moves.roomy_direction(session.link.sample, axis))
        if not session.confirm(_QUESTIONS[kind].format(moves.direction_name(step.direction))):
            break
        _move(session, step, steps)
        if step.ended:
            raise Refusal(f"stopped: {step.ended}")
        if kind != AXIS:
            break
        if not (step.following and step.following.straight):
            print("The tool did not go far and straight enough to judge; start further from walls and obstacles.")
            break
        answer = _ask_way(session)
        step.seen = answer if answer in WAYS else ""
        if answer != _AGAIN:
            break
    if why := session.cancelled():
        raise Refusal(f"stopped: {why}")


def _ask_way(session: Session) -> str:
    """A whole choice, from any start of it. Nothing if the person stops the check, or gives no answer."""
    choices = (*WAYS, _OTHER, _AGAIN)
    while not session.cancelled():
        answer = session.keyboard.ask(f"Which way did it go first? [{'/'.join(choices)}]", session.cancelled).lower()
        if not answer:
            break
        if fitting := [choice for choice in choices if choice.startswith(answer)]:
            return fitting[0]
    return ""


def _move(session: Session, step: Step, steps: list[Step]) -> None:
    link = session.link
    heard: deque[ActControlSample] = deque(maxlen=_MAX_SAMPLES)
    others = link.listeners
    link.listeners = [*others, heard.append]  # a new list: the executor's thread may be going through the old one
    try:
        with link.run(Source.REPLAY) as run:
            steps.append(step)
            step.ended = "the move did not finish"
            _wait_for_rest(link, run)
            heard.clear()
            moves.require_ready(start := link.sample)
            if step.kind == TARGETS_STOP:
                legs = moves.out_silence_and_back(start, step.direction)
            else:
                legs = moves.out_and_back(start, step.direction, work_gripper=step.kind == GRIPPER)
            _play(link, run, moves.Move(start, legs))
            step.ended = run.ended
    finally:
        link.listeners = others
    samples = [each for each in heard.copy() if each.run_id == run.id]
    step.trace = measure.trace(samples, step.direction)
    step.following = measure.following(samples, step.direction)
    if step.kind == TARGETS_STOP:
        step.stopping = measure.stopping(samples, step.direction)


def _wait_for_rest(link: ArmLink, run: Run) -> None:
    """Sets `run.ended` unless the arm comes to rest."""
    for _ in range(round(_REST_DEADLINE_S / _REST_WINDOW_S)):
        earlier = link.sample
        if not run.keep_alive(_REST_WINDOW_S) or moves.at_rest(earlier, link.sample):
            return
    run.ended = f"the arm is still moving after {_REST_DEADLINE_S:g} s; let go of it and of the teach pendant"


def _play(link: ArmLink, run: Run, move: moves.Move) -> None:
    """Returns early, with `run.ended` set, if the run ends."""
    start_s = time.monotonic() + moves.SEND_AHEAD_S
    while run.keep_alive(_WATCH_S) and (time_s := time.monotonic() - start_s) < move.duration_s:
        if leg := move.due(time_s, link.sample):
            run.send(
                ActionChunk(
                    run_id=run.id,
                    kind=ActionChunk.POSE,
                    times_ns=array("q", [round((start_s + due_s) * 1e9) for due_s in leg.times_s.tolist()]),
                    targets=array("d", leg.poses.ravel().tolist()),
                    gripper=array("d", leg.gripper.tolist()),
                )
            )
        run.ended = move.problem


def _print_findings(arm_name: str, steps: Sequence[Step]) -> None:
    findings = conclude(steps)
    print()
    for name, text in findings.lines.items():
        print(f"{name:14}{text}")
    if findings.settings:
        settings = {"arms": {ArmNames(arm_name).side: findings.settings}}
        print("\nPut these in your settings file, and restart the rig:\n")
        print(yaml.safe_dump(settings, sort_keys=False, default_flow_style=None))
