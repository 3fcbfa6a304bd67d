import json
import os
import subprocess
import sys

from commands import RUN, needs_run

pytestmark = needs_run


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
    inside = json.loads(subprocess.check_output([RUN, "python", "-c", script], env=sourced, timeout=120))
    assert [name for name, value in inside.items() if str(ros) in value] == []
    assert "ROS_DISTRO" not in inside
    assert sorted(ros.rglob("*")) == before


def test_run_refuses_a_python_that_the_environment_was_not_built_with(tmp_path):
    other = tmp_path / "python"
    other.write_text("#!/bin/sh\necho Python 3.9.1")
    other.chmod(0o755)
    environment = {**os.environ, "ACT_VENV": sys.prefix, "ACT_PYTHON": str(other)}
    done = subprocess.run([RUN, "true"], env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert "but ACT_PYTHON is Python 3.9.1; delete that folder" in done.stderr
