"""How the tests start our commands: always in the tests' own interpreter.

On an installed ROS there are two. `ros2` and the scripts that colcon installs start in ROS's Python, which lacks the
nodes' dependencies, and PATH need not hold the other one.
"""

import importlib.util
import os
import sys
from pathlib import Path

import pytest

ACT = (sys.executable, "-m", "xr_rm_bringup.cli")
ACT_DATA = (sys.executable, "-m", "act_dataset.cli")
# A later `python:=` replaces this one.
ROS2_LAUNCH = ("ros2", "launch", "xr_rm_bringup", "arm_debug.launch.py", f"python:={sys.executable}")
RUN = Path(__file__).parents[2] / "run"

needs_ros2 = pytest.mark.skipif(
    not importlib.util.find_spec("ros2launch"), reason="needs a ROS install's `ros2`, which the PyPI builds lack"
)
# With ACT_VENV=sys.prefix, ./run would install its own packages into any other environment.
needs_run = pytest.mark.skipif(
    not Path(sys.prefix, ".build_messages").exists(), reason="tests ./run, so it needs the environment of ./run"
)


def support_environment():
    """The environment for a script that imports test/support. A sourced ROS is on PYTHONPATH, and stays there."""
    folders = filter(None, (str(Path(__file__).parent), os.environ.get("PYTHONPATH")))
    return {**os.environ, "PYTHONPATH": os.pathsep.join(folders)}
