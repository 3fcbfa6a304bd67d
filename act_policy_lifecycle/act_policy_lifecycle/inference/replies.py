"""What a policy server says, checked before anything acts on it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from act_dataset.evaluation.tracking import pose_errors
from act_dataset.observation import ACTIONS, MODEL_IMAGE_SIZE, describe
from act_dataset.robots import Robot
from act_dataset.trajectories import si_poses
from act_lifecycle.errors import Refusal
from act_policy_lifecycle.inference.settings import PolicySettings

# Far more than a policy's lead over the arm, or its step in one period.
_JUMP_MM, _JUMP_DEG = 200.0, 45.0


@dataclass(frozen=True)
class ResolvedSettings:
    """The settings, completed from the server's metadata. Most servers send no metadata."""

    prompt: str
    fps: float
    start_state: list[float] | None
    warning: str = ""
    resize_size: int = MODEL_IMAGE_SIZE


def resolve_settings(robot: Robot, settings: PolicySettings, metadata: Mapping[str, Any]) -> ResolvedSettings:
    """Raises Refusal if the server says that its numbers mean something else than this rig's."""
    for key, ours in describe(robot).items():
        theirs = metadata.get(key, ours)
        if (theirs := theirs.tolist() if isinstance(theirs, np.ndarray) else theirs) != ours:
            raise Refusal(f"the policy's {key} is {theirs!r:.200}, this rig's is {ours!r}; serve one trained for it")

    listed = metadata.get("prompts")
    prompts = [prompt for prompt in listed if isinstance(prompt, str)] if isinstance(listed, list) else []
    prompt = settings.prompt.strip() or (prompts[0] if len(prompts) == 1 else "")
    known = f"the policy was trained on {prompts!r:.300}" if prompts else ""
    if not prompt:
        raise Refusal(f"no prompt, and {known or 'the server names none'}; give one with --prompt")

    fps = settings.fps or metadata.get("fps", robot.fps)
    if not (isinstance(fps, int | float | np.number) and 1 <= float(fps) <= 200):
        raise Refusal(f"the policy's fps is {fps!r:.40}, need 1 to 200; give the rate with --fps")
    size = settings.resize_size or metadata.get("resize_size", MODEL_IMAGE_SIZE)
    if not (isinstance(size, int) and 16 <= size <= 2048):
        raise Refusal(f"the image size is {size!r:.40}, need 16 to 2048; give one with --resize-size")
    start = metadata.get("start_state")
    if start is not None:
        start = _rows(robot, [start], "start_state")[0].tolist()
    return ResolvedSettings(prompt, float(fps), start, known if prompt not in prompts else "", size)


def actions_of(robot: Robot, reply: Mapping[str, Any]) -> NDArray[np.float64]:
    """(horizon, width), all finite. One action alone is a chunk of one."""
    if ACTIONS not in reply:
        raise Refusal(f"the policy's reply has no {ACTIONS!r}, only {list(reply)!r:.200}; check its output transform")
    actions = _rows(robot, reply[ACTIONS], ACTIONS)
    # Wide, as a model overshoots. This catches a wrong scale, which would read as "always open".
    gripper = actions[:, robot.gripper_dims] / robot.gripper_open
    if (wrong := gripper[(gripper < -1) | (gripper > 2)]).size:
        raise Refusal(
            f"the policy's gripper value is {wrong[0] * robot.gripper_open:g}, need 0 closed to "
            f"{robot.gripper_open:g} open; check its output transform"
        )
    return actions


def require_no_jump(robot: Robot, state: NDArray[np.float32], actions: NDArray[np.float64]) -> None:
    """The limiter would chase a far target at full speed, such as the zeros of a policy that sends differences."""
    arm = np.vstack([state, actions])[:, robot.arm_dims]
    if robot.cartesian:
        poses = si_poses(arm)
        shifts_mm, turns_deg = pose_errors(poses[:-1], poses[1:])
        steps = [("the tool", shifts_mm, _JUMP_MM, "mm"), ("the tool", turns_deg, _JUMP_DEG, "deg")]
    else:
        steps = [("a joint", np.degrees(np.abs(np.diff(arm, axis=0)).max(axis=1)), _JUMP_DEG, "deg")]
    for what, sizes, limit, unit in steps:
        if sizes[row := int(sizes.argmax())] > limit:
            raise Refusal(
                f"the policy's action {row} moves {what} by {sizes[row]:.0f} {unit} in one step, limit {limit:g}; "
                "check the start pose, and that its actions are absolute and no longer normalised"
            )


def server_ms(reply: Mapping[str, Any]) -> float:
    """The server's own measure of the inference; NaN if it gives none."""
    try:
        return float(reply["server_timing"]["infer_ms"])
    except (LookupError, TypeError, ValueError):
        return math.nan


def _rows(robot: Robot, values: Any, name: str) -> NDArray[np.float64]:
    try:
        rows = np.atleast_2d(np.array(values, float))
    except (TypeError, ValueError):
        raise Refusal(f"the policy's {name} is not an array of numbers; check its output transform") from None
    if rows.ndim != 2 or rows.shape[1] != robot.width or not len(rows):
        raise Refusal(
            f"the policy's {name} has shape {rows.shape}, the {robot.name} needs rows of {robot.width}; "
            "check its output transform"
        )
    if len(bad := np.argwhere(~np.isfinite(rows))):
        row, dim = bad[0]
        raise Refusal(
            f"the policy's {name} holds {rows[row, dim]} for {robot.state_names[dim]} in row {row}; "
            "check the checkpoint and its normalisation"
        )
    return rows
