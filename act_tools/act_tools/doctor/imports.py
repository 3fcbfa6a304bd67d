"""Whether the native libraries load together in one process, and that process exits cleanly."""

import importlib
import platform
import sys
from collections.abc import Sequence

from act_lifecycle.errors import Refusal
from act_tools.doctor.child import in_child
from act_tools.doctor.line import Line

# In the nodes' order: with pyrealsense2 before rclpy, a process crashes at exit.
_ALWAYS = {
    "rclpy": "rclpy",
    "messages": "act_lifecycle_msgs.msg",
    "placo": "xr_rm_teleop.control.placo_library",
    "h5py": "h5py",
}
HEADSET_SDK = "xrobotoolkit_sdk"


def check_imports(sdk_modules: Sequence[str]) -> Line:
    """Imports the libraries that every rig needs, and then these SDKs."""
    modules = _ALWAYS | {module.partition(".")[0]: module for module in sdk_modules}
    try:
        in_child(_import_all, modules)
    except Refusal as refusal:
        return Line("FAIL", "imports", str(refusal))
    return Line("ok", "imports", f"{', '.join(modules)} load together in {sys.executable}")


def _import_all(modules: dict[str, str]) -> None:
    # A crash leaves no traceback, so the last line printed has to name the place.
    for name, module in modules.items():
        print(f"while importing {name}", file=sys.stderr, flush=True)
        try:
            importlib.import_module(module)
        except (ImportError, OSError) as error:
            python = f"Python {platform.python_version()}"
            raise Refusal(f"{name} does not import ({error}) on {python}; use ./run, or see docs/install.md") from None
    print("at exit, with all imported", file=sys.stderr, flush=True)
