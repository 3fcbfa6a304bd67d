"""The arm, its tool and its wrist camera as spheres: where they are, and how the joints move them."""

from xml.etree import ElementTree

import numpy as np

from act_lifecycle.errors import Refusal
from xr_rm_teleop.control.collisions.spheres import around_camera, around_capsule, around_tool
from xr_rm_teleop.control.geometry import Array
from xr_rm_teleop.control.placo_library import placo
from xr_rm_teleop.robots.urdf import attribute, chain, default_parts, vector
from xr_rm_teleop.settings import TeleopSettings


class Body:
    """Spheres are in order of their part, from the base. Not thread-safe: every call moves the one model."""

    def __init__(self, settings: TeleopSettings) -> None:
        description, tool_m = settings.description, settings.tool_length_m
        urdf = description.urdf(settings.variant, tool_m)
        self._robot = placo.RobotWrapper("", placo.Flags.ignore_collisions, urdf)
        tree = ElementTree.fromstring(urdf)
        joints = tree.findall("joint[@type='revolute']")
        self._joint_names = [joint.attrib["name"] for joint in joints]
        self._links = [attribute(joint, "child", "link") for joint in joints]
        axes = np.array([vector(joint, "axis", "xyz", "1 0 0") for joint in joints])
        self._axes = (axes / np.linalg.norm(axes, axis=1, keepdims=True))[:, :, None]

        links = description.parts or default_parts(tree)
        parts = {name: [s for capsule in capsules for s in around_capsule(capsule)] for name, capsules in links.items()}
        parts["gripper"] = [*parts.get("gripper", ()), *around_tool(settings.collisions, tool_m)]
        if camera := around_camera(settings.collisions, tool_m):
            parts["wrist camera"] = camera
        self.part_names = list(parts)
        spheres = [sphere for part in parts.values() for sphere in part]
        self.part = np.repeat(np.arange(len(parts)), [len(part) for part in parts.values()])
        self.rank = np.minimum(self.part, self.part_names.index("gripper"))  # the camera is fixed to the gripper
        self.radii_m = np.array([sphere.radius_m for sphere in spheres])
        self.depth = np.array([_joints_before(tree, sphere.link) for sphere in spheres])
        """How many joints move each sphere."""

        # Each sphere is kept in the frame of the last joint that moves it, or in the base frame.
        frames = self.frames(np.zeros(len(joints)))
        in_base = np.array([self._robot.get_T_world_frame(s.link) @ np.append(s.centre_m, 1) for s in spheres])
        self._local = np.linalg.inv(frames)[self.depth] @ in_base[:, :, None]

        # In any pose, a sphere is no further from a joint than the way to it through the joints between them.
        along_m = np.cumsum([0, *np.linalg.norm(np.diff(frames[:, :3, 3], axis=0), axis=1)])
        way_m = along_m[self.depth] + np.linalg.norm(self._local[:, :3, 0], axis=1)
        self.moved_by = np.arange(len(joints)) < self.depth[:, None]
        self.levers_m: Array = (way_m[:, None] - along_m[1:]) * self.moved_by
        """The most that each sphere moves for a radian of each joint."""

    def frames(self, q: Array) -> Array:
        """The base, then the link after each joint, as 4 x 4 transforms to the base."""
        for name, angle in zip(self._joint_names, q.tolist(), strict=True):
            self._robot.set_joint(name, angle)
        self._robot.update_kinematics()
        return np.array([_IDENTITY, *map(self._robot.get_T_world_frame, self._links)])

    def centres_m(self, frames: Array) -> Array:
        centres: Array = (frames[self.depth] @ self._local)[:, :3, 0]
        return centres

    def speeds_along(self, frames: Array, points_m: Array, directions: Array) -> Array:
        """How fast each point would move along its direction if each joint carried it, in metres per radian."""
        axes, origins = (frames[1:, :3, :3] @ self._axes)[:, :, 0], frames[1:, :3, 3]
        # d . (a x (p - o)) = (p x d) . a + d . (o x a)
        speeds: Array = _cross(points_m, directions) @ axes.T + directions @ _cross(origins, axes).T
        return speeds


_IDENTITY = np.eye(4)
_NEXT, _PREVIOUS = np.array([1, 2, 0]), np.array([2, 0, 1])


def _cross(a: Array, b: Array) -> Array:
    """Row by row. Several times quicker than np.cross."""
    return a.take(_NEXT, 1) * b.take(_PREVIOUS, 1) - a.take(_PREVIOUS, 1) * b.take(_NEXT, 1)


def _joints_before(tree: ElementTree.Element, link: str) -> int:
    if link not in (links := [each.attrib["name"] for each in tree.iterfind("link")]):
        raise Refusal(f"the robot's parts name a link {link!r}, which its URDF lacks; use one of {', '.join(links)}")
    return sum(joint.get("type") == "revolute" for joint in chain(tree, link))
