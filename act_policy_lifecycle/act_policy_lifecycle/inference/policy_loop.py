"""Observe, infer, schedule: one trial's loop."""

import threading
import time
from collections.abc import Callable

from act_lifecycle.errors import Refusal
from act_policy_lifecycle.inference.client import PolicyClient
from act_policy_lifecycle.inference.observer import Observer
from act_policy_lifecycle.inference.replies import actions_of, require_no_jump, server_ms
from act_policy_lifecycle.inference.schedule import Schedule, TimedActions
from act_policy_lifecycle.inference.step_log import Inference
from act_policy_lifecycle.session.state import state_of

MAX_STEPS = "max_steps reached"
_SETTLE_NS = 200_000_000  # the limiter trails the last action


def drive(
    observer: Observer,
    client: PolicyClient,
    fps: float,
    stop: threading.Event,
    send: Callable[[TimedActions], None],
    log: Callable[[Inference], None],
) -> str:
    """Returns why it ended, or nothing if the run was ended from outside. Raises Refusal."""
    robot, settings = observer.robot, observer.settings
    schedule = Schedule(
        robot,
        state_of(robot, observer.newest_sample()).astype(float),
        fps=fps,
        overlap=settings.mode == "overlap",
        replan_steps=settings.replan_steps,
        max_steps=settings.max_steps,
        crossfade_steps=settings.crossfade_steps,
    )

    def stopped_before(time_ns: int) -> bool:
        return stop.wait(max(time_ns - time.monotonic_ns(), 0) / 1e9)

    started_ns = time.monotonic_ns()
    while not schedule.complete:
        if stopped_before(schedule.observe_at_ns):
            return ""
        observed = observer.observe(stop, max(schedule.observe_at_ns - round(0.4e9 / fps), started_ns))
        sample = observed.sample
        if not settings.dry_run and sample.run_id != settings.run_id:
            if sample.ended_run_id == settings.run_id:
                return ""
            raise Refusal(f"run {settings.run_id} is not open; start the policy with `act policy`")

        asked_ns = time.monotonic_ns()
        reply = client.infer(observed.message, settings.timeout_s)
        answered_ns = time.monotonic_ns()
        actions = actions_of(robot, reply)
        if not settings.dry_run:  # which may be made from any pose
            require_no_jump(robot, state_of(robot, sample), actions)
        timed = schedule.accept(actions, sample.control_monotonic_ns, answered_ns)
        if stop.is_set():
            return ""
        if len(timed.actions) and not settings.dry_run:
            send(timed)
        log(
            Inference(
                inference_ms=(answered_ns - asked_ns) / 1e6,
                server_ms=server_ms(reply),
                image_age_ms=(asked_ns - observed.image_ns) / 1e6,
                state_age_ms=(asked_ns - sample.feedback_monotonic_ns) / 1e6,
                late=timed.late,
                first_step=timed.first_step,
                times_ns=timed.times_ns.tolist(),
                actions=timed.actions.tolist(),
            )
        )
    return "" if stopped_before(schedule.ends_ns + _SETTLE_NS) else MAX_STEPS
