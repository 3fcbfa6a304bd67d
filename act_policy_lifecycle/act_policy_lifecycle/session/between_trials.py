"""The moves before a trial or a replay. On a real arm a person confirms each, since a hand may be in the plant."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike

from act_dataset.gripper import asks_to_open, sample_is_open
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.codes import Source
from act_policy_lifecycle.session.arm_session import Session
from act_policy_lifecycle.session.chunks import action_chunk
from act_policy_lifecycle.session.start_pose import go_to_start
from act_policy_lifecycle.session.state import state_of

_GRIPPER_S = 5.0
_SETTLE_S = 0.6  # episodes begin with the scene at rest, so the policy's first observation must too


@dataclass(frozen=True)
class Start:
    state: list[float]
    tcp: ArrayLike | None = None


def require_confirmation(session: Session, question: str) -> None:
    if not (session.link.sample.simulated or session.keyboard.present):
        raise Refusal(f'cancelled: nobody can answer "{question}"; run this in a terminal')
    if not (session.link.sample.simulated or session.confirm(question)):
        raise Refusal("cancelled; the arm holds where it is")


def return_to_start(session: Session, start: Start | None) -> None:
    """Move to `start`, or home if there is none."""
    link = session.link
    open_gripper_for_start(session, start.state if start else None)
    if not start:
        require_confirmation(session, "Move home slowly? Check that the way is clear.")
        link.move_to()
    elif not go_to_start(session, start.state, start.tcp, agreed=link.sample.simulated):
        return
    time.sleep(_SETTLE_S)


def open_gripper_for_start(session: Session, start_state: Sequence[float] | None) -> None:
    """Open the gripper if the start has it open. Call before moving: after a failed pick it may hold the plant."""
    robot, link = session.robot, session.link
    starts_open = start_state is None or asks_to_open(start_state[robot.gripper_dims[0]] / robot.gripper_open)
    if not starts_open or sample_is_open(link.sample):
        return
    require_confirmation(session, "Open the gripper? What it holds will drop.")
    action = state_of(robot, link.sample)
    action[robot.gripper_dims[0]] = robot.gripper_open
    deadline_s = time.monotonic() + _GRIPPER_S
    with link.run(Source.POLICY) as run:
        run.send(action_chunk(run.id, robot, [time.monotonic_ns()], [action]))
        while not sample_is_open(link.sample):
            if not run.keep_alive(0.05) or time.monotonic() > deadline_s:
                raise Refusal(f"the gripper did not open: {run.ended or f'no reply in {_GRIPPER_S:g} s'}")
