"""Creates or completes the nodes' environment, and remembers it."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from act_lifecycle.environment.import_check import ROS_MODULES, require_imports
from act_lifecycle.environment.interpreter import remember_python, remembered_python
from act_lifecycle.environment.remembered import xdg_folder
from act_lifecycle.errors import Refusal
from act_lifecycle.ros_build import ros_build
from xr_rm_bringup.environment.packages import add_packages, installed_versions
from xr_rm_bringup.environment.requirements import Requirement, compare, read_requirements

# The SDKs and the simulator also need system libraries, and not every rig uses them. `act doctor` checks those.
_NODE_MODULES = (*ROS_MODULES, "xr_rm_teleop.control.placo_library", "h5py", "xr_rm_bringup.processes.process_list")
_CREATE_DEADLINE_S = 300


def prepare(given: Path | None, new_folder: Path | None, *, new: bool) -> None:
    """Prepares the given Python, or a new one, or else the remembered one. With none remembered, a new one."""
    if ros_build() == "pypi":
        raise Refusal(
            "this environment has its own ROS and needs no set-up; for an installed ROS, "
            "run `act setup` in a sourced colcon workspace (docs/install.md)"
        )
    python = _find_python(given) if given else None if new else remembered_python()
    python = python or _create(new_folder or xdg_folder("XDG_DATA_HOME", ".local/share") / "venv")
    require_imports(python, modules=())
    add_missing(python, read_requirements())
    require_imports(python, _NODE_MODULES)
    print(remember_python(python))
    print("Next: `act demo`. For a real rig, `act doctor --init`, or `act setup --config FILE` if it has settings.")


def add_missing(python: Path, requirements: Sequence[Requirement]) -> None:
    installed = installed_versions(python, requirements)
    comparison = compare(requirements, installed)
    if too_old := comparison.too_old:
        found = ", ".join(f"{each.name} {installed[each.name]} (need {each.lowest})" for each in too_old)
        upgrade = shlex.join([str(python), "-m", "pip", "install", *map(str, too_old)])
        raise Refusal(
            f"too old in {python}: {found}. Nothing was changed; "
            f"run `{upgrade}` and try again, or `act setup --new` for a separate environment"
        )
    for each in comparison.newer:
        print(f"Keeping {each.name} {installed[each.name]}; a new environment would get {each}")
    for name in (name for name, version in installed.items() if version is None):
        print(f"Keeping {name}, whose version is unknown")
    if not comparison.missing:
        print(f"{python} has every library")
        return
    if python.parent.resolve() == Path("/usr/bin"):
        raise Refusal(f"{python} is the system's Python, which is left as it is; run `act setup --new`")
    print(f"Adding to {python}: {' '.join(comparison.missing)}", flush=True)
    add_packages(python, comparison.missing, installed)


def _find_python(given: Path) -> Path:
    """From an interpreter's path, an environment's folder, or a name on PATH."""
    found = shutil.which(given.absolute() / "bin/python") or shutil.which(given) or shutil.which(given.absolute())
    if not found:
        raise Refusal(f"{given} is not a Python or an environment's folder; `conda env list` shows conda's folders")
    return Path(found).absolute()


def _create(folder: Path) -> Path:
    """A virtual environment of ROS's own Python, so its version and its libstdc++ suit rclpy."""
    python = folder.absolute() / "bin/python"
    if (folder / "pyvenv.cfg").is_file():
        if (folder / "bin/pip").is_file():  # else an earlier attempt did not finish
            return python
    elif os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
        raise Refusal(f"{folder} is in use; give --new an empty or new folder, or give an environment to --python")
    require_imports(sys.executable, modules=())
    print(f"Creating {folder}", flush=True)
    command = [sys.executable, "-E", "-m", "venv", str(folder.absolute())]
    try:
        subprocess.run(command, timeout=_CREATE_DEADLINE_S, check=True)
    except subprocess.SubprocessError:
        raise Refusal(f"{folder} cannot be created; check that it is writable, and install python3-venv") from None
    (folder / "COLCON_IGNORE").touch()
    return python
