"""The tree builds with colcon and as a wheel, and ./run keeps a sourced ROS out."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# Prints where the messages and the packaged files come from, after using them.
SMOKE = """
from importlib.resources import files
import act_lifecycle_msgs.msg as messages
from rclpy.serialization import deserialize_message, serialize_message
from xr_rm_teleop.rm75 import rm75_urdf
wire = serialize_message(messages.ActControlSample(control_seq=7))
assert deserialize_message(wire, messages.ActControlSample).control_seq == 7
assert "joint7" in rm75_urdf()
assert (files("act_lifecycle") / "loopback.xml").is_file()
assert (files("xr_rm_bringup") / "config" / "act_tomato_pick.yaml").is_file()
print(messages.__file__)
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=280, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A copy of the tree, so that building leaves nothing in it."""
    junk = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "install", "log")
    return shutil.copytree(ROOT, tmp_path / "src", ignore=junk)


def test_colcon_builds_the_tree(source, tmp_path):
    environment = {**os.environ, "CMAKE_PREFIX_PATH": sys.prefix}
    fix = f"-DCMAKE_PROJECT_INCLUDE={source}/packaging/ros_wheels.cmake"
    run("colcon", "build", "--symlink-install", "--cmake-args", fix, cwd=tmp_path, env=environment)

    install = tmp_path / "install"
    # -S: without this environment's own install of the tree, which would answer first.
    script = 'source install/setup.bash && PYTHONPATH=$PYTHONPATH:$2 python -S -c "$1" && install/*/bin/act --help'
    site_packages = next(path for path in sys.path if path.endswith("site-packages"))
    printed = run("bash", "-c", script, "-", SMOKE, site_packages, cwd=tmp_path)
    assert printed.startswith(str(install))
    assert "usage: act" in printed
    assert (install / "xr_rm_bringup/share/xr_rm_bringup/launch/arm_debug.launch.py").is_file()
    assert (install / "xr_rm_teleop/lib/xr_rm_teleop/single_arm_velocity_teleop").is_file()


def test_the_wheel_installs_and_runs_outside_the_checkout(source, tmp_path):
    run("uv", "build", "--wheel", "--no-build-isolation", "--python", sys.executable, "-o", tmp_path, source)
    shutil.rmtree(source)
    ours = ("LD_LIBRARY_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE", "AMENT_PREFIX_PATH", "VIRTUAL_ENV", "PYTHONPATH")
    elsewhere = {"cwd": tmp_path, "env": {name: value for name, value in os.environ.items() if name not in ours}}
    run("uv", "venv", "--python", sys.executable, "env", **elsewhere)
    locked = ROOT / "packaging/requirements.txt"
    run("uv", "pip", "install", "--python", "env", "-c", locked, *tmp_path.glob("*.whl"), **elsewhere)

    assert run("env/bin/python", "-c", SMOKE, **elsewhere).startswith(str(tmp_path / "env"))
    assert "usage: act-data" in run("env/bin/act-data", "--help", **elsewhere)


def test_run_keeps_a_sourced_ros_out_of_its_environment(tmp_path):
    ros = tmp_path / "ros/humble"
    (ros / "python/rclpy").mkdir(parents=True)
    (ros / "python/rclpy/__init__.py").write_text("raise SystemExit('the sourced rclpy was imported')")
    before = sorted(ros.rglob("*"))
    sourced = {
        **os.environ,
        "ACT_VENV": sys.prefix,
        "AMENT_PREFIX_PATH": str(ros),
        "LD_LIBRARY_PATH": str(ros / "lib"),
        "PATH": f"{ros}/bin:{os.environ['PATH']}",
        "PYTHONPATH": str(ros / "python"),
        "ROS_DISTRO": "humble",
    }
    script = "import json, os, rclpy; print(json.dumps(dict(os.environ)))"
    inside = json.loads(run(ROOT / "run", "python", "-c", script, env=sourced))
    assert [name for name, value in inside.items() if str(ros) in value] == []
    assert "ROS_DISTRO" not in inside
    assert sorted(ros.rglob("*")) == before
