"""The rig, for `ros2 launch`. It starts the same process list as `act up`.

This runs in ROS's Python, which may lack the nodes' dependencies. So it imports only `launch`, the
standard library, and modules of ours that keep to the standard library.
"""

import atexit
import dataclasses
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    ExecuteProcess,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
)
from launch.event_handlers import OnProcessStart, OnShutdown
from launch.events import matches_action
from launch.events.process import SignalProcess

from act_lifecycle.dds import current_domain, startup_notices
from act_lifecycle.environment.import_check import require_imports
from act_lifecycle.environment.interpreter import nodes_python
from act_lifecycle.errors import Refusal
from act_lifecycle.namespace import launch_namespace
from act_lifecycle.typed_text import expand_path
from launch import Action, LaunchContext, LaunchDescription
from xr_rm_bringup.options import RigOptions, choose_settings
from xr_rm_bringup.processes.domain import claim_domain
from xr_rm_bringup.processes.process import (
    LOG_ENVIRONMENT,
    REFUSED_STATUS,
    RESPAWN_DELAY_S,
    STOP_DEADLINE_S,
    Process,
    never_wait_for_terminal,
)
from xr_rm_bringup.rigs.table import DEFAULT_RIG, RIGS

ARGUMENTS = {
    "rig": (DEFAULT_RIG, " or ".join(RIGS)),
    "arm": ("right", "left, right or both"),
    "use_mock": ("", "A mock arm that needs no vendor SDK. True unless use_sim is: a real arm needs use_mock:=false"),
    "use_sim": ("false", "The simulated arm and cameras"),
    "record_act": ("false", "Start the cameras and the recorder. Needs arm:=right and no mock"),
    "monitor": ("false", "Serve the page with sounds. Needs record_act:=true"),
    "config": ("", "Your settings file, laid over the packaged ones. A real rig uses the remembered one by default"),
    "data_root": ("", "Where task folders go, in place of the config's"),
    "udp_port": ("", "Where controller packets arrive, in place of the config's"),
    "namespace": ("", "Puts every node, topic and service under this name, so that two rigs can share a domain"),
    "python": ("", "The interpreter that runs the nodes, in place of the one that `act setup` remembered"),
}
_READ_BY_LAUNCH = ("launch-prefix", "launch-prefix-filter", "emulate_tty", "sigterm_timeout", "sigkill_timeout")


def _options(given: dict[str, str], pushed_namespace: str) -> RigOptions:
    def flag(name: str) -> bool:
        if given[name].lower() not in ("true", "false", "1", "0"):
            raise Refusal(f"{name} is {given[name]!r}; use true or false")
        return given[name].lower() in ("true", "1")

    if given["udp_port"] and not given["udp_port"].isdecimal():
        raise Refusal(f"udp_port is {given['udp_port']!r}; give a number from 1 to 65535")
    return RigOptions(
        rig=given["rig"],
        arm=given["arm"],
        use_mock=flag("use_mock") if given["use_mock"] else not flag("use_sim"),
        use_sim=flag("use_sim"),
        record_act=flag("record_act"),
        monitor=flag("monitor"),
        config=Path(given["config"]) if given["config"] else None,
        data_root=Path(given["data_root"]) if given["data_root"] else None,
        udp_port=int(given["udp_port"]) if given["udp_port"] else None,
        namespace=launch_namespace(given["namespace"], pushed_namespace),
    )


def _list_processes(python: str, options: RigOptions, run_folder: str) -> list[Process]:
    options_json = json.dumps(dataclasses.asdict(options), default=str)
    command = [python, "-m", "xr_rm_bringup.processes.process_list", run_folder, options_json]
    remedy = f"run `act setup --python {shlex.quote(python)}` to add what is missing (docs/install.md)"
    try:
        listed = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Refusal(f"{python} cannot be run ({error}); {remedy}") from None
    message = listed.stderr.strip()
    if listed.returncode == 0 and listed.stdout.startswith("["):
        return [Process(**entry) for entry in json.loads(listed.stdout)]
    if listed.returncode == REFUSED_STATUS:
        raise Refusal(message)
    last_line = message.rpartition("\n")[2]
    raise Refusal(f"{python} cannot run the nodes ({last_line or 'it listed no processes'}); {remedy}")


class _StagedProcess(ExecuteProcess):
    """A process that gets no SIGINT from launch, which would stop all at once. It still gets SIGTERM and SIGKILL."""

    def _shutdown_process(self, context: LaunchContext, *, send_sigint: bool) -> Any:
        return super()._shutdown_process(context, send_sigint=False)


class _Rig:
    """Starts the processes, says when one ends, and stops them stage by stage."""

    def __init__(self, on_stopped: Callable[[], None]) -> None:
        self._on_stopped = on_stopped
        self._running: dict[ExecuteProcess, Process] = {}
        self._interrupted: set[ExecuteProcess] = set()

    def start(self, process: Process) -> list[Action]:
        def started(_event: Any, context: LaunchContext) -> list[Action]:
            self._running[action] = process
            return self.stop_next_stage(context)

        def ended(event: Any, context: LaunchContext) -> list[Action]:
            del self._running[action]
            if context.is_shutdown:
                return self.stop_next_stage(context)
            notice = process.exit_notice(event.returncode, current_domain())
            if process.on_exit == "stop_rig":
                raise Refusal(notice)  # after a Shutdown action, launch would report success
            return [LogInfo(msg=notice)]

        action = _StagedProcess(
            name=process.name,
            cmd=["setsid", *process.tied_command],  # its own session, so that Ctrl+C does not reach it directly
            additional_env={name: os.environ.get(name, value) for name, value in LOG_ENVIRONMENT.items()},
            output="screen",
            respawn=process.on_exit == "respawn",
            respawn_delay=RESPAWN_DELAY_S,
            sigterm_timeout=str(STOP_DEADLINE_S * (process.stop_stage + 1)),
            on_exit=ended,
        )
        return [RegisterEventHandler(OnProcessStart(target_action=action, on_start=started)), action]

    def stop_next_stage(self, context: LaunchContext) -> list[Action]:
        if not context.is_shutdown:
            return []
        if not self._running:
            self._on_stopped()
            return []
        stage = min(process.stop_stage for process in self._running.values())
        due = {action for action, process in self._running.items() if process.stop_stage == stage} - self._interrupted
        self._interrupted |= due
        return [
            EmitEvent(event=SignalProcess(signal_number=number, process_matcher=matches_action(action)))
            for action in due
            for number in (signal.SIGINT, signal.SIGCONT)
        ]


def _refuse_unknown_arguments(command_line: list[str]) -> None:
    """Launch ignores unknown arguments. They are allowed only if another launch file includes this one."""
    if not any(word.endswith(Path(__file__).name) for word in command_line):
        return
    for name, separator, _ in (word.partition(":=") for word in command_line):
        if separator and name not in (*ARGUMENTS, *_READ_BY_LAUNCH):
            raise Refusal(f"{name} is not a launch argument; use {', '.join(ARGUMENTS)}, or put settings in config:=")


def _start_rig(context: LaunchContext) -> list[Action]:
    _refuse_unknown_arguments(sys.argv)
    given = {name: context.launch_configurations[name] for name in ARGUMENTS}
    options = _options(given, context.launch_configurations.get("ros_namespace", ""))
    options, settings_file = choose_settings(options)
    python = str(expand_path(given["python"]) if given["python"] else nodes_python())
    require_imports(python)
    run_folder = tempfile.mkdtemp(prefix="act-")
    atexit.register(shutil.rmtree, run_folder, ignore_errors=True)
    processes = _list_processes(python, options, run_folder)
    never_wait_for_terminal()
    rig = _Rig(on_stopped=claim_domain(current_domain(), python, options.namespace, processes).close)
    return [
        LogInfo(msg=f"settings file: {settings_file}; Python: {python}"),
        *(LogInfo(msg=notice) for notice in startup_notices()),
        RegisterEventHandler(OnShutdown(on_shutdown=lambda _event, context: rig.stop_next_stage(context))),
        *(action for process in processes for action in rig.start(process)),
    ]


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=_start_rig)])
