"""The two-armed ALOHA. Its files come from other recorders."""

from act_dataset.robots.description import BASE_ROLE, LEFT_WRIST_ROLE, RIGHT_WRIST_ROLE, Robot

_ARM = ("waist", "shoulder", "elbow", "forearm_roll", "wrist_angle", "wrist_rotate", "gripper")

ALOHA = Robot(
    "aloha",
    state_names=tuple(f"{side}_{joint}" for side in ("left", "right") for joint in _ARM),
    units=(*["rad"] * 6, "") * 2,
    cameras={"cam_high": BASE_ROLE, "cam_left_wrist": LEFT_WRIST_ROLE, "cam_right_wrist": RIGHT_WRIST_ROLE},
    fps=50,
    gripper_dims=(6, 13),
)
