"""Distances by MuJoCo, between the simulator's own shapes. It shares no shape or formula with the limiter."""

import itertools
from xml.etree import ElementTree

import mujoco
import numpy as np

from xr_rm_sim.mjcf import add, section
from xr_rm_sim.scene.arm_model import FINGER_TRAVEL_M, add_arm
from xr_rm_sim.settings import SimArm

_SCENE = """<mujoco><compiler angle="radian" eulerseq="XYZ"/>
<default><default class="solid"><default class="pad"/></default></default>
<worldbody/><actuator/><equality/></mujoco>"""
_FAR_M = 0.05
# For each link, the first one after it that is far enough along the arm not to touch it by construction.
_FIRST_APART = {"rm75": (4, 4, 6, 7, 7, 8, 8, 8), "cr5": (3, 3, 5, 6, 7, 7, 7)}


class ArmGeometry:
    """The arm with its gripper open, among `obstacles`, which are written as in the settings."""

    def __init__(self, robot, tool_length_m, obstacles):
        scene = ElementTree.fromstring(_SCENE)
        add_arm(scene, "right", SimArm(robot=robot, port=1, tool_length_m=tool_length_m), (0, 0, 0))
        base = section(scene, "worldbody/body")
        base.remove(base.find("geom"))  # the plate under the arm is not the arm
        for obstacle in obstacles.values():
            add(section(scene, "worldbody"), "geom", **_geom(obstacle))
        self.model = model = mujoco.MjModel.from_xml_string(ElementTree.tostring(scene, encoding="unicode"))
        self.data = mujoco.MjData(model)
        self.data.qpos[-2:] = FINGER_TRAVEL_M
        first_apart = _FIRST_APART[robot]
        self.link = np.minimum(model.geom_bodyid - 1, len(first_apart) - 1)  # -1 for an obstacle
        every = list(itertools.combinations(range(model.ngeom), 2))
        self._pairs = {
            "obstacles": np.array([(a, b) for a, b in every if self.link[a] < 0 and self.link[b] > 1]).reshape(-1, 2),
            "itself": np.array(
                [(a, b) for a, b in every if self.link[a] >= 0 and self.link[b] >= first_apart[self.link[a]]]
            ),
        }

    def place(self, q):
        self.data.qpos[: len(q)] = q
        mujoco.mj_kinematics(self.model, self.data)

    def distance_m(self, q, to="obstacles"):
        """The least, up to 5 cm."""
        self.place(q)
        pairs, centres, radii = self._pairs[to].astype(int), self.data.geom_xpos, self.model.geom_rbound
        apart_m = np.linalg.norm(centres[pairs[:, 0]] - centres[pairs[:, 1]], axis=1) - radii[pairs].sum(axis=1)
        near = pairs[(apart_m < _FAR_M) | (radii[pairs[:, 0]] == 0)]  # a plane has no bounding radius
        return min((mujoco.mj_geomDistance(self.model, self.data, a, b, _FAR_M, None) for a, b in near), default=_FAR_M)


def _geom(obstacle):
    if obstacle["shape"] == "plane":
        return {"type": "plane", "size": (0, 0, 1), "pos": obstacle["point_m"], "zaxis": obstacle["normal"]}
    quaternion = np.zeros(4)
    mujoco.mju_euler2Quat(quaternion, np.radians(obstacle.get("rpy_deg", (0, 0, 0))), "XYZ")
    if obstacle["shape"] == "box":
        size = [length / 2 for length in obstacle["size_m"]]
    else:
        size = [obstacle["radius_m"], obstacle["length_m"] / 2]
    return {"type": obstacle["shape"], "size": size, "pos": obstacle["centre_m"], "quat": quaternion.tolist()}
