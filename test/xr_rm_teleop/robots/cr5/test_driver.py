"""What is particular to the CR5's drivers, over real sockets. The contract tests hold the rest."""

import contextlib
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from geometry_msgs.msg import PointStamped, PoseStamped

from act_lifecycle.errors import Refusal
from commands import ACT
from cr5_teleop import HOME_DEG, cr5_rig, on_cr5
from driven_arm import DrivenArm
from isolation import wait_for
from teleop_bench import headset, rig_settings
from xr_rm_sim.robots.cr5.controller import Cr5Controller
from xr_rm_teleop.robots.devices import GripperError


class Driven(DrivenArm):
    def __init__(self, controller):
        super().__init__(rig_settings(**on_cr5(controller)), controller)

    def pendant(self, request):
        with socket.create_connection(("127.0.0.1", self.controller.port), 5) as port:
            port.sendall(request.encode())
            assert port.recv(1024).startswith(b"0,")


@contextlib.contextmanager
def driven(*joints_deg, enable=True, **options):
    with Cr5Controller(*joints_deg, **options) as controller, contextlib.closing((rig := Driven(controller)).arm):
        if enable:
            rig.wait_for_error("act arm enable")
            wait_for(lambda: not rig.arm.link_problem, "the link")
            rig.arm.enable()
            rig.wait_until_ready()
        yield rig


@pytest.mark.parametrize("servo_replies", [True, False])
def test_rx_crosses_180_degrees_without_a_jump_whether_or_not_servo_p_is_answered(servo_replies):
    with driven([0, 0, -90, 0, 88, 0], servo_replies=servo_replies) as rig:
        rig.controller.inject(feedback_chunk_bytes=1439)
        path, measured_rx = [[0, 0, -90, tilt / 2, 88 + tilt / 2, 0] for tilt in (0, -1, -2, -1, 0, 1, 2, 3)], []
        for joints_deg in path:
            assert not rig.arm.read().error and rig.send(joints_deg)
            measured_rx.append(rig.arm._report.pose_mm_deg[3])
            time.sleep(0.03)
        wait_for(lambda: np.allclose(np.degrees(rig.arm.read().q), path[-1], atol=0.01), "the arm to arrive")
        received = rig.controller.received("ServoP")
        for rx in ([entry.arguments[3] for entry in received], [*measured_rx, rig.arm._report.pose_mm_deg[3]]):
            assert min(rx) < -178 and max(rx) > 178
        assert np.array([entry.joints_deg for entry in received]) == pytest.approx(np.array(path), abs=0.001)
        assert not rig.arm.read().error


def test_a_v4_controller_is_refused_by_name_and_sent_nothing():
    with driven(enable=False, generation=4) as rig:
        wait_for(lambda: "V4 controller" in rig.arm.link_problem, "the refusal")
        with pytest.raises(Refusal, match="only V3"):
            rig.arm.enable()
        assert not rig.send(HOME_DEG) and not rig.controller.received()


def test_an_alarm_stays_until_a_person_clears_it_and_enables():
    with driven() as rig:
        rig.pendant("EmergencyStop()")
        rig.wait_for_error("alarm")
        with pytest.raises(Refusal, match="act arm clear"):
            rig.arm.enable()
        assert not rig.controller.received("ClearError")
        rig.arm.clear_error()
        rig.wait_for_error("not enabled")
        rig.arm.enable()
        rig.wait_until_ready()


def test_a_stopped_queue_is_a_fault_and_is_restarted_only_when_asked_and_only_once_it_is_empty():
    with driven() as rig:
        for request in ("EmergencyStop()", "ClearError()", "EnableRobot()"):
            rig.pendant(request)
        with socket.create_connection(("127.0.0.1", rig.controller.motion_port), 5) as other_program:
            other_program.sendall(b"ServoJ(2,0,-90,0,90,0)")
            assert other_program.recv(1024).startswith(b"0,")
        rig.wait_for_error("queue is stopped")
        assert not rig.send(HOME_DEG)
        rig.controller.inject(stop_refused=True)
        with pytest.raises(Refusal, match="refused ResetRobot"):
            rig.arm.enable()
        assert not rig.controller.received("Continue")
        rig.controller.clear()
        rig.arm.enable()
        rig.wait_until_ready()
        time.sleep(0.15)
        assert rig.is_at(HOME_DEG) and rig.send([0, 1, -90, 0, 90, 0])
        wait_for(lambda: rig.is_at([0, 1, -90, 0, 90, 0]), "the arm to follow again")


def test_a_refused_target_is_an_error_and_a_driven_arm_is_not_enabled_again():
    with driven() as rig:
        assert rig.send([90, 0, -90, 0, 90, 0])
        with pytest.raises(Refusal, match="being driven"):
            rig.arm.enable()
        rig.wait_for_error("refused a target")


def test_a_silent_link_is_given_up_and_the_stop_that_it_swallowed_is_repeated():
    with driven() as rig:
        link = rig.arm.link
        rig.controller.inject(link_silent=True)
        rig.arm.stop()
        wait_for(lambda: "sends no feedback" in rig.arm.link_problem, "the silence")
        assert not rig.send(HOME_DEG) and not link.servo(b"ServoP(473,-141,469,180,0,-90)")
        rig.controller.disconnect()
        since_ns = time.monotonic_ns()
        rig.controller.clear()
        rig.wait_until_ready()
        assert rig.controller.received("ResetRobot", since_ns=since_ns)


def test_the_controllers_tool_frame_may_be_the_flange_or_the_tcp_and_nothing_else():
    with driven() as rig:
        assert rig.send(HOME_DEG)
        wait_for(lambda: rig.controller.received("ServoP"), "the target")
        rig.pendant("SetTool(1,0,0,100,0,0,0)")
        rig.pendant("SetTool(2,0,0,95,0,0,0)")
        rig.pendant("Tool(2)")
        rig.wait_for_error("tool frame 2) is 5 mm")
        assert not rig.send(HOME_DEG)
        rig.pendant("Tool(1)")
        rig.wait_until_ready()
        assert rig.send(HOME_DEG)
        wait_for(lambda: len(rig.controller.received("ServoP")) == 2, "the target")
        flange, tcp = rig.controller.received("ServoP")
        assert (flange.arguments[2], tcp.arguments[2]) == pytest.approx((469, 369))
        assert [flange.joints_deg, tcp.joints_deg] == [pytest.approx(HOME_DEG, abs=0.001)] * 2


def test_an_arm_found_at_a_singularity_is_not_ready():
    with driven([0, 20, -90, 0, 0, 0], enable=False) as rig:
        rig.pendant("EnableRobot()")
        rig.wait_for_error("joint5 straight")


def test_targets_arrive_while_a_modbus_call_is_unanswered():
    with driven() as rig, ThreadPoolExecutor(1) as thread:
        rig.gripper.measure()
        rig.controller.inject(modbus_delay_s=1.0)
        call = thread.submit(rig.gripper.measure)
        time.sleep(0.05)
        assert rig.send(HOME_DEG)
        wait_for(lambda: rig.controller.received("ServoP"), "the target")
        assert not call.done()


def test_the_gripper_keeps_its_hold_and_one_master_through_dropped_links():
    with driven() as rig:
        rig.gripper.move(0.9)
        for _ in range(6):
            link = rig.arm.link
            rig.controller.disconnect()
            wait_for(lambda link=link: rig.arm.link not in (link, None), "a new link")
            rig.gripper.move(0.9)
        assert rig.controller.register_writes().count((0x0100, [1])) == 1 and rig.controller.open_masters == 1
        rig.controller.inject(modbus_fails=True)
        with pytest.raises(GripperError, match="code -1"):
            rig.gripper.move(0.2)
        rig.arm.close()
        assert rig.controller.open_masters == 0


@pytest.mark.rig
def test_teleop_drives_a_cr5_only_when_asked_and_stops_it_on_a_dropped_link_an_alarm_and_exit(tmp_path, ros_domain):
    def act_arm(action):
        command = [*ACT, "arm", action]
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)

    with Cr5Controller() as controller, cr5_rig(tmp_path, ros_domain, controller) as rig:
        poses = rig.collect(PoseStamped, "/robot/target_pose", 100)
        targets, states = (
            rig.collect(PointStamped, f"/gripper/{name}", 100) for name in ("command_update", "state_feedback")
        )
        rig.sample_where(lambda sample: "act arm enable" in sample.fault, "the disabled arm")
        assert {entry.command for entry in controller.received()} <= {"ModbusCreate", "GetHoldRegs"}
        assert act_arm("enable").returncode == 0
        rig.sample_where(lambda sample: sample.gripper_state == 1 and not sample.control_fault, "an open gripper")
        assert not controller.received("ServoP")

        rig.grip()
        rig.headset.move(0.3, shift=headset(up=0.02))
        rig.headset.hold(0.3, axis=[-1.0, 0.0])
        rig.headset.hold(0.05, axis=[0.0, 0.0])
        last = rig.sample_where(lambda s: abs(s.gripper_state - s.gripper_target) < 0.001 and s.command_sent, "rest")
        assert 0 < last.gripper_state < 0.9 and last.gripper_state == pytest.approx(controller.opening, abs=0.002)
        assert 0 < last.gripper_monotonic_ns < last.action_monotonic_ns
        assert last.control_period_s == pytest.approx(0.03) and len(last.q_actual) == 6
        wait_for(lambda: poses and abs(poses[-1].pose.position.z - 0.389) < 0.001, "the target's topic")
        assert rig.rest().tcp_command.position.z == pytest.approx(0.389, abs=0.001)
        assert controller.received("ServoP")[-1].arguments[2] == pytest.approx(489, abs=1)
        units = round(last.gripper_state * 1000)
        wait_for(lambda: targets and states and targets[-1].point.x == states[-1].point.x == units, "gripper topics")

        dropped_ns = time.monotonic_ns()
        controller.disconnect()
        fault = rig.sample_where(lambda sample: sample.control_fault, "the fault")
        assert not rig.sample_where(lambda sample: not sample.control_fault, "the new link").command_sent
        assert controller.received("ResetRobot", since_ns=dropped_ns)
        assert not controller.received("ServoP", since_ns=fault.control_monotonic_ns)

        rig.grip()
        controller.inject(system_error=0x100D)
        assert not rig.sample_where(lambda sample: "alarm" in sample.fault, "the alarm").command_sent
        rig.cycles(20)
        assert not controller.received("ClearError") and len(controller.received("EnableRobot")) == 1
        assert act_arm("clear").returncode == 0
        rig.sample_where(lambda sample: "not enabled" in sample.fault, "the cleared alarm")

        ended_ns = time.monotonic_ns()
        rig.teleop.send_signal(signal.SIGTERM)
        assert rig.teleop.wait(10) == 0
        assert controller.received("ResetRobot", since_ns=ended_ns) and controller.open_masters == 0
