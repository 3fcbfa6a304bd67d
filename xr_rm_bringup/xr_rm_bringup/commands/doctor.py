"""`act doctor`: loads the rig's config, and hands each check its part.

A check's module is imported only once a child process has shown that its libraries load.
"""

import shlex
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from act_lifecycle.dds import current_domain
from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.names import RECORDER_NODE
from act_tools.doctor.imports import check_imports
from act_tools.doctor.line import Line
from xr_rm_bringup.commands.doctor_options import INIT_OPTIONS
from xr_rm_bringup.configuration.load import Rig, load_rig
from xr_rm_bringup.configuration.yaml_file import read_yaml
from xr_rm_bringup.options import RigOptions
from xr_rm_bringup.processes.domain import DomainInUse, claim_domain
from xr_rm_bringup.rigs.table import DEFAULT_RIG

_USUAL_DRIVERS = {"rm75": ("realman", "realsense"), "cr5": ("dobot", "orbbec")}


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
    failed = False
    for line in _checks(options):
        print(line, flush=True)
        failed |= line.verdict == "FAIL"
    return int(failed)


def _load(options: RigOptions) -> Rig:
    return load_rig(options, Path(tempfile.gettempdir()))  # nothing is written there


def _init(options: RigOptions, given: Namespace) -> int:
    if options.use_sim:
        raise Refusal("the simulator needs no config file; leave out --sim or --init")
    if (imports := check_imports(_USUAL_DRIVERS[options.rig])).verdict == "FAIL":
        raise Refusal(imports.text)
    from act_tools.doctor.init import write_config

    path = options.config or Path("my_rig.yaml")
    packaged = read_yaml(options.description.recording_file)
    write_config(path, given, packaged, lambda draft: _load(replace(options, config=draft)))
    rig = "" if options.rig == DEFAULT_RIG else f" --rig {options.rig}"
    print(f"Wrote {path}. Next: act doctor{rig} --config {shlex.quote(str(path))}")
    return 0


def _checks(options: RigOptions) -> Iterator[Line]:
    rig, drivers = None, list(_USUAL_DRIVERS[options.rig])
    try:
        rig = _load(options)
    except Refusal as refusal:
        first_time = not (options.config or options.use_sim)
        yield Line(
            "FAIL", "config", "none given; pass --config, or write one with --init" if first_time else str(refusal)
        )
    else:
        yield Line("ok", "config", f"{options.config or 'the packaged one'} loads")
        drivers = [rig.arms["right"].driver, *(camera.driver for camera in rig.cameras.values())]
        drivers += ["pico"] if rig.bridge else []
    yield (imports := check_imports(drivers))
    if rig and imports.verdict == "ok":
        yield from _rig_checks(rig)
        return
    if imports.verdict == "ok" and not options.use_sim:
        from act_camera_lifecycle.driver import find_cameras
        from act_tools.doctor.cameras import check_found

        yield check_found(find_cameras(drivers[1:]))
    yield Line("skip", "the rest", "needs the config and the imports")


def _rig_checks(rig: Rig) -> Iterator[Line]:
    from act_tools.doctor.arm import check_arm, check_home
    from act_tools.doctor.arm_probe import in_use
    from act_tools.doctor.cameras import check_cameras
    from act_tools.doctor.disk import check_disk
    from act_tools.doctor.headset import check_headset
    from act_tools.doctor.running import check_running

    arm, idle = rig.arms["right"], False
    yield check_home(arm)
    try:
        claim = claim_domain(current_domain())  # held, so that no rig starts while its devices are being tried
    except DomainInUse:
        yield Line("ok", "rig", f"running in ROS domain {current_domain()}; reading what it publishes")
        yield from check_running(rig.recorder.sample_topic, [*rig.cameras, RECORDER_NODE])
    else:
        with claim:
            idle = arm.driver == "mock" or not in_use(arm)
            if not idle:
                remedy = "stop it or, if it is a rig, set ROS_DOMAIN_ID to that rig's"
                yield Line("FAIL", "rig", f"another program is connected to the arm, so no device is tried; {remedy}")
            elif rig.sim:
                yield Line("skip", "devices", "simulated ones exist only while `act up --sim` runs")
            else:
                yield Line("skip", "arm", "its driver is the mock") if arm.driver == "mock" else check_arm(arm)
                yield from check_cameras(rig.cameras)
                yield check_headset(rig.input, rig.bridge)
    frame_bytes = sum(camera.width * camera.height * 3 for camera in rig.cameras.values())
    rows_per_s = rig.cameras["top"].fps if arm.robot == "cr5" else arm.control_rate_hz / rig.recorder.stride
    yield from check_disk(rig.recorder, frame_bytes * rows_per_s, write=idle)
