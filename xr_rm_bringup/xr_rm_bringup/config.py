"""The rig's configuration: the packaged files, the user's file over them, and the options over all."""

import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from act_camera_lifecycle.settings import CameraSettings
from act_lifecycle.errors import Refusal
from act_lifecycle.manager_settings import ManagerSettings
from act_lifecycle.settings import NOT_SET, BadSetting, S, Settings, UserPath, validate
from act_recorder_lifecycle.settings import RecorderSettings
from act_tools.calibration.transform import Transform, read_transform
from act_tools.monitor.settings import MonitorSettings
from xr_rm_bringup.options import RigOptions
from xr_rm_bringup.yaml_file import read_yaml
from xr_rm_sim.settings import SimArm, SimCameraSettings, SimSettings
from xr_rm_teleop.bridge_settings import BridgeSettings
from xr_rm_teleop.settings import ReceiverSettings, TeleopSettings

RECORDER = "act_episode_recorder"
PACKAGED = Path(str(files("xr_rm_bringup") / "config"))
_Section = dict[str, Any]


class _Arms(Settings):
    left: _Section = {}  # noqa: RUF012 - pydantic copies defaults
    right: _Section = {}  # noqa: RUF012


class _Rm75Cameras(Settings):
    cam_high: _Section
    cam_right_wrist: _Section


class _Cr5Cameras(Settings):
    top: _Section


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


class _Outline(Settings):
    """The sections of a config file."""

    input: _Section
    bridge: _Section = {}  # noqa: RUF012
    arms: _Arms
    cameras: _Section
    recorder: _Section
    manager: _Section = {}  # noqa: RUF012
    monitor: _Section = {}  # noqa: RUF012
    sim: _Section = {}  # noqa: RUF012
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


class _Layers:
    """Config files laid over one another, remembering which said what."""

    def __init__(self, paths: Sequence[Path], user_file: Path | None) -> None:
        self._user_file, self._template = user_file, paths[0]
        self._layers = [(str(path), read_yaml(path)) for path in paths]

    def add(self, origin: str, values: _Section) -> None:
        self._layers.append((origin, values))

    def section(self, model: type[S], *key: str, **fixed: Any) -> S:
        """The settings at `key`. `fixed` holds what the options or other sections decide."""
        merged: _Section = {}
        for _, values in self._layers:
            merged = _overlay(merged, values)
        for part in key:
            merged = merged.get(part, {})
        try:
            return validate(model, {**merged, **fixed})
        except BadSetting as bad:
            raise self.blame((*key, *bad.key), bad.problem) from None

    def blame(self, key: tuple[str, ...], problem: str) -> Refusal:
        """One line naming the file, the key and the fix."""
        origin = next((origin for origin, values in reversed(self._layers) if _holds(values, key)), None)
        if origin is None or NOT_SET in problem:
            origin = str(self._user_file or self._template)
            problem += "" if self._user_file else ", in a copy of this file that you pass with --config or config:="
        return Refusal(f"{origin}: {'.'.join(key)}: {problem}")


def load_rig(options: RigOptions, run_folder: Path) -> Rig:
    """Check everything before any device opens. Raises Refusal."""
    user_file = options.config and options.config.expanduser()
    kind = KINDS[options.rig]
    paths = [PACKAGED / f"peripherals_{options.rig}.yaml", PACKAGED / kind.recording_file]
    paths += [PACKAGED / f"sim_{options.rig}.yaml"] if options.use_sim or options.use_mock else []
    layers = _Layers([*paths, user_file] if user_file else paths, user_file)
    outline = layers.section(_Outline)
    layers.section(kind.cameras, "cameras")
    if options.data_root is not None:
        layers.add("the data root option", {"recorder": {"data_root": options.data_root}})
    if options.udp_port is not None:
        layers.add("the UDP port option", {"input": {"port": options.udp_port}})

    sim_socket = str(Path(str(outline.sim.get("socket", run_folder / "sim.sock"))).expanduser())
    in_sim = {"driver": "xr_rm_sim.camera:SimCamera", "address": sim_socket} if options.use_sim else {}
    locks = dict.fromkeys(("exposure_us", "white_balance_k") if options.use_sim else ())  # a render has neither
    cameras = {
        name: layers.section(CameraSettings, "cameras", name, **in_sim, **locks) for name in kind.cameras.model_fields
    }
    _refuse_shared(layers, "cameras", "serial", {name: camera.serial for name, camera in cameras.items()})
    arms = _load_arms(layers, options)
    recorder = layers.section(RecorderSettings, "recorder", robot=options.rig)
    stages = (" ".join(cameras), RECORDER)
    manager = layers.section(ManagerSettings, "manager", stages=stages, sample_topic=recorder.sample_topic)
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


def free_ports(count: int, kind: socket.SocketKind) -> list[int]:
    probes = [socket.socket(socket.AF_INET, kind) for _ in range(count)]
    try:
        for probe in probes:
            probe.bind(("127.0.0.1", 0))
        return [probe.getsockname()[1] for probe in probes]
    finally:
        for probe in probes:
            probe.close()


def _load_bridge(layers: _Layers, options: RigOptions, receiver: ReceiverSettings) -> BridgeSettings | None:
    bridge = layers.section(_Bridge, "bridge")
    for key in sorted(bridge.model_fields_set & {"host", "port"}):
        raise layers.blame(("bridge", key), f"the bridge sends to the receiver; remove this key and set input.{key}")
    real_rig = not (options.use_sim or options.use_mock)
    if not (real_rig if bridge.enabled is None else bridge.enabled):
        return None
    host = "127.0.0.1" if receiver.host == "0.0.0.0" else receiver.host
    return BridgeSettings(**bridge.model_dump(exclude={"enabled", "host", "port"}), host=host, port=receiver.port)


def _load_arms(layers: _Layers, options: RigOptions) -> dict[str, TeleopSettings]:
    arms = {}
    kind = KINDS[options.rig]
    tcp_ports = free_ports(2 * len(kind.tcp_ports), socket.SOCK_STREAM)
    udp_ports = free_ports(2 * len(kind.udp_ports), socket.SOCK_DGRAM)
    for side in _Arms.model_fields:
        # Whatever a file says, a mock or simulated rig must not reach a real arm.
        fixed: _Section = {"side": side, "robot": options.rig}
        if options.use_mock:
            fixed |= {"driver": "mock"}
        elif options.use_sim:
            fixed |= {"driver": kind.driver, "simulated": True, "address": "127.0.0.1"}
            fixed |= {key: tcp_ports.pop() for key in kind.tcp_ports} | {key: udp_ports.pop() for key in kind.udp_ports}
        try:
            arms[side] = layers.section(TeleopSettings, "arms", side, **fixed)
        except Refusal as refusal:
            # An arm that is not in use may be unfinished, but a mistake in it is still one.
            if side in options.sides or NOT_SET not in str(refusal):
                raise
    arms = {side: arms[side] for side in options.sides}
    real = {side: arm for side, arm in arms.items() if arm.driver != "mock"}
    _refuse_shared(layers, "arms", "address", {side: f"{arm.address}:{arm.port}" for side, arm in real.items()})
    _refuse_shared(layers, "arms", "feedback_port", {side: arm.feedback_port or side for side, arm in real.items()})
    return arms


def _load_sim(
    layers: _Layers,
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


def _refuse_shared(layers: _Layers, section: str, key: str, values: Mapping[str, object]) -> None:
    owners: dict[object, str] = {}
    for name, value in values.items():
        if owners.setdefault(value, name) != name:
            problem = f"{owners[value]} and {name} both have {key} {value}; give each its own"
            raise layers.blame((section,), problem)


def _overlay(under: _Section, over: _Section) -> _Section:
    merged = dict(under)
    for key, value in over.items():
        both_sections = isinstance(value, dict) and isinstance(under.get(key), dict)
        merged[key] = _overlay(under[key], value) if both_sections else value
    return merged


def _holds(values: Any, key: tuple[str, ...]) -> bool:
    if not key or not isinstance(values, dict):
        return True
    return key[0] in values and _holds(values[key[0]], key[1:])
