"""Whether a Python can import the installed ROS, and the remedy if it cannot."""

import re
import shlex
import subprocess
import sysconfig
from importlib.util import find_spec
from pathlib import Path

from act_lifecycle.environment.interpreter import SETUP_REMEDY
from act_lifecycle.errors import Refusal
from act_lifecycle.ros_build import ros_build

ROS_MODULES = ("rclpy", "act_lifecycle_msgs.msg")
_DEADLINE_S = 120
# Any version of Python can run the first two lines. rclpy's library is loaded by itself, since importing rclpy
# needs other packages, which may not be installed yet.
_PROBE = """
import sys
sys.stdout.write("%d.%d\\n%s\\n" % (sys.version_info[0], sys.version_info[1], sys.prefix)); sys.stdout.flush()
import ctypes, importlib, importlib.metadata
if any(importlib.metadata.distributions(name="ros-rclpy")):
    sys.exit("ros-rclpy")
ctypes.CDLL(sys.argv[1])
for module in sys.argv[2:]:
    importlib.import_module(module)
"""


def require_imports(python: str | Path, modules: tuple[str, ...] = ROS_MODULES) -> None:
    """Raises Refusal unless `python` loads rclpy's library and imports `modules`. The PyPI builds need no check."""
    if ros_build() == "pypi":
        return
    library, needed_version = _rclpy_library()
    command = [str(python), "-c", _PROBE, str(library), *modules]
    try:
        probe = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=_DEADLINE_S
        )
    except OSError as error:
        raise Refusal(f"{python} cannot be run ({error.strerror}); {SETUP_REMEDY}") from None
    except subprocess.TimeoutExpired:
        raise Refusal(f"{python} did not import ROS within {_DEADLINE_S} s; {SETUP_REMEDY}") from None
    facts = re.search(r"^(\d+\.\d+)\n(.+)$", probe.stdout, re.MULTILINE)
    error_line = probe.stderr.strip().rpartition("\n")[2] or f"status {probe.returncode}"
    if not facts:
        raise Refusal(f"{python} does not run as Python ({error_line}); {SETUP_REMEDY}")
    version, prefix = facts.groups()
    if error_line == "ros-rclpy":
        raise Refusal(f"{python} has its own ROS from PyPI, which cannot mix with the installed ROS; {SETUP_REMEDY}")
    if version != needed_version:
        raise Refusal(f"{python} is Python {version}, and this ROS's rclpy needs {needed_version}; {SETUP_REMEDY}")
    if missing := re.search(r"libstdc\+\+\S*: version .((?:GLIBCXX|CXXABI)_[\d.]+). not found", probe.stderr):
        raise Refusal(f"{python} cannot import rclpy: its libstdc++ lacks {missing[1]}; {_libstdcxx_remedy(prefix)}")
    if probe.returncode:
        remedy = f"run `act setup --python {shlex.quote(str(python))}` to add what is missing, or `act setup --new`"
        raise Refusal(f"{python} cannot run the nodes ({error_line}); {remedy}")


def _rclpy_library() -> tuple[Path, str]:
    """rclpy's compiled part, and the Python version that it is built for."""
    spec = find_spec("rclpy")
    for library in Path(spec.origin).parent.glob("_rclpy_pybind11*.so") if spec and spec.origin else ():
        if version := re.search(r"cpython-(\d)(\d+)", library.name):
            return library, f"{version[1]}.{version[2]}"
    raise Refusal("rclpy is not found; run `source /opt/ros/humble/setup.bash`, then source the workspace")


def _libstdcxx_remedy(prefix: str) -> str:
    """ROS is built with the system's compiler, so the system's library always suits it."""
    preload = f"`export LD_PRELOAD=/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/libstdc++.so.6`"
    if not Path(prefix, "conda-meta").is_dir():
        return f"run {preload}"
    update = f"conda install -p {shlex.quote(prefix)} -c conda-forge 'libstdcxx-ng>=12'"
    return f"run `{update}`, or {preload} to leave the environment as it is"
