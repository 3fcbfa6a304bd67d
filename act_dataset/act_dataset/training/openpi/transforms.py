"""Between an observation and OpenPI's model. The same two transforms run in training and in the server."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from act_dataset.observation import ACTIONS, IMAGE_KEYS, PROMPT, STATE, build_observation
from act_dataset.robots import Robot


@dataclass(frozen=True)
class Inputs:
    robot: Robot

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        keys = {camera: IMAGE_KEYS[role] for camera, role in self.robot.cameras.items()}
        if missing := [key for key in (STATE, *keys.values(), PROMPT) if key not in data]:
            raise ValueError(f"the {self.robot.name} observation lacks {', '.join(missing)}; it has {', '.join(data)}")
        # Training samples pass through the client's own function. On what a client sent, it changes nothing.
        images = {camera: _pixels(data[key]) for camera, key in keys.items()}
        seen = build_observation(self.robot, data[STATE], images, np.asarray(data[PROMPT]).item())
        blank = np.zeros_like(seen[next(iter(keys.values()))])
        inputs = {
            "state": seen[STATE],
            "image": {role: seen.get(key, blank) for role, key in IMAGE_KEYS.items()},
            "image_mask": {role: np.bool_(key in seen) for role, key in IMAGE_KEYS.items()},
            "prompt": seen[PROMPT],
        }
        if ACTIONS in data:
            inputs["actions"] = relative_actions(self.robot, seen[STATE], np.asarray(data[ACTIONS], np.float32))
        return inputs


@dataclass(frozen=True)
class Outputs:
    """Absolute targets in the robot's units, as an episode's /action holds them."""

    robot: Robot

    def __call__(self, data: Mapping[str, Any]) -> dict[str, Any]:
        width = self.robot.width
        actions = np.asarray(data["actions"])[..., :width] + _origin(self.robot, np.asarray(data["state"])[..., :width])
        return {ACTIONS: actions.astype(np.float32)}


def relative_actions(robot: Robot, state: NDArray[np.float32], actions: NDArray[np.float32]) -> NDArray[np.float32]:
    """What the model learns: (..., horizon, D) targets less the (..., D) state they start from. Grippers stay as is."""
    steps = actions - _origin(robot, state)
    # An episode that turns past the end of the branch stays continuous, while the state it is seen from has wrapped.
    wrapping = list(robot.wrapping_dims)
    steps[..., wrapping] -= 360 * np.round(steps[..., :1, wrapping] / 360)
    return steps


def _origin(robot: Robot, state: NDArray[np.float32]) -> NDArray[np.float32]:
    origin = state[..., np.newaxis, :].copy()
    origin[..., list(robot.gripper_dims)] = 0
    return origin


def _pixels(image: Any) -> NDArray[np.uint8]:
    """LeRobot gives floats from 0 to 1 with the channels first; a client sends bytes with the channels last."""
    pixels = np.asarray(image)
    if np.issubdtype(pixels.dtype, np.floating) and pixels.ndim == 3 and pixels.shape[0] == 3:
        pixels = np.rint(pixels * 255).astype(np.uint8).transpose(1, 2, 0)
    return pixels
