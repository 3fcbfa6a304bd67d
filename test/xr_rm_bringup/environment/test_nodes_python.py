"""The scripts that colcon installs, started in a Python without our libraries, as on an installed ROS."""

import configparser
import os
import shlex
import subprocess
import sys
import sysconfig
import venv
from importlib.util import find_spec
from pathlib import Path

import pytest

from act_lifecycle.environment import interpreter
from act_lifecycle.environment.interpreter import remember_python
from act_lifecycle.environment.remembered import remembered_file
from act_lifecycle.ros_build import ros_build

ROOT = Path(__file__).parents[3]
SCRIPTS = {}
for package in ("act_lifecycle", "xr_rm_teleop", "xr_rm_bringup"):
    (setup := configparser.ConfigParser()).read(ROOT / package / "setup.cfg")
    SCRIPTS |= (line.split(" = ") for line in setup["options.entry_points"]["console_scripts"].strip().splitlines())


def bare_python(folder):
    venv.create(folder, symlinks=True)
    return folder / "bin/python"


def shell_script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture(scope="module")
def nodes_python(tmp_path_factory):
    """Has this environment's libraries, but not the record that marks its rclpy as the one from PyPI."""
    python = bare_python(tmp_path_factory.mktemp("番茄 env"))
    [packages] = python.parents[1].glob("lib/*/site-packages")
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not entry.name.lstrip("_").startswith(("ros_rclpy", "ros_wheel")):
            (packages / entry.name).symlink_to(entry)
    return python


@pytest.fixture
def script(tmp_path, ros_domain):
    """Runs an installed script with ROS and our packages on PYTHONPATH."""
    ros_python = bare_python(tmp_path / "system")
    (tmp_path / "ros").mkdir()
    (tmp_path / "ros/rclpy").symlink_to(Path(find_spec("rclpy").origin).parent)
    paths = [tmp_path / "ros", *(setup.parent for setup in ROOT.glob("*/setup.cfg")), os.environ.get("PYTHONPATH", "")]
    environment = os.environ | {"PYTHONPATH": ":".join(map(str, paths)), "XDG_DATA_HOME": str(tmp_path / "data")}

    def run(name, *arguments):
        module, function = SCRIPTS[name].split(":")
        command = [ros_python, "-c", f"import sys, {module}; sys.exit({module}.{function}())", *arguments]
        return subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return run


def assert_one_line(done, *words):
    assert done.returncode == 2, done.stderr
    assert done.stderr.count("\n") == 1, done.stderr
    assert all(word in done.stderr for word in words), done.stderr


@pytest.mark.parametrize("name", SCRIPTS)
def test_before_the_set_up_each_script_says_what_to_run(script, name):
    assert_one_line(script(name, "status"), "no Python is set up", "act setup")


@pytest.mark.parametrize("words", [("act",), ("act", "setup"), ("act", "policy"), ("act-data",), ("act-data", "check")])
def test_help_needs_no_set_up(script, words):
    assert script(*words, "--help").stdout.startswith(f"usage: {' '.join(words)}")


def test_scripts_run_in_the_remembered_python(script, nodes_python, tmp_path):
    remember_python(nodes_python)
    (tmp_path / "a $b 'c'.hdf5").write_text("not HDF5")
    checked = script("act-data", "check", "a $b 'c'.hdf5")
    assert (checked.returncode, checked.stderr) == (1, "")
    assert "a $b 'c'.hdf5" in checked.stdout
    assert_one_line(script("act", "setup", "--config", "absent.yaml"), "absent.yaml: cannot be read")
    assert "usage:" in script("sample_udp_sender", "--help").stdout


def test_a_deleted_python_gets_one_line(script, tmp_path):
    remember_python(tmp_path / "gone/python")
    assert_one_line(script("act", "status"), "gone/python", str(remembered_file()), "act setup")


def test_the_pypi_builds_of_ros_ignore_the_remembered_python(tmp_path):
    remember_python(other := bare_python(tmp_path))
    assert interpreter.nodes_python() == (Path(sys.executable) if ros_build() == "pypi" else other)


def test_an_environment_with_its_own_ros_is_refused(script, tmp_path):
    [packages] = bare_python(tmp_path / "env").parents[1].glob("lib/*/site-packages")
    (packages / "ros_rclpy-9.1.2.dist-info").mkdir()
    (packages / "ros_rclpy-9.1.2.dist-info/METADATA").write_text("Name: ros-rclpy\nVersion: 9.1.2\n")
    assert_one_line(script("act", "setup", "--python", "env"), "has its own ROS from PyPI")
    assert not remembered_file().exists()


def test_another_version_of_python_is_refused(script, tmp_path):
    (tmp_path / "ros/rclpy").unlink()
    (tmp_path / "ros/rclpy").mkdir()
    for name in ("__init__.py", "_rclpy_pybind11.cpython-38-x86_64-linux-gnu.so"):
        (tmp_path / "ros/rclpy" / name).touch()
    assert_one_line(script("act", "setup", "--python", bare_python(tmp_path / "env")), "rclpy needs 3.8")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--python", "absent"), "is not a Python"),
        (("--python", "/bin/true"), "does not run as Python"),
        (("--new", "ros"), "is in use"),
    ],
)
def test_a_wrong_path_gets_one_line(script, arguments, cause):
    assert_one_line(script("act", "setup", *arguments), cause)


def test_an_old_libstdcxx_gets_one_line_with_the_remedy(script, tmp_path):
    python = bare_python(tmp_path / "conda env")
    (tmp_path / "conda env/conda-meta").mkdir()
    (tmp_path / "versions").write_text("GLIBCXX_3.4 { global: *; };")
    build = "g++ -shared -nostdlib -xc /dev/null -Wl,--version-script=versions,-soname,libstdc++.so.6 -o libstdc++.so.6"
    subprocess.run(build.split(), cwd=tmp_path, check=True)
    old = shell_script(tmp_path / "old", f'LD_PRELOAD=./libstdc++.so.6 exec {shlex.quote(str(python))} "$@"')
    words = ("its libstdc++ lacks", f"conda install -p '{tmp_path}/conda env'", "LD_PRELOAD=")

    assert_one_line(script("act", "setup", "--python", old), *words)
    remember_python(old)
    assert_one_line(script("container"), *words)


def test_a_command_that_lacks_a_library_says_what_to_run(script, tmp_path):
    remember_python(bare_python(tmp_path / "env"))
    assert_one_line(script("act", "status"), "No module named", f"act setup --python {tmp_path}/env/bin/python")
    assert_one_line(script("act-data", "check", "."), "env/bin/python lacks", "act setup")
