"""`act demo`: the whole rig in the simulator, driven by the scripted operator."""

import os
import socket
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from rclpy.node import Node

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.recorder_status import RecorderState, RecorderStatus
from act_lifecycle.interfaces.status_watcher import StatusWatcher
from act_lifecycle.namespace import NAMESPACE_VARIABLE
from act_lifecycle.process import ros_process
from act_lifecycle.spinning import spinning
from xr_rm_bringup.commands import demo_policy
from xr_rm_bringup.commands.up import catch_stop_signals
from xr_rm_bringup.configuration.load import Rig, load_rig
from xr_rm_bringup.options import RigOptions
from xr_rm_bringup.processes.domain import claim_unused_domain
from xr_rm_bringup.processes.launcher import Launcher, say
from xr_rm_bringup.processes.ports import free_ports
from xr_rm_bringup.processes.process import never_wait_for_terminal
from xr_rm_bringup.processes.process_list import rig_processes
from xr_rm_sim.client import SimClient
from xr_rm_sim.operator.scripted import ScriptedOperator

_BRING_UP_S = 60.0


@dataclass(frozen=True)
class _RecordedPick:
    in_basket: bool
    result: RecorderStatus

    def __str__(self) -> str:
        return f"tomato {'in' if self.in_basket else 'NOT in'} the basket; {self.result.text}"


def demo(episodes: int | None, data_root: Path | None, config: Path | None, policy: bool, rig_name: str) -> int:
    """0 only if the rig stopped cleanly and every episode, or else the policy's pick, put its tomato in the basket."""
    episodes = episodes or (demo_policy.MIN_EPISODES if policy else 2)
    if policy and episodes < demo_policy.MIN_EPISODES:
        raise Refusal(
            f"--episodes is {episodes}, and the policy needs {demo_policy.MIN_EPISODES}; give more, or leave it out"
        )
    caught = catch_stop_signals()
    # A port and a domain of its own: the scripted operator must never reach a real rig on this machine.
    [udp_port] = free_ports(1, socket.SOCK_DGRAM)
    options = RigOptions(
        use_sim=True, record_act=True, config=config, data_root=data_root, udp_port=udp_port, rig=rig_name
    )
    picks: list[_RecordedPick] = []
    picked = False
    with ExitStack() as stack:
        run_folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="act-")))
        rig = load_rig(options, run_folder)
        never_wait_for_terminal()
        os.environ["ROS_DOMAIN_ID"], claim = claim_unused_domain()
        os.environ.pop(NAMESPACE_VARIABLE, None)  # it names a rig of the user's, and `act policy` would look for that
        stack.enter_context(claim)
        stop, stopped = stack.enter_context(ros_process()), threading.Event()  # it takes SIGINT and SIGTERM over
        node = Node("act_demo")
        status = StatusWatcher(node, rig.recorder.status_topic, stopped.is_set)
        stack.enter_context(spinning(node))
        threads = stack.enter_context(ThreadPoolExecutor())
        stack.callback(stopped.set)
        operating = threads.submit(_operate, rig, status, episodes, picks, stopped if policy else None)
        clean = Launcher(rig_processes(rig, run_folder)).run(lambda: bool(caught) or stop.is_set() or operating.done())
        if operating.done():
            try:
                picked = operating.result()
            except Refusal as refusal:
                say(f"the demo could not go on: {refusal}")

    for number, pick in enumerate(picks, start=1):
        print(f"pick {number}: {pick}")
    good = len(_good_episodes(picks))
    print(f"{good} of {episodes} picks saved with the tomato in the basket")
    if policy:
        print(f"the policy's pick: tomato {'in' if picked else 'NOT in'} the basket")
    return 0 if clean and (picked if policy else good == episodes) else 1


def _operate(
    rig: Rig, status: StatusWatcher, episodes: int, picks: list[_RecordedPick], policy_until: threading.Event | None
) -> bool:
    """Records into `picks`. Given an event, then runs a policy, and returns whether it picked the tomato."""
    assert rig.sim is not None
    status.wait_for(RecorderState.IDLE, timeout_s=_BRING_UP_S)
    limits = rig.arms["right"].limits
    speeds = limits.tcp_speed_m_s, limits.tcp_angular_speed_deg_s
    with (
        SimClient(rig.sim.socket, wait_s=0) as simulator,
        ScriptedOperator(rig.input.port, simulator, *speeds) as operator,
    ):
        operator.rest(0.3)  # a button counts only once teleop has seen it released
        for number in range(1, episodes + 1):
            say(f"pick {number} of {episodes}")
            picks.append(_record_pick(operator, status))
        if policy_until is None:
            return False
        operator.wait_until_ready()
        return demo_policy.pick(_good_episodes(picks), simulator, policy_until)


def _record_pick(operator: ScriptedOperator, status: StatusWatcher) -> _RecordedPick:
    awaited: list[RecorderStatus] = []

    def wait_for_state(*states: str) -> str:
        awaited.append(status.wait_for(*states))
        return awaited[-1].text

    pick = operator.pick(wait_for_state)
    return _RecordedPick(pick.in_basket, result=awaited[-1])


def _good_episodes(picks: list[_RecordedPick]) -> list[Path]:
    """The files of the saved episodes whose tomato ended in the basket."""
    return [pick.result.path for pick in picks if pick.in_basket and pick.result.saved and pick.result.path]
