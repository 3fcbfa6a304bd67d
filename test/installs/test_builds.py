"""The tree builds with colcon, and records outside the checkout once installed from a wheel or a git URL."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from act_lifecycle.environment.interpreter import remember_python
from consumers import foreign_environment
from xr_rm_bringup.environment.packages import installed_versions
from xr_rm_bringup.environment.prepare import add_missing
from xr_rm_bringup.environment.requirements import compare, read_requirements

ROOT = Path(__file__).parents[2]
# Prints where the messages and the packaged files come from, after using them.
SMOKE = """
from importlib.resources import files
import act_lifecycle_msgs.msg as messages
from rclpy.serialization import deserialize_message, serialize_message
from xr_rm_bringup.environment.requirements import read_requirements
from tf2_msgs.msg import TFMessage
from xr_rm_bringup.rigs.table import RIGS, find_rig
from xr_rm_teleop.robots.rm75.model import rm75_urdf
wire = serialize_message(messages.ActControlSample(control_seq=7))
assert deserialize_message(wire, messages.ActControlSample).control_seq == 7
assert read_requirements()
assert serialize_message(TFMessage())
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


@pytest.mark.parametrize("layout", [["--symlink-install"], []], ids=["linked", "copied"])
def test_colcon_builds_the_tree(source, tmp_path, layout):
    environment = {**os.environ, "CMAKE_PREFIX_PATH": sys.prefix}
    fix = f"-DCMAKE_PROJECT_INCLUDE={source}/packaging/ros_wheels.cmake"
    run("colcon", "build", *layout, "--cmake-args", fix, cwd=tmp_path, env=environment)

    install = tmp_path / "install"
    # -S: without this environment's own install of the tree, which would answer first.
    script = 'source install/setup.bash && PYTHONPATH=$PYTHONPATH:$2 python -S -c "$1" && act --help'
    site_packages = next(path for path in sys.path if path.endswith("site-packages"))
    printed = run("bash", "-c", script, "-", SMOKE, site_packages, cwd=tmp_path)
    assert printed.startswith(str(install))
    assert "usage: act" in printed
    assert (install / "xr_rm_bringup/share/xr_rm_bringup/launch/arm_debug.launch.py").is_file()
    assert (install / "xr_rm_bringup/share/xr_rm_bringup/rviz/rig.rviz").is_file()
    assert not (install / "tf2_msgs").exists()  # ours would hide the real one
    assert (install / "xr_rm_teleop/lib/xr_rm_teleop/single_arm_velocity_teleop").is_file()

    # With an installed ROS, every script moves to the remembered Python. This one only shows how it was called.
    (tmp_path / "ros/rclpy").mkdir(parents=True)
    (tmp_path / "ros/rclpy/__init__.py").touch()
    remember_python(Path("/bin/echo"))
    script = "source install/setup.bash && export PYTHONPATH=$PWD/ros:$PYTHONPATH && act status && act-data check x"
    assert run("bash", "-c", script, cwd=tmp_path) == "-m xr_rm_bringup.cli status\n-m act_dataset.cli check x\n"

    script = "source install/setup.bash && install/xr_rm_teleop/lib/xr_rm_teleop/sample_udp_sender --help"
    assert "usage:" in run("bash", "-c", script, cwd=tmp_path)


def test_an_old_environment_gets_the_nodes_libraries_and_keeps_its_own_versions(tmp_path, monkeypatch):
    for name in os.environ.keys() - foreign_environment().keys():
        monkeypatch.delenv(name)
    monkeypatch.setenv("PYENV_VERSION", "3.10")
    if not shutil.which("python3.10"):
        pytest.skip("needs python3.10, the version that Humble's requirements are for")
    run("python3.10", "-m", "venv", tmp_path / "env")
    python, requirements = tmp_path / "env/bin/python", read_requirements()
    run(python, "-m", "pip", "install", "pip==23.0.1", "numpy==1.26.0", "tqdm==4.60.0")
    before = installed_versions(python, requirements)

    add_missing(python, requirements)
    after = installed_versions(python, requirements)
    assert before.items() <= after.items()
    assert compare(requirements, after).missing == []
    run(python, "-c", "import h5py, pydantic, scipy, xr_rm_teleop.control.placo_library", cwd=ROOT / "xr_rm_teleop")


def test_act_dataset_installs_alone(source, tmp_path):
    elsewhere = {"cwd": tmp_path, "env": foreign_environment()}
    run("uv", "venv", "--python", sys.executable, "env", **elsewhere)
    run("uv", "pip", "install", "--python", "env", source / "act_dataset", **elsewhere)
    (tmp_path / "episode_0.hdf5").write_text("not HDF5")
    done = subprocess.run(["env/bin/act-data", "check", "episode_0.hdf5"], capture_output=True, text=True, **elsewhere)
    assert (done.returncode, done.stderr) == (1, "")
    assert "episode_0.hdf5" in done.stdout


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
