"""`act up`: the rig, until Ctrl+C."""

import os
import signal
import sys
import tempfile
from pathlib import Path

from act_lifecycle.dds import current_domain, rig_location, startup_notices
from act_lifecycle.environment.import_check import require_imports
from xr_rm_bringup.configuration.load import load_rig
from xr_rm_bringup.options import RigOptions, choose_settings
from xr_rm_bringup.processes.domain import claim_domain
from xr_rm_bringup.processes.launcher import Launcher, say
from xr_rm_bringup.processes.process import never_wait_for_terminal
from xr_rm_bringup.processes.process_list import rig_processes


def catch_stop_signals() -> list[int]:
    """Ctrl+C, SIGTERM and a closed terminal only add to the returned list."""
    caught: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _frame: caught.append(number))
    return caught


def up(options: RigOptions) -> int:
    caught = catch_stop_signals()
    options, settings_file = choose_settings(options)
    require_imports(sys.executable)
    with tempfile.TemporaryDirectory(prefix="act-") as folder:
        rig = load_rig(options, Path(folder))
        processes = rig_processes(rig, Path(folder))
        with claim_domain(current_domain(), namespace=options.namespace, processes=processes):
            if os.isatty(2):  # the nodes will see a pipe
                os.environ.setdefault("RCUTILS_COLORIZED_OUTPUT", "1")
            never_wait_for_terminal()
            say(f"settings file: {settings_file}; Python: {sys.executable}")
            say(f"controller packets: UDP {rig.input.host}:{rig.input.port}; {rig_location(options.namespace)}")
            for notice in startup_notices():
                say(notice)
            say(f"episodes: {rig.recorder.task_folder}" if options.record_act else "not recording")
            return 0 if Launcher(processes).run(lambda: bool(caught)) else 1
