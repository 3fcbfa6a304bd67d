"""The tree builds with colcon, and records outside the checkout once installed from a wheel or a git URL."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from consumers import foreign_environment

ROOT = Path(__file__).parents[2]
# Prints where the messages and the packaged files come from, after using them.
SMOKE = """
from importlib.resources import files
import act_lifecycle_msgs.msg as messages
from rclpy.serialization import deserialize_message, serialize_message
from xr_rm_bringup.rigs.table import RIGS, find_rig
from xr_rm_teleop.robots.rm75.model import rm75_urdf
wire = serialize_message(messages.ActControlSample(control_seq=7))
assert deserialize_message(wire, messages.ActControlSample).control_seq == 7
assert "joint7" in rm75_urdf()
assert all((files("act_lifecycle") / name).is_file() for name in ("loopback.xml", "loopback_pypi.xml"))
for rig in map(find_rig, RIGS):
    assert all(path.is_file() for path in (rig.peripherals_file, rig.recording_file, rig.simulation.settings_file))
print(messages.__file__)
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=1200, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A copy of the tree, so that building leaves nothing in it."""
    junk = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "install", "log")
    return shutil.copytree(ROOT, tmp_path / "src", ignore=junk)


def as_wheel(source):
    run("uv", "build", "--wheel", "--no-build-isolation", "--python", sys.executable, "-o", source.parent, source)
    [wheel] = source.parent.glob("*.whl")
    return wheel


def as_git_url(source):
    """It is built in isolation as it is installed, which also tries the declared build requirements."""
    git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false")
    for command in (("init",), ("add", "."), ("commit", "-m", "All")):
        run(*git, *command)
    return f"git+{source.as_uri()}"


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


@pytest.mark.parametrize("offered", [as_wheel, as_git_url])
def test_the_demo_saves_an_episode_outside_the_checkout(source, tmp_path, offered):
    environment = foreign_environment() | {"PATH": os.defpath}
    del environment["AMENT_PREFIX_PATH"]
    elsewhere = {"cwd": tmp_path, "env": environment}
    uv, locked = shutil.which("uv"), ROOT / "packaging/requirements.txt"
    run(uv, "venv", "--python", sys.executable, "env", **elsewhere)
    run(uv, "pip", "install", "--python", "env", "--compile-bytecode", "-c", locked, offered(source), **elsewhere)
    shutil.rmtree(source)
    assert run("env/bin/python", "-c", SMOKE, **elsewhere).startswith(str(tmp_path / "env"))

    assert "1 of 1 picks saved" in run("env/bin/act", "demo", "--episodes", "1", "--data-root", "data", **elsewhere)
    assert "1 passed" in run("env/bin/act-data", "check", "--deep", "data/tomato_pick_sim/episode_0.hdf5", **elsewhere)
    shutil.rmtree(tmp_path / "data")
