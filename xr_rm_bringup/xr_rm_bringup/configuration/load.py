"""The rig's configuration: the packaged files, the user's file over them, and the options over all."""

import socket
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import create_model, field_validator

from act_camera_lifecycle.settings import CameraSettings
from act_dataset.gripper import OPEN_FROM
from act_lifecycle.interfaces.names import RECORDER_NODE
from act_lifecycle.management.settings import ManagerSettings
from act_lifecycle.settings import Settings, UserPath
from act_lifecycle.typed_text import expand_path
from act_recorder_lifecycle.settings import RecorderSettings
from act_tools.calibration.transform import Transform, read_transform
from act_tools.monitor.settings import MonitorSettings
from act_tools.visualization.settings import VisualizationSettings
from xr_rm_bringup.configuration.layers import IncompleteSection, Layers, Section
from xr_rm_bringup.options import RigOptions
from xr_rm_bringup.processes.ports import free_ports
from xr_rm_bringup.rigs.description import Simulation
from xr_rm_sim.settings import SimArm, SimCameraSettings, SimSettings
from xr_rm_teleop.input.pico.settings import BridgeSettings
from xr_rm_teleop.robots.description import MOCK_DRIVER
from xr_rm_teleop.settings import ReceiverSettings, TeleopSettings


class _Arms(Settings):
    left: Section = {}  # noqa: RUF012 - pydantic copies defaults
    right: Section = {}  # noqa: RUF012


class _Bridge(BridgeSettings):
    enabled: bool | None = None
    """Unset, the bridge starts on a real rig only."""


class _SimSocket(Settings, extra="ignore"):
    socket: UserPath | None = None


class _Outline(Settings):
    """The sections of a config file."""

    input: Section
    bridge: Section = {}  # noqa: RUF012
    arms: _Arms
    cameras: Section
    recorder: Section
    manager: Section = {}  # noqa: RUF012
    monitor: Section = {}  # noqa: RUF012
    sim: Section = {}  # noqa: RUF012
    visualization: Section = {}  # noqa: RUF012
    transform: tuple[UserPath, ...] = ()
    """A file from `act calibrate hand-eye`, or a list of them."""

    @field_validator("transform", mode="before")
    @classmethod
    def _as_list(cls, files: object) -> object:
        return files if isinstance(files, list | tuple) else [files]


@dataclass(frozen=True)
class Rig:
    """Validated settings for every process."""

    options: RigOptions
    input: ReceiverSettings
    arms: Mapping[str, TeleopSettings]
    cameras: Mapping[str, CameraSettings]
    recorder: RecorderSettings
    manager: ManagerSettings
    sim: SimSettings | None
    bridge: BridgeSettings | None
    visualization: VisualizationSettings
    transforms: tuple[Transform, ...] = ()
    monitor: MonitorSettings | None = None


def load_rig(options: RigOptions, run_folder: Path) -> Rig:
    """Check everything before any device opens. Raises Refusal."""
    user_file = options.config and expand_path(options.config)
    description = options.description
    paths = [description.peripherals_file, description.recording_file]
    if description.simulation and (options.use_sim or options.use_mock):
        paths.append(description.simulation.settings_file)
    layers = Layers([*paths, user_file] if user_file else paths, user_file)
    outline = layers.section(_Outline)
    if options.data_root is not None:
        layers.add("the data root option", {"recorder": {"data_root": options.data_root}})
    if options.udp_port is not None:
        layers.add("the UDP port option", {"input": {"port": options.udp_port}})

    sim_socket = str(layers.section(_SimSocket, "sim").socket or run_folder / "sim.sock")
    cameras = _load_cameras(layers, options, sim_socket)
    arms = _load_arms(layers, options)
    recorder = _load_recorder(layers, arms[options.sides[0]].description.name, tuple(cameras))
    stages = (" ".join(cameras), RECORDER_NODE)
    given = {"stages": stages, "sample_topic": recorder.sample_topic, "choices_file": str(run_folder / "choices.json")}
    manager = layers.section(ManagerSettings, "manager", **given)
    # The cameras belong to the right arm's task.
    sim = _load_sim(layers, sim_socket, arms, cameras if "right" in arms else {}) if options.use_sim else None
    receiver = layers.section(ReceiverSettings, "input")
    bridge = _load_bridge(layers, options, receiver)
    visualization = layers.section(VisualizationSettings, "visualization")
    transforms = tuple(map(read_transform, outline.transform))
    monitor = layers.section(MonitorSettings, "monitor")  # checked even when it is off
    return Rig(
        options,
        receiver,
        arms,
        cameras,
        recorder,
        manager,
        sim,
        bridge,
        visualization,
        transforms,
        monitor if options.monitor else None,
    )


def _load_cameras(layers: Layers, options: RigOptions, sim_socket: str) -> dict[str, CameraSettings]:
    names = options.description.cameras
    sections: dict[str, Any] = dict.fromkeys(names, (Section, ...))
    layers.section(create_model("Cameras", __base__=Settings, **sections), "cameras")  # refuses other names
    fixed: Section = {}
    if options.use_sim:
        fixed = {"driver": "xr_rm_sim.cameras.driver:SimCamera", "address": sim_socket}
        fixed |= {"exposure_us": None, "gain": None, "white_balance_k": None}  # a rendered image has none
    cameras = {name: layers.section(CameraSettings, "cameras", name, **fixed) for name in names}
    _refuse_shared(layers, "cameras", "serial", {name: camera.serial for name, camera in cameras.items()})
    return cameras


def _load_recorder(layers: Layers, robot: str, cameras: tuple[str, ...]) -> RecorderSettings:
    """Unless a file chooses among them, all of the rig's cameras are recorded."""
    recorder = layers.section(RecorderSettings, "recorder", robot=robot)
    for name in recorder.cameras:
        if name not in cameras:
            raise layers.error_at(("recorder", "cameras"), f"the rig has no {name}; use {', '.join(cameras)}")
    return recorder.model_copy(update={"cameras": recorder.cameras or cameras})


def _load_bridge(layers: Layers, options: RigOptions, receiver: ReceiverSettings) -> BridgeSettings | None:
    bridge = layers.section(_Bridge, "bridge")
    for key in ("host", "port"):
        if key in bridge.model_fields_set:
            problem = f"the bridge sends to the receiver; remove this key and set input.{key}"
            raise layers.error_at(("bridge", key), problem)
    real_rig = not (options.use_sim or options.use_mock)
    enabled = real_rig if bridge.enabled is None else bridge.enabled
    if not enabled:
        return None
    host = "127.0.0.1" if receiver.host == "0.0.0.0" else receiver.host
    return BridgeSettings(**bridge.model_dump(exclude={"enabled", "host", "port"}), host=host, port=receiver.port)


def _load_arms(layers: Layers, options: RigOptions) -> dict[str, TeleopSettings]:
    arms = {}
    simulation = options.description.simulation if options.use_sim else None
    simulated_links = _simulated_links(simulation) if simulation else {}
    for side in _Arms.model_fields:
        # Whatever a file says, a mock or simulated rig must not reach a real arm.
        fixed: Section = {"side": side, "robot": options.description.robot, "gripper_open_from": OPEN_FROM}
        if options.use_mock:
            fixed |= {"driver": MOCK_DRIVER}
        elif simulation:
            fixed |= simulated_links[side]
        try:
            arms[side] = layers.section(TeleopSettings, "arms", side, **fixed)
        except IncompleteSection:
            # An arm that is not in use may be unfinished, but a mistake in it is still one.
            if side in options.sides:
                raise
    arms = {side: arms[side] for side in options.sides}
    real = {side: arm for side, arm in arms.items() if arm.real_driver}
    _refuse_shared(layers, "arms", "address", {side: f"{arm.address}:{arm.port}" for side, arm in real.items()})
    _refuse_shared(layers, "arms", "feedback_port", {side: arm.feedback_port or side for side, arm in real.items()})
    return arms


def _simulated_links(simulation: Simulation) -> dict[str, Section]:
    """For each side, the settings that connect its driver to an emulated controller on free loopback ports."""
    links: dict[str, Section] = {
        side: {"driver": simulation.driver, "address": "127.0.0.1"} for side in _Arms.model_fields
    }
    for keys, kind in ((simulation.tcp_ports, socket.SOCK_STREAM), (simulation.udp_ports, socket.SOCK_DGRAM)):
        ports = free_ports(len(links) * len(keys), kind)
        for link in links.values():
            link.update({key: ports.pop() for key in keys})
    return links


def _load_sim(
    layers: Layers,
    sim_socket: str,
    arms: Mapping[str, TeleopSettings],
    cameras: Mapping[str, CameraSettings],
) -> SimSettings:
    """The simulator emulates the devices that the other sections describe."""
    arm_keys, camera_keys = set(SimArm.model_fields), set(SimCameraSettings.model_fields)
    return layers.section(
        SimSettings,
        "sim",
        socket=sim_socket,
        arms={side: arm.model_dump(include=arm_keys, exclude_none=True) for side, arm in arms.items()},
        cameras={name: camera.model_dump(include=camera_keys) for name, camera in cameras.items()},
    )


def _refuse_shared(layers: Layers, section: str, key: str, values: Mapping[str, object]) -> None:
    """Refuses two devices that have the same value for `key`."""
    owners: dict[object, str] = {}
    for name, value in values.items():
        if owners.setdefault(value, name) != name:
            problem = f"{owners[value]} and {name} both have {key} {value}; give each its own"
            raise layers.error_at((section,), problem)
