"""What the code imports is what package.xml and the Humble requirements declare."""

import ast
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from xr_rm_bringup.environment.requirements import REQUIREMENTS_FILE

ROOT = Path(__file__).parents[2]
PACKAGES = sorted(setup.parent.name for setup in ROOT.glob("*/setup.cfg"))
# Module: (rosdep key, name on PyPI). Those that apt does not have are left to the requirements file.
LIBRARIES = {
    "h5py": ("python3-h5py", "h5py"),
    "numpy": ("python3-numpy", "numpy"),
    "scipy": ("python3-scipy", "scipy"),
    "pydantic": ("python3-pydantic", "pydantic"),
    "pydantic_core": ("python3-pydantic", "pydantic"),
    "yaml": ("python3-yaml", "pyyaml"),
    "jinja2": ("python3-jinja2", "jinja2"),
    "markupsafe": ("python3-jinja2", "jinja2"),
    "PIL": ("python3-pil", "pillow"),
    "tqdm": ("python3-tqdm", "tqdm"),
    "av": (None, "av"),
    "simplejpeg": (None, "simplejpeg"),
    "pyarrow": (None, "pyarrow"),
    "msgpack": ("python3-msgpack", "msgpack"),
    "websockets": (None, "websockets"),
    "mujoco": (None, "mujoco"),
    "placo": (None, "placo"),
    "pyrealsense2": (None, "pyrealsense2"),
    "Robotic_Arm": (None, "robotic-arm"),
    "xrobotoolkit_sdk": (None, "xrobotoolkit-sdk"),
}
# Imported only by a command that says what to install, or that runs in a trainer's own environment.
OPTIONAL = {"cv2", "distributed", "lerobot", "openpi", "pyorbbecsdk", "torch", "tyro"}


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def needs(package):
    files = [*(ROOT / package / package).rglob("*.py"), *(ROOT / package).glob("launch/*.py")]
    return {name.partition(".")[0] for file in files for name in imported_by(file)} - {
        package,
        *OPTIONAL,
        *sys.stdlib_module_names,
    }


@pytest.mark.parametrize("package", PACKAGES)
def test_package_xml_declares_every_import(package):
    manifest = ElementTree.parse(ROOT / package / "package.xml").getroot()
    declared = {entry.text for entry in manifest if entry.tag in ("depend", "exec_depend")}
    keys = {LIBRARIES[name][0] if name in LIBRARIES else name for name in needs(package)} - {None}
    assert keys - declared == set()


def test_the_humble_requirements_hold_every_library_and_no_ros():
    listed = set(re.findall(r"^[\w-]+", REQUIREMENTS_FILE.read_text(), re.MULTILINE))
    used = {LIBRARIES[name][1] for package in PACKAGES for name in needs(package) if name in LIBRARIES}
    assert used - listed == set()
    assert [name for name in listed if name.startswith(("ros", "opencv"))] == []


def test_the_launch_file_needs_only_launch_and_the_standard_library():
    reached, unread = set(), [ROOT / "xr_rm_bringup/launch/arm_debug.launch.py"]
    while unread:
        for name in set(imported_by(unread.pop())) - reached:
            reached.add(name)
            if (package := name.partition(".")[0]) in PACKAGES:
                unread += [ROOT / package / package / "__init__.py", ROOT / package / f"{name.replace('.', '/')}.py"]
    assert {name.partition(".")[0] for name in reached} - {*PACKAGES, *sys.stdlib_module_names} == {"launch"}
