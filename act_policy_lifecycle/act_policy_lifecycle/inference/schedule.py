"""When to observe, and when each action of a reply is due. The caller passes the time in."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from act_dataset.robots import Robot

CLOSE_BELOW, OPEN_ABOVE = 0.4, 0.6
"""A 0/1 gripper keeps its state between the two, so a policy that hovers at a half cannot make it chatter."""
_DELIVERY_NS = 5_000_000  # for a chunk to reach teleop
_Rows = NDArray[np.float64]


@dataclass(frozen=True)
class TimedActions:
    """Actions for teleop. They replace what is queued from the first one's time on."""

    times_ns: NDArray[np.int64]
    actions: _Rows
    first_step: int
    """How many actions of the run come before these."""
    late: int
    """Actions of the reply that were dropped because their time had passed."""


def with_hysteresis(values: _Rows, before: float, open_value: float) -> _Rows:
    """Each value as exactly closed or open. Between the two thresholds, the state `before` is kept."""
    result = np.empty(len(values))
    for index, value in enumerate(values / open_value):
        if value < CLOSE_BELOW:
            before = 0.0
        elif value > OPEN_ABOVE:
            before = open_value
        result[index] = before
    return result


class Schedule:
    """Serial runs `replan_steps` actions and then observes. Overlap observes every `replan_steps` while moving.

    `held` is the action in force at the start.
    """

    def __init__(
        self,
        robot: Robot,
        held: _Rows,
        *,
        fps: float,
        overlap: bool,
        replan_steps: int,
        max_steps: int,
        crossfade_steps: int = 0,
    ) -> None:
        self._robot, self._period_ns, self._overlap = robot, round(1e9 / fps), overlap
        self._replan_steps, self._max_steps, self._crossfade_steps = replan_steps, max_steps, crossfade_steps
        # What teleop has been given, from the last action that can no longer change.
        self._times_ns: NDArray[np.int64] = np.zeros(1, np.int64)
        self._actions: _Rows = np.array([held], float)
        self._step_count = 0
        self.observe_at_ns = 0

    @property
    def complete(self) -> bool:
        """The last action of `max_steps` has been handed out."""
        return self._step_count >= self._max_steps

    @property
    def ends_ns(self) -> int:
        return int(self._times_ns[-1])

    def accept(self, reply: _Rows, observed_ns: int, now_ns: int) -> TimedActions:
        """Place a reply to the observation made at `observed_ns`."""
        period_ns = self._period_ns
        latency_steps = math.ceil((now_ns + _DELIVERY_NS - observed_ns) / period_ns)
        # Enough to cover the next reply, but a server that falls silent must not leave a long plan running.
        wanted = 2 * self._replan_steps + latency_steps + 2 if self._overlap else self._replan_steps
        reply = self._robot.continuous(reply[:wanted], self._actions[-1]).astype(float)

        moving = self._overlap and observed_ns < self.ends_ns - period_ns // 2
        if moving:
            zero_ns = self.ends_ns + round((observed_ns - self.ends_ns) / period_ns) * period_ns
            # Teleop is already on its way to the next action that is due, so that one stays too.
            late = math.ceil((now_ns + _DELIVERY_NS - zero_ns) / period_ns) + 1
        else:
            # The arm has held since the observation, so the whole reply still applies, from now.
            zero_ns, late = now_ns + period_ns, 0
        times_ns = zero_ns + period_ns * np.arange(late, len(reply), dtype=np.int64)
        kept = int(np.searchsorted(self._times_ns, zero_ns + late * period_ns))
        first_step = self._step_count - (len(self._times_ns) - kept)
        times_ns = times_ns[: self._max_steps - first_step]
        if not len(times_ns):
            self.observe_at_ns = self.ends_ns
            return TimedActions(times_ns, reply[:0], self._step_count, len(reply))

        actions = reply[late : late + len(times_ns)].copy()
        if moving:
            self._cross_fade(actions, reply[late - 1], self._actions[kept - 1 :])
        if self._robot.binary_gripper:
            for dim in self._robot.gripper_dims:
                actions[:, dim] = with_hysteresis(
                    actions[:, dim], self._actions[kept - 1, dim], self._robot.gripper_open
                )
        self._times_ns = np.concatenate([self._times_ns[kept - 1 : kept], times_ns])
        self._actions = np.concatenate([self._actions[kept - 1 : kept], actions])
        self._step_count = first_step + len(actions)

        self.observe_at_ns = self.ends_ns
        # With a server so slow that all of its next reply would be late, moving meanwhile gains nothing.
        if self._overlap and len(reply) > latency_steps + 2:
            in_time_ns = self.ends_ns - (latency_steps + 1) * period_ns
            self.observe_at_ns = min(zero_ns + self._replan_steps * period_ns, in_time_ns)
        return TimedActions(times_ns, actions, first_step, late)

    def _cross_fade(self, actions: _Rows, before: _Rows, old: _Rows) -> None:
        """Ease from the old plan into `actions`. `before` and `old[0]` are the two plans one step earlier."""
        count = min(self._crossfade_steps, len(actions))
        shared = min(len(old), count + 1)
        gaps = old[:shared] - np.vstack([before, actions])[:shared]
        # Where the old plan runs out first, its last distance from the new one is what fades.
        gaps = gaps[np.minimum(np.arange(1, count + 1), shared - 1)]
        progress = np.arange(1, count + 1) / (self._crossfade_steps + 1)
        old_share = (1 + np.cos(np.pi * progress)) / 2
        arm = list(self._robot.arm_dims)
        actions[:count, arm] += old_share[:, None] * gaps[:, arm]
