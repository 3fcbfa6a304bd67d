"""`act doctor --init`: a rig's config file, from the devices and a few answers."""

import os
import re
import tempfile
from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from act_camera_lifecycle.driver import FoundCamera, find_cameras
from act_lifecycle.errors import Refusal
from act_lifecycle.settings import BadSetting, validate
from act_lifecycle.typed_text import half_width
from act_recorder_lifecycle.settings import RecorderSettings
from act_tools.doctor.arm import home_tcp_m, metres, outside_workspace
from act_tools.doctor.arm_probe import read_arm
from act_tools.doctor.cameras import UNSET_SERIAL, camera_drivers
from act_tools.doctor.questions import ask, numbers
from xr_rm_teleop.robots.catalog import find_robot
from xr_rm_teleop.settings import TeleopSettings

_HEADER = "# Written by `act doctor --init`. docs/configuration.md lists the other keys.\n"
_KEEP, _LATER = "keep", "later"
_SIMULATED_JOINTS = "run mode"  # with this problem, the joints that the controller gives are not the arm's
_SERIAL = re.compile(r"[A-Za-z0-9_-]{6,64}")
# Placeholders, so that each answer can be validated before the later ones are given. They are never written.
_UNANSWERED: dict[str, Any] = {
    "mounting_rpy_deg": [0, 0, 0],
    "tool_length_m": 0,
    "workspace": {"min_m": [-3, -3, -3], "max_m": [3, 3, 3]},
    "gripper": {"model": "none"},
}


def write_config(
    path: Path, given: Namespace, robot: str, packaged: Mapping[str, Any], load: Callable[[Path], object]
) -> None:
    """Asks for the answers that `given` lacks, and writes the file.

    `packaged` is the rig's recording file. `load` raises Refusal for a file that `act up` would refuse.
    """
    if os.path.lexists(path):
        raise Refusal(f"{path} exists and is never overwritten; name a new file with --config")
    if not (os.access(path.parent, os.W_OK | os.X_OK) and path.parent.is_dir()):
        raise Refusal(f"{path.parent} is not a writable folder; name another file with --config")
    # The steps that can end the command come first, so that few answers are lost.
    arm = _ArmQuestions(given, robot)
    arm.read()
    cameras = _choose_cameras(packaged["cameras"], given.camera)
    arm.describe()
    task = ask("Task name", "--task", given.task, _task, packaged["recorder"]["task_name"])
    recorder = {"task_name": task} | ({"data_root": str(given.data_root.absolute())} if given.data_root else {})
    document = {"arms": {"right": arm.values}, "cameras": cameras, "recorder": recorder}
    if given.udp_port is not None:
        document["input"] = {"port": given.udp_port}
    text = _HEADER + yaml.safe_dump(document, sort_keys=False, default_flow_style=None, allow_unicode=True)
    with tempfile.TemporaryDirectory(prefix="act-") as folder:
        draft = Path(folder, path.name)
        draft.write_text(text, encoding="utf-8")
        load(draft)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        print(text)
        raise Refusal(f"{path} cannot be written ({error.strerror}); save the text above in another file") from None


class _ArmQuestions:
    """Collects the arm's settings in `values`, and validates each answer as it is given."""

    def __init__(self, given: Namespace, robot: str) -> None:
        self._given = given
        self._description = find_robot(robot)
        variants = self._description.variants
        self._placeholders = _UNANSWERED | {"robot": robot, "variant": variants[0] if variants else ""}
        self.values: dict[str, Any] = {}

    def read(self) -> None:
        given = self._given
        question = "The arm controller's IP address, as on its teach pendant"
        ask(question, "--address", given.address, lambda text: self._set(address=text))
        ports = {
            key: port for key in ("port", "motion_port", "feedback_port") if (port := vars(given)[key]) is not None
        }
        reading = read_arm(self._set(**ports), feedback=False)
        for problem in reading.problems:
            if problem.name == _SIMULATED_JOINTS:
                raise Refusal(f"home cannot be read: {problem}")
        home_deg = [round(angle, 2) + 0.0 for angle in reading.joints_deg]  # adding 0.0 turns -0.0 into 0.0
        model = f"{reading.model} {reading.variant}".strip()
        print(f"Found {model} with its joints at {home_deg} degrees")
        remedy = "with the teach pendant, put the arm where picks should start, and try again"
        if singular := self._description.singularity(home_deg):
            raise Refusal(f"this cannot be home: {singular}; {remedy}")
        if reading.variant:
            self._set(variant=reading.variant)
        self._set(home_deg=home_deg)

    def describe(self) -> None:
        given = self._given
        question = "Roll, pitch and yaw of the base in degrees (upright is 0 0 0)"
        ask(question, "--mounting", given.mounting, lambda text: self._set(mounting_rpy_deg=numbers(text)))
        question = f"Gripper ({', '.join(self._description.gripper_models)} or none)"
        ask(question, "--gripper", given.gripper, lambda text: self._set(gripper={"model": text}))
        self._ask_tool_voltage()
        question = "Metres from the flange to between the fingertips"
        arm = ask(question, "--tool-length", given.tool_length, lambda text: self._set(tool_length_m=text))
        self.values["tool_length_m"] = arm.tool_length_m
        print(f"The TCP is at x y z = {metres(home_tcp_m(arm))} in the base frame. Give a small, clear box around it.")
        question = "The box's lowest x y z, in metres"
        ask(question, "--workspace-min", given.workspace_min, lambda text: self._corner("min_m", text))
        question = "The box's highest x y z, in metres"
        ask(question, "--workspace-max", given.workspace_max, lambda text: self._corner("max_m", text))

    def _ask_tool_voltage(self) -> None:
        """The default changes nothing, because too high a voltage destroys a gripper."""
        driver, given = self._description.driver, self._given.tool_voltage
        choices = [str(volts) for volts in driver.tool_voltages_v] if driver else []
        if not (choices and self._with().gripper.fitted):
            if given not in (None, _KEEP):
                raise Refusal("--tool-voltage: this rig has no gripper whose supply can be switched; leave it out")
            return

        def choose(text: str) -> None:
            if (volts := text.lower().removesuffix("v").strip()) in choices:
                self._set(gripper=self.values["gripper"] | {"tool_voltage_v": int(volts)})
            elif volts != _KEEP:
                raise Refusal(f"got {text!r:.60}; give {', '.join(choices)} or {_KEEP}")

        question = f"Volts on the gripper's label ({' or '.join(choices)}), or {_KEEP} to leave the tool's supply alone"
        ask(question, "--tool-voltage", given, choose, _KEEP)

    def _corner(self, key: str, text: str) -> None:
        box = (_UNANSWERED | self.values)["workspace"] | {key: numbers(text)}
        if problem := outside_workspace(self._with(workspace=box)):
            raise Refusal(problem)
        self._set(workspace=box)

    def _set(self, **changes: Any) -> TeleopSettings:
        settings = self._with(**changes)
        self.values |= changes
        return settings

    def _with(self, **changes: Any) -> TeleopSettings:
        try:
            return validate(TeleopSettings, self._placeholders | self.values | changes)
        except BadSetting as bad:
            raise Refusal(str(bad)) from None


def _choose_cameras(roles: Mapping[str, Any], options: Sequence[str]) -> dict[str, dict[str, str]]:
    given = {name: serial for name, _, serial in (half_width(option).partition("=") for option in options)}
    if unknown := sorted(given.keys() - roles.keys()):
        raise Refusal(f"--camera: this rig has no {unknown[0]!r}; write NAME=SERIAL for {' and '.join(roles)}")
    listed = find_cameras(camera_drivers(roles))
    found = [camera for camera in listed if not camera.problem]
    for number, camera in enumerate(found, start=1):
        print(f"Camera {number}: {camera}")
    for camera in listed:
        if camera.problem:
            print(f"Not usable yet: {camera}")
    if lacking := len(found) < len(roles):
        print(f"Cameras found: {len(found)} of {len(roles)}. For one that is missing, give its serial, or {_LATER}.")
    chosen: dict[str, dict[str, str]] = {}

    def choose(model: str, text: str) -> dict[str, str]:
        camera = next((each for number, each in enumerate(found, 1) if text in (str(number), each.serial)), None)
        if camera is None and text.lower() == _LATER:
            return {"model": model, "serial": f"{UNSET_SERIAL}-{len(chosen) + 1}"}  # no two may be the same
        if camera is None and lacking and _SERIAL.fullmatch(text):
            camera = FoundCamera(model, text, "")
        if camera is None:
            raise Refusal(f"got {text!r:.60}; give a number from the list, a camera's serial, or {_LATER}")
        if any(camera.serial == other["serial"] for other in chosen.values()):
            raise Refusal(f"serial {camera.serial} is already chosen; give another camera")
        return {"model": camera.model, "serial": camera.serial}

    for name, role in roles.items():
        question, option = f"Which camera is {name}", f"--camera {name}=SERIAL"
        chosen[name] = ask(question, option, given.get(name), partial(choose, role["model"]), _LATER if lacking else "")
    return chosen


def _task(name: str) -> str:
    return validate(RecorderSettings, {"task_name": name}).task_name
