"""The observation that an OpenPI policy gets. Training and inference both build it here, so they cannot differ."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import ArrayLike, NDArray

from act_dataset.robots import Robot

STATE = "observation/state"
PROMPT = "prompt"
ACTIONS = "actions"
IMAGE_KEYS = {
    "base_0_rgb": "observation/image",
    "left_wrist_0_rgb": "observation/wrist_image",
    "right_wrist_0_rgb": "observation/right_wrist_image",
}
"""The key for each of the model's camera roles."""
MODEL_IMAGE_SIZE = 224


def build_observation(
    robot: Robot,
    state: ArrayLike,
    images: Mapping[str, NDArray[np.uint8]],
    prompt: str,
    resize_size: int = MODEL_IMAGE_SIZE,
) -> dict[str, Any]:
    """The dict to send to the server. Raises ValueError for anything that a policy would misread.

    `state` is in the robot's units, the gripper included, as an episode records it. `images` are RGB by camera name;
    a camera that has no role is left out.
    """
    if not isinstance(prompt, str) or not prompt.strip():
        raise ValueError(f"the prompt is {prompt!r}; give the text that the policy was trained with")
    observation: dict[str, Any] = {STATE: on_branch(robot, _checked_state(robot, state))}
    for camera, role in robot.cameras.items():
        if camera not in images:
            raise ValueError(f"no image from {camera}; the {robot.name} policy needs {', '.join(robot.cameras)}")
        image = np.asarray(images[camera])
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
            raise ValueError(f"{camera} is {image.dtype} {image.shape}, need RGB uint8 (height, width, 3)")
        observation[IMAGE_KEYS[role]] = resize_with_pad(image, resize_size, resize_size)
    return observation | {PROMPT: prompt.strip()}


def repack_map(robot: Robot) -> dict[str, str]:
    """For each key of a training sample, the exported column that holds it: the form OpenPI's RepackTransform needs."""
    images = {IMAGE_KEYS[role]: f"observation.images.{camera}" for camera, role in robot.cameras.items()}
    return {STATE: "observation.state", **images, ACTIONS: "action", PROMPT: "prompt"}


def describe(robot: Robot) -> dict[str, Any]:
    """What the numbers mean, as plain values for a checkpoint or a server's metadata, where a client can compare it."""
    return {
        "robot": robot.name,
        "state_names": list(robot.state_names),
        "units": list(robot.units),
        "cameras": dict(robot.cameras),
        "gripper_open": robot.gripper_open,
        "branch_centres_deg": {robot.state_names[dim]: centre for dim, centre in robot.branch_centres_deg.items()},
    }


def on_branch(robot: Robot, states: NDArray[np.float32]) -> NDArray[np.float32]:
    """A copy of (..., D) with each wrapping angle within half a turn of its centre: one pose, one set of numbers."""
    result = states.copy()
    for dim, centre in robot.branch_centres_deg.items():
        result[..., dim] -= 360 * np.round((result[..., dim] - centre) / 360)
    return result


def resize_with_pad(image: NDArray[np.uint8], height: int, width: int) -> NDArray[np.uint8]:
    """One (H, W, 3) image, scaled to fit and centred on black. Gives the same bytes as OpenPI's function."""
    if min(height, width) < 1:
        raise ValueError(f"cannot resize to {width}x{height}; OpenPI's models need {MODEL_IMAGE_SIZE}")
    if image.shape[:2] == (height, width):
        return image
    # The order of these operations decides the rounding, and so whether a side is 223 or 224 pixels.
    shrink = max(image.shape[0] / height, image.shape[1] / width)
    rows, columns = (max(int(side / shrink), 1) for side in image.shape[:2])
    top, left = (height - rows) // 2, (width - columns) // 2
    padded = np.zeros((height, width, 3), np.uint8)
    scaled = PIL.Image.fromarray(image).resize((columns, rows), PIL.Image.Resampling.BILINEAR)
    padded[top : top + rows, left : left + columns] = np.asarray(scaled)
    return padded


def _checked_state(robot: Robot, state: ArrayLike) -> NDArray[np.float32]:
    values = np.asarray(state, np.float32)
    if values.shape != (robot.width,) or not np.isfinite(values).all():
        names = ", ".join(robot.state_names)
        raise ValueError(f"the state is {values}; the {robot.name} needs {robot.width} finite numbers: {names}")
    for dim in robot.gripper_dims:
        # Wide, as a real gripper overshoots its calibrated ends. This catches a wrong scale.
        if not -1 <= values[dim] / robot.gripper_open <= 2:
            raise ValueError(
                f"{robot.state_names[dim]} is {values[dim]:g}; use 0 closed to {robot.gripper_open:g} open"
            )
    return values
