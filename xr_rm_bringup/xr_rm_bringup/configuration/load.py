"""The rig's configuration: the packaged files, the user's file over them, and the options over all."""

import socket
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from act_camera_lifecycle.settings import CameraSettings
from act_dataset.gripper import OPEN_FROM
from act_lifecycle.management.settings import ManagerSettings
from act_lifecycle.settings import Settings, UserPath
from act_lifecycle.typed_text import expand_path
from act_recorder_lifecycle.settings import RecorderSettings
from act_tools.calibration.transform import Transform, read_transform
from act_tools.monitor.settings import MonitorSettings
from xr_rm_bringup.configuration.layers import IncompleteSection, Layers, Section
from xr_rm_bringup.options import RigOptions
from xr_rm_bringup.processes.ports import free_ports
from xr_rm_sim.settings import SimArm, SimCameraSettings, SimSettings
from xr_rm_teleop.input.pico.settings import BridgeSettings
from xr_rm_teleop.settings import ReceiverSettings, TeleopSettings

RECORDER = "act_episode_recorder"
PACKAGED = Path(str(files("xr_rm_bringup") / "config"))


class _Arms(Settings):
    left: Section = {}  # noqa: RUF012 - pydantic copies defaults
    right: Section = {}  # noqa: RUF012


class _Rm75Cameras(Settings):
    cam_high: Section
    cam_right_wrist: Section


class _Cr5Cameras(Settings):
    top: Section


@dataclass(frozen=True)
class _Kind:
    """What sets one rig apart from another."""

    recording_file: str
    cameras: type[Settings]
    driver: str
    tcp_ports: tuple[str, ...]
    udp_ports: tuple[str, ...] = ()


KINDS = {
    "rm75": _Kind("act_tomato_pick.yaml", _Rm75Cameras, "realman", ("port",), ("feedback_port",)),
    "cr5": _Kind("act_cr5.yaml", _Cr5Cameras, "dobot", ("port", "motion_port", "feedback_port")),
}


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
    transform: UserPath | None = None
    """A file from `act calibrate hand-eye`."""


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
    transform: Transform | None = None
    monitor: MonitorSettings | None = None


def load_rig(options: RigOptions, run_folder: Path) -> Rig:
    """Check everything before any device opens. Raises Refusal."""
    user_file = options.config and expand_path(options.config)
    kind = KINDS[options.rig]
    paths = [PACKAGED / f"peripherals_{options.rig}.yaml", PACKAGED / kind.recording_file]
    paths += [PACKAGED / f"sim_{options.rig}.yaml"] if options.use_sim or options.use_mock else []
    layers = Layers([*paths, user_file] if user_file else paths, user_file)
    outline = layers.section(_Outline)
    layers.section(kind.cameras, "cameras")
    if options.data_root is not None:
        layers.add("the data root option", {"recorder": {"data_root": options.data_root}})
    if options.udp_port is not None:
        layers.add("the UDP port option", {"input": {"port": options.udp_port}})

    sim_socket = str(layers.section(_SimSocket, "sim").socket or run_folder / "sim.sock")
    in_sim = {"driver": "xr_rm_sim.cameras.driver:SimCamera", "address": sim_socket} if options.use_sim else {}
    locks = dict.fromkeys(("exposure_us", "white_balance_k") if options.use_sim else ())  # a render has neither
    cameras = {
        name: layers.section(CameraSettings, "cameras", name, **in_sim, **locks) for name in kind.cameras.model_fields
    }
    _refuse_shared(layers, "cameras", "serial", {name: camera.serial for name, camera in cameras.items()})
    arms = _load_arms(layers, options)
    recorder = layers.section(RecorderSettings, "recorder", robot=options.rig)
    stages = (" ".join(cameras), RECORDER)
    given = {"stages": stages, "sample_topic": recorder.sample_topic, "choices_file": str(run_folder / "choices.json")}
    manager = layers.section(ManagerSettings, "manager", **given)
    # The cameras belong to the right arm's task.
    sim = _load_sim(layers, sim_socket, arms, cameras if "right" in arms else {}) if options.use_sim else None
    receiver = layers.section(ReceiverSettings, "input")
    bridge = _load_bridge(layers, options, receiver)
    transform = read_transform(outline.transform) if outline.transform else None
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
        transform,
        monitor if options.monitor else None,
    )


def _load_bridge(layers: Layers, options: RigOptions, receiver: ReceiverSettings) -> BridgeSettings | None:
    bridge = layers.section(_Bridge, "bridge")
    for key in sorted(bridge.model_fields_set & {"host", "port"}):
        raise layers.blame(("bridge", key), f"the bridge sends to the receiver; remove this key and set input.{key}")
    real_rig = not (options.use_sim or options.use_mock)
    if not (real_rig if bridge.enabled is None else bridge.enabled):
        return None
    host = "127.0.0.1" if receiver.host == "0.0.0.0" else receiver.host
    return BridgeSettings(**bridge.model_dump(exclude={"enabled", "host", "port"}), host=host, port=receiver.port)


def _load_arms(layers: Layers, options: RigOptions) -> dict[str, TeleopSettings]:
    arms = {}
    kind = KINDS[options.rig]
    tcp_ports = free_ports(2 * len(kind.tcp_ports), socket.SOCK_STREAM)
    udp_ports = free_ports(2 * len(kind.udp_ports), socket.SOCK_DGRAM)
    for side in _Arms.model_fields:
        # Whatever a file says, a mock or simulated rig must not reach a real arm.
        fixed: Section = {"side": side, "robot": options.rig, "gripper_open_from": OPEN_FROM}
        if options.use_mock:
            fixed |= {"driver": "mock"}
        elif options.use_sim:
            fixed |= {"driver": kind.driver, "address": "127.0.0.1"}
            fixed |= {key: tcp_ports.pop() for key in kind.tcp_ports} | {key: udp_ports.pop() for key in kind.udp_ports}
        try:
            arms[side] = layers.section(TeleopSettings, "arms", side, **fixed)
        except IncompleteSection:
            # An arm that is not in use may be unfinished, but a mistake in it is still one.
            if side in options.sides:
                raise
    arms = {side: arms[side] for side in options.sides}
    real = {side: arm for side, arm in arms.items() if arm.driver != "mock"}
    _refuse_shared(layers, "arms", "address", {side: f"{arm.address}:{arm.port}" for side, arm in real.items()})
    _refuse_shared(layers, "arms", "feedback_port", {side: arm.feedback_port or side for side, arm in real.items()})
    return arms


def _load_sim(
    layers: Layers,
    sim_socket: str,
    arms: Mapping[str, TeleopSettings],
    cameras: Mapping[str, CameraSettings],
) -> SimSettings:
    """The simulator plays the very devices that the other sections describe."""
    arm_keys, camera_keys = set(SimArm.model_fields), set(SimCameraSettings.model_fields)
    return layers.section(
        SimSettings,
        "sim",
        socket=sim_socket,
        arms={side: arm.model_dump(include=arm_keys, exclude_none=True) for side, arm in arms.items()},
        cameras={name: camera.model_dump(include=camera_keys) for name, camera in cameras.items()},
    )


def _refuse_shared(layers: Layers, section: str, key: str, values: Mapping[str, object]) -> None:
    owners: dict[object, str] = {}
    for name, value in values.items():
        if owners.setdefault(value, name) != name:
            problem = f"{owners[value]} and {name} both have {key} {value}; give each its own"
            raise layers.blame((section,), problem)
