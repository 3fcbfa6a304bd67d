"""The node that owns one arm: it runs the control cycle, and publishes a sample of every one."""

import contextlib
import gc
import sys
import time

from act_lifecycle_msgs.msg import ActControlSample
from rclpy.node import Node

from act_lifecycle.interfaces import qos
from act_lifecycle.log_relay import relay_output
from act_lifecycle.nodes.parameters import declare_settings, read_settings
from act_lifecycle.priority import Priority, prioritise_process, prioritise_thread
from act_lifecycle.process import Stop, ros_process
from xr_rm_teleop.control.cycle import ControlCycle
from xr_rm_teleop.control.gripper import GripperWorker
from xr_rm_teleop.control.pacing import Pacer
from xr_rm_teleop.input.packet import BadPacket, Packet
from xr_rm_teleop.nodes.arm_services import serve_switches
from xr_rm_teleop.nodes.controller_topic import HANDS, ControllerReader
from xr_rm_teleop.nodes.debug_topics import DebugTopics
from xr_rm_teleop.nodes.run_services import serve_runs
from xr_rm_teleop.nodes.sample_message import SampleWriter
from xr_rm_teleop.nodes.worker import run_threads
from xr_rm_teleop.notices import Notices, Say, Throttle
from xr_rm_teleop.robots.devices import Switchable
from xr_rm_teleop.robots.drivers import arm_kinematics, open_devices
from xr_rm_teleop.settings import TeleopSettings


class SingleArmVelocityTeleop(Node):
    def __init__(self) -> None:
        super().__init__("right_arm_teleop", automatically_declare_parameters_from_overrides=True)
        declare_settings(self, TeleopSettings, read_only=True)
        self._settings = read_settings(self, TeleopSettings)
        self._readers = [ControllerReader(self, hand, self._settings.limits.input_timeout_s) for hand in HANDS]
        self._publisher = self.create_publisher(ActControlSample, self._settings.names.sample_topic, qos.SAMPLES)
        self._warnings = Throttle()

    def run(self, stop: Stop, say: Say) -> None:
        kinematics = arm_kinematics(self._settings)
        arm, device = open_devices(self._settings, say)
        gripper = GripperWorker(device, say, self._settings.gripper_open_from)
        cycle = ControlCycle(self._settings, kinematics, arm, gripper, time.monotonic_ns, say)
        serve_runs(self, self._settings.names, cycle.arbiter.runs.request_queue)
        if isinstance(arm, Switchable):
            serve_switches(self, self._settings.names, arm)
        debug = DebugTopics(self, self._settings, kinematics.joint_names)

        def control() -> None:
            # However the loop ends, the arm is told to stop at once, from this thread.
            with contextlib.closing(arm):
                self._control(cycle, debug, stop, say)

        def work_gripper() -> None:
            while not stop.is_set():
                gripper.work(timeout_s=0.1)

        # Switch threads often, and keep the garbage collector from scanning all that was imported.
        sys.setswitchinterval(0.0005)
        gc.freeze()
        prioritise_process(Priority.TELEOP)
        run_threads(self, stop, control, work_gripper, lambda: debug.serve(stop))

    def _control(self, cycle: ControlCycle, debug: DebugTopics, stop: Stop, say: Say) -> None:
        # Otherwise a process that a send wakes can preempt this thread in the middle of a cycle.
        if not prioritise_thread(Priority.CONTROL):
            remedy = f"allow `ulimit -r {Priority.CONTROL.value}` (docs/teleop.md)"
            say(f"the cycle runs at normal priority; for steadier timing, {remedy}")
        samples = SampleWriter(cycle)
        pacer = Pacer(self._settings.control_rate_hz, time.monotonic_ns())
        while not stop.is_set():
            started_ns = time.monotonic_ns()
            outcome = cycle.run(self._take_packets(say))
            wall_ns = time.time_ns()
            sample = samples.fill(outcome, wall_ns)
            try:
                self._publisher.publish(sample)
            except RuntimeError as error:  # the recorder sees the gap; the arm is not affected
                self._warn(say, f"a sample was not published: {error}")
            debug.offer(outcome, wall_ns)
            speed_fraction = cycle.limiter.speed_fraction if outcome.command_sent else 0.0
            start_ns = pacer.next_start_ns(started_ns, outcome.action_monotonic_ns, speed_fraction)
            time.sleep(max(start_ns - time.monotonic_ns(), 0) / 1e9)

    def _take_packets(self, say: Say) -> list[Packet]:
        packets = []
        for reader in self._readers:
            for packet in reader.take():
                try:
                    packet.check()  # other nodes can publish on this topic too
                except BadPacket as bad:
                    self._warn(say, f"ignored a message of the {packet.hand} controller: {bad}")
                else:
                    packets.append(packet)
        return packets

    def _warn(self, say: Say, text: str) -> None:
        if self._warnings.allows(time.monotonic_ns()):
            say(text)


def main() -> None:
    relay_output()
    with ros_process() as stop:
        node = SingleArmVelocityTeleop()
        with contextlib.closing(Notices(node.get_name())) as notices:
            node.run(stop, notices.say)


if __name__ == "__main__":
    main()
