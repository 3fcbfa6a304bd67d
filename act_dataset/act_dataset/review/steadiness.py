"""Whether the rig stayed the same from episode to episode."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from act_dataset.finding import Finding
from act_dataset.review.drift.camera import CameraWatch
from act_dataset.review.drift.episode_start import Start
from act_dataset.review.drift.pose import pose_drifts
from act_dataset.review.episode import ReviewedEpisode
from act_dataset.robots import Robot
from act_dataset.rotations import Vector

_Arm = tuple[str, tuple[str, ...]]
"""A robot's name and state names. Adding a camera leaves it the same arm."""


@dataclass(frozen=True)
class Steadiness:
    changes: list[tuple[int, Finding]]
    """With the number of the episode at which each shows, oldest first."""
    compared: dict[str, int]
    """For each camera and the start pose, how many episodes could be compared with another."""


def in_recorded_order(episodes: Sequence[ReviewedEpisode]) -> list[ReviewedEpisode]:
    """Undated episodes come first, by name. Undated rejected ones are left out: their names give no order."""
    placed = [episode for episode in episodes if episode.started or not episode.rejection]
    return sorted(placed, key=lambda episode: (bool(episode.started), episode.started or 0))


def steadiness_of(episodes: Iterable[tuple[ReviewedEpisode, Start | None]]) -> Steadiness:
    """Episodes come oldest first. Each is compared only with those of the same robot and picture size."""
    numbers: dict[str, int] = {}
    cameras: dict[tuple[_Arm, str, tuple[int, int]], CameraWatch] = {}
    robots: dict[_Arm, Robot] = {}
    poses: dict[_Arm, list[tuple[str, Vector]]] = {}
    changes: list[tuple[str, Finding]] = []
    for episode, start in episodes:
        if start is None:
            continue
        name = episode.name
        numbers[name] = episode.number
        arm = (start.robot.name, start.robot.state_names)
        robots[arm] = start.robot
        poses.setdefault(arm, []).append((name, start.state))
        for camera, view in start.views.items():
            watch = cameras.setdefault((arm, camera, view.size), CameraWatch(camera))
            changes += watch.see(name, view, start)
    compared: Counter[str] = Counter()
    for watch in cameras.values():
        compared[watch.camera] += watch.compared
    for arm, states in poses.items():
        changes += pose_drifts(robots[arm], states)
        compared["start pose"] += len(states) if len(states) > 1 else 0
    order = {name: place for place, name in enumerate(numbers)}
    changes.sort(key=lambda change: order[change[0]])
    return Steadiness([(numbers[name], change) for name, change in changes], compared if compared.total() else {})
