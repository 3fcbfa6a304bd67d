"""The rig, for `ros2 launch`. It starts the same process list as `act up`."""

import atexit
import dataclasses
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnShutdown

from act_lifecycle.errors import Refusal
from launch import Action, LaunchContext, LaunchDescription
from xr_rm_bringup.domain import claim_domain, current_domain
from xr_rm_bringup.options import RigOptions
from xr_rm_bringup.process import LOG_ENVIRONMENT, RESPAWN_DELAY_S, STOP_DEADLINE_S, Process

ARGUMENTS = {
    "arm": ("right", "left, right or both"),
    "use_mock": ("", "A mock arm that needs no vendor SDK. True unless use_sim is: a real arm needs use_mock:=false"),
    "use_sim": ("false", "The simulated arm and cameras"),
    "record_act": ("false", "Start the cameras and the recorder. Needs arm:=right and no mock"),
    "config": ("", "Your settings file, laid over the packaged ones"),
    "data_root": ("", "Where task folders go, in place of the config's"),
    "udp_port": ("", "Where controller packets arrive, in place of the config's"),
    "python": (sys.executable, "The interpreter that runs the nodes"),
}


def _options(given: dict[str, str]) -> RigOptions:
    def flag(name: str) -> bool:
        if given[name].lower() not in ("true", "false", "1", "0"):
            raise Refusal(f"{name} is {given[name]!r}; use true or false")
        return given[name].lower() in ("true", "1")

    if given["udp_port"] and not given["udp_port"].isdecimal():
        raise Refusal(f"udp_port is {given['udp_port']!r}; give a number from 1 to 65535")
    return RigOptions(
        arm=given["arm"],
        use_mock=flag("use_mock") if given["use_mock"] else not flag("use_sim"),
        use_sim=flag("use_sim"),
        record_act=flag("record_act"),
        config=Path(given["config"]) if given["config"] else None,
        data_root=Path(given["data_root"]) if given["data_root"] else None,
        udp_port=int(given["udp_port"]) if given["udp_port"] else None,
    )


def _list_processes(python: str, options: RigOptions, run_folder: str) -> list[Process]:
    options_json = json.dumps(dataclasses.asdict(options), default=str)
    command = [str(Path(python).expanduser()), "-m", "xr_rm_bringup.process_list", run_folder, options_json]
    try:
        listed = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    except OSError as error:
        raise Refusal(f"python is {python}, which cannot be run ({error.strerror}); give an interpreter") from None
    if listed.returncode:
        raise Refusal(listed.stderr.strip())
    return [Process(**entry) for entry in json.loads(listed.stdout)]


def _on_exit(process: Process) -> Callable[[Any, LaunchContext], list[Action]]:
    def react(event: Any, context: LaunchContext) -> list[Action]:
        if context.is_shutdown:
            return []
        notice = process.exit_notice(event.returncode, current_domain())
        return [LogInfo(msg=notice), *([Shutdown(reason=notice)] if process.on_exit == "stop_rig" else [])]

    return react


def _start_rig(context: LaunchContext) -> list[Action]:
    given = {name: context.launch_configurations[name] for name in ARGUMENTS}
    options = _options(given)
    run_folder = tempfile.mkdtemp(prefix="act-")
    atexit.register(shutil.rmtree, run_folder, ignore_errors=True)
    processes = _list_processes(given["python"], options, run_folder)
    claim = claim_domain(current_domain())
    return [
        RegisterEventHandler(OnShutdown(on_shutdown=lambda _event, _context: claim.close())),
        *(
            ExecuteProcess(
                name=process.name,
                cmd=process.tied_command,
                additional_env={name: os.environ.get(name, value) for name, value in LOG_ENVIRONMENT.items()},
                output="screen",
                respawn=process.on_exit == "respawn",
                respawn_delay=RESPAWN_DELAY_S,
                sigterm_timeout=str(STOP_DEADLINE_S),
                on_exit=_on_exit(process),
            )
            for process in processes
        ),
    ]


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=_start_rig)])
