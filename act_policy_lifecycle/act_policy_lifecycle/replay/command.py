"""`act replay`: an episode's actions, sent to teleop at their recorded times."""

import tempfile
import time
from collections import deque
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from act_dataset.evaluation.tracking import MAX_LAG_S
from act_dataset.printable import printable
from act_dataset.storage.names import EVALUATIONS_FOLDER, REJECTED_FOLDER
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.codes import Source
from act_policy_lifecycle.replay.episode import ReplayEpisode, load_replay_episode, require_compatible
from act_policy_lifecycle.session.arm_link import Run
from act_policy_lifecycle.session.arm_session import NoRig, Session, arm_session
from act_policy_lifecycle.session.between_trials import open_gripper_for_start
from act_policy_lifecycle.session.chunks import action_chunk, arm_targets
from act_policy_lifecycle.session.start_pose import gap_to_start, go_to_start
from act_policy_lifecycle.session.tracking import tracked

_LEAD_NS = 200_000_000  # for the first chunk to reach teleop
_AHEAD_NS = 1_000_000_000  # more than any stall that the run survives
_CHUNK_ACTIONS = 256
_POLL_S = 0.05
_SETTLE_S = MAX_LAG_S + 0.5
_STILL_POLLS, _STILL_DEG, _ARRIVED_DEG = 5, 0.05, 2.0


def replay(path: Path, rate: float, arm: str | None, out: Path | None, time_offset_s: float | None) -> int:
    """0 if the episode was played to its end, whatever the grade; 1 if something stopped it."""
    episode = _load(path, rate)
    task = path.absolute().parent
    folder = out or (task.parent if task.name == REJECTED_FOLDER else task)
    with arm_session(arm or episode.arm) as session:
        require_compatible(episode, session.link.sample, rate)
        _require_writable(folder / EVALUATIONS_FOLDER)
        open_gripper_for_start(session, episode.actions[0].tolist())
        moved = go_to_start(session, episode.actions[0], episode.tcp[0])
        print("Replaying. Any key, Ctrl+C or Grip stops the arm.", flush=True)
        if not moved:
            # The arm is near the start, but not at it. The first action would close that gap at full speed.
            kind, goal = arm_targets(episode.robot, episode.actions[0])
            session.link.move_to(kind, goal.tolist())
        with session.link.run(Source.REPLAY) as run, tracked(session, run) as tracker:
            _play(run, episode, rate)
            _settle(session, run, episode)
        print(f"Stopped: {run.ended}" if run.ended else "Played to the end.", flush=True)
        tracker.save(folder, time_offset_s, episode=str(path.absolute()), rate=rate)
    return 1 if run.ended else 0


def dry_run(path: Path, rate: float, arm: str | None) -> int:
    episode = _load(path, rate)
    try:
        with arm_session(arm or episode.arm) as session:
            require_compatible(episode, session.link.sample, rate)
            gap = gap_to_start(episode.robot, session.link.sample, episode.actions[0], episode.tcp[0])
    except NoRig:
        print("No rig answers, so only the file was checked.")
    else:
        print(f"The episode fits this rig. The arm is {gap}.")
        print("Dry run: nothing moved. " + ("A replay would start." if gap.near else "A replay would ask to move it."))
    return 0


def _load(path: Path, rate: float) -> ReplayEpisode:
    episode = load_replay_episode(path)
    kind = "simulated" if episode.simulated else "real"
    length = f"{len(episode.actions)} actions, {episode.times_s[-1] / rate:.1f} s at rate {rate:g}"
    print(printable(f"{path}: a {kind} episode of {episode.arm}, {length}"), flush=True)
    return episode


def _require_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise Refusal(printable(f"cannot write to {folder} ({error.strerror}); choose a folder with --out")) from None


def _play(run: Run, episode: ReplayEpisode, rate: float) -> None:
    """Return when the last action falls due, or the run ends. Teleop does the timing; this sends actions ahead."""
    due_ns = time.monotonic_ns() + _LEAD_NS + np.round(episode.times_s / rate * 1e9).astype(np.int64)
    # The last action is held while the arm catches up.
    times_ns = np.append(due_ns, due_ns[-1] + round(_SETTLE_S * 1e9))
    actions = np.vstack([episode.actions, episode.actions[-1:]])
    sent = 0
    while True:
        now_ns = time.monotonic_ns()
        wanted = min(int(np.searchsorted(times_ns, now_ns + _AHEAD_NS)) + 1, len(times_ns), sent + _CHUNK_ACTIONS)
        if wanted > sent:
            run.send(action_chunk(run.id, episode.robot, times_ns[sent:wanted], actions[sent:wanted]))
            sent = wanted
        if now_ns >= due_ns[-1] or not run.keep_alive(_POLL_S):
            return


def _settle(session: Session, run: Run, episode: ReplayEpisode) -> None:
    """Wait for the arm to rest at the last action, so that the evaluation covers the whole motion."""
    recent_deg: deque[NDArray[np.float64]] = deque(maxlen=_STILL_POLLS)
    deadline_s = time.monotonic() + _SETTLE_S
    while run.keep_alive(_POLL_S):
        sample = session.link.sample
        recent_deg.append(np.degrees(sample.q_actual))
        # For a pose action, the joint goal is teleop's own solution.
        goal_rad = sample.q_target if episode.robot.cartesian else arm_targets(episode.robot, episode.actions[-1])[1]
        off_deg = abs(recent_deg[-1] - np.degrees(goal_rad)).max()
        still = len(recent_deg) == _STILL_POLLS and np.ptp(np.array(recent_deg), axis=0).max() < _STILL_DEG
        late = time.monotonic() > deadline_s
        if off_deg <= _ARRIVED_DEG and (late or (still and not sample.gripper_pending)):
            return
        if late:
            run.ended = f"a joint is still {off_deg:.1f} deg from the last action; see whether the arm is blocked"
