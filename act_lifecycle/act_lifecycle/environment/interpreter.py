"""Chooses the nodes' Python. colcon ties every script to ROS's own Python, which lacks the nodes' libraries."""

import os
import sys
from importlib.metadata import distributions
from pathlib import Path
from typing import NoReturn

from act_lifecycle.environment.remembered import recall, remember
from act_lifecycle.errors import Refusal
from act_lifecycle.ros_build import ros_build

SETUP_REMEDY = "run `act setup --python PATH` to use a Python of yours, or `act setup --new` (docs/install.md)"
_KEY = "installed_ros"


def remembered_python() -> Path | None:
    """None on the PyPI builds of ROS, which are part of the environment that is running."""
    return recall("python", _KEY, SETUP_REMEDY) if ros_build() == "installed" else None


def remember_python(python: Path) -> str:
    return remember("python", _KEY, python)


def nodes_python() -> Path:
    """The remembered Python, or else this one if it is meant for the nodes. Raises Refusal."""
    if python := remembered_python():
        return python
    # Ubuntu 22.04 has only pydantic 1, which marks ROS's own Python.
    pydantic = next(iter(distributions(name="pydantic")), None)
    if pydantic is None or pydantic.version.startswith("1."):
        raise Refusal(f"no Python is set up for the nodes, and {sys.executable} lacks their libraries; {SETUP_REMEDY}")
    return Path(sys.executable)


def exec_module(python: Path, module: str) -> NoReturn:
    """Replaces this process with `python -m module`. The arguments, the terminal and the process id stay."""
    try:
        os.execv(python, [str(python), "-m", module, *sys.argv[1:]])
    except OSError as error:
        raise Refusal(f"{python} cannot be run ({error.strerror}); {SETUP_REMEDY}") from None
