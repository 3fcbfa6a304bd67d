"""The Dobot CR5: tool poses, a gripper that measures its opening, and one camera."""

from dataclasses import replace

from act_dataset.robots.description import BASE_ROLE, cartesian_robot

CR5 = replace(
    cartesian_robot("cr5", cameras={"top": BASE_ROLE}, binary_gripper=False),
    motion_limits={"max_gripper_jump": 200, "max_speed_mm_s": 100, "workspace_mm": (-600, 600, -600, 600, -100, 600)},
)
