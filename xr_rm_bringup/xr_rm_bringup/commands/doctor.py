"""`act doctor`: loads the rig's config, and hands each check its part.

A check that needs ROS, Placo, h5py or an SDK is imported only after a child process has shown that those load.
"""

import shlex
import sys
import tempfile
from argparse import Namespace
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from act_camera_lifecycle.driver import find_cameras, find_driver
from act_camera_lifecycle.drivers.table import DRIVERS
from act_lifecycle.dds import current_domain, parse_domain, rig_location
from act_lifecycle.environment.import_check import require_imports
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.names import RECORDER_NODE
from act_lifecycle.namespace import choose_namespace, given_namespace, namespace_options, running_namespaces
from act_tools.doctor.cameras import camera_drivers, check_cameras, check_found
from act_tools.doctor.imports import HEADSET_SDK, check_imports
from act_tools.doctor.line import Line
from act_tools.doctor.priority import check_priority
from xr_rm_bringup.commands.doctor_options import INIT_OPTIONS
from xr_rm_bringup.configuration.load import Rig, load_rig
from xr_rm_bringup.configuration.yaml_file import read_yaml
from xr_rm_bringup.options import RigOptions, choose_settings, remember_settings
from xr_rm_bringup.processes.domain import DomainInUse, claim_domain
from xr_rm_bringup.rigs.table import DEFAULT_RIG
from xr_rm_teleop.robots.catalog import find_robot
from xr_rm_teleop.robots.description import Driver
from xr_rm_teleop.robots.simulated import is_simulated

_SHORTEST_S, _LONGEST_S = 1, 600


def doctor(given: Namespace) -> int:
    """0 unless a check fails."""
    options = RigOptions(
        rig=given.rig, use_sim=given.sim, config=given.config, data_root=given.data_root, udp_port=given.udp_port
    )
    if given.init:
        return _init(options, given)
    for option in INIT_OPTIONS:
        if vars(given)[option[2:].replace("-", "_")]:
            raise Refusal(f"{option} is an answer for --init; add --init, or put the value in your --config file")
    if not _SHORTEST_S <= given.seconds <= _LONGEST_S:
        raise Refusal(f"--seconds is {given.seconds:g}; give {_SHORTEST_S} to {_LONGEST_S}")
    options = replace(options, namespace=choose_namespace(parse_domain(current_domain())))
    failed = False
    for line in _checks(options, given.seconds):
        print(line, flush=True)
        failed |= line.verdict == "FAIL"
    return int(failed)


def _load(options: RigOptions) -> Rig:
    return load_rig(options, Path(tempfile.gettempdir()))  # nothing is written there


def _load_for_checks(options: RigOptions) -> Rig:
    try:
        return _load(options)
    except Refusal:
        if options.config or options.use_sim:
            raise
        raise Refusal("none given; pass --config, or write one with --init") from None


def _sdk_modules(arm_driver: Driver | None, cameras: Iterable[str]) -> list[str]:
    """The SDKs that the arm's driver and the named camera drivers import."""
    modules = [arm_driver.sdk_module] if arm_driver else []
    modules += [find_driver(name).sdk_module for name in cameras if name in DRIVERS]
    return [module for module in modules if module]


def _packaged_camera_drivers(options: RigOptions) -> list[str]:
    return camera_drivers(read_yaml(options.description.recording_file)["cameras"])


def _packaged_sdk_modules(options: RigOptions) -> list[str]:
    """The SDKs that the rig needs with its packaged settings."""
    return _sdk_modules(find_robot(options.description.robot).driver, _packaged_camera_drivers(options))


def _check_imports(sdk_modules: list[str]) -> Line:
    try:
        require_imports(sys.executable)
    except Refusal as refusal:
        return Line("FAIL", "imports", str(refusal))
    return check_imports(sdk_modules)


def _init(options: RigOptions, given: Namespace) -> int:
    if options.use_sim:
        raise Refusal("the simulator needs no config file; leave out --sim or --init")
    imports = _check_imports(_packaged_sdk_modules(options))
    if imports.verdict == "FAIL":
        raise Refusal(imports.text)
    from act_tools.doctor.init import write_config

    path = options.config or Path("my_rig.yaml")
    packaged = read_yaml(options.description.recording_file)
    write_config(path, given, options.description.robot, packaged, lambda draft: _load(replace(options, config=draft)))
    rig = "" if options.rig == DEFAULT_RIG else f" --rig {options.rig}"
    print(f"Wrote {path}")
    if namespace := given_namespace():  # a second rig must not take the first one's place
        print(f"Next: act doctor{rig} {namespace_options([namespace])} --config {shlex.quote(str(path))}")
    else:
        print(f"{remember_settings(options.rig, path)}\nNext: act doctor{rig}")
    return 0


def _checks(options: RigOptions, measure_s: float) -> Iterator[Line]:
    rig, sdk_modules = None, _packaged_sdk_modules(options)
    try:
        options, settings_file = choose_settings(options)
        rig = _load_for_checks(options)
    except Refusal as refusal:
        yield Line("FAIL", "config", str(refusal))
    else:
        yield Line("ok", "config", f"{settings_file} loads")
        sdk_modules = _sdk_modules(rig.arms["right"].real_driver, (camera.driver for camera in rig.cameras.values()))
        if rig.bridge:
            sdk_modules.append(HEADSET_SDK)
    imports = _check_imports(sdk_modules)
    yield imports
    if rig and imports.verdict == "ok":
        yield from _rig_checks(rig, measure_s)
        return
    if imports.verdict == "ok" and not options.use_sim:
        yield check_found(find_cameras(_packaged_camera_drivers(options)))
    yield Line("skip", "the rest", "needs the config and the imports")


def _rig_checks(rig: Rig, measure_s: float) -> Iterator[Line]:
    from act_tools.doctor.arm import check_home
    from act_tools.doctor.arm_probe import in_use
    from act_tools.doctor.disk import check_disk, check_task_folder
    from act_tools.doctor.recording import check_settings
    from act_tools.doctor.running import check_running

    arm, idle = rig.arms["right"], False
    yield check_home(arm)
    bytes_per_s = yield from check_settings(rig.recorder, arm, rig.cameras)
    yield check_priority()
    try:
        # Held, so that the rig does not start while its devices are being tried.
        claim = claim_domain(current_domain(), namespace=rig.options.namespace)
    except DomainInUse:
        yield Line("ok", "rig", f"running in {rig_location()}; reading what it publishes")
        nodes = [*rig.cameras, RECORDER_NODE]
        yield from check_running(rig.recorder.sample_topic, nodes, measure_s, arm.limits.input_timeout_s)
    else:
        with claim:
            idle = arm.real_driver is None or not in_use(arm)
            if not idle:
                remedy = "stop it or, if it is a rig, set ROS_DOMAIN_ID and --namespace to that rig's"
                yield Line("FAIL", "rig", f"another program is connected to the arm, so no device is tried; {remedy}")
            elif rig.sim:
                yield Line("skip", "devices", "simulated ones exist only while `act up --sim` runs")
                yield from check_task_folder(rig.recorder, simulated=True)
            else:
                simulated = yield from _device_checks(rig, measure_s, can_record=bytes_per_s is not None)
                yield from check_task_folder(rig.recorder, simulated=simulated)
    if bytes_per_s is None:
        yield Line("skip", "disk", "needs settings that can record")
    else:
        alone = not running_namespaces(parse_domain(current_domain()))  # another rig may be recording to this disk
        yield from check_disk(rig.recorder, bytes_per_s, write=idle and alone)


def _device_checks(rig: Rig, measure_s: float, *, can_record: bool) -> Generator[Line, None, bool]:
    """Returns whether any device is simulated."""
    from act_tools.doctor.arm import check_arm
    from act_tools.doctor.headset import check_headset
    from act_tools.doctor.recording import check_yield

    arm, feedback_period_s = rig.arms["right"], 0.0
    if arm.real_driver:
        feedback_period_s = yield from check_arm(arm)
    else:
        yield Line("skip", "arm", "its driver is the mock")
    streams = yield from check_cameras(rig.cameras, measure_s)
    if can_record:
        yield check_yield(rig.recorder, arm, streams, feedback_period_s)
    yield check_headset(rig.input, rig.bridge, measure_s, arm.limits.input_timeout_s)
    return is_simulated(arm) or any(stream.info.simulated for stream in streams.values())
