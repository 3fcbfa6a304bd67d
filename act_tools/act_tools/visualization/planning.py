"""Makes the plan from the rig's settings. This runs in the launcher."""

import math
from collections.abc import Mapping, Sequence
from xml.etree import ElementTree

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.frames import RIG_FRAME
from act_tools.calibration.transform import Transform
from act_tools.visualization.description import rig_urdf
from act_tools.visualization.plan import ArmPlan, Placement, Plan
from act_tools.visualization.scene import scene_shapes
from act_tools.visualization.settings import VisualizationSettings
from xr_rm_teleop.robots.urdf import attribute
from xr_rm_teleop.settings import TeleopSettings


def make_plan(
    settings: VisualizationSettings, arms: Mapping[str, TeleopSettings], transforms: Sequence[Transform]
) -> Plan:
    """Raises Refusal if the transforms do not form a tree."""
    warnings = []
    bases_m: dict[str, Sequence[float]] = {"right": (0, 0, 0)}
    if settings.left_base_m or "right" not in arms:
        bases_m["left"] = settings.left_base_m or (0, 0, 0)
    elif "left" in arms:
        warnings.append("tf does not connect the left arm to the right one; measure and set visualization.left_base_m")
    urdf = rig_urdf(arms, bases_m)

    parents = _parent_frames(urdf, transforms)
    for transform in transforms:
        if _ancestors(transform.child_frame_id, parents)[-1] != _ancestors(RIG_FRAME, parents)[-1]:
            warnings.append(
                f"tf does not connect {transform.child_frame_id} to the arm: this rig has no frame "
                f"{transform.frame_id}; correct frame_id in the transform's file, or publish that frame yourself"
            )
    return Plan(
        urdf=urdf,
        cameras={transform.child_frame_id: _placement(transform) for transform in transforms},
        arms=[ArmPlan(side=side, sample_topic=arm.names.sample_topic) for side, arm in arms.items()],
        scene=[shape for arm in arms.values() for shape in scene_shapes(arm)],
        warnings=warnings,
    )


def _parent_frames(urdf: str, transforms: Sequence[Transform]) -> dict[str, str]:
    joints = ElementTree.fromstring(urdf).iterfind("joint")
    parents = {attribute(joint, "child", "link"): attribute(joint, "parent", "link") for joint in joints}
    for transform in transforms:
        child, parent = transform.child_frame_id, transform.frame_id
        if child in parents:
            raise Refusal(
                f"transform: frame {child} already has the parent {parents[child]}, and tf allows one; "
                "list each camera once, and give it a child_frame_id of its own"
            )
        if child in _ancestors(parent, parents):
            raise Refusal(f"transform: {parent} -> {child} makes a loop, which tf does not allow; correct its frames")
        parents[child] = parent
    return parents


def _ancestors(frame: str, parents: Mapping[str, str]) -> list[str]:
    """From the frame itself to its root."""
    return [frame, *_ancestors(parents[frame], parents)] if frame in parents else [frame]


def _placement(transform: Transform) -> Placement:
    norm = math.hypot(*transform.quaternion_xyzw)  # a typed one is rounded
    quaternion = [part / norm for part in transform.quaternion_xyzw]
    return Placement(parent=transform.frame_id, position_m=transform.translation_m, quaternion_xyzw=quaternion)
