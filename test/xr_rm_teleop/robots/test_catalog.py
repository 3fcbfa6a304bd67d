"""A robot that is defined outside teleop, from a plain URDF."""

import subprocess
import sys
import uuid

import numpy as np
import pytest

from act_lifecycle.settings import BadSetting
from teleop_bench import Bench, headset, rig_settings
from xr_rm_teleop.nodes.sample_message import SampleWriter
from xr_rm_teleop.robots.drivers import open_devices

START_DEG = (0, 20, 70, 0, 60, 0)
MODULE = f"""
from pathlib import Path
from xr_rm_teleop.robots.description import RobotDescription
from xr_rm_teleop.robots.urdf import urdf_from_file

ROBOT = RobotDescription(
    name="six", urdf=urdf_from_file(Path(__file__).with_suffix(".urdf"), flange="l6"), mock_start_deg={START_DEG}
)
"""
JOINTS = "".join(
    f'<link name="l{number}"><visual><geometry><mesh filename="package://absent/l.stl"/></geometry></visual></link>'
    f'<joint name="j{number}" type="revolute"><parent link="l{number - 1}"/><child link="l{number}"/>'
    f'<origin xyz="0 0 0.15"/><axis xyz="{axis}"/><limit lower="-1" upper="3" velocity="3" effort="9"/></joint>'
    for number, axis in enumerate(["0 0 1", "0 1 0", "0 1 0", "0 0 1", "0 1 0", "0 0 1"], start=1)
)
URDF = f'<robot name="six"><link name="l0"/>{JOINTS}</robot>'


@pytest.fixture
def define(tmp_path, monkeypatch):
    """Writes the robot's files, with one piece of text replaced, and returns its settings."""

    def write(old="", new=""):
        module = f"arm_{uuid.uuid4().hex}"
        (tmp_path / f"{module}.py").write_text(MODULE.replace(old, new))
        (tmp_path / f"{module}.urdf").write_text(URDF.replace(old, new))
        monkeypatch.syspath_prepend(tmp_path)
        return {"robot": f"{module}:ROBOT", "variant": "", "home_deg": []}

    return write


def test_a_robot_of_a_few_lines_is_driven_and_named_in_its_samples(define):
    bench = Bench(START_DEG, **define())
    arm, _ = open_devices(bench.settings, print)
    assert np.degrees(arm.read().q) == pytest.approx(START_DEG)
    bench.press("grip")
    start = bench.tcp.position.copy()
    bench.move(0.5, shift=headset(up=0.03))
    outcome = bench.hold(0.5)[-1]
    assert bench.tcp.position - start == pytest.approx([0, 0, 0.03], abs=1e-3)
    bench.assert_within_limits()
    sample = SampleWriter(bench.cycle).fill(outcome, 0)
    assert bench.settings.sample_topic == "/xr_rm/right_six/act_control_sample"
    assert (sample.arm, len(sample.q_actual), sample.simulated, sample.takes_poses) == ("right_six", 6, True, False)


@pytest.mark.parametrize(("robot", "capable"), [("rm75", False), ("cr5", True)])
def test_a_sample_carries_its_robots_capabilities(robot, capable):
    bench = Bench(robot=robot, variant="" if capable else "B", home_deg=[], start_deg=[10] * (6 if capable else 7))
    sample = SampleWriter(bench.cycle).fill(bench.step(), 0)
    assert (sample.takes_poses, sample.measures_gripper) == (capable, capable)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("ROBOT =", "OTHER =", "cannot be loaded .AttributeError"),
        ("ROBOT =", "ROBOT = 1 / 0\nOTHER =", "cannot be loaded .ZeroDivisionError"),
        ("ROBOT =", "ROBOT = 1\nOTHER =", "name a RobotDescription"),
        ('"six", urdf', '"my arm", urdf', "cannot be in a topic"),
        ("(0, 20,", "(20,", "has 5 angles; give 6"),
        ('flange="l6"', 'flange="hand"', "has no link 'hand'"),
        ('".urdf"', '".absent"', "cannot be read as a URDF"),
        ('"j2" type="revolute"', '"j2" type="continuous"', "make joint j2 fixed, or revolute"),
    ],
)
def test_a_wrong_description_is_refused_under_the_key_robot(define, old, new, problem):
    with pytest.raises(BadSetting, match=f"^robot: .*{problem}"):
        rig_settings(**define(old, new))


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"robot": "ur5"}, "robot: got 'ur5'; use rm75, cr5, or module:ATTRIBUTE"),
        ({"driver": "realman"}, "driver: realman cannot drive robot six; use mock"),
        ({"home_deg": [0, -60, 0, 0, 0, 0]}, "home_deg: joint 2 is at -60 degrees; keep it between -56 and 171"),
    ],
)
def test_settings_are_checked_against_the_description(define, changes, problem):
    with pytest.raises(BadSetting, match=problem):
        rig_settings(**define() | changes)


def test_the_settings_load_neither_an_sdk_nor_placo_nor_ros():
    code = "import sys, xr_rm_teleop.settings; print(*{'placo', 'Robotic_Arm', 'rclpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60).strip() == ""
