"""`act policy`."""

import argparse
from collections.abc import Mapping
from pathlib import Path

from act_lifecycle.errors import Refusal
from act_lifecycle.settings import BadSetting, validate
from act_policy_lifecycle.inference.settings import PolicySettings
from act_policy_lifecycle.replay.episode import load_replay_episode
from act_policy_lifecycle.session.arm_session import Session, arm_session
from act_policy_lifecycle.session.between_trials import Start
from act_policy_lifecycle.trials.sequence import Plan, run_trials

_MAX_TRIALS = 10_000


def policy(arguments: argparse.Namespace, given_settings: Mapping[str, object]) -> int:
    """Returns 0 if every trial ended as planned, and was saved if that was asked for."""
    try:
        settings = validate(PolicySettings, given_settings)
    except BadSetting as bad:
        raise Refusal(f"--{bad.key[0].replace('_', '-')}: {bad.problem}") from None
    if not 1 <= arguments.trials <= _MAX_TRIALS:
        raise Refusal(f"--trials is {arguments.trials}; give 1 to {_MAX_TRIALS}")
    if arguments.record and settings.dry_run:
        raise Refusal("a dry run moves nothing, so there is nothing to record; drop --record or --dry-run")

    with arm_session(arguments.arm) as session:
        plan = Plan(
            settings,
            trials=arguments.trials,
            start=arguments.start and _start_of(session, arguments.start.expanduser()),
            record=arguments.record,
            end_on_release=arguments.end_on_release,
            out=arguments.out and arguments.out.expanduser(),
            time_offset_s=arguments.time_offset_s,
        )
        trials = run_trials(session, plan)
    if judged := [trial.success for trial in trials if trial.success is not None and plan.record]:
        print(f"{sum(judged)} of {len(judged)} judged trials succeeded.")
    all_completed = all(trial.completed for trial in trials)
    all_saved = not plan.record or all(trial.saved_path for trial in trials)
    return 0 if all_completed and all_saved else 1


def _start_of(session: Session, path: Path) -> Start:
    episode = load_replay_episode(path)
    if not episode.robot.same_arm(session.robot) or (episode.simulated and not session.link.sample.simulated):
        kind = f"simulated {episode.robot.name}" if episode.simulated else episode.robot.name
        raise Refusal(f"{path} is of a {kind}, which this arm is not; give an episode recorded on this rig")
    return Start(episode.actions[0].tolist(), episode.tcp[0])
