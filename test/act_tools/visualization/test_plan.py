"""The description, the cameras and the scene that the settings give."""

import json
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

from act_lifecycle.errors import Refusal
from act_tools.calibration.transform import Transform, write_transform
from act_tools.visualization.joints import read_joints
from act_tools.visualization.planning import make_plan
from act_tools.visualization.settings import VisualizationSettings
from teleop_bench import RIG
from xr_rm_bringup.configuration.load import load_rig
from xr_rm_bringup.options import RigOptions
from xr_rm_bringup.processes.process_list import rig_processes
from xr_rm_teleop.control.collisions.obstacles import ObstacleField
from xr_rm_teleop.robots.drivers import arm_kinematics
from xr_rm_teleop.robots.rm75.model import FLANGE_OFFSET_M
from xr_rm_teleop.settings import TeleopSettings

EXAMPLE = Path(__file__).parents[2] / "examples/six_axis"
ARMS = {
    **{f"rm75_{variant}": {"variant": variant} for variant in FLANGE_OFFSET_M},
    "cr5": {"robot": "cr5", "variant": ""},
    "six_axis": {"robot": "plain_arm:ROBOT", "variant": ""},
    "exported": {"robot": "exported_arm:ROBOT", "variant": ""},
}
# As a CAD export has it: another root, a fixed joint with no axis, a shared material and a visual of its own.
EXPORTED = """
<material name="grey"><color rgba="0.5 0.5 0.5 1"/></material>
<link name="world"><visual><geometry><box size="0.2 0.2 0.1"/></geometry><material name="grey"/></visual></link>
<joint name="stand" type="fixed">
  <parent link="world"/><child link="base_link"/><origin xyz="0.1 0 0.2" rpy="0 0.2 1"/><axis xyz="0 0 0"/>
</joint>
"""


@pytest.fixture(autouse=True, scope="module")
def users_robots(tmp_path_factory):
    folder, urdf = tmp_path_factory.mktemp("robots"), (EXAMPLE / "six_axis.urdf").read_text()
    for name, text in (("plain_arm", urdf), ("exported_arm", urdf.replace("</robot>", f"{EXPORTED}</robot>"))):
        (folder / f"{name}.urdf").write_text(text)
        (folder / f"{name}.py").write_text((EXAMPLE / "robot.py").read_text().replace("six_axis.urdf", f"{name}.urdf"))
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield


def arm(**changes):
    return TeleopSettings(**RIG | {"home_deg": ()} | changes)


def plan_of(sides=("right",), left_base_m=None, **changes):
    arms = {side: arm(side=side, **changes) for side in sides}
    return make_plan(VisualizationSettings(left_base_m=left_base_m), arms, ())


def placed(placement):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_quat(placement["quaternion_xyzw"]).as_matrix(), placement["position_m"]
    return pose


def pose_in(urdf, base, frame, angles):
    joints = read_joints(urdf, "fixed") | read_joints(urdf, "revolute")
    by_child, pose = {joint.child: joint.child_at(angles.get(name, 0.0)) for name, joint in joints.items()}, np.eye(4)
    while frame != base:
        pose, frame = placed(by_child[frame]) @ pose, by_child[frame]["parent"]
    return pose


@pytest.mark.skipif(not shutil.which("check_urdf"), reason="needs liburdfdom-tools")
@pytest.mark.parametrize("kind", ARMS)
def test_the_parser_of_ros_accepts_every_description(kind, tmp_path):
    both = ("left", "right")
    for plan in (
        plan_of(**ARMS[kind]),
        plan_of(("left",), **ARMS[kind]),
        plan_of(both, **ARMS[kind]),
        plan_of(both, (0, 0.6, 0), collisions={"camera_centre_m": (0.05, 0, 0.05)}, **ARMS[kind]),
    ):
        (tmp_path / "rig.urdf").write_text(plan["urdf"])
        checked = subprocess.run(["check_urdf", tmp_path / "rig.urdf"], capture_output=True, text=True, timeout=60)
        assert (checked.returncode, checked.stderr) == (0, "")  # a bad visual gives only a message
        assert "root Link: rig_origin" in checked.stdout


@pytest.mark.parametrize("kind", ARMS)
@pytest.mark.parametrize(("side", "prefix"), [("right", ""), ("left", "left_")])
def test_the_frames_agree_with_teleops_kinematics(kind, side, prefix):
    changes = ARMS[kind] | {"mounting_rpy_deg": (90, 0, 30)}
    urdf, kinematics = plan_of(("left", "right"), **changes)["urdf"], arm_kinematics(arm(**changes))
    for q in np.random.default_rng(0).uniform(kinematics.lower, kinematics.upper, (5, len(kinematics.lower))):
        angles = {prefix + name: angle for name, angle in zip(kinematics.joint_names, q, strict=True)}
        pose, tcp = pose_in(urdf, f"{prefix}base_link", f"{prefix}tcp", angles), kinematics.forward(q)
        assert pose[:3, 3] == pytest.approx(tcp.position, abs=1e-9)
        assert pose[:3, :3] == pytest.approx(tcp.rotation, abs=1e-9)


@pytest.mark.parametrize("kind", ["rm75_B", "cr5"])
def test_another_parser_draws_each_capsule_where_it_is(kind):
    robot = ElementTree.fromstring(plan_of(**ARMS[kind])["urdf"])
    robot.append(ElementTree.fromstring('<mujoco><compiler discardvisual="false" fusestatic="false"/></mujoco>'))
    model = mujoco.MjModel.from_xml_string(ElementTree.tostring(robot, encoding="unicode"))
    drawn = []
    for geom in map(model.geom, np.flatnonzero(model.geom_type == mujoco.mjtGeom.mjGEOM_CYLINDER)):
        half_m = Rotation.from_quat(np.roll(geom.quat, -1)).apply((0, 0, geom.size[1]))
        drawn.append((model.body(geom.bodyid[0]).name, [*geom.pos - half_m, *geom.pos + half_m, geom.size[0]]))
    for part in arm(**ARMS[kind]).description.parts.values():
        for link, start_m, end_m, radius_m in part:
            assert (link, pytest.approx([*start_m, *end_m, radius_m], abs=1e-9)) in drawn


def test_a_users_robot_keeps_its_visuals_and_its_bare_links_get_some():
    robot = ElementTree.fromstring(plan_of(**ARMS["exported"])["urdf"])
    assert [shape.tag for shape in robot.iterfind("link[@name='base_link']/visual/geometry/*")] == ["box"]
    assert robot.find("link[@name='link2']/visual/geometry/cylinder") is not None


def test_the_root_is_level_and_the_left_arm_is_placed_only_if_its_place_is_known():
    plan = plan_of(("left", "right"), (0.1, 0.6, 0), mounting_rpy_deg=(90, 0, 0))
    left = pose_in(plan["urdf"], "rig_origin", "left_base_link", {})
    assert pytest.approx(np.array([(0, -1, 0), (0.1, 0.6, 0)])) == left[:3, 2:].T
    assert plan["warnings"] == []

    plan = plan_of(("left", "right"))
    assert "left_base_link" not in {joint.child for joint in read_joints(plan["urdf"], "fixed").values()}
    [warning] = plan["warnings"]
    assert "set visualization.left_base_m" in warning


@pytest.mark.parametrize(
    "obstacle",
    [
        {"shape": "box", "centre_m": (0.5, 0.1, 0.2), "size_m": (0.1, 0.2, 0.3), "rpy_deg": (10, 20, 30)},
        {"shape": "cylinder", "centre_m": (0.5, 0.1, 0.2), "radius_m": 0.05, "length_m": 0.4, "rpy_deg": (70, 0, 20)},
        {"shape": "plane", "point_m": (0.9, 0.3, 0), "normal": (-2, 1, 0.5)},
        {"shape": "plane", "point_m": (0, 0, 1), "normal": (0, 0, -1)},
    ],
)
def test_an_obstacle_is_drawn_where_the_arm_avoids_it(obstacle):
    obstacles = {"支架": obstacle}
    [shape] = [shape for shape in plan_of(obstacles=obstacles)["scene"] if shape["name"] == "right/obstacles/支架"]
    on_surface = [(0, 0, 1), (0.6, 0.8, 1)] if obstacle["shape"] == "plane" else [*np.eye(3), *-np.eye(3)]
    pose = placed(shape)
    points_m = (np.array(on_surface) * shape["size_m"] / 2) @ pose[:3, :3].T + pose[:3, 3]
    assert ObstacleField(arm(obstacles=obstacles).obstacles).distances_m(points_m) == pytest.approx(0, abs=1e-9)


def test_the_keep_out_cylinder_is_cut_to_the_workspaces_height():
    def scene(**keep_out):
        workspace = {"min_m": (0, -0.5, -0.1), "max_m": (0.8, 0.5, 0.7), "keep_out": {"radius_m": 0.2, **keep_out}}
        shapes = plan_of(workspace=workspace)["scene"]
        return {shape["name"]: pytest.approx([*shape["position_m"], *shape["size_m"]]) for shape in shapes}

    assert scene() == {"right/workspace": [0.4, 0, 0.3, 0.8, 1, 0.8], "right/keep_out": [0, 0, 0.3, 0.4, 0.4, 0.8]}
    assert list(scene(z_min_m=1)) == ["right/workspace"]


def launched_plan(folder, *frames, as_list=True, **sections):
    files = [folder / f"transform{number}.yaml" for number in range(len(frames))]
    for file, (parent, child) in zip(files, frames, strict=True):
        pose = {"translation_m": (-0.75, 0, 0.5), "quaternion_xyzw": (0, 0.6, 0, 0.801)}
        write_transform(file, Transform(frame_id=parent, child_frame_id=child, **pose), {"grade": "excellent"})
    transform = list(map(str, files)) if as_list else str(files[0])
    (folder / "rig.yaml").write_text(yaml.safe_dump({"transform": transform, **sections}))
    processes = rig_processes(load_rig(RigOptions(use_mock=True, config=folder / "rig.yaml"), folder), folder)
    if "visualization" not in [process.name for process in processes]:
        return None
    return json.loads((folder / "visualization.json").read_text())


def test_one_transform_needs_no_list_and_its_quaternion_gets_unit_length(tmp_path):
    plan = launched_plan(tmp_path, ("base_link", "eye"), as_list=False)
    assert np.linalg.norm(plan["cameras"]["eye"]["quaternion_xyzw"]) == pytest.approx(1)
    assert plan["warnings"] == []


def test_a_transform_from_an_unknown_frame_is_published_with_a_warning(tmp_path):
    plan = launched_plan(tmp_path, ("table", "eye"), ("room", "rig_origin"), ("room", "ceiling"))
    assert list(plan["cameras"]) == ["eye", "rig_origin", "ceiling"]
    [warning] = plan["warnings"]
    assert "this rig has no frame table" in warning


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        ([("base_link", "eye"), ("tcp", "eye")], "eye already has the parent base_link"),
        ([("eye", "tcp")], "tcp already has the parent link7"),
        ([("tcp", "rig_origin")], "makes a loop"),
        ([("eye", "eye")], "makes a loop"),
    ],
)
def test_transforms_that_are_not_a_tree_are_refused(tmp_path, frames, message):
    with pytest.raises(Refusal, match=message):
        launched_plan(tmp_path, *frames)


def test_a_damaged_transform_is_refused_before_anything_starts(tmp_path):
    launched_plan(tmp_path, ("base_link", "eye"))
    file = tmp_path / "transform0.yaml"
    file.write_text(file.read_text().replace("0.801", "8"))
    with pytest.raises(Refusal, match=r"transform0\.yaml: quaternion_xyzw: has length 8"):
        load_rig(RigOptions(use_mock=True, config=tmp_path / "rig.yaml"), tmp_path)


def test_it_can_be_turned_off(tmp_path):
    assert launched_plan(tmp_path, visualization={"enabled": False}) is None
