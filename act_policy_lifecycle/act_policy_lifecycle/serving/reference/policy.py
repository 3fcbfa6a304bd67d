"""A policy learned from a few episodes: it locates the object from their start pose, then follows a blend of them."""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from act_dataset.finding import DataError
from act_dataset.observation import IMAGE_KEYS, MODEL_IMAGE_SIZE, STATE, describe, resize_with_pad
from act_dataset.printable import show
from act_dataset.reader import open_episode
from act_dataset.robots import Robot
from act_dataset.selection.options import DEMONSTRATIONS, Wanted
from act_dataset.selection.select import select
from act_policy_lifecycle.serving.reference.motion import Blender, Motion, Rows, gripper_events
from act_policy_lifecycle.serving.reference.sight import MIN_VIEWS, Sight

HORIZON = 100
_TOOL_POSE = "debug/tcp/current_pose"
# Distances between states are in radians; a pose's millimetres count as on a lever of half a metre.
_RADIANS_PER = {"rad": 1.0, "deg": np.pi / 180, "mm": 1 / 500}
_AT_START_RAD = 0.005
_SAME_RAD = 0.002
_MAX_DEVIATION_RAD = 0.3
_EASE_RAD_S = 0.2


@dataclass(frozen=True)
class Demonstration:
    robot: Robot
    fps: float
    prompt: str | None
    motion: Motion
    view: Mapping[str, Any]
    """The first images, as an observation holds them."""
    place_m: Rows
    """Where the tool was when the gripper had first closed."""


def read_demonstrations(paths: Sequence[Path], wanted: Wanted = DEMONSTRATIONS) -> list[Demonstration]:
    """Those that training would use, and in which the gripper closes. Prints why any other is left out."""
    selection = select(paths, wanted)
    for line in selection.remarks():
        show(line)
    selection.require_sound()
    episodes = []
    for choice in selection.used:
        path = choice.path
        try:
            with open_episode(path) as episode:
                robot, motion = episode.robot, Motion(episode.state.astype(float), episode.action.astype(float))
                is_open = motion.shows_open(robot, motion.states)
                if not len(closings := np.flatnonzero(is_open[:-1] & ~is_open[1:])):
                    show(f"skip  {path}: gripper_never_closes (it shows no grasp to learn from)")
                    continue
                tool_m = motion.states / 1000 if robot.cartesian else episode[_TOOL_POSE]
                if not np.isfinite(tool_m).all():
                    raise DataError("not_finite", "holds NaN or infinity; exclude it with `act-data mark`")
                view = {
                    IMAGE_KEYS[role]: resize_with_pad(episode.image(camera, 0), MODEL_IMAGE_SIZE, MODEL_IMAGE_SIZE)
                    for camera, role in robot.cameras.items()
                    if camera in episode.cameras
                }
                place_m = tool_m[closings[0] + 1, :3].astype(float)
                episodes.append(
                    Demonstration(robot, episode.fps, choice.mark.prompt or episode.prompt, motion, view, place_m)
                )
        except DataError as error:
            raise DataError(error.finding.reason, f"{path}: {error}") from error
    return episodes


class ReferencePolicy:
    """Learns from the episodes that work the gripper as most do, which leaves out those with a second try."""

    def __init__(self, episodes: Sequence[Demonstration]) -> None:
        if len({(episode.robot.name, episode.fps, *episode.view) for episode in episodes}) > 1:
            raise DataError("mixed_takes", "the episodes differ in robot, rate or cameras; serve one task's folder")
        if len(prompts := {episode.prompt for episode in episodes if episode.prompt}) > 1:
            raise DataError(
                "mixed_takes", f"the episodes have {len(prompts)} prompts, limit 1; serve one task's folder"
            )
        events = [len(gripper_events(episode.robot, episode.motion)) for episode in episodes]
        usual = Counter(events).most_common(1)
        episodes = [episode for episode, count in zip(episodes, events, strict=True) if count == usual[0][0]]
        if odd := len(events) - len(episodes):
            show(f"skip  {odd} episodes that work the gripper more or less often than most")
        if len(episodes) < MIN_VIEWS:
            raise DataError(
                "few_takes", f"found {len(episodes)} episodes with a similar grasp, need {MIN_VIEWS}; record more"
            )
        self.robot, self.fps = episodes[0].robot, episodes[0].fps
        self.start = np.median([episode.motion.states[0] for episode in episodes], axis=0)
        places_m = np.array([episode.place_m for episode in episodes])
        self.sight = Sight([episode.view for episode in episodes], places_m)
        self.blender = Blender(self.robot, [episode.motion for episode in episodes], places_m)
        self.metadata: dict[str, Any] = describe(self.robot) | {
            "policy": f"a blend of {len(episodes)} episodes",
            "fps": self.fps,
            "prompts": sorted(prompts),
            "start_state": self.start.tolist(),
        }

    def connect(self, clock: Callable[[], float] = time.monotonic) -> Callable[[Mapping[str, Any]], dict[str, Any]]:
        return _Follower(self, clock).infer


class _Follower:
    """One client's progress. It goes by the observed state, so any pace and any `replan_steps` will do."""

    def __init__(self, policy: ReferencePolicy, clock: Callable[[], float]) -> None:
        self._policy, self._robot, self._clock = policy, policy.robot, clock
        self._asked_s = clock()
        self._radians = np.array([_RADIANS_PER.get(unit, 0.0) for unit in self._robot.units])
        self._motion: Motion | None = None
        self._row = 0
        self._looked_from_rad = np.inf

    def infer(self, observation: Mapping[str, Any]) -> dict[str, Any]:
        policy = self._policy
        state = self._robot.continuous(observation[STATE], policy.start).astype(float)
        from_start_rad = float(self._distance_rad(policy.start, state))
        if from_start_rad > _AT_START_RAD:
            self._looked_from_rad = np.inf
        elif from_start_rad < self._looked_from_rad + _SAME_RAD / 4:
            # Not once the arm has started: a camera on the arm has moved by then.
            self._motion = policy.blender.motion_to(policy.sight.locate(observation))
            self._row = self._row if self._looked_from_rad < np.inf else 0
            self._looked_from_rad = min(from_start_rad, self._looked_from_rad)
        before_s, self._asked_s = self._asked_s, self._clock()
        actions = self._follow(state, (self._asked_s - before_s) * policy.fps)
        if actions is None:
            actions = self._ease_to_start(state, from_start_rad)
        return {"actions": actions.astype(np.float32)}

    def _follow(self, state: Rows, rows_passed: float) -> Rows | None:
        if self._motion is None:
            return None
        ahead = self._motion.states[self._row :][: HORIZON + 10]
        gripper_differs = self._motion.shows_open(self._robot, ahead) != self._motion.shows_open(self._robot, state)
        distance_rad = self._distance_rad(ahead, state) + gripper_differs
        if distance_rad.min() > _MAX_DEVIATION_RAD:
            self._motion = None
            return None
        # Through a pause, as while the fingers close, the state stands still and only the time tells the rows apart.
        near = np.flatnonzero(distance_rad <= distance_rad.min() + _SAME_RAD)
        self._row += int(near[np.abs(near - max(rows_passed, 1)).argmin()])
        return self._motion.actions.take(self._row + np.arange(HORIZON), axis=0, mode="clip")

    def _ease_to_start(self, state: Rows, from_start_rad: float) -> Rows:
        """Close a small gap to the pose that it looks from. From further away, stand still."""
        gap = (self._policy.start - state) * (from_start_rad <= _MAX_DEVIATION_RAD)
        gap[list(self._robot.gripper_dims)] = 0
        shares = np.arange(1, HORIZON + 1) * _EASE_RAD_S / self._policy.fps / max(from_start_rad, _SAME_RAD)
        return state + np.outer(shares.clip(max=1), gap)

    def _distance_rad(self, rows: Rows, state: Rows) -> Rows:
        return np.asarray(np.abs((rows - state) * self._radians).max(-1))
