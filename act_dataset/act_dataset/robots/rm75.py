"""The RealMan RM75: seven joints, a gripper that is open or closed, and two cameras."""

from act_dataset.robots.description import BASE_ROLE, LEFT_WRIST_ROLE, joint_robot

RM75 = joint_robot(
    "rm75",
    joint_names=[f"joint{number}" for number in range(1, 8)],
    # OpenPI's one-armed robots all put their wrist camera in the left slot.
    cameras={"cam_high": BASE_ROLE, "cam_right_wrist": LEFT_WRIST_ROLE},
    binary_gripper=True,
)
