"""`act demo`: the whole rig in the simulator, driven by the scripted operator."""

import os
import socket
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from rclpy.node import Node

from act_lifecycle.errors import Refusal
from act_lifecycle.process import ros_process, spin_until
from act_lifecycle.status_watcher import StatusWatcher
from xr_rm_bringup.config import Rig, free_ports, load_rig
from xr_rm_bringup.domain import claim_unused_domain
from xr_rm_bringup.launcher import Launcher, say
from xr_rm_bringup.options import RigOptions
from xr_rm_bringup.process_list import rig_processes
from xr_rm_bringup.up import catch_stop_signals
from xr_rm_sim.client import SimClient
from xr_rm_sim.operator import Pick, ScriptedOperator

_BRING_UP_S = 60.0


def demo(episodes: int, data_root: Path | None, config: Path | None) -> int:
    """0 only if every take was saved with its tomato in the basket, and the rig stopped cleanly."""
    caught = catch_stop_signals()
    # A port and a domain of its own: the scripted operator must never reach a real rig on this machine.
    [udp_port] = free_ports(1, socket.SOCK_DGRAM)
    options = RigOptions(use_sim=True, record_act=True, config=config, data_root=data_root, udp_port=udp_port)
    picks: list[Pick] = []
    with ExitStack() as stack:
        run_folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="act-")))
        rig = load_rig(options, run_folder)
        os.environ["ROS_DOMAIN_ID"], claim = claim_unused_domain()
        stack.enter_context(claim)
        stop, stopped = stack.enter_context(ros_process()), threading.Event()  # it takes SIGINT and SIGTERM over
        node = Node("act_demo")
        status = StatusWatcher(node, rig.recorder.status_topic, stopped.is_set)
        threads = stack.enter_context(ThreadPoolExecutor())
        stack.callback(stopped.set)
        threads.submit(spin_until, node, stopped)
        operating = threads.submit(_operate, rig, status, episodes, picks.append)
        clean = Launcher(rig_processes(rig, run_folder)).run(lambda: bool(caught) or stop.is_set() or operating.done())
        if operating.done():
            try:
                operating.result()
            except Refusal as refusal:
                say(f"the demo could not go on: {refusal}")

    for number, pick in enumerate(picks, start=1):
        print(f"pick {number}: {_verdict(pick)}")
    good = sum(pick.in_basket and str(pick.state).startswith("SAVED") for pick in picks)
    print(f"{good} of {episodes} picks saved with the tomato in the basket")
    return 0 if clean and good == episodes else 1


def _operate(rig: Rig, status: StatusWatcher, episodes: int, report: Callable[[Pick], None]) -> None:
    assert rig.sim is not None
    status.wait_for("IDLE", timeout_s=_BRING_UP_S)
    with SimClient(rig.sim.socket, wait_s=0) as eyes, ScriptedOperator(rig.input.port, eyes) as operator:
        operator.rest(0.3)  # a button counts only once teleop has seen it released
        for number in range(1, episodes + 1):
            say(f"pick {number} of {episodes}")
            report(operator.pick(status.wait_for))


def _verdict(pick: Pick) -> str:
    return f"tomato {'in' if pick.in_basket else 'NOT in'} the basket; {pick.state}"
