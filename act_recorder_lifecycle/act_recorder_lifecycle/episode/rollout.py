"""When a rollout starts and ends. It follows teleop's run, so it ends even if the command that opened it is killed."""

from enum import Enum, auto

from act_lifecycle.interfaces.codes import Source
from act_lifecycle.interfaces.control_sample import ControlSample

RUN_WAIT_S = 10.0
"""How long a prepared rollout waits for a run to open."""
OUTCOME_WAIT_S = 5.0
"""How long a rollout whose run has ended waits for the command that saves it."""


class _Phase(Enum):
    ARMED = auto()
    RUNNING = auto()
    TAKEOVER = auto()
    ENDED = auto()


class Rollout:
    def __init__(self, now_ns: int) -> None:
        self._phase = _Phase.ARMED
        self._run_id = 0
        self._deadline_ns = now_ns + RUN_WAIT_S * 1e9

    @property
    def accepts_samples(self) -> bool:
        """Whether the latest sample belongs in the episode."""
        return self._phase in (_Phase.RUNNING, _Phase.TAKEOVER)

    @property
    def run_ended(self) -> bool:
        """Whether the episode has all its rows, and only waits for its outcome."""
        return self._phase is _Phase.ENDED

    def update(self, sample: ControlSample, now_ns: int) -> str:
        """Returns why the rollout is over without a command, or nothing."""
        if self._phase is _Phase.ARMED:
            return self._wait_for_run(sample, now_ns)
        gripping = sample.teleop_active or sample.right_grip
        if self._phase is _Phase.RUNNING and sample.run_id != self._run_id:
            braking = sample.source == Source.POLICY and not sample.run_id
            if gripping:
                self._phase = _Phase.TAKEOVER
            elif not braking:
                self._phase, self._deadline_ns = _Phase.ENDED, now_ns + OUTCOME_WAIT_S * 1e9
        elif self._phase is _Phase.TAKEOVER and not gripping:
            return "a person took over with Grip"
        elif self._phase is _Phase.ENDED and (gripping or now_ns >= self._deadline_ns):
            return f"its run ended ({sample.run_end}), and no command saved it"
        return ""

    def _wait_for_run(self, sample: ControlSample, now_ns: int) -> str:
        if sample.source == Source.POLICY and sample.run_id and sample.command_sent:
            self._phase, self._run_id = _Phase.RUNNING, sample.run_id
        elif sample.teleop_active:
            return "Grip was pressed before the policy drove"
        elif self._run_id and sample.run_id != self._run_id:
            return f"the run ended before the policy drove: {sample.run_end}"
        elif not sample.run_id and now_ns >= self._deadline_ns:
            return f"no policy run opened within {RUN_WAIT_S:g} s"
        else:
            self._run_id = sample.run_id
        return ""
