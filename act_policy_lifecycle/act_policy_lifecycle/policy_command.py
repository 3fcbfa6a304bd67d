"""`act policy`."""

import argparse
from pathlib import Path

from act_dataset.finding import DataError
from act_dataset.reader import open_episode
from act_lifecycle.errors import Refusal
from act_lifecycle.settings import BadSetting, validate
from act_policy_lifecycle.between_trials import Start
from act_policy_lifecycle.policy_cli import SETTINGS
from act_policy_lifecycle.session import Session, arm_session
from act_policy_lifecycle.settings import PolicySettings
from act_policy_lifecycle.trials import Plan, run_trials

_MAX_TRIALS = 10_000
_MAX_OFFSET_S = 2.0


def policy(arguments: argparse.Namespace) -> int:
    """0 if every trial ended as planned, and was saved if that was asked for."""
    try:
        settings = validate(PolicySettings, {key: value for key, value in vars(arguments).items() if key in SETTINGS})
    except BadSetting as bad:
        raise Refusal(f"--{bad.key[0].replace('_', '-')}: {bad.problem}") from None
    if not 1 <= arguments.trials <= _MAX_TRIALS:
        raise Refusal(f"--trials is {arguments.trials}; give 1 to {_MAX_TRIALS}")
    if not 0 <= (arguments.time_offset or 0) <= _MAX_OFFSET_S:
        raise Refusal(f"--time-offset is {arguments.time_offset:g}; give 0 to {_MAX_OFFSET_S:g} seconds")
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
            time_offset_s=arguments.time_offset,
        )
        trials = run_trials(session, plan)
    if judged := [trial.success for trial in trials if trial.success is not None and plan.record]:
        print(f"{sum(judged)} of {len(judged)} marked trials succeeded.")
    return 0 if all(each.completed and (each.recorded.startswith("SAVED") or not plan.record) for each in trials) else 1


def _start_of(session: Session, path: Path) -> Start:
    try:
        with open_episode(path) as episode:
            if episode.robot is not session.robot or not episode.count:
                raise Refusal(f"{path} holds no sample of a {session.robot.name}; give a take recorded on this rig")
            if episode.simulated and not session.link.sample.simulated:
                raise Refusal(f"{path} is simulated and this arm is real; give a take recorded on this rig")
            return Start(episode.state[0].tolist())
    except DataError as error:
        raise Refusal(f"{path}: {error}") from None
